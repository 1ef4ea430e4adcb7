"""Boosting's other losses, offsets, class weights, columns, constraints and held-out rows."""

from dataclasses import replace
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import diglot as dg
from diglot.models.trees.boost.losses import quantiles_by_group

PLAIN = {"learning_rate": 0.1, "column_fraction": 1, "penalty": 1}
LOSSES = ["squared", "poisson", "gamma", "quantile", "huber"]


@pytest.fixture(scope="module")
def claims():
    random, n = np.random.default_rng(0), 1500
    frame = pd.DataFrame(random.integers(1, 30, size=(n, 3)), columns=list("abc"), dtype=float)
    frame["years"], frame["w"] = random.uniform(0.5, 2, n), random.uniform(0.2, 3, n)
    rate = np.exp(frame.a / 20 + np.sin(frame.b / 4) / 2)
    counts, amounts = random.poisson(rate * frame.years), random.gamma(4, rate * frame.years / 4)
    return frame.assign(counts=counts, amounts=amounts, some=(counts > 2) * 1.0)


@pytest.mark.parametrize(
    ("response", "objective", "options"),
    [
        ("amounts", "l2", {}),
        ("some", "binary", {"task": "classification"}),
        ("counts", "poisson", {"loss": "poisson"}),
        ("amounts", "gamma", {"loss": "gamma"}),
    ],
)
def test_weights_and_an_offset_agree_with_lightgbm(claims, response, objective, options):
    formula, X = f"{response} ~ a + b + c + offset(log(years))", claims[list("abc")]
    fit = dg.boost(formula, claims, weights="w", n_trees=15, max_leaves=6, min_bucket=1, **PLAIN, **options)
    start = np.log(claims.years) + fit._trained.fit.baseline
    rows = lightgbm.Dataset(X, claims[response], weight=claims.w / claims.w.mean(), init_score=start)
    settings = {"num_leaves": 6, "lambda_l2": 1, "min_data_in_leaf": 0, "poisson_max_delta_step": 1e-12}
    theirs = lightgbm.train({"objective": objective, "verbose": -1, "num_threads": 1, **settings}, rows, 15)
    ours = fit.predict(type="decision").iloc[:, 0] if objective == "binary" else fit.fitted()

    scores = np.log(ours) if "loss" in options else ours
    # LightGBM keeps gradients in single precision.
    np.testing.assert_allclose(scores, theirs.predict(X, raw_score=True) + start, atol=1e-5)
    np.testing.assert_allclose(fit.staged_errors(), fit.train_errors, rtol=1e-10)


@pytest.mark.parametrize(
    ("response", "family", "options"),
    [
        ("some", "binomial", {"task": "classification"}),
        ("counts", "poisson", {"loss": "poisson"}),
        ("amounts", "Gamma('log')", {"loss": "gamma"}),
    ],
)
def test_boosting_starts_from_glms_intercept(r, claims, response, family, options):
    expected = r(f"coef(glm({response} ~ offset(log(years)), {family}, d, epsilon = 1e-14))[[1]]", d=claims)
    fit = dg.boost(f"{response} ~ a + offset(log(years))", claims, n_trees=1, **options)

    assert fit._trained.fit.baseline[0] == pytest.approx(expected, rel=1e-7)  # glm stops by its deviance


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "gamma"}, metrics.mean_gamma_deviance),
        ({"loss": "quantile", "quantile": 0.8}, partial(metrics.mean_pinball_loss, alpha=0.8)),
    ],
)
def test_errors_are_the_usual_measures_and_survive_a_file(claims, options, metric, tmp_path):
    fit = dg.boost("amounts ~ a + b", claims, n_trees=10, **options)
    dg.save(fit, tmp_path / "fit")
    loaded = dg.load(tmp_path / "fit")

    assert fit.train_errors[-1] == pytest.approx(metric(claims.amounts, loaded.predict(claims)))
    np.testing.assert_allclose(loaded.staged_predict(claims)["10"], fit.fitted())
    assert loaded.loss == options["loss"] and repr(loaded) == repr(fit)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_quantile_has_its_share_of_new_rows_below_it(claims, level):
    fit = dg.boost("amounts ~ a + b", claims[:1000], loss="quantile", quantile=level, max_leaves=4)

    assert np.mean(claims.amounts[1000:] < fit.predict(claims[1000:])) == pytest.approx(level, abs=0.05)


