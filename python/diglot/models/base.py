"""What every model is: a `Model` of settings, whose `solve` returns a frozen `Fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ..messages import DiglotError
from ..numeric.arrays import Array, Indices, Matrix, Vector
from ..output.figure import Figure
from ..output.report import Report
from ..output.values import Classes, Labels, Named, PerRow
from .data import Data, Encoding, Schema
from .decision import least_loss_classes
from .options import require_range

Task = Literal["regression", "classification"]
PredictionType = Literal["response", "class", "prob", "decision"]


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A model's options. Their defaults, types and limits are stated here and nowhere else.

    The docstring of a subclass is the help of its Python function. One with a field `seed: int | None`
    finds it filled in when `solve` runs. One with a field `task: Task | None` lets users overrule the
    type of the response.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("regression", "classification")
    encoding: ClassVar[Encoding] = "contrasts"
    keeps_missing: ClassVar[bool] = False  # whether NaN may reach `solve` in X
    skips_unseen_levels: ClassVar[bool] = False  # whether a new level is a missing value, or an error
    takes_weights: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = False
    takes_matrix_response: ClassVar[bool] = False
    fits_constant: ClassVar[bool] = False  # whether `y ~ 1` is a model

    def __post_init__(self) -> None:
        require_range("seed", getattr(self, "seed", None), at_least=0, below=2**53)
        self.check()

    def check(self) -> None:  # noqa: B027 (a model may have no limits)
        """Refuse options that are out of range or that contradict each other."""

    @property
    def needs_seed(self) -> bool:
        """Override where only some settings are random, so that the others leave R's generator alone."""
        return getattr(self, "seed", 0) is None

    @property
    def out_of_core(self) -> bool:
        """Whether `solve` uses nothing of its data but what `Source` offers."""
        return False

    def task_for(self, schema: Schema) -> Task:
        """Labels mean classification and numbers regression, where the model can do both."""
        if len(self.tasks) == 1:
            return self.tasks[0]
        return getattr(self, "task", None) or ("regression" if schema.classes is None else "classification")

    @abstractmethod
    def solve(self, data: Data) -> "Fit":
        """Fit to rows that `training.prepare` has checked."""


@dataclass(frozen=True, kw_only=True)
class Fit(ABC):
    """A fitted model, as plain data: arrays, numbers, text, tuples, dicts and dataclasses of these.

    It holds training rows only if prediction needs them. A method that takes `data` is given the
    training rows unless the user passes others. Anything derived belongs in a cached_property.
    """

    schema: Schema

    title: ClassVar[str]  # heads the printout: "Linear regression"
    exposed: ClassVar[tuple[str, ...]] = ()  # attributes that users read as fit.NAME and fit$NAME
    keeps_missing: ClassVar[bool] = False  # whether a row with NaN in X still gets a prediction

    def validate(self) -> None:  # noqa: B027 (numpy checks its own indices)
        """Raise DiglotError unless every shape and index that reaches a kernel is sound. Runs on loading."""

    def numbered(self, kept: Indices) -> "Fit":
        """The same fit, told its rows' positions among those the user gave. Called if some were dropped."""
        return self

    def settings(self, model: Model) -> Model:
        """For a fit made from another, as by pruning: the settings that would have given it directly."""
        return model

    @abstractmethod
    def describe(self) -> Report:
        """The short printout, below the heading that all models share."""

    def summary(self) -> Report:
        return self.describe()

    def figure(self, data: Data, features: tuple[str, ...] | None = None) -> Figure:
        """Decision regions over two columns for a classifier; observed against fitted for a regression."""
        from .regions import default_figure

        return default_figure(self, data, features)

    def augment(self, data: Data, training: bool = False, options: dict[str, Any] | None = None) -> PerRow:
        """broom's columns for each row. `options` go to `predict`; `training` adds measures of influence."""
        from .tidy import row_table

        return row_table(self, data, training, options or {})

    def residuals(self, data: Data) -> PerRow:
        if self.schema.classes is not None:
            raise DiglotError(
                f"{self.title} of classes has no residuals. Compare its predictions with the truth."
            )
        return PerRow(data.y - self.per_row(data, self.regress))

    # A model supplies the ones it can. They see at least one row, and NaN only if it keeps missing values.

    def regress(self, data: Data) -> Vector:
        raise NotImplementedError

    def probabilities(self, data: Data) -> Matrix:
        raise DiglotError(f'{self.title} gives no probabilities. Use type "class" or "decision".')

    def decisions(self, data: Data) -> Array:
        raise DiglotError(f'{self.title} gives no decision values. Use type "class" or "prob".')

    def classify(self, data: Data) -> Indices:
        return self.probabilities(data).argmax(axis=1)

    @property
    def classes(self) -> Classes:
        if self.schema.classes is None:
            raise DiglotError(
                f'`{self.schema.response}` was fitted as a number, so only type "response" applies.'
            )
        return self.schema.classes

    @property
    def decision_names(self) -> tuple[str, ...]:
        """The names of the columns of `decisions`."""
        return self.classes.names

    def predict(
        self,
        data: Data,
        type: PredictionType | None = None,
        loss: Matrix | None = None,
        reject: float | None = None,
    ) -> PerRow:
        """One result per row. `loss` and `reject` choose classes by least expected loss."""
        by_loss = loss is not None or reject is not None
        if self.schema.classes is None and type in (None, "response") and not by_loss:
            return PerRow(self.per_row(data, self.regress))
        classes = self.classes
        if by_loss and type in ("prob", "decision"):
            raise DiglotError(f'`loss` and `reject` choose a class, so they do not go with type "{type}".')
        if type == "prob":
            return PerRow(Named(self.per_row(data, self.probabilities, len(classes)), columns=classes.names))
        if type == "decision":
            names = self.decision_names
            return PerRow(Named(self.per_row(data, self.decisions, len(names)), columns=names))
        if by_loss:
            probabilities = self.per_row(data, self.probabilities, len(classes))
            return PerRow(Labels(least_loss_classes(probabilities, classes, loss, reject), classes))
        return PerRow(Labels(self.per_row(data, self.classify, missing=-1), classes))

    @property
    def spreads_missing(self) -> bool:
        """Whether NaN or Inf anywhere in a row always reaches its result. Then X need not be read twice."""
        return False

    def per_row(
        self, data: Data, compute: Callable[[Data], Array], width: int | None = None, missing: Any = np.nan
    ) -> Array:
        """`compute` on the rows that can be predicted, with `missing` in the others' places."""
        shape = (len(data),) if width is None else (len(data), width)
        if self.spreads_missing and len(data):
            with np.errstate(invalid="ignore", over="ignore"):
                hopeful = compute(data)
            if (np.isfinite(hopeful) if hopeful.dtype.kind == "f" else hopeful != missing).all():
                return hopeful.reshape(shape)
        gaps = Data(data.schema, data.X, offset=data.offset).missing_rows(predictors=not self.keeps_missing)
        if gaps is None and len(data):
            return compute(data).reshape(shape)
        result = np.full(shape, missing)
        if gaps is not None and not gaps.all():
            result[~gaps] = compute(data.take(~gaps)).reshape(-1, *shape[1:])
        return result
