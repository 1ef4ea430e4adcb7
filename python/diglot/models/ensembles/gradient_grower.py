"""Grows one tree at a time from gradients, best split first, sharing the larger steps among threads.

A split takes two steps. Each shard of the rows is divided, and tallied for the smaller child. Then each
group of columns merges the shards' tallies, subtracts them from the parent's to get the larger child's,
and searches both. Gradients are rounded so that all their sums are exact, and the tree is therefore
the same however the work is shared.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import prefetch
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

# A node's histogram is tables[table], and `totals` is its sum over any one column's bins.
_PLACE = [("depth", np.int32), ("table", np.int32), ("totals", np.float64, 3)]
_NODE = np.dtype([*SPLIT_FIELDS, *_PLACE], align=True)
# `first` and `count` give the nodes being searched: the root, or the children of `parent`.
_STATE = np.dtype([(name, np.intp) for name in ("parent", "first", "count", "waiting", "free", "shards")])
_PLANT, _TALLY, _SEARCH, _CHOOSE, _FINISHED = range(5)

_CELLS_PER_SHARD = 1 << 17  # less than this is done before another thread has woken
_BINS_PER_GROUP = 1 << 14  # likewise
_CELLS_PER_CALL = 1 << 27  # about a tenth of a second
_AHEAD = 12  # rows whose memory is on its way
_MOST_BINS = 1 << 28  # in all the histograms: 8 GB


class Gradients(NamedTuple):
    slopes: Vector  # each row's negative gradient, weighted
    curvatures: Vector
    in_bag: Mask  # the other rows are only carried along to their leaves
    slope_rounder: float
    curvature_rounder: float


def rounder(bound: float) -> float:
    """(x + rounder) - rounder is x on a grid where sums are exact, if all |x| sum to at most `bound`."""
    return math.ldexp(3.0, math.frexp(bound)[1])


class _Work(NamedTuple):
    by_column: Indices
    by_row: Indices
    is_factor: Mask
    first_bin: Indices  # (p + 1,): where each column starts in a histogram
    best_first: bool
    rows: Indices
    spare: Indices
    ranges: Indices  # (shards, nodes, 2): each node's part of `rows`
    nodes: Array
    state: Array
    waiting: Indices  # leaves with a split to offer
    free: Indices  # tables that no waiting leaf holds
    tables: Array  # (tables, bins, 4)
    tallies: Array  # (shards - 1, bins, 4); the first shard writes straight to the table
    found: Array  # (groups, 2): each group's best split of each child
    orders: Indices
    sums: Matrix


class GradientGrower:
    def __init__(self, bins: Bins, limits: Limits, max_leaves: int) -> None:
        (p, n), first_bin = bins.codes.shape, starts_of(bins.sizes).astype(np.uint32)
        size, possible = int(first_bin[-1]), min(max(n // int(limits.min_bucket), 1), 2**limits.max_depth)
        leaves = min(max_leaves, possible)
        # When every split will be made, their order is free, and depth first holds the fewest histograms.
        best_first = leaves < possible
        tables = leaves if best_first else min(limits.max_depth + 1, leaves)
        if tables * size > _MOST_BINS:
            raise DiglotError(
                f"Growing trees this large on {p:,} columns would take {tables * size * 32e-9:.0f} GB. Lower "
                "`max_leaves`, or use fewer columns."
            )
        shards = min(n * p // _CELLS_PER_SHARD, n // (16 * BINS), thread_count())
        shards = max(shards, n * p // _CELLS_PER_CALL + 1)
        groups = max(min(size // _BINS_PER_GROUP, thread_count()), 1)
        self.limits = limits
        self.work = _Work(
            by_column=bins.codes,
            by_row=bins.codes.T.copy(),
            is_factor=bins.is_factor,
            first_bin=first_bin,
            best_first=best_first,
            rows=np.empty(n, np.uint32),
            spare=np.empty(n, np.uint32),
            ranges=np.empty((shards, 2 * leaves - 1, 2), np.intp),
            nodes=np.zeros(2 * leaves - 1, _NODE),
            state=np.zeros(1, _STATE),
            waiting=np.empty(leaves, np.intp),
            free=np.empty(tables, np.intp),
            tables=zeroed_tables(tables, size, 4),
            tallies=zeroed_tables(shards - 1, size, 4),
            found=np.zeros((groups, 2), _NODE),
            orders=np.empty((groups, BINS + 64), np.uint8),  # padded, so that threads share no cache line
            sums=np.empty((groups, BINS)),
        )

    def grow(self, gradients: Gradients, learning_rate: float, scores: Vector) -> tuple[Array, Matrix]:
        """A tree's nodes and their values, which are also added to the score of every row."""
        work, limits = self.work, self.limits
        shards, groups = range(len(work.ranges)), range(len(work.found))
        step = _advance(work, limits, gradients, _PLANT)
        while step != _FINISHED:
            if step == _TALLY:
                parallel(partial(_tally_shard, work, limits, gradients), shards)
            else:
                parallel(partial(_search_group, work, limits), groups)
            step = _advance(work, limits, gradients, step + 1)
        nodes = work.nodes[: work.state["first"][0] + work.state["count"][0]].copy()
        totals = nodes["totals"]
        steps = totals[:, SUMS] / (np.maximum(totals[:, WEIGHT], limits.min_weight) + limits.penalty)
        value = learning_rate * steps
        parallel(partial(_add_to_scores, work, value, scores), shards)
        return nodes, value[:, None]


