"""The options that choose a distance, and the checks of the rows that it is to compare."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from ....core.data import Data
from ....core.options import Labelled
from ....core.schema import Encoding, Schema
from ....core.validation import refuse_factors
from ....messages import DiglotError, warn
from ....numeric.arrays import Matrix
from ....numeric.sparse import is_sparse
from ....numeric.threads import parallel, spans
from ...neighbours.metrics import (
    LARGEST,
    Metric,
    MetricSpace,
    check_metric,
    refuse_sparse_distances,
    require_directions,
    require_square,
    space_for,
    too_far,
)
from .spaces import GowerSpace, Space

ClusterMetric: TypeAlias = Metric | Literal["gower"]
METRIC_SYNONYMS = {"distance": "metric", "diss": "metric", "stand": "standardize", "scale": "standardize"}
_ASYMMETRY = 1e-7  # of the largest distance: what |a|² + |b|² - 2a·b can lose


@dataclass(frozen=True, kw_only=True)
class Distance:
    """How to compare two rows. A model that needs only distances has these options first."""

    metric: ClusterMetric = "euclidean"
    p: float | None = None
    covariance: Labelled | None = None
    standardize: bool = False

    encoding: ClassVar[Encoding] = "codes"

    def check(self) -> None:
        metric: Any = self.metric
        check_metric(metric, self.p, self.covariance, self.standardize)
        if self.standardize and metric == "gower":
            raise DiglotError('`standardize` does not apply to `metric` "gower". Leave it out.')

    @property
    def pairwise(self) -> bool:
        return self.metric == "precomputed"

    @property
    def keeps_sparse(self) -> bool:
        return self.pairwise  # to be refused, and not filled with zeros

    @property
    def keeps_unused_levels(self) -> bool:
        return self.metric == "gower"  # they set ordered levels apart

    def points_of(self, data: Data) -> tuple[Space, Matrix]:
        """Learn the metric from complete rows, and map them to its points."""
        if self.metric == "gower":
            gower = GowerSpace.of(data)
            return gower, gower.transform(data.X)
        if self.metric != "hamming" and not callable(self.metric):
            refuse_factors(data.schema, f'`metric` "{self.metric}"', '`metric` "gower"')
        if self.pairwise:
            _require_distances(data.X)
            return MetricSpace("precomputed"), data.X
        if _looks_like_distances(data.X):
            warn(
                "The data looks like a matrix of distances, but is being read as rows of measurements. If it "
                'holds distances, set `metric` to "precomputed".'
            )
        p = (self.p or 2.0) if self.metric == "minkowski" else None
        numbers = Data(Schema(data.schema.columns), data.X)
        space = space_for(numbers, self.metric, p, self.standardize, self.covariance)
        points = space.transform(data.X)
        require_directions(space, points)
        return space, points


def _looks_like_distances(X: Matrix) -> bool:
    square = len(X) == X.shape[1] > 3
    return bool(square and not X.diagonal().any() and X.min() >= 0 < X.max() and np.allclose(X[0], X[:, 0]))


def _require_distances(X: Matrix) -> None:
    if is_sparse(X):
        refuse_sparse_distances()
    require_square(X)

    def extremes(rows: slice) -> tuple[float, float, float]:
        tiles = spans(rows.stop, 256)
        return -X[rows].min(), X[rows].max(), max(np.abs(X[rows, at] - X[at, rows].T).max() for at in tiles)

    negative, largest, asymmetry = np.max(parallel(extremes, spans(len(X), 256)), axis=0)
    if largest > LARGEST:
        raise too_far()
    faults = {
        "some are negative": negative > 0,
        "the diagonal is not zero": X.diagonal().max() > _ASYMMETRY * largest,
        "the matrix is not symmetric": asymmetry > _ASYMMETRY * largest,
    }
    if fault := next((fault for fault, found in faults.items() if found), None):
        raise DiglotError(
            f'With `metric` "precomputed" the data must be the distances between the rows, but {fault}.'
        )
