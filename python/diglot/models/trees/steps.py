"""The compiled steps that split a node.

A small node takes them all in one call, and so does the whole of its subtree. A large one takes them one
at a time, so that threads can share the columns in the three steps that read every column.
"""

from typing import Any

import numpy as np

from .columns import MISSING, SLOT, partition
from .cuts import search_cuts
from .gains import SQUARES, TWO_CLASSES
from .kernels import helper_kernel, keep_small, outer_kernel, pasted_kernel
from .rows import ask, choose_class, poll, regroup, summarise
from .state import NODES, ROUTES, SPLITS, Book, Scratch, Slots, Task
from .subsets import (
    MOST_LEVELS_TRIED_IN_FULL,
    ascending,
    best_subset,
    information,
    order_levels,
    tally_levels,
)
from .surrogates import imitate_by_cut, imitate_by_levels

SEARCH, CHOOSE, IMITATE, DIVIDE, PARTITION, PLANT = (1 << bit for bit in range(6))
SUBTREE = SEARCH | CHOOSE | IMITATE | DIVIDE | PARTITION
_TIE = 1e-12  # gains closer than this share of a node's impurity differ only by rounding
_ENTRIES_PER_CALL = 1 << 23  # about a tenth of a second


@outer_kernel
def advance(
    task: Task, slots: Slots, book: Book, scratch: Scratch, steps: int, at: int, first: int, end: int
) -> int:
    """Take one step at a node, on columns first:end. PLANT instead describes the roots first:end.

    SUBTREE carries on, depth first, until it is time to pause or the book is full. It returns the node
    to resume at, or -1.
    """
    keep_small()
    used, limit, work = book.used, book.limit, 0
    while at >= 0 and work < _ENTRIES_PER_CALL:
        node = book.nodes[at]
        is_full = used[NODES] > limit[NODES] or used[SPLITS] > limit[SPLITS] or used[ROUTES] > limit[ROUTES]
        if is_full and steps == SUBTREE:
            break
        if node["is_open"]:
            work += (node["stop"] - node["start"]) * (end - first) + task.subset_steps
            if steps & SEARCH:
                _search(node, book.sums[at], first, end, task, slots, book, scratch)
            if steps & CHOOSE:
                _choose(node, task, slots, book, scratch)
        if steps & IMITATE and node["wants_surrogates"]:
            _imitate(node, first, end, task, slots, book)
        if steps & DIVIDE and node["fanout"]:
            _divide(at, task, slots, book, scratch)
        child, last = (first, end) if steps == PLANT else (node["child"], node["child"] + node["fanout"])
        goes_on = False
        for new in range(child, last):
            if steps & (DIVIDE | PLANT):
                _describe(new, task, slots, book, scratch)
            goes_on |= book.nodes[new]["is_open"]
        for column in range(first, end if steps & PARTITION and goes_on else first):
            own, children = slots.entries[column, node["start"] : node["stop"]], book.nodes[child:last]
            partition(
                own, node["start"], children, slots.branch, slots.moved, scratch.spare, scratch.orders[0]
            )
        at = -1 if steps != SUBTREE else child if node["fanout"] else node["after"]
    return at


@pasted_kernel
def _search(
    node: Any, sums: Any, first: int, end: int, task: Task, slots: Slots, book: Book, scratch: Scratch
) -> None:
    """Find each column's best split, where that beats the earlier columns'. ID3's need gain nothing."""
    criterion, least, tie = task.criterion, task.min_bucket, _TIE * node["impurity"]
    bar, target, weight = -node["impurity"] if task.id3 else tie, slots.target, slots.weight
    total = scratch.by_class[0, : len(sums) if criterion > TWO_CLASSES else 1]
    left, by_level = scratch.by_class[1], scratch.level_sums
    for column in range(first, end):
        own, found = slots.entries[column, node["start"] : node["stop"]], book.candidates[column]
        routes = book.candidate_routes[task.first_level[column] : task.first_level[column + 1]]
        found["score"], found["flipped"] = -np.inf, False
        if len(routes) == 0:
            search_cuts(own, node, sums, target, weight, criterion, least, bar, tie, scratch.by_class, found)
        else:
            levels = scratch.levels[: tally_levels(own, target, weight, scratch.levels, by_level, total)]
            count, order = len(levels), scratch.orders[0, :0]
            if count < 2:
                continue
            if task.id3:
                found["score"] = information(levels, by_level, total, least, bar)
            else:
                if len(total) <= 2 or count > MOST_LEVELS_TRIED_IN_FULL:
                    order_levels(levels, by_level, total, criterion, scratch.keys, left, scratch.spare)
                    order = scratch.orders[ascending(scratch.keys[:count], scratch.orders), :count]
                found["score"] = best_subset(
                    levels, by_level, total, order, criterion, least, bar, tie, left, routes
                )
        bar = max(bar, found["score"] + tie)


