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