@given(st.integers(0, 10**6), st.floats(0.01, 0.99))
def test_quantiles_by_group_are_numpys(seed, level):
    random = np.random.default_rng(seed)
    values, weights, groups = random.normal(size=40), random.exponential(size=40), random.permutation(40) % 7
    expected = [
        np.quantile(values[groups == k], level, weights=weights[groups == k], method="inverted_cdf")
        for k in range(7)
    ]

    np.testing.assert_array_equal(quantiles_by_group(values, weights, groups, level), expected)


def test_the_huber_loss_ignores_outliers_and_is_squared_below_delta(claims):
    dirty = claims.assign(y=claims.a + 1e4 * (claims.index % 25 == 0))
    robust, wide, squared = (
        dg.boost("y ~ a", dirty, penalty=0, **options).fitted()
        for options in ({"loss": "huber"}, {"loss": "huber", "huber_delta": 1e6}, {})
    )

    assert np.abs(robust - claims.a).mean() < 1 < 100 < np.abs(squared - claims.a).mean()
    np.testing.assert_allclose(wide, squared, rtol=1e-6)


@pytest.mark.parametrize("options", [*({"loss": loss} for loss in LOSSES), {"task": "classification"}])
def test_monotone_constraints_hold_for_every_row(claims, options):
    response, kind = ("some", "decision") if "task" in options else ("amounts", "response")
    gappy = claims.assign(b=claims.b.mask(claims.index % 9 == 0))
    grid = pd.MultiIndex.from_product([np.arange(0.0, 31, 2)] * 3, names=list("abc")).to_frame(index=False)
    fit = dg.boost(f"{response} ~ a + b + c", gappy, monotone={"b": -1, "a": 1}, n_trees=20, **options)
    surface = fit.predict(grid, kind).to_numpy().reshape(16, 16, 16)
    rises = [np.diff(surface, axis=axis) for axis in range(3)]

    assert rises[0].min() == 0 < rises[0].max()
    assert rises[1].min() < 0 == rises[1].max()
    assert rises[2].min() < 0 < rises[2].max()


def test_a_logical_column_can_be_constrained(claims):
    frame = claims.assign(high=claims.a > 15)
    rising, falling = (dg.boost("amounts ~ high", frame, monotone=[way]).fitted() for way in (1, -1))

    assert rising[frame.high].min() > rising[~frame.high].max()
    assert falling.nunique() == 1


def test_each_split_chooses_among_a_share_of_the_columns():
    X = np.random.default_rng(0).normal(size=(200, 8))
    options = {"n_trees": 400, "max_depth": 1, "learning_rate": 1e-4, "column_fraction": 0.25}
    fits = [dg.boost(X, X[:, 5], seed=seed, **options) for seed in (None, 0, 1)]
    default, same, other = (fit._trained.fit.nodes.columns for fit in fits)

    assert np.mean(default == 5) == pytest.approx(0.25, abs=0.065)  # three standard errors
    assert (default == same).all() and (default != other).any()


@pytest.mark.parametrize("model", [dg.boost, dg.forest])
def test_class_weights_are_weights_of_rows(model, mixed):
    frame = mixed[(mixed.four != "a") | (mixed.index % 4 == 0)]
    sizes = frame.groupby("four").y.transform("size")
    for by_class, weights in (({"c": 4}, np.where(frame.four == "c", 4.0, 1)), ("balanced", 1 / sizes)):
        ours = model("four ~ a + b", frame, class_weights=by_class, n_trees=5, seed=1)
        expected = model("four ~ a + b", frame, weights=weights, n_trees=5, seed=1)

        np.testing.assert_allclose(ours.predict(type="prob"), expected.predict(type="prob"), atol=1e-9)
        assert "class_weights" in repr(ours) and "rows, with weights" in repr(expected)


