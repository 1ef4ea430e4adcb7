"""Parquet files as partitions. Only their footers are read here; workers read the rows."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import DiglotError, counted, listed
from ..numeric.arrays import Vector
from ..numeric.threads import parallel, spans
from ..tables.collation import sort_key
from ..tables.frames import Frame
from .folders import folder_keys, list_files, refuse_table_formats

PART_CELLS = 1 << 22  # 32 MB of numbers: small row groups are read together, up to this
_READ_CELLS = 1 << 17

# A file's path, some of its row groups, the values that its folders' names give, and its size in bytes and
# rows. Built-in types only.
Part = tuple[str, list[int], dict[str, Any], tuple[int, int]]
_CHANGED = "has changed since the dataset was opened. Open it again, and refit any model that needs its rows."


@dataclass(frozen=True)
class _File:
    path: str
    size: int
    schema: Any
    groups: list[int]  # the rows in each row group


class Dataset:
    """Parquet files that stand where a data frame would. Make one with `dataset`."""

    partitioned = True

    def __init__(self, path: Path, files: list[_File], fingerprint: str) -> None:
        import pyarrow as pa

        self.path, self._files, self.fingerprint = path, files, fingerprint
        self._keys = folder_keys(path, [file.path for file in files], files[0].schema)
        fields: dict[str, Any] = {}
        for file in files:
            index = (file.schema.pandas_metadata or {}).get("index_columns", [])
            for field in (*file.schema, *(pa.field(key.name, key.type) for key in self._keys)):
                if field.name not in index and pa.types.is_null(fields.get(field.name, pa.null())):
                    fields[field.name] = field.type
        self.schema = pa.schema(fields)

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def __len__(self) -> int:
        return sum(sum(file.groups) for file in self._files)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} in {counted(len(self._files), 'file')}"
        return f"Parquet data at {self.path}: {size}\nColumns: {listed(self.columns, most=40)}"

    def parts(self, width: int) -> list[Part]:
        """Divide the files into partitions, at least one each, to be read `width` columns at a time."""
        parts: list[Part] = []
        for file in self._files:
            keys = {key.name: key.values[file.path] for key in self._keys if file.path in key.values}
            runs: list[list[int]] = [[]]
            held = 0
            for group, rows in enumerate(file.groups):
                if held and (held + rows) * width > PART_CELLS:
                    runs.append([])
                    held = 0
                runs[-1].append(group)
                held += rows
            parts += [(file.path, groups, keys, (file.size, sum(file.groups))) for groups in runs]
        return parts

    def has_small_groups(self, width: int) -> bool:
        """Whether no row group, read `width` columns at a time, is larger than a partition should be."""
        return all(rows * width <= PART_CELLS for file in self._files for rows in file.groups)

    def require_unchanged(self) -> None:
        """Refuse if a file has been added, removed or rewritten."""
        if _fingerprint(list_files(self.path)) != self.fingerprint:
            raise DiglotError(f"`{self.path}` {_CHANGED}")

    def require_known_order(self, columns: Iterable[str]) -> None:
        """Refuse an ordered factor that only the folders' names hold, since they do not record its order."""
        for name in {key.name for key in self._keys if key.ordered}.intersection(columns):
            raise DiglotError(
                f"`{name}` was an ordered factor, and the names of its folders do not say in what order. "
                f"State it in the formula, as in ordered({name}, levels = c(...))."
            )


def dataset(path: str | os.PathLike[str]) -> Dataset:
    """Open a Parquet file, or a folder of them, to use in place of a data frame. No rows are read yet.

    Folders named as `year=2020` give their files that column. A cluster's workers must see the same path.
    If the files change, the dataset refuses to be read.
    """
    return reopen(path, None)


