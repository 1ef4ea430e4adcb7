"""Means and centred cross-products that merge across blocks of rows without losing digits."""

from dataclasses import dataclass

import numpy as np

from .arrays import EPSILON, Indices, Matrix, Vector
from .threads import checkpoint, spans

_CHUNK_CELLS = 1 << 16  # a centred chunk stays in the core's own cache


@dataclass(frozen=True)
class Moments:
    rows: int  # with a weight above zero
    weight: float
    mean: Vector  # (p,)
    scatter: Matrix  # (p, p): the sum of weight (x - mean)(x - mean)'

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (Chan, Golub and LeVeque's update)."""
        if not (self.rows and other.rows):
            return self if self.rows else other
        weight = self.weight + other.weight
        gap, share = other.mean - self.mean, other.weight / weight
        scatter = self.scatter + other.scatter + np.outer(gap, gap * (self.weight * share))
        return Moments(self.rows + other.rows, weight, self.mean + share * gap, scatter)


def moments(
    X: Matrix, y: Vector | None = None, weights: Vector | None = None, factor: slice | None = None
) -> Moments:
    """The moments of the columns of X, and of y as one more column, in one read of X.

    `factor` is a hint, for speed alone, that those columns may be indicators of one factor's levels.
    """
    width = X.shape[1] + (y is not None)
    rows = len(X) if weights is None else int(np.count_nonzero(weights))
    if rows == 0:
        return Moments(0, 0.0, np.zeros(width), np.zeros((width, width)))
    if factor is not None and (levels := _levels(X[:, factor])) is not None:
        return _by_level(X, y, weights, factor, levels)
    # Products are taken about a guess at the mean. A real row as the guess keeps a constant column exact.
    row = len(X) // 2 if weights is None else int(weights.argmax())
    guess = X[row] if y is None else np.concatenate((X[row], y[row : row + 1]))
    for _ in range(2):
        products = _products_about(guess, X, y, weights)
        weight, sums = float(products[-1, -1]), products[-1, :-1]
        gap = sums / weight
        scatter = products[:-1, :-1] - gap[:, None] * sums
        guess = guess + gap
        # Centring cancels leading digits when the guess was far out. Then go again from the mean.
        if (sums * gap <= 100 * scatter.diagonal() + weight * (EPSILON * guess) ** 2).all():
            break
    return Moments(rows, weight, guess, scatter)


def _levels(indicators: Matrix) -> Indices | None:
    """The column of each row's 1, from 1, or 0 for none. None if the rows hold anything else."""
    places = indicators @ np.arange(1.0, indicators.shape[1] + 1)
    if not 0 <= places.min() <= places.max() <= indicators.shape[1]:
        return None
    levels = places.astype(np.intp)
    marked = np.flatnonzero(levels)
    ones = (indicators[marked, levels[marked] - 1] == 1).all()
    return levels if ones and np.count_nonzero(indicators != 0) == len(marked) else None


def _by_level(X: Matrix, y: Vector | None, weights: Vector | None, factor: slice, levels: Indices) -> Moments:
    """An indicator's products with any column are that column's sums over one level."""
    columns = [*X.T[: factor.start], *X.T[factor.stop :], *([] if y is None else [y])]
    rest, count = np.array(columns).reshape(-1, len(X)).T, factor.stop - factor.start + 1
    dense, totals = moments(rest, None, weights), np.bincount(levels, weights, count)
    rest -= dense.mean
    if weights is not None:
        rest *= weights[:, None]
    sums = np.array([np.bincount(levels, column, count) for column in rest.T]).reshape(-1, count)
    shares = totals / totals.sum()
    among = -np.outer(totals, shares)
    np.fill_diagonal(among, 0)
    np.fill_diagonal(among, -among.sum(axis=1))  # with no cancellation where one level has most of the weight
    between = (sums - np.outer(sums.sum(axis=1), shares))[:, 1:]
    scatter = np.block([[dense.scatter, between], [between.T, among[1:, 1:]]])
    order = np.r_[: factor.start, len(columns) : len(scatter), factor.start : len(columns)]
    mean = np.append(dense.mean, shares[1:])[order]
    return Moments(dense.rows, dense.weight, mean, scatter[np.ix_(order, order)])


def _products_about(centre: Vector, X: Matrix, y: Vector | None, weights: Vector | None) -> Matrix:
    """A'WA for A = [X - centre, y - centre, 1]."""
    n, p = X.shape
    width = len(centre) + 1
    size = min(n, max(_CHUNK_CELLS // width, 512))
    buffer = np.empty((size, width), order="F" if X.strides[0] < X.strides[1] else "C")
    products = np.zeros((width, width))
    for rows in spans(n, size):
        chunk = buffer[: rows.stop - rows.start]
        np.subtract(X[rows], centre[:p], out=chunk[:, :p])
        if y is not None:
            np.subtract(y[rows], centre[p], out=chunk[:, p])
        chunk[:, -1] = 1
        if weights is not None:
            chunk *= np.sqrt(weights[rows])[:, None]
        products += chunk.T @ chunk
        checkpoint()
    return products
