"""Sequential minimal optimisation of the problem in `dual.py`, on a kernel matrix that is in memory.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005).
"""

import numpy as np

from ...numeric.arrays import Matrix, Vector
from ...numeric.compiled import kernel

MOST_ROWS = 1 << 10
_FLAT = 1e-12  # stands in for a curvature of zero or less: duplicate rows, or an indefinite kernel
_LEAST_KEY = -(2**63)


@kernel(inline="always")
def _offsets(coef: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """What a row adds to its residual to get its floor and its ceiling on the intercept."""
    floor = -np.inf if coef >= upper else epsilon if coef < 0 else -epsilon
    ceiling = np.inf if coef <= lower else -epsilon if coef > 0 else epsilon
    return floor, ceiling


@kernel
def intercept_limits(
    coef: Vector,
    residual: Vector,
    lower: Vector,
    upper: Vector,
    epsilon: float,
    floor: Vector,
    ceiling: Vector,
) -> None:
    for i in range(coef.size):
        to_floor, to_ceiling = _offsets(coef[i], lower[i], upper[i], epsilon)
        floor[i], ceiling[i] = residual[i] + to_floor, residual[i] + to_ceiling


@kernel
def _key(value: float, position: int) -> int:
    """An integer that sorts as `value` does, with `position` in its last bits.

    The compiler turns a maximum of integers into vector instructions, which it cannot do for an argmax.
    """
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & (2**63 - 1))) & -MOST_ROWS) | position  # type: ignore[return-value]


@kernel(fastmath={"contract"})
def optimise_pairs(
    gram: Matrix,
    lower: Vector,
    upper: Vector,
    epsilon: float,
    tol: float,
    most_steps: int,
    coef: Vector,
    residual: Vector,
) -> int:
    """Move `coef` and `residual` until the violation is below `tol`. Returns the number of steps."""
    size = coef.size
    diagonal, to_floor, to_ceiling = np.empty(size), np.empty(size), np.empty(size)
    for k in range(size):
        diagonal[k] = gram[k, k]
        to_floor[k], to_ceiling[k] = _offsets(coef[k], lower[k], upper[k], epsilon)

    i, j, step = 0, 0, 0.0
    steps = 0
    while True:
        highest, lowest = _LEAST_KEY, _LEAST_KEY
        for k in range(size):
            value = residual[k] - step * (gram[i, k] - gram[j, k])
            residual[k] = value
            highest = max(highest, _key(value + to_floor[k], k))
            lowest = max(lowest, _key(-(value + to_ceiling[k]), k))
        i, j = highest & (MOST_ROWS - 1), lowest & (MOST_ROWS - 1)
        floor = residual[i] + to_floor[i]
        if steps == most_steps or not floor - (residual[j] + to_ceiling[j]) > tol:
            return steps

        best, own = _LEAST_KEY, diagonal[i]
        for k in range(size):
            slope = floor - (residual[k] + to_ceiling[k])
            curvature = max(own + diagonal[k] - 2 * gram[i, k], _FLAT)
            best = max(best, _key(slope * abs(slope) / curvature, k))
        j = best & (MOST_ROWS - 1)

        # The objective has a kink at zero, so a step stops there as it does at a bound.
        top = 0.0 if coef[i] < 0 else upper[i]
        bottom = 0.0 if coef[j] > 0 else lower[j]
        step = (floor - (residual[j] + to_ceiling[j])) / max(own + diagonal[j] - 2 * gram[i, j], _FLAT)
        step = min(step, min(top - coef[i], coef[j] - bottom))
        coef[i] = top if step == top - coef[i] else min(coef[i] + step, top)
        coef[j] = bottom if step == coef[j] - bottom else max(coef[j] - step, bottom)
        for k in (i, j):
            to_floor[k], to_ceiling[k] = _offsets(coef[k], lower[k], upper[k], epsilon)
        steps += 1
