"""Fisher scoring: a generalised linear model as a run of weighted least-squares steps."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import EPSILON, Matrix, Vector
from ..data import Data, Source, Statistic
from ..linear.least_squares import Solution, least_squares
from ..linear.predictor import linear_part
from ..views import mapped, narrowed
from .families import Family, Misfit
from .newton import Ascent, Escape, Likelihood, Point, maximise, sample_of, transposed_part
from .survey import Survey

RANK_TOL = 1e-11  # R's for glm, which keeps columns that lm drops


class _Rejected(Exception):
    """The deviance is too high for the step to be worth solving."""


@dataclass
class _Linearised:
    """The least-squares problem at `coef`. A pass over it also sums the deviance and Pearson's statistic."""

    source: Source
    family: Family
    coef: Vector
    ceiling: float
    floor: float

    def __post_init__(self) -> None:
        self.schema = self.source.schema

    def reduce(
        self, statistic: Callable[[Data], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        family, coef, floor = self.family, self.coef, self.floor

        def of_block(block: Data) -> tuple[Statistic, float, float]:
            with np.errstate(all="ignore"):
                misfit = family.at(block, coef)
                working = misfit.working(floor)
                return statistic(working), misfit.deviance(), (working.weights * working.y) @ working.y

        result, self.deviance, self.pearson = self.source.reduce(
            of_block, lambda a, b: (merge(a[0], b[0]), a[1] + b[1], a[2] + b[2])
        )
        if not (self.deviance < self.ceiling and math.isfinite(self.pearson)):
            raise _Rejected
        return result

    def stream(self) -> Iterator[Data]:
        return (self.family.at(block, self.coef).working() for block in self.source.stream())


@dataclass(frozen=True, kw_only=True)
class Scoring(Likelihood):
    family: Family

    @property
    def exact(self) -> bool:
        return self.family.canonical

    @property
    def can_separate(self) -> bool:
        """Whether the link sends some response that the family allows to infinity."""
        edges = (0, 1) if self.family.variance == "constant" else self.family.rule.edges
        return not np.isfinite(self.family.eta(np.array(edges, dtype=np.float64))).all()

    def total(self, coef: Vector, measure: Callable[[Misfit], Vector]) -> Vector:
        """One pass: the sum over blocks of a measure of their misfit."""
        family = self.family

        def of_block(block: Data) -> Vector:
            with np.errstate(all="ignore"):
                return measure(family.at(block, coef))

        return self.data.reduce(of_block, np.add)

    def at(self, coef: Vector, ceiling: float = math.inf) -> Point | None:
        # Separation can take all the weight from a direction. A little, put back, lets the others go on.
        for floor in (0, 1e-18):
            problem = _Linearised(self.data, self.family, coef, ceiling, floor)
            try:
                step = least_squares(problem, 100 * EPSILON, refine=False)
            except (_Rejected, DiglotError):  # the latter if the weights overflow or vanish
                return None
            if not len(step.aliased):
                break
        else:
            return None
        rounding = 10 * EPSILON * float(np.linalg.norm(step.factor * coef))
        return Point(coef, problem.deviance, step.inverse, step.effects, rounding, float(problem.pearson))

    def score(self, coef: Vector) -> Vector:
        return self.total(coef, score_of)

    def deviance(self, coef: Vector) -> float:
        return float(self.total(coef, lambda misfit: np.array(misfit.deviance())))

    def escaping(self, point: Point) -> Escape:
        step = point.step

        def measure(misfit: Misfit) -> Vector:
            moves = linear_part(misfit.data.X, step)
            shares = moves * misfit.slope / misfit.gap
            rows = np.flatnonzero((shares > 0.5) | (shares < -0.1))
            rows = rows[~np.isfinite(misfit.family.eta(misfit.data.y[rows]))]
            leaving = rows[shares[rows] > 0]
            part = misfit.working_weights()[leaving] @ moves[leaving] ** 2
            return np.array([len(leaving), part, len(rows) - len(leaving)])

        return Escape(*self.total(point.coef, measure))

    def separates(self, point: Point, escape: Escape) -> bool:
        """Cauchy tails fall so slowly that the coefficients would lose their digits before it was flat."""
        if self.family.link == "cauchit" and escape.leaving and not escape.returning:
            return escape.part <= 1e-5 * self.unit and point.size**2 <= 1e-3 * self.unit
        return super().separates(point, escape)

    def touches_edge(self, coef: Vector, mean: float) -> bool:
        """Whether a fitted mean is at the end of its range, as a link like "identity" can take it."""
        edges = np.array(self.family.rule.edges, dtype=np.float64)
        edges = edges[np.isfinite(self.family.eta(edges))]

        def measure(misfit: Misfit) -> Vector:
            return (np.abs(misfit.mean[:, None] - edges) < 1e-7 * np.abs(mean - edges) + 1e-12).sum(axis=0)

        return len(edges) > 0 and bool(self.total(coef, measure).any())


def score_of(misfit: Misfit) -> Vector:
    scores = misfit.scores() if misfit.in_range else np.full(len(misfit.eta), np.nan)
    return transposed_part(misfit.data.X, scores, misfit.data.schema.intercept)


def usable_rows(data: Source, family: Family, found: Survey) -> Source:
    """With y as numbers, and without the rows of weight zero, whose means need not be in range."""

    def change(block: Data) -> Data:
        block = family.numbers(block)
        return block if found.rows == found.given else block.take(block.weights != 0)

    return mapped(data, change)


@dataclass(frozen=True)
class Maximum:
    columns: Solution  # the first step, which settles the aliasing
    likelihood: Scoring  # on the columns that it kept
    ascent: Ascent


def maximum(
    data: Source,
    family: Family,
    found: Survey,
    start: Vector | None = None,
    tol: float = 1e-7,
    max_iter: int = 100,
) -> Maximum:
    """The fit to `usable_rows`. Without a valid `start` it begins, as R does, from means near y."""
    sample = sample_of(data, found.rows, len(data.schema.coefficients))
    columns = None if sample is None else _first_step(sample, family, found)
    if columns is None or len(columns.aliased):
        columns = _first_step(data, family, found)
        data, sample = narrowed(data, columns.kept), sample and narrowed(sample, columns.kept)
    unit = min(found.deviance or math.inf, found.weight) / found.rows
    likelihood = Scoring(data=data, rows=found.rows, unit=unit, family=family)
    starts = [columns.coef[columns.kept], level_start(likelihood, found)]
    if start is not None:
        starts.insert(0, kept_part(columns, start))
    ascent = maximise(likelihood, starts, sample, tol, max_iter)
    if ascent is None:
        raise DiglotError(
            f'No coefficients were found for which the link "{family.link_name}" gives every row a mean that '
            f"the {family.name} family can have. Give some as `start`, or choose another link."
        )
    return Maximum(columns, likelihood, ascent)


def kept_part(columns: Solution, coef: Vector) -> Vector:
    """The coefficients of the kept columns that give the same linear predictor."""
    return columns.inverse @ (columns.factor @ coef) if len(columns.aliased) else coef


def level_start(likelihood: Scoring, found: Survey) -> Vector:
    """Coefficients that give every row the mean response, if there is an intercept and no offset."""
    coef = np.zeros(len(likelihood.data.schema.coefficients))
    coef[: likelihood.data.schema.intercept] = likelihood.family.eta(np.array([found.mean]))
    return coef


def _first_step(data: Source, family: Family, found: Survey) -> Solution:
    return least_squares(mapped(data, partial(_near_response, family, found.mean)), RANK_TOL, refine=False)


def _near_response(family: Family, overall: float, block: Data) -> Data:
    means: Matrix = block.y + 0.1 * (family.variance == "mu")
    if family.binomial:
        trials = 1 if block.weights is None else block.weights
        means = (trials * block.y + 0.5) / (trials + 1)
    eta = family.eta(means)
    if family.link != "identity":  # a response that the link cannot take starts from one that it can
        spare = family.eta(np.array([overall, 0.5]))
        taken = np.isfinite(eta) & ((means > 0) | (family.link == "inverse"))
        eta = np.where(taken, eta, spare[np.isfinite(spare)][0])
    with np.errstate(all="ignore"):
        working = Misfit(family, block, eta).working()
    return replace(working, y=working.y + eta, offset=block.offset)
