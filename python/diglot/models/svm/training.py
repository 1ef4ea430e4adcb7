"""Training the machines of one fit: one for each pair of classes, or one for a regression."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.threads import parallel, thread_count, workers
from .decomposition import WORKING_ROWS, solve_by_decomposition
from .dual import Dual, Solution
from .kernel import SvmKernel
from .linear import solve_linear
from .machines import Machine
from .probability import FOLDS, fit_sigmoid
from .spaces import Space

_TRIAL_WORK = 2_000_000  # steps times rows: about what Newton's method takes on a small problem
_FEW_ROWS = 400  # too few to repay starting a thread

Outcome = TypeVar("Outcome")
Tick = Callable[[], None]


@dataclass(frozen=True)
class Trainer:
    X: Matrix  # scaled
    kernel: SvmKernel
    tol: float
    max_iter: int

    @cached_property
    def space(self) -> Space:
        return self.kernel.space(self.X)

    def train(self, rows: Indices, dual: Dual, tick: Tick) -> Machine:
        every = slice(None) if len(rows) == len(self.X) else rows  # rows are in order, so this spares a copy
        if self.kernel.name == "linear":
            found = self._solve_linear(self.X[every], dual, tick)
        else:
            found = solve_by_decomposition(self.space.take(every), dual, self.tol, self.max_iter, tick)
        support = np.flatnonzero(found.coef)
        return Machine(rows[support], replace(found, coef=found.coef[support]))

    def _solve_linear(self, X: Matrix, dual: Dual, tick: Tick) -> Solution:
        """Newton's method, except where its steps, which cost the cube of the width, would not pay."""
        rows, width = X.shape
        wide = width > 100 and rows < 10 * width
        if wide or rows <= WORKING_ROWS:
            centre = X.mean(axis=0)  # far from zero, inner products would share their leading digits
            most = self.max_iter if wide else min(self.max_iter, _TRIAL_WORK // rows)
            found = solve_by_decomposition(self.kernel.space(X - centre), dual, self.tol, most, tick)
            if wide or (found.converged and found.gap <= self.tol * max(found.objective, rows)):
                slopes = found.coef @ (X - centre)
                return replace(found, slopes=slopes, intercept=found.intercept - float(centre @ slopes))
        return solve_linear(X, dual, self.tol, self.max_iter, tick)

    def calibrate(self, rows: Indices, dual: Dual, folds: Indices, weights: Vector, tick: Tick) -> Vector:
        """Platt's sigmoid, from decision values of rows that the machine was not trained on."""
        decisions = np.empty(len(rows))
        for fold in range(FOLDS):
            held, kept = folds[rows] == fold, np.flatnonzero(folds[rows] != fold)
            if held.any():
                machine = self.train(rows[kept], dual.take(kept), tick) if len(kept) else None
                decisions[held] = self._decisions(machine, rows[held]) if machine else 0
        return fit_sigmoid(decisions, dual.target, weights[rows])

    def _decisions(self, machine: Machine, rows: Indices) -> Vector:
        found = machine.solution
        if found.slopes is not None:
            return self.X[rows] @ found.slopes + found.intercept
        sums = self.space.take(rows).times(self.space.take(machine.support), found.coef[:, None])
        return sums[:, 0] + found.intercept

    def each(self, work: Callable[[int, Tick], Outcome], count: int) -> list[Outcome]:
        """work(0), ..., work(count - 1). Threads take whole machines when there are enough to go round."""
        abandoned, caller = threading.Event(), threading.get_ident()

        def tick() -> None:
            if abandoned.is_set():
                raise CancelledError
            if threading.get_ident() == caller:  # only this thread may write to R's console
                progress.advance()

        def attempt(index: int) -> Outcome:
            try:
                with np.errstate(over="ignore", invalid="ignore"):  # the solvers report overflow themselves
                    return work(index, tick)
            except CancelledError:
                return None  # type: ignore[return-value]
            except BaseException:
                abandoned.set()
                raise

        with Progress("Optimising, round") as progress, workers():
            try:
                if self.kernel.name == "function" or count < thread_count() or len(self.X) <= _FEW_ROWS:
                    return [attempt(index) for index in range(count)]
                return parallel(attempt, range(count))
            finally:
                abandoned.set()  # after Ctrl-C, so that leaving the pool does not wait for a long solve
