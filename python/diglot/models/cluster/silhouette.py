"""Silhouettes (Rousseeuw, 1987): how much nearer each row is to its own cluster than to the next."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...core.objects import Object, public
from ...core.options import Labelled, checked_option
from ...core.rowwise import row_values
from ...messages import DiglotError, counted
from ...numeric.arrays import Indices, Matrix, Vector, distinct
from ...numeric.threads import checkpoint, spans
from ...output.figure import BLACK, Band, Figure, Layer, Line, Panel, Rule
from ...output.report import Report, facts, grid
from ...output.values import Classes, Labels, Named, NamedVector, Table
from ...tags import stored
from .distances.options import ClusterMetric, Distance
from .distances.spaces import Space
from .inputs import read_rows

_ROWS, _COLUMNS = 64, 1024  # of a block of distances
_MOST_DRAWN = 500  # rows of each cluster


@stored("silhouette")
@dataclass(frozen=True, kw_only=True)
class Silhouette(Object):
    """The silhouettes of a clustering.

    Attributes: widths (one for each row, from -1 to 1), mean, cluster_means, size, cluster, and neighbor (the
    other cluster that is nearest to each row).
    """

    clusters: Classes
    codes: Indices  # each row's position in `clusters`; -1 if it was left out
    neighbours: Indices
    widths: Vector

    title = "Silhouette"
    exposed = ("widths", "mean", "cluster_means", "size", "cluster", "neighbor")
    synonyms: ClassVar[dict[str, str]] = {"sil_width": "widths", "avg_width": "mean", "neighbour": "neighbor"}

    def validate(self) -> None:
        count, parts = len(self.clusters), (self.codes, self.neighbours)
        if not (
            self.widths.ndim == 1
            and count == len(self.clusters.values) > 0
            and all(
                each.shape == self.widths.shape and ((each >= -1) & (each < count)).all() for each in parts
            )
            and self.size.values.all()
        ):
            raise DiglotError("Its widths do not match its clusters.")

    @property
    def mean(self) -> float:
        """The mean width of all the rows."""
        return float(self.widths[self.codes >= 0].mean())

    @property
    def size(self) -> NamedVector:
        """The number of rows in each cluster."""
        return Named(
            np.bincount(self.codes[self.codes >= 0], minlength=len(self.clusters)), self.clusters.names
        )

    @property
    def cluster_means(self) -> NamedVector:
        """The mean width in each cluster."""
        used = self.codes >= 0
        return Named(np.bincount(self.codes[used], self.widths[used]) / self.size.values, self.clusters.names)

    @property
    def cluster(self) -> Labels:
        return Labels(self.codes, self.clusters)

    @property
    def neighbor(self) -> Labels:
        return Labels(self.neighbours, self.clusters)

    def describe(self) -> Report:
        size, left = self.size.values, int((self.codes < 0).sum())
        heading = f"Silhouette of {counted(int(size.sum()), 'row')} in {counted(len(size), 'cluster')}"
        table = Table({"size": size, "mean width": self.cluster_means.values}, self.clusters.names)
        return Report(
            [
                heading + f" ({left:,} with missing values left out)" * bool(left),
                grid("By cluster:", table),
                facts(mean_width=self.mean),
            ],
            {"avg_width": self.mean, "clus_avg_widths": self.cluster_means, "clus_sizes": self.size},
        )

    def tidy(self) -> Table:
        """A row for each row of the data, with the columns of R's `silhouette`."""
        return Table({"cluster": self.cluster, "neighbor": self.neighbor, "sil_width": self.widths})

    def statistics(self) -> dict[str, Any]:
        return {"k": len(self.clusters), "avg.silhouette.width": self.mean, "nobs": self.size.values.sum()}

    @public
    def figure(self) -> Figure:
        """Draw each cluster's widths in decreasing order, and their overall mean."""
        layers: list[Layer] = []
        start = 0
        for code, name in enumerate(self.clusters.names):
            widths = -np.sort(-self.widths[self.codes == code])
            edges = np.linspace(0, len(widths), min(len(widths), _MOST_DRAWN) + 1).astype(np.intp)
            x, y = start + edges.repeat(2)[1:-1].astype(np.float64), widths[edges[:-1]].repeat(2)
            label = f"{name}: {widths.mean():.2f}" * (len(self.clusters) <= 12)
            layers += [Band(x, 0 * y, y, colour=code), Line(x, y, colour=code, label=label)]
            start += len(widths)
        layers.append(Rule("y", self.mean, "dashed", colour=BLACK))
        title, low = f"Silhouettes, with mean {self.mean:.2f}", min(np.nanmin(self.widths), 0) - 0.03
        return Figure([Panel(layers, "Rows, by cluster", "Width", title, y_limits=(low, 1.03))])


