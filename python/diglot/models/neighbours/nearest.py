"""The kernels that fill a table with each query's nearest points, one for each kind of index.

`best[i]` holds query i's smallest measures so far, the worst first, and `found[i]` their points. A
measure is the sum over columns of |gap|^power: power 0 counts mismatches, and infinity takes the largest.
Powers other than those, 1 and 2 soon leave the range of float64, so their measure is the root of that sum.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.compiled import kernel
from .lanes import LANES, last_key, measure_boxes, measure_points, next_key, not_above

SORTED_WIDTH = 24  # a table up to this wide is kept in decreasing order, and a wider one as a heap
_TILE = 256  # points screened at once, so that their scores stay in the core's own cache


@kernel(forceinline=True)
def _replace_worst(best: Matrix, found: Indices, i: int, measure: float, point: int) -> None:
    width, at = np.uintp(best.shape[1]), np.uintp(0)
    one, row = np.uintp(1), np.uintp(i)
    if width <= SORTED_WIDTH:
        while at + one < width and best[row, at + one] > measure:
            best[row, at], found[row, at] = best[row, at + one], found[row, at + one]
            at += one
    else:
        while at + at + one < width:
            child = at + at + one
            child += np.uintp(best[row, min(child + one, width - one)] > best[row, child])
            if best[row, child] <= measure:
                break
            best[row, at], found[row, at] = best[row, child], found[row, child]
            at = child
    best[row, at], found[row, at] = measure, point


@kernel(forceinline=True)
def _offer_lanes(best: Matrix, found: Indices, i: int, measures: Vector, start: int) -> None:
    key = next_key(measures, 0, 0)
    while key <= last_key(best[i, 0]):
        lane, key = key & LANES - 1, next_key(measures, 0, key + 1)
        if measures[lane] < best[i, 0]:
            _replace_worst(best, found, i, measures[lane], start + lane)


@kernel
def pick_given(distances: Matrix, best: Matrix, found: Indices) -> None:
    for i in range(len(distances)):
        for point in range(distances.shape[1]):
            if distances[i, point] < best[i, 0]:
                _replace_worst(best, found, i, distances[i, point], point)


@kernel
def pack_tiles(points: Matrix, tiles: Vector) -> None:
    """Lay out each LANES points as `measure_points` reads them."""
    n, p = points.shape
    for start in range(0, n, LANES):
        count = np.uintp(min(n - start, LANES))
        for first in range(0, p, 64):  # so that the writes stay in the nearest cache
            for lane in range(count):
                for j in range(np.uintp(first), np.uintp(min(first + 64, p))):
                    tiles[np.uintp(start * p) + j * count + lane] = points[np.uintp(start) + lane, j]


@kernel
def scan_tiles(
    tiles: Vector, first: int, stop: int, power: float, queries: Matrix, best: Matrix, found: Indices
) -> None:
    """`tiles` holds the points from `first` to `stop`."""
    measures, p = np.empty(LANES), queries.shape[1]
    for start in range(first, stop, LANES):
        place, count = (start - first) * p, min(stop - start, LANES)
        for i in range(len(queries)):
            if measure_points(tiles, place, count, queries, i, power, best[i, 0], measures, 0):
                _offer_lanes(best, found, i, measures, start)


@kernel
def walk_tree(
    tiles: Vector,
    boxes: Vector,
    links: Indices,
    depth: int,
    power: float,
    queries: Matrix,
    best: Matrix,
    found: Indices,
) -> None:
    """Depth first, nearest box first. A box is measured as a point is, so rounding cannot hide one.

    links[fork, lane] is a leaf's first point and its size, or another fork's number and 0.
    """
    measures, above, p = np.empty((depth + 1) * LANES), np.empty((depth + 1, 2), np.intp), queries.shape[1]
    for i in range(len(queries)):
        measure_boxes(boxes, 0, LANES, queries, i, power, np.inf, measures, LANES)
        level, fork, key = 1, 0, next_key(measures, LANES, 0)
        while level:
            if key > last_key(best[i, 0]):
                level, fork, key = level - 1, above[level, 0], above[level, 1]
                continue
            lane, key = key & LANES - 1, next_key(measures, level * LANES, key + 1)
            if not measures[level * LANES + lane] < best[i, 0]:
                continue
            link, size = links[fork, lane, 0], links[fork, lane, 1]
            if size == 0:
                level += 1
                above[level, 0], above[level, 1] = fork, key
                measure_boxes(
                    boxes, link * 2 * p * LANES, LANES, queries, i, power, np.inf, measures, level * LANES
                )
                fork, key = link, next_key(measures, level * LANES, 0)
            elif measure_points(tiles, link * p, size, queries, i, power, best[i, 0], measures, 0):
                _offer_lanes(best, found, i, measures, link)


@kernel(fastmath={"reassoc"})
def _may_be_within(limit: float, points: Matrix, point: int, queries: Matrix, i: int) -> bool:
    """A sum in any order is vectorised, and so is several times quicker than `_squared_distance`."""
    total = 0.0
    for j in range(points.shape[1]):
        total += (points[point, j] - queries[i, j]) ** 2
    return total * (1 - 1e-9) < limit


@kernel(fastmath=False)
def _squared_distance(points: Matrix, point: int, queries: Matrix, i: int) -> float:
    """Summed in order, as `measure_points` does, so that every index gives the same bits."""
    total = 0.0
    for j in range(points.shape[1]):
        total += (points[point, j] - queries[i, j]) ** 2
    return total


@kernel
def pick_bounded(points: Matrix, queries: Matrix, bounds: Matrix, best: Matrix, found: Indices) -> None:
    """`found` holds the points of least bound. Measure them, and then any other that `bounds` lets be nearer.

    Each sum must go in order, so three go side by side.
    """
    last, measures = best.shape[1] - 1, np.empty(best.shape[1])
    for i in range(len(queries)):
        likely, query = found[i].copy(), queries[i]
        for at in range(0, last + 1, 3):
            a, b, c = points[likely[at]], points[likely[min(at + 1, last)]], points[likely[min(at + 2, last)]]
            to_a = to_b = to_c = 0.0
            for j in range(len(query)):
                to_a += (a[j] - query[j]) ** 2
                to_b += (b[j] - query[j]) ** 2
                to_c += (c[j] - query[j]) ** 2
            measures[at], measures[min(at + 1, last)], measures[min(at + 2, last)] = to_a, to_b, to_c
        for at in range(last + 1):
            bounds[i, likely[at]] = np.inf
            _replace_worst(best, found, i, measures[at], likely[at])
        for point in range(len(points)):
            if bounds[i, point] < best[i, 0] and _may_be_within(best[i, 0], points, point, queries, i):
                measure = _squared_distance(points, point, queries, i)
                if measure < best[i, 0]:
                    _replace_worst(best, found, i, measure, point)


@kernel(forceinline=True)
def _screen_limit(measure: float, blur: float, length: float) -> float:
    """The highest score of a point within `measure`. See `cells.Cells` for the terms."""
    return (np.sqrt(measure) + blur) ** 2 * (1 + 1e-6) - length + 1e-30 if length < 1e30 else np.inf


@kernel(fastmath={"reassoc"})
def search_cells(
    points: Matrix,
    order: Indices,
    starts: Indices,
    sketches: Array,
    centres: Matrix,
    reach: Matrix,
    apart: Matrix,
    rounding: float,
    queries: Matrix,
    projected: Matrix,
    blur: Vector,
    homes: Indices,
    best: Matrix,
    found: Indices,
) -> None:
    """Each query's own cell, then every other that may hold a nearer point. See `cells.Cells`."""
    m, rank = projected.shape
    visitors, lengths = np.empty(m, np.intp), np.empty(m)
    offsets, scores = np.empty((m, rank + 1), np.float32), np.empty(m * _TILE + LANES, np.float32)
    for visit in range(2 * len(centres)):
        cell, count = visit % len(centres), 0
        for i in range(m):
            home = homes[i]
            if (home == cell) != (visit == cell):
                continue
            length = along = 0.0
            for j in range(rank):
                gap = projected[i, j] - centres[cell, j]
                length += gap * gap
                along += gap * (centres[home, j] - centres[cell, j])
                offsets[count, j] = -2 * gap
            radius = np.sqrt(best[i, 0]) + blur[i] + rounding * np.sqrt(length)
            if not along > (reach[cell, home] + radius) * apart[cell, home] + 1e-30:
                offsets[count, rank], visitors[count], lengths[count] = 1, i, length * (1 - rounding)
                count += 1
        for start in range(starts[cell], starts[cell + 1] if count else 0, _TILE):
            size = min(_TILE, starts[cell + 1] - start)
            np.dot(
                offsets[:count], sketches[start : start + size].T, scores[: count * size].reshape(count, size)
            )
            for visitor in range(count):
                i = visitors[visitor]
                limit = _screen_limit(best[i, 0], blur[i], lengths[visitor])
                for first in range(0, size, LANES):
                    mask = not_above(scores, visitor * size + first, limit)
                    mask &= (1 << min(size - first, LANES)) - 1
                    while mask:
                        lane = first + trailing_zeros(mask)
                        mask &= mask - 1
                        if not _may_be_within(best[i, 0], points, order[start + lane], queries, i):
                            continue
                        measure = _squared_distance(points, order[start + lane], queries, i)
                        if measure < best[i, 0]:
                            _replace_worst(best, found, i, measure, start + lane)
                            limit = _screen_limit(best[i, 0], blur[i], lengths[visitor])
