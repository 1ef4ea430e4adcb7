"""The kernels of k-means that work in float64. Sparse ones take centres as columns, (p, k)."""

import numpy as np

from ....numeric.arrays import Indices, Matrix, Vector
from ....numeric.compiled import kernel
from ....numeric.intrinsics import LANES, NO_WRAPPERS, point_distances
from ....numeric.lines import line_add
from ....numeric.matrix import Lines

_MARGIN = 1 - 1e-9  # a move must gain more than rounding could, or a tied row would go to and fro


@kernel
def draw_rows(weights: Vector, least: Vector, shares: Vector, drawn: Indices) -> None:
    """Find the rows at increasing `shares` of the way through the weighted total of `least`."""
    total, running, row = _capped_total(weights, least, least), weights[0] * least[0], 0
    for draw in range(len(shares)):
        while running <= shares[draw] * total and row + 1 < len(least):
            row += 1
            running += weights[row] * least[row]
        drawn[draw] = row


@kernel(fastmath={"reassoc"}, **NO_WRAPPERS)
def _capped_total(weights: Vector, squares: Vector, least: Vector) -> float:
    total = 0.0
    for i in range(len(least)):
        total += weights[i] * (squares[i] if squares[i] < least[i] else least[i])
    return total


@kernel
def add_best_centre(squares: Matrix, weights: Vector, label: int, least: Vector, labels: Indices) -> int:
    """Choose the first candidate that most lowers the rows' `least` squares, and give it the rows it wins."""
    best, lowest = 0, np.inf
    for candidate in range(len(squares)):
        total = _capped_total(weights, squares[candidate], least)
        if total < _MARGIN * lowest:
            best, lowest = candidate, total
    for i in range(len(least)):
        nearer = squares[best, i] < least[i]
        least[i], labels[i] = squares[best, i] if nearer else least[i], label if nearer else labels[i]
    return best


@kernel
def count_rows(weights: Vector, labels: Indices, counts: Indices, totals: Vector) -> None:
    """Count each cluster's rows that have weight, and add up their weights."""
    for i in range(len(labels)):
        counts[np.uintp(labels[i])] += weights[i] > 0
        totals[np.uintp(labels[i])] += weights[i]


@kernel(fastmath={"reassoc"})
def add_rows(
    X: Matrix, weights: Vector, labels: Indices, origins: Matrix, sums: Matrix, squares: Vector
) -> None:
    """Add each row's weighted difference from its cluster's origin, and its square, to that cluster."""
    for i in range(len(X)):
        cluster, weight, square = np.uintp(labels[i]), weights[i], 0.0
        for j in range(X.shape[1]):
            gap = X[i, j] - origins[cluster, j]
            sums[cluster, j] += weight * gap
            square += gap * gap
        squares[cluster] += weight * square if weight else 0.0


@kernel(forceinline=True, **NO_WRAPPERS)
def _best_move(squares: Vector, own: int, weight: float, totals: Vector, limit: float) -> tuple[int, float]:
    """Find the cluster that a row adds least to, and that cost over what its own saves without it.

    If that ratio is not under `limit`, it gives the row's own cluster.
    """
    rest = totals[own] - weight
    if not (rest > 1e-12 * weight and squares[own] > 0):
        return own, np.inf
    saving = squares[own] * totals[own] / rest
    best, least, squares[own] = own, limit * saving, np.inf
    for cluster in range(len(totals)):
        grown = totals[cluster] + weight
        if squares[cluster] * totals[cluster] < least * grown:
            best, least = cluster, squares[cluster] * totals[cluster] / grown
    return best, least / saving


@kernel
def rank_moves(squares: Matrix, labels: Indices, weights: Vector, totals: Vector, ratios: Vector) -> None:
    """Give each row the cost of its best move over the saving. Under 1, the move pays. Spoils `squares`."""
    for i in range(len(squares)):
        ratios[i] = _best_move(squares[i], labels[i], weights[i], totals, np.inf)[1] if weights[i] else np.inf


@kernel
def move_dense_rows(X: Matrix, weights: Vector, labels: Indices, tiles: Vector, totals: Vector) -> int:
    """One pass of Hartigan's moves, which updates the labels, the centres in `tiles` and their `totals`."""
    k, p, moves = len(totals), X.shape[1], 0
    squares = np.empty(k + LANES)
    for i in range(len(X)):
        for start in range(0, k, LANES):
            point_distances(tiles, start * p, min(k - start, LANES), X, i, 2.0, 0.0, squares, start)
        target = _best_move(squares, labels[i], weights[i], totals, _MARGIN)[0]
        if target != labels[i]:
            for cluster, weight in ((labels[i], -weights[i]), (target, weights[i])):
                totals[cluster] += weight
                start, share = cluster - cluster % LANES, weight / totals[cluster]
                for j in range(p):
                    at = start * p + j * min(k - start, LANES) + cluster - start
                    tiles[at] += share * (X[i, j] - tiles[at])
            labels[i] = target
            moves += 1
    return moves


@kernel
def unpack_tiles(tiles: Vector, points: Matrix) -> None:
    """Undo `pack_tiles`."""
    k, p = points.shape
    for point in range(k):
        start = point - point % LANES
        for j in range(p):
            points[point, j] = tiles[start * p + j * min(k - start, LANES) + point - start]


@kernel(fastmath={"contract"}, **NO_WRAPPERS)
def _products(rows: Lines, i: int, columns: Matrix, out: Vector) -> None:
    for cluster in range(len(out)):
        out[cluster] = 0
    for entry in range(rows.starts[i], rows.starts[i + 1]):
        value, j = rows.values[entry], rows.positions[entry]
        for cluster in range(len(out)):
            out[cluster] += value * columns[j, cluster]


@kernel
def sparse_squares(
    rows: Lines, lengths: Vector, first: int, centres: Matrix, norms: Vector, out: Matrix
) -> None:
    """Fill in the squared distances from the rows from `first` on, as |x|² + |c|² - 2x·c."""
    for i in range(len(out)):
        _products(rows, first + i, centres, out[i])
        for cluster in range(len(norms)):
            out[i, cluster] = max(lengths[first + i] + norms[cluster] - 2 * out[i, cluster], 0.0)


@kernel
def move_sparse_rows(
    rows: Lines,
    lengths: Vector,
    weights: Vector,
    labels: Indices,
    sums: Matrix,
    norms: Vector,
    totals: Vector,
) -> int:
    """One pass of Hartigan's moves. It updates the clusters' sums, which change only where a row is not 0."""
    products, squares, moves = np.empty(len(totals)), np.empty(len(totals)), 0
    for i in range(len(labels)):
        _products(rows, i, sums, products)
        for cluster in range(len(totals)):
            shared = (norms[cluster] / totals[cluster] - 2 * products[cluster]) / totals[cluster]
            squares[cluster] = max(lengths[i] + shared, 0.0)
        target = _best_move(squares, labels[i], weights[i], totals, _MARGIN)[0]
        if target != labels[i]:
            for cluster, weight in ((labels[i], -weights[i]), (target, weights[i])):
                totals[cluster] += weight
                norms[cluster] += weight * (2 * products[cluster] + weight * lengths[i])
                for entry in range(rows.starts[i], rows.starts[i + 1]):
                    sums[rows.positions[entry], cluster] += weight * rows.values[entry]
            labels[i] = target
            moves += 1
    return moves


@kernel
def add_sparse_rows(rows: Lines, weights: Vector, labels: Indices, sums: Matrix) -> None:
    """Add each weighted row to its cluster's row of `sums`."""
    for i in range(len(labels)):
        line_add(rows, i, weights[i], sums[labels[i]])
