"""The search for the best way to split a factor's levels. `gains.py` explains the arguments."""

import numpy as np

from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.compiled import kernel
from .columns import MISSING, SLOT
from .gains import ENTROPY, TWO_CLASSES, is_higher, split_gain

MOST_LEVELS_TRIED_IN_FULL = 12


@kernel
def search_levels(
    entries: Array,
    columns: Indices,
    nodes: Indices,
    start: Indices,
    stop: Indices,
    width: int,
    floor: Vector,
    tie: Vector,
    target: Vector,
    weight: Vector,
    criterion: int,
    min_bucket: int,
    multiway: bool,
    most_levels: int,
    gains: Matrix,
    route_start: Indices,
    routes: Indices,
) -> None:
    """The gain of the factor columns[i] at nodes[i], for each i; and its best subset, given `routes`."""
    sums, weights = np.empty((most_levels, width)), np.empty(most_levels)
    levels, rows = np.empty(most_levels, np.int64), np.empty(most_levels, np.int64)
    inside, left, total = np.empty(most_levels, np.int64), np.empty(width), np.empty(width)
    for pair in range(len(nodes)):
        node, count, whole = nodes[pair], 0, 0.0
        for entry in entries[columns[pair], start[node] : stop[node]]:
            if entry >> 32 == MISSING:
                break
            if count == 0 or entry >> 32 != levels[count - 1]:
                levels[count], rows[count], weights[count] = entry >> 32, 0, 0.0
                for k in range(width):
                    sums[count, k] = 0.0
                count += 1
            slot = entry & SLOT
            w = weight[slot] if len(weight) else 1.0
            rows[count - 1] += 1
            weights[count - 1] += w
            sums[count - 1, int(target[slot]) if width > 1 else 0] += w if width > 1 else target[slot]
        if count < 2:
            continue
        for k in range(width):
            total[k] = left[k] = 0.0
        for level in range(count):
            whole += weights[level]
            for k in range(width):
                total[k] += sums[level, k]
        if multiway:
            gain = _information(sums[:count], weights, rows, total, whole, min_bucket)
        else:
            gain = _best_subset(
                sums[:count],
                weights,
                rows,
                total,
                whole,
                criterion,
                min_bucket,
                floor[node],
                tie[node],
                inside,
            )
        if gain <= floor[node]:
            continue
        gains[columns[pair], node] = gain
        if len(routes):
            below = 0.0
            for level in range(count):
                below += inside[level] * weights[level]
                for k in range(width):
                    left[k] += inside[level] * sums[level, k]
            higher = is_higher(left, below / whole, total)
            for level in range(count):
                routes[route_start[pair] + levels[level]] = inside[level] == higher


@kernel
def _information(
    sums: Matrix, weights: Vector, rows: Indices, total: Vector, whole: float, min_bucket: int
) -> float:
    """The information gained by a branch for each level, or -inf if one is too small."""
    gain = 0.0
    for level in range(len(sums)):
        if rows[level] < min_bucket:
            return -np.inf
        for k in range(len(total)):
            if sums[level, k] > 0:
                gain += sums[level, k] * np.log(sums[level, k] * whole / (weights[level] * total[k]))
    return gain


@kernel
def _best_subset(
    sums: Matrix,
    weights: Vector,
    rows: Indices,
    total: Vector,
    whole: float,
    criterion: int,
    min_bucket: int,
    bar: float,
    tie: float,
    inside: Indices,
) -> float:
    """Mark in `inside` the subset of levels that gains most. Returns the gain, or -inf if none beats `bar`.

    Levels cross from one side to the other, one at a time. With a number or two classes, the best
    subset is among those met when they cross in order of mean. With more classes every subset is
    met, in Gray-code order; or, past a limit, the levels cross in order of their principal component.
    """
    count, width = sums.shape
    in_full = width > 2 and count <= MOST_LEVELS_TRIED_IN_FULL
    score, left, all_rows = np.empty(count), np.zeros(width), 0
    for level in range(count):
        score[level] = sums[level, 0] / weights[level] * (-1 if criterion == TWO_CLASSES else 1)
        inside[level] = 0
        all_rows += rows[level]
    if width > 2 and not in_full:
        _principal_scores(sums, weights, total, whole, score)
    order = _ascending(score)
    best, best_step, below, below_rows = -np.inf, 0, 0.0, 0
    for step in range(1, 1 << (count - 1) if in_full else count):
        level = 0 if in_full else order[step - 1]
        while in_full and not (step >> level) & 1:
            level += 1
        sign = 1 - 2 * inside[level]
        inside[level] += sign
        below += sign * weights[level]
        below_rows += sign * rows[level]
        for k in range(width):
            left[k] += sign * sums[level, k]
        if min_bucket <= below_rows <= all_rows - min_bucket:
            gain = split_gain(left, below, total, whole, criterion == ENTROPY, bar)
            if gain > bar:
                best, best_step, bar = gain, step, gain + tie
    for place in range(count):
        if in_full:
            inside[place] = ((best_step ^ (best_step >> 1)) >> place) & 1
        else:
            inside[order[place]] = place < best_step
    return best


@kernel
def _principal_scores(sums: Matrix, weights: Vector, total: Vector, whole: float, score: Vector) -> None:
    """Each level's class shares along their weighted first principal component, by power iteration."""
    count, width = sums.shape
    axis = np.empty(width)
    for k in range(width):
        axis[k] = np.cos(k)  # any start that favours no pattern of classes
    for _ in range(30):
        centre, size = 0.0, 1e-300
        for k in range(width):
            centre += axis[k] * total[k] / whole
        for level in range(count):
            along = 0.0
            for k in range(width):
                along += axis[k] * sums[level, k]
            score[level] = along / weights[level] - centre
            size = max(size, abs(score[level]))
        for k in range(width):
            axis[k] = 0.0
        for level in range(count):
            pull = score[level] / size / whole
            for k in range(width):
                axis[k] += pull * sums[level, k]


@kernel
def _ascending(score: Vector) -> Indices:
    """A stable argsort in which scores that differ only by rounding are equal."""
    count, run, tie = len(score), 1, 0.0
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        order[i], tie = i, max(tie, 1e-12 * abs(score[i]))
    while run < count:
        for low in range(0, count, 2 * run):
            middle, high = min(low + run, count), min(low + 2 * run, count)
            a, b = low, middle
            for i in range(low, high):
                if b == high or (a < middle and score[order[a]] <= score[order[b]] + tie):
                    merged[i], a = order[a], a + 1
                else:
                    merged[i], b = order[b], b + 1
        order, merged, run = merged, order, 2 * run
    return order
