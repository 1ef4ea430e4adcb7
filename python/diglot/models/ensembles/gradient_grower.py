"""Grows one tree at a time from gradients, sharing the work of each among threads.

A round splits a batch of nodes in three steps. Each shard of the rows is divided and tallied for the
smaller child; each group of columns merges the shards' tallies, subtracts to get the larger child's,
and searches both; then the best splits are taken and the next batch is chosen. Gradients are rounded
so that all their sums are exact, and the tree is therefore the same however the work is shared.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.threads import parallel, thread_count
from ..trees.nodes import starts_of
from .bins import Bins
from .instructions import add_tally
from .search import (
    BINS,
    COUNT,
    SPLIT_FIELDS,
    SUMS,
    WEIGHT,
    Limits,
    branch_of,
    divide,
    improve_split,
    inner_kernel,
    outer_kernel,
    zeroed_tables,
)

# Node i's histogram is tables[depth, slot]. `totals` is its sum over any one column's bins.
_PLACE = [("depth", np.int32), ("slot", np.int32), ("totals", np.float64, 3)]
_NODE = np.dtype([*SPLIT_FIELDS, *_PLACE], align=True)
_CELLS_PER_SHARD = 1 << 17  # less than this is done before another thread has woken
_MOST_CELLS_PER_SHARD = 1 << 27  # about a tenth of a second
_BINS_PER_GROUP = 1 << 14  # counted over a full batch
_BINS_PER_BATCH = 1 << 19  # 16 MB of tallies
_SIZE, _WAITING, _BATCH = range(3)


class Gradients(NamedTuple):
    slopes: Vector  # each row's negative gradient, weighted; 0 outside the bag
    curvatures: Vector
    in_bag: Mask
    slope_rounder: float
    curvature_rounder: float


def rounder(bound: float) -> float:
    """(x + rounder) - rounder is x on a grid where sums are exact, if the sum of all |x| is at most `bound`."""
    return math.ldexp(3.0, math.frexp(bound)[1])


class _Work(NamedTuple):
    by_column: Indices
    by_row: Indices
    is_factor: Mask
    first_bin: Indices  # (p + 1,): where each column starts in a histogram
    rows: Indices
    spare: Indices
    ranges: Indices  # (shards, nodes, 2): each node's part of `rows`
    nodes: Array
    counts: Indices  # of nodes, of those waiting, and of those in the batch, which is empty for the root
    waiting: Indices  # a stack of nodes whose split is chosen
    batch: Indices
    tallies: Array  # (shards, batch, bins, 4)
    tables: Array  # (depth, 2 * batch, bins, 4)
    found: Array  # (groups, 2 * batch): each group's best split for each child
    orders: Indices
    sums: Matrix


class GradientGrower:
    def __init__(self, bins: Bins, limits: Limits) -> None:
        (p, n), first_bin = bins.codes.shape, starts_of(bins.sizes).astype(np.uint32)
        size, depth = int(first_bin[-1]), min(limits.max_depth, n)
        self.limits = limits._replace(max_depth=depth)
        # The batch decides how nodes are numbered, so it must not depend on the number of threads.
        self.is_small = n * p < 2 * _CELLS_PER_SHARD
        batch = 1 if self.is_small else max(min(_BINS_PER_BATCH // size, 16, 2 ** (depth - 1)), 1)
        shards = min(n * p // _CELLS_PER_SHARD, n // BINS // 4, thread_count())
        shards = max(shards, n * p // _MOST_CELLS_PER_SHARD + 1)
        groups = 1 if self.is_small else max(min(size * batch // _BINS_PER_GROUP, p, thread_count()), 1)
        most = 2 * min(n, 2**depth)
        self.work = _Work(
            by_column=bins.codes,
            by_row=bins.codes.T.copy(),
            is_factor=bins.is_factor,
            first_bin=first_bin,
            rows=np.empty(n, np.uint32),
            spare=np.empty(n, np.uint32),
            ranges=np.empty((shards, most, 2), np.intp),
            nodes=np.zeros(most, _NODE),
            counts=np.zeros(3, np.intp),
            waiting=np.empty(most, np.intp),
            batch=np.empty(batch, np.intp),
            tallies=zeroed_tables(shards, batch, size, 4),
            tables=zeroed_tables(depth, 2 * batch, size, 4),
            found=np.zeros((groups, 2 * batch), _NODE),
            orders=np.empty((groups, BINS + 64), np.uint8),
            sums=np.empty((groups, BINS)),
        )

    def grow(self, gradients: Gradients, learning_rate: float, scores: Vector) -> tuple[Array, Matrix]:
        """A tree's nodes and their values, which are also added to the score of every row."""
        work, limits = self.work, self.limits
        shards, groups = range(len(work.ranges)), range(len(work.found))
        if self.is_small:
            _grow_alone(work, limits, gradients)
        else:
            more = True
            while more:
                parallel(partial(_tally_shard, work, limits, gradients), shards)
                parallel(partial(_search_group, work, limits), groups)
                more = _next_batch(work, limits)
        nodes = work.nodes[: work.counts[_SIZE]].copy()
        totals = nodes["totals"]
        steps = totals[:, SUMS] / (np.maximum(totals[:, WEIGHT], limits.min_weight) + limits.penalty)
        value = learning_rate * steps
        parallel(partial(_add_to_scores, work, value, scores), shards)
        return nodes, value[:, None]


