"""One decomposition that solves a ridge regression at every penalty.

With Z the centred, scaled and weighted columns, Z = U diag(d) V'. At penalty L the slopes on Z are
V diag(d / (d^2 + L)) U'y, and each statistic of the fit is a sum over d.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import EPSILON, Matrix, Vector
from ..data import Data, Schema, Source
from ..linear.least_squares import factorise, target

GRID_SIZE = 100
TOLERABLE_CONDITION = 1e7  # of Z'Z, whose eigenvalues then keep nine digits


@dataclass(frozen=True)
class PrincipalAxes:
    """The r directions in which the p columns vary."""

    centre: Vector  # (p,); zeros without an intercept
    scale: Vector  # (p,): what each column is divided by
    directions: Matrix  # (p, r): V
    squares: Vector  # (r,): d^2
    mean_variance: float  # of the fit at the centre, in units of the noise; 0 without an intercept

    def validate(self, schema: Schema) -> None:
        p, r = len(schema.columns), self.squares.size
        shapes = self.centre.shape, self.scale.shape, self.directions.shape, self.squares.shape
        if shapes != ((p,), (p,), (p, r), (r,)):
            raise DiglotError("Its axes do not match its columns.")


@dataclass(frozen=True)
class Spectrum:
    """Methods take a vector of penalties, and give a result for each."""

    axes: PrincipalAxes
    intercept: bool
    effects: Vector  # (r,): U'y
    least_rss: float  # at no penalty
    y_centre: float
    rows: int  # with a weight above zero
    log_weights: float

    def shrinkage(self, penalties: Vector) -> Matrix:
        """(penalties, r): the share of each effect that the penalty takes away."""
        return penalties[:, None] / (self.axes.squares + penalties[:, None])

    def df(self, penalties: Vector) -> Vector:
        """Effective degrees of freedom, not counting the intercept."""
        return (self.axes.squares / (self.axes.squares + penalties[:, None])).sum(axis=1)

    def rss(self, penalties: Vector) -> Vector:
        return self.least_rss + self.shrinkage(penalties) ** 2 @ self.effects**2

    def rotated_slopes(self, penalties: Vector) -> Matrix:
        """(penalties, r): the slopes along the principal axes."""
        return self.effects * np.sqrt(self.axes.squares) / (self.axes.squares + penalties[:, None])

    def coefficients(self, penalties: Vector) -> Matrix:
        """(penalties, q), in the data's units."""
        slopes = self.rotated_slopes(penalties) @ self.axes.directions.T / self.axes.scale
        return (
            np.column_stack([self.y_centre - slopes @ self.axes.centre, slopes]) if self.intercept else slopes
        )

    def grid(self) -> Vector:
        """From a penalty whose effect is far below the standard errors to one that leaves next to nothing."""
        squares = self.axes.squares if self.axes.squares.size else np.ones(1)
        share, explained = 1 / (1000 + 10 * self.rows), float(self.effects @ self.effects)
        if explained and self.rows > len(squares) + self.intercept:  # a closer fit wants less shrinkage
            share *= np.clip(self.least_rss / explained, 1e-8, 1)
        least = max(squares.min(), 1e-12 * squares.max()) * share
        return np.geomspace(least, 1000 * squares.max(), GRID_SIZE)


def spectrum(data: Source, standardize: bool) -> Spectrum:
    """One pass; two where columns are nearly dependent."""
    intercept = data.schema.intercept
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(data, Data) and len(data) <= data.X.shape[1]:
            head, rotated, rows, log_weights = _reflected_rows(data)
            weight = len(data) if data.weights is None else float(data.weights.sum())
        else:
            triangle, _, rows, log_weights = factorise(data, "auto")
            head, rotated = (
                triangle[0, 1:] / triangle[0, 0] if intercept else None,
                triangle[intercept:, intercept:],
            )
            weight = triangle[0, 0] ** 2 if intercept else data.reduce(_total_weight, float.__add__)
        centre = np.zeros(rotated.shape[1]) if head is None else head
        lengths = np.sqrt(np.einsum("ij,ij->j", rotated, rotated))
    if not np.isfinite(lengths).all():
        raise DiglotError("The sums of squares overflow. Rescale the response or the largest columns.")
    tiny = lengths < 1e-140  # their squares underflow
    lengths[tiny] = np.hypot.reduce(rotated[:, tiny], axis=0, initial=0)
    varies = lengths[:-1] > 100 * EPSILON * np.abs(centre[:-1]) * math.sqrt(weight)
    scale = np.where(varies & standardize, lengths[:-1] / math.sqrt(weight), 1)
    directions, squares, effects, rss = _decomposed(rotated[:, :-1] * (varies / scale), rotated[:, -1])
    directions[~varies] = 0
    axes = PrincipalAxes(centre[:-1], scale, directions, squares, intercept / float(weight))
    return Spectrum(axes, intercept, effects, rss, float(centre[-1]), rows, log_weights)


def _total_weight(block: Data) -> float:
    return float(len(block) if block.weights is None else block.weights.sum())


def _reflected_rows(data: Data) -> tuple[Vector | None, Matrix, int, float]:
    """For more columns than rows: the means, and rows of [X, y] with its centred cross-products.

    One Householder reflection takes out the intercept, and with it a row, so that the rest are independent.
    """
    if (unweighted := data.unweighted_rows()) is not None:
        data = data.take(~unweighted)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    rows, means = np.column_stack([data.X, target(data)]), None
    if data.schema.intercept:
        first, shares = rows[0].copy(), weights / weights.sum()
        rows = rows[1:]
        rows -= first
        gap = shares[1:] @ rows
        rows -= gap / (1 + math.sqrt(shares[0]))
        means = first + gap
    if data.weights is not None:
        rows *= np.sqrt(weights[data.schema.intercept :, None])
    return means, rows, len(data), float(np.log(weights).sum())


def _decomposed(Z: Matrix, y: Vector) -> tuple[Matrix, Vector, Vector, float]:
    """V, d^2, U'y and what is left of y. From the smaller cross-product if that is accurate, else by SVD."""
    wide = len(Z) <= Z.shape[1]
    squares, vectors = np.linalg.eigh(Z @ Z.T if wide else Z.T @ Z)
    if len(squares) and squares[0] > squares[-1] / TOLERABLE_CONDITION:
        scaled = vectors / np.sqrt(squares)
        if wide:
            return Z.T @ scaled, squares, y @ vectors, 0.0
        left, directions = Z @ scaled, vectors
    else:
        left, lengths, right = np.linalg.svd(Z, full_matrices=False)
        kept = lengths > max(EPSILON * max(Z.shape) * lengths.max(initial=0), 1e-140)
        left, directions, squares = left[:, kept], right[kept].T, lengths[kept] ** 2
    effects = y @ left
    rest = y - left @ effects
    return directions, squares, effects, float(rest @ rest)
