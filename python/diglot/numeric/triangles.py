"""Least squares on a triangle: the small upper-triangular T with T'T = A'WA, for A = [1, X, y].

T holds all that the rows say about the problem. It comes from moments when that loses few digits and
from Householder QR otherwise, and in both cases the blocks of rows merge.
"""

import math

import numpy as np

from .arrays import Indices, Matrix, Vector
from .moments import Moments
from .threads import spans


def triangle_of_moments(moments: Moments, intercept: bool) -> tuple[Matrix, Vector] | None:
    """T by Cholesky, and each column's variance inflation: the factor by which rounding has grown.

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
    parts = np.linalg.inv(upper) ** 2 * squares[:, None]
    inflation = parts[:, :-1].sum(axis=1)  # of each column of X by the others
    inflation[-1] = parts[:, -1].sum()  # of y by X
    if not intercept:
        return upper, inflation
    triangle = np.zeros((len(upper) + 1, len(upper) + 1))
    triangle[0, 0], triangle[0, 1:], triangle[1:, 1:] = 1, moments.mean, upper
    triangle[0] *= math.sqrt(moments.weight)
    return triangle, inflation


def augmented(X: Matrix, y: Vector, intercept: bool) -> Matrix:
    """A new column-major [1, X, y]."""
    A = np.empty((len(X), intercept + X.shape[1] + 1), order="F")
    A[:, 0] = 1
    A[:, intercept:-1], A[:, -1] = X, y
    return A


def triangle_of_rows(X: Matrix, y: Vector, weights: Vector | None, centre: Vector | None) -> Matrix:
    """T by Householder QR, for [1, X - centre, y - centre], or for [X, y] when there is no centre."""
    triangle = np.empty((0, (centre is not None) + X.shape[1] + 1))
    for rows in spans(len(X), max(1024, 8 * X.shape[1])):
        A = augmented(X[rows], y[rows], centre is not None)
        if centre is not None:
            A[:, 1:] -= centre
        if weights is not None:
            A *= np.sqrt(weights[rows])[:, None]
        triangle = merge_triangles(triangle, A)
    return triangle


def merge_triangles(first: Matrix, second: Matrix) -> Matrix:
    stacked = np.empty((len(first) + len(second), first.shape[1]), order="F")
    return np.linalg.qr(np.concatenate((first, second), out=stacked), mode="r")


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