def test_early_stopping_on_given_rows_is_a_fit_to_the_others(mixed, formula):
    response = formula.split()[0]
    frame = mixed.assign(late=mixed.index >= 450, **{response: mixed[response].mask(mixed.index % 50 == 0)})
    fit = dg.boost(formula, frame, validation="late", patience=5, n_trees=2000)
    alone = dg.boost(formula, frame[~frame.late], n_trees=fit.n_trees)

    assert fit.seed is None and fit.n_trees == np.argmin(fit.validation_errors) + 1
    np.testing.assert_allclose(
        fit.validation_errors[: fit.n_trees], alone.staged_errors(frame[frame.late]), 1e-6
    )
    np.testing.assert_array_equal(fit.update().validation_errors, fit.validation_errors)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"loss": "poisson"}, "needs a response of zero or more, but `y` has"),
        ("I(0 * y) ~ a", {"loss": "poisson"}, "above zero in some training row"),
        ("y ~ a", {"loss": "gamma"}, "needs a response above zero"),
        ("two ~ a", {"loss": "huber"}, "holds labels"),
        ("y ~ a", {"quantile": 0.9}, '`quantile` is for `loss` "quantile"'),
        ("y ~ a", {"class_weights": "balanced"}, "is for classification"),
        ("two ~ a", {"class_weights": {"mid": 2}}, "`class_weights` names `mid`"),
        ("y ~ a", {"monotone": {"z": 1}}, "`monotone` names `z`"),
        ("y ~ a", {"monotone": {"a": 2}}, "`monotone` must be 1"),
        ("y ~ group", {"monotone": {"group": 1}}, "levels have no order"),
        ("four ~ a", {"monotone": {"a": 1}}, "numbers or two classes"),
        ("four ~ a + offset(y)", {}, "offset only for numbers or two classes"),
        ("y ~ a", {"validation": np.arange(600) < 9}, "Turn that on with `patience`"),
        ("y ~ a", {"validation": np.arange(600), "patience": 1}, "true or false for each row"),
        ("y ~ a", {"validation": np.arange(60) < 9, "patience": 1}, "60 values, but this fit has 600 rows"),
        ("y ~ a", {"validation": np.arange(600) < 0, "patience": 1}, "marks none of the 600"),
    ],
)
def test_what_cannot_be_honoured_is_refused(mixed, formula, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.boost(formula, mixed, **options)


@pytest.mark.parametrize(
    ("response", "options"),
    [
        *(("amounts", {"loss": loss}) for loss in LOSSES),
        ("amounts", {"loss": "quantile", "quantile": 0.9}),
        ("counts", {"loss": "poisson", "monotone": {"a": -1}}),
        ("some", {"task": "classification"}),
    ],
)
def test_parity_holds_each_loss_to_gbms(r, claims, response, options):
    formula = f"{response} ~ a + b + offset(log(years))"
    weights = None if options.get("loss") == "quantile" else "w"  # gbm has no weighted quantile
    fit = dg.boost(formula, claims, weights=weights, max_leaves=4, n_trees=60, **options)
    table = dg.parity(fit).table.tail(2)

    assert list(table.verdict) == ["agrees"] * 2
    assert (table.difference > -table.tolerance).all()  # or R would be fitting something else


def test_parity_catches_a_fit_of_another_quantile(r, claims):
    fit = dg.boost("amounts ~ a + b", claims, loss="quantile", quantile=0.9, max_leaves=4, n_trees=30)
    median = replace(fit.update(quantile=0.5)._record.fit, chosen_loss=fit._record.fit.chosen_loss)
    assert dg.parity(fit)
    assert "takes no weights" in " ".join(str(dg.parity(fit.update(weights="w"))).split())

    fit._record = replace(fit._record, fit=median)
    assert not dg.parity(fit)
