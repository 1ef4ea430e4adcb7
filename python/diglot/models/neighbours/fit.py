"""A fitted `knn`: the training rows, and what can be asked of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...messages import DiglotError, counted
from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...output.report import Report, facts
from ..base import Fit
from ..data import Data
from .metrics import Space

if TYPE_CHECKING:
    from .search import Neighbourhoods, Search
    from .vote import Voters

# Squared distances within these factors of the k-th are tied with it. The first is class::knn's rule.
# FNN has none, so a regression allows for rounding alone, and agrees with FNN wherever that has one answer.
_TIED_IN_VOTES, _TIED_IN_MEANS = 1 + 1e-4, 1 + 1e-10


def require_k(name: str, k: int, rows: int, kind: str = "training row") -> None:
    if not 1 <= k <= rows:
        raise DiglotError(
            f"`{name}` is {k:,}, but there {'is' if rows == 1 else 'are'} {counted(rows, 'complete ' + kind)}. "
            f"Choose `{name}` from 1 to {rows:,}."
        )


@dataclass(frozen=True, kw_only=True)
class NeighboursFit(Fit):
    space: Space
    points: Matrix  # (n, p): the training rows' places; no columns when distances are precomputed
    y: Array  # (n,) numbers, or positions in schema.classes
    k: int
    weighting: Literal["uniform", "distance"]
    use_all: bool

    title = "Nearest neighbours"
    exposed = ("k",)

    def describe(self) -> Report:
        return Report([facts(neighbours=str(self.k))])

    @cached_property
    def search(self) -> "Search":
        from .search import Search

        labels = np.zeros(len(self.y), np.intp) if self.schema.classes is None else self.y.astype(np.intp)
        return Search(self.space, np.require(self.points, np.float64, "CW"), labels)

    @cached_property
    def voters(self) -> "Voters":
        """With `use_all` these are the search's groups, so that a thousand copies cost no more than one."""
        from .vote import Voters

        classes, by_distance = len(self.schema.classes or ()), self.weighting == "distance"
        if not self.use_all:
            return Voters(np.ones(len(self.y), np.intp), self.y.astype(np.float64), classes, by_distance, 0.0)
        groups, slack = self.search.groups, (_TIED_IN_VOTES if classes else _TIED_IN_MEANS) ** 0.5
        return Voters(groups.sizes, groups.means(self.y), classes, by_distance, slack)

    def regress(self, data: Data) -> Vector:
        return self.for_each_k(data, (self.k,))[:, 0]

    def probabilities(self, data: Data) -> Matrix:
        return self.for_each_k(data, (self.k,), probabilities=True)[:, 0]

    def classify(self, data: Data) -> Indices:
        return self.for_each_k(data, (self.k,))[:, 0]

    def for_each_k(self, data: Data, ks: tuple[int, ...], probabilities: bool = False) -> Array:
        """What fits with each of `ks` would predict, from one search: (rows, ks), or (rows, ks, classes)."""
        for k in ks:
            require_k("k", k, len(self.y))
        increasing, positions = np.unique(ks, return_inverse=True)
        predictions = self._predictions(self.space.place(data.X), increasing, probabilities)
        return predictions if np.array_equal(increasing, ks) else predictions[:, positions]

    def _predictions(self, queries: Matrix, ks: Indices, probabilities: bool, leave_out: bool = False) -> Array:
        shape = (len(queries), len(ks), len(self.classes)) if probabilities else (len(queries), len(ks))
        result = np.full(shape, np.nan if probabilities or self.schema.classes is None else -1)
        self._poll(queries, ks, probabilities, leave_out, result.__setitem__)
        return result

    def _poll(
        self,
        queries: Matrix,
        ks: Indices,
        probabilities: bool,
        leave_out: bool,
        use: Callable[[Indices, Array], Any],
    ) -> list[Any]:
        """`use` of each batch of queries and its predictions. With `leave_out` query i is training row i."""
        search, voters, wanted = self.search, self.voters, int(ks[-1]) + leave_out
        voter_of_row = (search.groups.of_row if self.use_all else np.arange(len(self.y))) if leave_out else None

        def vote(found: "Neighbourhoods") -> Any:
            rows = found.queries
            ballots = (found.distances, found.members) if self.use_all else search.first_rows(found, wanted)
            absent = None if voter_of_row is None else (voter_of_row[rows], self.y[rows].astype(np.float64))
            shares, winners = voters.poll(*ballots, ks, absent)
            return use(rows, shares if probabilities else winners if voters.classes else shares[:, :, 0])

        return search.visit(queries, wanted, voters.slack or 1.0, vote, len(ks) * voters.classes)