def reopen(path: str | os.PathLike[str], fingerprint: str | None) -> Dataset:
    """Open a dataset, and refuse it unless it has any `fingerprint` that it had before."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
        from dask.utils import natural_sort_key
    except ImportError as error:
        command = 'pip install "dask[array,dataframe,distributed]"'
        raise DiglotError(f"This needs {error.name}. Run: {command}") from None

    where = Path(path).expanduser().absolute()
    if not where.exists():
        raise DiglotError(f"There is no file or folder `{where}`. Give the path of Parquet data.")
    refuse_table_formats(where)
    if not (listing := list_files(where)):
        raise DiglotError(f"The folder `{where}` has no Parquet files.")
    if fingerprint not in (None, _fingerprint(listing)):
        raise DiglotError(f"`{where}` {_CHANGED}")

    def footer(name: str) -> _File:
        try:
            with pq.ParquetFile(name) as file:
                groups = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
                return _File(name, listing[name][0], file.schema_arrow, groups)
        except (pa.ArrowException, OSError) as error:
            raise DiglotError(
                f"`{where}` must hold Parquet data and nothing else. Of `{name}`, Arrow says: {error}"
            ) from None

    return Dataset(where, parallel(footer, sorted(listing, key=natural_sort_key)), _fingerprint(listing))


def _fingerprint(listing: dict[str, tuple[int, int]]) -> str:
    return hashlib.sha256(repr(sorted(listing.items())).encode()).hexdigest()


def read_part(part: Part, columns: Sequence[str]) -> Any:
    """Read an Arrow table of those of `columns` that the file has."""
    with _opened(part) as file:
        return _table(file, part, columns)


def read_frame(part: Part, columns: Sequence[str]) -> Frame:
    """Read a frame with its columns of doubles side by side, so that a model matrix can be a view of them.

    They are read a few at a time, which keeps Arrow's own buffers in the processor's cache.
    """
    import pyarrow as pa

    with _opened(part) as file:
        footer, schema = file.metadata, file.schema_arrow
        rows = sum(footer.row_group(group).num_rows for group in part[1])
        fields = {name: schema.get_field_index(name) for name in columns}  # -1 if absent or repeated
        doubles = [name for name, at in fields.items() if at >= 0 and schema.field(at).type == pa.float64()]
        matrix = pooled(rows * len(doubles)).reshape(len(doubles), rows)
        for some in spans(len(doubles), max(_READ_CELLS // max(rows, 1), 1)):
            table = file.read_row_groups(part[1], doubles[some], use_threads=False)
            for name, out in zip(doubles[some], matrix[some], strict=True):
                out[:] = table[name].to_numpy()
        views = dict(zip(doubles, matrix, strict=True))
        others = _table(file, part, [name for name in columns if name not in views])
    places = {name: at for at, name in enumerate(columns)}
    names = sorted([*others.schema.names, *views], key=lambda name: places.get(name, -1))
    return Frame(names, rows, lambda at: views[names[at]] if names[at] in views else others[names[at]])


def pooled(size: int) -> Vector:
    """Allocate from Arrow's pool, which keeps its pages for a moment.

    Dask has its workers give freed memory straight back, so a new array would cost more than filling it.
    """
    arrow = sys.modules.get("pyarrow")
    return np.frombuffer(arrow.allocate_buffer(8 * size)) if arrow and size else np.empty(size)


@contextmanager
def _opened(part: Part) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = part[0]
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            if (os.path.getsize(path), file.metadata.num_rows) != tuple(part[3]):
                raise DiglotError(f"`{path}` {_CHANGED}")
            yield file
    except (pa.ArrowException, OSError) as error:
        raise DiglotError(
            f"`{path}` cannot be read. It must stay in place, where every worker sees it. Arrow says: {error}"
        ) from None


def _table(file: Any, part: Part, columns: Sequence[str]) -> Any:
    import pyarrow as pa

    _, groups, keys, _ = part
    table = file.read_row_groups(groups, list(columns), use_threads=False)
    for position, field in enumerate(table.schema):
        if field.metadata and pa.types.is_dictionary(field.type):
            table = table.set_column(
                position, field.name, _with_polars_levels(table[position], field.metadata)
            )
    for name in columns:
        if name in keys and name not in table.schema.names:
            value, levels = keys[name]
            column = pa.repeat(value if levels is None else levels.index(value), table.num_rows)
            column = column if levels is None else pa.DictionaryArray.from_arrays(column, levels)
            table = table.append_column(name, column)
    return table


def _with_polars_levels(column: Any, metadata: dict[bytes, bytes]) -> Any:
    """Give a factor that polars wrote the levels that it has there. Arrow lists them as they first appear."""
    import pyarrow as pa
    import pyarrow.compute as pc

    marks = {key.rstrip(b"0123456789"): value for key, value in metadata.items()}
    if not marks.keys() & {b"_PL_ENUM_VALUES", b"_PL_CATEGORICAL"}:
        return column
    text, levels = column.cast(pa.string()).combine_chunks(), []
    rest = marks.get(b"_PL_ENUM_VALUES", b"")  # each level after its length in bytes: "3;low4;high"
    while rest:
        size, _, rest = rest.partition(b";")
        levels.append(rest[: int(size)].decode())
        rest = rest[int(size) :]
    known = pa.array(levels or sorted(text.drop_null().unique().to_pylist(), key=sort_key), pa.string())
    return pa.DictionaryArray.from_arrays(pc.index_in(text, known), known)
