"""Finding and applying the splits of all the open nodes at one depth, with columns shared among threads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.threads import parallel, spans
from . import columns, gains, rows, surrogates
from .cuts import search_cuts
from .nodes import Splits, starts_of
from .problem import Problem
from .subsets import MOST_LEVELS_TRIED_IN_FULL, search_levels

_TIE = 1e-12  # gains closer than this share of a node's impurity differ only by rounding
_MOST_BYTES = 4e9
_ENTRIES_WORTH_THREADS = 1 << 16
_SUBSET_STEPS = 1 << 25  # in one call of a kernel
_NO_ROUTES = (np.empty(0, np.int32), np.empty(0, np.int16))


@dataclass(frozen=True)
class Frontier:
    """Nodes waiting to be split: their slots, and their statistics as the searches read them."""

    start: Indices
    stop: Indices
    totals: Matrix
    weight: Vector
    impurity: Vector

    def take(self, chosen: Indices) -> "Frontier":
        return Frontier(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class Found:
    """Splits, the node of the frontier that each belongs to, and what each adds to importance."""

    splits: Splits
    nodes: Indices
    cuts: Indices  # in the split's column, the place of the first entry above the threshold
    gain: Vector


class _Candidates:
    """The best split of each column at each node, as a search fills it in."""

    def __init__(self, columns: int, nodes: int) -> None:
        self.scores = np.full((columns, nodes), -np.inf)
        self.cuts = np.ones((columns, nodes), np.intp)
        self.flips = np.zeros((columns, nodes), np.bool_)

    def best(self, tie: Vector) -> Indices:
        return (self.scores >= self.scores.max(axis=0) - tie).argmax(axis=0)


class Splitter:
    """The sorted columns and the by-slot arrays of the trees being grown."""

    def __init__(self, problem: Problem, entries: Array, origin: Indices) -> None:
        self.problem, self.entries, self.origin = problem, entries, origin
        p, n = entries.shape
        self.target, self.vote = np.empty(n), np.empty(n)
        self.weight = np.empty(n if len(problem.split_weights) else 0)
        self.branch, self.moved = np.empty(n, np.int16), np.empty(n, np.uint32)
        self.groups = columns.column_groups(p, n)
        is_factor = problem.level_counts > 0
        numeric, factors = np.flatnonzero(~is_factor), np.flatnonzero(is_factor)
        self.numeric = [numeric[group] for group in columns.column_groups(len(numeric), n)]
        self.factors = [factors[group] for group in columns.column_groups(len(factors), 8 * n)]
        gini = gains.TWO_CLASSES if problem.classes == 2 else gains.GINI
        self.criterion = (
            gains.ENTROPY if problem.growth.entropy else gini if problem.classes else gains.SQUARES
        )
        self.bytes = 0

    def summarise(self, start: Indices, stop: Indices) -> tuple[Frontier, Matrix]:
        """The nodes in these ranges, and the weight of each class in each, or else its mean."""
        problem, centred = self.problem, self.criterion <= gains.TWO_CLASSES
        sums, moments = np.zeros((len(start), problem.classes)), np.zeros((len(start), 4 if centred else 1))
        rows.summarise(
            self.origin,
            start,
            stop,
            problem.y,
            problem.split_weights,
            sums,
            moments,
            self.target,
            self.weight,
        )
        weight = moments[:, 0]
        if centred:
            frontier = Frontier(start, stop, moments[:, 2:3], weight, moments[:, 3])
            return frontier, sums if problem.classes else moments[:, 1:2]
        pairs = (sums * (sums.sum(axis=1, keepdims=True) - sums)).sum(axis=1)
        return Frontier(start, stop, sums, weight, pairs / np.where(weight > 0, weight, 1)), sums

    def best_splits(self, nodes: Frontier) -> Found:
        """The best split of each node that has one. ID3 takes it even if it gains nothing."""
        growth, levels = self.problem.growth, self.problem.level_counts
        table, tie = _Candidates(len(levels), len(nodes.start)), _TIE * nodes.impurity
        floor = -nodes.impurity if growth.id3 else tie
        shared = (floor, tie, self.target, self.weight, self.criterion, growth.min_bucket)

        def by_cuts(piece: Indices) -> None:
            search_cuts(
                self.entries, piece, nodes.start, nodes.stop, nodes.totals, nodes.weight, *shared,
                table.scores, table.cuts, table.flips,
            )  # fmt: skip

        def by_levels(column: Indices, node: Indices, route_start: Indices, routes: Indices) -> None:
            search_levels(
                self.entries, column, node, nodes.start, nodes.stop, nodes.totals.shape[1], *shared,
                growth.id3, int(levels.max()), table.scores, route_start, routes,
            )  # fmt: skip

        def every_level(column: Indices, node: Indices, route_start: Indices, routes: Indices) -> None:
            routes[:] = np.arange(len(routes)) - np.repeat(route_start, levels[column])

        everywhere = np.arange(len(nodes.start))
        self._search(everywhere, by_cuts, by_levels)
        column = table.best(tie)
        node = np.flatnonzero(table.scores[column, everywhere] > -np.inf)
        if growth.id3:
            table.flips[:] = False
        gain = np.maximum(table.scores[column[node], node], 0) * (1 + (self.criterion == gains.TWO_CLASSES))
        return self._found(table, column[node], node, gain, every_level if growth.id3 else by_levels)

    def best_surrogates(self, nodes: Frontier, own: Found, sides: Matrix, wanted: Mask) -> Found:
        """For `wanted` nodes, the splits that imitate their own better than the majority, best first."""
        table, asked = _Candidates(len(self.entries), len(wanted)), np.flatnonzero(wanted)
        shared = (nodes.start, nodes.stop, self.vote, sides, table.scores)

        def by_cuts(piece: Indices) -> None:
            surrogates.imitate_by_cuts(self.entries, piece, asked, *shared, table.cuts, table.flips)

        def by_levels(column: Indices, node: Indices, route_start: Indices, routes: Indices) -> None:
            surrogates.imitate_by_levels(self.entries, column, node, *shared, route_start, routes)

        self._search(asked, by_cuts, by_levels)
        table.scores[own.splits.column, np.arange(len(wanted))] = -np.inf
        adjusted = (table.scores - sides.max(axis=1)) / sides.min(axis=1)
        # Rounding makes equal agreements equal, so that the earlier column comes first.
        ranking = np.argsort(-adjusted.T.round(10), axis=1, kind="stable")[
            :, : self.problem.growth.max_surrogate
        ]
        node, place = np.nonzero(adjusted[ranking, np.arange(len(wanted))[:, None]] > 1e-10)
        column, node = ranking[node, place], np.ascontiguousarray(node)
        return self._found(table, column, node, own.gain[node] * adjusted[column, node], by_levels)

    def ask(self, nodes: Frontier, found: Found, chosen: Indices) -> None:
        """Set each row's branch by the last of the `chosen` splits of its node that has an answer."""
        splits = found.splits
        rows.ask(
            self.entries, chosen, found.nodes, nodes.start, nodes.stop, splits.column, found.cuts,
            splits.flipped, splits.route_start, splits.routes, self.branch,
        )  # fmt: skip

    def has_gaps(self, nodes: Frontier, column: Indices) -> Mask:
        return self.entries[column, nodes.stop - 1] >> 32 == columns.MISSING

    def poll(self, nodes: Frontier, branches: int) -> Matrix:
        """The weight that each node sends down each branch, so far."""
        sides = np.zeros((len(nodes.start), branches))
        rows.poll(self.origin, nodes.start, nodes.stop, self.problem.weights, self.branch, self.vote, sides)
        return sides

    def regroup(self, nodes: Frontier, first_child: Indices, majority: Indices) -> tuple[Indices, Indices]:
        """Move the rows to their children, and return where those start and stop."""
        start, stop = np.zeros(first_child[-1], np.intp), np.zeros(first_child[-1], np.intp)
        rows.regroup(
            self.origin, nodes.start, nodes.stop, first_child, majority, self.branch, self.moved, start, stop
        )
        return start, stop

    def partition(self, nodes: Frontier, first_child: Indices, children: Frontier, is_open: Mask) -> None:
        """Bring the sorted columns into line with `regroup`, wherever a child is still open."""
        family = (first_child, children.start, children.stop, is_open, nodes.start, nodes.stop)
        parallel(
            lambda group: columns.partition(self.entries[group], *family, self.branch, self.moved),
            self.groups,
        )

    def reserve(self, size: int) -> None:
        self.bytes += size
        if self.bytes > _MOST_BYTES:
            raise DiglotError(
                f"This tree would take over {_MOST_BYTES / 1e9:g} GB. Raise `cp` or `min_split`, lower "
                "`max_depth`, or merge rare levels and classes."
            )

    def _search(self, nodes: Indices, by_cuts: Callable[..., None], by_levels: Callable[..., None]) -> None:
        # With many classes, trying every subset is slow however few rows a node has.
        batch = max(_SUBSET_STEPS // ((self.problem.classes + 1) << MOST_LEVELS_TRIED_IN_FULL), 1)
        tasks = [partial(by_cuts, piece) for piece in self.numeric]
        for piece in self.factors:
            column, node = piece.repeat(len(nodes)), np.tile(nodes, len(piece))
            tasks += [
                partial(by_levels, column[part], node[part], *_NO_ROUTES) for part in spans(len(node), batch)
            ]
        if self.entries.size > _ENTRIES_WORTH_THREADS:
            parallel(call, tasks)
        else:
            for task in tasks:
                task()

    def _found(
        self, table: _Candidates, column: Indices, node: Indices, gain: Vector, route: Callable[..., None]
    ) -> Found:
        """The chosen candidates as splits. A factor's subset is found again, since few are ever needed."""
        cuts, lengths = table.cuts[column, node], self.problem.level_counts[column]
        self.reserve(20 * int(lengths.sum()))  # with the indices that will put them in order
        route_start = starts_of(lengths)
        routes, by_levels = np.full(route_start[-1], -1, np.int16), lengths > 0
        threshold, cut = np.zeros(len(column)), np.flatnonzero(lengths == 0)
        if len(routes):
            route(column[by_levels], node[by_levels], route_start[:-1][by_levels], routes)
        slots = self.entries[column[cut], cuts[cut] - np.array([[1], [0]])] & columns.SLOT
        below, above = self.problem.X[self.origin[slots], column[cut]]
        middle = below / 2 + above / 2
        threshold[cut] = np.where(middle > below, middle, above)  # neighbouring doubles have no midpoint
        splits = Splits(column.astype(np.int32), threshold, table.flips[column, node], route_start, routes)
        return Found(splits, node, cuts, gain)
