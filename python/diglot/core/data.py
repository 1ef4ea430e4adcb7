"""Encoded rows, as every model receives them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from ..messages import DiglotError, Progress, listed
from ..numeric.arrays import Array, Indices, Mask, Matrix, Vector, distinct, joined
from ..numeric.sparse import SparseMatrix, by_rows, is_sparse, places_of, rows_of
from ..numeric.threads import parallel, serial_blas, spans
from ..output.values import Classes, Labels
from .schema import Schema

Statistic = TypeVar("Statistic")

BLOCK_CELLS = 1 << 21  # 16 MB: long enough to hide Python's overhead, short enough to interrupt


class Source(Protocol):
    """Training rows that need not be in memory. A model that uses only this can train out of core."""

    @property
    def schema(self) -> Schema: ...

    def reduce(
        self, statistic: "Callable[[Data], Statistic]", merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        """One pass: `statistic` of each non-empty block of rows, merged in row order."""

    def stream(self) -> "Iterator[Data]":
        """One pass: the rows in order, in as few blocks as memory allows, on the calling thread."""


@dataclass(frozen=True)
class Basis:
    """A term of several columns, such as poly(x, 3), traced across the range of its variable."""

    term: int  # its position in the schema's terms
    variable: str
    places: Vector  # increasing values of the variable
    values: Matrix  # (places, the term's columns)


@dataclass(frozen=True)
class Data:
    """Rows in memory. The arrays may be the caller's own, in any layout: never write to them."""

    schema: Schema
    X: Matrix | SparseMatrix  # (n, p) float64; NaN is missing. Sparse only for a model that `keeps_sparse`
    y: Any = None  # (n,) float64; (n, k) from cbind; (n,) intp positions in schema.classes, -1 missing
    weights: Vector | None = None
    offset: Vector | None = None
    bases: Callable[[], tuple[Basis, ...]] = tuple  # traces the terms of several columns, for plots
    sequence: Indices | None = None  # the sequence that each row is a step of, from 0; None if there is one
    sequence_ids: Array | Labels | None = None  # the user's id for each of those numbers; R keeps its own

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, rows: slice | Indices | Mask) -> "Data":
        def part(values: Array | None) -> Any:
            return None if values is None else values[rows]

        y, weights, offset, sequence = map(part, (self.y, self.weights, self.offset, self.sequence))
        return Data(
            self.schema,
            rows_of(self.X, rows),
            y,
            weights,
            offset,
            sequence=sequence,
            sequence_ids=self.sequence_ids,
        )

    def dense(self, advice: str = "") -> "Data":
        """Fill in a sparse X if that is small beside the memory free, and otherwise refuse with `advice`."""
        if isinstance(self.X, np.ndarray):
            return self
        require_room(len(self), self.X.shape[1], advice or "Use fewer rows.")
        return replace(self, X=self.X.toarray())

    def extended(self, weights: Vector | None, offset: Vector | None) -> "Data":
        """Set the weights, and add `offset` to any that the formula gave."""
        if offset is not None and self.offset is not None and len(offset) == len(self.offset):
            offset = offset + self.offset
        return replace(self, weights=weights, offset=self.offset if offset is None else offset)

    def blocks(self) -> list["Data"]:
        """Split into views of consecutive rows. Their size depends on the data's shape alone."""
        if is_sparse(self.X):  # it may be laid out by columns
            return [self]
        width = self.X.shape[1] + 1
        most = min(max(BLOCK_CELLS // width, 16 * width), 1 << 17)  # a p-by-p statistic stays the smaller
        if len(self) <= most:
            return [self]
        count = 2 * math.ceil(len(self) / most / 2)  # equal shares, and an even number of them
        return [self.take(rows) for rows in spans(len(self), math.ceil(len(self) / count))]

    def pieces(self, cells: int, beside: int = 0, least: int = 1) -> "Iterator[Data]":
        """Go through the rows in pieces of about so many stored values, counting `beside` more to a row."""
        whole = replace(self, X=by_rows(self.X))
        width = self.X.size // max(len(self), 1) + beside
        return map(whole.take, spans(len(self), max(cells // max(width, 1), least)))

    def reduce(
        self, statistic: "Callable[[Data], Statistic]", merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        blocks = self.blocks()
        if len(blocks) == 1:
            return statistic(self)
        with Progress("Reading rows", len(self)) as progress:

            def of_block(block: Data) -> Statistic:
                outcome = statistic(block)
                progress.advance(len(block))
                return outcome

            return reduce(merge, parallel(of_block, blocks))

    def stream(self) -> "Iterator[Data]":
        yield self

    def by_block(self, compute: "Callable[[Data], Array]") -> Array:
        """Apply `compute` to each block, on threads, and stack the results. Working memory is bounded."""
        parts = parallel(compute, self.blocks())
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def missing_rows(self, predictors: bool = True) -> Mask | None:
        """Mark the rows with a missing value; None if there are none. An infinite value is an error."""
        named = {"weights": self.weights, "offset": self.offset}
        named = named if self.y is None else {self.schema.response: self.y, **named}
        found = [_missing((name,), values) for name, values in named.items() if values is not None]
        in_predictors = _missing(self.schema.columns, self.X)
        masks = [mask for mask in [*found, in_predictors if predictors else None] if mask is not None]
        return np.logical_or.reduce(masks) if masks else None

    def unweighted_rows(self) -> Mask | None:
        return None if self.weights is None or self.weights.all() else self.weights == 0

    def with_classes(self) -> "Data":
        """Read y as labels. Numbers become classes in increasing order."""
        if self.schema.classes is not None:
            return self
        if self.y.ndim == 2:  # the counts of a class in each column
            names = self.schema.target and self.schema.target.columns
            names = names or tuple(str(k + 1) for k in range(self.y.shape[1]))
            return replace(self, schema=self.schema.with_target(classes=Classes(names, names, "factor")))
        values, codes = distinct(self.y)
        schema = self.schema.with_target(classes=classes_of_numbers(values, self.schema))
        return replace(self, schema=schema, y=codes)

    def relabelled(self, schema: Schema) -> "Data":
        """Code y as a fit's `schema` has it. A label that it lacks becomes missing."""
        own, wanted = self.schema.classes, schema.classes
        if self.y is None or self.y.ndim == 2 or own == wanted:
            return self if schema is self.schema else replace(self, schema=schema)
        if wanted is None:
            assert own is not None
            return replace(self, schema=schema, y=np.array([*own.values, np.nan], dtype=np.float64)[self.y])
        if own is None:
            numbers, codes = distinct(self.y)
            names = [_number_name(number) for number in numbers.tolist()]
        else:
            names, codes = list(own.names), self.y
        position = {name: index for index, name in enumerate(wanted.names)}
        recoded = np.array([*(position.get(name, -1) for name in names), -1], dtype=np.intp)
        return replace(self, schema=schema, y=recoded[codes])


def stacked(parts: list[Data]) -> Data:
    """Join blocks of rows. Only dense rows come in several."""
    if len(parts) == 1:
        return parts[0]
    return Data(parts[0].schema, *(joined(parts, field) for field in ("X", "y", "weights", "offset")))


def fits_densely(rows: int, columns: int) -> bool:
    """Whether a dense matrix would leave room for the working copies that a model makes of it."""
    from psutil import virtual_memory

    return 8 * rows * columns <= virtual_memory().available / 4


def require_room(rows: int, columns: int, advice: str) -> None:
    """Refuse to make a dense matrix for sparse input unless it `fits_densely`."""
    if not fits_densely(rows, columns):
        raise DiglotError(
            f"The data is sparse, but this needs a dense matrix of {rows:,} rows and {columns:,} columns. "
            f"That would take {8e-9 * rows * columns:,.1f} GB, over a quarter of the memory free. {advice}"
        )


def classes_of_numbers(values: Vector, schema: Schema) -> Classes:
    if len(values) > 20 and (values != np.round(values)).any():
        raise DiglotError(
            f"The response `{schema.response}` has {len(values):,} distinct numbers with fractions, so it is "
            "not a set of classes. Use a regression model, or cut the response into classes first."
        )
    labels = tuple((values.astype(np.int64) if schema.target and schema.target.integer else values).tolist())
    return Classes(tuple(map(_number_name, labels)), labels, "plain")


def _number_name(number: float) -> str:
    return str(int(number)) if float(number).is_integer() else repr(number)


def _missing(names: tuple[str, ...], values: Array) -> Mask | None:
    if values.dtype.kind != "f":
        return values < 0 if values.size and values.min() < 0 else None
    table: Any = values[:, None] if values.ndim == 1 else values
    if all(parallel(_all_finite, memory_order_pieces(table.data[:, None] if is_sparse(table) else table))):
        return None
    rows, columns = _lines_with(np.isinf, table)
    if rows.any():
        where = names if len(names) == 1 else [names[j] for j in np.flatnonzero(columns)]
        raise DiglotError(
            f"{listed(where)} {'has' if len(where) == 1 else 'have'} infinite values, in "
            f"{rows.sum():,} of {len(rows):,} rows. Remove them, or mark them as missing."
        )
    rows = _lines_with(np.isnan, table)[0]
    return rows if rows.any() else None


def _lines_with(test: Callable[[Array], Mask], table: Any) -> tuple[Any, Any]:
    """Mark the rows, and the columns, that have a value which passes `test`."""
    if not is_sparse(table):
        found = test(table)
        return found.any(axis=1), found.any(axis=0)
    rows, columns = places_of(table, np.flatnonzero(test(table.data)))
    return np.bincount(rows, minlength=table.shape[0]) > 0, np.bincount(columns, minlength=table.shape[1]) > 0


def memory_order_pieces(table: Matrix) -> list[Array]:
    """Cut a matrix into views of a block's size, which are contiguous if it is."""
    if table.flags.forc:
        flat = table.ravel(order="K")
        return [flat[piece] for piece in spans(flat.size, BLOCK_CELLS)]
    return [table[rows] for rows in spans(len(table), max(BLOCK_CELLS // max(table.shape[1], 1), 1))]


def _all_finite(values: Array) -> bool:
    """Test for NaN and infinity. Squares that overflow also fail, and the caller then looks at each."""
    if values.ndim == 1 and values.size > 4096:
        # A BLAS thread woken here would spin on for 0.1 s, and take a core from the fit.
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):
            return bool(np.isfinite(values @ values))  # one read at the speed of memory, and no temporary
    return bool(np.isfinite(values).all())
