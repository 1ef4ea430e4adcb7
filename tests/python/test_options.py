"""Options: their types, their names, and the names on their values."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import diglot as dg
from diglot import DiglotError
from diglot.core.options import (
    Labelled,
    checked_option,
    checked_options,
    per_class,
    per_column,
    square_by_name,
)
from diglot.numeric.arrays import Matrix, Vector
from diglot.output.values import Labels, Named
from diglot.record.plain import Parts, from_plain, to_plain
from diglot.tables.frames import Frame

LOSS = np.array([[0.0, 1, 2], [3, 0, 4], [5, 6, 0]])
TABLE = pd.DataFrame(LOSS, list("abc"), list("abc"))


def stored_and_read(value):
    arrays = []
    plain = to_plain(checked_option("x", value, Labelled | None), arrays, {})
    return checked_option("x", from_plain(plain, Labelled | None, Parts(arrays, {})), Labelled | None)


@pytest.mark.parametrize("read", [per_class, per_column])
@pytest.mark.parametrize(
    "given",
    [
        [1, 2, 3],
        np.array([1, 2, 3]),
        {"c": 3, "a": 1, "b": 2},
        pd.Series({"c": 3, "a": 1, "b": 2}),
        pd.DataFrame({"share": {"c": 3, "a": 1, "b": 2}}),
        pl.DataFrame({"c": 3, "a": 1, "b": 2}),
        Named(np.array([3, 1, 2]), ["c", "a", "b"]),
    ],
)
def test_a_vector_is_matched_by_name(read, given):
    assert read("x", stored_and_read(given), tuple("abc")).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "given",
    [
        LOSS,
        LOSS.tolist(),
        pd.DataFrame(LOSS),
        TABLE.loc[list("cab"), list("bca")],
        pl.from_pandas(TABLE.loc[list("cab"), list("cab")]),
        Named(TABLE.loc[list("cab"), list("cab")].to_numpy(), list("cab")),
    ],
)
def test_a_matrix_is_matched_by_name(given):
    np.testing.assert_array_equal(square_by_name("x", stored_and_read(given), tuple("abc")), LOSS)


def test_labels_match_whatever_their_type():
    assert per_class("x", stored_and_read({True: 2, False: 1}), ("FALSE", "TRUE")).tolist() == [1, 2]
    assert per_class("x", stored_and_read({1e5: 2, 1.0: 1}), ("1", "100000")).tolist() == [1, 2]


def test_what_is_not_named_gets_the_default():
    assert per_class("x", {"b": 5}, tuple("abc"), default=1).tolist() == [1, 5, 1]
    assert per_column("x", 2.0, tuple("abc")).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": 1}, "names `a`, but the columns are `a` and `b`"),
        ({"a": 1, "z": 2}, "names `a` and `z`"),
        (pd.Series([1, 2], ["a", "a"]), "`a` more than once"),
        (Named(np.ones(2), ["a", ""]), "only some"),
        ([1, 2, 3], "needs 2 numbers"),
    ],
)
def test_names_that_do_not_match_are_refused(given, message):
    with pytest.raises(DiglotError, match=message):
        per_column("x", stored_and_read(given), ("a", "b"))


@pytest.mark.parametrize("hint", [Vector, tuple[float, ...], float | Matrix | None])
@pytest.mark.parametrize("given", [{"a": 1, "b": 2}, TABLE["a"], Named(np.ones(2), ["a", "b"])])
def test_names_that_cannot_be_honoured_are_refused(hint, given):
    with pytest.raises(DiglotError, match="has names"):
        checked_option("x", given, hint)


def test_tables_and_labels_are_converted():
    assert checked_option("x", pl.from_pandas(TABLE), Frame).names == tuple("abc")
    labels = checked_option("x", [7, None, 3, 7], Labels)
    assert (labels.codes.tolist(), labels.classes.names) == ([1, -1, 0, 1], ("3", "7"))


@dataclass
class Settings:
    synonyms: ClassVar = {"minsplit": "min_split", "xval": ""}
    min_split: int = 20
    max_depth: int = 30
    type: Literal["class", "prob"] = "class"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minsplit": 1}, "Use `min_split`"),
        ({"max.depth": 1}, "Use `max_depth`"),
        ({"max_dept": 1}, "Did you mean `max_depth`"),
        ({"xval": 1}, "The options are"),
        ({"type": "probs"}, 'Did you mean "prob"'),
        ({"max_depth": None}, "whole number, but it is None"),
    ],
)
def test_a_refusal_names_our_own(options, message):
    with pytest.raises(DiglotError, match=message):
        checked_options(Settings, options)


@pytest.mark.parametrize("model", [dg.boost, dg.mlp])
def test_a_share_to_hold_out_is_refused_where_nothing_would_stop_early(model):
    with pytest.raises(dg.DiglotError, match="no effect without `patience`"):
        model(np.arange(40.0), np.arange(40.0), validation_fraction=0.3)
