"""What every clustering has: the clusters of its training rows, and perhaps a way to assign new rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...core.data import Data
from ...core.fit import Fit
from ...core.objects import public
from ...core.options import checked_options
from ...messages import DiglotError
from ...numeric.arrays import Indices, Matrix
from ...output.figure import Figure
from ...output.values import Classes, Labels, PerRow, Table
from .distances.options import Distance
from .distances.spaces import Space
from .plots import cluster_panel, view_of
from .silhouette import Silhouette, silhouette_of

MOST_PRINTED = 20  # columns


@dataclass(frozen=True, kw_only=True)
class Partition(Fit):
    """Rows in groups. The engine counts clusters from 0 with -1 for noise, and users see one more."""

    labels: Indices | None  # of the training rows; None if those were in partitions

    @property
    @abstractmethod
    def k(self) -> int:
        """The number of clusters."""

    def validate(self) -> None:
        labels = self.labels
        if labels is not None and not (
            labels.ndim == 1 and labels.dtype.kind == "i" and ((labels >= -1) & (labels < self.k)).all()
        ):
            raise DiglotError("Its rows' clusters do not match its clusters.")

    @property
    def cluster(self) -> Indices:
        """The cluster of each row that was used, from 1."""
        if self.labels is None:
            raise DiglotError("A fit to partitions holds no cluster for each row. Use `predict`.")
        return self.labels.astype(np.intp) + 1

    @property
    def cluster_names(self) -> tuple[str, ...]:
        return cluster_numbers(self.k).names[1:]

    @property
    def cluster_column(self) -> Labels:
        """The clusters as broom's tables list them: a factor."""
        return Labels(np.arange(self.k), Classes(self.cluster_names, self.cluster_names, "factor"))

    def require_training_rows(self, data: Data) -> None:
        if len(data) != len(self.cluster):
            raise DiglotError(
                f"This needs the {len(self.cluster):,} training rows, but the data has {len(data):,}."
            )

    def clusters_of(self, data: Data) -> Labels:
        """Number the rows' clusters as users see them. Here they must be the training rows."""
        self.require_training_rows(data)
        return Labels(self.cluster, cluster_numbers(self.k))

    def points_of(self, data: Data) -> tuple[Space, Matrix]:
        """Map rows to the points between which this clustering measures distances."""
        return Distance().points_of(data.dense())

    def augmented(self, data: Data) -> PerRow:
        """Make broom's column of clusters: a factor, in which noise is a level if there is any."""
        codes = self.clusters_of(data).codes
        first = int(not (codes == 0).any())
        levels = cluster_numbers(self.k).names[first:]
        factor = Labels(np.where(codes < 0, -1, codes - first), Classes(levels, levels, "factor"))
        return PerRow(Table({".cluster": factor}))

    @public
    def silhouette(self, data: Data) -> Silhouette:
        """How well each row lies in its cluster, by the fit's own distance."""
        return silhouette_of(*self.points_of(data), self.clusters_of(data))


@dataclass(frozen=True, kw_only=True)
class DistancePartition(Partition):
    """A partition made by a distance of the user's choice."""

    space: Space

    def validate(self) -> None:
        super().validate()
        if not self.space.fits(len(self.schema.columns), len(self.schema.columns)):
            raise DiglotError("Its metric does not match its columns.")

    @property
    def metric(self) -> str:
        return self.space.metric if isinstance(self.space.metric, str) else "function"

    @property
    def size(self) -> Indices:
        """The number of rows in each cluster."""
        return np.bincount(self.cluster)[1:]

    def points_of(self, data: Data) -> tuple[Space, Matrix]:
        return self.space, self.space.transform(data.X)


@dataclass(frozen=True, kw_only=True)
class Clustering(Partition):
    """A partition that gives any row a cluster."""

    @abstractmethod
    def assign(self, data: Data) -> Indices:
        """Give each row's cluster, from 0. It sees at least one row, and no missing value."""

    def assigned(self, data: Data) -> Labels:
        """Number the clusters that `assign` gives as users see them. A row with a missing value has none."""
        codes = self.per_row(data, lambda rows: self.assign(rows).astype(np.intp) + 1, missing=-1)
        return Labels(codes, cluster_numbers(self.k))

    def clusters_of(self, data: Data) -> Labels:
        return self.assigned(data)

    @public(rows="new", by_row=True)
    def predict(self, data: Data, type: Literal["response", "class"] | None = None) -> PerRow:
        """The cluster of each row of `new`, or of the training data. Either `type` gives that."""
        return PerRow(self.assigned(data))

    @public(rows="new", listed=False)
    def augment(self, data: Data, training: bool = False, options: dict[str, Any] | None = None) -> PerRow:
        checked_options(Clustering.predict, options or {})
        return self.augmented(data)

    @public
    def figure(self, data: Data, features: tuple[str, ...] | None = None) -> Figure:
        """Draw the rows by cluster, along two `features` or else their first two principal components."""
        view = view_of(data, features)
        return Figure([cluster_panel(view, self.clusters_of(view.shown).codes, self.title)])


def unclashing(columns: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Add a dot to the name of any of the data's columns that a table of ours has already."""
    return {f"{name}." if name in own else name: values for name, values in columns.items()}


def compact(labels: Indices, k: int) -> Indices:
    """Narrow labels to the least type that holds them."""
    return labels.astype(np.min_scalar_type(-k - 1))


def cluster_numbers(k: int) -> Classes:
    """Make the labels 0 to k, each at its own position."""
    return Classes(tuple(map(str, range(k + 1))), tuple(range(k + 1)), "plain")
