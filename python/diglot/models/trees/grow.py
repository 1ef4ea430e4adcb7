"""Growing trees: threads share the columns of each large node, and then take whole subtrees."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...messages import DiglotError, Progress
from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.threads import checkpoint, parallel, spans, workers
from . import steps
from .columns import column_groups, select_rows
from .complexity import collapse_points
from .ledger import Ledger
from .nodes import Nodes, Splits, runs, starts_of
from .problem import Problem
from .state import Slots

ALL_ROWS = -1  # in place of a fold to leave out
_MOST_BYTES = 4e9
# Work is counted in entries.
_WORTH_A_THREAD = 1 << 15
_WORTH_SHARING = 1 << 18  # of one node
_SUBTREES = 32  # about this many keep the threads busy to the end


@dataclass(frozen=True)
class Grown:
    """Trees not yet pruned. Tree i is rooted at node i."""

    nodes: Nodes
    records: Array  # by node, as `state.NODE`
    worth: Vector  # by node: the price per leaf at which it collapses
    gain: Vector  # by split
    root_risk: float  # of all the rows


def grow(
    problem: Problem, folds: Indices | None, left_out: list[int], root_risk: float | None, progress: Progress
) -> Grown:
    """A tree without each of the folds `left_out`. With no folds, it uses up the sorted columns.

    `root_risk` is None if the first tree has ALL_ROWS, and so supplies it.
    """
    slots, bounds = _stacked(problem, folds, left_out)
    count, spent = len(left_out), [0]

    def spend(splits: int, size: int) -> None:
        progress.advance(splits)
        spent[0] += size
        if spent[0] > _MOST_BYTES:
            raise DiglotError(
                f"This tree would take over {_MOST_BYTES / 1e9:g} GB. Raise `cp` or `min_split`, lower "
                "`max_depth`, or merge rare levels and classes."
            )

    ledger = Ledger(problem, slots, count, spend)
    roots, scratch = ledger.book.nodes[:count], ledger.scratch(len(problem.y))
    roots["start"], roots["stop"], roots["tree"] = bounds[:-1], bounds[1:], np.arange(count)
    roots["parent"], roots["price"], roots["hope"], roots["is_final"][0] = (
        -1,
        -np.inf,
        np.inf,
        root_risk is None,
    )
    ledger.step(steps.PLANT, 0, scratch, slice(0, count))
    root_risk = float(roots["risk"][0]) if root_risk is None else root_risk
    roots["price"] = problem.growth.cp * root_risk * (roots["weight"] / problem.total_weight)
    if slots.entries.size < 2 * _WORTH_A_THREAD:
        ledger.grow_subtrees(list(range(count)), scratch)
    else:
        with workers():
            _grow_on_threads(problem, ledger, count)
    return _assembled(problem, ledger, count, root_risk)


def _stacked(problem: Problem, folds: Indices | None, left_out: list[int]) -> tuple[Slots, Indices]:
    """Each tree's rows in a range of slots of their own, and the bounds of those ranges."""
    entries = stack = problem.entries
    p, n = entries.shape
    if folds is None:
        origin, bounds = np.arange(n, dtype=np.uint32), np.array([0, n])
    else:
        inside = folds != np.array(left_out)[:, None]
        origin, bounds = inside.nonzero()[1].astype(np.uint32), starts_of(inside.sum(axis=1))
        stack, places = np.empty((p, len(origin)), np.int64), np.full(inside.shape, -1, np.int32)
        places[inside] = np.arange(len(origin))
        parallel(
            lambda group: select_rows(entries[group], places, stack[group]), column_groups(p, len(origin))
        )
    size = len(origin)
    target, weight, vote = np.empty(size), np.empty(size if len(problem.split_weights) else 0), np.empty(size)
    return Slots(
        stack, origin, target, weight, vote, np.empty(size, np.int16), np.empty(size, np.uint32)
    ), bounds


def _grow_on_threads(problem: Problem, ledger: Ledger, roots: int) -> None:
    largest = max(ledger.slots.entries.size // _SUBTREES, _WORTH_SHARING)
    waiting, subtrees = list(range(roots)), []
    while waiting:
        node = waiting.pop()
        record = ledger.book.nodes[node]
        rows = int(record["stop"] - record["start"])
        if not record["is_open"]:
            continue
        # A kernel cannot pause within a node, so one with very many subsets to try is shared too.
        work = rows * ledger.columns + ledger.task.subset_steps // 64
        if work > largest:
            waiting += _split_on_threads(ledger, node, rows, work)
        else:
            subtrees.append((rows, node))
    subtrees.sort(reverse=True)
    batches: list[list[int]] = []
    work = _WORTH_A_THREAD
    for rows, node in subtrees:
        if work >= _WORTH_A_THREAD:
            batches, work = [*batches, []], 0
        batches[-1].append(node)
        work += rows * ledger.columns

    def grow_batch(nodes: list[int]) -> tuple[list[int], Ledger]:
        offshoot = ledger.offshoot(problem, nodes)
        offshoot.grow_subtrees(list(range(len(nodes))), offshoot.scratch(subtrees[0][0]))
        return nodes, offshoot

    ledger.graft(parallel(grow_batch, batches))


def _split_on_threads(ledger: Ledger, node: int, rows: int, work: int) -> range:
    """Split one node, if it has a split, and return its children."""
    columns = ledger.columns
    groups = spans(columns, max(columns * min(work // 4, 1 << 20) // work, 1))

    def take(step: int, span: slice = slice(0, columns)) -> None:
        ledger.step(step, node, ledger.scratch(rows), span)

    record = ledger.book.nodes[node]
    parallel(partial(take, steps.SEARCH), groups)
    take(steps.CHOOSE)
    if record["wants_surrogates"]:
        parallel(partial(take, steps.IMITATE), groups)
    take(steps.DIVIDE)
    children = range(record["child"], record["child"] + record["fanout"])
    if ledger.book.nodes["is_open"][children.start : children.stop].any():
        parallel(partial(take, steps.PARTITION), groups)
    ledger.settle()
    checkpoint()
    return children


def _assembled(problem: Problem, ledger: Ledger, roots: int, root_risk: float) -> Grown:
    book = ledger.book
    count, splits, routes = book.used.tolist()
    records, found = book.nodes[:count], book.splits[:splits]
    column, counts = found["column"], records["splits"]
    lengths, order = problem.level_counts[column], runs(records["first_split"], counts)
    threshold = _midpoints(problem.X, found)
    if routes:
        threshold[lengths > 0] = 0
    nodes = Nodes(
        np.arange(roots, dtype=np.int32),
        records["child"],
        records["missing"],
        problem.values(book.sums[:count]),
        starts_of(counts),
        Splits(column, threshold, found["flipped"], starts_of(lengths), book.routes[:routes]).take(order),
    )
    parts = (records[name].copy() for name in ("parent", "child", "fanout", "risk", "price"))
    return Grown(nodes, records, collapse_points(*parts), found["gain"][order], root_risk)


def _midpoints(X: Matrix, found: Array) -> Vector:
    below, above = X[found["below"], found["column"]], X[found["above"], found["column"]]
    middle = below / 2 + above / 2
    return np.where(middle > below, middle, above)  # neighbouring doubles have no midpoint
