"""One view of pandas, polars and Arrow tables, dicts of columns and lists of records."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from ..messages import DiglotError, counted, listed, suggestion
from ..numeric.arrays import Indices, Mask, Matrix, Vector
from ..output.values import Labels
from .columns import Column, Times, is_logical, refuse_long_integers
from .indexes import common_index
from .readers import (
    column_labels,
    holds_integers,
    is_partitioned,
    library_of,
    read_column,
    read_exactly,
    refuse_partitioned,
)

Statistic = TypeVar("Statistic")


class Partitions(Protocol):
    """Training rows that need not be in memory. A `Frame` is the simplest."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def reduce(
        self, statistic: "Callable[[Frame], Statistic]", merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        """One pass: `statistic` of each partition, merged in row order."""


class Frame:
    """Named columns of equal length. Each is converted when first read, and may be the caller's memory."""

    row_names: list[str] | None = None  # R's, of a table of numbers that is given as an option

    def __init__(
        self,
        names: Iterable[object],
        rows: int,
        read: Callable[[int], Any],
        index: Any = None,
        library: str = "",
    ) -> None:
        self.names = tuple(map(str, names))
        self.library = library  # "pandas", "polars" or "pyarrow", as narwhals names backends; else ""
        self.index = index  # pandas' row labels, if it has any
        self._rows, self._read = rows, read
        self._given: dict[str, Any] = {}
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Column:
        return refuse_long_integers(self.exactly(name), name)

    def exactly(self, name: str) -> Column:
        """Read a column that may hold `LongIntegers`, as a factor can."""
        if name not in self._columns:
            self.require([name])
            values = self._given[name] = self._read(self._positions[name])
            self._columns[name] = read_exactly(values, name)
        return self._columns[name]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _repeated(self) -> set[str]:
        return {name for name, count in Counter(self.names).items() if count > 1}

    def require(self, names: Iterable[str]) -> None:
        """Refuse names that stand for no column, or for several."""
        names = list(names)
        if absent := [name for name in names if name not in self._positions]:
            known = f"Its columns are {listed(self.names)}." if self.names else ""
            noun = "column" if len(absent) == 1 else "columns"
            if len(self.names) == 1 and absent[0] in re.split("[;,|\t]", self.names[0]):
                raise DiglotError(
                    f"The data has the one column {listed(self.names)}. Read the file with its own separator."
                )
            hint = _respelt(absent[0], self.names) or suggestion(absent[0], self.names) or known
            raise DiglotError(f"The data has no {noun} {listed(absent, last='or')}. {hint}".strip())
        if len(self._positions) < len(self.names) and (twice := sorted(self._repeated.intersection(names))):
            raise DiglotError(
                f"The data has more than one column named {listed(twice)}. Give each its own name."
            )

    def using(self, names: Iterable[str]) -> "Frame":
        """Take the rows from the columns that a model uses. In a dict, others may differ in length."""
        return self

    def take(self, rows: slice | Indices | Mask) -> "Frame":
        count = len(range(len(self))[rows]) if isinstance(rows, slice) else len(np.arange(len(self))[rows])
        index = None if self.index is None else self.index[rows]
        return Frame(
            self.names, count, lambda i: take(self.exactly(self.names[i]), rows), index, self.library
        )

    def beside(self, columns: Mapping[str, Any]) -> "Frame":
        """Add columns to the same rows."""
        own, extra = len(self.names), list(columns.values())

        def read(position: int) -> Any:
            return self._read(position) if position < own else extra[position - own]

        return Frame((*self.names, *columns), len(self), read, self.index, self.library)

    def numbers(self, name: str) -> Vector:
        """Read a column of weights or offsets."""
        column = self[name]
        if isinstance(column, Labels) and is_logical(column.classes):
            return np.where(column.codes < 0, np.nan, column.codes)
        if not isinstance(column, np.ndarray) or column.ndim != 1:
            raise DiglotError(f"`{name}` must be one column of numbers.")
        return column

    def holds_integers(self, name: str) -> bool:
        return holds_integers(self._given[name] if name in self._given else self._read(self._positions[name]))

    def reduce(
        self, statistic: "Callable[[Frame], Statistic]", merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        return statistic(self)


class _DictFrame(Frame):
    """A dict's entries as columns. A single value stands for a column of it, so {"wt": 3} is one row."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        super().__init__(data, 0, lambda position: self._whole._read(position))
        self._entries = list(data.values())
        del self.index  # like the length, it is found when asked for: unused entries need not agree

    def __len__(self) -> int:
        return len(self._whole)

    @cached_property
    def index(self) -> Any:
        return self._whole.index

    @cached_property
    def _whole(self) -> Frame:
        return self.using(self.names)

    def using(self, names: Iterable[str]) -> Frame:
        wanted, labels, entries = set(names) or set(self.names), self.names, self._entries
        used = {name: entry for name, entry in zip(labels, entries, strict=True) if name in wanted}
        rows = _common_length(used)

        def read(position: int) -> Any:
            if (length := _length(entries[position])) not in (None, rows):
                raise DiglotError(
                    f"`{labels[position]}` has {counted(length, 'value')}, "
                    f"but the data has {counted(rows, 'row')}."
                )
            return [entries[position]] * rows if length is None else entries[position]

        indexes = {f"`{name}`": entry.index for name, entry in used.items() if hasattr(entry, "iloc")}
        return Frame(labels, rows, read, common_index(indexes))


def _common_length(columns: Mapping[str, Any]) -> int:
    first: dict[int, str] = {}
    for name, column in columns.items():
        if (length := _length(column)) is not None:
            first.setdefault(length, name)
    if len(first) > 1:
        sizes = [f"`{name}` has {counted(length, 'value')}" for length, name in list(first.items())[:3]]
        raise DiglotError(f"The columns must be equally long, but {' and '.join(sizes)}.")
    return next(iter(first), 1 if columns else 0)


def _respelt(name: str, names: tuple[str, ...]) -> str:
    """Advise if reading a file has changed the name: read.csv rewrites some, and others look alike."""
    dotted = re.sub(r"[^\w.]", ".", name)
    if dotted != name and (found := {dotted, f"X{dotted}"}.intersection(names)):
        return f"It has `{min(found)}`. R's read.csv keeps names as they are with `check.names = FALSE`."
    twins = [other for other in names if _visible(other) == _visible(name)]
    return (
        f"It has {twins[0]!a}, which differs in spacing, an invisible mark or Unicode form." if twins else ""
    )


def _visible(name: str) -> str:
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name))).replace(" ", "")


def take(column: Any, rows: slice | Indices | Mask) -> Any:
    """Take some rows of an array, or of labels, times or named values."""
    if isinstance(column, np.ndarray):
        return column[rows]
    if isinstance(column, Labels):
        return replace(column, codes=column.codes[rows])
    return replace(column, values=column.values[rows])


def is_frame(data: object) -> bool:
    """Whether `data` has named columns. Partitions count, so that `as_frame` gets to refuse them."""
    if isinstance(data, list):
        return bool(data) and all(isinstance(record, Mapping) for record in data)
    if isinstance(data, Frame | Mapping):
        return not hasattr(data, "toarray")  # one of scipy's sparse matrices is a dict
    if not library_of(data):
        return is_partitioned(data)
    return any(kind.__name__ in ("DataFrame", "Table", "RecordBatch") for kind in type(data).__mro__)


def as_frame(data: Any) -> Frame:
    """View a table as a `Frame`, without converting any column yet."""
    if isinstance(data, Frame):
        return data
    refuse_partitioned(data, "The data")
    if not is_frame(data):
        hint = " Call its collect() first." if type(data).__name__ == "LazyFrame" else ""
        raise DiglotError(
            "The data must be a data frame (pandas, polars or Arrow), a dict of columns or a list of "
            f"records, but it is of type {type(data).__name__}.{hint}"
        )
    if isinstance(data, Mapping):
        return _DictFrame(data)
    if isinstance(data, list):
        keys = list(dict.fromkeys(key for record in data for key in record))
        return Frame(keys, len(data), lambda position: [record.get(keys[position]) for record in data])
    library, labels = library_of(data), column_labels(data)
    index = data.index if library == "pandas" else None
    column = data.get_column if library == "polars" else data.__getitem__
    return Frame(labels, len(data), lambda position: column(labels[position]), index, library)


def as_column(values: Any, name: str) -> Vector | Matrix | Labels:
    """Read one loose vector, such as the response of a fit from arrays."""
    column = read_column(values, name)
    return column.values if isinstance(column, Times) else column


def _length(column: Any) -> int | None:
    refuse_partitioned(column, "A column")
    if isinstance(column, Labels):
        return len(column.codes)
    if isinstance(column, Times):
        return len(column.values)
    single = not hasattr(column, "__len__") or isinstance(column, str | bytes)
    return None if single or getattr(column, "ndim", 1) == 0 else len(column)
