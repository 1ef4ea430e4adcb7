"""A fitted `knn`: the training rows, and what can be asked of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from ...core.data import Data
from ...core.fit import SupervisedFit
from ...core.objects import public
from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.sparse import SparseMatrix, SparseRows, equal_matrices, from_store, stored_arrays
from ...output.figure import GREY, Figure, Line, Panel, Points, Rule
from ...output.report import Report, facts
from ...output.values import Labels, Named, PerRow, Positions, Table
from ...tags import stored
from .metrics import LARGEST, MetricSpace, require_square

if TYPE_CHECKING:
    from .search import Neighbourhoods, NeighbourSearch
    from .vote import NeighbourVote

# Squared distances within these factors of the k-th are tied with it. The first is class::knn's rule.
# FNN has none, so a regression allows for rounding alone, and agrees with FNN where that has one answer.
_TIED_IN_VOTES, _TIED_IN_MEANS = 1 + 1e-4, 1 + 1e-10
_QUERIES_BEFORE_INDEX = 16  # building one costs at least as much as this many scans


def require_k(name: str, k: int, rows: int, kind: str = "training row") -> None:
    if rows == 0:
        raise DiglotError("Leaving one row out needs at least two rows, and there is only one.")
    if not 1 <= k <= rows:
        available = f"{'is' if rows == 1 else 'are'} {counted(rows, f'complete {kind}')}"
        raise DiglotError(f"`{name}` is {k:,}, but there {available}. Choose `{name}` from 1 to {rows:,}.")


class Nearest(NamedTuple):
    """Each query's neighbours, nearest first: their positions in the training data, and their distances."""

    rows: Positions
    distances: Matrix


@dataclass
class _QueryCount:
    """Counts a fit's queries. It scans for the first few, and then builds an index that answers alike."""

    queries: int = 0
    scan: "tuple[NeighbourSearch, NeighbourVote] | None" = None


