"""What is read, when, and how often."""

import re

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diglot as dg
from diglot import messages
from diglot.core.registry import model_class, model_names
from diglot.formula import quantiles

REGRESSIONS = ("lm", "glm", "ridge", "bayes_lm", "lwr")
IN_MEMORY = ("bayes_net", "hmm")


@pytest.mark.parametrize(
    ("name", "formula", "passes"),
    [
        ("lm", "y ~ x + log(z) + flag", 1),
        ("ridge", "y ~ x + z", 1),
        ("bayes_lm", "y ~ x + z", 1),
        ("knn", "y ~ x + z", 1),
        ("lm", "y ~ x + g", 2),
        ("lm", "y ~ scale(x)", 4),
        ("lm", "y ~ poly(x, 2)", 5),
        ("lda", "kind ~ x + z", 2),
        ("qda", "kind ~ x + z", 2),
        ("naive_bayes", "kind ~ x + g", 2),
    ],
)
def test_passes_are_as_documented_and_read_only_the_formulas_columns(counted, name, formula, passes):
    frame, reads = counted

    fit = getattr(dg, name)(formula, frame)

    assert len(reads) == passes * frame.npartitions
    assert set().union(*reads) == {formula.split()[0], *fit._trained.origin.design.inputs}


def test_the_quantiles_of_residuals_cost_a_pass_at_the_first_summary_alone(counted):
    frame, reads = counted
    fit = dg.lm("y ~ x", frame)
    repr(fit)

    assert all("Median" in repr(fit.summary()) for _ in range(2))
    assert len(reads) == 2 * frame.npartitions


def test_a_summary_stands_when_the_data_has_changed_or_gone(table, tmp_path):
    table.to_parquet(path := tmp_path / "rows.parquet")
    fit = dg.lm("y ~ x", dg.dataset(path))

    table.assign(y=table["y"] + 1).to_parquet(path)
    with pytest.warns(dg.DiglotWarning, match="lacks the quantiles.*has changed"):
        assert "Median" not in repr(fit.summary())
    path.unlink()
    with pytest.warns(dg.DiglotWarning, match="lacks the quantiles.*has changed"):
        assert fit.summary().r_squared == fit.r_squared


@pytest.mark.filterwarnings("ignore::diglot.DiglotWarning")  # some of these fits stop at their limits
@pytest.mark.parametrize("name", [name for name in model_names() if name not in ("hclust", *IN_MEMORY)])
def test_every_model_predicts_lazily(counted, table, name):
    frame, reads = counted
    response = "y" if name in REGRESSIONS else "flag" if model_class(name).tasks else ""
    fit = getattr(dg, name)(f"{response} ~ x + z", table[::5])

    lazy = fit.predict(frame)

    assert reads == []
    np.testing.assert_allclose(lazy.compute().astype(float), fit.predict(table).astype(float), rtol=1e-9)
    assert set().union(*reads) == {"x", "z"}


@pytest.mark.parametrize("name", IN_MEMORY)
def test_a_graphical_model_refuses_to_predict_on_partitions(counted, table, name):
    with pytest.raises(dg.DiglotError, match="needs its rows in memory"):
        getattr(dg, name)("~ x + z", table[::5]).predict(counted[0])


def test_predictions_on_a_cluster_keep_their_types_and_line_up_with_the_data(client, folder, table):
    frame, fit = dd.read_parquet(folder), dg.lda("factor(kind) ~ x + z", table)

    joined = frame.assign(predicted=fit.predict(frame)).compute().reset_index(drop=True)

    pd.testing.assert_series_equal(joined["predicted"], fit.predict(table), check_names=False)
    for data in (frame, dg.dataset(folder)):
        chances = fit.predict(data, "prob").compute().reset_index(drop=True)
        pd.testing.assert_frame_equal(chances, fit.predict(table, "prob"))


def test_an_array_gives_an_array(client, table):
    X, y = table[["x", "z"]].to_numpy(), table["y"].to_numpy()
    fit, parts = dg.lm(X, y, offset=X[:, 0]), da.from_array(X, (200, 1))

    lazy = fit.predict(parts, offset=parts[:, 0], interval="confidence")

    assert lazy.shape == (900, 3)
    np.testing.assert_allclose(lazy.compute(), fit.predict(X, offset=X[:, 0], interval="confidence"))
    residuals = dg.lm(parts, da.from_array(y, 200)).residuals()
    np.testing.assert_allclose(residuals.compute(), dg.lm(X, y).residuals(), rtol=1e-9)


