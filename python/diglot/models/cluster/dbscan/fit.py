"""A fitted DBSCAN."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....messages import DiglotError, counted
from ....numeric.arrays import Indices, Mask, Matrix
from ....output.figure import BLACK, Figure, Line, Panel, Rule
from ....output.report import Report, facts, grid
from ....output.values import Classes, Labels, Named, PerRow, Table
from ....tags import stored
from ..fit import Clustering, DistancePartition, Partition, cluster_numbers
from ..plots import cluster_panel, view_of

_MOST_PRINTED = 50  # clusters


@stored("dbscan_fit")
@dataclass(frozen=True, kw_only=True)
class DBSCANFit(DistancePartition, Clustering):
    """Clusters by density.

    Attributes: cluster (0 is noise), core (whether each row is one), size (of each cluster), noise (the
    number of rows in none), k, eps, min_points and metric.
    """

    points: Matrix  # the training rows in the space; with no columns if distances were given
    core: Mask
    eps: float
    min_points: int

    title = "DBSCAN clustering"
    exposed = ("cluster", "core", "size", "noise", "k", "eps", "min_points", "metric")
    synonyms: ClassVar[dict[str, str]] = {"minPts": "min_points", "core_sample_indices": "core"}

    def validate(self) -> None:
        rows, p = self.cluster.size, len(self.schema.columns)
        shape = (p, 0) if self.space.metric == "precomputed" else (rows, p)
        if not (
            self.cluster.shape == self.core.shape == shape[:1]
            and self.points.shape == shape
            and np.isfinite(self.points).all()
            and self.k <= rows > 0 < self.min_points
        ):
            raise DiglotError("Its points do not match its rows and columns.")
        super().validate()

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self.cluster.max(initial=0))

    @property
    def noise(self) -> int:
        """The number of rows in no cluster."""
        return int((self.cluster == 0).sum())

    def assign(self, data: Data) -> Indices:
        from .search import kth_nearest

        clustered, labels = np.flatnonzero(self.cluster), self.cluster - 1
        if not len(clustered):
            return np.full(len(data), -1)
        distances, rows = kth_nearest(self.space, self.points, clustered, self.points_of(data)[1], 1)
        return np.where(distances <= self.eps, labels[clustered[rows]], -1 - np.isnan(distances))

    def clusters_of(self, data: Data) -> Labels:
        """Give the training rows their own clusters, since some noise may lie within `eps` of a border."""
        if len(data) == len(self.points):
            points = self.points_of(data)[1]
            if np.array_equal(points, self.points) if self.points.size else not points.diagonal().any():
                return Partition.clusters_of(self, data)
        return self.assigned(data)

    @public(rows="new", by_row=True, on_training="fitted")
    def predict(self, data: Data, type: Literal["response", "class"] | None = None) -> PerRow:
        """For each row of `new`, the cluster of the nearest clustered row within `eps`, or else 0.

        With no `new`, the training rows' own clusters.
        """
        return PerRow(self.assigned(data))

    @public
    def fitted(self, data: Data, type: Literal["response", "class"] | None = None) -> PerRow:
        """The cluster of each training row, with 0 for noise."""
        return PerRow(self.clusters_of(data))

    def describe(self) -> Report:
        sizes = np.bincount(self.cluster)[: _MOST_PRINTED + 1]
        heading = f"{counted(self.k, 'cluster')}, and {counted(self.noise, 'row')} of noise (0)"
        heading += f". The first {_MOST_PRINTED}" * (self.k > _MOST_PRINTED)
        return Report(
            [
                facts(distance=self.metric, eps=self.eps, min_points=f"{self.min_points:,}"),
                grid(f"{heading}:", Named(sizes, cluster_numbers(len(sizes) - 1).names)),
                facts(core_rows=f"{self.core.sum():,}"),
            ],
            {name: getattr(self, name) for name in ("size", "noise", "eps", "min_points")},
        )

    def tidy(self) -> Table:
        """A row for each cluster, and one for any noise, with its size."""
        sizes = np.bincount(self.cluster)
        numbers = np.flatnonzero(sizes)
        names = tuple(map(str, numbers))
        clusters = Labels(np.arange(len(names)), Classes(names, names, "factor"))
        return Table({"cluster": clusters, "size": sizes[numbers], "noise": numbers == 0})

    def statistics(self) -> dict[str, Any]:
        return {"n.clusters": self.k, "nexcluded": self.noise, "eps": self.eps}

    @public
    def figure(
        self,
        data: Data,
        features: tuple[str, ...] | None = None,
        which: Literal["clusters", "distances"] = "clusters",
    ) -> Figure:
        """Draw the rows by cluster, with noise in grey, along two `features` or two principal components.

        which: "distances" draws the sorted radii at which rows would be cores, from which to choose `eps`.
        """
        if which == "clusters":
            view = view_of(data, features)
            return Figure([cluster_panel(view, self.clusters_of(data).codes[view.rows], self.title)])
        from .search import core_distances

        if features is not None:
            raise DiglotError('`features` does not go with `which` "distances".')
        self.require_training_rows(data)
        radii = core_distances(*self.points_of(data), self.min_points)
        layers = [Line(np.linspace(0, 1, len(radii)), radii), Rule("y", self.eps, colour=BLACK, label="eps")]
        radius = f"Radius that holds {counted(self.min_points, 'row')}"
        return Figure([Panel(layers, "Share of the rows", radius, "Distances to neighbours")])
