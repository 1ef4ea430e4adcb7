import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import diglot as dg

BOTH = pytest.mark.parametrize("model", [dg.lda, dg.qda], ids=["lda", "qda"])


def classes(seed, rows=60, columns=3):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    return X + random.normal(size=(3, columns))[y], y


@BOTH
@pytest.mark.parametrize("shrinkage", [0, 0.3])
@given(seed=st.integers(0, 999), powers=st.lists(st.integers(-100, 100), min_size=3, max_size=3))
def test_results_do_not_depend_on_units(model, shrinkage, seed, powers):
    X, y = classes(seed)
    plain, scaled = (model(Z, y, shrinkage=shrinkage) for Z in (X, (X + 1000) * 10.0 ** np.array(powers)))

    # Moving the origin by 1000 standard deviations rounds the data at 1e-13.
    np.testing.assert_allclose(scaled.predict(type="prob"), plain.predict(type="prob"), atol=1e-10)
    if model is dg.lda:
        np.testing.assert_allclose(scaled.scores(), plain.scores(), atol=1e-8)


@BOTH
def test_timestamps_keep_their_digits(model):
    X, y = classes(0)
    X = np.round(X * 1000)
    far, near = (model(Z, y).predict(type="prob") for Z in (X + 1.7e12, X))

    # A mean near 1.7e12 is stored to 1e-4, which is 1e-7 standard deviations.
    np.testing.assert_allclose(far, near, atol=1e-6)


def test_the_signs_of_the_axes_do_not_depend_on_the_order_of_levels_or_rows(iris):
    turned = iris[::-1].assign(Species=iris["Species"].cat.reorder_categories(iris["Species"].unique()[::-1]))
    fit = dg.lda("Species ~ .", iris)
    standardised = fit.scaling.mul(np.sqrt(np.diag(fit.covariance)), axis=0)

    pd.testing.assert_frame_equal(dg.lda("Species ~ .", turned).scaling, fit.scaling)
    assert (standardised.max() == standardised.abs().max()).all()


def test_one_distant_class_does_not_hide_the_axis_between_the_others():
    X, y = classes(1, columns=2)
    X[y == 1, 1] += 20
    X[y == 2, 0] += 1e6
    fit = dg.lda(X, y)

    assert list(fit.scaling.columns) == ["LD1", "LD2"]
    assert (fit.predict() == y).all()


@BOTH
@pytest.mark.parametrize("shrinkage", [0.2, 1])
def test_shrinkage_moves_towards_the_pooled_diagonal(model, shrinkage):
    X, y = classes(2, rows=12, columns=6)
    own = [np.cov(X[y == k].T) for k in range(3)]
    pooled = np.mean(own, axis=0)
    shrunk = [(1 - shrinkage) * c + shrinkage * np.diag(pooled.diagonal()) for c in own]
    covariances = shrunk if model is dg.qda else [np.mean(shrunk, axis=0)] * 3
    logs = [stats.multivariate_normal(X[y == k].mean(axis=0), covariances[k]).logpdf(X) for k in range(3)]

    actual = model(X, y, shrinkage=shrinkage).predict(type="prob")
    np.testing.assert_allclose(actual, special.softmax(logs, axis=0).T, atol=1e-12)


@pytest.mark.parametrize("gap", [1, 1e-4, 0], ids=["distinct rows", "two nearly equal", "two equal"])
def test_wide_data_gets_the_answer_of_the_full_covariance(monkeypatch, gap):
    X, y = classes(7, rows=30, columns=600)
    X[1] = X[0] + gap * (X[1] - X[0])
    X = X * np.geomspace(1e-3, 1e3, 600)
    wide = dg.lda(X[:20], y[:20], shrinkage=0.5)
    monkeypatch.setattr("diglot.models.gaussian.pooled._WIDE", 600)
    full = dg.lda(X[:20], y[:20], shrinkage=0.5)

    assert wide.covariance is None and full.covariance.shape == (600, 600)
    np.testing.assert_allclose(wide.scores(X), full.scores(X), atol=1e-10)
    np.testing.assert_allclose(wide.leave_one_out("prob"), full.leave_one_out("prob"), rtol=1e-8)


def test_too_many_columns_for_a_covariance_are_refused():
    with pytest.raises(dg.DiglotError, match="the limit for 3 covariances is 5,000"):
        dg.qda(*classes(8, rows=6, columns=5001), shrinkage=0.5)


