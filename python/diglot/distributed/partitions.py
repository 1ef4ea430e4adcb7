"""One view of a Dask DataFrame, a Dask array and Parquet files: frames that only tasks ever hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from dask.delayed import Delayed

from ..formula.values import missing_in
from ..messages import DiglotError, counted, listed
from ..numeric.threads import spans
from ..output.values import Labels
from ..record.trained import matrix_schema
from ..tables.columns import Column, LongIntegers, Times, is_logical
from ..tables.frames import Frame, Statistic, as_frame
from ..tables.readers import is_partitioned
from .parquet import Dataset, read_frame
from .running import (
    FAN_IN,
    busy_count,
    compute,
    merge_task,
    replay_warnings,
    task,
    tree_reduce,
    with_warnings,
)

# The names under which vectors given beside the data join each of its partitions.
RESPONSE, WEIGHTS, OFFSET = "(response)", "(weights)", "(offset)"
_NUMBERS = ("int", "uint", "float", "double")


@dataclass(frozen=True)
class Reader:
    """Reads a partition, as Dask holds it, as a frame. It goes to the workers."""

    columns: tuple[str, ...]
    loose: tuple[str, ...]
    kinds: dict[str, str]  # what a column must hold, where its type says

    def __call__(self, part: Sequence[Any]) -> Frame:
        table, *vectors = part
        place = "one partition"
        if isinstance(table, tuple):
            place, table = f"`{table[0]}`", read_frame(table, self.columns)
        frame = self.joined(table, vectors)
        if absent := [name for name in self.columns if name not in frame]:
            raise DiglotError(
                f"The partitions' columns disagree: {place} has no {listed(absent, last='or')}. Give every "
                "partition the same columns."
            )
        for name, kind in self.kinds.items():
            column = frame.exactly(name)
            if _kind(column) != kind and (isinstance(column, Times) or not missing_in(column).all()):
                raise DiglotError(
                    f"The partitions' columns disagree: `{name}` should hold {kind}, but holds "
                    f"{_kind(column)} in {place}. Give it one type throughout."
                )
        return frame

    def joined(self, table: Any, vectors: Sequence[Any]) -> Frame:
        if isinstance(table, np.ndarray):
            X = table.astype(np.float64, copy=False) if table.dtype.kind == "b" else table
            frame = Frame(self.columns, len(X), (X[None] if X.ndim == 1 else X.T).__getitem__)
        else:
            frame = table if isinstance(table, Frame) else as_frame(table)
        for name, vector in zip(self.loose, vectors, strict=True):
            if len(vector) != len(frame):
                raise DiglotError(
                    f"The data and its {name[1:-1]} are not partitioned alike: {counted(len(frame), 'row')} "
                    f"meet {counted(len(vector), 'value')}. Make them columns of one Dask DataFrame."
                )
        return frame.beside(dict(zip(self.loose, vectors, strict=True)))


def _kind(column: Column) -> str:
    if isinstance(column, Labels) and not isinstance(column, LongIntegers):
        return "logical values" if is_logical(column.classes) else "text or categories"
    return "dates or times" if isinstance(column, Times) else "numbers"


@dataclass(frozen=True)
class Partitioned:
    """Some columns of the user's data. It serves the formula layer as its `Partitions`."""

    parts: list[list[Any]]  # each one's table, then its loose vectors
    read: Reader
    empty: list[Any]  # a part with the types and no rows
    selected: Any  # the Dask DataFrame of just these columns, if the data is one
    files: Dataset | None

    @property
    def names(self) -> tuple[str, ...]:
        return self.read.columns

    @property
    def types(self) -> Frame | None:
        """A frame with no rows, unless a column holds objects, which only its values can tell apart."""
        known = len(self.read.kinds) == len(self.names) + len(self.read.loose)
        return self.read(self.empty) if known else None

    def task(self, function: Callable[..., Any]) -> Callable[..., Delayed]:
        """Make a task of a part, and of any other arguments, that gives `function` the part as a frame."""
        if self.files is not None:
            self.files.require_unchanged()
        return task(partial(_with_frame, self.read, function))

    def reduce(
        self, statistic: Callable[[Frame], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        files, count = self.files, len(self.parts)
        if files is not None and files.has_small_groups(len(self.names)) and count >= FAN_IN * busy_count():
            # A task costs Dask more than reading such a part. These groups merge as their tasks would have.
            files.require_unchanged()
            of_group = task(partial(with_warnings, _reduced, self.read, statistic, merge))
            leaves = [of_group(self.parts[group]) for group in spans(count, FAN_IN)]
        else:
            leaves = list(map(self.task(partial(with_warnings, statistic)), self.parts))
        return replay_warnings(
            compute([tree_reduce(merge_task(merge, 0), leaves)], "Reading partitions", leaves)
        )[0]

    def stream(self, function: Callable[[Frame], Statistic]) -> Iterator[Statistic]:
        """Apply `function` to each partition in turn, and bring its result to this process."""
        of_part = self.task(partial(with_warnings, function))
        return (replay_warnings(compute([of_part(part)]))[0] for part in self.parts)


def _with_frame(read: Reader, function: Callable[..., Any], part: Sequence[Any], *others: Any) -> Any:
    return function(read(part), *others)


def _reduced(
    read: Reader, statistic: Callable[[Frame], Any], merge: Callable[[Any, Any], Any], parts: list[Any]
) -> Any:
    return reduce(merge, (statistic(read(part)) for part in parts))


def is_array(data: Any) -> bool:
    return hasattr(data, "chunks")


def column_names(data: Any) -> tuple[str, ...]:
    if is_array(data) and data.ndim in (1, 2):
        width = 1 if data.ndim == 1 else data.shape[1]
        if np.isnan(width):
            raise DiglotError("The array's number of columns is unknown. Call its compute_chunk_sizes().")
        return matrix_schema(width, None).columns
    if not hasattr(data, "columns") or getattr(data, "ndim", 2) != 2:
        raise DiglotError(
            "Partitioned data must be a Dask DataFrame, a Dask array of one or two dimensions, or a dataset."
        )
    return tuple(map(str, data.columns))


def partitioned(data: Any, columns: Sequence[str], loose: Mapping[str, Any]) -> Partitioned:
    """Select the `columns` to read from partitioned data. For an array they name all its columns."""
    selected, names = None, column_names(data)
    if is_array(data):
        data = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
        tables, empty = _blocks(data), _no_rows(data)
        dtypes = [data.dtype if data.dtype.kind != "b" else "float"] * len(columns)
    else:
        Frame(names, 0, int).require(columns)
        columns = list(dict.fromkeys(columns)) or names[:1]  # some column must count the rows
        if isinstance(data, Dataset):
            tables, empty = data.parts(len(columns)), data.schema.empty_table().select(columns)
            dtypes = empty.schema.types
        else:
            selected = data[[data.columns[names.index(name)] for name in columns]]
            tables, empty, dtypes = selected.to_delayed(), _no_rows(selected), list(selected.dtypes)
    vectors = [_partitioned_like(name, vector, data, len(tables)) for name, vector in loose.items()]
    read = Reader(tuple(columns), tuple(loose), {})
    nothing = [empty, *map(_no_rows, vectors)]
    types = read.joined(empty, nothing[1:])
    for name, dtype in zip(types.names, [*dtypes, *(_dtype(vector) for vector in vectors)], strict=True):
        if (kind := _kind(types[name])) != "numbers" or str(dtype).lower().startswith(_NUMBERS):
            read.kinds[name] = kind
    parts = [list(part) for part in zip(tables, *map(_blocks, vectors), strict=True)]
    return Partitioned(parts, read, nothing, selected, data if isinstance(data, Dataset) else None)


def _blocks(collection: Any) -> list[Delayed]:
    return list(collection.to_delayed().flat) if is_array(collection) else collection.to_delayed()


def _no_rows(collection: Any) -> Any:
    if is_array(collection):
        return np.empty((0, *collection.shape[1:]), collection.dtype)
    from dask.dataframe.utils import make_meta

    return make_meta(collection)


def _dtype(vector: Any) -> Any:
    return getattr(vector, "dtype", "float")  # a DataFrame here is counts of successes and failures


def _partitioned_like(name: str, vector: Any, data: Any, count: int) -> Any:
    """Make `vector` a Dask collection whose partitions pair with the data's by position."""
    rows = data.shape[0] if is_array(data) else np.nan
    if not np.isnan(rows) and (is_array(vector) or not is_partitioned(vector)):
        import dask.array as da

        vector = vector if is_array(vector) else da.from_array(np.asarray(vector), data.chunks[0][0] or 1)
        if vector.shape[0] == rows:
            return vector.rechunk((data.chunks[0], *vector.shape[1:]))
        if not np.isnan(vector.shape[0]):
            raise DiglotError(
                f"The data has {counted(int(rows), 'row')}, but its {name[1:-1]} has {vector.shape[0]:,}."
            )
    if isinstance(data, Dataset) or getattr(vector, "npartitions", None) != count:
        raise DiglotError(
            f"The data and its {name[1:-1]} are not partitioned alike. Make them columns of one table, and "
            "use their names."
        )
    return vector
