"""A fitted elastic net: its path, the choice along it, and its predictions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.clusters import RowReader
from ....core.data import Data
from ....core.fit import SupervisedFit
from ....core.objects import public
from ....core.options import Labelled, require_range
from ....core.tidy import long_columns, with_limits
from ....messages import DiglotError
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....numeric.threads import workers
from ....output.figure import Figure
from ....output.numbers import format_number
from ....output.report import Report, grid
from ....output.values import Named, NamedMatrix, PerRow, Table
from ....tags import stored
from ..predictor import linear_part
from .families import FAMILIES, FamilyName
from .folds import Curve
from .path import Coefficients, follow, pose
from .plots import path_figure
from .problem import Objective

Choice = float | Literal["1se", "min"]
MOST_PRINTED = 50


@stored("elastic_net_fit")
@dataclass(frozen=True, kw_only=True)
class ElasticNetFit(SupervisedFit):
    """A fitted lasso or elastic net.

    Attributes: coef, penalty, df (the columns in use) and deviance at the chosen penalty; penalty_min and
    penalty_1se; path (a table of each penalty's df, share of deviance explained and cross-validated error)
    and coef_path; the chosen penalty as sklearn_alpha, sklearn_l1_ratio and sklearn_c; family, null_deviance
    and nobs.
    """

    family: FamilyName
    mixture: float
    factors: Vector  # (p,): the penalty factors, rescaled
    standardize: bool
    scale: Vector  # (p,): the penalty is on slope * scale
    response_scale: float  # what the ridge part is divided by
    penalties: Vector  # (m,), decreasing
    coefficients: Coefficients
    explained: Vector  # (m,): the share of the null deviance
    null_deviance: float
    curve: Curve | None
    step: int | None  # the position of the chosen penalty, if there is one
    nobs: int  # rows with a weight above zero
    weight: float  # their total
    steps: int = 0  # Newton steps along the whole path; 0 if not known

    exposed: ClassVar[tuple[str, ...]] = (
        "coef", "penalty", "df", "penalty_min", "penalty_1se", "path", "coef_path", "family", "null_deviance",
        "sklearn_alpha", "sklearn_l1_ratio", "sklearn_c", "nobs", "deviance",
    )  # fmt: skip
    synonyms: ClassVar[dict[str, str]] = {
        "lambda": "path", "lambda.min": "penalty_min", "lambda.1se": "penalty_1se", "coefficients": "coef",
        "beta": "coef_path", "a0": "coef_path", "dev.ratio": "path", "cvm": "path", "cvsd": "path",
        "nzero": "path", "nulldev": "null_deviance", "glmnet.fit": "", "npasses": "", "cvup": "path",
        "cvlo": "path", "index": "path", "classnames": "classes", "dim": "", "name": "", "jerr": "",
    }  # fmt: skip
    title: ClassVar[str] = "Elastic net"

    def validate(self) -> None:
        m, own, curve = self.penalties.size, self.coefficients, self.curve
        along = [self.penalties, self.explained, own.starts[1:]]
        along += [curve.errors, curve.standard_errors] if curve else []
        steps = [self.step or 0, *([curve.least, curve.within] if curve else [])]
        classes = len(self.schema.classes or ())
        if not (
            {each.shape for each in along} == {(m,)}
            and all(0 <= step < m for step in steps)
            and self.factors.shape == self.scale.shape == (len(self.schema.columns),)
            and own.starts.dtype.kind == own.positions.dtype.kind == "i"
            and own.positions.shape == own.values.shape == (own.starts[-1],)
            and (np.diff(own.starts, prepend=0) >= 0).all()
            and ((own.positions >= 0) & (own.positions < math.prod(self._shape))).all()
            and {"binomial": classes == 2, "multinomial": classes >= 2}.get(self.family, not classes)
        ):
            raise DiglotError("Its path does not match its columns.")

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.classes) if self.family == "multinomial" else 1, len(self.schema.columns) + 1

    def _step_at(self, penalty: Choice | None) -> int | None:
        """Find a penalty on the path, or the chosen one. None if it is a number that is not there."""
        if penalty is None:
            if self.step is None:
                raise DiglotError(
                    "This fit is a path on which no penalty was chosen. Give a `penalty` to `predict` or for "
                    "the coefficients, or fit again with one penalty or a `criterion`."
                )
            return self.step
        if isinstance(penalty, str):
            if self.curve is None:
                raise DiglotError(f'`penalty` is "{penalty}", but this fit was not cross-validated.')
            return self.curve.least if penalty == "min" else self.curve.within
        require_range("penalty", penalty, at_least=0)
        nearest = int(np.abs(self.penalties - penalty).argmin())
        return nearest if math.isclose(self.penalties[nearest], penalty, rel_tol=1e-13) else None

    def _step(self, penalty: Choice | None = None) -> int:
        if (step := self._step_at(penalty)) is None:
            raise DiglotError(
                f"The path has no `penalty` of {penalty:.15g}. Fit again at that penalty, with `update`."
            )
        return step

    def at(self, penalty: Choice) -> "ElasticNetFit":
        """Choose another penalty on the path."""
        return replace(self, step=self._step(penalty))

    @cached_property
    def _table(self) -> Matrix:
        return self.coefficients.table(self._step(), self._shape)

    def linear_scores(self) -> Matrix:
        return self._table.copy()

    def step_count(self) -> int:
        return self.steps

    def _named(self, table: Matrix) -> Named:
        values, names = table[:, 1 - self.schema.intercept :], self.schema.coefficients
        return Named(values, self.classes.names, names) if len(table) > 1 else Named(values[0], names)

    @property
    def coef(self) -> Named:
        return self._named(self.linear_scores())

    @property
    def penalty(self) -> float:
        return float(self.penalties[self._step()])

    @property
    def penalty_min(self) -> float | None:
        return float(self.penalties[self.curve.least]) if self.curve else None

    @property
    def penalty_1se(self) -> float | None:
        return float(self.penalties[self.curve.within]) if self.curve else None

    @cached_property
    def _columns_in_use(self) -> Indices:
        own = self.coefficients
        indices = np.split(own.positions.astype(np.intp) % self._shape[1], own.starts[1:-1])
        return np.array([np.count_nonzero(np.bincount(each)[1:]) for each in indices])

    @property
    def df(self) -> int:
        return int(self._columns_in_use[self._step()])

    @property
    def deviance(self) -> float:
        return float(self.null_deviance * (1 - self.explained[self._step()]))

    @property
    def _sklearn_strength(self) -> float:
        return self.mixture + (1 - self.mixture) / self.response_scale

    @property
    def sklearn_alpha(self) -> float:
        """For scikit-learn's ElasticNet, or its LogisticRegression, which sums where that averages."""
        return self.penalty * self._sklearn_strength * (self.weight if self.schema.classes else 1)

    @property
    def sklearn_l1_ratio(self) -> float:
        return self.mixture / self._sklearn_strength

    @property
    def sklearn_c(self) -> float | None:
        """For a LogisticRegression that takes C in place of alpha."""
        if self.schema.classes is None:
            return None
        return 1 / self.sklearn_alpha if self.penalty else math.inf

    @property
    def path(self) -> Table:
        columns: dict[str, Any] = {"penalty": self.penalties, "df": self._columns_in_use}
        columns["deviance_ratio"] = self.explained
        if self.curve:
            columns |= {"cv_error": self.curve.errors, "cv_se": self.curve.standard_errors}
        return Table(columns)

    def tables(self) -> Array:
        """Give the coefficients as (penalties, scores, intercept and slopes)."""
        return np.array([self.coefficients.table(step, self._shape) for step in range(len(self.penalties))])

    def _by_class(self, names: Any) -> list[str]:
        prefixes = [f"{name}:" for name in self.classes.names] if self._shape[0] > 1 else [""]
        return [prefix + name for prefix in prefixes for name in names]

    @property
    def coef_path(self) -> NamedMatrix:
        values = self.tables()[:, :, 1 - self.schema.intercept :].reshape(len(self.penalties), -1)
        return Named(values, columns=self._by_class(self.schema.coefficients))

    @public
    def coef_at(self, data: RowReader, penalty: Choice) -> Named:
        """The exact coefficients at another penalty, or at "min" or "1se". Off the path it needs the rows."""
        if self._step_at(penalty) is None and (rows := data()) is not None:
            return self._named(self._solved_at(rows, float(penalty)))
        return self.at(penalty).coef

    def _solved_at(self, data: Data, penalty: float) -> Matrix:
        family = FAMILIES[self.family]
        if (missing := data.missing_rows()) is not None:
            data = data.take(~missing)
        objective = Objective(family, self.mixture, self.factors, self.standardize, self.schema.intercept)
        with workers():
            problems = pose(objective, data, None)
            scores = self.at(self.penalties[-1])._scores(data).T
            losses, _ = family.loss_and_mean(family.response(data), scores)
            deviance = 2 * np.average(losses, weights=data.weights)
            null = problems.whole.null_deviance
            if problems.rows != self.nobs or abs(deviance - (1 - self.explained[-1]) * null) > 1e-6 * null:
                raise DiglotError("`data` must be the rows that the model was fitted to.")
            return follow(problems.whole, np.array([penalty]), False)[0].table(0, self._shape)

    def _scores(self, data: Data, table: Matrix | None = None) -> Matrix:
        coef = np.ascontiguousarray((self._table if table is None else table).T)
        scores = data.by_block(lambda block: linear_part(block.X, coef))
        return scores if data.offset is None else scores + data.offset[:, None]

    def regress(self, data: Data) -> Vector:
        return FAMILIES[self.family].mean(self._scores(data))[:, 0]

    def probabilities(self, data: Data) -> Matrix:
        scores = self._scores(data)
        return FAMILIES[self.family].mean(scores.T if self._shape[0] > 1 else scores.T * [[-1], [1]]).T

    def decisions(self, data: Data) -> Matrix:
        return self._scores(data)

    def classify(self, data: Data) -> Indices:
        scores = self._scores(data)
        return scores.argmax(axis=1) if self._shape[0] > 1 else (scores[:, 0] > 0).astype(np.intp)

    @property
    def decision_names(self) -> tuple[str, ...]:
        return self.classes.names[-self._shape[0] :]

    def predict(
        self,
        data: Data,
        type: Literal["response", "link", "class", "prob", "decision"] | None = None,
        loss: Labelled | None = None,
        reject: float | None = None,
        penalty: Choice | None = None,
    ) -> PerRow:
        """One prediction for each row of `new`, or of the training data. Missing where it must be.

        type: "response" (a mean or a label), "link" (the linear predictor), "class", "prob" or "decision".
        penalty: Any penalty on the path, or "min" or "1se". By default the chosen one.
        """
        fit = self if penalty is None else self.at(penalty)
        if type == "link" and self._shape[0] == 1 and loss is None and reject is None:
            return PerRow(fit.per_row(data, fit._scores))
        return SupervisedFit.predict(fit, data, "decision" if type == "link" else type, loss, reject)

    @public(rows="new", by_row=True)
    def predict_path(self, data: Data, type: Literal["response", "link"] = "response") -> PerRow:
        """Means, probabilities of the second class, or linear predictors, with a column for each penalty.

        A multinomial fit has such columns for each class in turn.
        """
        tables = self.tables().swapaxes(0, 1)

        def compute(rows: Data) -> Matrix:
            scores = self._scores(rows, tables.reshape(-1, self._shape[1])).T.reshape(len(tables), -1)
            return (scores if type == "link" else FAMILIES[self.family].mean(scores)).reshape(-1, len(rows)).T

        names = self._by_class([format_number(penalty) for penalty in self.penalties])
        return PerRow(Named(self.per_row(data, compute, len(names)), columns=names))

    def _path_grid(self) -> Any:
        marked = {self.step: "*"} | (
            {self.curve.least: "min", self.curve.within: "1se"} if self.curve else {}
        )
        tenths = (step * (len(self.penalties) - 1) // 9 for step in range(10))
        shown = sorted({*tenths, *(step for step in marked if step is not None)})
        columns = {name: np.asarray(values)[shown] for name, values in self.path.columns.items()}
        return grid("Along the path:", Table({**columns}, [marked.get(step, "") for step in shown]))

    def describe(self) -> Report:
        note = f"Family: {self.family}\nMixture: {format_number(self.mixture, 4)}"
        note += {1: " (lasso)", 0: " (ridge)"}.get(self.mixture, "")  # type: ignore[call-overload]
        if self.step is None:
            return Report([self._path_grid(), f"{note}\nPenalty: none chosen of {len(self.penalties):,}"])
        note += f"\nPenalty: {format_number(self.penalty, 4)}"
        if curve := self.curve:
            rule = (
                "the best" if self.step == curve.least else "the largest within a standard error of the best"
            )
            folds = f"{curve.folds:,}-fold " * bool(curve.folds)
            note += f", {rule} of {len(self.penalties):,}\n  by {folds}cross-validation"
        note += f"\nColumns in use: {self.df:,} of {len(self.scale):,}"
        note += f"\nDeviance explained: {format_number(100 * self.explained[self.step], 4)}%"
        return Report([self._coefficient_grid(), note])

    def _coefficient_grid(self) -> Any:
        """Show the coefficients that are not zero; of many, the largest for their columns' scales."""
        sizes = np.abs(self._table[:, 1:]).max(axis=0) * self.scale
        shown = np.sort(np.argsort(-sizes, kind="stable")[: min(self.df, MOST_PRINTED)])
        names = [*["(Intercept)"] * self.schema.intercept, *(self.schema.columns[j] for j in shown)]
        values = self._table[:, np.append(np.zeros(int(self.schema.intercept), np.intp), shown + 1)]
        title = (
            f"The {MOST_PRINTED} largest coefficients:" if len(shown) < self.df else "Coefficients in use:"
        )
        return grid(
            title, Named(values.T, names, self.classes.names) if len(values) > 1 else Named(values[0], names)
        )

    def summary(self) -> Report:
        if self.step is None:
            return Report(self.describe().blocks, {"path": self.path})
        values = {"coefficients": self.coef, "penalty": self.penalty, "df": self.df, "path": self.path}
        return Report([*self.describe().blocks, self._path_grid()], values)

    def tidy(self, exponentiate: bool = False, penalty: Choice | None = None) -> Table:
        """The coefficients as a table, at the chosen penalty or at another on the path."""
        fit = self if penalty is None else self.at(penalty)
        columns = long_columns(fit.coef)
        return with_limits(
            columns | {"penalty": np.full(len(columns["term"]), fit.penalty)}, None, exponentiate
        )

    def statistics(self) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        if self.step is not None:
            chosen = {"penalty": self.penalty, "df": self.df, "dev.ratio": self.explained[self.step]}
        if self.curve:
            chosen |= {"lambda.min": self.penalty_min, "lambda.1se": self.penalty_1se}
        return chosen | {"mixture": self.mixture, "nulldev": self.null_deviance}

    def figure(self, data: Data | None, features: tuple[str, ...] | None = None) -> Figure:
        """Draw the coefficients and the error along the path; with one penalty or `features`, the fit."""
        if len(self.penalties) > 1 and features is None:
            return path_figure(self.penalties, self.step, self.curve, *self._slope_curves())
        if data is None:
            raise DiglotError("This fit holds no training rows, so this plot needs `data`.")
        return super().figure(data, features)

    def _slope_curves(self) -> tuple[Matrix, list[str], str]:
        """Give the paths of the slopes that are ever in use, on the scale of the penalty, and their names."""
        own, width = self.coefficients, self._shape[1]
        positions = own.positions.astype(np.intp)
        steps, slopes = np.repeat(np.arange(len(self.penalties)), np.diff(own.starts)), positions % width > 0
        used, places = np.unique(positions[slopes], return_inverse=True)
        curves = np.zeros((len(self.penalties), len(used)))
        curves[steps[slopes], places] = own.values[slopes]
        names = self._by_class(("", *self.schema.columns))
        unit = "Coefficient" if (self.scale == 1).all() else "Coefficient per standard deviation"
        return curves * self.scale[used % width - 1], [names[position] for position in used], unit