@BOTH
@pytest.mark.parametrize("method", ["moment", "mle"])
def test_leaving_one_out_is_refitting(model, method):
    X, y = classes(3, rows=24)
    options = {"prior": [0.2, 0.3, 0.5], "method": method}
    refitted = [
        model(np.delete(X, i, 0), np.delete(y, i), **options).predict(X[i], "prob") for i in range(24)
    ]
    fit = model(X, y, **options)

    np.testing.assert_allclose(fit.leave_one_out("prob"), np.vstack(refitted), atol=1e-12)
    assert list(fit.leave_one_out()) == list(np.vstack(refitted).argmax(axis=1))


def test_leaving_one_out_keeps_the_scatter_that_shrinkage_adds():
    X, y = classes(4, rows=12)
    fit, rest = dg.lda(X, y, shrinkage=0.4), dg.lda(X[1:], y[1:])
    covariance = 0.6 * rest.covariance + 0.4 * np.diag(np.diag(fit.covariance)) * 9 / 8
    logs = [stats.multivariate_normal(mean, covariance).logpdf(X[0]) for mean in rest.means.to_numpy()]

    np.testing.assert_allclose(fit.leave_one_out("prob").iloc[0], special.softmax(logs), atol=1e-12)


@pytest.mark.parametrize(("model", "rows"), [(dg.lda, 1), (dg.qda, 4)])
def test_a_row_that_cannot_be_left_out_is_missing(model, rows):
    X, y = classes(5)
    y[:rows] = 9
    with pytest.warns(dg.DiglotWarning, match=f"missing for {rows} row"):
        posteriors = model(X, y).leave_one_out("prob")

    assert list(np.flatnonzero(posteriors.isna().any(axis=1))) == list(range(rows))


@BOTH
def test_leaving_one_out_refuses_other_rows(model):
    X, y = classes(6)
    with pytest.raises(dg.DiglotError, match="exactly the rows"):
        model(X, y).leave_one_out(data=(X + 0.1, y))


@BOTH
def test_a_constant_column_is_named_and_ignored(model, iris):
    with pytest.warns(dg.DiglotWarning, match="1 constant column: `same`"):
        fit = model("Species ~ .", iris.assign(same=np.resize([0.3, 0.1 + 0.2], 150)))

    expected = model("Species ~ .", iris).predict(type="prob")
    np.testing.assert_allclose(fit.predict(iris.assign(same=5.0), "prob"), expected, atol=1e-12)


def test_qda_ignores_a_column_that_is_collinear_in_every_class(iris):
    with pytest.warns(dg.DiglotWarning, match="Ignoring `both`: collinear"):
        fit = dg.qda("Species ~ .", iris.assign(both=iris["Sepal.Length"] - iris["Petal.Width"]))

    expected = dg.qda("Species ~ .", iris)
    np.testing.assert_allclose(fit.predict(type="prob"), expected.predict(type="prob"), atol=1e-12)
    np.testing.assert_allclose(fit.covariances["setosa"].iloc[:4, :4], iris.iloc[:50, :4].cov(), atol=1e-14)


@BOTH
def test_an_unused_level_is_dropped(model, iris):
    assert list(model("Species ~ .", iris[50:]).prior.index) == ["versicolor", "virginica"]


@BOTH
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d[:50], {}, "only one class, `setosa`"),
        (lambda d: d[::50], {}, "Every class has only one row"),
        (lambda d: d.assign(code=d["Species"].cat.codes), {}, "no variation within any class in `code`"),
        (lambda d: d[["Species"]].assign(a=1.0), {}, "Every predictor is constant"),
        (lambda d: d.assign(huge=np.arange(150) * 1e200), {}, "`huge` are too large"),
        (lambda d: d.assign(tiny=np.arange(150) * 1e-170), {}, "`tiny` are too small"),
        (lambda d: d, {"prior": [0.5, 0.5]}, "one number, zero or more, for each of"),
        (lambda d: d, {"prior": [0.5, 0.5, 0.5]}, "sums to 1.5"),
        (lambda d: d, {"prior": {"rose": 1}}, "names `rose`"),
        (lambda d: d, {"shrinkage": 1.5}, "at most 1"),
        (lambda d: d, {"method": "t"}, '"moment", "mle"'),
    ],
)
def test_errors_name_the_cause(model, iris, change, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        model("Species ~ .", change(iris), **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d[:104], "than the 4 columns, but `virginica` has 4 rows"),
        (lambda d: d[:101], "`virginica` has 1 row"),
        (lambda d: d.assign(a=np.maximum(np.arange(150.0), 60)), "class `setosa` is singular: there, `a` is"),
    ],
)
def test_qda_names_a_singular_class_and_shrinkage_cures_it(iris, change, message):
    data = change(iris)
    with pytest.raises(dg.DiglotError, match=message):
        dg.qda("Species ~ .", data)

    assert (dg.qda("Species ~ .", data, shrinkage=0.2).predict() == data["Species"]).mean() > 0.9
