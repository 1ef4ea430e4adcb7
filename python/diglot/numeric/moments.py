"""Means and centred cross-products that merge across blocks of rows without losing digits."""

from dataclasses import dataclass

import numpy as np

from .arrays import EPSILON, Matrix, Vector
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


def moments(X: Matrix, y: Vector | None = None, weights: Vector | None = None) -> Moments:
    """The moments of the columns of X, and of y as one more column, in one read of X."""
    width = X.shape[1] + (y is not None)
    rows = len(X) if weights is None else int(np.count_nonzero(weights))
    if rows == 0:
        return Moments(0, 0.0, np.zeros(width), np.zeros((width, width)))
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
