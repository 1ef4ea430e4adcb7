"""One column of any library's, as numbers, labels or times. A library is touched only if it made the column."""

import datetime
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ..messages import DiglotError, listed
from ..numeric.arrays import Array, Indices, Mask, Vector
from ..output.values import Classes, Labels
from .collation import sort_key
from .syntax import number_name

TimeUnit: TypeAlias = Literal["days", "seconds"]
LOGICAL = Classes(("FALSE", "TRUE"), (False, True), "plain")


@dataclass(frozen=True)
class Times:
    """As R counts them, from the start of 1970 in UTC: dates in days, and date-times in seconds."""

    values: Vector
    unit: TimeUnit


Column: TypeAlias = Array | Labels | Times


def library_of(value: object) -> str:
    """The package that defines the type of `value`, or of a table or column that it inherits from."""
    for kind in type(value).__mro__:
        if (package := kind.__module__.partition(".")[0]) in ("pandas", "polars", "pyarrow"):
            return package
    return ""


def read_column(values: Any, name: str) -> Column:
    if isinstance(values, np.ndarray):
        return _from_numpy(values, name)
    if isinstance(values, Labels | Times):
        return values
    if reader := _READERS.get(library_of(values)):
        return reader(values, name)
    if isinstance(values, list | tuple | range):
        if len(values) and isinstance(values[0], list | tuple | np.ndarray):
            return _from_rows(values, name)
        return _from_objects(values, name)
    if hasattr(values, "__array__") and np.ndim(values):
        return _from_numpy(np.asarray(values), name)
    raise DiglotError(f"`{name}` must be a column of values, but it is of type {type(values).__name__}.")


def holds_integers(values: Any) -> bool:
    """Whether a column that reads as numbers was given as integers."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return dtype.kind in "iu"
    if isinstance(values, list | tuple | range) or isinstance(dtype, np.dtype):
        return all(isinstance(value, Integral) or value is None for value in values)
    return str(getattr(values, "type", None) if dtype is None else dtype).lower().startswith(("int", "uint"))


def logical(truth: Mask, missing: Mask | None = None) -> Labels:
    codes = truth.astype(np.int8)
    return Labels(codes if missing is None else np.where(missing, np.int8(-1), codes), LOGICAL)


def is_logical(classes: Classes) -> bool:
    return classes.kind == "plain" and classes.names == LOGICAL.names and classes.values[0] is False


def is_text(classes: Classes) -> bool:
    return classes.kind == "plain" and not is_logical(classes)


def text_labels(codes: Indices, texts: Sequence[str], kind: Literal["plain", "factor"] = "plain") -> Labels:
    """Labels whose levels are `texts`, put in R's order."""
    names = tuple(sorted(map(str, texts), key=sort_key))
    rank = {name: position for position, name in enumerate(names)}
    return Labels(recode(codes, [rank[text] for text in texts]), Classes(names, names, kind))


def recode(codes: Indices, positions: Sequence[int]) -> Indices:
    """`positions[codes]`, where a missing code stays missing."""
    return np.array([*positions, -1], dtype=np.intp).take(codes)


def label_name(value: Any) -> str:
    if isinstance(value, bool):
        return LOGICAL.names[value]
    return number_name(value) if isinstance(value, float) else str(value)


def _factor(codes: Indices, categories: list[Any], ordered: bool, name: str) -> Labels:
    values = tuple(value if isinstance(value, str | int | float) else str(value) for value in categories)
    names = tuple(map(label_name, values))
    if len(set(names)) < len(names):
        raise DiglotError(f"`{name}` has different categories that print alike. Give them distinct names.")
    return Labels(codes, Classes(names, values, "ordered" if ordered else "factor"))


def _from_numpy(values: Array, name: str) -> Column:
    kind = values.dtype.kind
    if values.ndim == 2 and values.shape[1] == 1:
        values = np.asanyarray(values).view(np.ndarray if isinstance(values, np.matrix) else type(values))[
            :, 0
        ]
    if values.ndim not in (1, 2) or (values.ndim == 2 and kind not in "fiub"):
        raise DiglotError(
            f"`{name}` must be one column, or a matrix of numbers, but has shape {values.shape}."
        )
    if type(values) is not np.ndarray and hasattr(values, "mask"):
        return (_from_objects if values.ndim == 1 else _from_rows)(values.tolist(), name)
    if kind == "b" and values.ndim == 1:
        return logical(values)
    if kind in "fiub":
        if kind != "f" and values.itemsize == 8 and values.size:
            _check_exact(int(values.min()), int(values.max()), name)
        return np.asarray(values, dtype=np.float64)
    if kind == "M":
        daily = np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D")
        elapsed = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D" if daily else "s")
        return Times(elapsed, "days" if daily else "seconds")
    if kind in "OUT":
        return _from_objects(values.tolist(), name)
    raise _unusable(name, values.dtype)


def _from_rows(rows: Sequence[Any], name: str) -> Column:
    try:
        return _from_numpy(np.array(rows, dtype=np.float64), name)
    except (TypeError, ValueError):
        raise DiglotError(f"`{name}` holds lists, and they are not equally long rows of numbers.") from None