@outer_kernel
def _advance(work: _Work, limits: Limits, gradients: Gradients, step: int) -> int:
    """Carry on from `step` until the tree is finished, or a step is worth sharing. Returns which."""
    state, nodes, cells = work.state[0], work.nodes, 0.0
    if step == _PLANT:
        _plant(work)
        step = _TALLY
    while True:
        wanted = _is_wanted(work, limits)
        if step == _TALLY:
            tallied = nodes[_smaller(work)]["totals"][COUNT] * len(work.is_factor) * wanted
            size = 2 * nodes[state["parent"]]["totals"][COUNT] + tallied
            cells += size + 8 * work.tables.shape[1]
            if cells > _CELLS_PER_CALL or (len(work.ranges) > 1 and size > 2 * _CELLS_PER_SHARD):
                state["shards"] = len(work.ranges)
                return _TALLY
            state["shards"] = 1
            for shard in range(len(work.ranges)):
                _tally_shard(work, limits, gradients, shard)
        if step <= _SEARCH and wanted:
            if state["first"] == 0:
                _total_root(work)
            if len(work.found) > 1:
                return _SEARCH
            _search_group(work, limits, np.intp(0))
        _offer_splits(work, wanted)
        if not state["waiting"] or state["first"] + state["count"] == len(nodes):
            for node in work.waiting[: state["waiting"]]:
                nodes[node]["column"] = -1
            return _FINISHED
        _split_next(work)
        step = _TALLY


@inner_kernel
def _plant(work: _Work) -> None:
    state, root = work.state[0], work.nodes[0]
    state["parent"] = state["first"] = state["waiting"] = 0
    state["count"], state["free"] = 1, len(work.free) - 1
    for place in range(state["free"]):
        work.free[place] = state["free"] - place
    root["column"], root["table"], root["totals"][COUNT] = -1, 0, len(work.rows)


@inner_kernel
def _total_root(work: _Work) -> None:
    for lane in range(3):
        total = 0.0
        for code in range(work.first_bin[1]):
            total += work.tables[0, code, lane]
            for shard in range(len(work.tallies)):
                total += work.tallies[shard, code, lane]
        work.nodes[0]["totals"][lane] = total


@inner_kernel
def _smaller(work: _Work) -> int:
    first, last = work.state[0]["first"], work.state[0]["first"] + work.state[0]["count"] - 1
    return last if work.nodes[last]["totals"][COUNT] < work.nodes[first]["totals"][COUNT] else first


@inner_kernel
def _is_wanted(work: _Work, limits: Limits) -> bool:
    """Whether the newest nodes need histograms: the root for its totals, and others if they may split."""
    first, nodes = work.state[0]["first"], work.nodes
    if first == 0:
        return True
    most = max(nodes[first]["totals"][COUNT], nodes[first + 1]["totals"][COUNT])
    return first + 2 < len(nodes) and nodes[first]["depth"] < limits.max_depth and most >= limits.min_split


@outer_kernel
def _tally_shard(work: _Work, limits: Limits, gradients: Gradients, shard: int) -> None:
    state, ranges, rows = work.state[0], work.ranges[shard], work.rows
    if state["first"]:
        split, child = work.nodes[state["parent"]], state["first"]
        start, stop = ranges[state["parent"], 0], ranges[state["parent"], 1]
        codes, is_factor = work.by_column[split["column"]], work.is_factor[split["column"]]
        middle = start + divide(rows[start:stop], codes, split, is_factor, work.spare[start:stop])
        ranges[child, 0], ranges[child, 1] = start, middle
        ranges[child + 1, 0], ranges[child + 1, 1] = middle, stop
    else:
        ranges[0, 0] = len(rows) * shard // len(work.ranges)
        ranges[0, 1] = len(rows) * (shard + 1) // len(work.ranges)
        for row in range(np.uint32(ranges[0, 0]), np.uint32(ranges[0, 1])):
            rows[row] = row
    if not _is_wanted(work, limits):
        return
    node = _smaller(work)
    table = work.tallies[shard - 1] if 0 < shard < state["shards"] else work.tables[work.nodes[node]["table"]]
    for cell in range(0 if shard else table.size):
        table.flat[cell] = 0.0
    slopes, curvatures, in_bag, slope_rounder, curvature_rounder = gradients
    start, stop = np.uint64(ranges[node, 0]), np.uint64(ranges[node, 1])
    for place in range(start, stop):
        row, coming = rows[place], np.intp(rows[min(place + np.uint64(_AHEAD), stop - np.uint64(1))])
        prefetch(work.by_row, coming * work.by_row.shape[1])
        prefetch(slopes, coming)
        prefetch(curvatures, coming)
        if in_bag[row]:
            slope = (slopes[row] + slope_rounder) - slope_rounder
            weight = (curvatures[row] + curvature_rounder) - curvature_rounder
            for column in range(work.by_row.shape[1]):
                add_tally(table, 4 * (work.first_bin[column] + work.by_row[row, column]), 1.0, weight, slope)


