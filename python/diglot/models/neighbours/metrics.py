"""Each metric as a change of coordinates, after which a distance is a root of a sum of powers of gaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Matrix, Vector
from ...numeric.moments import moments
from ...numeric.threads import parallel, spans
from ..data import Data

MetricName = Literal[
    "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "mahalanobis", "hamming", "precomputed"
]
Metric = MetricName | Callable[..., Any]

_POWERS = {"euclidean": 2.0, "cosine": 2.0, "mahalanobis": 2.0, "chebyshev": np.inf, "hamming": 0.0}
_IN_DATA_UNITS = ("euclidean", "manhattan", "chebyshev", "minkowski")
_LARGEST = 1e100
_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Space:
    """A row's place is (row - centre) / scale @ whitening / unit, leaving out the steps that are None."""

    metric: Metric
    p: float | None = None  # Minkowski's power
    centre: Vector | None = None
    scale: Vector | None = None
    whitening: Matrix | None = None
    unit: float = 1.0  # a power of two near the data's spread: exact, and keeps powers of gaps in range

    @property
    def power(self) -> float:
        return self.p or (_POWERS.get(self.metric, 1.0) if isinstance(self.metric, str) else 1.0)

    def place(self, X: Matrix) -> Matrix:
        """A new row-major array. Equal rows get equal places, and a row with no place gets NaN."""
        if self.metric == "precomputed" and (negative := int((X < 0).sum())):
            raise DiglotError(
                f'With `metric` "precomputed" the data are distances, but they include '
                f"{counted(negative, 'negative value')}. Give distances, or choose another metric."
            )
        places = np.empty(X.shape)
        blocks = spans(len(X), max(_BLOCK_CELLS // X.shape[1], 1))
        parallel(lambda rows: self._place_block(X[rows], places[rows]), blocks)
        return places

    @np.errstate(over="ignore", invalid="ignore")
    def _place_block(self, X: Matrix, out: Matrix) -> None:
        np.multiply(X if self.centre is None else X - self.centre, 1 / self.unit, out=out)
        if self.scale is not None:
            out /= self.scale
        if self.whitening is not None:
            out[:] = np.einsum("ij,jk->ik", out, self.whitening)  # BLAS rounds a row by its position
        if self.metric == "cosine":
            out /= np.abs(out).max(axis=1, keepdims=True)  # makes multiples of a row equal
            out /= np.sqrt(np.square(out).sum(axis=1, keepdims=True))
        if max(np.fmax.reduce(out, axis=None), -np.fmin.reduce(out, axis=None)) > _LARGEST:
            raise too_far()

    def distances(self, measures: Matrix, columns: int) -> Matrix:
        if self.metric == "cosine":
            return measures / 2  # between unit vectors, |a - b|² = 2 (1 - cos)
        if self.metric == "hamming":
            return measures / columns
        return (measures if self.power == np.inf else measures ** (1 / self.power)) * self.unit


def check_power(p: float | None) -> None:
    if p is not None and not 0.1 <= p <= 30:
        raise DiglotError(f'`p` must be from 0.1 to 30, but it is {p:g}. For larger powers use "chebyshev".')


def too_far() -> DiglotError:
    return DiglotError(
        "Some values are so much larger than the rest that their distances overflow. Remove those rows, or "
        "take logarithms."
    )


def space_for(
    data: Data, metric: Metric, p: float | None, standardize: bool, covariance: Matrix | None
) -> Space:
    X, space = data.X, Space(metric, p)
    if metric == "precomputed":
        require_square(X)
    if metric == "hamming":
        _require_categories(data)
    if standardize or metric == "mahalanobis":
        space = replace(space, centre=X.mean(axis=0))
    if standardize:
        spread = X.std(axis=0, ddof=min(len(X) - 1, 1))
        return replace(space, scale=np.where(np.ptp(X, axis=0) > 0, spread, 1.0))
    if metric == "mahalanobis":
        return replace(space, whitening=_whitening(data, covariance))
    return replace(space, unit=_unit(X)) if metric in _IN_DATA_UNITS else space


def require_square(X: Matrix) -> None:
    if X.shape[0] != X.shape[1]:
        raise DiglotError(
            f'With `metric` "precomputed" the data must be the square matrix of distances between the '
            f"training rows, none of them missing, but they have {counted(len(X), 'complete row')} and "
            f"{counted(X.shape[1], 'column')}."
        )


def _unit(X: Matrix) -> float:
    sample = X[:: len(X) // 64 + 1] / 2
    gaps = np.sort(np.abs(sample[1:] - sample[:-1]).max(axis=1))
    gaps = gaps[gaps > 1e-300]
    return float(2.0 ** np.floor(np.log2(gaps[len(gaps) // 2]))) if len(gaps) else 1.0


def _require_categories(data: Data) -> None:
    fractional = np.flatnonzero((data.X != np.round(data.X)).any(axis=0))
    if measured := [data.schema.columns[j] for j in fractional if len(np.unique(data.X[:, j])) > 20]:
        raise DiglotError(
            f'`metric` "hamming" counts mismatches between categories, but there are over 20 distinct numbers '
            f'with fractions in {listed(measured)}. Cut them into categories, or use "manhattan".'
        )


def _whitening(data: Data, covariance: Matrix | None) -> Matrix:
    """W such that W'SW = I. It comes from the correlations, so that units do not decide what is singular."""
    columns = np.array(data.schema.columns)
    if covariance is None:
        source, fix = "the covariance of the predictors", "Drop a redundant column, or use another metric."
        covariance = moments(data.X).scatter / max(len(data) - 1, 1)
    else:
        source, fix = "`covariance`", "Give another, or leave it out to use that of the predictors."
        _check_covariance(covariance, len(columns))
    faulty = covariance.diagonal() <= 0
    if not faulty.any():
        spread = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / spread / spread[:, None])
        flat = values < 1e-12 * values[-1]
        if not flat.any():
            return np.ascontiguousarray(vectors / np.sqrt(values) / spread[:, None])
        faulty = np.abs(vectors[:, flat]).max(axis=1) > 1e-4
    raise DiglotError(
        f'`metric` "mahalanobis" needs {source} to be positive definite, but it leaves no variance in '
        f"{'a combination of ' if faulty.sum() > 1 else ''}{listed(columns[faulty])}. {fix}"
    )


def _check_covariance(covariance: Matrix, p: int) -> None:
    sound = covariance.shape == (p, p) and np.isfinite(covariance).all()
    if not (sound and np.allclose(covariance, covariance.T, rtol=1e-8, atol=0)):
        raise DiglotError(
            f"`covariance` must be a symmetric {p} by {p} matrix of finite numbers: a row and a column for "
            "each predictor."
        )
