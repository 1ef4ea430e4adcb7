"""Columns as numbers, labels or times, made from numpy arrays and from lists."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ..messages import DiglotError, listed
from ..numeric.arrays import Array, Indices, Mask, Vector
from ..output.numbers import number_name
from ..output.values import Classes, Labels
from .collation import sort_key

# Dates count days. Date-times count seconds: "zoned" ones have a time zone, "naive" ones have none, and
# "seconds" can stand for either, as R's times in UTC do. Durations have the units of R's difftime.
TimeUnit: TypeAlias = Literal[
    "days", "seconds", "zoned", "naive",
    "duration_secs", "duration_mins", "duration_hours", "duration_days", "duration_weeks",
]  # fmt: skip
NA_LEVEL = "<NA>"  # the name of the level that R's addNA() makes
EXACT = 2**53  # floats hold every whole number up to this
LOGICAL = Classes(("FALSE", "TRUE"), (False, True), "plain")


@dataclass(frozen=True)
class Times:
    """Dates or date-times, counted as R does from the start of 1970 in UTC; or durations."""

    values: Vector
    unit: TimeUnit

    def as_numpy(self) -> Array:
        """Give dates, or date-times in UTC, as numpy holds them. Durations stay numbers."""
        if self.unit.startswith("duration"):
            return self.values
        scale, unit = (1, "D") if self.unit == "days" else (1e6, "us")
        return np.round(self.values * scale).astype(np.int64).astype(f"datetime64[{unit}]")


class LongIntegers(Labels):
    """Whole numbers that a float would round. They can be a factor's levels, but not numbers."""


class SortedLabels(Labels):
    """A factor whose levels were not declared, but found by sorting its values."""


Column: TypeAlias = Array | Labels | Times


def logical(truth: Mask, missing: Mask | None = None) -> Labels:
    codes = truth.astype(np.int8)
    return Labels(codes if missing is None else np.where(missing, np.int8(-1), codes), LOGICAL)


def is_logical(classes: Classes) -> bool:
    return classes.kind == "plain" and classes.names == LOGICAL.names and classes.values[0] is False


def is_text(classes: Classes) -> bool:
    return classes.kind == "plain" and not is_logical(classes)


def text_labels(codes: Indices, texts: Sequence[str], kind: Literal["plain", "factor"] = "plain") -> Labels:
    """Make labels whose levels are `texts`, put in R's order."""
    names = tuple(sorted(map(str, texts), key=sort_key))
    rank = {name: position for position, name in enumerate(names)}
    return Labels(recode(codes, [rank[text] for text in texts]), Classes(names, names, kind))


def recode(codes: Indices, positions: Sequence[int]) -> Indices:
    """Look up `positions[codes]`, where a missing code stays missing."""
    return np.array([*positions, -1], dtype=np.intp).take(codes)


def label_name(value: Any) -> str:
    """Name a level as R does: a number has 15 digits, unless they would confuse two whole numbers."""
    if isinstance(value, bool):
        return LOGICAL.names[value]
    if not isinstance(value, float):
        return str(value)
    name = number_name(value)
    return str(int(value)) if 1e15 <= abs(value) <= EXACT and float(name) != value else name


def factor_labels(codes: Indices, categories: list[Any], ordered: bool, name: str) -> Labels:
    values = tuple(value if isinstance(value, str | int | float) else str(value) for value in categories)
    names = tuple(map(label_name, values))
    if len(set(names)) < len(names):
        raise DiglotError(f"`{name}` has different categories that print alike. Give them distinct names.")
    return Labels(codes, Classes(names, values, "ordered" if ordered else "factor"))


def from_numpy(values: Array, name: str) -> Column:
    kind = values.dtype.kind
    if values.ndim == 2 and values.shape[1] == 1:
        values = np.asanyarray(values).view(np.ndarray if isinstance(values, np.matrix) else type(values))[
            :, 0
        ]
    if values.ndim == 2 and kind in "OUT":  # as to_numpy() gives for a frame of mixed types
        return _matrix_of_objects(values, name)
    if values.ndim not in (1, 2) or (values.ndim == 2 and kind not in "fiub"):
        raise DiglotError(
            f"`{name}` must be one column, or a matrix of numbers, but has shape {values.shape}."
        )
    if type(values) is not np.ndarray and hasattr(values, "mask"):
        return (from_objects if values.ndim == 1 else from_rows)(values.tolist(), name)
    if kind == "b" and values.ndim == 1:
        return logical(values)
    if kind in "fiub":
        wide = kind != "f" and values.itemsize == 8 and values.size
        if wide and max(-int(values.min()), int(values.max())) > EXACT:
            if values.ndim == 2:
                raise _would_round(name)
            return _long_integers(values.tolist())
        return np.asarray(values, dtype=np.float64)
    if kind == "M":
        daily = np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D")
        elapsed = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D" if daily else "s")
        return Times(elapsed, "days" if daily else "naive")
    if kind == "m" and np.datetime_data(values.dtype)[0] not in ("Y", "M"):  # those vary in length
        return Times(values / np.timedelta64(1, "s"), "duration_secs")
    if kind in "OUT":
        return from_objects(values.tolist(), name)
    raise unusable(name, values.dtype)


