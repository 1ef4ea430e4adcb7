"""Room for the nodes that one thread grows, and how the threads' nodes are brought together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...numeric.arrays import Array
from ...numeric.threads import checkpoint
from .problem import Problem
from .state import CANDIDATE, LEVEL, NODE, NODES, ROUTES, SPLIT, SPLITS, Book, Scratch, Slots
from .steps import SUBTREE, advance

_FIRST_SPLITS = 256  # that a new ledger has room for, unless they are large
_FIRST_BYTES = 1 << 20


class Ledger:
    """A `Book` that grows. `spend` is told how many nodes were split, and how many bytes that took."""

    def __init__(self, problem: Problem, slots: Slots, roots: int, spend: Callable[[int, int], None]) -> None:
        self.task, self.slots, self.spend = problem.task, slots, spend
        self.columns, self.width = len(slots.entries), max(problem.classes, 1)
        self.levels, all_levels = problem.most_levels, int(self.task.first_level[-1])
        splits = 1 + self.task.max_surrogate
        # What splitting one node may add, and the bytes of each.
        self.most = max(self.levels * self.task.id3, 2), splits, min(splits * self.levels, all_levels)
        self.sizes = NODE.itemsize + 16 * self.width, SPLIT.itemsize, 20  # with their copies and indices
        room = max(min(_FIRST_BYTES // self._bytes(self.most), _FIRST_SPLITS), 1)
        nodes, splits, routes = roots + room * self.most[NODES], room * splits, room * self.most[ROUTES]
        self.book = Book(
            nodes=np.zeros(nodes, NODE),
            sums=np.zeros((nodes, self.width)),
            splits=np.zeros(splits, SPLIT),
            routes=np.empty(routes, np.int16),
            used=np.array([roots, 0, 0]),
            limit=np.array(
                [nodes - self.most[NODES], splits - self.most[SPLITS], routes - self.most[ROUTES]]
            ),
            candidates=np.empty(self.columns, CANDIDATE),
            candidate_routes=np.empty(all_levels, np.int16),
        )
        self.spent = self._bytes((roots, 0, 0)), roots

    def scratch(self, rows: int) -> Scratch:
        """For nodes of up to `rows` rows."""
        keys = max(self.levels, self.columns, 2)
        return Scratch(
            spare=np.empty(rows, np.int64),
            by_class=np.empty((3, self.width)),
            levels=np.empty(self.levels, LEVEL),
            level_sums=np.empty((self.levels, self.width)),
            keys=np.empty(keys),
            orders=np.empty((2, keys), np.int64),
        )

    def step(self, steps: int, node: int, scratch: Scratch, span: slice) -> int:
        return advance(self.task, self.slots, self.book, scratch, steps, node, span.start, span.stop)

    def grow_subtrees(self, nodes: list[int], scratch: Scratch) -> None:
        self.book.nodes["after"][nodes], node = [*nodes[1:], -1], nodes[0]
        while node >= 0:
            checkpoint()
            node = self.step(SUBTREE, node, scratch, slice(0, self.columns))
            self.settle()

    def settle(self) -> None:
        """Report what has been added, and make room to split another node."""
        used = self.book.used.tolist()
        before, self.spent = self.spent, (self._bytes(used), used[NODES])
        self.spend((self.spent[1] - before[1]) // 2, self.spent[0] - before[0])
        if any(count > limit for count, limit in zip(used, self.book.limit.tolist(), strict=True)):
            self._resize([2 * count + most for count, most in zip(used, self.most, strict=True)])

    def offshoot(self, problem: Problem, nodes: list[int]) -> "Ledger":
        """A ledger that starts with copies of some nodes."""
        other = Ledger(problem, self.slots, len(nodes), self.spend)
        other.book.nodes[: len(nodes)], other.book.sums[: len(nodes)] = (
            self.book.nodes[nodes],
            self.book.sums[nodes],
        )
        return other

    def graft(self, offshoots: list[tuple[list[int], "Ledger"]]) -> None:
        """Take over what has grown from the nodes of each offshoot."""
        self._resize((self.book.used + sum(other.book.used for _, other in offshoots)).tolist())
        book = self.book
        while offshoots:
            seeds, other = offshoots.pop()
            (nodes, splits, routes), (count, more_splits, more_routes) = book.used, other.book.used
            places = np.append(seeds, np.arange(nodes, nodes + count - len(seeds)))
            grown = other.book.nodes[:count]
            grown["child"] = places[grown["child"]]
            grown["parent"][len(seeds) :] = places[grown["parent"][len(seeds) :]]
            grown["first_split"] += splits
            book.nodes[places], book.sums[places] = grown, other.book.sums[:count]
            book.splits[splits : splits + more_splits] = other.book.splits[:more_splits]
            book.routes[routes : routes + more_routes] = other.book.routes[:more_routes]
            book.used[:] += count - len(seeds), more_splits, more_routes

    def _bytes(self, counts: Any) -> int:
        return sum(count * size for count, size in zip(counts, self.sizes, strict=True))

    def _resize(self, lengths: list[int]) -> None:
        book = self.book

        def resized(values: Array, kind: int) -> Array:
            longer = np.zeros((lengths[kind], *values.shape[1:]), values.dtype)
            longer[: book.used[kind]] = values[: book.used[kind]]
            return longer

        self.book = book._replace(
            nodes=resized(book.nodes, NODES),
            sums=resized(book.sums, NODES),
            splits=resized(book.splits, SPLITS),
            routes=resized(book.routes, ROUTES),
            limit=np.subtract(lengths, self.most),
        )
