"""Newton's method on a deviance, for `glm` and `multinom`, with a test for separation.

A pass that forms the information matrix is costly, and one that forms only the score is cheap. So many rows
start from the fit to a sample, and Anderson acceleration covers most of the way on scores alone.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from ....core.data import Data, Source
from ....core.views import BoundedSource, Presampled, subsample
from ....messages import Progress, counted, listed, warn
from ....numeric.arrays import Array, Mask, Matrix, Vector
from ....numeric.optimisers import METHOD_NAMES
from ..base import IterationHistory

SAMPLE_CELLS = 1 << 21  # a sample grows no further than this, unless its columns need the rows
ROWS_PER_COEFFICIENT = 60  # the fewest in a sample
MOST_HALVINGS = 8


@dataclass(frozen=True)
class Iterate:
    """Coefficients, with the deviance, information and Newton step there."""

    coef: Vector
    deviance: float
    root: Matrix  # root root' is the inverse of the information
    effects: Vector  # root' score
    rounding: float  # the length that rounding alone could give `effects`
    pearson: float = math.nan

    @cached_property
    def step(self) -> Vector:
        return self.root @ self.effects

    @cached_property
    def size(self) -> float:
        """The step's length in standard errors, at a dispersion of 1. Its square is the fall in deviance."""
        return math.sqrt(self.effects @ self.effects)


class SeparationCheck(NamedTuple):
    """What a Newton step does to the probabilities of outcomes that were not seen.

    If none are leaving, the residuals after the step keep their signs and are orthogonal to the columns.
    By Stiemke's lemma no direction then separates the data, and the maximum is finite.
    """

    leaving: float  # how many probabilities the step takes over half way to zero
    part: float  # their part of its squared size
    returning: float  # how many it raises by over a tenth


@dataclass(frozen=True, kw_only=True)
class Likelihood(ABC):
    """A log-likelihood, as Newton's method sees it."""

    data: Source  # with no aliased columns
    rows: int
    unit: float  # the order of one row's deviance

    @property
    def information_is_hessian(self) -> bool:
        """Whether the information is the Hessian, so that steps converge quadratically."""
        return True

    @property
    def can_separate(self) -> bool:
        return True

    @abstractmethod
    def at(self, coef: Vector, ceiling: float = math.inf) -> Iterate | None:
        """Evaluate at `coef`. None where the deviance is not below `ceiling`, or the information singular."""

    @abstractmethod
    def score(self, coef: Vector) -> Vector:
        """Compute the gradient of the log-likelihood."""

    @abstractmethod
    def separation_check(self, point: Iterate) -> SeparationCheck:
        """Measure the step's effect on the outcomes that were not seen."""

    def separates(self, point: Iterate, check: SeparationCheck) -> bool:
        """Whether the deviance is flat, and yet the step is spent on running to certainty."""
        # Rows that the step brings back may stop the run in the end, so with those it goes further.
        flat = self.is_flat(point, 1e-4 if check.returning else 1)
        return flat and check.part > 0.1 * point.size**2

    def is_flat(self, point: Iterate, share: float = 1) -> bool:
        return point.size**2 <= share * (1e-8 * self.unit + 1e-12 * point.deviance)

    def spread(self, point: Iterate) -> float:
        """Give the root of a rough dispersion, which is never zero."""
        return math.sqrt(point.deviance / self.rows + 1e-12 * self.unit)

    def information_is_costly(self, coefficients: int) -> bool:
        """Whether the information costs many scores. Out of core, one pass costs as much as another."""
        return isinstance(self.data, Data) and self.rows * coefficients**2 > 3e7

    def on(self, sample: Data) -> Self:
        return replace(self, data=sample, rows=len(sample))


@dataclass(frozen=True)
class NewtonResult:
    """Where Newton's method ended, and why."""

    coef: Vector
    first: Iterate
    last: Iterate  # one negligible step before `coef`
    deviances: list[float]
    ending: Literal["converged", "separated", "stalled", "limit"]

    @property
    def descent(self) -> IterationHistory:
        return IterationHistory("newton", np.array(self.deviances) / 2, self.ending == "converged")

    @property
    def unbounded(self) -> Mask:
        """The coefficients that separation leaves undetermined: their variances have grown without end."""
        if self.ending != "separated":
            return np.zeros(len(self.coef), dtype=bool)
        growth = np.hypot.reduce(self.last.root, axis=1) / np.hypot.reduce(self.first.root, axis=1)
        return growth >= min(100, growth.max() / 3)

    def warn_if_unfinished(self) -> None:
        if self.ending in ("stalled", "limit"):
            cause = "no step lowered the deviance" if self.ending == "stalled" else "it reached `max_iter`"
            fix = "Simplify the model, or rescale its columns" if self.ending == "stalled" else "Raise that"
            steps = counted(len(self.deviances) - 1, "step")
            warn(f"{METHOD_NAMES['newton']} did not converge: after {steps}, {cause}. {fix}.")


