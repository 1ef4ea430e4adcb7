"""Metrics, each as a change of coordinates followed by a Minkowski distance.

A search compares reduced distances, which rank alike and cost less. One is the sum over columns of
|difference|^power, where power 0 counts mismatches and infinity takes the largest. Powers other than those, 1
and 2 soon leave the range of float64, so their reduced distance is the distance itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn

import numpy as np

from ...core.data import Data
from ...core.options import Labelled, square_by_name
from ...core.schema import Schema
from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.decompositions import principal_axes
from ...numeric.matrix import DataMatrix
from ...numeric.moments import moments
from ...numeric.sparse import SparseMatrix, is_sparse
from ...numeric.threads import parallel, spans
from ...tags import stored

MetricName = Literal[
    "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "mahalanobis", "hamming", "precomputed"
]
Metric = MetricName | Callable[..., Any]

_POWERS = {"euclidean": 2.0, "cosine": 2.0, "mahalanobis": 2.0, "chebyshev": np.inf, "hamming": 0.0}
_IN_DATA_UNITS = ("euclidean", "manhattan", "chebyshev", "minkowski")
LARGEST = 1e100
_PIECE_CELLS = 1 << 15  # transformed and checked while in the core's own cache
_SAMPLE_CELLS = 1 << 14


@stored("metric_space")
@dataclass(frozen=True)
class MetricSpace:
    """Maps a row to the point (row - centre) / scale @ mixing / unit, without the steps that are None."""

    metric: Metric
    p: float | None = None  # Minkowski's power
    centre: Vector | None = None
    scale: Vector | None = None
    unit: float = 1.0  # a power of two near the data's spread: exact, and keeps powers of gaps in range
    mixing: Matrix | None = None  # whitens for Mahalanobis; turns indicators into levels for Hamming

    @property
    def power(self) -> float:
        return self.p or (_POWERS.get(self.metric, 1.0) if isinstance(self.metric, str) else 1.0)

    def transform(self, X: Matrix) -> Matrix:
        """Map rows to points, in a new row-major array. Equal rows stay equal; one with no point gets NaN."""
        if is_sparse(X):
            if self.metric == "precomputed":
                refuse_sparse_distances()
            return self._transform_sparse(X)
        if self.metric == "precomputed" and (negative := int((X < 0).sum())):
            raise DiglotError(
                f'With `metric` "precomputed" the data are distances, but they include '
                f"{counted(negative, 'negative value')}. Give distances, or choose another metric."
            )
        points = np.empty((len(X), X.shape[1] if self.mixing is None else self.mixing.shape[1]))
        size = max(_PIECE_CELLS // X.shape[1], 1)

        def fill(block: slice) -> None:
            for rows in spans(block.stop - block.start, size):
                self._transform_piece(X[block][rows], points[block][rows])

        parallel(fill, spans(len(X), 16 * size))
        return points

    @np.errstate(over="ignore", invalid="ignore")
    def _transform_piece(self, X: Matrix, out: Matrix) -> None:
        if self.centre is not None:
            X = X - self.centre
        if self.scale is not None:
            X = X / self.scale
        if self.mixing is not None:  # not by BLAS, which rounds a row according to its position
            X = np.einsum("ij,jk->ik", np.ascontiguousarray(X), np.ascontiguousarray(self.mixing))
        np.multiply(X, 1 / self.unit, out=out)
        if self.metric == "cosine":
            out /= np.abs(out).max(axis=1, keepdims=True)  # makes multiples of a row equal
            out /= np.sqrt(np.square(out).sum(axis=1, keepdims=True))
        if max(np.fmax.reduce(out, axis=None), -np.fmin.reduce(out, axis=None)) > LARGEST:
            raise too_far()

    @np.errstate(over="ignore", invalid="ignore")
    def _transform_sparse(self, X: SparseMatrix) -> SparseMatrix:
        """Map sparse rows to new sparse rows. `centre` is zero but for columns that are nearly full."""
        from scipy.sparse import csr_array

        X = X.tocsr(copy=True)
        if self.centre is not None and self.centre.any():
            X = X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(self.centre[None])
            X.sort_indices()
        if self.scale is not None:
            X.data /= self.scale[X.indices]
        X.data *= 1 / self.unit
        if self.metric == "cosine":
            sizes = np.diff(X.indptr)
            starts, used = X.indptr[:-1][sizes > 0], sizes[sizes > 0]
            X.data /= np.maximum.reduceat(np.abs(X.data), starts).repeat(used)
            X.data /= np.sqrt(np.add.reduceat(X.data**2, starts)).repeat(used)
            if len(empty := np.flatnonzero(sizes == 0)):
                X = X + csr_array((np.full(len(empty), np.nan), (empty, 0 * empty)), X.shape)
        elif ((np.abs(X.data) > LARGEST) | (np.abs(X.data) < 1e-140)).any():
            raise too_far()
        return X

    def fits(self, columns: int, coordinates: int) -> bool:
        """Tell whether this maps rows of `columns` values to points of `coordinates` values."""
        check_power(self.p)
        steps = [step for step in (self.centre, self.scale, self.mixing) if step is not None]
        mixing = (columns, columns) if self.mixing is None else self.mixing.shape
        return (
            mixing == (columns, coordinates)
            and all(step.shape == (columns,) for step in (self.centre, self.scale) if step is not None)
            and all(np.isfinite(step).all() for step in steps)
            and (self.p is not None) == (self.metric == "minkowski")
            and 0 < self.unit < np.inf
        )

    def distances(self, reduced: Matrix, columns: int) -> Matrix:
        """Turn reduced distances into multiples of `unit`, in which they neither overflow nor underflow."""
        if self.metric == "cosine":
            return reduced / 2  # between unit vectors, |a - b|² = 2 (1 - cos)
        if self.metric == "hamming":
            return reduced / columns
        return np.sqrt(reduced) if self.power == 2 else reduced


def check_metric(metric: Metric, p: float | None, covariance: Labelled | None, standardize: bool) -> None:
    """Refuse options that do not go with the metric."""
    check_power(p)
    for option, value, own in (("p", p, "minkowski"), ("covariance", covariance, "mahalanobis")):
        if value is not None and metric != own:
            raise DiglotError(
                f'`{option}` belongs to `metric` "{own}". Choose that, or leave `{option}` out.'
            )
    if standardize and metric in ("mahalanobis", "hamming", "precomputed"):
        raise DiglotError(f'`standardize` does not apply to `metric` "{metric}". Leave it out.')


def check_power(p: float | None) -> None:
    if p is not None and not 0.1 <= p <= 30:
        raise DiglotError(f'`p` must be from 0.1 to 30, but it is {p:g}. For larger powers use "chebyshev".')


def refuse_sparse_distances() -> NoReturn:
    raise DiglotError(
        'With `metric` "precomputed", every pair that a sparse matrix leaves out would be at distance 0. '
        "Give a dense matrix of distances, or the rows themselves."
    )


def too_far() -> DiglotError:
    return DiglotError(
        "Some values are so much larger than the rest that their distances overflow. Remove those rows, or "
        "take logarithms."
    )


def space_for(
    data: Data,
    metric: Metric,
    p: float | None = None,
    standardize: bool = False,
    covariance: Labelled | None = None,
) -> MetricSpace:
    """Learn a metric's coordinates from the rows, which need no response."""
    X, space = data.X, MetricSpace(metric, p)
    if metric == "precomputed":
        require_square(X)
    if metric == "hamming":
        _require_categories(data)
        return replace(space, mixing=_level_numbers(data.schema)) if data.schema.factor_terms else space
    if standardize:
        mean, scale = _mean_and_scale(X)
        # Centring changes no Euclidean distance, but it keeps the digits of a column that is far from zero.
        return replace(space, centre=mean * (np.abs(mean) > 2 * scale) if is_sparse(X) else mean, scale=scale)
    if metric == "mahalanobis":
        mean, scale = _mean_and_scale(X)
        return replace(space, centre=mean, mixing=_whitening(data, mean, scale, covariance))
    return replace(space, unit=_unit(X)) if metric in _IN_DATA_UNITS else space


