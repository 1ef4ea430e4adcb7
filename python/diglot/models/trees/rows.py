"""Kernels that describe the rows of nodes and send them on to their children.

`origin` is the row of the data in each slot. `branch` is where the row in each slot goes, or -1.
"""

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel
from .columns import MISSING, SLOT


@kernel
def summarise(
    origin: Indices,
    start: Indices,
    stop: Indices,
    y: Vector,
    weights: Vector,
    sums: Matrix,
    moments: Matrix,
    target: Vector,
    weight: Vector,
) -> None:
    """Fill in `target` and `weight` as `gains.py` describes them, and each node's statistics.

    `sums` gets the weight of each class, if it has columns. `moments` gets the node's weight and,
    unless there are targets that are classes, its mean, sum of targets and sum of squares.
    """
    weighted, classes, centred = len(weights) > 0, sums.shape[1], moments.shape[1] > 1
    for node in range(len(start)):
        rows, own = origin[start[node] : stop[node]], target[start[node] : stop[node]]
        if len(rows) == 0:
            continue
        first, whole, excess = y[rows[0]], 0.0, 0.0  # measuring from a real row keeps a constant exact
        for i in range(len(rows)):
            w, own[i] = weights[rows[i]] if weighted else 1.0, y[rows[i]]
            whole += w
            excess += w * (own[i] - first)
            if weighted:
                weight[start[node] + i] = w
            if classes:
                sums[node, np.uint32(own[i])] += w
        moments[node, 0] = whole
        if centred:
            mean, total, squares = first + excess / whole, 0.0, 0.0
            for i in range(len(rows)):
                gap = own[i] - mean
                own[i] = gap * weight[start[node] + i] if weighted else gap
                total += own[i]
                squares += own[i] * gap
            moments[node, 1], moments[node, 2], moments[node, 3] = mean, total, squares


@kernel
def ask(
    entries: Array,
    chosen: Indices,
    nodes: Indices,
    start: Indices,
    stop: Indices,
    columns: Indices,
    cuts: Indices,
    flipped: Mask,
    route_start: Indices,
    routes: Indices,
    branch: Indices,
) -> None:
    """Put each chosen split i to the rows of nodes[i]. A later answer overrules an earlier one."""
    for split in chosen:
        node = nodes[split]
        own, cut = entries[columns[split], start[node] : stop[node]], cuts[split] - start[node]
        first, is_factor = route_start[split], route_start[split + 1] > route_start[split]
        for i in range(len(own)):
            if own[i] >> 32 == MISSING:
                break
            answer = routes[first + (own[i] >> 32)] if is_factor else int((i >= cut) != flipped[split])
            if answer >= 0:
                branch[own[i] & SLOT] = answer


@kernel
def poll(
    origin: Indices,
    start: Indices,
    stop: Indices,
    weights: Vector,
    branch: Indices,
    vote: Vector,
    sides: Matrix,
) -> None:
    """Fill in the votes that `surrogates.py` reads, and the weight that each node sends down each branch."""
    for node in range(len(start)):
        first = second = 0.0
        for slot in range(np.uint64(start[node]), np.uint64(stop[node])):
            w = weights[origin[slot]] if len(weights) else 1.0
            to_first, to_second = w * (branch[slot] == 0), w * (branch[slot] == 1)
            vote[slot] = to_first - to_second
            first += to_first
            second += to_second
            if branch[slot] > 1:
                sides[node, branch[slot]] += w
        sides[node, 0], sides[node, 1] = first, second


@kernel
def regroup(
    origin: Indices,
    start: Indices,
    stop: Indices,
    first_child: Indices,
    majority: Indices,
    branch: Indices,
    moved: Indices,
    child_start: Indices,
    child_stop: Indices,
) -> None:
    """Give each child a range of its parent's slots. Rows without a branch follow `majority`, or stay."""
    spare = np.empty(len(origin), np.uint32)
    for node in range(len(start)):
        first, end, place = first_child[node], first_child[node + 1], start[node]
        low, high = np.uint64(start[node]), np.uint64(stop[node])
        seconds = others = 0
        for slot in range(low, high):
            branch[slot] = majority[node] if branch[slot] < 0 else branch[slot]
            seconds += branch[slot] == 1
            others += (branch[slot] < 0) | (branch[slot] > 1)
            spare[slot] = origin[slot]
        if end - first == 2 and others == 0:
            left, right = np.int64(place), np.int64(stop[node] - seconds)
            child_start[first], child_start[first + 1] = left, right
            for slot in range(low, high):
                moved[slot] = left + (right - left) * branch[slot]
                origin[moved[slot]] = spare[slot]
                left += 1 - branch[slot]
                right += branch[slot]
            child_stop[first], child_stop[first + 1] = left, right
            continue
        for slot in range(low, high):
            if branch[slot] >= 0:
                child_stop[first + branch[slot]] += 1
        for child in range(first, end):
            child_start[child], child_stop[child], place = place, place, place + child_stop[child]
        for slot in range(low, high):
            if branch[slot] >= 0:
                moved[slot] = child_stop[first + branch[slot]]
                origin[moved[slot]] = spare[slot]
                child_stop[first + branch[slot]] += 1
