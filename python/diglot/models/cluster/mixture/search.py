"""Starts for EM, and the search among covariance models and numbers of components. It imports numba."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import add
from typing import NamedTuple

import numpy as np

from ....core.data import Data, Source, stacked
from ....core.sampling import by_first_appearance
from ....messages import DiglotError, Progress, counted, listed
from ....numeric.arrays import Indices, Vector, read_only
from ....numeric.em import DegenerateError, Run
from ....numeric.gaussians import GroupMoments, collapse_floors, spreads
from ....numeric.threads import parallel
from ..kmeans.rows import rows_of
from ..kmeans.sample import distinct_rows
from ..kmeans.search import best_run
from .covariances import is_diagonal, parameter_count
from .steps import Parameters, Steps, label_moments

_SAMPLE = 10_000  # rows on which starts are made and tried, besides 20 for each coordinate of a mean
_TRIAL_TOL = 1e-4  # for each row. It is about where mclust stops.
_CLOSE_TOL = 1e-6  # tells the leading models apart
_STEEP = 1e-2  # a gain for each row
_LEADERS = 5

Outcome = Run[Parameters, GroupMoments] | DegenerateError


class Candidate(NamedTuple):
    k: int
    name: str


@dataclass(frozen=True)
class Search:
    """Fits of candidate models to the same rows."""

    rows: Source
    count: int  # of the rows
    weighty: int  # of those whose weight is above zero
    weight: float
    max_iter: int
    tol: float

    @classmethod
    def of(cls, rows: Source, max_iter: int, tol: float) -> "Search":
        if isinstance(rows, Data):  # in the layout that every pass needs
            rows = replace(rows, X=read_only(rows.X))
        count, weighty, weight = rows.reduce(_totals, add)
        return cls(rows, int(count), int(weighty), float(weight), max_iter, tol)

    def bic(self, candidate: Candidate, outcome: Outcome) -> float:
        if isinstance(outcome, DegenerateError):
            return math.inf
        size = parameter_count(candidate.name, candidate.k, len(self.rows.schema.columns))
        return size * math.log(self.weight) - 2 * outcome.log_lik

    def from_labels(self, candidates: Sequence[Candidate], labels: Indices) -> dict[Candidate, Outcome]:
        """Fit each candidate from the groups that `labels` gives the rows."""
        floors = collapse_floors(self._spreads(self._sample(np.random.default_rng(0), _SAMPLE)))
        diagonal = all(is_diagonal(each.name) for each in candidates)
        start = label_moments(self.rows, labels, candidates[0].k, diagonal)
        steps = {each: Steps(each.name, self.rows, self.weight, floors) for each in candidates}
        return {each: self._best(steps[each], [start], self.tol) for each in candidates}

    def from_seed(
        self, candidates: Sequence[Candidate], n_starts: int, seed: int
    ) -> dict[Candidate, Outcome]:
        """Fit every candidate roughly from two starts, the leading ones from all, and the best to `tol`."""
        most = max(each.k for each in candidates)
        size = _SAMPLE + 20 * most * len(self.rows.schema.columns)
        sample = self._sample(np.random.default_rng(seed), size)
        floors = collapse_floors(scales := self._spreads(sample))
        sample = distinct_rows(sample, np.median(sample.X, axis=0), scales)
        starts = _Starts(sample, seed, all(is_diagonal(each.name) for each in candidates))

        def attempt(candidate: Candidate, groups: Sequence[GroupMoments], tol: float) -> Outcome:
            if candidate.k > len(sample):
                return DegenerateError(f"there are only {counted(len(sample), 'distinct row')}")
            found = self._best(Steps(candidate.name, sample, _weight(sample), floors), groups, tol)
            return found if self.weighty <= size else continued(candidate, found, tol, afresh=True)

        def continued(candidate: Candidate, run: Outcome, tol: float, afresh: bool = False) -> Outcome:
            if isinstance(run, DegenerateError):
                return run
            em = Steps(candidate.name, self.rows, self.weight, floors).em
            try:
                start = em.start(run.parameters) if afresh else run
                return self._sound(em.resume(start, self.max_iter, max(tol, self.tol)))
            except DegenerateError as error:
                return error

        def ranked() -> list[Candidate]:
            return sorted(found, key=lambda each: self.bic(each, found[each]))

        found: dict[Candidate, Outcome] = {}
        with Progress("Fitting mixtures", len(candidates) + min(len(candidates), _LEADERS)) as progress:
            for candidate in candidates:
                found[candidate] = attempt(candidate, starts.first(candidate.k, min(n_starts, 2)), _TRIAL_TOL)
                progress.advance()
            leaders = ranked()[:_LEADERS]
            for candidate in leaders:
                rivals = [found[each] for each in leaders if each.k == candidate.k]
                groups = [starts.like(run.parameters) for run in rivals if isinstance(run, Run)]
                again = attempt(candidate, [*starts.first(candidate.k, n_starts), *groups], _CLOSE_TOL)
                found[candidate] = min(again, found[candidate], key=lambda run: self.bic(candidate, run))
                progress.advance()
            for candidate in ranked():  # a run can still collapse on its way to convergence
                found[candidate] = continued(candidate, found[candidate], self.tol)
                if isinstance(found[candidate], Run):
                    break
        return found

    def _best(self, steps: Steps, groups: Sequence[GroupMoments], tol: float) -> Outcome:
        starts, failure = [], None
        for each in groups:
            try:
                starts.append(steps.maximise(each))
            except DegenerateError as error:
                failure = error
        if failure is not None and not starts:
            return failure
        try:
            trial_tol = _TRIAL_TOL if len(groups) > 1 else tol
            return self._sound(steps.em.best_of(starts, self.max_iter, max(tol, self.tol), trial_tol))
        except DegenerateError as error:
            return error

    def _sound(self, run: Run[Parameters, GroupMoments]) -> Outcome:
        """No step can lower the likelihood. If rounding ended a run in a steep climb, that had no top."""
        halted = not run.converged and 0 < run.iterations < self.max_iter
        if halted and run.log_lik - run.history[-2] > _STEEP * self.weight:
            return DegenerateError("a component has collapsed: its rows are too alike for a covariance")
        return run

    def _sample(self, random: np.random.Generator, size: int) -> Data:
        """Draw rows by their positions, which do not depend on how they are partitioned."""
        chosen = np.sort(random.choice(self.weighty, min(size, self.weighty), replace=False))
        parts = []
        for block in map(_weighty, self.rows.stream()):
            parts.append(block.take(chosen[(chosen >= 0) & (chosen < len(block))]))
            chosen = chosen - len(block)
        return stacked(parts)

    def _spreads(self, sample: Data) -> Vector:
        scales = spreads(sample.X)
        if not scales.all():
            raise DiglotError(
                f"A mixture needs columns that vary, but nearly all or all rows have one value of "
                f"{listed(np.array(sample.schema.columns)[scales == 0])}. Leave that out."
            )
        if scales.min() < 1e-100 or np.abs(sample.X).max() > 1e100:
            raise DiglotError("The values are too large or too small to square. Change their units.")
        return scales


def _weight(rows: Data) -> float:
    return len(rows) if rows.weights is None else float(rows.weights.sum())


def _weighty(rows: Data) -> Data:
    return rows if (unweighted := rows.unweighted_rows()) is None else rows.take(~unweighted)


def _totals(rows: Data) -> Vector:
    return np.array([len(rows), len(_weighty(rows)), _weight(rows)])


class _Starts:
    """Partitions of a sample by k-means: of standardised columns and of sphered ones, in turn."""

    def __init__(self, sample: Data, seed: int, diagonal: bool) -> None:
        self.sample, self.seed, self.diagonal = sample, seed, diagonal
        self.first, self.labels = cache(self._first), cache(self._labels)
        centred = sample.X - np.average(sample.X, axis=0, weights=sample.weights)
        views = [centred / np.sqrt(np.average(centred**2, axis=0, weights=sample.weights))]
        if not diagonal:
            scores, lengths, _ = np.linalg.svd(views[0], full_matrices=False)
            views.append(scores[:, lengths > 1e-6 * lengths[0]])
        self.views = [rows_of(replace(sample, X=view), np.zeros(view.shape[1])) for view in views]

    def _labels(self, k: int, number: int) -> Indices:
        random, view = np.random.default_rng([self.seed, k, number]), self.views[number % len(self.views)]
        run = best_run(view, k, "hartigan", 3 if number == 0 else 1, 30, random)
        return by_first_appearance(view.nearest(run.centres))

    def _first(self, k: int, count: int) -> list[GroupMoments]:
        """Make the first `count` starts for `k` components, less any that repeat."""
        if k > len(self.sample):
            return []
        partitions = {each.tobytes(): each for each in parallel(partial(self.labels, k), range(count))}
        return [label_moments(self.sample, each, k, self.diagonal) for each in partitions.values()]

    def like(self, parameters: Parameters) -> GroupMoments:
        """Make a start of the clusters that another model found."""
        labels = parameters.densities.log_densities(self.sample.X).argmax(axis=0)
        return label_moments(self.sample, labels, len(parameters.proportions), self.diagonal)
