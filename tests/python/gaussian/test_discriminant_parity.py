import numpy as np
import pandas as pd
import pytest

import diglot as dg

CASES = [
    ("iris", "datasets", "Species ~ ."),
    ("iris", "datasets", "Species ~ Sepal.Width"),
    ("crabs", "MASS", "sp ~ sex + log(FL) + RW + CL + CW"),
    ("Pima.tr", "MASS", "type ~ ."),
    ("biopsy", "MASS", "class ~ V1 + V2 + V3 + V6"),  # whole numbers with ties, and missing values
    ("survey", "MASS", "Exer ~ Sex + Wr.Hnd * Height + Pulse"),
]
# Both sides are closed forms, so only rounding differs.
ROUNDING = {"rtol": 0, "atol": 1e-10}


def mass(r, model, formula, data, value, **options):
    fit = f"fit <- do.call(MASS::{model}, c(list(as.formula(f), d), options))"
    return r(f"{fit}; {value}", f=formula, d=data, options=options)


@pytest.mark.parametrize("method", ["moment", "mle"])
@pytest.mark.parametrize("model", ["lda", "qda"])
@pytest.mark.parametrize(("name", "package", "formula"), CASES)
def test_posteriors_agree_with_mass(r, name, package, formula, model, method):
    data = r.data(name, package)
    expected = mass(r, model, formula, data, "predict(fit, d)$posterior", method=method)
    actual = getattr(dg, model)(formula, data, method=method).predict(data, "prob")

    assert list(actual.columns) == list(expected.columns)
    np.testing.assert_allclose(actual, expected, **ROUNDING)


@pytest.mark.parametrize("method", ["moment", "mle"])
@pytest.mark.parametrize("model", ["lda", "qda"])
@pytest.mark.parametrize(("name", "package", "formula"), CASES)
def test_leaving_one_out_agrees_with_mass(r, name, package, formula, model, method):
    data = r.data(name, package)
    expected = mass(r, model, formula, data, "fit$posterior", method=method, CV=True)
    actual = getattr(dg, model)(formula, data, method=method).leave_one_out("prob")

    np.testing.assert_allclose(actual, expected, **ROUNDING)


@pytest.mark.parametrize("options", [{}, {"method": "mle"}, {"prior": [0.6, 0.3, 0.1]}])
def test_axes_and_scores_agree_with_mass_up_to_sign(r, iris, options):
    parts = "c(fit[c('scaling', 'means', 'prior', 'svd')], predict(fit, d)[c('x', 'posterior')])"
    expected = mass(r, "lda", "Species ~ .", iris, parts, **options)
    fit = dg.lda("Species ~ .", iris, **options)
    signs = np.sign(fit.scaling.iloc[0] * expected["scaling"].iloc[0])

    pd.testing.assert_frame_equal(fit.scaling * signs, expected["scaling"], **ROUNDING)
    pd.testing.assert_frame_equal(fit.means, expected["means"], **ROUNDING)
    pd.testing.assert_series_equal(fit.prior, expected["prior"], **ROUNDING)
    np.testing.assert_allclose(fit.scores() * signs, expected["x"], **ROUNDING)
    np.testing.assert_allclose(fit.predict(type="prob"), expected["posterior"], **ROUNDING)
    np.testing.assert_allclose(fit.explained, expected["svd"] ** 2 / (expected["svd"] ** 2).sum(), **ROUNDING)


def test_collinear_columns_are_named_and_agree_with_mass_off_the_training_plane(r, iris):
    data = iris.assign(both=iris["Sepal.Length"] + iris["Petal.Width"])
    with pytest.warns(dg.DiglotWarning, match="`Sepal.Length`, `Petal.Width` and `both` are collinear"):
        fit = dg.lda("Species ~ .", data)
    expected = mass(r, "lda", "Species ~ .", data, "predict(fit, transform(d, both = 7))$posterior")

    np.testing.assert_allclose(fit.predict(data.assign(both=7.0), "prob"), expected, **ROUNDING)


@pytest.mark.parametrize("columns", [60, 6000])
def test_more_columns_than_rows_agree_with_mass(r, columns):
    X = np.random.default_rng(0).normal(size=(24, columns))
    y = np.resize(["a", "b", "c"], 20)
    with pytest.warns(dg.DiglotWarning, match="collinear"):
        fit = dg.lda(X[:20], y)
    expected = r("predict(MASS::lda(X[1:20, ], y), X)$posterior", X=X, y=y)

    np.testing.assert_allclose(fit.predict(X, "prob"), expected, **ROUNDING)


@pytest.mark.parametrize(("model", "noise"), [("lda", 1e-4), ("qda", 1e-5)])
def test_nearly_collinear_columns_lose_no_more_digits_than_in_mass(r, iris, model, noise):
    data = iris.assign(near=iris["Sepal.Length"] + noise * np.random.default_rng(0).normal(size=150))
    expected = mass(r, model, "Species ~ .", data, "predict(fit, d)$posterior")

    # MASS factors the rows themselves, and so loses 5 digits; cross-products alone would lose 10.
    actual = getattr(dg, model)("Species ~ .", data).predict(type="prob")
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("model", "errors"), [("lda", [167, 257]), ("qda", [6, 244])])
def test_vowel_errors_are_the_published_ones(vowel, model, errors):
    fit = getattr(dg, model)("y ~ .", vowel[0])

    assert [(fit.predict(part) != part["y"]).sum() for part in vowel] == errors
