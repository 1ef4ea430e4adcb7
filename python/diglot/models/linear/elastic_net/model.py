"""The options of `elastic_net` and `lasso`, and the way from them to a fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from ....core.data import Data, Source
from ....core.fit import SupervisedFit
from ....core.model import Path, SupervisedModel
from ....core.options import Labelled, per_column, require_range
from ....core.schema import Schema, Task
from ....messages import DiglotError, counted, listed
from ....numeric.arrays import Vector
from ....numeric.threads import workers
from ....tags import stored
from ..regularised.ridge import MOST_PENALTIES, require_penalties
from .families import FAMILIES, FamilyName
from .fit import ElasticNetFit
from .folds import Folds
from .path import Problems, cross_validate, follow, pose
from .problem import MAX_ITER, TOL, Objective

MOST_FOLDS = 10_000
_TASKS: dict[FamilyName, Task] = {
    "gaussian": "regression",
    "poisson": "regression",
    "binomial": "classification",
    "multinomial": "classification",
}
_OPTIONS = """
    family: By default "gaussian" for numbers, "binomial" for two classes and "multinomial" for more.
    penalty: glmnet's lambda: one value, zero or more; or several to choose among. By default, glmnet's path.
    criterion: How cross-validation chooses among several penalties: "1se" takes the largest whose error is
        within a standard error of the least, and "min" the least. "none" gives the path alone.
    folds: Their number, or a number for each row that names its fold.
    standardize: Whether s is each column's standard deviation, with divisor n, or is 1. Coefficients are
        always in the data's units.
    penalty_factor: f, by column name or in order; 1 where a column is not named. 0 leaves a column
        unpenalised, and infinity leaves it out. The factors are rescaled to have a mean of 1.
    n_penalties: The most penalties on the default path, which ends early once the fit stops improving.
    min_ratio: Its least penalty, as a share of its largest. By default 1e-4, or 0.01 with more columns than
        rows.
    tol: The violation of the optimality conditions that is allowed, relative to the penalty.
    max_iter: The most steps or sweeps at one penalty.
    task: "classification" reads a response of numbers as classes.
    seed: For the folds.
    """


@dataclass(frozen=True, kw_only=True)
class _Penalised(SupervisedModel):
    family: FamilyName | None = None
    penalty: float | tuple[float, ...] | None = None
    criterion: Literal["1se", "min", "none"] = "1se"
    folds: int | Vector = 10
    standardize: bool = True
    penalty_factor: Labelled | None = None
    n_penalties: int = 100
    min_ratio: float | None = None
    tol: float = TOL
    max_iter: int = MAX_ITER
    task: Task | None = None
    seed: int | None = None

    takes_weights = takes_offset = takes_sparse = sparse_design = True
    row_options: ClassVar = ("folds",)
    regularisers = ("penalty",)
    synonyms: ClassVar[dict[str, str]] = {
        "lambda": "penalty", "alphas": "penalty", "C": "penalty", "Cs": "penalty", "s": "penalty",
        "nlambda": "n_penalties", "n_alphas": "n_penalties", "lambda.min.ratio": "min_ratio",
        "eps": "min_ratio", "nfolds": "folds", "foldid": "folds", "cv": "folds", "thresh": "tol",
        "maxit": "max_iter", "exclude": "penalty_factor", "random_state": "seed", "type.measure": "",
    }  # fmt: skip

    @property
    def lasso_share(self) -> float:
        return 1.0

    def check(self) -> None:
        require_penalties(self.penalty)
        require_range("mixture", self.lasso_share, at_least=0, at_most=1)
        require_range("n_penalties", self.n_penalties, at_least=2, at_most=MOST_PENALTIES)
        require_range("min_ratio", self.min_ratio, above=0, below=1)
        require_range("tol", self.tol, at_least=0, below=1)
        require_range("max_iter", self.max_iter, at_least=1)
        if isinstance(self.folds, int):
            require_range("folds", self.folds, at_least=2, at_most=MOST_FOLDS)
        elif self.folds.ndim != 1 or np.isnan(self.folds).any() or not 1 < len(set(self.folds)) <= MOST_FOLDS:
            raise DiglotError(
                f"`folds` must be a whole number, or give each row one of 2 to {MOST_FOLDS:,} folds, with "
                "none missing."
            )
        if self.family and self.task and _TASKS[self.family] != self.task:
            raise DiglotError(
                f'The {self.family} family is for {_TASKS[self.family]}, but `task` is "{self.task}".'
            )

    @property
    def given_penalties(self) -> Vector | None:
        return (
            None if self.penalty is None else np.unique(np.array(self.penalty, dtype=np.float64))[::-1].copy()
        )

    @property
    def _cross_validates(self) -> bool:
        given = self.given_penalties
        return self.criterion != "none" and (given is None or len(given) > 1)

    @property
    def chosen_folds(self) -> Folds | None:
        return Folds.of(self.folds, self.seed) if self._cross_validates else None

    @property
    def needs_seed(self) -> bool:
        return self.seed is None and self._cross_validates and isinstance(self.folds, int)

    def task_for(self, schema: Schema) -> Task:
        return _TASKS[self.family] if self.family else super().task_for(schema)

    @property
    def out_of_core(self) -> bool:
        return self.family in (None, "gaussian") and self.task != "classification"

    def solve_partitioned(self, source: Source) -> ElasticNetFit:
        if source.schema.classes is not None:
            raise DiglotError(
                f"`{source.schema.response}` holds classes, and only the gaussian family trains on "
                "partitions. Collect the rows, or a sample of them, first."
            )
        return self._solve(source, "gaussian")

    def solve(self, data: Data) -> ElasticNetFit:
        classes = data.schema.classes
        family = self.family or (
            "gaussian" if not classes else "binomial" if len(classes) == 2 else "multinomial"
        )
        _check_response(data, family)
        return self._solve(data, family)

    def _solve(self, data: Source, family: FamilyName) -> ElasticNetFit:
        schema, folds, factors = data.schema, self.chosen_folds, self.rescaled_factors(data.schema)
        objective = Objective(
            FAMILIES[family],
            self.lasso_share,
            factors,
            self.standardize,
            schema.intercept,
            self.tol,
            self.max_iter,
        )
        with workers():
            problems = pose(objective, data, folds)
            penalties = self._penalties(problems)
            coefficients, explained = follow(problems.whole, penalties, may_stop=self.penalty is None)
            penalties = penalties[: len(explained)]
            curve = cross_validate(problems, penalties) if folds else None
        step = 0 if len(penalties) == 1 else None
        if curve:
            step = curve.least if self.criterion == "min" else curve.within
        return ElasticNetFit(
            schema=schema,
            family=family,
            mixture=self.lasso_share,
            factors=factors,
            standardize=self.standardize,
            scale=problems.whole.scale,
            response_scale=problems.whole.response_scale,
            penalties=penalties,
            coefficients=coefficients,
            explained=explained,
            null_deviance=problems.whole.null_deviance * problems.weight,
            curve=curve,
            step=step,
            nobs=problems.rows,
            weight=problems.weight,
            steps=len(problems.whole.steps),
        )

    def _penalties(self, problems: Problems) -> Vector:
        if (given := self.given_penalties) is not None:
            return given
        ratio = self.min_ratio or (0.01 if problems.rows < len(problems.whole.scale) else 1e-4)
        return problems.whole.largest_penalty * np.geomspace(1, ratio, self.n_penalties)

    def given_factors(self, schema: Schema) -> Vector:
        if self.penalty_factor is None:
            return np.ones(len(schema.columns))
        factors = per_column("penalty_factor", self.penalty_factor, schema.columns, default=1)
        if (factors < 0).any() or not factors[np.isfinite(factors)].any():
            raise DiglotError(
                "`penalty_factor` must be zero or more, and above zero and finite for some column."
            )
        return factors

    def rescaled_factors(self, schema: Schema) -> Vector:
        """Give the penalty factors with a mean of 1. As in glmnet, an infinite one counts as 1 in that."""
        factors = self.given_factors(schema)
        return factors / np.where(np.isfinite(factors), factors, 1).mean()

    def path_key(self) -> Hashable | None:
        return self.key_without("penalty") if isinstance(self.penalty, int | float) else None

    @classmethod
    def solve_path(cls, models: Sequence[Self], data: Data) -> Path | Sequence[SupervisedFit]:
        """Serve every penalty from one path."""
        penalties = tuple(np.array([model.penalty for model in models]).tolist())
        fit = replace(models[0], penalty=penalties, criterion="none").solve(data)
        return [fit.at(penalty) for penalty in penalties]


def _check_response(data: Data, family: FamilyName) -> None:
    name, classes = data.schema.response, data.schema.classes
    if family == "poisson":
        used = data.y if data.weights is None else data.y[data.weights > 0]
        if negative := int((used < 0).sum()):
            raise DiglotError(
                f"The poisson family needs counts, but `{name}` is negative in {counted(negative, 'row')}."
            )
        if not used.any():
            raise DiglotError(f"`{name}` is zero in every row, so the poisson family has nothing to fit.")
    if classes is None:
        return
    if family == "binomial" and len(classes) > 2:
        raise DiglotError(
            f"The binomial family needs two classes, but `{name}` has {len(classes):,}. Leave out `family`, "
            'or use "multinomial".'
        )
    if family == "multinomial" and data.offset is not None:
        raise DiglotError(
            "The multinomial family takes no offset: one that every class shares changes nothing."
        )
    totals = np.bincount(data.y, data.weights, len(classes))
    if absent := [classes.names[code] for code in np.flatnonzero(totals == 0)]:
        raise DiglotError(f"No row of class {listed(absent)} has a weight above zero. Remove its rows.")


@stored("lasso")
@dataclass(frozen=True, kw_only=True)
class Lasso(_Penalised):
    __doc__ = f"""The lasso, as glmnet: minimise mean(deviance) / 2 + penalty sum(f |s b|).
    {_OPTIONS}"""

    estimator = "Lasso"
    synonyms: ClassVar[dict[str, str]] = _Penalised.synonyms | {"alpha": "penalty"}


@stored("elastic_net")
@dataclass(frozen=True, kw_only=True)
class ElasticNet(_Penalised):
    __doc__ = f"""The elastic net, as glmnet: the lasso with part of its penalty on the slopes' squares.

    It minimises mean(deviance) / 2 + penalty sum(f (mixture |s b| + (1 - mixture) (s b)^2 / (2 c))), where c
    is the standard deviation of the response for the gaussian family, and otherwise 1.

    mixture: glmnet's alpha, from 0 (ridge) to 1 (lasso).{_OPTIONS}"""

    mixture: float = 0.5

    estimator = "ElasticNet"
    synonyms: ClassVar[dict[str, str]] = _Penalised.synonyms | {"alpha": "mixture", "l1_ratio": "mixture"}

    @property
    def lasso_share(self) -> float:
        return self.mixture
