"""The rows on which starts are tried: all of them if they are few, and otherwise a weighted sample."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from ....core.data import Data, Source, stacked
from ....messages import DiglotError
from ....numeric.arrays import Vector
from ....numeric.matrix import DataMatrix
from ....numeric.sparse import is_sparse
from .rows import Rows, origin_near, rows_of


@dataclass(frozen=True)
class _Spread:
    rows: int
    total: float  # of their weights
    mean: Vector
    squares: Vector  # about the mean, by column

    @classmethod
    def of(cls, block: Data) -> "_Spread":
        weights = np.ones(len(block)) if block.weights is None else block.weights
        if not weights.any():
            return cls(0, 0.0, *np.zeros((2, block.X.shape[1])))
        mean, sd = DataMatrix.of(block.X).mean_and_sd(block.weights, ddof=0)
        with np.errstate(over="ignore"):
            require_squarable(sd.max() ** 2, varies=bool(sd.any()))
        return cls(int(np.count_nonzero(weights)), weights.sum(), mean, sd**2 * weights.sum())

    def __add__(self, other: "_Spread") -> "_Spread":
        total, gap = self.total + other.total, other.mean - self.mean
        share = other.total / (total or 1)
        squares = self.squares + other.squares + gap**2 * self.total * share
        return _Spread(self.rows + other.rows, total, self.mean + share * gap, squares)


def require_squarable(square: float, varies: bool) -> None:
    if not square < 1e290 or (varies and square < 1e-290):
        raise DiglotError("The values are too large or too small to square. Change their units.")


def sample_size(k: int) -> int:
    return max(10_000, 40 * k)


def sample_of(source: Source, k: int, random: np.random.Generator) -> tuple[Rows, bool]:
    """Give the rows to search on, and whether they stand for all the rows exactly.

    The sample is a lightweight coreset (Bachem, Lucic and Krause, 2018): half of a row's chance goes by its
    squared distance from the mean, so that a small, distant cluster is not missed.
    """
    spread = source.reduce(_Spread.of, add)
    if not spread.rows:
        raise DiglotError("There are no rows to fit: all the weights are zero.")
    variance, whole = spread.squares / spread.total, spread.rows <= sample_size(k)
    origin, parts = origin_near(np.array([spread.mean, spread.mean + np.sqrt(variance)])), []
    for block in (block for part in source.stream() for block in part.blocks()):
        rows = rows_of(block, origin)
        chances = (rows.weights > 0) + 0.0
        if not whole:
            remoteness = rows.least_squares(spread.mean[None] - origin) / (variance.sum() or 1)
            chances = np.minimum(sample_size(k) * rows.weights / spread.total * (1 + remoteness) / 2, 1)
        drawn = np.flatnonzero(chances if whole else random.random(len(block)) < chances)
        parts.append(replace(block.take(drawn), weights=rows.weights[drawn] / chances[drawn]))
    return rows_of(distinct_rows(stacked(parts), origin), origin), whole


def distinct_rows(data: Data, origin: Vector, units: Vector | float = 1.0) -> Data:
    """Sort the rows and merge the equal ones, so that neither their order nor repeats change the result."""
    direction = np.random.default_rng(0).uniform(1, 2, len(origin)) / units
    X: Any = data.X
    X = X.tocsr() if is_sparse(X) else np.subtract(X, origin, order="C")
    keys = X @ direction if is_sparse(X) else np.einsum("ij,j->i", X, direction)  # BLAS rounds by position
    order = keys.argsort(kind="stable")
    tied = np.flatnonzero(np.diff(keys[order]) == 0)
    repeats = tied[(X[order[tied]] != X[order[tied + 1]]).sum(axis=1) == 0] + 1
    firsts = np.delete(np.arange(len(order)), repeats)
    weights = np.add.reduceat(np.ones(len(data)) if data.weights is None else data.weights[order], firsts)
    return replace(data.take(order[firsts]), weights=None if (weights == 1).all() else weights)
