"""From some centres to a local optimum: Lloyd's (1982) steps, and Hartigan's (1975) moves of single rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add, methodcaller
from typing import Any, Literal, TypeVar

import numpy as np

from ....core.data import Data, Source, stacked
from ....messages import DiglotError
from ....numeric.arrays import Indices, Matrix, Vector
from ....numeric.threads import checkpoint, parallel
from .kernels import rank_moves
from .rows import Rows, Sums, block_of, rows_of
from .sample import require_squarable, sample_size

Statistic = TypeVar("Statistic")
Algorithm = Literal["hartigan", "lloyd"]
Observer = Callable[[Matrix, Vector], None]  # is shown the centres and their weights after each step
_LLOYD_STEPS = 16  # between two rounds of moves on a large table
_MOST_PASSES = 20  # of moves in such a round
_FEWEST_ROUNDS, _MOVING_WORK = 3, 8e9  # rows times clusters times columns, over all the rounds


class Table:
    """All the rows, as blocks that stay in memory. Centres are differences from their `origin`."""

    def __init__(self, blocks: list[Rows], origin: Vector) -> None:
        self.blocks, self.origin = blocks, origin

    def reduce(
        self, statistic: Callable[[Rows], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        return reduce(merge, parallel(statistic, self.blocks))


class _Partitions(Table):
    """Rows that are read afresh in each pass."""

    def __init__(self, source: Source, origin: Vector) -> None:
        super().__init__([], origin)
        self.source = source

    def reduce(
        self, statistic: Callable[[Rows], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        return self.source.reduce(partial(_of_block, statistic, self.origin), merge)


def _of_block(statistic: Callable[[Rows], Statistic], origin: Vector, block: Data) -> Statistic:
    return statistic(block_of(block, origin))


def table_of(source: Source, origin: Vector) -> Table:
    if isinstance(source, Data):
        return Table(parallel(partial(block_of, origin=origin), source.blocks()), origin)
    return _Partitions(source, origin)


class Descent:
    """One run of k-means. `centres` are the means of the clusters that `assigning` makes of the rows."""

    def __init__(self, table: Table, centres: Matrix, max_iter: int, observe: Observer | None = None) -> None:
        self.table, self.max_iter, self.observe = table, max_iter, observe
        self.centres = self.assigning = centres
        self.totals, self.steps, self.converged = np.zeros(len(centres)), 0, False
        self.rows = 0  # once a step has counted them

    def _step_to(self, centres: Matrix, totals: Vector) -> None:
        checkpoint()
        self.centres, self.totals = centres, totals.copy()
        self.steps += 1
        if self.observe is not None:
            self.observe(centres, totals)

    def lloyd(self, most: int) -> None:
        """Assign the rows and take their means, at most so many times, or until no row changes cluster."""
        self.converged = False
        for step in range(min(most, self.max_iter - self.steps)):
            self.assigning = self.centres
            while not (
                found := self.table.reduce(methodcaller("lloyd_sums", self.assigning), add)
            ).counts.all():
                self._mend(np.flatnonzero(found.counts == 0))
            means = found.means
            self.converged = step > 0 and np.array_equal(means, self.centres)
            self.rows = int(found.counts.sum())
            self._step_to(means, found.totals)
            if self.converged:
                return

    def _mend(self, empty: Indices) -> None:
        """Move the centres of empty clusters to the rows that are farthest from any."""
        merge = partial(_least_of, len(empty))
        farthest = self.table.reduce(partial(_farthest, self.assigning, len(empty)), merge)
        if not len(farthest.ranks):
            raise DiglotError("There are no rows to fit: all the weights are zero.")
        rows = rows_of(farthest.data, self.table.origin).dense(farthest.ranks.argsort(kind="stable"))
        if np.isclose(rows[0], self.assigning, 1e-12, 1e-12 * np.abs(rows[0]).max()).all(axis=1).any():
            raise DiglotError(
                f"`k` is {len(self.centres):,}, but the data has fewer distinct rows. Choose a smaller `k`."
            )
        require_squarable(-farthest.ranks.min(), varies=True)
        self.assigning = self.assigning.copy()
        self.assigning[empty[: len(rows)]] = rows

    def on_sample(self, algorithm: Algorithm, nearest: Indices | None = None) -> Indices:
        """Descend on a table of one block, and give its rows' clusters. Their `nearest` centres may be known.

        Hartigan's step, after the first, is a pass over the rows.
        """
        (rows,) = self.table.blocks
        if algorithm == "lloyd":
            self.lloyd(self.max_iter)
            return rows.nearest(self.assigning)
        labels = rows.nearest(self.centres) if nearest is None else nearest
        while not (found := rows.tally(labels, np.zeros(self.centres.shape))).counts.all():
            self._mend(np.flatnonzero(found.counts == 0))
            labels = rows.nearest(self.assigning)
        self._step_to(centres := found.means, found.totals)
        while self.steps < self.max_iter and not self.converged:
            self.converged = not rows.move(labels, centres, found.totals)
            self._step_to(centres, found.totals)
            self.assigning = centres
        return labels

    def on_all(self, algorithm: Algorithm) -> None:
        """Descend on any table. Between Lloyd's steps, Hartigan's moves are tried on the likeliest rows.

        On a large table with no clear clusters they creep on for long, so past a limit Lloyd's steps finish.
        """
        rounds = 0
        while algorithm == "hartigan" and self.steps + _LLOYD_STEPS < self.max_iter // 2:
            self.lloyd(_LLOYD_STEPS)
            if not self._move_borders() and self.converged:
                return
            rounds += 1
            if rounds >= _FEWEST_ROUNDS and rounds * self.rows * self.centres.size > _MOVING_WORK:
                break
        self.lloyd(self.max_iter)

    def _move_borders(self) -> int:
        most = sample_size(len(self.centres))

        def merge(one: Any, other: Any) -> tuple[Sums, _Chosen]:
            return one[0] + other[0], _least_of(most, one[1], other[1])

        found, border = self.table.reduce(partial(_border, self.centres, self.totals, most), merge)
        if not found.counts.all():
            return 0
        rows, centres, totals, moves = rows_of(border.data, self.table.origin), found.means, found.totals, 0
        labels = rows.nearest(self.centres)
        for _ in range(_MOST_PASSES):
            checkpoint()
            if not (made := rows.move(labels, centres, totals)):
                break
            moves += made
        if moves:
            self._step_to(centres, totals)
        return moves


@dataclass(frozen=True)
class _Chosen:
    """Some rows, in their order, with the ranks by which the least were chosen."""

    data: Data
    ranks: Vector


def _least(data: Data, ranks: Vector, most: int) -> _Chosen:
    """Keep the rows of least finite rank, and the first of those that tie."""
    limit = np.partition(ranks, most - 1)[most - 1] if len(ranks) > most else np.inf
    kept = ranks < limit
    if limit < np.inf:
        kept[np.flatnonzero(ranks == limit)[: most - kept.sum()]] = True
    return _Chosen(data.take(np.flatnonzero(kept)), ranks[kept])


def _least_of(most: int, one: _Chosen, other: _Chosen) -> _Chosen:
    return _least(stacked([one.data, other.data]), np.append(one.ranks, other.ranks), most)


def _farthest(centres: Matrix, most: int, rows: Rows) -> _Chosen:
    ranks = np.where(rows.weights > 0, -rows.least_squares(centres), np.inf)
    return _least(replace(rows.data, weights=rows.weights), ranks, most)


def _border(centres: Matrix, totals: Vector, most: int, rows: Rows) -> tuple[Sums, _Chosen]:
    """Sum the rows by their nearest centres, and choose those that a move would suit best."""
    labels, ratios = np.empty(len(rows), np.intp), np.empty(len(rows))

    def rank(part: slice, squares: Matrix) -> None:
        labels[part] = squares.argmin(axis=1)
        rank_moves(squares, labels[part], rows.weights[part], totals, ratios[part])

    rows.by_part(centres, rank)
    return rows.tally(labels, np.zeros(centres.shape)), _least(
        replace(rows.data, weights=rows.weights), ratios, most
    )