@helper_kernel
def _choose(node: Any, task: Task, slots: Slots, book: Book, scratch: Scratch) -> None:
    """Take the best split, if there is one, and give a branch to each row that it can place."""
    keep_small()
    best, column = -np.inf, 0
    for found in book.candidates:
        best = max(best, found["score"])
    if best == -np.inf:
        return
    while book.candidates[column]["score"] < best - _TIE * node["impurity"]:
        column += 1
    found, levels = book.candidates[column], task.first_level[column + 1] - task.first_level[column]
    node["first_split"], node["fanout"] = book.used[SPLITS], max(levels if task.id3 else 0, 2)
    if task.id3:
        found["flipped"] = False
        for level in range(levels):
            book.candidate_routes[task.first_level[column] + level] = level
    for slot in range(np.uint64(node["start"]), np.uint64(node["stop"])):
        slots.branch[slot] = -1
    gain = max(found["score"], 0.0) * (1 + (task.criterion == TWO_CLASSES))
    _keep(node, column, gain, task, slots, book)
    # A cross-validation tree is never shown, so it needs surrogates only where they could be used.
    # Without any, rpart takes training rows with a gap no further.
    node["wants_surrogates"] = task.max_surrogate > 0 and (node["is_final"] or task.may_lack[column])
    if task.id3 or node["wants_surrogates"]:
        sides, heaviest = scratch.keys[: node["fanout"]], 0
        poll(node, slots.origin, task.weights, slots.branch, slots.vote, sides)
        for way in range(len(sides)):
            heaviest = way if sides[way] > sides[heaviest] else heaviest
        node["missing"] = heaviest if task.id3 or abs(sides[0] - sides[1]) > 1e-12 * sides[0] else -1


@helper_kernel
def _keep(node: Any, column: int, gain: float, task: Task, slots: Slots, book: Book) -> None:
    """Add a column's candidate to the node's splits, and put it to the rows that the earlier ones left."""
    keep_small()
    own, found = slots.entries[column, node["start"] : node["stop"]], book.candidates[column]
    routes = book.candidate_routes[task.first_level[column] : task.first_level[column + 1]]
    split, used = book.splits[book.used[SPLITS]], book.used
    split["column"], split["gain"], split["flipped"] = column, gain, found["flipped"]
    if len(routes) == 0:
        split["below"] = slots.origin[own[found["cut"] - 1] & SLOT]
        split["above"] = slots.origin[own[found["cut"]] & SLOT]
    for level in range(len(routes)):
        book.routes[used[ROUTES] + level] = routes[level]
    own_column = book.splits[node["first_split"]]["column"]
    if node["splits"] == 0 or slots.entries[own_column, node["stop"] - 1] >> 32 == MISSING:
        ask(own, found, routes, slots.branch)
    used[SPLITS] += 1
    used[ROUTES] += len(routes)
    node["splits"] += 1


@pasted_kernel
def _imitate(node: Any, first: int, end: int, task: Task, slots: Slots, book: Book) -> None:
    for column in range(first, end):
        own, found = slots.entries[column, node["start"] : node["stop"]], book.candidates[column]
        routes = book.candidate_routes[task.first_level[column] : task.first_level[column + 1]]
        found["score"], found["flipped"] = -np.inf, False
        if column == book.splits[node["first_split"]]["column"]:
            continue
        if len(routes):
            found["score"] = imitate_by_levels(own, node, slots.vote, routes)
        else:
            imitate_by_cut(own, node, slots.vote, found)


@helper_kernel
def _divide(at: int, task: Task, slots: Slots, book: Book, scratch: Scratch) -> None:
    """Keep the surrogates that do better than the majority, best first, and move the rows to new children."""
    keep_small()
    node, child = book.nodes[at], book.used[NODES]
    if node["wants_surrogates"]:
        keys, own_gain = scratch.keys[: len(book.candidates)], book.splits[node["first_split"]]["gain"]
        for column in range(len(keys)):
            keys[column] = -max(book.candidates[column]["score"], 0.0)
        for column in scratch.orders[ascending(keys, scratch.orders), : min(len(keys), task.max_surrogate)]:
            adjusted = (-keys[column] - max(node["first"], node["second"])) / min(
                node["first"], node["second"]
            )
            if adjusted > 1e-10:
                _keep(node, column, own_gain * adjusted, task, slots, book)
    children = book.nodes[child : child + node["fanout"]]
    node["child"], book.used[NODES] = child, child + len(children)
    regroup(node, children, slots.origin, slots.branch, slots.moved, scratch.spare)
    for way, new in enumerate(children):
        new["parent"], new["tree"], new["depth"] = at, node["tree"], node["depth"] + 1
        new["after"] = child + way + 1 if way + 1 < len(children) else node["after"]
        # No subtree saves more than its risk, and each split above it has had to be paid for.
        new["price"], new["hope"] = node["price"], node["hope"] - node["price"]
        new["is_final"] = node["is_final"]
    if task.id3:
        return
    # As in rpart, a new row that no split places joins the child of more rows, not more weight. A held-out
    # row follows the weight, and goes right between equal sides.
    if node["is_final"] or task.max_surrogate == 0:
        lead = children[1]["stop"] - 2 * children[1]["start"] + children[0]["start"]
        node["missing"] = -1 if lead == 0 else int(lead > 0)
    if node["missing"] < 0 and not node["is_final"]:
        node["missing"] = 1


@pasted_kernel
def _describe(at: int, task: Task, slots: Slots, book: Book, scratch: Scratch) -> None:
    """Fill in a new node as a leaf, and say whether it is open to be split."""
    node, sums = book.nodes[at], book.sums[at]
    rows, node["missing"] = node["stop"] - node["start"], -1
    if rows == 0:  # an ID3 branch that no row takes answers as its parent does
        node["label"] = book.nodes[node["parent"]]["label"]
        for k in range(len(sums)):
            sums[k] = book.sums[node["parent"], k]
        return
    summarise(
        node, sums, slots.origin, task.y, task.split_weights, task.criterion, slots.target, slots.weight
    )
    if task.criterion != SQUARES:
        choose_class(node, sums, task.by_class, task.loss, scratch.by_class[0])
    node["hope"] = min(node["hope"], node["risk"])
    has_room = rows >= task.min_split and node["depth"] < task.max_depth
    node["is_open"] = has_room and node["impurity"] > 0 and node["hope"] > node["price"]
