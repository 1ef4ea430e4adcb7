"""Training the machines of one fit: one for each pair of classes, or one for a regression."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.threads import parallel, thread_count, workers
from .dual import Dual, Solution
from .kernel import SvmKernel
from .probability import FOLDS, fit_sigmoid

if TYPE_CHECKING:
    from .spaces import Space

Outcome = TypeVar("Outcome")
Tick = Callable[[], None]


@dataclass(frozen=True)
class Machine:
    """A solution, cut down to its support vectors so that many pairs' solutions take little room."""

    support: Indices  # rows of the training data
    solution: Solution


@dataclass(frozen=True)
class Trainer:
    X: Matrix  # scaled
    kernel: SvmKernel
    tol: float
    max_iter: int

    @cached_property
    def space(self) -> "Space":
        return self.kernel.space(self.X)

    def train(self, rows: Indices, dual: Dual, tick: Tick) -> Machine:
        linear, width = self.kernel.name == "linear", self.X.shape[1]
        every = slice(None) if np.array_equal(rows, np.arange(len(self.X))) else rows  # spares a copy
        # Newton's method pays the cube of the width at each step, which wide data with few rows cannot repay.
        if linear and (width <= 100 or len(rows) >= 10 * width):
            from .linear import solve_linear

            found = solve_linear(self.X[every], dual, self.tol, self.max_iter, tick)
        else:
            from .decomposition import solve_by_decomposition

            found = solve_by_decomposition(self.space.take(every), dual, self.tol, self.max_iter, tick)
            found = replace(found, slopes=found.coef @ self.X[every]) if linear else found
        return Machine(rows[found.coef != 0], replace(found, coef=found.coef[found.coef != 0]))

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
        import scipy.linalg  # noqa: F401 (both solvers use its BLAS, which `workers` limits only once loaded)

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
                if self.kernel.name == "function" or count < thread_count():
                    return [attempt(index) for index in range(count)]
                return parallel(attempt, range(count))
            finally:
                abandoned.set()  # after Ctrl-C, so that leaving the pool does not wait for a long solve
