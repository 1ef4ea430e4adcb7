"""The options of `knn`, and its fitting."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np

from ...core.data import Data, Source
from ...core.filtering import FilterableSource
from ...core.model import Path, Predictions, SupervisedModel
from ...core.options import Labelled, require_range
from ...core.schema import Schema, Task
from ...messages import DiglotError
from ...numeric.arrays import Array, Matrix
from ...numeric.decompositions import principal_axes
from ...numeric.moments import Moments, moments
from ...numeric.sparse import to_store
from ...tags import stored
from .fit import NeighboursFit, require_k
from .metrics import Metric, MetricSpace, check_metric, require_directions, space_for
from .partitioned import NeighbourFilter, PartitionedNeighbours


@stored("knn")
@dataclass(frozen=True, kw_only=True)
class Neighbours(SupervisedModel):
    """Predict from the k nearest training rows, as class::knn and FNN::knn.reg do. The search is exact.

    A tied vote goes to the tied class with the nearest voter, and then to the first level.

    k: the number of neighbours. By default 1 for classification and 3 for regression, as in R.
    metric: "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "mahalanobis", "hamming", a
        function of two rows, or "precomputed" when the predictors are distances to the training rows.
    p: the power of the "minkowski" metric, from 0.1 to 30. By default 2.
    covariance: the matrix of the "mahalanobis" metric, by name or in the order of the columns. By default
        the covariance of the predictors.
    weighting: "uniform", or "distance" to weigh each neighbour by one over its distance.
    use_all: whether every row tied with the k-th votes. If not, the earliest rows make up exactly k.
    standardize: whether to centre each column and divide it by its standard deviation first.
    task: "classification" or "regression". By default labels are classified and numbers averaged.
    """

    k: int | None = None
    metric: Metric = "euclidean"
    p: float | None = None
    covariance: Labelled | None = None
    weighting: Literal["uniform", "distance"] = "uniform"
    use_all: bool = True
    standardize: bool = False
    task: Task | None = None

    encoding = "indicators"  # so that all the levels of a factor are equally far apart
    takes_sparse = True
    estimator = "KNN"
    regularisers = ("k",)
    synonyms: ClassVar = {
        "n_neighbors": "k", "neighbors": "k", "use.all": "use_all", "weights": "weighting",
        "kernel": "weighting", "distance": "p", "scale": "standardize", "metric_params": "covariance",
    }  # fmt: skip

    def check(self) -> None:
        require_range("k", self.k, at_least=1)
        check_metric(self.metric, self.p, self.covariance, self.standardize)

    @property
    def keeps_sparse(self) -> bool:
        """Precomputed distances stay sparse to be refused: filled in, absent pairs would be the nearest."""
        return self.metric in ("euclidean", "precomputed") or (
            self.metric == "cosine" and not self.standardize
        )

    @property
    def pairwise(self) -> bool:
        return self.metric == "precomputed"

    @property
    def out_of_core(self) -> bool:
        return True

    def solve(self, data: Data) -> NeighboursFit:
        k, space = self._k_for(data.schema, len(data)), self._space_for(data)
        points = space.transform(data.X)
        require_directions(space, points)
        return self._fit(
            data.schema, space, points[:, :0].copy() if self.pairwise else points, data.y.copy(), k
        )

    def solve_partitioned(self, source: Source) -> PartitionedNeighbours:
        """Check the rows and learn the metric, in one pass. The rows stay where they are."""
        if self.pairwise:
            raise DiglotError('`metric` "precomputed" needs the distances in memory. Choose another metric.')
        schema, source = source.schema, cast(FilterableSource, source)
        if self.standardize or self.metric == "mahalanobis":
            summed = source.reduce(lambda block: moments(block.X), Moments.__add__)
            space = replace(self._space_for(Data(schema, _rows_with_covariance(summed))), centre=summed.mean)
        else:
            single = replace(self, k=1)
            space = source.reduce(lambda block: single.solve(block).space, lambda first, _: first)
        points = space.transform(np.empty((0, len(schema.columns))))
        y = np.empty(0, np.float64 if schema.task == "regression" else np.intp)
        empty = self._fit(schema, space, points, y, self._k_for(schema, source.n_rows))
        return PartitionedNeighbours(schema=schema, row_filter=NeighbourFilter(empty), source=source)

    def _k_for(self, schema: Schema, rows: int) -> int:
        k = self.k or min(3 if schema.task == "regression" else 1, rows)
        require_k("k", k, rows)
        return k

    def _space_for(self, data: Data) -> MetricSpace:
        p = (self.p or 2.0) if self.metric == "minkowski" else None
        return space_for(data, self.metric, p, self.standardize, self.covariance)

    def _fit(self, schema: Schema, space: MetricSpace, points: Matrix, y: Array, k: int) -> NeighboursFit:
        return NeighboursFit(
            schema=schema,
            space=space,
            points=to_store(points),
            y=y,
            k=k,
            weighting=self.weighting,
            use_all=self.use_all,
        )

    def path_key(self) -> Hashable | None:
        return None if self.k is None else self.key_without("k")

    @classmethod
    def solve_path(cls, models: Sequence[Self], data: Data) -> Path:
        """One search for the largest k serves every smaller one."""
        return _path_over_k(models, data, leave_out=False)

    @classmethod
    def leave_one_out(
        cls, models: Sequence[Self], data: Data, probabilities: bool
    ) -> list[Predictions] | None:
        if models[0].standardize or (models[0].metric == "mahalanobis" and models[0].covariance is None):
            return None  # the distance itself is learned from the rows
        return _path_over_k(models, data, leave_out=True)(data, probabilities)


def _path_over_k(models: Sequence[Neighbours], training: Data, leave_out: bool) -> Path:
    fit, count = max(models, key=lambda model: model.k or 0).solve(training), len(models)
    search = partial(fit.for_each_k, ks=tuple(model.k or fit.k for model in models), leave_out=leave_out)

    def predict(data: Data, probabilities: bool) -> list[Predictions]:
        predicted = fit.per_row(data, search, count, np.nan if fit.schema.task == "regression" else -1)
        shares: Any = [None] * count
        if probabilities:
            side_by_side = fit.per_row(data, partial(search, probabilities=True), count * len(fit.classes))
            shares = np.split(side_by_side, count, axis=1)
        return [
            Predictions(own, share, fit.schema.classes)
            for own, share in zip(predicted.T, shares, strict=True)
        ]

    return predict


def _rows_with_covariance(summed: Moments) -> Matrix:
    """Make a few rows about zero with the covariance of them all, to learn the metric from."""
    lengths = np.sqrt(summed.scatter.diagonal())
    units = np.where(lengths > 0, lengths, 1)
    values, vectors = principal_axes(summed.scatter / units / units[:, None])
    half = (vectors * np.sqrt(np.maximum(values, 0))).T * lengths
    return np.vstack([half, -half]) * np.sqrt((2 * len(half) - 1) / (2 * max(summed.rows - 1, 1)))
