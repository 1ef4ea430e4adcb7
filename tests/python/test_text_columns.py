"""Text as people type it."""

import numpy as np
import pandas as pd
import pytest

import diglot as dg

x = np.sin(np.arange(30))


@pytest.mark.parametrize("slip", ["Café", " café", "café ", "café.", "cafe\u0301", "ｃafé"])
def test_a_level_typed_two_ways_is_named(slip):
    data = {"x": x, "text": [slip, *["café", "tea"] * 14, "tea"]}

    with pytest.warns(dg.DiglotWarning, match="`text` has the levels .* differ only"):
        as_predictor = dg.lm("x ~ text", data)
    with pytest.warns(dg.DiglotWarning, match="`text` has the levels .* differ only"):
        dg.knn("text ~ x", data)

    assert list(as_predictor.coef) == list(dg.lm("x ~ factor(text)", data).coef)


def test_blank_text_is_named_and_short_codes_are_not():
    with pytest.warns(dg.DiglotWarning, match="`g` has blank text"):
        dg.lm("x ~ g", {"x": x, "g": ["a", " ", "b"] * 10})

    assert len(dg.lm("x ~ g", {"x": x, "g": ["AA", "Aa", "aa"] * 10}).coef) == 3


@pytest.mark.parametrize("model", [dg.lm, dg.tree, dg.knn])
def test_a_stray_cell_does_not_turn_a_regression_into_a_classification(model):
    y = ["#DIV/0!", *(f"{value:.1f}" for value in x[1:])]

    with pytest.raises(dg.DiglotError, match="`y` holds numbers stored as text.*`#DIV/0!`"):
        model("y ~ x", {"x": x, "y": y})


def test_digits_as_text_are_still_classes():
    y = pd.Series(list("0123456789") * 3)

    assert list(dg.knn(x, y).predict(x)) == list(y)


@pytest.mark.parametrize(
    "pattern", ["2024-03-{:02}", "2024-03-{:02}T10:00", "{}/3/2024", "{:02}.03.2024 10:00"]
)
def test_dates_as_text_are_named(pattern):
    with pytest.raises(dg.DiglotError, match="`sold` holds dates stored as text"):
        dg.lm("x ~ sold", {"x": x, "sold": [pattern.format(day) for day in range(1, 31)]})


@pytest.mark.parametrize(
    ("name", "hint"),
    [("année.1", "check.names = FALSE"), ("\ufeffannée 1", "ufeff"), ("anne\u0301e 1", "u0301")],
)
def test_a_name_that_reading_has_changed_is_explained(name, hint):
    with pytest.raises(dg.DiglotError, match=hint):
        dg.lm("x ~ `année 1`", {"x": x, name: x})


def test_text_in_place_of_numbers_or_logicals_is_called_text():
    fit = dg.lm("y ~ x + flag", {"y": np.cos(np.arange(30)), "x": x, "flag": x > 0})

    with pytest.raises(dg.DiglotError, match="`x` was fitted as numbers, but here it holds text: `1`"):
        fit.predict({"x": "1", "flag": True})
    with pytest.raises(dg.DiglotError, match="`flag` was fitted as logical values, but here it holds text"):
        fit.predict({"x": 1, "flag": "True"})


@pytest.mark.parametrize("separator", ";\t|")
def test_a_file_read_with_the_wrong_separator_is_explained(separator):
    with pytest.raises(dg.DiglotError, match="its own separator"):
        dg.lm("y ~ x", {f"x{separator}y": [f"1{separator}2"]})
