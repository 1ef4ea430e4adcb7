"""A fitted hierarchy: its merges, and the clusters at any cut."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....core.options import require_range
from ....messages import DiglotError, counted
from ....numeric.arrays import Indices, Matrix, Vector
from ....output.figure import Figure
from ....output.report import Report, facts, grid
from ....output.values import Named, PerRow, Positions, Table
from ....tags import stored
from ..fit import DistancePartition
from .plots import dendrogram
from .tree import cut_labels, is_tree, leaf_order, node_positions

Linkage = Literal["complete", "average", "single", "ward.D2", "ward.D", "mcquitty", "median", "centroid"]
# Up to this many rows every linkage uses a matrix, whose rounding then settles near-ties as R's does.
MATRIX_ROWS = 4096
_LAST_PRINTED = 8
_CHECKED_PAIRS = 32


@stored("hclust_fit")
@dataclass(frozen=True, kw_only=True)
class HClustFit(DistancePartition):
    """A hierarchy of clusters. `cut` gives the clusters at any level.

    Attributes: merge (as in R: -i is row i, and j the cluster made at step j), height, order (the rows from
    left to right), linkage, metric, linkage_matrix (for scipy), and cluster, which is the cut into k.
    """

    linkage: Linkage
    merge: Indices
    height: Vector

    title = "Hierarchical clustering"
    exposed = ("merge", "height", "order", "linkage", "metric", "linkage_matrix", "cluster", "k")
    synonyms: ClassVar[dict[str, str]] = {"predict": "cut", "cutree": "cut", "children": "merge"}

    def validate(self) -> None:
        rows, labels = len(self.height) + 1 if self.height.ndim == 1 else 0, self.labels
        if not (is_tree(self.merge) and len(self.merge) + 1 == rows and np.shape(labels) == (rows,)):  # type: ignore[arg-type]
            raise DiglotError("Its merges do not make a tree of its rows.")
        if not (0 < self.k <= rows and np.array_equal(self.cluster - 1, cut_labels(self.merge, self.k))):
            raise DiglotError("Its clusters are not a cut of its tree.")
        super().validate()

    @property
    def k(self) -> int:
        """The number of clusters in `cluster`."""
        return int(self.cluster.max())

    @property
    def order(self) -> Positions:
        """The rows that were used, as the dendrogram has them: positions from 0 in Python, from 1 in R."""
        return Positions(leaf_order(self.merge))

    @property
    def linkage_matrix(self) -> Matrix:
        """The tree as the functions of `scipy.cluster.hierarchy` take it."""
        children, sizes = node_positions(self.merge), [1] * (len(self.merge) + 1)
        for a, b in children.tolist():
            sizes.append(sizes[a] + sizes[b])
        return np.column_stack([children, self.height, sizes[len(self.merge) + 1 :]])

    def require_training_rows(self, data: Data) -> None:
        """Check some merges of two single rows, whose height under every linkage is the rows' distance."""
        from ..distances.targets import targets_of

        super().require_training_rows(data)
        steps = np.flatnonzero((self.merge < 0).all(axis=1))
        steps = steps[:: len(steps) // _CHECKED_PAIRS + 1]
        (one, other), (space, points) = -self.merge[steps].T - 1, self.points_of(data)
        distances = targets_of(space, points, other).distances(points[one]).diagonal() * space.unit
        if not np.allclose(distances, self.height[steps], 0, 1e-6 * self.height.max()):
            raise DiglotError("This needs the training rows in their own order, and these are not those.")

    def _count(self, k: int | None, h: float | None) -> int:
        rows = len(self.merge) + 1
        if h is None:
            require_range("k", k, at_least=1, at_most=rows)
            return k or self.k
        if k is not None:
            raise DiglotError("Give `k` or `h`, but not both.")
        if (np.diff(self.height) < 0).any():
            raise DiglotError(
                f'Under linkage "{self.linkage}" some merges are lower than earlier ones, so no height `h` '
                "cuts this tree. Give `k`."
            )
        return rows - int((self.height <= h).sum())

    @public
    def cut(self, data: Data | None, k: int | None = None, h: float | None = None) -> PerRow | Indices:
        """The cluster of each row when the tree is cut into `k`, or at the height `h`, as by R's `cutree`.

        Clusters are numbered as they first appear. A merge at exactly `h` is made.
        """
        clusters = cut_labels(self.merge, self._count(k, h)) + 1
        if data is None:
            return clusters
        self.require_training_rows(data)
        return PerRow(clusters)

    @public(rows="new", listed=False)
    def augment(self, data: Data, training: bool = False, options: dict[str, Any] | None = None) -> PerRow:
        if options or not training:
            raise DiglotError("A hierarchy has clusters only for its own rows, at its own `k`. See `cut`.")
        return self.augmented(data)

    def describe(self) -> Report:
        last, sizes = self.height[::-1][:_LAST_PRINTED], self.size
        return Report(
            [
                facts(linkage=self.linkage, distance=self.metric),
                grid("Heights of the last merges, by the clusters left:", Named(last, _numbers(len(last)))),
                grid(f"Sizes when cut into {counted(self.k, 'cluster')}:", Named(sizes, self.cluster_names)),
            ],
            {"height": self.height, "size": sizes},
        )

    def tidy(self) -> Table:
        """A row for each merge, with the two things merged, its height and the size of the new cluster."""
        steps, sizes = np.arange(1, len(self.merge) + 1), self.linkage_matrix[:, 3].astype(np.intp)
        left, right = self.merge.T
        return Table({"step": steps, "left": left, "right": right, "height": self.height, "size": sizes})

    def statistics(self) -> dict[str, Any]:
        return {"k": self.k, "max.height": self.height.max()}

    @public
    def figure(self, data: Data | None, k: int | None = None, h: float | None = None) -> Figure:
        """Draw the dendrogram, and colour the clusters of a cut into `k` or at the height `h`."""
        if data is not None:
            self.require_training_rows(data)
        count = None if k is None and h is None else self._count(k, h)
        return dendrogram(
            self.merge, self.height, count, f"Dendrogram, {self.linkage} linkage", data is not None
        )


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