def _matrix_of_objects(values: Array, name: str) -> Array:
    matrix = np.empty(values.shape, order="F")
    for j, cells in enumerate(values.T):
        column = refuse_long_integers(from_objects(cells.tolist(), name), name)
        if isinstance(column, Labels) and is_logical(column.classes):
            column = np.where(column.codes < 0, np.nan, column.codes)
        if not isinstance(column, np.ndarray):
            raise DiglotError(
                f"`{name}` holds text or dates. Pass a data frame, so that each column keeps its type."
            )
        matrix[:, j] = column
    return matrix


def from_rows(rows: Sequence[Any], name: str) -> Column:
    try:
        return from_numpy(np.array(rows, dtype=np.float64), name)
    except (TypeError, ValueError):
        raise DiglotError(f"`{name}` holds lists, and they are not equally long rows of numbers.") from None


def from_objects(values: Sequence[Any], name: str) -> Column:
    types = set(map(type, values))
    if types <= {float, type(None)}:
        return np.array(values, dtype=np.float64)
    if types != {str}:
        values = [None if _is_missing(value) else value for value in values]
        types = set(map(type, values)) - {type(None)}
    kinds = {_kind_of(kind) for kind in types}
    if len(kinds) > 1:
        examples = {_kind_of(type(value)): value for value in reversed(values) if value is not None}
        raise DiglotError(
            f"`{name}` mixes {' and '.join(sorted(kinds))}, such as {listed(examples.values())}. "
            "Convert it to one type."
        )
    kind = kinds.pop() if kinds else "numbers"
    if kind == "text":
        codes, texts = _factorized(values, sort_key)
        names = tuple(map(str, texts))
        return Labels(codes, Classes(names, names, "plain"))
    if kind == "logical values":
        return Labels(np.array([-1 if value is None else int(value) for value in values], np.int8), LOGICAL)
    if kind == "numbers":
        whole = [value for value in values if isinstance(value, int | np.integer)]
        if whole and max(-int(min(whole)), int(max(whole))) > EXACT:
            if not all(issubclass(each, Integral) for each in types):
                raise _would_round(name)
            return _long_integers([None if value is None else int(value) for value in values])
        return np.array(values, dtype=np.float64)
    if kind == "Interval":  # as a row of a pandas frame holds a category made by cut()
        codes, intervals = _factorized(values)
        return factor_labels(codes, intervals, False, name)
    if kind in ("dates", "datetime64", "timedelta64"):
        return from_numpy(np.array(values, dtype="datetime64[D]" if kind == "dates" else kind), name)
    if kind == "durations":
        seconds = [None if value is None else value.total_seconds() for value in values]
        return Times(np.array(seconds, dtype=np.float64), "duration_secs")
    if kind == "date-times":
        zoned = {value.tzinfo is not None for value in values if value}
        if len(zoned) > 1:
            raise DiglotError(f"`{name}` mixes times with and without a time zone. Give them all one.")
        aware = (value and value.replace(tzinfo=value.tzinfo or datetime.UTC) for value in values)
        seconds = [value and value.timestamp() for value in aware]
        return Times(np.array(seconds, dtype=np.float64), "zoned" if True in zoned else "naive")
    raise unusable(name, kind)


def _factorized(values: Sequence[Any], key: Any = None) -> tuple[Indices, list[Any]]:
    """Find each value's position among the sorted distinct values, and those. None is missing."""
    found = sorted(set(values) - {None}, key=key)
    position = {None: -1, **{value: code for code, value in enumerate(found)}}
    return np.fromiter(map(position.__getitem__, values), np.intp, len(values)), found


def _long_integers(values: Sequence[int | None]) -> LongIntegers:
    codes, found = _factorized(values)
    return LongIntegers(codes, Classes(tuple(map(str, found)), tuple(found), "plain"))


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | Decimal):
        return bool(value != value)
    return type(value).__name__ in ("NAType", "NaTType")


def _kind_of(kind: type) -> str:
    if issubclass(kind, np.timedelta64):  # numpy makes it an integer
        return kind.__name__
    kinds: dict[str, Any] = {
        "text": str,
        "logical values": bool | np.bool_,
        "numbers": Real | Integral | Decimal,
        "date-times": datetime.datetime,
        "dates": datetime.date,
        "durations": datetime.timedelta,
    }
    return next((word for word, base in kinds.items() if issubclass(kind, base)), kind.__name__)


def check_exact(lowest: int, highest: int, name: str) -> None:
    if max(-lowest, highest) > EXACT:
        raise _would_round(name)


def refuse_long_integers(column: Column, name: str) -> Column:
    if isinstance(column, LongIntegers):
        raise _would_round(name)
    return column


def _would_round(name: str) -> DiglotError:
    return DiglotError(
        f"`{name}` has whole numbers beyond 2^53, which would be rounded. If they are identifiers, "
        "leave the column out or make it a factor; if they are quantities, convert it to floating point."
    )


def unusable(name: str, kind: object) -> DiglotError:
    return DiglotError(
        f"`{name}` holds values of type {kind}, which a model cannot use. "
        "Convert it to numbers, text or a factor."
    )
