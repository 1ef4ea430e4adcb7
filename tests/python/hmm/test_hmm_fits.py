"""Baum-Welch against HiddenMarkov and depmixS4, and on awkward data."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import diglot as dg

MOVES = np.array([[0.9, 0.1], [0.2, 0.8]])
BAUM_WELCH = """
library(HiddenMarkov)
fit <- BaumWelch(dthmm(x, matrix(0.5, 2, 2), c(0.5, 0.5), family, start), bwcontrol(steps, 0, FALSE, FALSE))
list(moves = fit$Pi, emissions = unname(unlist(fit$pm)), log_lik = logLik(fit), path = Viterbi(fit))
"""
DEPMIX = """
suppressMessages(library(depmixS4))
set.seed(1)
model <- depmix(y ~ 1, d, nstates = 2, family = multinomial("identity"), ntimes = lengths)
invisible(capture.output(found <- fit(model, emcontrol = em.control(maxit = 2000, tol = 1e-12))))
c(logLik(found), attr(logLik(found), "df"), nobs(found))
"""


@pytest.fixture(scope="module")
def waiting(r):
    return r.data("faithful")[["waiting"]]


def two_columns(n=400):
    model = dg.hidden_markov(
        MOVES, means=[[0, 0], [3, 1]], covariances=[[[1, 0.7], [0.7, 1]], [[2, -1], [-1, 1]]]
    )
    return model.sample(n, seed=1)


@pytest.mark.filterwarnings("ignore:EM stopped")
@pytest.mark.parametrize("steps", [1, 12])
@pytest.mark.parametrize(
    ("x", "family", "theirs", "ours"),
    [
        ("faithful$waiting", "norm", {"mean": [50.0, 80], "sd": [10.0, 10]}, {"means": [50, 80], "sds": 10}),
        ("c(discoveries)", "pois", {"lambda": [5.0, 1]}, {"rates": [5, 1]}),
    ],
)
def test_each_iteration_equals_hidden_markov_s(r, x, family, theirs, ours, steps):
    x = r(x)
    expected = r(BAUM_WELCH, x=x, family=family, start=theirs, steps=steps)

    fit = dg.hmm(x, start=ours, max_iter=steps, tol=0)

    assert_allclose(fit.transitions, expected["moves"], rtol=1e-9)
    assert_allclose(fit.tidy().iloc[:, 2:].to_numpy().ravel("F"), expected["emissions"], rtol=1e-9)
    assert fit.log_lik == pytest.approx(expected["log_lik"], rel=1e-12)
    assert_array_equal(fit.viterbi(), expected["path"])


@pytest.mark.parametrize(("seed", "unit", "shift"), [(1, 1, 0), (2, 1e-6, 0), (3, 1e6, 0), (4, 1, 1e8)])
def test_any_seed_unit_and_origin_give_the_known_fit(waiting, seed, unit, shift):
    fit = dg.hmm(waiting * unit + shift, seed=seed)

    assert fit.aic - 2 * 272 * np.log(unit) == pytest.approx(2008.4376, abs=1e-4)
    assert_allclose((fit.means["waiting"] - shift) / unit, [55.43571, 80.52662], atol=2e-4)
    assert_allclose(np.diag(fit.transitions), [0.069766, 0.417167], atol=1e-5)
    assert (report := dg.parity(fit)), report


def test_labels_in_unequal_sequences_with_gaps_equal_depmix(r, tmp_path):
    draws = dg.hidden_markov(MOVES, probabilities=[[0.8, 0.1, 0.1], [0.1, 0.3, 0.6]], levels=list("uvw"))
    lengths = [150, 1, 249, 100]
    d = pd.DataFrame({"y": draws.sample(500, seed=2)["x"], "id": np.repeat(list("dacb"), lengths)})
    d.loc[3::11, "y"] = None

    fit = dg.hmm(d, sequence="id", seed=1)
    dg.save(fit, tmp_path / "fit")

    assert_allclose([fit.log_lik, fit.parameters, fit.nobs], r(DEPMIX, d=d, lengths=lengths), atol=1e-4)
    assert fit.probabilities["u"].is_monotonic_decreasing
    assert (report := dg.parity(fit)), report
    assert fit.log_likelihood() == pytest.approx(fit.log_lik)
    assert dg.load(tmp_path / "fit").update(data=d).log_lik == fit.log_lik
    assert_array_equal(pickle.loads(pickle.dumps(fit)).viterbi(), fit.viterbi(pl.from_pandas(d)))
    mixed = d.iloc[d.groupby("id").cumcount().argsort(kind="stable")]
    assert dg.hmm(mixed, sequence="id", start=fit).log_lik == pytest.approx(fit.log_lik)
    assert_allclose(fit.predict(mixed, "prob").sort_index(), fit.predict(d, "prob"))


def test_a_plain_vector_of_labels_or_codes_is_a_sequence():
    letters = list("aaabaaaabbbbabbbaaaaabbb")
    fit = dg.hmm(letters, seed=1)

    assert fit.log_lik == dg.hmm([ord(each) for each in letters], family="categorical", seed=1).log_lik
    assert_array_equal(fit.viterbi(letters), fit.viterbi())


def test_with_cells_missing_the_fit_is_a_maximum_of_the_likelihood():
    random = np.random.default_rng(1)
    X = two_columns()[["x1", "x2"]].mask(random.random((400, 2)) < 0.2)
    fit = dg.hmm(X, seed=1, n_starts=2, tol=1e-13)
    covariances = np.array([*fit.covariances.values()])

    assert (report := dg.parity(fit)), report
    for _ in range(10):
        turn, move = 1e-4 * random.normal(size=(2, 2, 2)), 1e-4 * random.normal(size=(2, 2))
        nearby = covariances + turn + turn.swapaxes(1, 2)
        other = dg.hidden_markov(fit.transitions, fit.initial, means=fit.means + move, covariances=nearby)
        assert 0 < fit.log_lik - other.log_likelihood(X[["x2", "x1"]]) < 1e-3


def test_with_every_state_known_the_estimates_are_counts_and_means():
    d = two_columns()
    names = d["state"].map({1: "low", 2: "high"})

    fit = dg.hmm("~ x1 + x2", d, known=names, seed=1, n_starts=2)

    moves = pd.crosstab(names[:-1].to_numpy(), names[1:].to_numpy(), normalize="index")
    assert list(fit.transitions.index) == ["high", "low"]
    assert_allclose(fit.transitions, moves)
    assert_allclose(fit.means, d[["x1", "x2"]].groupby(names).mean())


def test_a_few_known_states_number_the_states_and_bind_the_path():
    d = two_columns()
    known = (3 - d["state"]).where(d.index % 40 == 0)

    fit = dg.hmm("~ x1", d, known=known, seed=1)

    assert fit.means["x1"].is_monotonic_decreasing
    assert_array_equal(fit.viterbi(known=known)[::40], known[::40])
    assert fit.log_likelihood(known=known) == pytest.approx(fit.log_lik)
    assert (report := dg.parity(fit)), report


def test_a_factor_names_even_the_states_that_no_row_is_known_to_have(waiting):
    known = pd.Categorical(["long"] + [None] * 271, ["long", "short"])

    assert dg.hmm(waiting, known=known, seed=1).means["waiting"].round().to_dict() == {
        "long": 81,
        "short": 55,
    }
    assert set(dg.hmm(waiting, start=waiting["waiting"] > 65).viterbi()) == {1, 2}


def test_a_start_keeps_its_order_and_its_zeros():
    x = np.random.default_rng(1).normal(np.repeat([40, 0, 20], 300))
    onwards = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]

    fit = dg.hmm(x, start={"transitions": onwards, "initial": [1, 0, 0], "means": [35, 5, 25], "sds": 5})

    assert_allclose(fit.transitions, np.array([[299, 1, 0], [0, 299, 1], [0, 0, 300]]) / 300)
    assert_allclose(dg.hmm(x, start=np.repeat([0, 1, 2], 300)).means, fit.means)
    assert_array_equal(dg.hmm(x[:1], start=fit, max_iter=0).transitions, fit.transitions)


def test_one_long_sequence_gives_one_answer_on_any_threads_and_in_logarithms(monkeypatch):
    from diglot.models.graphical.hmm import kernels

    x = dg.hidden_markov(MOVES, rates=[1, 6]).sample(140_000, seed=1)["x"]

    def fitted():
        fit = dg.hmm(x, start={"rates": [2, 3]}, tol=0.02)
        return np.concatenate([fit.history, np.ravel(fit.transitions), fit.initial])

    threaded = fitted()
    monkeypatch.setenv("DIGLOT_NUM_THREADS", "1")
    assert_array_equal(fitted(), threaded)
    monkeypatch.setattr(kernels, "sweep", lambda *_: np.nan)
    assert_allclose(fitted(), threaded, rtol=1e-10)


def test_an_outlier_that_takes_a_state_and_a_state_left_empty_are_reported(waiting):
    far = waiting.assign(waiting=waiting["waiting"].mask(np.arange(272) == 99, 1e9))
    with pytest.warns(dg.DiglotWarning, match="State `3` collapsed"):
        fit = dg.hmm(far, states=3, seed=1)
    assert_allclose(fit.means["waiting"], [55.4, 80.5, 1e9], rtol=0.01)
    with pytest.warns(dg.DiglotWarning, match="State `2` has too few rows"):
        dg.hmm([1, 3, 2, 4, 2, 90, 99], start=[1] * 5 + [2] * 2)

    with pytest.warns(dg.DiglotWarning, match="No row is in state `3`"):
        fit = dg.hmm(waiting, start={"means": [50, 80, 1e4], "sds": 10})
    assert fit.log_lik == pytest.approx(-997.2188157)


def test_plots_and_tables(waiting):
    fit = dg.hmm(waiting, seed=1, n_starts=1)

    assert fit.plot().axes[0].get_ylabel() == "waiting"
    assert fit.plot(which="transitions").axes[0].get_xlabel() == "To"
    assert_allclose(fit.tidy("transitions")["probability"], np.ravel(fit.transitions))
    assert list(dg.augment(fit).columns) == [".state", ".pred_1", ".pred_2"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"a": [0.5, 1, 2]}, {"family": "poisson"}, "needs counts, but `a` has 0.5"),
        ({"a": [1, 2, 3], "id": list("uuv")}, {}, "labels in `id`"),
        ({"a": [1, 2, 3], "id": list("uuv")}, {"family": "poisson"}, "labels in `id`"),
        ({"a": np.linspace(0, 1, 50)}, {"family": "categorical"}, "not categorical"),
        ({"a": [1, 1, 1]}, {}, "columns that vary"),
        ({"a": [1, 2, 3], "b": [np.nan] * 3}, {}, "missing values is in `b`"),
        ({"a": np.arange(300_000)}, {"states": 2000}, "limit is 500,000,000"),
        ({"a": [1, 2, 3]}, {"states": 4}, "3 observations cannot fit 4"),
        ({"a": [1, 2, 3]}, {"known": [0, 1, 1]}, "`known` has `0`, but the states are `1` and `2`"),
        ({"a": [1, 2, 3]}, {"known": [1, 2]}, "2 labels, but there are 3 rows"),
        ({"a": [1, 2, 3]}, {"start": [1, 2, 2], "states": 3}, "3 `states`, but 2 labels"),
        ({"a": [1, 2, 3]}, {"start": {"rates": [1, 2]}, "states": 3}, "must agree"),
        ({"a": [1, 2, 3]}, {"start": {"rates": [0, 0]}}, "likelihood is zero"),
        ({"a": [1, 2, 3]}, {"start": {"mean": [0, 1]}}, "Did you mean `means`"),
        (
            {"a": [1, 2, 3]},
            {"start": {"rates": pd.DataFrame({"b": [1, 2]})}},
            "for `b`, but the data has `a`",
        ),
    ],
)
def test_bad_input_is_refused(columns, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.hmm(pd.DataFrame(columns), **options)


def test_a_fit_from_starting_labels_can_be_stored(waiting):
    fit = dg.hmm(waiting, start=waiting["waiting"] > 70)

    assert pickle.loads(pickle.dumps(fit)).update().log_lik == fit.log_lik


def test_a_model_given_by_hand_keeps_the_labels_of_the_rows():
    model = dg.hidden_markov(MOVES, means=[0, 3], sds=1)
    rows = model.sample(20, seed=1).iloc[::-1]

    for found in (model.viterbi(rows), model.predict(rows, "prob"), model.predict(rows["x"], "filtered")):
        assert found.index.equals(rows.index)
    assert isinstance(model.viterbi(pl.from_pandas(rows)), pl.Series)
    assert model.viterbi(rows, known=rows["state"]).equals(rows["state"])
    for method in (model.viterbi, model.log_likelihood, model.forecast):
        with pytest.raises(dg.DiglotError, match="`known` has the data's row labels in another order"):
            method(rows, known=rows["state"].sort_index())


@pytest.mark.parametrize("levels", [[1, 0], [True, False]])
def test_levels_given_by_hand_keep_their_type(levels):
    model = dg.hidden_markov(probabilities=[[0.75, 0.25]], levels=levels)

    assert model.log_likelihood(levels[:1]) == pytest.approx(np.log(0.75))
    assert list(model.sample(1)["x"].cat.categories) == levels


@pytest.mark.parametrize(
    "ids",
    [
        ["b", "a"],
        [20, 10],
        [2**60 + 1, 2**60],
        [2.5, 1.0],
        list(pd.to_datetime(["2024-03-02", "2024-03-01"])),
    ],
)
def test_a_forecast_keeps_the_ids_of_its_sequences(waiting, ids):
    rows, model = waiting.assign(id=ids * 136), dg.hidden_markov(means=[50, 80], sds=10)
    fits = [dg.hmm("~ waiting", rows, sequence=given, start=model) for given in ("id", rows["id"])]

    for fit in (*fits, *pickle.loads(pickle.dumps(fits))):
        found = fit.forecast(steps=2)["sequence"]
        assert found.tolist() == [ids[0], ids[0], ids[1], ids[1]]
        assert found.dtype.kind == rows["id"].dtype.kind
    assert fits[0].forecast(rows[1:])["sequence"].tolist() == ids[::-1]
    assert model.forecast(rows, sequence="id")["sequence"].tolist() == ids


def test_the_probabilities_of_a_series_have_its_index(waiting):
    series = waiting["waiting"].iloc[::-1]

    for fit in (dg.hmm(series, n_starts=1, seed=1), dg.hmm(series.to_frame(), n_starts=1, seed=1)):
        assert fit.predict(type="prob").index.equals(series.index)
        assert fit.predict(series[:5], "prob").index.equals(series.index[:5])


@pytest.mark.parametrize(("name", "option"), [("hmm", "known"), ("hmm", "start"), ("mixture", "start")])
def test_labels_of_the_training_rows_are_not_used_for_other_rows(waiting, name, option):
    rows, labels = waiting.iloc[::-1].reset_index(drop=True), 1 + (waiting["waiting"].to_numpy() > 70)
    fit = getattr(dg, name)(waiting, **{option: labels})

    with pytest.raises(dg.DiglotError, match=f"`{option}` belongs to its training rows"):
        fit.update(data=rows)
    again = fit.update(data=rows, **{option: labels[::-1]})
    assert again.log_lik == getattr(dg, name)(rows, **{option: labels[::-1]}).log_lik
