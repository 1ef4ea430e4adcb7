"""The exact search for each node's best split on each column. See `columns.py` for the entries.

`target` and `weight` are by slot, and `weight` is empty when all are 1. Under SQUARES and TWO_CLASSES
a target is weight * (y - the node's mean) and a node has one total; otherwise it is the row's class,
and a node's totals are the weights of its classes. A gain counts the rows where the column is observed.
It must beat the best so far by the node's `tie`, so that rounding never decides: the first split wins.
"""

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel
from .columns import MISSING, SLOT

SQUARES, TWO_CLASSES, GINI, ENTROPY = range(4)  # TWO_CLASSES is Gini, as the squares of a 0/1 response
MOST_LEVELS_TRIED_IN_FULL = 12


@kernel
def _gain(left: Vector, left_weight: float, total: Vector, weight: float, entropy: bool, bar: float) -> float:
    """The fall in weight * impurity, or -1 where a cheap bound shows that it cannot exceed `bar`."""
    right_weight = weight - left_weight
    if not min(left_weight, right_weight) > 1e-14 * weight:
        return -1.0
    share, gain = left_weight / weight, 0.0
    for k in range(len(total)):
        excess = (left[k] - share * total[k]) ** 2
        gain += excess * weight / total[k] if entropy and total[k] > 0 else excess
    gain /= share * right_weight
    if not entropy:
        return gain
    if gain <= bar:  # that was Pearson's chi-squared, which information gain never exceeds
        return -1.0
    gain = 0.0
    for k in range(len(total)):
        right = total[k] - left[k]
        if left[k] > 0 and total[k] > 0:
            gain += left[k] * np.log(left[k] / (share * total[k]))
        if right > 0 and total[k] > 0:
            gain += right * np.log(right * weight / (right_weight * total[k]))
    return gain


@kernel
def _is_higher(left: Vector, share: float, total: Vector) -> bool:
    """Whether `left` has the higher mean response or mean class, and so belongs on the right."""
    lean = size = 0.0
    for k in range(len(total)):
        score = k if len(total) > 1 else 1
        lean += score * (left[k] - share * total[k])
        size += score * abs(left[k])
    return lean >= -1e-13 * size


@kernel
def search_cuts(
    entries: Array,
    columns: Indices,
    start: Indices,
    stop: Indices,
    totals: Matrix,
    node_weight: Vector,
    floor: Vector,
    tie: Vector,
    target: Vector,
    weight: Vector,
    criterion: int,
    min_bucket: int,
    gains: Matrix,
    cuts: Indices,
    flips: Mask,
) -> None:
    """For each numeric column that beats the earlier ones: the gain, and the place of the first entry above."""
    width, weighted, entropy = totals.shape[1], len(weight) > 0, criterion == ENTROPY
    left, total, scale = np.empty(width), np.empty(width), np.ones(width)
    for node in range(len(start)):
        bar = floor[node]
        for j in columns:
            own = entries[j, start[node] : stop[node]]
            count = len(own)
            while count > 0 and own[count - 1] >> 32 == MISSING:
                count -= 1
            if count < 2 * min_bucket or own[0] >> 32 == own[count - 1] >> 32:
                continue
            complete = count == len(own)
            whole = node_weight[node] if complete else 0.0
            for k in range(width):
                left[k], total[k] = 0.0, totals[node, k] if complete else 0.0
            for i in range(0 if complete else count):
                slot = own[i] & SLOT
                w = weight[slot] if weighted else 1.0
                whole += w
                total[int(target[slot]) if width > 1 else 0] += w if width > 1 else target[slot]
            cut, best, flip, below = 0, 0.0, False, 0.0
            if width == 1:
                # The gain is excess^2 whole / (below above). Comparing products spares the division.
                mean, excess, limit = total[0] / whole, 0.0, bar / whole
                for i in range(count - min_bucket):
                    slot = own[i] & SLOT
                    w = weight[slot] if weighted else 1.0
                    below += w
                    excess += target[slot] - w * mean
                    spread = below * (whole - below)
                    if excess * excess > limit * spread and own[i] >> 32 != own[i + 1] >> 32:  # noqa: SIM102
                        if i + 1 >= min_bucket and spread > 1e-14 * whole * whole:
                            cut, best, flip = i + 1, excess * excess * whole / spread, excess > 0
                            bar = best + tie[node]
                            limit = bar / whole
            else:
                # Running sums give Gini's gain, or the bound on entropy's, at a cost free of the classes.
                squares = cross = base = 0.0
                for k in range(width):
                    if entropy:
                        scale[k] = whole / total[k] if total[k] > 0 else 0.0
                    base += scale[k] * total[k] * total[k]
                inverse, slack = 1 / whole, 1e-12 * base
                for i in range(count - min_bucket):
                    slot = own[i] & SLOT
                    w, label = weight[slot] if weighted else 1.0, np.uint32(target[slot])
                    below += w
                    squares += scale[label] * w * (2 * left[label] + w)
                    cross += scale[label] * w * total[label]
                    left[label] += w
                    share = below * inverse
                    excess = squares + share * (share * base - 2 * cross)
                    if excess + slack > bar * share * (whole - below) and own[i] >> 32 != own[i + 1] >> 32:
                        gain = _gain(left, below, total, whole, entropy, bar)
                        if gain > bar and i + 1 >= min_bucket:
                            cut, best, flip = i + 1, gain, _is_higher(left, share, total)
                            bar = best + tie[node]
            if cut:
                gains[j, node], cuts[j, node], flips[j, node] = best, start[node] + cut, flip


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
    """The gain of the factor columns[i] at nodes[i], for each i, and the best subset if there are `routes`."""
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
            higher = _is_higher(left, below / whole, total)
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
    """Mark in `inside` the subset of levels that gains most, and return its gain, or -inf if none beats `bar`.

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
            gain = _gain(left, below, total, whole, criterion == ENTROPY, bar)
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
    """A stable argsort, by merging. numba's own takes seconds to compile."""
    count, run = len(score), 1
    order, merged = np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        order[i] = i
    while run < count:
        for low in range(0, count, 2 * run):
            middle, high = min(low + run, count), min(low + 2 * run, count)
            a, b = low, middle
            for i in range(low, high):
                if b == high or (a < middle and score[order[a]] <= score[order[b]]):
                    merged[i], a = order[a], a + 1
                else:
                    merged[i], b = order[b], b + 1
        order, merged, run = merged, order, 2 * run
    return order