@pytest.mark.parametrize("na_action", ["omit", "exclude"])
@pytest.mark.parametrize("method", ["fitted", "residuals", "leverage", "cooks_distance"])
def test_results_for_the_training_rows_are_lazy_too(counted, table, method, na_action):
    frame, reads = counted
    ours, theirs = (dg.lm("y ~ x + z", data, weights="w", na_action=na_action) for data in (frame, table))
    reads.clear()

    lazy = getattr(ours, method)()

    assert reads == []
    pd.testing.assert_series_equal(lazy.compute(), getattr(theirs, method)(), rtol=1e-9)


def test_update_refits_to_the_partitions(frame, table):
    updated = dg.lm("y ~ x", frame).update(". ~ . + g")

    pd.testing.assert_series_equal(updated.coef, dg.lm("y ~ x + g", table).coef, rtol=1e-9)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_progress_counts_the_partitions(request, frame, monkeypatch, capsys, on_cluster):
    if on_cluster:
        request.getfixturevalue("client")
    seconds = iter(range(0, 10**6, 2))
    monkeypatch.setattr(messages, "host_is_interactive", True)
    monkeypatch.setattr(messages, "time", type("Clock", (), {"monotonic": lambda: next(seconds)}))

    dg.lm("y ~ x", frame)

    assert re.search(r"Reading partitions: 100%.* 11/11", capsys.readouterr().err)


@given(
    st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0.0, -0.0, 1.0, np.nan]), max_size=40),
    st.integers(1, 50),
)
def test_quantiles_by_passes_are_exact(values, most):
    values, shares = np.array([*values, 1.0]), np.array([0, 0.25, 0.5, 0.9, 1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantiles, "MOST_GATHERED", most)
        found = quantiles.quantiles(lambda find, merge: merge(find(values[:7]), find(values[7:])), shares)

    # The ranks' values are exact, and only the interpolation between two of them rounds.
    assert (abs(found - np.nanquantile(values, shares)) <= 1e-15 * np.nanmax(abs(values))).all()
    assert found[[0, -1]].tolist() == [np.nanmin(values), np.nanmax(values)]


@pytest.mark.parametrize(
    ("name", "options", "others"), [("glm", {"family": "binomial"}, 2), ("multinom", {}, 3)]
)
def test_a_likelihood_takes_a_pass_for_each_newton_step(tasks_run, name, options, others):
    random = np.random.default_rng(3)
    X = random.normal(size=(50_000, 3))
    y = (X.sum(axis=1) > random.logistic(size=len(X))).astype(int)

    fit = getattr(dg, name)(da.from_array(X, 25_000), y, **options)

    steps = len(fit.history) - 1
    assert steps <= 4
    assert sum(str(key).startswith("partition-") for key in tasks_run) == 2 * (others + steps)


def test_columns_of_objects_cost_three_passes(tasks_run):
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(
            pd.DataFrame({"y": [1, 2, 4], "x": [0.0, 1.5, 2.0]}, dtype=object), npartitions=1
        )

    assert dg.lm("y ~ x", frame).nobs == 3
    assert sum(str(key).startswith("partition-") for key in tasks_run) == 1 + 3


@pytest.fixture(scope="module")
def many_files(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("many"), np.random.default_rng(3)
    rows = pd.DataFrame({"x": np.sort(random.normal(size=35_000)), "z": random.normal(size=35_000)})
    rows["won"] = (rows.x > random.logistic(size=len(rows))) * 1
    for number in range(35):
        rows[1000 * number : 1000 * (number + 1)].to_parquet(folder / f"{number}.parquet")
    return folder, rows


def test_small_files_share_tasks_and_give_the_same_bits(many_files, monkeypatch, tasks_run):
    answers, counts = [], []
    for threads in ("1", "2"):  # shared tasks would be too few for two threads
        monkeypatch.setenv("DIGLOT_NUM_THREADS", threads)
        tasks_run.clear()
        answers.append(dg.lm("won ~ x + z", dg.dataset(many_files[0])).coef)
        counts.append(sum(str(key).startswith("partition-") for key in tasks_run))

    assert counts == [5, 35]
    np.testing.assert_array_equal(*answers)


def test_the_starting_sample_of_a_dataset_costs_no_pass(many_files, monkeypatch, tasks_run):
    folder, rows = many_files
    monkeypatch.setenv("DIGLOT_NUM_THREADS", "2")

    fit, expected = (dg.glm("won ~ x + z", data, family="binomial") for data in (dg.dataset(folder), rows))

    assert sum(str(key).startswith("partition-") for key in tasks_run) == 35 * (1 + fit.iterations)
    np.testing.assert_allclose(fit.coef, expected.coef, rtol=0, atol=1e-12)