def require_directions(space: MetricSpace, points: Matrix) -> None:
    """Refuse rows that have no direction for the cosine metric to compare."""
    if space.metric == "cosine" and (
        empty := int(np.isnan(points.data if is_sparse(points) else points[:, 0]).sum())
    ):
        raise DiglotError(
            f'`metric` "cosine" compares directions, and there is none in {counted(empty, "row")} where '
            f"every {'standardized ' * (space.scale is not None)}predictor is zero. Remove such rows, or use "
            "another metric."
        )


def require_square(X: Matrix) -> None:
    if X.shape[0] != X.shape[1]:
        raise DiglotError(
            f'With `metric` "precomputed" the data must be the square matrix of distances between the '
            f"training rows, none of them missing, but they have {counted(len(X), 'complete row')} and "
            f"{counted(X.shape[1], 'column')}."
        )


def _mean_and_scale(X: Matrix) -> tuple[Vector, Vector]:
    """Find each column's mean, and its standard deviation or 1 if it is constant."""
    mean, sd = DataMatrix.of(X).mean_and_sd()
    if not np.isfinite(sd).all():
        raise too_far()
    return mean, np.where(sd > 0, sd, 1.0)


def _unit(X: Matrix) -> float:
    """Choose a power of two near the usual difference between sampled rows, or else the largest value."""
    if not isinstance(X, np.ndarray):  # most differences are the values themselves
        sizes = np.abs(X.data[:: X.nnz // 64 + 1])
        return math.ldexp(0.5, math.frexp(max(np.median(sizes), 1e-307) if X.nnz else 1.0)[1])
    sample = X[:: len(X) // min(max(_SAMPLE_CELLS // X.shape[1], 8), 64) + 1] / 2
    gaps = np.sort(np.abs(sample[1:] - sample[:-1]).max(axis=1))
    gaps = gaps[gaps > 0]
    usual = gaps[len(gaps) // 2] if len(gaps) else max(X.max(), -X.min()) or 1.0
    least = np.abs(sample).max() / LARGEST**0.5  # leaves room for the rows outside the sample
    if usual < least * 1e-150:  # which must not be at the cost of the usual gap's digits
        raise too_far()
    return math.ldexp(0.5, math.frexp(max(usual, least, 1e-307))[1])


def _require_categories(data: Data) -> None:
    fractional = np.flatnonzero((np.round(data.X) != data.X).any(axis=0))
    if measured := [data.schema.columns[j] for j in fractional if len(np.unique(data.X[:, j])) > 20]:
        raise DiglotError(
            '`metric` "hamming" counts mismatches between categories, but there are over 20 distinct '
            f'numbers with fractions in {listed(measured)}. Cut them into categories, or use "manhattan".'
        )


def _indicators(schema: Schema) -> list[Indices]:
    """List the columns of each factor."""
    columns = list(schema.term_columns().values())
    return [columns[term] for term in schema.factor_terms]


def _level_numbers(schema: Schema) -> Matrix:
    """Make the matrix that turns each factor's indicators into one column, so a mismatch counts once."""
    mixing = np.eye(len(schema.columns))
    for columns in _indicators(schema):
        mixing[:, columns] = 0
        mixing[columns, columns[0]] = 1 + np.arange(len(columns))
    return mixing[:, mixing.any(axis=0)]


def _whitening(data: Data, mean: Vector, scale: Vector, given: Labelled | None) -> Matrix:
    """Find W such that W'SW = I, from the correlations, so that units do not decide what is singular.

    A factor's first indicator is left out, since the others imply it.
    """
    kept = np.ones(len(data.schema.columns), np.bool_)
    kept[[columns[0] for columns in _indicators(data.schema)]] = False
    columns = np.array(data.schema.columns)[kept]
    if given is None:
        source, fix = "the covariance of the predictors", "Drop a redundant column, or use another metric."
        units = scale[kept]
        covariance = moments((data.X[:, kept] - mean[kept]) / units).scatter / max(len(data) - 1, 1)
    else:
        source, fix = "`covariance`", "Give another, or leave it out to use that of the predictors."
        units, covariance = (
            np.ones(len(columns)),
            square_by_name("covariance", given, columns.tolist(), "columns"),
        )
        if not np.allclose(covariance, covariance.T, rtol=1e-8, atol=0):
            raise DiglotError("`covariance` must be a symmetric matrix.")
    faulty = covariance.diagonal() <= 0
    if not faulty.any():
        spread = np.sqrt(covariance.diagonal())
        values, vectors = principal_axes(covariance / spread / spread[:, None])
        flat = values < 1e-12 * values[0]
        if not flat.any():
            return np.eye(len(kept))[:, kept] @ (vectors / np.sqrt(values) / (spread * units)[:, None])
        faulty = np.abs(vectors[:, flat]).max(axis=1) > 1e-4
    raise DiglotError(
        f'`metric` "mahalanobis" needs {source} to be positive definite, but it leaves no variance in '
        f"{'a combination of ' if faulty.sum() > 1 else ''}{listed(columns[faulty])}. {fix}"
    )