def coefficient_gradient(X: Matrix, values: Array, intercept: bool) -> Array:
    """Turn derivatives by the linear predictor into ones by the coefficients: values [1, X]."""
    products = values @ X
    return np.concatenate([values.sum(axis=-1, keepdims=True), products], axis=-1) if intercept else products


def separation_note(response: str, names: tuple[str, ...]) -> str:
    return (
        f"Separation: `{response}` is predicted perfectly in some or all rows, so there is no finite "
        f"estimate for {listed(names)}. The values shown are where iteration stopped, and their standard "
        "errors mean nothing. Remove or merge the predictors or levels concerned, or add data."
    )


def sample_of(data: Source, rows: int, coefficients: int) -> Data | None:
    """Draw rows enough to start from, if they are a small share of all."""
    stride = _sample_stride(data, rows, coefficients)
    return subsample(data, stride) if stride else None


def presampled(data: Source, coefficients: int) -> Source:
    """Have the first pass draw the rows for `sample_of`, if it is known how many there are."""
    rows = data.most_rows if isinstance(data, BoundedSource) else None
    stride = rows and _sample_stride(data, rows, coefficients)
    return Presampled(data, stride) if stride else data


def _sample_stride(data: Source, rows: int, coefficients: int) -> int | None:
    cells = SAMPLE_CELLS if isinstance(data, Data) else SAMPLE_CELLS // 2  # it passes through one worker
    wanted = min(rows // 24, cells // max(len(data.schema.columns), 1))
    stride = rows // max(wanted, ROWS_PER_COEFFICIENT * coefficients, 2000)
    return stride if stride >= 4 and coefficients else None


@np.errstate(all="ignore")  # a trial point may be anywhere
def maximise(
    likelihood: Likelihood,
    starts: list[Vector],
    sample: Data | None,
    tol: float,
    max_iter: int,
    rough_root: Matrix | None = None,
) -> NewtonResult | None:
    """Maximise a likelihood by Newton's method, with step halving.

    It starts from the sample's fit, or else the first of `starts` that is valid. None if there is none.
    `rough_root` is an `Iterate.root` for some weights, if one is at hand.
    """
    # Fisher scoring leaves a share of its last step undone, where Newton's method leaves its square.
    tol = tol if likelihood.information_is_hessian else tol / 1000
    warm = None if sample is None else _warm_start(likelihood, starts, sample, tol)
    if sample is None and rough_root is not None and likelihood.information_is_costly(len(rough_root)):
        warm = _anderson_start(likelihood, starts[0], rough_root, tol)
    point = warm or next(filter(None, map(likelihood.at, starts)), None)
    if point is None:
        return None
    # A warm start comes with proof of a finite maximum: one for a sample is one for all the rows.
    finite = warm is not None or not likelihood.can_separate
    # Out of core, a pass is worth much work on the sample.
    guided = warm is not None and likelihood.information_is_hessian and not isinstance(likelihood.data, Data)
    return _newton(likelihood, point, finite, tol, max_iter, sample if guided else None)


def _warm_start(likelihood: Likelihood, starts: list[Vector], sample: Data, tol: float) -> Iterate | None:
    """Start from the fit to a sample, if that converges."""
    part = likelihood.on(sample)
    point = next(filter(None, map(part.at, starts)), None)
    rough = point and _newton(part, point, not part.can_separate, 1.0, 25)
    if not rough or rough.ending != "converged":
        return None
    coef, share = rough.coef, part.rows / likelihood.rows
    if isinstance(likelihood.data, Data):  # out of core, a cheap pass costs as much as any
        root, goal = rough.last.root * math.sqrt(share), tol * part.spread(rough.last)
        coef = _anderson_steps(likelihood, coef, root, likelihood.score(coef) @ root, goal)
    return likelihood.at(coef, 2 * rough.last.deviance / share + likelihood.unit)


def _anderson_start(likelihood: Likelihood, start: Vector, root: Matrix, tol: float) -> Iterate | None:
    """Start where Anderson acceleration alone leads, if that is near a finite maximum."""
    effects = likelihood.score(start) @ root
    if not np.isfinite(effects).all():
        return None
    point = likelihood.at(_anderson_steps(likelihood, start, root, effects, tol * likelihood.unit**0.5 / 10))
    if point is None or point.size**2 > 0.01 * point.deviance:
        return None
    return None if likelihood.can_separate and likelihood.separation_check(point).leaving else point


def _newton(
    likelihood: Likelihood,
    point: Iterate,
    finite: bool,
    tol: float,
    max_iter: int,
    sample: Data | None = None,
) -> NewtonResult:
    first, deviances, last_size = point, [point.deviance], math.inf
    # Where the information is costly, or is not the Hessian, Anderson acceleration pays near the maximum.
    accelerate = not likelihood.information_is_hessian or likelihood.information_is_costly(len(point.coef))
    with Progress(METHOD_NAMES["newton"]) as progress:
        while True:
            size, spread = point.size, likelihood.spread(point)
            goal = max(tol * spread, point.rounding)
            arrived = size <= goal or last_size <= size <= 1e-5 * spread
            near = accelerate and size**2 <= 0.01 * point.deviance
            if not finite and (arrived or near or likelihood.is_flat(point)):
                check = likelihood.separation_check(point)
                if likelihood.separates(point, check):
                    return NewtonResult(point.coef, first, point, deviances, "separated")
                finite, arrived = not check.leaving, arrived and check.part <= 0.1 * size**2
            if arrived:
                return NewtonResult(
                    point.coef + point.step, first, point, [*deviances, point.deviance], "converged"
                )
            if len(deviances) > max_iter:
                return NewtonResult(point.coef, first, point, deviances, "limit")
            following = _next_point(likelihood, first, point, goal if near and finite else None, sample)
            if following is None:
                return NewtonResult(point.coef, first, point, deviances, "stalled")
            point, last_size = following, size
            deviances.append(point.deviance)
            progress.advance()


def _next_point(
    likelihood: Likelihood, first: Iterate, point: Iterate, goal: float | None, sample: Data | None
) -> Iterate | None:
    """Advance by a step that a `sample` corrects, by Anderson acceleration to a `goal`, or by line search."""
    noise = 1e-12 * (point.deviance + likelihood.unit) + math.sqrt(point.deviance) * point.rounding
    ceiling = point.deviance + noise
    step = None if sample is None else _corrected_step(likelihood, sample, point)
    if step is not None and (found := likelihood.at(point.coef + step, ceiling)):
        return found
    if goal is not None:
        coef = _anderson_steps(likelihood, point.coef, point.root, point.effects, goal)
        if coef is not point.coef and (found := likelihood.at(coef, ceiling)):
            return found
    trials = (likelihood.at(point.coef + step, ceiling) for step in _damped_steps(first, point))
    return next(filter(None, trials), None)


def _corrected_step(likelihood: Likelihood, sample: Data, point: Iterate) -> Vector | None:
    """Add to Newton's step the one after it, as in Chebyshev's method. None unless that is far shorter.

    The score that the step will leave is its departure from a straight line, which a sample can estimate.
    """
    if point.size <= 1e-3 * likelihood.spread(point):  # the step leaves too little to measure
        return None
    part, near = likelihood.on(sample), 0.05
    behind, here, ahead, end = (part.score(point.coef + t * point.step) for t in (-near, 0, near, 1))
    effects = (end - here - (ahead - behind) / (2 * near)) @ point.root * (likelihood.rows / part.rows)
    return point.step + point.root @ effects if np.linalg.norm(effects) < point.size / 4 else None


def _damped_steps(first: Iterate, point: Iterate) -> Iterator[Vector]:
    """Yield Newton's step, its halves, and Levenberg's (1944), which curb directions with no information."""
    yield from (point.step / 2**halvings for halvings in range(MOST_HALVINGS))
    left, values, right = np.linalg.svd(np.linalg.solve(point.root, first.root))
    for damping in np.logspace(-12, 12, 13):
        yield first.root @ ((point.effects @ left * values / (values**2 + damping)) @ right)


def _anderson_steps(
    likelihood: Likelihood, coef: Vector, root: Matrix, effects: Vector, goal: float
) -> Vector:
    """Step with one fixed information matrix and Anderson (1965) acceleration, for as long as that gains."""
    moves, slopes, sizes = [0 * effects], [effects], [float(np.linalg.norm(effects))]
    while sizes[-1] > goal / 2 and (len(sizes) < 4 or min(sizes[-3:]) < min(sizes[:-3]) / 2):
        changes = np.diff(slopes[-6:], axis=0)
        lengths = np.linalg.norm(changes, axis=1) + 1e-300
        mix = np.linalg.lstsq(changes.T / lengths, slopes[-1], rcond=1e-6)[0] / lengths
        move = moves[-1] + slopes[-1] - mix @ (np.diff(moves[-6:], axis=0) + changes)
        if len(sizes) > 1 and sizes[-1] ** 2 <= sizes[-2] * goal / 3:  # at this rate, it arrives
            return coef + root @ move
        slope = likelihood.score(coef + root @ move) @ root
        if not np.abs(slope).max() < 1e3 * sizes[0]:
            break
        moves, slopes, sizes = [*moves, move], [*slopes, slope], [*sizes, float(np.linalg.norm(slope))]
    best = int(np.argmin(sizes))
    return coef + root @ moves[best] if best else coef
