"""A fitted partition around medoids."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....messages import DiglotError
from ....numeric.arrays import Indices, Matrix, Vector
from ....output.figure import Figure
from ....output.report import Report, facts, grid
from ....output.values import Labels, Named, NamedMatrix, NamedVector, Positions, Table
from ....tags import stored
from ..fit import MOST_PRINTED, Clustering, DistancePartition, cluster_numbers, unclashing
from ..plots import centre_marks, cluster_panel, view_of
from ..silhouette import Silhouette

_EXTENTS = ("max_diss", "av_diss", "diameter", "separation")


@stored("pam_fit")
@dataclass(frozen=True, kw_only=True)
class PAMFit(DistancePartition, Clustering):
    """Clusters around medoids.

    Attributes: cluster, medoids (their values), id_med (their positions in the data), objective (the mean
    distance to a medoid, after building and after swapping), size, clusinfo, k and metric.
    """

    rows: Indices  # the medoids' positions among all the rows given
    values: Matrix  # (k, p), with no columns if distances were given
    objectives: Vector
    extents: Matrix  # (k, _EXTENTS)
    widths: Vector  # the training rows' silhouettes
    neighbours: Indices

    title = "Partitioning around medoids"
    exposed = ("cluster", "medoids", "id_med", "objective", "size", "clusinfo", "k", "metric")
    synonyms: ClassVar[dict[str, str]] = {
        "clustering": "cluster",
        "centers": "medoids",
        "silinfo": "silhouette",
        "isolation": "clusinfo",
    }

    def validate(self) -> None:
        k, p, given = self.rows.size, len(self.schema.columns), self.space.metric == "precomputed"
        shapes = [each.shape for each in (self.rows, self.values, self.objectives, self.extents)]
        if not (
            shapes == [(k,), (k, 0 if given else p), (2,), (k, len(_EXTENTS))]
            and self.cluster.shape == self.widths.shape == self.neighbours.shape
            and np.array_equal(np.unique(self.cluster), np.arange(1, k + 1))
            and k > 0
            and ((self.rows >= 0) & (self.rows < (p if given else np.inf))).all()
            and all(
                np.isin(self.values[:, j], range(len(levels))).all() for j, levels in self._factors.items()
            )
        ):
            raise DiglotError("Its medoids do not match its rows and columns.")
        super().validate()

    @property
    def _factors(self) -> dict[int, Any]:
        return {j: levels for j, levels in enumerate(self.schema.levels[: self.values.shape[1]]) if levels}

    def numbered(self, kept: Indices) -> Self:
        return replace(self, rows=kept[self.rows])

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.rows)

    @property
    def id_med(self) -> Positions:
        """The medoids' positions in the data: from 0 in Python, and from 1 in R."""
        return Positions(self.rows)

    @property
    def medoids(self) -> Table:
        """The medoids' values, with a row for each cluster. With precomputed distances, see `id_med`."""
        columns: dict[str, Any] = dict(zip(self.schema.columns, self.values.T, strict=False))
        for j, levels in self._factors.items():
            columns[self.schema.columns[j]] = Labels(self.values[:, j].astype(np.intp), levels)
        return Table(columns, self.cluster_names if columns else None)

    @property
    def objective(self) -> NamedVector:
        """The mean distance from a row to its medoid, after each phase."""
        return Named(self.objectives, ("build", "swap"))

    @property
    def clusinfo(self) -> NamedMatrix:
        """Each cluster's size, greatest and mean distance from its medoid, diameter and gap from the rest."""
        return Named(np.column_stack([self.size, self.extents]), self.cluster_names, ("size", *_EXTENTS))

    def assign(self, data: Data) -> Indices:
        from ..distances.targets import targets_of

        order, points = self.rows.argsort(), self.points_of(data)[1]  # a tie goes to the earlier medoid
        if self.values.size:
            targets = targets_of(self.space, self.space.transform(self.values), order)
        else:
            targets = targets_of(self.space, points, self.rows[order])

        def nearest(rows: slice) -> Indices:
            distances = targets.distances(points[rows])
            return np.where(np.isnan(distances[:, 0]), -2, order[distances.argmin(axis=1)])

        return np.concatenate(targets.by_block(nearest, len(data)))

    @public
    def silhouette(self) -> Silhouette:  # type: ignore[override]
        """How well each training row lies in its cluster."""
        if not 1 < self.k < len(self.widths):
            raise DiglotError("A silhouette needs at least 2 clusters, and fewer than there are rows.")
        clusters, neighbours = cluster_numbers(self.k).subset(range(1, self.k + 1)), self.neighbours
        return Silhouette(
            clusters=clusters, codes=self.cluster - 1, neighbours=neighbours, widths=self.widths
        )

    @property
    def _mean_widths(self) -> Vector:
        defined = 1 < self.k < len(self.widths)
        return np.bincount(self.cluster, self.widths)[1:] / self.size if defined else np.full(self.k, np.nan)

    def describe(self) -> Report:
        columns = list(self.medoids.columns.items())
        shown = Table({"(row number)": self.rows + 1, **dict(columns[:MOST_PRINTED])}, self.cluster_names)
        cut = f" (the first {MOST_PRINTED} of {len(columns):,} columns)" * (len(columns) > MOST_PRINTED)
        build, swap = self.objectives.tolist()
        return Report(
            [
                grid(f"Medoids{cut}:", shown),
                facts(distance=self.metric, mean_distance_after_building=build, after_swapping=swap),
            ]
        )

    def summary(self) -> Report:
        table = {"size": self.size, **dict(zip(_EXTENTS, self.extents.T, strict=True))}
        by_cluster = grid("By cluster:", Table(table | {"silhouette": self._mean_widths}, self.cluster_names))
        values = {name: getattr(self, name) for name in ("medoids", "id_med", "objective", "clusinfo")}
        return Report([*self.describe().blocks, by_cluster], values)

    def tidy(self) -> Table:
        """A row for each cluster, with its size, extent, mean silhouette and medoid."""
        extents = zip(("max.diss", "avg.diss", "diameter", "separation"), self.extents.T, strict=True)
        own = {
            "size": self.size,
            **dict(extents),
            "avg.width": self._mean_widths,
            "cluster": self.cluster_column,
        }
        return Table(own | unclashing(self.medoids.columns, own))

    def statistics(self) -> dict[str, Any]:
        return {"avg.silhouette.width": self._mean_widths @ self.size / len(self.widths)}

    @public
    def figure(self, data: Data, features: tuple[str, ...] | None = None) -> Figure:
        """Draw the rows and mark the medoids, along two `features` or else two principal components."""
        view = view_of(data, features)
        clusters = self.assigned(view.shown).codes
        medoids = (
            self.values if self.values.size else data.X[self.rows[: self.k * (len(data) == len(self.widths))]]
        )
        return Figure([cluster_panel(view, clusters, self.title, *centre_marks(view, medoids))])