def silhouette(
    X: Any,
    labels: Any,
    metric: ClusterMetric = "euclidean",
    p: float | None = None,
    covariance: Labelled | None = None,
    standardize: bool = False,
) -> Silhouette:
    """The silhouette of each row, as from R's `cluster::silhouette`, but with no matrix of distances.

    With a the row's mean distance to the rest of its cluster, and b the least such mean for another cluster,
    its width is (b - a) / max(a, b). A row alone in its cluster has 0, and one with a missing value has none.

    X: A table or a matrix.
    labels: Each row's cluster, or the name of a column of them. Noise counts as a cluster.
    metric, p, covariance, standardize: The distance, as in `hclust`.
    """
    distance = Distance(metric=metric, p=p, covariance=covariance, standardize=standardize)
    distance.check()
    given = checked_option("labels", row_values(labels, "labels", X), Labels)
    data = read_rows(X, labels if isinstance(labels, str) else None, distance.pairwise)
    if len(given.codes) != len(data):
        raise DiglotError(
            f"`labels` has {counted(len(given.codes), 'value')}, for {counted(len(data), 'row')}."
        )
    if (gaps := data.missing_rows()) is None:
        return silhouette_of(*distance.points_of(data), given)
    if gaps.all():
        raise DiglotError("Every row has a missing value.")
    space, complete = distance.points_of(data.take(~gaps))
    points = np.zeros((len(data), complete.shape[1]))
    points[~gaps] = complete
    return silhouette_of(space, points, Labels(np.where(gaps, -1, given.codes), given.classes))


def silhouette_of(space: Space, points: Matrix, labels: Labels) -> Silhouette:
    """Find the silhouettes of the points that have a label."""
    rows = np.flatnonzero(labels.codes >= 0)
    present, own = distinct(labels.codes[rows].astype(np.intp))
    if not 1 < len(present) < len(rows):
        raise DiglotError(
            "A silhouette needs at least 2 clusters, and fewer than there are rows, but there "
            f"{'is' if len(present) == 1 else 'are'} {len(present):,} in {counted(len(rows), 'row')}."
        )
    codes, neighbours, widths = (
        np.full(len(points), -1),
        np.full(len(points), -1),
        np.full(len(points), np.nan),
    )
    codes[rows] = own
    widths[rows], neighbours[rows], _ = measured_widths(space, points, codes, rows)
    clusters = labels.classes.subset(present)
    return Silhouette(clusters=clusters, codes=codes, neighbours=neighbours, widths=widths)


class Widths(NamedTuple):
    widths: Vector
    neighbours: Indices
    squares: Vector  # each row's share of the within-cluster sum of squares


def measured_widths(
    space: Space, points: Matrix, codes: Indices, rows: Indices, squares: bool = False
) -> Widths:
    """Measure some `rows` against all that have a code, a block at a time. No cluster may be empty."""
    from .distances.kernels import add_by_cluster
    from .distances.targets import targets_of

    order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
    targets, sizes = targets_of(space, points, order), np.bincount(codes[order])
    ends = sizes.cumsum()

    def of_block(block: slice) -> Widths:
        queries, own = points[rows[block]], codes[rows[block]]
        sums, square_sums = np.zeros((2, len(own), len(sizes)))
        for part in spans(len(order), _COLUMNS):
            checkpoint()
            distances = targets.distances(queries, part)
            add_by_cluster(distances, part.start, ends, sums)
            if squares:
                add_by_cluster(distances**2, part.start, ends, square_sums)
        shares = square_sums[np.arange(len(own)), own] / (2 * sizes[own]) * space.unit * space.unit
        return Widths(*widths_from_sums(sums, own, sizes), shares)

    return Widths(*map(np.concatenate, zip(*targets.by_block(of_block, len(rows), _ROWS), strict=True)))


def widths_from_sums(sums: Matrix, own: Indices, sizes: Indices) -> tuple[Vector, Indices]:
    """Give the widths and neighbours of rows, from their total distance to each cluster."""
    rows, means = np.arange(len(own)), sums / sizes
    within = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
    means[rows, own] = np.inf
    neighbours = means.argmin(axis=1)
    between = means[rows, neighbours]
    defined = (sizes[own] > 1) & (between != within) & (len(sizes) > 1)
    return np.divide(
        between - within, np.maximum(between, within), np.zeros(len(own)), where=defined
    ), neighbours
