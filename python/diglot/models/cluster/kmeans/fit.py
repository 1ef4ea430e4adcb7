"""A fitted k-means: its centres, sums of squares, history and plots."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....messages import DiglotError, counted
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....output.figure import Figure, Line, Panel, Points
from ....output.report import Report, facts, grid
from ....output.values import Labels, Named, NamedMatrix, PerRow, Table
from ....tags import stored
from ..fit import MOST_PRINTED, Clustering, Partition, unclashing
from ..plots import View, centre_marks, cluster_panel, view_of

_MOST_PANELS = 6


@stored("kmeans_fit")
@dataclass(frozen=True, kw_only=True)
class KMeansFit(Clustering):
    """Clusters by k-means.

    Attributes: cluster, centers, size, withinss, tot_withinss, betweenss, totss, iter and converged, as in
    R; k; history (the sum of squares after each step) and center_history (the centres at the first steps).
    """

    means: Matrix  # (k, p)
    counts: Indices
    within: Vector
    betweenss: float
    objectives: Vector  # after each step of the last run
    early_means: Array  # (steps, k, p): at that run's start, and after each of its first steps
    converged: bool

    title = "k-means clustering"
    exposed = (
        "cluster", "centers", "size", "withinss", "tot_withinss", "betweenss", "totss", "iter", "converged",
        "k", "history", "center_history",
    )  # fmt: skip
    synonyms: ClassVar[dict[str, str]] = {
        "centres": "centers",
        "inertia": "tot_withinss",
        "ifault": "converged",
    }

    def validate(self) -> None:
        shape = (self.counts.size, len(self.schema.columns))
        if not (
            self.means.shape == self.early_means.shape[1:] == shape
            and self.counts.shape == self.within.shape == shape[:1]
            and self.objectives.ndim == 1
            and self.means.size
            and np.isfinite(self.means).all()
        ):
            raise DiglotError("Its centres do not match its columns.")
        super().validate()

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.means)

    @property
    def centers(self) -> NamedMatrix:
        """The mean of each cluster."""
        return Named(self.means, self.cluster_names, self.schema.columns)

    @property
    def size(self) -> Indices:
        """The number of rows in each cluster, not counting any of weight zero."""
        return self.counts

    @property
    def withinss(self) -> Vector:
        """Each cluster's weighted sum of squared distances from its centre."""
        return self.within

    @property
    def tot_withinss(self) -> float:
        return float(self.within.sum())

    @property
    def totss(self) -> float:
        return self.tot_withinss + self.betweenss

    @property
    def iter(self) -> int:
        """The number of steps in the last run."""
        return len(self.objectives)

    def step_count(self) -> int:
        return self.iter

    @property
    def history(self) -> Table:
        """The within-cluster sum of squares after each step of the last run."""
        return Table({"step": np.arange(1, self.iter + 1), "tot_withinss": self.objectives})

    @property
    def center_history(self) -> Table:
        """The centres at the start, which is step 0, and after each step, up to 32,768 numbers in all."""
        steps, k, p = self.early_means.shape
        index = {"step": np.arange(steps).repeat(k), "cluster": np.tile(np.arange(1, k + 1), steps)}
        return Table(index | unclashing(self._by_name(self.early_means.reshape(-1, p)), index))

    def _by_name(self, centres: Matrix) -> dict[str, Vector]:
        return dict(zip(self.schema.columns, centres.T, strict=True))

    def assign(self, data: Data) -> Indices:
        return _nearest(data, self.means)

    def clusters_of(self, data: Data) -> Labels:
        """Give the training rows their own clusters, which in an unfinished run may not be the nearest."""
        from .rows import origin_near, rows_of

        if not self.converged and self.labels is not None and len(data) == len(self.labels):
            origin = origin_near(self.means)
            squares = rows_of(data, origin).tally(self.labels, self.means - origin).squares
            if np.allclose(squares, self.within, 0, 1e-6 * self.tot_withinss):
                return Partition.clusters_of(self, data)
        return self.assigned(data)

    def center_distances(self, data: Data) -> Matrix:
        """Measure from each row to each centre."""
        from .rows import origin_near, rows_of

        origin = origin_near(self.means)

        def distances(rows: Data) -> Matrix:
            parts = rows_of(rows, origin).by_part(self.means - origin, lambda _, squares: np.sqrt(squares))
            return np.concatenate(parts)

        return self.per_row(data, distances, self.k)

    @public(rows="new", by_row=True)
    def predict(self, data: Data, type: Literal["response", "class", "distance"] | None = None) -> PerRow:
        """The nearest centre of each row of `new`, or of the training data; or its "distance" to each."""
        if type == "distance":
            return PerRow(Named(self.center_distances(data), columns=self.cluster_names))
        return super().predict(data)

    @public(by_row=True)
    def fitted(self, data: Data) -> PerRow:
        """The centre of each row's cluster."""
        codes = self.clusters_of(data).codes
        centres = np.where(codes[:, None] > 0, self.means[codes - 1], np.nan)
        return PerRow(Named(centres, columns=self.schema.columns))

    def describe(self) -> Report:
        share = f"{self.betweenss / self.totss:.1%} of the total" if self.totss else "0"
        sizes = Table({"size": self.counts, "withinss": self.within}, self.cluster_names)
        columns = self.schema.columns
        shown = Named(self.means[:, :MOST_PRINTED], self.cluster_names, columns[:MOST_PRINTED])
        cut = f" (the first {MOST_PRINTED} of {len(columns):,} columns)" * (len(columns) > MOST_PRINTED)
        ending = "" if self.converged else ", without converging"
        return Report(
            [
                grid(f"Cluster means{cut}:", shown),
                grid("By cluster:", sizes),
                facts(
                    within_sum_of_squares=self.tot_withinss,
                    between_clusters=share,
                    steps=f"{self.iter:,}{ending}",
                ),
            ],
            {name: getattr(self, name) for name in self.exposed[1:8]},
        )

    def tidy(self) -> Table:
        """A row for each cluster, with its centre, size and sum of squares."""
        own: dict[str, Any] = {"size": self.counts, "withinss": self.within, "cluster": self.cluster_column}
        return Table(unclashing(self._by_name(self.means), own) | own)

    def statistics(self) -> dict[str, Any]:
        return {
            "totss": self.totss,
            "tot.withinss": self.tot_withinss,
            "betweenss": self.betweenss,
            "iter": self.iter,
        }

    @public
    def figure(
        self,
        data: Data | None,
        features: tuple[str, ...] | None = None,
        which: Literal["clusters", "steps", "history"] = "clusters",
    ) -> Figure:
        """Draw the rows and centres, along two `features` or else the first two principal components.

        which: "steps" draws them at each of the first steps; "history" draws the sum of squares.
        """
        if which == "history":
            if features is not None:
                raise DiglotError('`features` does not go with `which` "history".')
            steps = np.arange(1.0, self.iter + 1)
            layers = [Line(steps, self.objectives), Points(steps[:50], self.objectives[:50])]
            return Figure([Panel(layers, "Step", "Within-cluster sum of squares", self.title)])
        if data is None:
            raise DiglotError("This fit does not hold its training rows, so pass the data.")
        view = view_of(data, features)
        panels = [
            _panel(view, centres, f"After {counted(step, 'step')}" if step else "Start")
            for step, centres in enumerate(self.early_means[: np.clip(self.iter - 1, 1, _MOST_PANELS - 1)])
            if which == "steps"
        ]
        return Figure([*panels, _panel(view, self.means, "End" if panels else self.title)])


def _nearest(data: Data, centres: Matrix) -> Indices:
    from .rows import block_of, origin_near

    origin = origin_near(centres)
    return data.by_block(lambda block: block_of(block, origin).nearest(centres - origin))


def _panel(view: View, centres: Matrix, title: str) -> Panel:
    return cluster_panel(view, _nearest(view.shown, centres) + 1, title, *centre_marks(view, centres))
