"""Ridge regression: a whole path of penalties from one decomposition, and the choice among them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ....core.data import Data, Source
from ....core.fit import PredictionType, SupervisedFit
from ....core.model import Path, Predictions, SupervisedModel
from ....core.objects import public
from ....core.options import Labelled, require_range
from ....core.schema import Task
from ....core.tidy import long_columns, with_limits
from ....messages import DiglotError, warn
from ....numeric.arrays import Matrix, Vector
from ....numeric.sparse import is_sparse
from ....output.figure import Figure
from ....output.numbers import format_number
from ....output.report import Report, grid
from ....output.values import Named, NamedMatrix, NamedVector, PerRow, Table
from ....tags import stored
from ..predictor import intercept_and_slopes, linear_part, linear_predictor
from .cross_validation import gcv_scores, left_out_errors, loo_scores
from .plots import path_panel
from .sparse import ITERATE_ABOVE, SparseRidge
from .svd import RidgeSVD, ridge_svd

MOST_PENALTIES = 10_000
CRITERIA = {"gcv": "generalised cross-validation", "loo": "leave-one-out cross-validation"}


@stored("ridge_fit")
@dataclass(frozen=True, kw_only=True)
class RidgeFit(SupervisedFit):
    """A fitted ridge regression.

    Attributes: coef, penalty and df at the chosen penalty; path (a table of each penalty's df and scores)
    and coef_path; the chosen penalty as glmnet_lambda and sklearn_alpha; and nobs.
    """

    penalties: Vector  # (m,)
    coefficients: Matrix  # (m, q), in the data's units
    effective_df: Vector  # (m,), not counting the intercept
    gcv: Vector  # (m,)
    loo: Vector | None  # (m,): the mean squared error of leaving each row out, if that made the choice
    scale: Vector  # (p,): the penalty is on slope * scale
    glmnet_ratio: float  # glmnet's lambda for a penalty of 1; NaN without an intercept
    nobs: int  # rows with a weight above zero

    title: ClassVar[str] = "Ridge regression"
    exposed: ClassVar[tuple[str, ...]] = (
        "coef", "penalty", "df", "path", "coef_path", "glmnet_lambda", "sklearn_alpha", "nobs",
    )  # fmt: skip
    synonyms: ClassVar[dict[str, str]] = {
        "lambda": "path", "GCV": "path", "coefficients": "coef", "beta": "coef_path", "a0": "coef_path",
        "lambda.min": "glmnet_lambda", "scales": "", "Inter": "", "ym": "", "xm": "", "kHKB": "", "kLW": "",
    }  # fmt: skip

    def validate(self) -> None:
        m, q = self.penalties.size, len(self.schema.coefficients)
        along = {values.shape for values in (self.penalties, self.effective_df, self.gcv, self._scores)}
        shapes = along, self.coefficients.shape, self.scale.shape
        if not m or shapes != ({(m,)}, (m, q), (len(self.schema.columns),)):
            raise DiglotError("Its path does not match its columns.")

    @property
    def _scores(self) -> Vector:
        return self.gcv if self.loo is None else self.loo

    @cached_property
    def chosen(self) -> int:
        return int(np.fmin(self._scores, np.inf).argmin())  # NaN is never the least

    @property
    def coef(self) -> NamedVector:
        return Named(self.coefficients[self.chosen], self.schema.coefficients)

    @property
    def penalty(self) -> float:
        return float(self.penalties[self.chosen])

    @property
    def df(self) -> float:
        return float(self.effective_df[self.chosen])

    @property
    def glmnet_lambda(self) -> float:
        """The penalty for `glmnet(alpha = 0)` with the same `standardize` and weights."""
        return self.penalty * self.glmnet_ratio

    @property
    def sklearn_alpha(self) -> float:
        """The penalty for scikit-learn's Ridge: after StandardScaler, unless `standardize` is off."""
        return self.penalty

    @property
    def path(self) -> Table:
        columns = {"penalty": self.penalties, "df": self.effective_df, "gcv": self.gcv}
        return Table({**columns} if self.loo is None else {**columns, "loo": self.loo})

    @property
    def coef_path(self) -> NamedMatrix:
        return Named(self.coefficients, columns=self.schema.coefficients)

    def linear_scores(self) -> Matrix:
        return intercept_and_slopes(self.coefficients[self.chosen], self.schema)

    @public
    def coef_at(self, data: Data | None, penalty: float) -> Named:
        """The exact coefficients at another penalty. One that is not on the path needs the training rows."""
        require_range("penalty", penalty, at_least=0)
        if data is None or penalty in self.penalties:
            return Named(self._on_path(penalty), self.schema.coefficients)
        standardize, penalties = bool((self.scale != 1).any()), [self.penalty, penalty]
        if _iterates(data, min(penalties)):
            own, wanted = np.array(list(map(SparseRidge.of(data, standardize).coefficients, penalties)))
        else:
            own, wanted = _decomposed(data, standardize).coefficients(np.array(penalties))
        units = np.append([1] * self.schema.intercept, self.scale)
        if np.linalg.norm((own - self.coef.values) * units) > 1e-8 * np.linalg.norm(own * units):
            raise DiglotError("`data` must be the rows that the model was fitted to.")
        return Named(wanted, self.schema.coefficients)

    def _on_path(self, penalty: float) -> Vector:
        if penalty not in self.penalties:
            raise DiglotError(
                f"The path has no `penalty` of {penalty:.15g}. Fit again at that penalty, with `update`."
            )
        return self.coefficients[np.argmax(self.penalties == penalty)]

    def predict(
        self,
        data: Data,
        type: PredictionType | None = None,
        loss: Labelled | None = None,
        reject: float | None = None,
        penalty: float | None = None,
    ) -> PerRow:
        """One prediction for each row of `new`, or of the training data. Missing where it must be.

        penalty: Any penalty on the path. By default the chosen one.
        """
        fit = self
        if penalty is not None:  # a path of that penalty alone
            path, score = self._on_path(penalty)[None], np.zeros(1)
            fit = replace(self, penalties=np.array([penalty]), coefficients=path, gcv=score, loo=None)
        return SupervisedFit.predict(fit, data, type, loss, reject)

    def regress(self, data: Data) -> Vector:
        return linear_predictor(data, self.coefficients[self.chosen])

    def regress_path(self, data: Data) -> Matrix:
        """Predict at every penalty, as (n, m)."""
        predictions = data.by_block(lambda block: linear_part(block.X, self.coefficients.T))
        return predictions if data.offset is None else predictions + data.offset[:, None]

    @public(rows="new", by_row=True)
    def predict_path(self, data: Data) -> PerRow:
        """Predictions with a column for each penalty on the path."""
        names = [format_number(penalty) for penalty in self.penalties]
        return PerRow(Named(self.per_row(data, self.regress_path, len(names)), columns=names))

    def describe(self) -> Report:
        note = f"Penalty: {format_number(self.penalty, 4)}"
        if len(self.penalties) > 1:
            note += (
                f", the best of {len(self.penalties):,} by {CRITERIA['gcv' if self.loo is None else 'loo']}"
            )
        if not math.isnan(self.df):
            note += f"\nEffective degrees of freedom: {format_number(self.df, 4)} of {len(self.scale):,}"
        return Report([grid("Coefficients:", self.coef), note])

    def summary(self) -> Report:
        shown = sorted({self.chosen, *(step * (len(self.penalties) - 1) // 9 for step in range(10))})
        columns = {name: np.asarray(values)[shown] for name, values in self.path.columns.items()}
        path = grid("Along the path:", Table({**columns}, ["*" * int(i == self.chosen) for i in shown]))
        values = {"coefficients": self.coef, "penalty": self.penalty, "df": self.df, "path": self.path}
        return Report([*self.describe().blocks, path], values)

    def tidy(self, exponentiate: bool = False) -> Table:
        return with_limits(long_columns(self.coef), None, exponentiate)

    def statistics(self) -> dict[str, Any]:
        return {"df": self.df, "penalty": self.penalty}

    def figure(self, data: Data | None, features: tuple[str, ...] | None = None) -> Figure:
        """Draw the coefficients and the criterion along the path; with one penalty or `features`, the fit."""
        if len(self.penalties) > 1 and features is None:
            return self._path_figure()
        if data is None:
            raise DiglotError("This fit holds no training rows, so this plot needs `data`.")
        return super().figure(data, features)

    def _path_figure(self) -> Figure:
        panel = partial(path_panel, self.penalties, self.penalty)
        slopes = self.coefficients[:, self.schema.intercept :] * self.scale
        unit = "Coefficient" if (self.scale == 1).all() else "Coefficient per standard deviation"
        criterion = "GCV" if self.loo is None else "Leave-one-out mean squared error"
        return Figure(
            [
                panel(slopes, self.schema.columns, unit, "Ridge path"),
                panel(self._scores[:, None], None, criterion, "Choice of penalty"),
            ]
        )


@stored("ridge")
@dataclass(frozen=True, kw_only=True)
class Ridge(SupervisedModel):
    """Ridge regression, as `MASS::lm.ridge`: minimise sum(weight (y - a - x'b)^2) + penalty sum((s b)^2).

    penalty: One value, zero or more; or several to choose among. By default, 100 that span the data's scale.
    criterion: What chooses: "gcv" (generalised cross-validation) or "loo" (exact leave-one-out error).
    standardize: Whether s is each column's standard deviation, with divisor n, or is 1. Coefficients are
        always in the data's units.
    """

    penalty: float | tuple[float, ...] | None = None
    criterion: Literal["gcv", "loo"] = "gcv"
    standardize: bool = True

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    takes_weights = takes_offset = takes_sparse = True
    regularisers = ("penalty",)
    estimator = "Ridge"
    synonyms: ClassVar[dict[str, str]] = {"lambda": "penalty", "alpha": "penalty", "alphas": "penalty"}

    def check(self) -> None:
        require_penalties(self.penalty)

    @property
    def out_of_core(self) -> bool:
        return True

    @property
    def _one_penalty(self) -> float:
        """The penalty, if there is one alone and no error of leaving rows out is asked for; otherwise 0."""
        return (
            float(np.sum(self.penalty or 0))
            if np.size(self.penalty or 0) == 1 and self.criterion == "gcv"
            else 0.0
        )

    def solve(self, data: Source) -> RidgeFit:
        if isinstance(data, Data) and self._one_penalty and _iterates(data, self._one_penalty):
            return _iterated(SparseRidge.of(data, self.standardize), self._one_penalty)
        svd = _decomposed(data, self.standardize)
        penalties = svd.grid() if self.penalty is None else np.array(self.penalty, dtype=float, ndmin=1)
        loo = loo_scores(svd, penalties, data) if self.criterion == "loo" else None
        total = svd.least_rss + float(svd.effects @ svd.effects)
        fit = RidgeFit(
            schema=data.schema,
            penalties=penalties,
            coefficients=svd.coefficients(penalties),
            effective_df=svd.df(penalties),
            gcv=gcv_scores(svd, penalties),
            loo=loo,
            scale=svd.scale,
            glmnet_ratio=_glmnet_ratio(total, svd.mean_variance),
            nobs=svd.rows,
        )
        if fit.penalty == 0 and len(svd.effects) < len(fit.scale):
            warn(
                "Some columns are aliased and `penalty` is 0, so the coefficients are the ones of least norm."
            )
        return fit

    def path_key(self) -> Hashable | None:
        return self.key_without("penalty") if isinstance(self.penalty, int | float) else None

    @classmethod
    def solve_path(cls, models: Sequence[Self], data: Data) -> Path | Sequence[SupervisedFit]:
        """Serve every penalty from one decomposition."""
        if len(models) == 1 or _iterates(data, min(model._one_penalty for model in models)):
            return [model.solve(data) for model in models]
        penalties = tuple(np.array([model.penalty for model in models]).tolist())
        fit = replace(models[0], penalty=penalties, criterion="gcv").solve(data)

        def predict(data: Data, probabilities: bool) -> list[Predictions]:
            path = fit.per_row(data, fit.regress_path, len(models))
            return [Predictions(predicted) for predicted in np.ascontiguousarray(path.T)]

        return predict

    @classmethod
    def leave_one_out(
        cls, models: Sequence[Self], data: Data, probabilities: bool
    ) -> list[Predictions] | None:
        predictions = []
        for model in models:
            if not isinstance(model.penalty, int | float):  # each refit would choose its own
                return None
            if (errors := left_out_errors(data, model.penalty, model.standardize)) is None:
                return None
            predictions.append(Predictions(data.y - errors))
        return predictions


def _decomposed(data: Source, standardize: bool) -> RidgeSVD:
    if isinstance(data, Data) and is_sparse(data.X):
        return SparseRidge.of(data, standardize).svd()
    return ridge_svd(data, standardize)


def _iterates(data: Data, penalty: float) -> bool:
    """Say whether to solve at this penalty alone, since a decomposition would take far longer."""
    return is_sparse(data.X) and min(data.X.shape) > ITERATE_ABOVE and penalty > 0


def _iterated(problem: SparseRidge, penalty: float) -> RidgeFit:
    """Fit at one penalty. Only a decomposition gives the degrees of freedom, and so GCV."""
    return RidgeFit(
        schema=problem.data.schema,
        penalties=np.array([penalty]),
        coefficients=problem.coefficients(penalty)[None],
        effective_df=np.full(1, np.nan),
        gcv=np.full(1, np.nan),
        loo=None,
        scale=problem.scale,
        glmnet_ratio=_glmnet_ratio(problem.total, problem.mean_variance),
        nobs=int(np.count_nonzero(problem.weights)),
    )


def _glmnet_ratio(total: float, mean_variance: float) -> float:
    return math.sqrt(total * mean_variance) * mean_variance or math.nan


def require_penalties(given: float | tuple[float, ...] | None) -> None:
    penalties = given if isinstance(given, tuple) else (given,)
    if not 0 < len(penalties) <= MOST_PENALTIES:
        raise DiglotError(
            f"`penalty` has {len(penalties):,} values. Give 1 to {MOST_PENALTIES:,}, or leave it out."
        )
    for penalty in penalties:
        require_range("penalty", penalty, at_least=0)
