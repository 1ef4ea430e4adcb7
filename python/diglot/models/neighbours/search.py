"""Exact search: each query's nearest rows, with all that tie with the last of them. It knows no votes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Indices, Mask, Matrix
from ...numeric.compiled import kernel
from ...numeric.threads import parallel, spans
from .groups import Groups, first_copies, grouped, repeats_matter
from .indexes import Index, Pairwise, Precomputed, Scan
from .metrics import Space, too_far

Outcome = TypeVar("Outcome")
_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Neighbourhoods:
    """The nearest groups of identical rows, nearest first, for some of the queries.

    Each line holds every group that was asked for, and may go on to farther ones.
    """

    queries: Indices  # (m,) positions among all the queries
    distances: Matrix  # (m, width)
    members: Indices  # (m, width) positions in `Search.groups`


class Search:
    """An index of `points`, which `space` has placed. A group's rows are equal, as are their `labels`.

    With `scan` nothing is built that would take longer than measuring every point a few times.
    """

    def __init__(self, space: Space, points: Matrix, labels: Indices, scan: bool) -> None:
        self.space = space
        if space.metric != "precomputed" and repeats_matter(points, labels):
            firsts = first_copies(points, labels)
            leaders = np.flatnonzero(firsts == np.arange(len(firsts)))
            self.index = _index_for(space, points if len(leaders) == len(points) else points[leaders], scan)
            self.groups = grouped(firsts, leaders[self.index.order])
        else:
            self.index = _index_for(space, points, scan)
            self.groups = Groups(self.index.order, np.ones(len(points), np.intp))

    def visit(
        self, queries: Matrix, k: int, slack: float, use: Callable[[Neighbourhoods], Outcome], room: int = 0
    ) -> list[Outcome]:
        """Find the rows within `slack` times the distance of the k-th nearest, and hand them to `use`.

        It is called on threads, with batches small enough for `room` numbers of its own per query. It
        meets each placed query once, unless that has NaN. A query whose ties outnumber the table is
        searched again with a wider one.
        """
        if len(queries) == 0:
            return []
        waiting = self.index.arranged(queries)
        if np.isnan(queries.min()):
            waiting = waiting[~np.isnan(queries).any(axis=1)[waiting]]
        outcomes: list[Outcome] = []
        width = k + self.index.spare
        with Progress("Finding neighbours", total=len(waiting)) as progress:

            def answer(batch: Indices, width: int) -> tuple[list[Outcome], Indices]:
                found, settled = self._nearest(queries, batch, k, slack, width)
                progress.advance(len(found.queries))
                return [use(found)] if len(found.queries) else [], batch[~settled]

            while len(waiting):
                width = min(width, len(self.index.order))
                size = max(min(self.index.batch(width), _BATCH_CELLS // max(width, room)), 1)
                batches = [waiting[part] for part in spans(len(waiting), size)]
                work = partial(answer, width=width)
                answers = parallel(work, batches) if self.index.threaded else list(map(work, batches))
                outcomes += [outcome for used, _ in answers for outcome in used]
                waiting, width = np.concatenate([unsettled for _, unsettled in answers]), 4 * width + 8
        return outcomes

    def _nearest(
        self, queries: Matrix, batch: Indices, k: int, slack: float, width: int
    ) -> tuple[Neighbourhoods, Mask]:
        measures, members = self.index.nearest(queries.take(batch, axis=0), width)
        if measures.max() == np.inf:
            raise too_far()
        distances, settled = self.space.distances(measures, queries.shape[1]), np.ones(len(batch), np.bool_)
        if width < len(self.index.order):
            _check_reach(distances, members, self.groups.sizes, k, slack, settled)
        if not settled.all():
            batch, distances, members = batch[settled], distances[settled], members[settled]
        return Neighbourhoods(batch, distances, members), settled

    def ordered_groups(self, found: Neighbourhoods) -> tuple[Matrix, Indices]:
        """The distances and groups, with ties in row order so that sums round alike under every index."""
        distances, members = found.distances, found.members
        equal = distances[:, 1:] == distances[:, :-1]
        if equal.any():
            tied = equal.any(axis=1)
            order = np.lexsort((self.groups.rows[self.groups.starts[members[tied]]], distances[tied]))
            members[tied] = np.take_along_axis(members[tied], order, axis=1)
        return distances, members

    def first_rows(self, found: Neighbourhoods, k: int) -> tuple[Matrix, Indices]:
        """The distances and numbers of exactly k rows. At equal distance the earlier row comes first."""
        distances, rows = np.empty((len(found.queries), k)), np.empty((len(found.queries), k), np.intp)
        _merge_rows(found.distances, found.members, self.groups.starts, self.groups.rows, distances, rows)
        return distances, rows


def _index_for(space: Space, points: Matrix, scan: bool) -> Index:
    n, p = points.shape
    if callable(space.metric):
        return Pairwise(points, space.metric)
    if space.metric == "precomputed":
        return Precomputed(n)
    if scan:
        return Scan(points, space.power)
    # A tree prunes well only if there are enough points to split every column a few times.
    if n >= 256 and np.log2(n) >= 1.8 * p and space.metric != "hamming":
        from .tree import Tree

        return Tree(points, space.power)
    if space.power == 2 and n >= 2048 and p >= 8:
        from .cells import Cells

        return Cells(points)
    return Scan(points, space.power)


@kernel
def _check_reach(
    distances: Matrix, members: Indices, sizes: Indices, k: int, slack: float, settled: Mask
) -> None:
    """A line is settled if it ends beyond the ties of its k-th row. Clears the others' flags."""
    for i in range(len(distances)):
        if distances[i, -1] > distances[i, k - 1] * slack:
            continue  # whatever the groups' sizes
        at, rows = 0, sizes[members[i, 0]]
        while rows < k:
            at += 1
            rows += sizes[members[i, at]]
        settled[i] = distances[i, -1] > distances[i, at] * slack


@kernel
def _merge_rows(
    distances: Matrix,
    members: Indices,
    starts: Indices,
    rows: Indices,
    row_distances: Matrix,
    chosen: Indices,
) -> None:
    width = distances.shape[1]
    cursors = np.empty(width, np.intp)
    for i in range(len(distances)):
        for at in range(width):
            cursors[at] = starts[members[i, at]]
        first = 0
        for place in range(chosen.shape[1]):
            while cursors[first] == starts[members[i, first] + 1]:
                first += 1
            earliest = first
            for at in range(first + 1, width):
                if distances[i, at] > distances[i, first]:
                    break
                if cursors[at] < starts[members[i, at] + 1] and rows[cursors[at]] < rows[cursors[earliest]]:
                    earliest = at
            row_distances[i, place], chosen[i, place] = distances[i, first], rows[cursors[earliest]]
            cursors[earliest] += 1
