"""What users do with an elastic net: other penalties, selection, partitions, and mistakes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import diglot as dg
from diglot.models.linear.elastic_net import model
from elastic_net.penalised import FAMILIES, problem


def frame(family, **options):
    X, y = problem(family, **options)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def test_the_response_decides_the_family():
    d = frame("multinomial")
    responses = {"y": "gaussian", "y > 1": "binomial", "factor(y)": "multinomial"}

    assert {each: dg.lasso(f"{each} ~ x0 + x1", d, penalty=0.1).family for each in responses} == responses


@pytest.mark.parametrize("family", FAMILIES)
def test_another_penalty_is_exact_or_refused(family, tmp_path):
    d = frame(family)
    fit = dg.lasso("y ~ .", d, family=family, n_penalties=12, folds=3)
    dg.save(fit, tmp_path / "fit.diglot")
    loaded, expected = dg.load(tmp_path / "fit.diglot"), fit.update(penalty=0.0371)

    assert_allclose(fit.coef_at(0.0371), expected.coef, atol=1e-7)
    assert_allclose(loaded.coef_at(0.0371, data=d), expected.coef, atol=1e-7)
    best = fit.update(penalty=fit.penalty_min)
    assert_allclose(loaded.predict(d, "link", penalty="min"), best.predict(d, "link"), atol=1e-6)
    for refused in (lambda: loaded.coef_at(0.0371), lambda: fit.predict(d, penalty=0.0371)):
        with pytest.raises(dg.DiglotError, match="path has no `penalty`"):
            refused()
    with pytest.raises(dg.DiglotError, match="rows that the model was fitted to"):
        loaded.coef_at(0.0371, data=frame(family, seed=1))


def test_coefficients_on_the_path_read_no_rows():
    X, y = problem("gaussian")
    fit = dg.lasso(X, y, criterion="min", seed=1)
    X[:] = 0

    assert_array_equal(fit.coef_at("min"), fit.coef)


def test_predictions_along_the_path_are_those_at_each_penalty():
    d = frame("multinomial")
    fit = dg.lasso("factor(y) ~ .", d, penalty=[0.01, 0.1], criterion="none")

    path = fit.predict_path(d)

    assert list(path.columns[:3]) == ["0:0.1", "0:0.01", "1:0.1"]
    assert_allclose(path.iloc[:, 1::2], fit.predict(d, "prob", penalty=0.01))
    with pytest.raises(dg.DiglotError, match="no penalty was chosen"):
        fit.predict(d)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_tune_fits_one_path_in_each_fold(family, monkeypatch):
    fit, penalties = dg.lasso("y ~ .", frame(family), family=family, penalty=1), [0.01, 0.2, 0.05]
    metric = "rmse" if family == "gaussian" else "log_loss"
    alone = [dg.cv(fit.update(penalty=each), folds=4, seed=1, metric=metric).score for each in penalties]
    paths, follow = [], model.follow
    monkeypatch.setattr(model, "follow", lambda *given, **named: paths.append(1) or follow(*given, **named))

    search = dg.tune(fit, {"penalty": penalties}, folds=4, seed=1, metric=metric)

    assert len(paths) == 4 + 1
    assert_allclose(search.table[metric], alone, rtol=1e-7)


def test_partitions_give_the_fit_in_memory():
    dd = pytest.importorskip("dask.dataframe")
    d = frame("gaussian", rows=500).assign(w=np.arange(500) % 4, g=pd.Categorical(list("abcde") * 100))
    d.loc[[3, 77], "x1"] = np.nan
    options = {"weights": "w", "seed": 3, "folds": 7}

    fit = dg.elastic_net("y ~ . - w", dd.from_pandas(d, npartitions=6), **options)

    expected = dg.elastic_net("y ~ . - w", d, **options)
    assert_allclose(fit.path, expected.path, rtol=1e-9, atol=1e-12)
    assert_allclose(fit.coef, expected.coef, rtol=1e-9)
    with pytest.raises(dg.DiglotError, match="only the gaussian family"):
        dg.lasso("g ~ x0", dd.from_pandas(d, npartitions=2))


def test_folds_can_be_a_column_and_factors_can_be_named():
    d = frame("gaussian").assign(fold=np.arange(120) % 3)

    fit = dg.lasso("y ~ . - fold", d, folds="fold", penalty_factor={"x7": 0, "x0": np.inf})

    assert fit.seed is None
    assert fit.coef_path["x7"].all() and not fit.coef_path["x0"].any()


def test_a_class_of_one_row_survives_its_fold():
    d = frame("multinomial")
    d.loc[5, "y"] = 9

    fit = dg.lasso("factor(y) ~ .", d, seed=1, n_penalties=10, folds=3)

    assert np.isfinite(fit.path["cv_error"]).all()


def test_a_constant_response_gets_no_slopes():
    X, _ = problem("gaussian")

    assert_array_equal(dg.lasso(X, np.full(120, 0.1)).coef, [0.1, *[0] * 8])


def test_separation_and_the_limit_on_iterations_are_reported():
    X, y = problem("binomial")
    with pytest.warns(dg.DiglotWarning, match="separate"):
        dg.lasso(X, X[:, 0] > 0.2, penalty=0)
    with pytest.warns(dg.DiglotWarning, match="`max_iter`"):
        dg.lasso(X, y, family="binomial", penalty=0.001, max_iter=1)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("gaussian", {"mixture": 1.5}, "`mixture` must be at most 1"),
        ("gaussian", {"penalty": [1, -1]}, "`penalty` must be at least 0"),
        ("gaussian", {"penalty_factor": np.zeros(8)}, "above zero"),
        ("gaussian", {"penalty_factor": {"z": 0}}, "names `z`"),
        ("gaussian", {"folds": [1, 2, 3]}, "`folds` has 3 values"),
        ("gaussian", {"alpha": 0.5}, "Use `mixture`"),
        ("gaussian", {"family": "poisson"}, "negative in"),
        ("multinomial", {"family": "binomial"}, "needs two classes"),
        ("multinomial", {"family": "multinomial", "offset": np.ones(120)}, "takes no offset"),
        ("binomial", {"family": "poisson", "task": "classification"}, "is for regression"),
    ],
)
def test_mistakes_are_named(family, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.elastic_net(*problem(family), **options)
