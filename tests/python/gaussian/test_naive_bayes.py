import numpy as np
import pandas as pd
import pytest

import diglot as dg

CASES = {
    "numbers": ("iris", "Species ~ ."),
    "mixed, with missing values": ("MASS::survey", "Exer ~ ."),
    "whole numbers, with missing values": ("MASS::biopsy[c(2, 7, 9, 11)]", "class ~ ."),
    "factors": ("with(list(d = as.data.frame(Titanic)), d[rep(1:32, d$Freq), 1:4])", "Survived ~ ."),
    "logical, with empty cells": (
        "with(mtcars, data.frame(gear = factor(gear), cyl = factor(cyl), am = am == 1, mpg))",
        "gear ~ .",
    ),
}


@pytest.mark.parametrize("laplace", [0, 1.5])
@pytest.mark.parametrize("case", CASES)
def test_posteriors_agree_with_e1071(r, case, laplace):
    source, formula = CASES[case]
    data = r(source)
    expected = r(f"d <- {source}; predict(e1071::naiveBayes({formula}, d, laplace = a), d, 'raw')", a=laplace)
    actual = dg.naive_bayes(formula, data, laplace=laplace).predict(data, "prob")

    assert list(actual.columns) == list(expected.columns)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)  # closed forms: only rounding differs


def test_tables_agree_with_e1071(r):
    expected = r("lapply(e1071::naiveBayes(Exer ~ ., MASS::survey, laplace = 1)$tables, unclass)")
    actual = dg.naive_bayes("Exer ~ .", r("MASS::survey"), laplace=1).tables

    assert list(actual) == list(expected)
    for name, table in actual.items():
        np.testing.assert_allclose(table, expected[name], rtol=1e-13)


def test_far_from_the_data_the_nearer_class_still_wins():
    fit = dg.naive_bayes("y ~ x", {"x": [0.0, 1, 2, 10, 11, 12], "y": list("aaabbb")})

    assert list(fit.predict({"x": [30, 45, 60, 1e6, -1e6]})) == list("bbbba")


def test_a_row_too_far_out_to_score_is_missing():
    fit = dg.naive_bayes("y ~ x", {"x": [0.0, 1, 2, 10, 11, 12], "y": list("aaabbb")})

    assert fit.predict({"x": [1e200]}).isna().all()
    assert fit.predict({"x": [1e200]}, "prob").isna().all(axis=None)


def test_smoothed_text_columns_sum_to_one():
    table = dg.naive_bayes("y ~ g", {"g": list("ppqrr"), "y": list("aaabb")}, laplace=1).tables["g"]

    np.testing.assert_allclose(table, [[3 / 6, 2 / 6, 1 / 6], [1 / 5, 1 / 5, 3 / 5]])


def test_missing_values_and_unseen_levels_leave_the_prior():
    data = {"g": list("ppqqq"), "x": [1.0, 2, 4, 5, 7], "y": list("aaabb")}
    fit = dg.naive_bayes("y ~ .", data, prior={"b": 0.9, "a": 0.1})
    with pytest.warns(dg.DiglotWarning, match="new"):
        posteriors = fit.predict({"g": [None, "new"], "x": [np.nan, np.nan]}, "prob")

    np.testing.assert_allclose(posteriors, [[0.1, 0.9]] * 2)


@pytest.mark.parametrize(
    ("second", "message", "expected"),
    [
        ([9, np.nan], "fewer than two values of `x`", [9, 1]),
        ([np.nan, np.nan], "fewer than two values of `x`", [2, 1]),
        ([9, 9], "no variation in `x`", [9, 0.001 * np.std([1, 2, 3, 9, 9], ddof=1)]),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_class_with_no_spread_of_its_own_is_named_and_given_one(second, message, expected, unit):
    data = {"x": unit * np.array([1.0, 2, 3, *second]), "y": list("aaabb")}
    with pytest.warns(dg.DiglotWarning, match=message):
        fit = dg.naive_bayes("y ~ x", data)

    np.testing.assert_allclose(fit.tables["x"].loc["b"], unit * np.array(expected))


def test_a_class_that_never_shows_a_factor_takes_the_overall_frequencies():
    fit = dg.naive_bayes("y ~ g", {"g": ["p", "p", "q", None], "y": list("aaab")})

    np.testing.assert_allclose(fit.tables["g"].loc["b"], [2 / 3, 1 / 3])


def test_constant_and_empty_columns_are_named_and_ignored(iris):
    with pytest.warns(dg.DiglotWarning, match="Ignoring `same` and `none`"):
        fit = dg.naive_bayes("Species ~ .", iris.assign(same=0.1, none=np.nan))

    expected = dg.naive_bayes("Species ~ .", iris).predict(type="prob")
    pd.testing.assert_frame_equal(fit.predict(iris.assign(same=3.0, none=1.0), "prob"), expected)


@pytest.mark.parametrize(("option", "value"), [("laplace", -1), ("threshold", 0)])
def test_options_out_of_range_are_refused(iris, option, value):
    with pytest.raises(dg.DiglotError, match=f"`{option}` must be"):
        dg.naive_bayes("Species ~ .", iris, **{option: value})
