"""Comparing numbers of clusters, by the within-cluster sum of squares and the mean silhouette."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...core.data import Data
from ...core.objects import Object, public
from ...core.options import require_range
from ...core.seeds import chosen_seed
from ...messages import DiglotError, Progress
from ...numeric.arrays import Indices, Matrix, Vector
from ...output.figure import BLACK, Figure, Line, Panel, Points, Rule
from ...output.report import Report, grid
from ...output.values import Table
from ...tags import stored
from .distances.options import ClusterMetric, Distance
from .distances.spaces import Space
from .hclust.fit import Linkage
from .hclust.model import HClust
from .hclust.tree import cut_labels
from .inputs import read_rows, require_rows
from .kmeans.model import KMeans
from .pam.model import PAM, distance_matrix
from .silhouette import measured_widths

Method = Literal["kmeans", "pam", "hclust"]
_EXACT_ROWS = 20_000  # past this, k-means' silhouettes are those of a sample of rows, against all the rows
_SAMPLE = 2000


@stored("k_comparison")
@dataclass(frozen=True, kw_only=True)
class KComparison(Object):
    """Clusterings of one table with different numbers of clusters.

    Attributes: table (k, tot_withinss and silhouette), best_k (that of the greatest silhouette) and seed.
    """

    method: Method
    counts: Indices
    within: Vector
    silhouettes: Vector  # NaN where there is one cluster, or one for each row
    rows: int
    dropped: int  # for missing values
    sampled: bool
    seed: int | None

    title = "Comparison of numbers of clusters"
    exposed = ("table", "best_k", "seed")

    def validate(self) -> None:
        if not (
            self.counts.shape == self.within.shape == self.silhouettes.shape == (self.counts.size or -1,)
        ):
            raise DiglotError("Its scores do not match its numbers of clusters.")

    @property
    def table(self) -> Table:
        return Table({"k": self.counts, "tot_withinss": self.within, "silhouette": self.silhouettes})

    @property
    def best_k(self) -> int | None:
        """The number of clusters with the greatest mean silhouette."""
        return None if np.isnan(self.silhouettes).all() else int(self.counts[np.nanargmax(self.silhouettes)])

    def describe(self) -> Report:
        heading = f"{self.title}, by `{self.method}` on {self.rows:,} rows"
        heading += f" ({self.dropped:,} with missing values left out)" * bool(self.dropped)
        notes = [f"The mean silhouette is greatest at k = {self.best_k}."] * (self.best_k is not None)
        notes += [f"It is estimated from {_SAMPLE:,} rows."] * self.sampled
        return Report(
            [heading, grid("", self.table), " ".join(notes)], {"table": self.table, "best_k": self.best_k}
        )

    def tidy(self) -> Table:
        """A row for each number of clusters."""
        return Table(
            {"k": self.counts, "tot.withinss": self.within, "avg.silhouette.width": self.silhouettes}
        )

    def statistics(self) -> dict[str, Any]:
        return {"best.k": self.best_k, "nobs": self.rows}

    @public
    def figure(self) -> Figure:
        """Draw both scores against k, and mark the greatest silhouette."""
        k = self.counts.astype(np.float64)
        best = [] if self.best_k is None else [Rule("x", self.best_k, colour=BLACK)]
        scores = {"Within-cluster sum of squares": self.within, "Mean silhouette": self.silhouettes}
        panels = [Panel([*best, Line(k, y), Points(k, y)], "k", name) for name, y in scores.items()]
        return Figure(panels, size=(9, 4))


def compare_k(
    data: Any,
    k: tuple[int, ...] | None = None,
    method: Method = "kmeans",
    metric: ClusterMetric = "euclidean",
    p: float | None = None,
    standardize: bool = False,
    linkage: Linkage | None = None,
    seed: int | None = None,
) -> KComparison:
    """Cluster a table with each number of clusters, and score each by its sum of squares and silhouette.

    Under any metric, a cluster's sum of squares is that of the distances between its rows, over its size.

    data: A table or a matrix. Rows with a missing value are left out.
    k: The numbers of clusters to try. By default from 1 to 10, or as far as a small table allows.
    method: "kmeans", "pam" or "hclust".
    metric, p, standardize: The distance, as in `hclust`. k-means takes only `standardize`.
    linkage: For "hclust". By default "complete".
    seed: For "kmeans".
    """
    if metric == "precomputed" and method == "kmeans":
        raise DiglotError('k-means needs rows. For distances, set `method` to "pam" or "hclust".')
    unused = {
        "metric": metric != "euclidean" and method == "kmeans",
        "linkage": linkage and method != "hclust",
    }
    for name, given in (unused | {"seed": seed is not None and method != "kmeans"}).items():
        if given:
            raise DiglotError(f'`{name}` does not go with `method` "{method}".')
    distance = Distance(metric=metric, p=p, standardize=standardize)
    distance.check()
    seed, given_rows = (
        chosen_seed(seed) if method == "kmeans" else None,
        read_rows(data, distances=distance.pairwise),
    )
    rows = given_rows if (gaps := given_rows.missing_rows()) is None else given_rows.take(~gaps)
    if len(rows) < 2 or k == ():
        raise DiglotError("A comparison needs at least 2 complete rows, and one value of `k`.")
    space, points = distance.points_of(rows)
    counts = np.unique(k) if k else np.arange(1, _most_clusters(points) + 1)
    require_range("k", counts[0], at_least=1)
    require_rows(counts[-1], len(rows))
    scored, sampled = np.arange(len(rows)), method == "kmeans" and len(rows) > _EXACT_ROWS
    if sampled:
        scored = np.sort(np.random.default_rng(seed).choice(scored, _SAMPLE, replace=False))
    scores = []
    with Progress("Comparing numbers of clusters", len(counts)) as progress:
        for labels, within in _clusterings(method, rows, space, points, distance, counts, linkage, seed):
            found = measured_widths(space, points, labels, scored, squares=within is None)
            width = found.widths.mean() if 0 < labels.max() < len(rows) - 1 else np.nan
            scores.append((found.squares.sum() if within is None else within, width))
            progress.advance()
    within_ss, silhouettes = np.array(scores).T.copy()
    return KComparison(
        method=method, counts=counts, within=within_ss, silhouettes=silhouettes, rows=len(rows),
        dropped=len(given_rows) - len(rows), sampled=sampled, seed=seed,
    )  # fmt: skip


def _most_clusters(points: Matrix) -> int:
    seen: set[bytes] = set()
    for point in points:
        seen.add((point + 0.0).tobytes())
        if len(seen) == 10:
            break
    return min(len(seen), len(points) - 1)


def _clusterings(
    method: Method,
    rows: Data,
    space: Space,
    points: Matrix,
    distance: Distance,
    counts: Indices,
    linkage: Linkage | None,
    seed: int | None,
) -> Iterator[tuple[Indices, float | None]]:
    """Give the labels for each count, with the sum of squares where the method knows it."""
    if method == "hclust":
        merge = HClust(**vars(distance), linkage=linkage or "complete").solve(rows).merge
        yield from ((cut_labels(merge, k), None) for k in counts.tolist())
    elif method == "pam":
        D = distance_matrix(space, points)
        yield from (
            (PAM(**vars(distance), k=k).solve_from(rows, space, D).cluster - 1, None) for k in counts.tolist()
        )
    else:
        for k in counts.tolist():
            fit = KMeans(k=k, seed=seed).solve(Data(rows.schema, points))
            yield fit.cluster - 1, fit.tot_withinss * space.unit * space.unit