@outer_kernel
def _search_group(work: _Work, limits: Limits, group: Any) -> None:
    state, p, groups = work.state[0], len(work.is_factor), len(work.found)
    order, sums = work.orders[group], work.sums[group]
    for side in range(2):
        work.found[group, side]["gain"], work.found[group, side]["column"] = 0.0, -1
    for column in range(p * group // groups, p * (group + 1) // groups):
        start, stop = work.first_bin[column], work.first_bin[column + 1]
        smaller = work.tables[work.nodes[_smaller(work)]["table"], start:stop]
        for shard in range(state["shards"] - 1):
            tallies = work.tallies[shard, start:stop]
            for cell in range(smaller.size):
                smaller.flat[cell] += tallies.flat[cell]
                tallies.flat[cell] = 0.0
        larger = work.tables[work.nodes[state["parent"]]["table"], start:stop]
        for cell in range(larger.size if state["first"] else 0):
            larger.flat[cell] -= smaller.flat[cell]
        for side in range(state["count"]):
            node, found = work.nodes[state["first"] + side], np.uint64(0)
            if node["totals"][COUNT] < limits.min_split:
                continue
            table = work.tables[node["table"], start:stop]
            for code in range(len(table)):
                order[found] = code
                found += np.uint64(table[code, COUNT] > 0)
            split, is_factor, totals = work.found[group, side], work.is_factor[column], node["totals"][:]
            improve_split(split, column, is_factor, table, order[:found], totals, np.intp(1), limits, sums)


@inner_kernel
def _offer_splits(work: _Work, searched: bool) -> None:
    """Each of the newest nodes waits with its best split, or else gives up its table."""
    state = work.state[0]
    for side in range(state["count"]):
        node, best = work.nodes[state["first"] + side], work.found[0, side]
        for group in range(1, len(work.found)):
            if work.found[group, side]["gain"] > best["gain"]:
                best = work.found[group, side]
        if searched and best["column"] >= 0:
            best["depth"], best["table"] = node["depth"], node["table"]
            for lane in range(3):
                best["totals"][lane] = node["totals"][lane]
            work.nodes[state["first"] + side] = best
            work.waiting[state["waiting"]] = state["first"] + side
            state["waiting"] += 1
        else:
            work.free[state["free"]] = node["table"]
            state["free"] += 1


@inner_kernel
def _split_next(work: _Work) -> None:
    """Give a waiting leaf its children. The larger inherits its table."""
    state, nodes, waiting = work.state[0], work.nodes, work.waiting
    state["waiting"] = chosen = state["waiting"] - 1
    for place in range(state["waiting"] if work.best_first else 0):
        if nodes[waiting[place]]["gain"] > nodes[waiting[chosen]]["gain"]:
            chosen = place
    state["parent"], waiting[chosen] = waiting[chosen], waiting[state["waiting"]]
    split, child = nodes[state["parent"]], state["first"] + state["count"]
    left, right, column = nodes[child], nodes[child + 1], split["column"]
    split["child"], state["first"], state["count"] = child, child, 2
    table = work.tables[split["table"], work.first_bin[column] : work.first_bin[column + 1]]
    for lane in range(3):
        total = 0.0
        for code in range(len(table)):
            total += table[code, lane] * branch_of(code, split, work.is_factor[column])
        left["totals"][lane], right["totals"][lane] = split["totals"][lane] - total, total
    left["column"] = right["column"] = -1
    left["depth"] = right["depth"] = split["depth"] + 1
    left["table"] = right["table"] = split["table"]
    state["free"] -= 1
    nodes[_smaller(work)]["table"] = work.free[state["free"]]


@outer_kernel
def _add_to_scores(work: _Work, value: Vector, scores: Vector, shard: int) -> None:
    for node in range(len(value)):
        if work.nodes[node]["column"] < 0:
            for row in work.rows[work.ranges[shard, node, 0] : work.ranges[shard, node, 1]]:
                scores[row] += value[node]
