"""Checking options. Types come from annotations, so that R's `k = 5` is an integer and "5" is refused.

Names on a vector or matrix are never dropped. An option annotated `Labelled` keeps them, for `per_class`,
`per_column` and `square_by_name` to match; any other refuses them.
"""

import inspect
import math
import re
import typing
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, get_args, get_origin

import numpy as np

from ..messages import DiglotError, as_typed, counted, listed, suggestion
from ..numeric.arrays import Array, Matrix, Vector, distinct
from ..output.values import Classes, Labels, Named, Table
from ..tables.columns import label_name
from ..tables.frames import Frame, as_column, as_frame, is_frame
from ..tables.indexes import refuse_ambiguous_positions
from ..tables.readers import holds_integers

# Numbers that may carry names. A vector is held as a dict or a tuple, and a matrix as `Named` or an array.
Labelled: TypeAlias = tuple[float, ...] | Matrix | Named | dict[str, float]


class _Mismatch(Exception):
    """A value is not of an annotation's type."""


@cache
def option_types(owner: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each parameter of a function or dataclass."""
    hints = typing.get_type_hints(owner)
    return {name: hints.get(name, Any) for name in inspect.signature(owner).parameters if name != "self"}


def checked_options(owner: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `options` to the types that `owner` declares, and refuse any that it lacks."""
    types = option_types(getattr(owner, "__func__", owner))
    for name in options:
        if name not in types:
            known = [option for option in types if option != "data"]
            advice = _advice_on_name(name, known, getattr(owner, "synonyms", {}))
            raise DiglotError(f"There is no option `{name}`. {advice}")
    return {name: checked_option(name, value, types[name]) for name, value in options.items()}


def _advice_on_name(name: str, known: list[str], synonyms: Mapping[str, str]) -> str:
    """Name our option for one of R's or scikit-learn's, or for a slip. An empty synonym means none."""
    meanings = {_letters(option): option for option in known}
    meanings |= {_letters(theirs): ours for theirs, ours in synonyms.items()}
    ours = synonyms.get(name, meanings.get(_letters(name)))
    if ours:
        return f"Use `{ours}`."
    others = f"The options are {listed(known, most=30)}." if known else "There are no options here."
    return others if ours == "" else suggestion(name, known) or others


def _letters(name: str) -> str:
    """What `max.depth`, `maxDepth` and `max_depth` have in common."""
    return re.sub("[._]", "", name).lower()


def checked_option(name: str, value: Any, hint: Any) -> Any:
    """Convert one option's value to the type `hint`, or refuse it."""
    try:
        return _convert(name, value, hint)
    except _Mismatch:
        raise DiglotError(_refusal(name, value, hint)) from None


def _refusal(name: str, value: Any, hint: Any) -> str:
    with suppress(_Mismatch):
        named = _as_named(name, value)
        if names := named.rows or named.columns:
            bare = named.values.item() if named.values.size == 1 else named.values
            _convert(name, bare, hint)
            return f"`{name}` has names ({listed(names, most=3)}), which it cannot use. Give it without them."
    words = [word for part in _alternatives(hint) if get_origin(part) is Literal for word in get_args(part)]
    advice = ""
    if isinstance(value, str) and value:
        begun = [word for word in words if word.lower().startswith(value.lower())]
        advice = suggestion(begun[0] if len(begun) == 1 else value.lower(), words).replace("`", '"')
    given = _kind_of_object(type(value)) or f"{as_typed(value):.60}"
    return f"`{name}` must be {_describe(hint)}, but it is {given}. {advice}".strip()


def _kind_of_object(kind: Any) -> str:
    title = getattr(kind, "title", None)
    return f'an object of the kind "{title}"' if isinstance(title, str) else ""


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (UnionType, typing.Union) else (hint,)


def _convert(name: str, value: Any, hint: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if hint is Any or (value is None and NoneType in _alternatives(hint)):
        return value
    if value is None:
        raise _Mismatch
    for alternative in sorted(_alternatives(hint), key=lambda each: each is Named):  # it takes any numbers
        with suppress(_Mismatch):
            return _convert_to(name, value, alternative)
    raise _Mismatch


def _convert_to(name: str, value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Literal:
        if isinstance(value, str) and value in arguments:
            return value
    elif hint in (int, float):
        is_number = isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
        if is_number and (hint is float or float(value).is_integer()):
            return hint(value)
    elif origin is dict:
        return {key: _convert(name, item, arguments[1]) for key, item in _named_items(name, value)}
    elif origin is tuple:
        value = _without_names(value)
        items = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        hints = [arguments[0]] * len(items) if arguments[-1] is ... else arguments
        if len(hints) == len(items):
            return tuple(_convert(name, item, each) for item, each in zip(items, hints, strict=True))
    elif origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        return _numbers(_without_names(value))
    elif hint is Named:
        return _as_named(name, value)
    elif hint is Frame:
        if isinstance(value, Table) or is_frame(value):
            return as_frame(value.columns if isinstance(value, Table) else value)
    elif hint is Labels:
        return _as_labels(name, value.values if isinstance(value, Named) else value)
    elif isinstance(value, origin):
        return value
    raise _Mismatch


def _numbers(value: Any) -> Array:
    with suppress(TypeError, ValueError):
        if np.asarray(value).dtype.kind in "fiubO":  # numpy would read "5" and dates as numbers too
            return np.array(value, dtype=np.float64, ndmin=1)
    raise _Mismatch


def _without_names(value: Any) -> Any:
    """Pass a vector or matrix that has no names. pandas' increasing row numbers are not names."""
    if isinstance(value, Named):
        value, names = value.values, (value.rows, value.columns)
    elif isinstance(value, Mapping):
        raise _Mismatch
    elif is_frame(value) and not isinstance(value, list):
        names = _table_names(value)
    elif hasattr(value, "iloc"):
        numbered = value.index.dtype.kind in "iu" and value.index.is_monotonic_increasing
        names = (None if numbered else value.index, None)
    else:
        return value
    if any(each is not None for each in names):
        raise _Mismatch
    return np.asarray(value)


def _table_names(table: Any) -> tuple[Any, Any]:
    """The names of a table's rows and of its columns. Positions from 0, as pandas gives, are none."""
    frame = as_frame(table)
    axes = (frame.row_names or frame.index, table.columns if hasattr(table, "iloc") else frame.names)
    rows, columns = (None if axis is None or _are_positions(axis) else axis for axis in axes)
    return rows, columns


def _are_positions(labels: Iterable[Any]) -> bool:
    return all(
        isinstance(label, Integral) and not isinstance(label, bool) and label == position
        for position, label in enumerate(labels)
    )


def _named_items(name: str, value: Any) -> Iterable[tuple[str, Any]]:
    """The entries of a dict, a Series, or a named vector from R."""
    if isinstance(value, Named) and value.rows is not None and value.values.ndim == 1:
        return zip(_distinct_names(name, value.rows), value.values.tolist(), strict=True)
    if not hasattr(value, "items") or getattr(value, "ndim", 1) != 1:
        raise _Mismatch
    return zip(_distinct_names(name, value.keys()), (item for _, item in value.items()), strict=True)


def _distinct_names(name: str, labels: Iterable[Any]) -> tuple[str, ...]:
    names = tuple(label_name(label.item() if isinstance(label, np.generic) else label) for label in labels)
    if "" in names:
        raise DiglotError(f"`{name}` has names for only some of its values. Name all of them, or none.")
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise DiglotError(f"`{name}` names {listed(repeated)} more than once.")
    return names


def _as_named(name: str, value: Any) -> Named:
    """Read numbers in any container, with whatever names it has."""
    values: Any
    if isinstance(value, Named):
        values, axes = value.values, (value.rows, value.columns)
    elif is_frame(value) and not isinstance(value, Mapping):
        frame = as_frame(value)
        values = value if hasattr(value, "iloc") else np.transpose([frame[each] for each in frame.names])
        axes = _table_names(value)
        refuse_ambiguous_positions(value, f"`{name}`", *getattr(value, "axes", ())[::-1])  # if it is square
    elif hasattr(value, "items"):
        entries = dict(_named_items(name, value))
        values, axes = list(entries.values()), (tuple(entries), None)
    else:
        values, axes = value, (None, None)
    return Named(_numbers(values), *(None if axis is None else _distinct_names(name, axis) for axis in axes))


def _as_labels(name: str, value: Any) -> Labels:
    if isinstance(value, Labels):
        return value
    if isinstance(value, str) or not np.iterable(value):
        raise _Mismatch
    column = as_column(value, name)
    if isinstance(column, Labels):
        return column
    if column.ndim != 1:
        raise _Mismatch
    present, codes = ~np.isnan(column), np.full(len(column), -1, dtype=np.intp)
    numbers, codes[present] = distinct(column[present])
    values = tuple((numbers.astype(np.int64) if holds_integers(value) else numbers).tolist())
    return Labels(codes, Classes(tuple(map(label_name, values)), values, "plain"))


def _describe(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (UnionType, typing.Union):
        labelled = get_args(Labelled) if set(get_args(Labelled)) <= set(arguments) else ()
        others = [_describe(each) for each in arguments if each is not NoneType and each not in labelled]
        return " or ".join(others + [_describe(Named)] * bool(labelled))
    if origin is Literal:
        return "one of " + ", ".join(f'"{choice}"' for choice in arguments)
    if origin in (tuple, dict):
        size = "" if origin is dict or arguments[-1] is ... else f"{len(arguments)} "
        return f"{'named ' if origin is dict else size}values, each {_describe(arguments[origin is dict])}"
    words = {
        int: "a whole number",
        float: "a number",
        bool: f"{as_typed(True)} or {as_typed(False)}",
        str: "text",
        Callable: "a function",
        Named: "numbers, with or without names",
        Frame: "a data frame",
        Labels: "one column of labels",
    }
    return words.get(origin or hint, _kind_of_object(hint) or "an array of numbers")


def require_range(
    name: str,
    value: float | None,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> None:
    """Refuse a value that is infinite or outside the bounds. None passes: it asks for the default."""
    if value is None:
        return
    if not math.isfinite(value):
        bound = "finite"
    elif at_least is not None and value < at_least:
        bound = f"at least {at_least}"
    elif above is not None and value <= above:
        bound = f"above {above}"
    elif at_most is not None and value > at_most:
        bound = f"at most {at_most}"
    elif below is not None and value >= below:
        bound = f"below {below}"
    else:
        return
    raise DiglotError(f"`{name}` must be {bound}, but it is {value:.15g}.")


def per_class(name: str, given: Labelled, classes: Sequence[str], default: float | None = None) -> Vector:
    """One number, zero or more, for each class, from values named by class or given in level order.

    A class that is not named gets `default`, or is an error if there is none.
    """
    values = _in_order(name, _as_named(name, given), classes, "classes", default)
    if values.shape != (len(classes),) or not (np.isfinite(values) & (values >= 0)).all():
        raise DiglotError(f"`{name}` needs one number, zero or more, for each of {listed(classes)}.")
    return values


def per_column(
    name: str, given: float | Labelled, columns: Sequence[str], default: float | None = None
) -> Vector:
    """One number for each column, from values named by column, given in order, or one for all.

    A column that is not named gets `default`, or is an error if there is none.
    """
    named = _as_named(name, given)
    if named.rows is None and named.values.shape == (1,):
        return np.full(len(columns), named.values[0])
    if named.rows == tuple(map(str, range(len(columns)))) and set(named.rows).isdisjoint(columns):
        named = Named(named.values)  # a Series that was given no index
    values = _in_order(name, named, columns, "columns", default)
    if values.shape != (len(columns),) or np.isnan(values).any():
        raise DiglotError(
            f"`{name}` needs {counted(len(columns), 'number')}, one for each of {listed(columns)}."
        )
    return values


def square_by_name(name: str, given: Labelled, labels: Sequence[str], noun: str = "classes") -> Matrix:
    """A finite matrix with a row and a column for each of `labels`, in their order.

    If only its rows or only its columns are named, both are taken to be in that order.
    """
    named, count = _as_named(name, given), len(labels)
    values = named.values.reshape(1, 1) if named.values.size == 1 else named.values
    if values.shape != (count, count) or not np.isfinite(values).all():
        raise DiglotError(
            f"`{name}` must be a {count} by {count} matrix of finite numbers, with a row and a column for "
            f"each of the {noun}, by name or in the order {listed(labels)}."
        )
    rows, columns = named.rows or named.columns, named.columns or named.rows
    if rows is None or columns is None:
        return values
    return values[np.ix_(*(np.argsort(_positions(name, axis, labels, noun)) for axis in (rows, columns)))]


def _in_order(name: str, given: Named, labels: Sequence[str], noun: str, default: float | None) -> Array:
    """Put a named vector's values in the order of `labels`."""
    if given.values.ndim == 2 and 1 in given.values.shape and given.values.size == len(labels):
        given = Named(given.values.ravel(), given.rows if len(given.values) > 1 else given.columns)
    if given.rows is None or given.values.ndim != 1:
        return given.values
    values = np.full(len(labels), np.nan if default is None else default, dtype=np.float64)
    values[_positions(name, given.rows, labels, noun, partial=default is not None)] = given.values
    return values


def _positions(
    name: str, names: Sequence[str], labels: Sequence[str], noun: str, partial: bool = False
) -> list[int]:
    """Find each of `names` among `labels`. A number matches however it is spelt, as 1e+05 does 100000."""
    position = {_number_or_text(label): index for index, label in enumerate(labels)}
    position |= {label: index for index, label in enumerate(labels)}
    found = [position.get(each, position.get(_number_or_text(each), -1)) for each in names]
    if -1 in found or len(set(found)) < (len(found) if partial else max(len(found), len(labels))):
        raise DiglotError(f"`{name}` names {listed(names)}, but the {noun} are {listed(labels)}.")
    return found


def _number_or_text(label: str) -> float | str:
    try:
        return float(label)
    except ValueError:
        return label
