"""The solver for the linear kernel, whose time and memory grow linearly with the rows.

It is the method of multipliers. Each stage minimises, over the slopes and the unpenalised intercept, the
primal objective with its hinge rounded off about the last stage's dual coefficients. That is piecewise
quadratic, so Newton's method with an exact line search ends in a few steps, whatever the columns' scales.
The rounding narrows from stage to stage, and the multipliers remove its bias.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from ...numeric.arrays import Mask, Matrix, Vector
from ...numeric.threads import parallel, spans
from .dual import Dual, Solution, require_finite
from .linear_passes import along, project

_GROWTH = 8.0  # of the stiffness, from stage to stage
_STIFFEST = 1e7  # times the cost: rounding reaches the coefficients multiplied by the stiffness
_MOST_STAGES, _STAGE_STEPS, _MOST_UNSETTLED = 60, 500, 4  # only rounding error reaches these
_BLOCK_CELLS = 1 << 19


def solve_linear(X: Matrix, dual: Dual, tol: float, max_iter: int, tick: Callable[[], None]) -> Solution:
    """`tick` is called between Newton steps."""
    design = _Design(X)
    weights, coef = np.zeros(X.shape[1] + 1), np.zeros(len(dual))  # the last weight is the intercept
    error, steps, unsettled, found = dual.target, 0, 0, None
    cost, spread = float((dual.upper - dual.lower).mean()), float(dual.target.std()) or 1.0
    stiffness = min(cost / spread, 1 / design.mean_square)  # a stiff start takes Newton's method many steps
    for _ in range(_MOST_STAGES):
        stage = _Stage(design, dual, stiffness, coef + stiffness * error, weights)
        last_step = min(steps + _STAGE_STEPS, max_iter)
        while not stage.settled and steps < last_step:
            tick()
            stage.newton_step(negligible=1e-13 * spread)
            steps += 1
        weights, coef = stage.weights, stage.coef
        error = dual.target - design.times(weights)
        floor, ceiling = dual.intercept_limits(coef, error)
        violation = floor.max() - ceiling.min()
        unsettled += not stage.settled
        if stage.settled and violation <= tol:
            found = _solution(design, dual, stage, error, steps, tol)
            # A large cost magnifies a small violation in the objective, and a further stage is cheap.
            if found.gap <= tol * found.objective or violation <= 1e-11 * spread:
                break
        if steps == max_iter or unsettled == _MOST_UNSETTLED:
            break
        stiffness = min(stiffness * _GROWTH, _STIFFEST * cost / spread)
    return found or _solution(design, dual, stage, error, steps, tol)


def _solution(
    design: "_Design", dual: Dual, stage: "_Stage", error: Vector, steps: int, tol: float
) -> Solution:
    """The stage's slopes are kept, since X'coef loses its digits when the columns or the cost are large."""
    slopes = stage.weights[:-1]
    found = dual.solution(stage.coef, error + stage.weights[-1], steps, tol)
    mismatch = slopes - (found.coef @ design.rows)[:-1]
    return replace(
        found,
        intercept=found.intercept - float(design.centre @ slopes),
        objective=found.objective + float(slopes @ mismatch) / 2,
        gap=found.gap + float(mismatch @ mismatch) / 2,
        converged=found.converged and stage.settled,
        slopes=slopes,
    )


class _Design:
    """The centred columns and a column of ones, in blocks of rows for the threads."""

    def __init__(self, X: Matrix) -> None:
        self.centre = X.mean(axis=0)  # the intercept is free, so centring changes nothing else
        width = X.shape[1] + 1
        self.rows = np.ones((len(X), width))
        np.subtract(X, self.centre, out=self.rows[:, :-1])
        self.mean_square = float(np.vdot(self.rows, self.rows)) / self.rows.size
        require_finite(self.mean_square)
        self.blocks = spans(
            len(X), max(_BLOCK_CELLS // width, 2 * width)
        )  # a block outweighs its cross-product

    def times(self, weights: Vector) -> Vector:
        out = np.empty(len(self.rows))
        parallel(lambda block: np.dot(self.rows[block], weights, out[block]), self.blocks)
        return out

    def moments(self, coef: Vector, free: Mask) -> tuple[Vector, Matrix]:
        """The sum of the rows times `coef`, and the cross-product of the free rows."""

        def of_block(block: slice) -> tuple[Vector, Matrix]:
            chosen = self.rows[block].compress(free[block], axis=0)
            return coef[block] @ self.rows[block], chosen.T @ chosen

        sums, products = zip(*parallel(of_block, self.blocks), strict=True)
        return sum(sums[1:], sums[0]), sum(products[1:], products[0])


class _Stage:
    """Each row's dual coefficient is its `pull`, last coefficient + stiffness * error, held within bounds."""

    def __init__(self, design: _Design, dual: Dual, stiffness: float, pull: Vector, weights: Vector) -> None:
        self.design, self.stiffness, self.pull, self.weights = design, stiffness, pull, weights
        self.limits = (stiffness * dual.epsilon, dual.lower, dual.upper)
        self.coef, self.free = np.empty(len(dual)), np.empty(len(dual), dtype=bool)
        self.settled = False
        project(self.pull, *self.limits, self.coef, self.free)

    def newton_step(self, negligible: float) -> None:
        """Settles the stage if its minimum is reached, or no decision value moves more than `negligible`."""
        sums, products = self.design.moments(self.coef, self.free)
        downhill = sums - np.append(self.weights[:-1], 0)
        direction = self._solve(self.stiffness * products, downhill)
        descent = float(downhill @ direction)
        require_finite(descent)
        if descent <= 0:
            self.settled = True
            return
        change = self.design.times(direction)
        step = self._line_search(change, descent, float(direction[:-1] @ direction[:-1]))
        self.weights = self.weights + step * direction
        self.pull -= (step * self.stiffness) * change
        was_free = self.free.copy()
        project(self.pull, *self.limits, self.coef, self.free)
        stayed_quadratic = step == 1 and np.array_equal(was_free, self.free)
        self.settled = (
            stayed_quadratic or max(step, 1) * float(max(change.max(), -change.min())) <= negligible
        )

    def _solve(self, hessian: Matrix, downhill: Vector) -> Vector:
        """`hessian` lacks the penalty on the slopes, which is added here."""
        require_finite(hessian)
        diagonal = hessian.diagonal() + 1
        # With no free row the intercept has no curvature. Any will do, since the line search sets the length.
        diagonal[-1] = max(hessian[-1, -1], self.stiffness)
        for jitter in (1e-14, 1e-11, 1e-8, 1e-2):  # rounding swallows the penalty of huge collinear columns
            np.fill_diagonal(hessian, diagonal * (1 + jitter))
            _, direction, failed = lapack.dposv(hessian, downhill)
            if not failed:
                break
        return direction

    def _line_search(self, change: Vector, descent: float, bend: float) -> float:
        """The root of the objective's slope along a direction: Newton's method within a bracket."""
        low, high, step = 0.0, np.inf, 1.0
        for _ in range(100):
            fall, rate = along(self.pull, *self.limits, self.coef, change, step * self.stiffness)
            slope, curvature = step * bend + fall - descent, bend + self.stiffness * rate
            if abs(slope) <= 1e-9 * descent:
                break
            low, high = (step, high) if slope < 0 else (low, step)
            guess = step - slope / curvature if curvature > 0 else np.inf
            step = guess if low < guess < high else min(2 * step, (low + high) / 2)
        return step
