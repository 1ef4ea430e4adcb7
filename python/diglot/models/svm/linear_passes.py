"""The linear solver's passes over the rows."""

import numpy as np

from ...numeric.arrays import Mask, Vector
from ...numeric.compiled import kernel


@kernel(inline="always")
def _project(pull: float, kink: float, lower: float, upper: float) -> tuple[float, bool]:
    """`pull` shrunk towards zero by `kink` and held within bounds; and whether it then moves with `pull`."""
    shrunk = pull - min(max(pull, -kink), kink)
    return min(max(shrunk, lower), upper), (lower < shrunk) & (shrunk < upper) & (shrunk != 0)


@kernel
def project(pull: Vector, kink: float, lower: Vector, upper: Vector, coef: Vector, free: Mask) -> None:
    for i in range(pull.size):
        coef[i], free[i] = _project(pull[i], kink, lower[i], upper[i])


@kernel(fastmath={"contract", "reassoc"})
def along(
    pull: Vector, kink: float, lower: Vector, upper: Vector, coef: Vector, change: Vector, step: float
) -> tuple[float, float]:
    """How far change'coef falls when `pull` loses step * change, and how fast it is falling there."""
    fall, rate = 0.0, 0.0
    for i in range(pull.size):
        moved, free = _project(pull[i] - step * change[i], kink, lower[i], upper[i])
        fall += (coef[i] - moved) * change[i]
        rate += change[i] ** 2 * np.float64(free)
    return fall, rate
