"""A block of weighted rows, dense or sparse, and all that k-means asks of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ....core.data import Data
from ....numeric.arrays import Indices, Matrix, Vector, read_only
from ....numeric.matrix import DataMatrix
from ....numeric.sparse import as_dense, is_sparse
from ....numeric.threads import parallel, spans
from ...neighbours.indexes import packed_tiles
from ...neighbours.metrics import MetricSpace
from ..distances.targets import Tiles
from . import kernels

Outcome = TypeVar("Outcome")
_EUCLIDEAN = MetricSpace("euclidean")
_PART_CELLS = 1 << 16
_SCREENED_FROM = 4096  # rows. Fewer do not repay compiling the screen.


@dataclass(frozen=True)
class Sums:
    """What some rows add to each cluster."""

    counts: Indices  # of rows with weight
    totals: Vector  # of their weights
    sums: Matrix  # of their weighted differences from some origins
    squares: Vector  # of those differences; 0 where only means are wanted

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            *(own + theirs for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def means(self) -> Matrix:
        return self.sums / np.where(self.counts > 0, self.totals, 1)[:, None]


def origin_near(points: Matrix) -> Vector:
    """Choose where to measure from: zero, as R does, unless a column lies so far off as to lose digits."""
    with np.errstate(over="ignore"):
        return np.where(np.abs(points[0]) > 1024 * np.ptp(points, axis=0), points[0], 0)


def rows_of(data: Data, origin: Vector) -> "Rows":
    return (_SparseRows if is_sparse(data.X) else _DenseRows)(data, origin)


class Rows(ABC):
    """Centres are given, and rows and sums returned, as differences from the `origin`."""

    def __init__(self, data: Data, origin: Vector) -> None:
        self.data, self.origin = data, origin
        self.weights = read_only(np.ones(len(data)) if data.weights is None else data.weights)

    def __len__(self) -> int:
        return len(self.weights)

    def dense(self, chosen: Indices) -> Matrix:
        return as_dense(self.data.X[chosen]) - self.origin

    @abstractmethod
    def squares_to(self, centres: Matrix) -> Callable[[slice], Matrix]:
        """Make the function that gives the squared distances from some of the rows to each centre."""

    @abstractmethod
    def add_up(self, labels: Indices, origins: Matrix) -> tuple[Matrix, Vector]:
        """Sum each cluster's weighted differences from its own origin, and their squares."""

    @abstractmethod
    def move(self, labels: Indices, centres: Matrix, totals: Vector) -> int:
        """Make one pass of Hartigan's moves, which changes all three arguments, and count them."""

    def by_part(self, centres: Matrix, use: Callable[[slice, Matrix], Outcome]) -> list[Outcome]:
        """Hand `use` a few rows at a time, with their squared distances to the centres."""
        squares = self.squares_to(centres)
        return parallel(
            lambda part: use(part, squares(part)), spans(len(self), _PART_CELLS // len(centres) + 1)
        )

    def squares_from(self, chosen: Indices) -> Matrix:
        """Give the squared distances from a few of the rows to them all."""
        return self.squares_to(self.dense(chosen))(slice(0, len(self))).T.copy()

    def nearest(self, centres: Matrix) -> Indices:
        """Find each row's nearest centre, and the first of several."""
        return np.concatenate(self.by_part(centres, lambda _, squares: squares.argmin(axis=1)))

    def least_squares(self, centres: Matrix) -> Vector:
        """Give each row's squared distance to its nearest centre."""
        return np.concatenate(self.by_part(centres, lambda _, squares: squares.min(axis=1)))

    def tally(self, labels: Indices, origins: Matrix) -> Sums:
        labels, k = labels.astype(np.intp, copy=False), len(origins)
        kernels.count_rows(self.weights, labels, counts := np.zeros(k, np.intp), totals := np.zeros(k))
        return Sums(counts, totals, *self.add_up(labels, origins))

    def lloyd_sums(self, centres: Matrix) -> Sums:
        """Sum the rows by their nearest centres."""
        return self.tally(self.nearest(centres), np.zeros(centres.shape))


class _DenseRows(Rows):
    def __init__(self, data: Data, origin: Vector) -> None:
        super().__init__(data, origin)
        self.X = read_only(np.subtract(data.X, origin, order="C") if origin.any() else data.X)

    @cached_property
    def _tiles(self) -> Tiles:
        return Tiles(_EUCLIDEAN, self.X)

    def squares_to(self, centres: Matrix) -> Callable[[slice], Matrix]:
        targets = Tiles(_EUCLIDEAN, centres)
        return lambda part: targets.distances(self.X[part], reduced=True)

    def squares_from(self, chosen: Indices) -> Matrix:
        return self._tiles.distances(self.X[chosen], reduced=True)

    def add_up(self, labels: Indices, origins: Matrix) -> tuple[Matrix, Vector]:
        sums, squares = np.zeros(origins.shape), np.zeros(len(origins))
        kernels.add_rows(self.X, self.weights, labels, read_only(origins), sums, squares)
        return sums, squares

    def move(self, labels: Indices, centres: Matrix, totals: Vector) -> int:
        tiles = packed_tiles(centres)
        moves = kernels.move_dense_rows(self.X, self.weights, labels, tiles, totals)
        kernels.unpack_tiles(tiles, centres)
        return moves


class ScreenedRows(_DenseRows):
    """Many dense rows, which remember their clusters from one step to the next."""

    _screen = None

    def nearest(self, centres: Matrix) -> Indices:
        from .screen import Screen

        self._screen = self._screen or Screen(self.X, self.weights, centres)
        self._screen.assign(centres)
        return self._screen.labels

    def lloyd_sums(self, centres: Matrix) -> Sums:
        self.nearest(centres)
        screen = self._screen
        assert screen is not None
        return Sums(screen.counts, screen.totals, screen.sums, np.zeros(len(centres)))


def block_of(data: Data, origin: Vector) -> Rows:
    """Prepare a block of all the rows, which one search at a time will use."""
    return (
        rows_of(data, origin)
        if is_sparse(data.X) or len(data) < _SCREENED_FROM
        else ScreenedRows(data, origin)
    )


class _SparseRows(Rows):
    def __init__(self, data: Data, origin: Vector) -> None:
        super().__init__(data, origin)
        centred = DataMatrix.of(data.X).standardised(origin, np.ones(len(origin)), "rows")
        self.X, self.shift, self.lines = centred.stored, centred.shift, centred.lines("rows")
        self.lengths = DataMatrix.of(self.X).row_squares()

    def dense(self, chosen: Indices) -> Matrix:
        return self.X[chosen].toarray() - self.shift

    def squares_to(self, centres: Matrix) -> Callable[[slice], Matrix]:
        columns = np.add(centres.T, self.shift[:, None], order="C")
        norms = np.einsum("jc,jc->c", columns, columns)

        def squares(part: slice) -> Matrix:
            out = np.empty((part.stop - part.start, len(centres)))
            kernels.sparse_squares(self.lines, self.lengths, part.start, columns, norms, out)
            return out

        return squares

    def add_up(self, labels: Indices, origins: Matrix) -> tuple[Matrix, Vector]:
        k, origins = len(origins), origins + self.shift
        sums, totals = np.zeros(origins.shape), np.bincount(labels, self.weights, k)
        kernels.add_sparse_rows(self.lines, self.weights, labels, sums)
        about = sums - totals[:, None] * origins
        squares = np.bincount(labels, self.weights * self.lengths, k) - np.vecdot(origins, sums + about)
        return about, np.maximum(squares, 0)

    def move(self, labels: Indices, centres: Matrix, totals: Vector) -> int:
        sums = np.multiply((centres + self.shift).T, totals, order="C")
        norms = np.einsum("jc,jc->c", sums, sums)
        moves = kernels.move_sparse_rows(self.lines, self.lengths, self.weights, labels, sums, norms, totals)
        centres[:] = (sums / totals).T - self.shift
        return moves