@stored("knn_fit")
@dataclass(frozen=True, kw_only=True)
class NeighboursFit(SupervisedFit):
    """A fitted nearest-neighbour model. Its attribute `k` is the number of neighbours.

    `plot` takes features (the two to draw decision regions over), or which="error" and max_k.
    A method with `data` needs it only from a fit that was loaded from a file.
    """

    space: MetricSpace
    points: (
        Matrix | SparseRows
    )  # (n, p): the training rows, transformed; no columns when distances are precomputed
    y: Array  # (n,) numbers, or positions in schema.classes
    k: int
    weighting: Literal["uniform", "distance"]
    use_all: bool
    numbers: Indices | None = None  # (n,) positions among the rows that the user gave, if some were dropped

    title = "Nearest neighbours"
    exposed = ("k",)
    synonyms: ClassVar = {  # of FNN::knn.reg
        "n": "nobs(fit)", "pred": "dg_leave_one_out(fit)", "residuals": "residuals(fit)",
        "PRESS": "dg_error_by_k(fit)", "R2Pred": "",
    }  # fmt: skip

    def statistics(self) -> dict[str, Any]:
        return {"k": self.k}

    def numbered(self, kept: Indices) -> "NeighboursFit":
        return replace(self, numbers=kept)

    def validate(self) -> None:
        n, p, regresses = self.y.size, len(self.schema.columns), self.schema.task == "regression"
        points = from_store(self.points)
        width, values = points.shape[-1] if points.ndim == 2 else -1, stored_arrays(points)[0]
        precomputed = self.space.metric == "precomputed"
        sound = (
            self.y.shape == (n,)
            and points.shape == (n, width)
            and 1 <= self.k <= n
            and (p == n if precomputed else width > 0)
            and self.space.fits(p, p if precomputed else width)
            and max(values.max(initial=0), -values.min(initial=0)) <= LARGEST
            and (points is self.points or (self.space.metric in ("euclidean", "cosine") and width == p))
            and (self.numbers is None or self.numbers.shape == (n,))
            and self.y.dtype.kind == ("f" if regresses else "i")
            and (
                np.isfinite(self.y).all()
                if regresses
                else 0 <= self.y.min() <= self.y.max() < len(self.classes)
            )
        )
        if not sound:
            raise DiglotError(
                "The training rows, their responses and the metric do not agree with each other."
            )

    def describe(self) -> Report:
        space = self.space
        metric: str = space.metric if isinstance(space.metric, str) else "the given function"
        outcome = (
            f"mean of `{self.schema.response}`"
            if self.schema.task == "regression"
            else f"vote among {listed(self.classes.names)}"
        )
        metric += f" with p = {space.p:g}" if space.p else ""
        lines = facts(
            neighbours=f"{self.k:,}{', and any tied with the last' * self.use_all}",
            metric=f"{metric}{', standardized' * (space.scale is not None)}",
            prediction=f"{outcome}{', weighted by 1 / distance' * (self.weighting == 'distance')}",
        )
        return Report([lines])

    @cached_property
    def _indexed(self) -> "tuple[NeighbourSearch, NeighbourVote]":
        return self._search_and_vote(scan=False)

    @cached_property
    def _query_count(self) -> _QueryCount:
        return _QueryCount()

    @property
    def search(self) -> "NeighbourSearch":
        return self._indexed[0]

    @property
    def vote_rule(self) -> "NeighbourVote":
        return self._indexed[1]

    def _suited_to(self, queries: Matrix) -> "tuple[NeighbourSearch, NeighbourVote]":
        """Choose between a scan and the index, by how many queries there have been."""
        state = self._query_count
        state.queries += queries.shape[0]
        if (
            state.queries > _QUERIES_BEFORE_INDEX
            or "_indexed" in vars(self)
            or isinstance(self.points, SparseRows)
        ):
            state.scan = None
            return self._indexed
        state.scan = scan = state.scan or self._search_and_vote(scan=True)
        return scan

    def _search_and_vote(self, scan: bool) -> "tuple[NeighbourSearch, NeighbourVote]":
        """Set up both. With `use_all` duplicates vote as a group, so a thousand cost no more than one."""
        from .search import NeighbourSearch
        from .sparse import SparseSearch
        from .vote import NeighbourVote

        n, classes, by_distance = len(self.y), len(self.schema.classes or ()), self.weighting == "distance"
        search: NeighbourSearch
        if isinstance(self.points, SparseRows):
            search = SparseSearch(self.space, self.points.matrix)
        else:
            search = NeighbourSearch(
                self.space, self.points, self.y.astype(np.intp) if classes else None, scan
            )
        if not self.use_all:
            sizes, values = np.ones(n, np.intp), self.y.astype(np.float64)
            return search, NeighbourVote(sizes, values, classes, by_distance, 0.0)
        groups, slack = search.groups, (_TIED_IN_VOTES if classes else _TIED_IN_MEANS) ** 0.5
        return search, NeighbourVote(groups.sizes, groups.means(self.y), classes, by_distance, slack)

    def regress(self, data: Data) -> Vector:
        return self.for_each_k(data, (self.k,))[:, 0]

    def probabilities(self, data: Data) -> Matrix:
        return self.for_each_k(data, (self.k,), probabilities=True)[:, 0]

    def classify(self, data: Data) -> Indices:
        return self.for_each_k(data, (self.k,))[:, 0]

    def for_each_k(
        self, data: Data, ks: tuple[int, ...], probabilities: bool = False, leave_out: bool = False
    ) -> Array:
        """Predict as fits with each of `ks` would, from one search: (rows, ks), or (rows, ks, classes).

        With `leave_out`, `data` is the training rows, and each is predicted from the others.
        """
        for k in ks:
            require_k("k", k, len(self.y) - leave_out, "other row" if leave_out else "training row")
        queries = self._own_queries(data) if leave_out else self._queries(data)
        increasing = sorted(set(ks))
        predictions = self._predictions(queries, np.array(increasing), probabilities, leave_out)
        return predictions if increasing == list(ks) else predictions[:, np.searchsorted(increasing, ks)]

    @public(rows="new")
    def neighbours(self, data: Data, k: int | None = None) -> Nearest:
        """The k nearest training rows to each row of `new`, or of the training data, and their distances.

        They come nearest first, and then earliest first. `rows` are positions in the training data.
        """
        k = self.k if k is None else k
        require_k("k", k, len(self.y))
        data.missing_rows()  # refuses infinite values
        queries = self._queries(data)
        distances, rows = self._suited_to(queries)[0].k_nearest(queries, k)
        if self.numbers is not None:
            rows = np.where(rows < 0, rows, self.numbers[rows])
        return Nearest(Positions(rows), distances)

    def voting_rows(self, data: Data) -> Mask:
        """Mark the training rows that are among the neighbours of any row of `data`."""
        search, slack = self.search, self.vote_rule.slack or 1.0
        voting, groups = np.zeros(len(self.y), np.bool_), np.zeros(len(search.groups.sizes), np.bool_)

        def mark(found: "Neighbourhoods") -> None:
            distances, rows = search.first_rows(found, self.k)
            voting[rows] = True
            if self.use_all:
                groups[found.members[found.distances <= distances[:, -1:] * slack]] = True

        search.query(self._queries(data), self.k, slack, mark)
        return voting | groups[search.groups.of_row]

    @public
    def leave_one_out(self, data: Data, type: Literal["response", "class", "prob"] | None = None) -> PerRow:
        """Each training row's prediction from all the others, as class::knn.cv gives.

        `type` is "response", "class" or "prob".
        """
        predictions = self.for_each_k(data, (self.k,), type == "prob", leave_out=True)[:, 0]
        if type == "prob":
            return PerRow(Named(predictions, columns=self.classes.names))
        numeric = self.schema.task == "regression" and type != "class"
        return PerRow(predictions if numeric else Labels(predictions, self.classes))

    @public
    def error_by_k(self, data: Data | None, max_k: int | None = None) -> Table:
        """The leave-one-out error rate, or mean squared error, of every k up to `max_k`, from one search."""
        max_k = min(max(2 * self.k, 25), max(len(self.y) - 1, 1)) if max_k is None else max_k
        require_k("max_k", max_k, len(self.y) - 1, "other row")

        def losses(rows: Indices, predictions: Array) -> Vector:
            errors = predictions - self.y[rows, None]
            return np.sum(errors**2 if self.schema.task == "regression" else errors != 0, axis=0)

        queries, ks = self._own_queries(data), np.arange(1, max_k + 1)
        total = np.sum(
            self._predict_batches(queries, ks, losses, probabilities=False, leave_out=True), axis=0
        )
        return Table({"k": ks, "error": total / len(self.y)})

    def figure(
        self,
        data: Data,
        features: tuple[str, ...] | None = None,
        which: Literal["fit", "error"] | None = None,
        max_k: int | None = None,
    ) -> Figure:
        """The usual plot; or the leave-one-out error against k, the default where regions cannot be drawn."""
        drawable = isinstance(self.space.metric, str) and self.space.metric != "precomputed"
        if which == "fit" or (which is None and max_k is None and (drawable or features)):
            return super().figure(data, features)
        errors = np.array(self.error_by_k(data, max_k).columns["error"])
        ks, least = np.arange(1.0, len(errors) + 1), [errors.argmin()]
        own = Rule("x", self.k, colour=GREY, label="this fit")
        best = Points(ks[least], errors[least], "ring", 2.0, colour=1, label=f"least, at k = {least[0] + 1}")
        layers = [own, Line(ks, errors), Points(ks, errors), best]
        y_label = "Mean squared error" if self.schema.task == "regression" else "Error rate"
        return Figure([Panel(layers, "k", y_label, "Leave-one-out error")])

    def _queries(self, data: Data) -> Matrix | SparseMatrix:
        """Map rows to points of the training rows' kind, dense or sparse."""
        if self.space.metric == "precomputed":  # which refuses a sparse matrix
            return self.space.transform(data.X)
        if not isinstance(self.points, SparseRows):
            return self.space.transform(data.dense("Predict fewer rows at a time, or fit to sparse rows.").X)
        from scipy.sparse import csr_array

        return self.space.transform(csr_array(data.X))

    def _own_queries(self, data: Data | None) -> Matrix:
        """Give the training rows as queries."""
        if self.space.metric != "precomputed":
            points = from_store(self.points)
            if data is not None and not equal_matrices(self._queries(data), points):
                raise DiglotError("Leaving one row out needs exactly the rows that were fitted.")
            return np.require(points, requirements=("C", "A", "W")) if points is self.points else points
        if data is None:
            raise DiglotError(
                "This fit does not hold the distances between its training rows, so pass the data."
            )
        require_square(data.X)
        return self.space.transform(data.X)

    def _predictions(
        self, queries: Matrix, ks: Indices, probabilities: bool, leave_out: bool = False
    ) -> Array:
        shape = (queries.shape[0], len(ks), *[len(self.schema.classes or ())] * probabilities)
        result = np.full(shape, np.nan if probabilities or self.schema.task == "regression" else -1)
        self._predict_batches(queries, ks, result.__setitem__, probabilities, leave_out)
        return result

    def _predict_batches(
        self,
        queries: Matrix,
        ks: Indices,
        use: Callable[[Indices, Array], Any],
        probabilities: bool,
        leave_out: bool,
    ) -> list[Any]:
        """Call `use` on each batch of queries and its predictions. With `leave_out` query i is row i."""
        (search, vote_rule), wanted = self._suited_to(queries), int(ks[-1]) + leave_out
        voter_of_row = (
            (search.groups.of_row if self.use_all else np.arange(len(self.y))) if leave_out else None
        )

        def vote(found: "Neighbourhoods") -> Any:
            rows = found.queries
            nearest = search.ordered_groups(found) if self.use_all else search.first_rows(found, wanted)
            absent = None if voter_of_row is None else (voter_of_row[rows], self.y[rows].astype(np.float64))
            return use(rows, vote_rule.predict(*nearest, ks, probabilities, absent))

        room = len(ks) * (vote_rule.classes if probabilities else 1)
        return search.query(queries, wanted, vote_rule.slack or 1.0, vote, room)