@outer_kernel
def _grow_alone(work: _Work, limits: Limits, gradients: Gradients) -> None:
    more, only = True, np.intp(0)
    while more:
        _tally_shard(work, limits, gradients, only)
        _search_group(work, limits, only)
        more = _next_batch(work, limits)


@inner_kernel
def _smaller(nodes: Array, child: int) -> int:
    return child + (nodes[child + 1]["totals"][COUNT] < nodes[child]["totals"][COUNT])


@inner_kernel
def _may_split(nodes: Array, node: int, limits: Limits) -> bool:
    return nodes[node]["depth"] < limits.max_depth and nodes[node]["totals"][COUNT] >= limits.min_split


@outer_kernel
def _tally_shard(work: _Work, limits: Limits, gradients: Gradients, shard: int) -> None:
    ranges, rows, n = work.ranges[shard], work.rows, len(work.rows)
    for place in range(max(work.counts[_BATCH], 1)):
        if work.counts[_BATCH]:
            split = work.nodes[work.batch[place]]
            start, stop = ranges[work.batch[place], 0], ranges[work.batch[place], 1]
            column, child = split["column"], split["child"]
            codes, is_factor = work.by_column[column], work.is_factor[column]
            middle = start + divide(rows[start:stop], codes, split, is_factor, work.spare[start:stop])
            ranges[child, 0], ranges[child, 1] = start, middle
            ranges[child + 1, 0], ranges[child + 1, 1] = middle, stop
            if not (_may_split(work.nodes, child, limits) or _may_split(work.nodes, child + 1, limits)):
                continue
            node = _smaller(work.nodes, child)
        else:
            node = 0
            ranges[0, 0], ranges[0, 1] = n * shard // len(work.ranges), n * (shard + 1) // len(work.ranges)
            for row in range(np.uint32(ranges[0, 0]), np.uint32(ranges[0, 1])):
                rows[row] = row
        table = work.tallies[shard, place]
        for row in rows[ranges[node, 0] : ranges[node, 1]]:
            if gradients.in_bag[row]:
                slope = (gradients.slopes[row] + gradients.slope_rounder) - gradients.slope_rounder
                weight = (
                    gradients.curvatures[row] + gradients.curvature_rounder
                ) - gradients.curvature_rounder
                for column in range(work.by_row.shape[1]):
                    add_tally(
                        table, 4 * (work.first_bin[column] + work.by_row[row, column]), 1.0, weight, slope
                    )


