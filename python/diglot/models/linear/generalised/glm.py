"""The settings of `glm`, and the way from them to a fit."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Source, classes_of_numbers
from ....core.model import SupervisedModel
from ....core.options import Labelled, per_column, require_range
from ....core.schema import Schema, Task
from ....messages import DiglotError, listed, warn
from ....numeric.arrays import Matrix, Vector
from ....numeric.threads import workers
from ....tags import stored
from ..descent.options import DescentOptions, Schedule
from ..least_squares import LeastSquares
from ..predictor import Estimates, estimates, warn_of_aliasing
from .boundary import BOUNDARY_NOTE, on_boundary
from .estimation import maximum_likelihood, numeric_rows
from .families import DEFAULTS, Family, FamilyName, VarianceName
from .fit import GeneralisedFit
from .iterative import iterate
from .links import NAMED_POWERS, LinkName
from .newton import presampled, separation_note
from .refits import null_deviance
from .response import summarise_response
from .theta import estimate_theta


@stored("glm")
@dataclass(frozen=True, kw_only=True)
class Generalised(SupervisedModel):
    """A generalised linear model by maximum likelihood, with no penalty and the answers of R's `glm`.

    family: "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson",
        "quasi" or "negative.binomial". A binomial response is 0/1, logical, labels (the first is failure),
        proportions with the trials as `weights`, or two columns: successes and failures.
    link: "identity", "log", "logit", "probit", "cloglog", "cauchit", "inverse", "sqrt", "1/mu^2", or a
        number for that power of the mean. By default the family's own.
    variance: For family "quasi": "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".
    theta: For family "negative.binomial", whose variance is mu + mu^2 / theta. By default it is estimated,
        as by R's `MASS::glm.nb`.
    solver: "newton" is iteratively reweighted least squares (IRLS). "gd" and "sgd" descend J = deviance / 2.
    start: Coefficients to start from, by name or in order.
    step: A fixed step for "gd" or "sgd". By default "gd" backtracks.
    tol: Iteration stops when the step still to go is this share of a standard error.
    max_iter: The most steps, or epochs for "sgd". By default 100 for "newton", and for "sgd" with a `step`
        or `schedule`; otherwise 10,000.
    batch_size: Rows in each update of "sgd". Their gradients are summed.
    schedule: In epoch t, "sgd" divides its step by 1 ("constant"), sqrt(t) ("inverse_sqrt") or t
        ("inverse"). With neither this nor `step`, it uses variance reduction and converges fully.
    shuffle: Whether "sgd" shuffles the rows in each epoch. By default it does, except in the textbook
        case: a `step`, `standardize` off, and no `seed`.
    standardize: Descend on centred and scaled columns. Coefficients are always in the data's units.
    seed: For the shuffling. By default one is drawn, and recorded in the fit.
    """

    family: FamilyName = "gaussian"
    link: LinkName | float | None = None
    variance: VarianceName | None = None
    theta: float | None = None
    solver: Literal["newton", "gd", "sgd"] = "newton"
    start: Labelled | None = None
    step: float | None = None
    tol: float = 1e-7
    max_iter: int | None = None
    batch_size: int = 1
    schedule: Schedule | None = None
    shuffle: bool | None = None
    standardize: bool = True
    seed: int | None = None

    takes_weights = takes_offset = takes_matrix_response = fits_constant = True
    estimator = "GLM"
    binary_only = True
    classifier_defaults: ClassVar[dict[str, Any]] = {"family": "binomial"}
    unused_options: ClassVar[dict[Task, tuple[str, ...]]] = {"classification": ("variance", "theta")}
    synonyms: ClassVar[dict[str, str]] = {
        "method": "solver", "maxit": "max_iter", "control": "max_iter", "epsilon": "tol", "etastart": "start",
        "mustart": "start", "eta0": "step", "learning_rate": "schedule", "random_state": "seed",
    }  # fmt: skip

    def check(self) -> None:
        if self.variance is not None and self.family != "quasi":
            raise DiglotError(f'`variance` goes with family "quasi". The {self.family} family has its own.')
        if self.theta is not None and self.family != "negative.binomial":
            raise DiglotError(f'`theta` goes with family "negative.binomial", and not with "{self.family}".')
        require_range("theta", self.theta, above=0)
        if self.step is not None and self.solver == "newton":
            raise DiglotError(
                "`step` has no effect on solver `newton`. Choose `gd` or `sgd`, or leave it out."
            )
        require_range("link", None if isinstance(self.link, str) else self.link)
        DescentOptions.of(self).check()

    @property
    def distribution(self) -> Family:
        link, variance = DEFAULTS[self.family]
        chosen = link if self.link is None else NAMED_POWERS.get(self.link, self.link)
        estimated = self.family == "negative.binomial" and self.theta is None
        return Family(self.family, chosen, self.variance or variance, self.theta, estimated)

    @property
    def needs_seed(self) -> bool:
        return DescentOptions.of(self).needs_seed

    @property
    def out_of_core(self) -> bool:
        return True

    def require_classifier(self) -> None:
        if not self.distribution.binomial:
            raise DiglotError(f"The {self.family} family has no classes. Use GLMRegressor.")

    def task_for(self, schema: Schema) -> Task:
        """Classify labels by a binomial family. Even 0 and 1 stay numbers: they may be proportions."""
        if (classes := schema.classes) is not None:
            if self.distribution.binomial:
                return "classification"
            if classes.kind != "plain" or isinstance(classes.values[0], str):
                raise DiglotError(
                    f"The response `{schema.response}` holds labels ({listed(classes.names, most=3)}), but "
                    f'the {self.family} family needs numbers. Use family "binomial", or the model multinom.'
                )
        return "regression"

    def solve(self, data: Source) -> GeneralisedFit:
        with workers():
            return self._solve(presampled(data, len(data.schema.coefficients)))

    def _solve(self, data: Source) -> GeneralisedFit:
        family, schema = self.distribution, data.schema
        summary = summarise_response(data, family)
        if schema.task == "regression" and family.binomial and summary.binary:
            schema = schema.with_target(classes=classes_of_numbers(np.array([0.0, 1.0]), schema))
        elif schema.classes is not None and len(schema.classes) > 2:
            warn(
                f"`{schema.response}` has {len(schema.classes):,} classes, so `{schema.classes.names[0]}` is "
                "failure and all the others are success. To model each class, use multinom."
            )
        rows, start = numeric_rows(data, family), self._start(schema)
        theta_se, first = None, start
        if family.theta_estimated:
            family, theta_se, first = estimate_theta(rows, family, summary, start)
            summary = summarise_response(data, family)
        limit = self.max_iter if self.solver == "newton" else None
        best = maximum_likelihood(
            rows, family, summary, first, self.tol if self.solver == "newton" else 1e-7, limit or 100
        )
        newton, kept = best.newton, best.columns.kept
        warn_of_aliasing(schema, best.columns)
        separated = tuple(schema.coefficients[column] for column in kept[newton.unbounded])
        at_edge = on_boundary(best.likelihood, newton.coef, summary.mean)
        if separated:
            warn(separation_note(schema.response, separated))
        if at_edge:
            warn(BOUNDARY_NOTE)
        newton.warn_if_unfinished()
        if summary.rows == len(kept) and family.estimates_dispersion:
            warn(
                f"The fit has as many coefficients as rows ({summary.rows:,}), so it has no standard errors."
            )
        coef, last, descent = newton.coef, newton.last, newton.descent
        if self.solver != "newton" and len(kept):
            coef, descent = iterate(DescentOptions.of(self), best, summary, start)
            last = best.likelihood.at(coef) or replace(last, deviance=2 * float(descent.history[-1]))
        return GeneralisedFit(
            schema=schema,
            distribution=family,
            estimates=_estimates(best.columns, coef, last.root),
            deviance=last.deviance,
            null_deviance=null_deviance(rows, family, summary),
            pearson=last.pearson,
            log_lik=summary.log_lik(family, last.deviance),
            nobs=summary.rows,
            descent=descent,
            separated=separated,
            at_edge=at_edge,
            theta_se=theta_se,
        )

    def _start(self, schema: Schema) -> Vector | None:
        if self.start is None:
            return None
        if isinstance(self.start, tuple) and len(self.start) != len(schema.coefficients):
            raise DiglotError(f"`start` needs a value for each of {listed(schema.coefficients)}.")
        start = per_column("start", self.start, schema.coefficients)
        for value in start:
            require_range("start", value)
        return start


def _estimates(columns: LeastSquares, coef: Vector, kept_root: Matrix) -> Estimates:
    """Make the estimates, with the first step's aliasing, which is the same under any weights."""
    root = np.zeros((len(columns.coef), len(coef)))
    root[columns.kept] = kept_root
    return replace(estimates(columns, coef), root=root)
