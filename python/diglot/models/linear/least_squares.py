"""The least-squares step: lm's answer from passes over blocks of rows.

Well-conditioned data takes one pass. Each digit at risk buys a more careful method: Householder QR for
the factor, then refinement of the coefficients with residuals in extended precision.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import EPSILON, Indices, Matrix, Vector
from ...numeric.extended import add_pairs, residual_products
from ...numeric.moments import Moments, moments
from ...numeric.triangles import drop_aliased, merge_triangles, triangle_of_moments, triangle_of_rows
from ..data import Data, Source

Method = Literal["auto", "normal", "qr"]

# Cross-products multiply rounding by the variance inflation. Up to this, eleven digits are still right.
TOLERABLE_INFLATION = 1e5
# On data this small refinement costs a fraction of a millisecond, so it is worth the last few digits.
SMALL_CELLS, SMALL_INFLATION = 20_000, 100


@dataclass(frozen=True)
class Solution:
    """With q coefficients, of which `rank` are kept, the cost at b is |factor b - effects|^2 + rss."""

    coef: Vector  # (q,), 0 where aliased
    kept: Indices  # (rank,)
    factor: Matrix  # (rank, q); its kept columns are upper-triangular
    inverse: Matrix  # (rank, rank), of the kept columns of `factor`
    effects: Vector  # (rank,): the square of each is what its column takes off the sum of squares
    rss: float
    rows: int  # with a weight above zero
    log_weights: float  # summed over those rows

    @property
    def aliased(self) -> Indices:
        return (
            np.delete(np.arange(len(self.coef)), self.kept)
            if len(self.kept) < len(self.coef)
            else self.kept[:0]
        )


def target(data: Data) -> Vector:
    return data.y if data.offset is None else data.y - data.offset


def least_squares(data: Source, rank_tol: float = 1e-7, method: Method = "auto") -> Solution:
    """Minimise the weighted sum of squares of y - offset - A coef, dropping aliased columns as lm does."""
    with np.errstate(over="ignore", invalid="ignore"):
        triangle, inflation, rows, log_weights = _factorise(data, method)
        rotated, kept = drop_aliased(triangle, rank_tol, most=rows)
        rank = len(kept)
        factor, effects, rest = rotated[:rank, :-1], rotated[:rank, -1], rotated[rank:, -1]
        inverse = np.linalg.inv(factor[:, kept])
        coef = np.zeros(factor.shape[1])
        coef[kept] = inverse @ effects
        solution = Solution(coef, kept, factor, inverse, effects, float(rest @ rest), rows, log_weights)
        if not math.isfinite(solution.rss + coef.sum()):
            raise DiglotError("The sums of squares overflow. Rescale the response or the largest columns.")
        small = isinstance(data, Data) and data.X.size <= SMALL_CELLS
        if rank and inflation > (SMALL_INFLATION if small else TOLERABLE_INFLATION):
            solution = _refined(data, solution)
    return replace(solution, rss=0.0) if rank == rows else solution


def _factorise(data: Source, method: Method) -> tuple[Matrix, float, int, float]:
    """The triangle, the worst variance inflation, the number of rows and the sum of their log weights."""
    intercept = data.schema.intercept
    if isinstance(data, Data) and len(data) <= data.X.shape[1]:  # moments would be larger than the data
        centre = np.append(data.X[0], target(data)[0])
        rows, log_weights = _count(data)
    else:
        summed, log_weights = data.reduce(_moments, lambda a, b: (a[0] + b[0], a[1] + b[1]))
        centre, rows = np.nan_to_num(summed.mean), summed.rows
        if rows == 0:
            raise DiglotError("There are no rows to fit: all the weights are zero.")
        if method != "qr" and (found := triangle_of_moments(summed, intercept)) is not None:
            triangle, inflation = found
            # Asked for by name, the normal equations serve for as long as they keep six digits.
            if inflation[:-1].max(initial=1) <= (1e10 if method == "normal" else TOLERABLE_INFLATION):
                return triangle, inflation.max(), rows, log_weights

    def of_block(block: Data) -> Matrix:
        return triangle_of_rows(block.X, target(block), block.weights, centre if intercept else None)

    triangle = data.reduce(of_block, merge_triangles)
    if intercept:
        triangle[0, 1:] += triangle[0, 0] * centre
    return triangle, math.inf, rows, log_weights


def _count(block: Data) -> tuple[int, float]:
    if block.weights is None:
        return len(block), 0.0
    positive = block.weights[block.weights > 0]
    return len(positive), float(np.log(positive).sum())


def _moments(block: Data) -> tuple[Moments, float]:
    return moments(block.X, target(block), block.weights), _count(block)[1]


def _refined(data: Source, solution: Solution) -> Solution:
    """Newton steps on the exact gradient. Each multiplies the error by at most condition^2 * epsilon."""
    kept, inverse = solution.kept, solution.inverse
    lengths = np.hypot.reduce(solution.factor[:, kept], axis=0)
    shrinkage = min(10 * EPSILON * len(kept) * float(((inverse * lengths[:, None]) ** 2).sum()), 1)
    last = math.inf
    for _ in range(5):
        products = _exact_products(data, solution.coef)
        gain = inverse.T @ products[kept]
        step = inverse @ gain
        size = np.abs(step * lengths).max()
        if not size < last / 2:  # at the floor that rounding sets, or overflowed
            break
        coef, last = solution.coef.copy(), size
        coef[kept] += step
        solution = replace(solution, coef=coef, rss=max(float(products[-1] - gain @ gain), 0.0))
        if (
            np.minimum(shrinkage * size, np.abs(step * lengths)) <= EPSILON * np.abs(coef[kept] * lengths)
        ).all():
            break
    return solution


def _exact_products(data: Source, coef: Vector) -> Vector:
    pair = data.reduce(
        lambda block: residual_products(block.X, target(block), block.weights, coef), add_pairs
    )
    return pair[0] + pair[1]