def _from_objects(values: Sequence[Any], name: str) -> Column:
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
        texts = [text for text in dict.fromkeys(values) if text is not None]
        position = {None: -1, **{text: code for code, text in enumerate(texts)}}
        return text_labels(np.fromiter(map(position.__getitem__, values), np.intp, len(values)), texts)
    if kind == "logical values":
        return Labels(np.array([-1 if value is None else int(value) for value in values], np.int8), LOGICAL)
    if kind == "numbers":
        if whole := [value for value in values if isinstance(value, int | np.integer)]:
            _check_exact(int(min(whole)), int(max(whole)), name)
        return np.array(values, dtype=np.float64)
    if kind == "dates":
        return _from_numpy(np.array(values, dtype="datetime64[D]"), name)
    if kind == "date-times":
        aware = (value and value.replace(tzinfo=value.tzinfo or datetime.UTC) for value in values)
        return Times(np.array([value and value.timestamp() for value in aware], dtype=np.float64), "seconds")
    raise _unusable(name, kind)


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
    }
    return next((word for word, base in kinds.items() if issubclass(kind, base)), kind.__name__)


def _from_pandas(values: Any, name: str) -> Column:
    if values.ndim == 2:
        return (
            _from_rows(values.to_numpy(), name)
            if values.shape[1] > 1
            else read_column(values.iloc[:, 0], name)
        )
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(values.to_numpy(), name)
    pandas = sys.modules["pandas"]
    array = getattr(values, "array", values)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _factor(array.codes, dtype.categories.tolist(), dtype.ordered, name)
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(sys.modules["pyarrow"].array(array), name)
    if isinstance(dtype, pandas.StringDtype) and len(array) > 500:
        codes, texts = array.factorize()
        return text_labels(codes, texts.tolist())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_numpy(array.tz_convert(None).to_numpy(), name)
    if isinstance(dtype, pandas.SparseDtype):
        return _from_numpy(np.asarray(array), name)
    if dtype.kind == "b":
        return logical(array.to_numpy(dtype=bool, na_value=False), np.asarray(array.isna()))
    if dtype.kind in "iu":
        _from_numpy(array.to_numpy(dtype=dtype.type, na_value=0), name)  # refuses what a float would round
    if dtype.kind in "iuf":
        return array.to_numpy(dtype=np.float64, na_value=np.nan)
    return _from_objects(np.asarray(array, dtype=object).tolist(), name)


def _from_polars(values: Any, name: str) -> Column:
    polars = sys.modules["polars"]
    if isinstance(values, polars.DataFrame):
        return (
            _from_numpy(values.to_numpy(), name)
            if values.width > 1
            else read_column(values.to_series(), name)
        )
    dtype = values.dtype
    if dtype == polars.Enum:
        return _factor(_polars_codes(values), dtype.categories.to_list(), False, name)
    if dtype in (polars.String, polars.Categorical):
        texts = values.drop_nulls().unique().cast(polars.String).to_list()
        codes = _polars_codes(values.cast(polars.String).cast(polars.Enum(texts)))
        return text_labels(codes, texts, "plain" if dtype == polars.String else "factor")
    if dtype == polars.Boolean:
        return Labels(_polars_codes(values), LOGICAL)
    if dtype.is_integer():
        _check_exact(values.min() or 0, values.max() or 0, name)
    if dtype.is_numeric():
        return values.cast(polars.Float64).to_numpy()
    if dtype in (polars.Date, polars.Datetime):
        return _from_numpy(values.to_numpy(), name)
    return _from_objects(values.to_list(), name)


def _polars_codes(values: Any) -> Indices:
    return values.to_physical().cast(sys.modules["polars"].Int64).fill_null(-1).to_numpy()


def _from_arrow(values: Any, name: str) -> Column:
    arrow = sys.modules["pyarrow"]
    if not isinstance(values, arrow.Array | arrow.ChunkedArray):
        raise DiglotError(f"`{name}` must be one column, but it is an Arrow {type(values).__name__}.")
    if isinstance(values, arrow.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    kind, types = values.type, arrow.types
    if types.is_dictionary(kind):
        categories = values.dictionary.to_pylist()
        position = {value: i for i, value in enumerate(dict.fromkeys(c for c in categories if c is not None))}
        codes = recode(_arrow_codes(values.indices), [position.get(value, -1) for value in categories])
        return _factor(codes, list(position), kind.ordered, name)
    if types.is_string(kind) or types.is_large_string(kind):
        encoded = values.dictionary_encode()
        return text_labels(_arrow_codes(encoded.indices), encoded.dictionary.to_pylist())
    if types.is_boolean(kind):
        return Labels(_arrow_codes(values), LOGICAL)
    if types.is_integer(kind) and values.null_count:
        _from_numpy(values.drop_null().to_numpy(), name)  # refuses what a float would round
    if types.is_integer(kind) or types.is_floating(kind) or types.is_timestamp(kind) or types.is_date32(kind):
        return _from_numpy(values.to_numpy(zero_copy_only=False), name)
    return _from_objects(values.to_pylist(), name)


def _arrow_codes(values: Any) -> Indices:
    return values.cast("int64").fill_null(-1).to_numpy()


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}


def _check_exact(lowest: int, highest: int, name: str) -> None:
    if max(-lowest, highest) > 2**53:
        raise DiglotError(
            f"`{name}` has whole numbers beyond 2^53, which would be rounded. If they are identifiers, leave the "
            "column out or make it text; if they are quantities, convert it to floating point."
        )


def _unusable(name: str, kind: object) -> DiglotError:
    return DiglotError(
        f"`{name}` holds values of type {kind}, which a model cannot use. Convert it to numbers, text or a factor."
    )
