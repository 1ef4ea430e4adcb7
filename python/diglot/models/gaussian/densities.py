"""Compiled loops that score rows against each class's Gaussian."""

import numpy as np

from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.compiled import kernel

_TILE_ROWS = 136  # an odd number of cache lines, so that a tile's rows do not evict one another


@kernel(fastmath={"reassoc", "contract"})
def add_normal_log_densities(
    X: Matrix, means: Matrix, inverse_sds: Matrix, log_sds: Matrix, out: Matrix
) -> None:
    """Add to out[k, i] the log density of row i's present values in class k, up to a constant for the row."""
    row: Vector = np.empty(X.shape[1])
    for i in range(len(X)):
        for j in range(len(row)):
            row[j] = X[i, j]
        for k in range(len(means)):
            total = 0.0
            for j in range(len(row)):
                z = (row[j] - means[k, j]) * inverse_sds[k, j]
                total += 0.0 if np.isnan(z) else 0.5 * z * z + log_sds[k, j]
            out[k, i] -= total


@kernel(fastmath={"contract"})
def _add_four_squares(centred: Matrix, w: Matrix, a: int, z: Matrix, out: Vector) -> None:
    """Add the squares of whitened coordinates a to a + 3, which need only the columns up to a + 3."""
    for c in range(4):
        for i in range(len(out)):
            z[c, i] = 0.0
    for b in range(0, a + 1, 4):
        w00, w01, w02, w03 = w[b, a], w[b, a + 1], w[b, a + 2], w[b, a + 3]
        w10, w11, w12, w13 = w[b + 1, a], w[b + 1, a + 1], w[b + 1, a + 2], w[b + 1, a + 3]
        w20, w21, w22, w23 = w[b + 2, a], w[b + 2, a + 1], w[b + 2, a + 2], w[b + 2, a + 3]
        w30, w31, w32, w33 = w[b + 3, a], w[b + 3, a + 1], w[b + 3, a + 2], w[b + 3, a + 3]
        for i in range(len(out)):
            x0, x1, x2, x3 = centred[b, i], centred[b + 1, i], centred[b + 2, i], centred[b + 3, i]
            z[0, i] = z[0, i] + x0 * w00 + x1 * w10 + x2 * w20 + x3 * w30
            z[1, i] = z[1, i] + x0 * w01 + x1 * w11 + x2 * w21 + x3 * w31
            z[2, i] = z[2, i] + x0 * w02 + x1 * w12 + x2 * w22 + x3 * w32
            z[3, i] = z[3, i] + x0 * w03 + x1 * w13 + x2 * w23 + x3 * w33
    for i in range(len(out)):
        out[i] += z[0, i] ** 2 + z[1, i] ** 2 + z[2, i] ** 2 + z[3, i] ** 2


@kernel
def add_squared_distances(X: Matrix, used: Indices, means: Matrix, whitenings: Array, out: Matrix) -> None:
    """Add |(X[i, used] - means[k, used]) whitenings[k]|² to out[k, i].

    Each whitening is upper triangular, padded with zeros to a multiple of 4. Centring on each class in
    turn stays exact when one class is tight and far from the others.
    """
    width = whitenings.shape[1]
    tile, centred = np.empty((width, _TILE_ROWS)), np.zeros((width, _TILE_ROWS))
    z = np.empty((4, _TILE_ROWS))
    for start in range(0, len(X), _TILE_ROWS):
        rows = X[start : start + _TILE_ROWS]
        for j in range(len(used)):
            column = rows[:, used[j]]
            for i in range(len(rows)):
                tile[j, i] = column[i]
        for k in range(len(means)):
            for j in range(len(used)):
                mean = means[k, used[j]]
                for i in range(len(rows)):
                    centred[j, i] = tile[j, i] - mean
            for a in range(0, width, 4):
                _add_four_squares(centred, whitenings[k], a, z, out[k, start : start + len(rows)])
