"""The settings of `multinom`, and the way from them to a fit."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import add
from typing import ClassVar

import numpy as np

from ....core.data import Data, Source
from ....core.model import SupervisedModel
from ....core.options import require_range
from ....core.schema import Task
from ....core.views import map_rows, select_columns
from ....messages import DiglotError, listed, warn
from ....numeric.arrays import Vector
from ....numeric.threads import workers
from ....tags import stored
from ..least_squares import least_squares
from ..predictor import warn_of_aliasing
from .multinom_counts import as_labels, rows_with_counts
from .multinom_fit import MultinomialFit, coefficient_names
from .newton import maximise, presampled, sample_of, separation_note
from .softmax import SoftmaxLikelihood

MOST_COEFFICIENTS = 4000  # the information matrix is then 128 MB


@stored("multinom")
@dataclass(frozen=True, kw_only=True)
class Multinomial(SupervisedModel):
    """Softmax regression by Newton's method, with no penalty: R's `nnet::multinom`, run to convergence.

    The response is labels, or a matrix with the counts of a class in each column.

    tol: Iteration stops when the step still to go is this share of a standard error.
    max_iter: The most steps.
    """

    tol: float = 1e-7
    max_iter: int = 100

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    takes_weights = takes_matrix_response = fits_constant = True
    estimator = "Multinom"
    synonyms: ClassVar[dict[str, str]] = {"maxit": "max_iter", "reltol": "tol", "abstol": "tol"}

    def check(self) -> None:
        require_range("tol", self.tol, at_least=0, below=1)
        require_range("max_iter", self.max_iter, at_least=1)

    @property
    def out_of_core(self) -> bool:
        return True

    def solve(self, data: Source) -> MultinomialFit:
        with workers():
            return self._solve(data)

    def _solve(self, given: Source) -> MultinomialFit:
        schema = given.schema
        assert schema.classes is not None
        K, q = len(schema.classes), len(schema.coefficients)
        if not 0 < (K - 1) * q <= MOST_COEFFICIENTS:
            raise DiglotError(
                f"With {K:,} classes and {q:,} columns there are {(K - 1) * q:,} coefficients, and softmax "
                f"regression takes from 1 to {MOST_COEFFICIENTS:,}. Change the columns, or use lda or mlp."
            )
        given = presampled(given, (K - 1) * q)
        data = map_rows(given, as_labels)
        tallies = given.reduce(partial(_tallies, K), add)
        totals, rows_of_counts = tallies[:K], int(tallies[K])
        if not totals.all():
            absent = listed(
                name for name, total in zip(schema.classes.names, totals, strict=True) if not total
            )
            raise DiglotError(f"No row of class {absent} has a weight above zero. Remove its rows.")
        # Any response would show the aliasing. This one is no function of the columns, which is quickest.
        columns = least_squares(
            map_rows(data, lambda b: replace(b, y=np.sin(np.arange(len(b))))), refine=False
        )
        warn_of_aliasing(schema, columns)
        kept, weight = columns.kept, float(totals.sum())
        if not len(kept):
            raise DiglotError("Every column is zero, so there is nothing to estimate.")
        rows = select_columns(data, kept)
        likelihood = SoftmaxLikelihood(
            data=rows, rows=columns.rows, unit=weight / columns.rows, classes=K, whitening=columns.inverse
        )
        shares, start = (
            totals / weight if schema.intercept else np.full(K, 1 / K),
            np.zeros((K - 1, len(kept))),
        )
        start[:, 0] = np.log(shares[1:] / shares[0])
        sample = sample_of(rows, columns.rows, start.size)
        newton = maximise(likelihood, [start.ravel()], sample, self.tol, self.max_iter)
        assert newton is not None  # whitened columns at equal probabilities have a regular information
        coefficients, unbounded = np.full((K - 1, q), np.nan), np.zeros((K - 1, q), dtype=bool)
        coefficients[:, kept], unbounded[:, kept] = (
            v.reshape(start.shape) for v in (newton.coef, newton.unbounded)
        )
        separated = tuple(compress(coefficient_names(schema), unbounded.ravel()))
        if separated:
            warn(separation_note(schema.response, separated))
        newton.warn_if_unfinished()
        return MultinomialFit(
            schema=schema,
            coefficients=coefficients,
            aliasing=columns.inverse @ columns.factor[:, columns.aliased],
            root=newton.last.root,
            deviance=newton.last.deviance,
            null_deviance=-2 * float(totals @ np.log(shares)),
            log_lik=-newton.last.deviance / 2,
            nobs=rows_of_counts or columns.rows,
            descent=newton.descent,
            separated=separated,
            total_weight=weight,
        )


def _tallies(classes: int, block: Data) -> Vector:
    """Give the weight of each class, and then the number of rows that hold counts."""
    labelled = as_labels(block)
    return np.append(np.bincount(labelled.y, labelled.weights, classes), rows_with_counts(block))
