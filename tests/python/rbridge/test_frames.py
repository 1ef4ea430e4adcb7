import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diglot import DiglotError
from diglot.rbridge import from_r, to_r

EVERY_TYPE = """
data.frame(
  double = c(pi, NA, -Inf), whole = c(1L, 2L, 3L), integer = c(2147483647L, NA, -2147483647L),
  flag = c(TRUE, FALSE, TRUE), logical = c(TRUE, NA, FALSE), text = c("\\u00e9\\u4e2d\\U0001F600", NA, "NA"),
  factor = factor(c("b", NA, "NA"), c("z", "b", "NA")), ordered = ordered(c("lo", "hi", NA), c("lo", "hi")),
  date = as.Date(c("1900-03-01", NA, "2024-02-29")), naive = .POSIXct(c(0.25, NA, 1.7e9), "GMT"),
  zoned = .POSIXct(c(-1, NA, 1.7e9 + 1e-6), "Europe/Paris"), duration = .difftime(c(1.5, NA, -60), "secs"),
  row.names = c("a", "b", "\\u00fc")
)"""


@pytest.fixture
def every_type():
    times = pd.Series(["1970-01-01 00:00:00.25", None, "2023-11-14 22:13:20.00"], dtype="datetime64[us]")
    instants = pd.Series([-(10**6), None, 17 * 10**14 + 1], dtype="datetime64[us]").dt.tz_localize("UTC")
    columns = {
        "double": [np.pi, np.nan, -np.inf],
        "whole": [1, 2, 3],
        "integer": pd.array([2**31 - 1, None, 1 - 2**31]),
        "flag": [True, False, True],
        "logical": pd.array([True, None, False]),
        "text": ["é中😀", None, "NA"],
        "factor": pd.Categorical(["b", None, "NA"], ["z", "b", "NA"]),
        "ordered": pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
        "date": pd.Series([datetime.date(1900, 3, 1), pd.NaT, datetime.date(2024, 2, 29)], dtype=object),
        "naive": times,
        "zoned": instants.dt.tz_convert("Europe/Paris"),
        "duration": pd.Series([1_500_000, None, -60_000_000], dtype="timedelta64[us]"),
    }
    return pd.DataFrame(columns).set_axis(["a", "b", "ü"])


def test_every_type_reaches_r(r, every_type):
    assert r(f"mapply(identical, d, {EVERY_TYPE})", d=to_r(every_type)).all()
    assert r(f"identical(d, {EVERY_TYPE})", d=to_r(every_type))


def test_every_type_reaches_pandas(in_r, every_type):
    pd.testing.assert_frame_equal(from_r(in_r(EVERY_TYPE)), every_type)


@pytest.mark.parametrize(
    "code",
    [
        "iris",
        "mtcars",
        "airquality[c(9, 5, 100), ]",
        "MASS::survey",
        "iris[0, ]",
        "iris[1:3, 0]",
        "mtcars[1, 1, drop = FALSE]",
        "data.frame(a = 1, a = 'x', `b c` = NA, check.names = FALSE)",
        "data.frame(a = NA_integer_, b = NA_real_, c = as.Date(NA))",
        "data.frame(d = factor(NA), e = .POSIXct(NA_real_, 'UTC'))",
        "data.frame(a = iconv('caf\\u00e9', 'UTF-8', 'latin1'), b = '', c = NA_character_)",
    ],
)
def test_frames_return_to_r_identical(r, in_r, code):
    assert r(f"identical(d, {code})", d=to_r(from_r(in_r(code))))


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


@given(
    st.lists(
        st.tuples(
            st.floats(),
            st.none() | st.integers(1 - 2**31, 2**31 - 1),
            st.none() | TEXT,
            st.datetimes(datetime.datetime(1800, 1, 1), datetime.datetime(2200, 1, 1)),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_any_values_return_to_pandas(r, rows):
    types = {"x": float, "k": "Int64", "s": "string", "t": "datetime64[us]"}
    frame = pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)

    pd.testing.assert_frame_equal(from_r(to_r(frame)).astype(types), frame, check_exact=True)


def test_polars_and_arrow_columns_keep_their_types(r):
    table = pl.DataFrame({"k": [1, None], "day": [datetime.date(2020, 1, 2), None], "s": ["a", None]})
    expected = "data.frame(k = c(1L, NA), day = as.Date(c('2020-01-02', NA)), s = c('a', NA))"

    for frame in (table, table.to_arrow(), table.to_pandas(use_pyarrow_extension_array=True)):
        assert r(f"identical(d, {expected})", d=to_r(frame))


def test_the_integer_that_is_na_in_r_crosses_as_a_double(r):
    assert r("identical(d$k, c(-2^31, 2^53))", d=to_r({"k": [-(2**31), 2**53]}))


@pytest.mark.parametrize(
    "column",
    [
        [2**53 + 1],
        [1j],
        [[1, 2]],
        [1, "a"],
        ["a\0b"],
        pd.Categorical([1, "1"]),
        pd.to_datetime(["2020-01-01 00:00:00.000000001"]),
        pd.to_datetime(["2020-01-01 00:00+02:00"]),
    ],
)
def test_what_r_cannot_hold_is_refused_by_name(r, column):
    with pytest.raises(DiglotError, match="`odd`"):
        to_r(pd.DataFrame({"odd": column}))


@pytest.mark.parametrize("code", ["1i", "I(list(1))", "I(cbind(1, 2))", "addNA(factor(NA))", "as.Date(Inf)"])
def test_what_pandas_cannot_hold_is_refused_by_name(in_r, code):
    with pytest.raises(DiglotError, match="`odd` cannot go to pandas"):
        from_r(in_r(f"data.frame(odd = {code})"))


def test_an_index_that_r_cannot_hold_is_refused(r):
    with pytest.raises(DiglotError, match="reset_index"):
        to_r(pd.DataFrame({"a": [1, 2]}, ["x", "x"]))


def test_r_gets_its_own_copy(r):
    frame = pd.DataFrame({"a": [1.0, 2]})
    sent = to_r(frame)
    frame.iloc[0, 0] = 9

    assert r("d$a[1]", d=sent) == 1
