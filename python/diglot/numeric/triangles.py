"""Least squares on a triangle: the small upper-triangular T with T'T = A'WA, for A = [1, X, y].

T holds all that the rows say about the problem. It comes from moments when that loses few digits and
from Householder QR otherwise, and in both cases the blocks of rows merge.
"""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from .arrays import Indices, Matrix, Vector
from .moments import Moments
from .threads import checkpoint, parallel, spans


def triangle_of_moments(moments: Moments, intercept: bool) -> tuple[Matrix, float] | None:
    """T by Cholesky, and the worst variance inflation: the factor by which rounding has grown.

    None when the columns are dependent, or too large or small to square.
    """
    products = moments.scatter
    if not intercept:
        products = products + moments.weight * np.outer(moments.mean, moments.mean)
    squares = products.diagonal()
    if not (squares.min() > 1e-280 and squares.max() < 1e280):
        return None
    try:
        upper = np.linalg.cholesky(products, upper=True)
    except np.linalg.LinAlgError:
        return None
    parts = invert_upper(upper) ** 2 * squares[:, None]
    # Of each column of X by the others, and of y by them all.
    inflation = float(max(parts[:, :-1].sum(axis=1).max(), parts[:, -1].sum()))
    if not intercept:
        return upper, inflation
    triangle = np.zeros((len(upper) + 1, len(upper) + 1))
    triangle[0, 0], triangle[0, 1:], triangle[1:, 1:] = 1, moments.mean, upper
    triangle[0] *= math.sqrt(moments.weight)
    return triangle, inflation


def invert_upper(upper: Matrix) -> Matrix:
    """numpy has no triangular inverse, and its general one does eight times the work, so go by halves."""
    half = len(upper) // 2
    if half < 32:
        return np.linalg.inv(upper)
    inverse = np.zeros(upper.shape)
    first = inverse[:half, :half] = invert_upper(upper[:half, :half])
    second = inverse[half:, half:] = invert_upper(upper[half:, half:])
    inverse[:half, half:] = -first @ upper[:half, half:] @ second
    return inverse


def augmented(X: Matrix, y: Vector, intercept: bool) -> Matrix:
    """A new column-major [1, X, y]."""
    A = np.empty((len(X), intercept + X.shape[1] + 1), order="F")
    A[:, 0] = 1
    A[:, intercept:-1], A[:, -1] = X, y
    return A


def _chunks(X: Matrix, y: Vector, weights: Vector | None, centre: Vector | None) -> Iterator[Matrix]:
    """Rows of [1, X - centre, y - centre], or of [X, y] when there is no centre, times the weights' roots."""
    for rows in spans(len(X), max(1024, 8 * X.shape[1])):
        A = augmented(X[rows], y[rows], centre is not None)
        if centre is not None:
            A[:, 1:] -= centre
        if weights is not None:
            A *= np.sqrt(weights[rows])[:, None]
        yield A
        checkpoint()


def triangle_of_rows(X: Matrix, y: Vector, weights: Vector | None, centre: Vector | None) -> Matrix:
    """T by Householder QR."""
    empty = np.empty((0, (centre is not None) + X.shape[1] + 1))
    return reduce(merge_triangles, _chunks(X, y, weights, centre), empty)


def whitened_products(
    X: Matrix, y: Vector, weights: Vector | None, centre: Vector | None, inverse: Matrix
) -> Matrix:
    """Z'WZ for Z = A `inverse`. From a rough T's inverse it is near the identity, and its Cholesky factor
    corrects T to the accuracy of QR (CholeskyQR2) at a third of the cost."""
    return reduce(np.add, (Z.T @ Z for Z in (A @ inverse for A in _chunks(X, y, weights, centre))))


def merge_triangles(first: Matrix, second: Matrix) -> Matrix:
    stacked = np.empty((len(first) + len(second), first.shape[1]), order="F")
    return np.linalg.qr(np.concatenate((first, second), out=stacked), mode="r")


def tall_qr(A: Matrix) -> tuple[Matrix, Matrix]:
    """np.linalg.qr by blocks of rows, which stay in cache and can be shared among threads (TSQR)."""
    blocks = spans(len(A), max(1024, 10 * A.shape[1]))
    bases, triangles = zip(*parallel(lambda rows: np.linalg.qr(A[rows]), blocks), strict=True)
    rotation, triangle = np.linalg.qr(np.concatenate(triangles))
    turns = np.split(rotation, np.cumsum([len(part) for part in triangles])[:-1])
    return np.concatenate(parallel(lambda k: bases[k] @ turns[k], range(len(blocks)))), triangle


def drop_aliased(triangle: Matrix, tolerance: float, most: int) -> tuple[Matrix, Indices]:
    """lm's rule. Going left to right, keep a column if the kept ones leave `tolerance` of its length.

    Returns the kept columns, at most `most`, and a rotation of T in which they are upper-triangular.
    """
    count = triangle.shape[1] - 1
    floors = tolerance * np.hypot.reduce(triangle[:, :count], axis=0)
    if min(most, len(triangle)) >= count and (np.abs(triangle.diagonal()[:count]) > floors).all():
        return triangle, np.arange(count)
    triangle, kept = triangle.copy(), list[int]()
    for column in range(count):
        if len(kept) == min(most, len(triangle)):
            break
        rest = triangle[len(kept) : column + 1, column:]  # lower rows of this column are zero already
        length = np.hypot.reduce(rest[:, 0], initial=0)
        if length > floors[column]:
            kept.append(column)
            _reflect(rest, length)
    return triangle, np.array(kept, dtype=np.intp)


def _reflect(block: Matrix, length: float) -> None:
    """Reflect `block` in place so that its first column, of this length, lies along the first axis."""
    if len(block) > 1:
        normal = block[:, 0] / length
        normal[0] += math.copysign(1, normal[0])
        block -= np.outer(normal / abs(normal[0]), normal @ block)
        block[1:, 0] = 0
