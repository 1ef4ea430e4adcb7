"""Dataclasses to and from JSON values plus a list of arrays.

Reading follows the annotations: a file can build only the dataclasses that they name, and only with
values of the types that they state.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..messages import DiglotError
from ..numeric.arrays import Array
from ..tags import TAGS, TYPES

_SCALARS = frozenset({str, int, bool, NoneType})


class Malformed(Exception):
    """Plain data that does not describe the expected type."""


class Unknown(Exception):
    """A tag or a field that this release lacks, and so one that a later release must have added."""


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.init)


def to_plain(value: Any, arrays: list[Array], functions: Mapping[str, Callable[..., Any]]) -> Any:
    """Arrays are appended to `arrays`. A user's function is stored as its key in `functions`."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"@": "float", "value": repr(float(value))}
    if isinstance(value, (tuple, list)):
        return [item if type(item) in _SCALARS else to_plain(item, arrays, functions) for item in value]
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"@": "array", "index": len(arrays) - 1}
    if kind in TAGS:
        plain: dict[str, Any] = {"@": TAGS[kind]}
        for name in _field_names(kind):
            item = getattr(value, name)
            plain[name] = item if type(item) in _SCALARS else to_plain(item, arrays, functions)
        return plain
    if isinstance(value, np.generic):
        return to_plain(value.item(), arrays, functions)
    if isinstance(value, dict):
        return {"@": "dict", "items": to_plain(list(value.items()), arrays, functions)}
    for name, function in functions.items():
        if function is value:
            return {"@": "function", "name": name}
    raise TypeError(f"A {kind.__name__} is not plain data.")


Reader = Callable[[Any, "Parts"], Any]


class Parts:
    """What the plain data refers to."""

    def __init__(self, arrays: Sequence[Array], functions: Mapping[str, Callable[..., Any]]) -> None:
        self.arrays, self.functions = arrays, functions


def from_plain(plain: Any, hint: Any, parts: Parts) -> Any:
    return _reader(hint)(plain, parts)


def _tag(plain: Any) -> Any:
    return plain.get("@") if type(plain) is dict else None


def _expect(condition: bool) -> None:
    if not condition:
        raise Malformed


@cache
def _reader(hint: Any) -> Reader:
    """The function that reads one annotation. Working these out once makes loading quick."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (UnionType, Union):
        return _either([_reader(alternative) for alternative in arguments])
    if hint is Any:
        return lambda plain, parts: from_plain(plain, _ANY, parts)
    if origin in (tuple, Sequence):
        return _sequence(arguments if origin is tuple else (*arguments, ...))
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        return _array(hint)
    if is_dataclass(origin):
        return _dataclass(origin)

    def read(plain: Any, parts: Parts) -> Any:
        if origin is dict:
            _expect(_tag(plain) == "dict")  # every tagged value is a dict in JSON
            return dict(from_plain(plain["items"], tuple[tuple[arguments], ...], parts))  # type: ignore[valid-type]
        if origin is Callable and _tag(plain) == "function":
            return parts.functions[plain["name"]]
        if origin is float and _tag(plain) == "float":
            return float(plain["value"])
        if origin is float and type(plain) is int:
            return float(plain)
        if origin is Literal:
            _expect(plain in arguments)
        else:
            _expect(type(plain) is origin)
        return plain

    return read


_ANY = Union[str, bool, int, float, None, np.ndarray, tuple[Any, ...], dict[Any, Any]]  # noqa: UP007


def _either(readers: list[Reader]) -> Reader:
    def read(plain: Any, parts: Parts) -> Any:
        for reader in readers:
            try:
                return reader(plain, parts)
            except Malformed:
                continue
        raise Malformed

    return read


def _read_as_is(hint: Any) -> frozenset[type]:
    """The types of JSON value that need no reader under this annotation. Most values are of them."""
    if hint is Any:
        return _read_as_is(_ANY)
    alternatives = get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)
    return frozenset(kind for kind in alternatives if kind in _SCALARS or kind is float)


def _sequence(hints: tuple[Any, ...]) -> Reader:
    as_is = _read_as_is(hints[0])

    def read(plain: Any, parts: Parts) -> tuple[Any, ...]:
        _expect(type(plain) is list)
        if hints[-1] is ...:
            if as_is.issuperset(map(type, plain)):
                return tuple(plain)
            reader = _reader(hints[0])
            return tuple([reader(item, parts) for item in plain])
        _expect(len(plain) == len(hints))
        return tuple(from_plain(item, hint, parts) for item, hint in zip(plain, hints, strict=True))

    return read


def _array(hint: Any) -> Reader:
    scalar = get_args(hint)[-1] if get_args(hint) else Any
    if get_origin(scalar) is np.dtype:
        scalar = get_args(scalar)[0]
    scalar = np.generic if scalar is Any else get_origin(scalar) or scalar

    def read(plain: Any, parts: Parts) -> Array:
        _expect(_tag(plain) == "array")
        array = parts.arrays[plain["index"]]
        _expect(issubclass(array.dtype.type, scalar))
        return array

    return read


@cache
def _field_readers(kind: type) -> dict[str, Reader]:
    hints = get_type_hints(kind)
    return {name: _reader(hints[name]) for name in _field_names(kind)}


def _dataclass(base: Any) -> Reader:
    def read(plain: Any, parts: Parts) -> Any:
        _expect(_tag(plain) not in (None, "array", "dict", "float", "function"))
        if (kind := TYPES.get(plain["@"])) is None:
            raise Unknown(plain["@"])
        _expect(issubclass(kind, base))
        readers, values = _field_readers(kind), plain.copy()
        del values["@"]
        for name, item in values.items():
            if name not in readers:
                raise Unknown(name)
            try:
                values[name] = readers[name](item, parts)
            except Malformed:
                raise DiglotError(f"`{name}` of `{TAGS[kind]}` holds the wrong type of value.") from None
        return kind(**values)

    return read
