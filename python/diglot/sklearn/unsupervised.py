"""Estimators with no response."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils import check_array

from ..core.data import Data
from ..core.fit import Fit
from ..messages import DiglotError, counted
from ..models.cluster.dbscan.fit import DBSCANFit
from ..models.cluster.fit import Clustering
from ..models.cluster.hclust.fit import HClustFit
from ..models.cluster.kmeans.fit import KMeansFit
from ..models.cluster.mixture.fit import MixtureFit
from ..models.cluster.pam.fit import PAMFit
from ..numeric.arrays import Array, Indices, Matrix
from ..numeric.sparse import is_sparse
from ..output.values import Named
from .base import Estimator


@runtime_checkable
class Projects(Protocol):
    """A fit that gives rows new coordinates, as principal components do."""

    def transform(self, data: Data) -> Named: ...

    def inverse_transform(self, scores: Matrix) -> Matrix: ...


def _check_feature_names(estimator: Estimator, given: Any) -> None:
    if given is None:
        return
    if len(given) != estimator.n_features_in_:
        raise DiglotError(f"input_features should have length equal to {estimator.n_features_in_}.")
    if list(given) != list(getattr(estimator, "feature_names_in_", given)):
        raise DiglotError("input_features is not equal to feature_names_in_.")


class Transformer(TransformerMixin, Estimator):
    def transform(self, X: Any) -> Matrix:
        """The rows' scores."""
        data = self._rows(X)
        return self._complete(self._fit.transform(data).values, data)

    def inverse_transform(self, X: Any) -> Matrix:
        """The rows that have these scores, in the data's units."""
        if set(getattr(X, "columns", ())) == set(names := list(self.get_feature_names_out())):
            X = X[names]
        scores, count = check_array(X, dtype=np.float64), len(self.components_)
        if scores.shape[1] != count:
            raise DiglotError(
                f"X has {counted(scores.shape[1], 'column')}, but there are {count:,} components."
            )
        return self._fit.inverse_transform(scores)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        names = self._fit.rotation.columns
        _check_feature_names(self, input_features)
        return np.array(names, dtype=object)

    @property
    def components_(self) -> Matrix:
        """The loadings, with a row for each component."""
        return self._fit.rotation.values.T.copy()

    @property
    def explained_variance_(self) -> Array:
        return self._fit.sdev[: len(self.components_)] ** 2

    @property
    def explained_variance_ratio_(self) -> Array:
        return self._fit.explained.values[: len(self.components_)]


class Partitioner(ClusterMixin, Estimator):
    """Clusters count from 0 here, with -1 for noise, as scikit-learn's do."""

    @property
    def labels_(self) -> Indices:
        """The cluster of each training row."""
        return self._fit.cluster - 1


class Clusterer(Partitioner):
    def predict(self, X: Any) -> Indices:
        """The cluster of each row."""
        data = self._rows(X)
        return self._complete(self._fit.assigned(data).codes, data) - 1


class Centres(TransformerMixin, Clusterer):
    def transform(self, X: Any) -> Matrix:
        """The distance from each row to each centre."""
        data = self._rows(X)
        return self._complete(self._fit.center_distances(data), data)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of the rows' squared distances to their nearest centres."""
        return -float(np.square(np.asarray(Centres.transform(self, X)).min(axis=1)).sum())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        names = [f"kmeans{cluster}" for cluster in range(self._fit.k)]
        _check_feature_names(self, input_features)
        return np.array(names, dtype=object)

    @property
    def cluster_centers_(self) -> Matrix:
        return self._fit.means.copy()

    @property
    def inertia_(self) -> float:
        return self._fit.tot_withinss


class Medoids(Clusterer):
    @property
    def medoid_indices_(self) -> Indices:
        return self._fit.rows.copy()


class Cores(Clusterer):
    @property
    def core_sample_indices_(self) -> Indices:
        return np.flatnonzero(self._fit.core)


class Hierarchy(Partitioner):
    @property
    def children_(self) -> Indices:
        """The two things in each merge: a row, or the cluster of an earlier merge plus the number of rows."""
        return self._fit.linkage_matrix[:, :2].astype(np.intp)

    @property
    def distances_(self) -> Array:
        return self._fit.height.copy()


class MixtureDensity(Estimator):
    """It refuses a sparse matrix, as scikit-learn's mixtures do."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        if is_sparse(X):
            raise DiglotError("Mixture takes no sparse matrix. Convert it with toarray().")
        return super()._checked(X, reset)

    def predict_proba(self, X: Any) -> Matrix:
        """The posterior probability of each component, for each row."""
        data = self._rows(X)
        return self._complete(self._fit.posteriors(data), data)

    def score_samples(self, X: Any) -> Array:
        """The log density at each row."""
        data = self._rows(X)
        return self._complete(self._fit.log_density(data), data)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows."""
        return float(self.score_samples(X).mean())

    @property
    def weights_(self) -> Array:
        return self._fit.shares.copy()

    @property
    def means_(self) -> Matrix:
        return self._fit.mu.copy()

    @property
    def covariances_(self) -> Array:
        """A full matrix for each component, whatever the model."""
        return np.array([self._fit.matrix(c) for c in range(self._fit.k)])


# What a fit is, or can do, and the part of an estimator that follows from it.
_BASES: dict[type, type] = {
    KMeansFit: Centres,
    PAMFit: Medoids,
    DBSCANFit: Cores,
    HClustFit: Hierarchy,
    MixtureFit: MixtureDensity,
    Projects: Transformer,
    Clustering: Clusterer,
}


def unsupervised_bases(fit: type[Fit]) -> list[type]:
    """Choose the kinds of estimator that a fit with no response can be."""
    return [base for trait, base in _BASES.items() if issubclass(fit, trait)]