@outer_kernel
def _search_group(work: _Work, limits: Limits, group: int) -> None:
    nodes, p, groups = work.nodes, len(work.is_factor), len(work.found)
    for place in range(max(work.counts[_BATCH], 1)):
        parent = nodes[work.batch[place] if work.counts[_BATCH] else 0]
        first, count = (np.intp(parent["child"]), 2) if work.counts[_BATCH] else (0, 1)
        for slot in range(2 * place, 2 * place + 2):
            work.found[group, slot]["gain"], work.found[group, slot]["column"] = 0.0, -1
        if count == 2 and not (_may_split(nodes, first, limits) or _may_split(nodes, first + 1, limits)):
            continue
        smaller = _smaller(nodes, first) - first if count == 2 else 0
        tables = work.tables[nodes[first]["depth"]]
        for column in range(p * group // groups, p * (group + 1) // groups):
            start, stop = work.first_bin[column], work.first_bin[column + 1]
            merged = tables[2 * place + smaller, start:stop]
            for shard in range(len(work.tallies)):
                _move(work.tallies[shard, place, start:stop], merged, shard > 0)
            if count == 2:
                whole = work.tables[parent["depth"], parent["slot"], start:stop]
                _subtract(whole, merged, tables[2 * place + 1 - smaller, start:stop])
            for side in range(count):
                if count == 1 or _may_split(nodes, first + side, limits):
                    table = tables[2 * place + side, start:stop]
                    _search_column(work, limits, group, 2 * place + side, first + side, column, table)


@inner_kernel
def _move(tallies: Matrix, merged: Matrix, add: bool) -> None:
    source, target = tallies.flat, merged.flat
    for cell in range(tallies.size):
        target[cell] = source[cell] + (target[cell] if add else 0.0)
        source[cell] = 0.0


@inner_kernel
def _subtract(whole: Matrix, part: Matrix, rest: Matrix) -> None:
    for cell in range(whole.size):
        rest.flat[cell] = whole.flat[cell] - part.flat[cell]


@inner_kernel
def _search_column(
    work: _Work, limits: Limits, group: int, slot: int, node: int, column: int, table: Matrix
) -> None:
    split, order, found = work.found[group, slot], work.orders[group], np.uint64(0)
    for code in range(len(table)):
        order[found] = code
        found += np.uint64(table[code, COUNT] > 0)
    totals = split["totals"]
    for lane in range(3):
        totals[lane] = work.nodes[node]["totals"][lane] if node else 0.0
        for code in range(0 if node else len(table)):
            totals[lane] += table[code, lane]
    is_factor, sums = work.is_factor[column], work.sums[group]
    improve_split(split, column, is_factor, table, order[:found], totals[:], np.intp(1), limits, sums)


@outer_kernel
def _next_batch(work: _Work, limits: Limits) -> bool:
    """Keep the best splits of the batch's children, and give the deepest waiting nodes theirs."""
    nodes, counts = work.nodes, work.counts
    if not counts[_BATCH]:
        counts[_SIZE] = 1
    for slot in range(max(2 * counts[_BATCH], 1)):
        node = nodes[work.batch[slot // 2]]["child"] + slot % 2 if counts[_BATCH] else 0
        best = work.found[0, slot]
        for group in range(1, len(work.found)):
            if work.found[group, slot]["gain"] > best["gain"]:
                best = work.found[group, slot]
        if best["column"] >= 0 or node == 0:
            best["depth"], best["slot"] = nodes[node]["depth"], slot
            nodes[node] = best
        if best["column"] >= 0:
            work.waiting[counts[_WAITING]] = node
            counts[_WAITING] += 1
    counts[_BATCH] = 0
    while counts[_WAITING] and counts[_BATCH] < len(work.batch):
        node = work.waiting[counts[_WAITING] - 1]
        if counts[_BATCH] and nodes[node]["depth"] != nodes[work.batch[0]]["depth"]:
            break  # its children would take the tables of the deeper nodes
        work.batch[counts[_BATCH]] = node
        counts[_BATCH] += 1
        counts[_WAITING] -= 1
        _add_children(work, node)
    return counts[_BATCH] > 0


@inner_kernel
def _add_children(work: _Work, node: int) -> None:
    split, child = work.nodes[node], work.counts[_SIZE]
    left, right, column = work.nodes[child], work.nodes[child + 1], split["column"]
    split["child"], work.counts[_SIZE] = child, child + 2
    left["column"] = right["column"] = -1
    left["depth"] = right["depth"] = split["depth"] + 1
    table = work.tables[split["depth"], split["slot"], work.first_bin[column] : work.first_bin[column + 1]]
    for lane in range(3):
        total = 0.0
        for code in range(len(table)):
            total += table[code, lane] * branch_of(code, split, work.is_factor[column])
        left["totals"][lane], right["totals"][lane] = split["totals"][lane] - total, total


@outer_kernel
def _add_to_scores(work: _Work, value: Vector, scores: Vector, shard: int) -> None:
    for node in range(len(value)):
        if work.nodes[node]["column"] < 0:
            for row in work.rows[work.ranges[shard, node, 0] : work.ranges[shard, node, 1]]:
                scores[row] += value[node]
