"""A fit with everything else that both front ends need to know about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.data import Data
from ..core.fit import Fit
from ..core.model import Model
from ..core.objects import Object
from ..core.schema import Schema
from ..core.validation import attended
from ..formula.bases import bases_of
from ..formula.design import Design
from ..messages import DiglotError, caller_is_r, counted, listed
from ..messages import as_typed as as_typed
from ..numeric.arrays import Mask, Matrix
from ..numeric.sparse import canonical, is_sparse
from ..output.report import Report
from ..output.values import Named, Table
from ..tables.frames import Frame
from ..tags import stored
from .records import Functions, Record, Standalone


@stored("origin")
@dataclass(frozen=True)
class Origin:
    """How the user gave the training data, and so how new data must come."""

    formula: str | None = None  # None for a fit from x and y
    design: Design | None = None  # None for a matrix, and while R's own terms do the encoding
    named: bool = True  # whether the columns came with names
    # The column that the argument named; "" if it was a loose vector; None if it was not given.
    weights: str | None = None
    offset: str | None = None
    sequence: str | None = None


@dataclass(frozen=True)
class Trained(Record):
    """A fit with the model that made it, and how its rows were given."""

    name: str  # in the registry
    model: Model
    fit: Fit
    origin: Origin
    rows: int
    dropped: int  # for missing values

    @classmethod
    def solve(cls, name: str, model: Model, data: Data, origin: Origin, dropped: Mask | None) -> "Trained":
        """Fit to prepared rows. `dropped` marks the others among all that the user gave."""
        solver = model if dropped is None else model.for_rows(~dropped)
        fit = attended(lambda: solver.solve(data), data, [model])
        if dropped is None:
            return cls(name, model, fit, origin, len(data), 0)
        return cls(name, model, fit.numbered(np.flatnonzero(~dropped)), origin, len(data), int(dropped.sum()))

    @property
    def functions(self) -> Functions:
        return {name: value for name, value in vars(self.model).items() if callable(value)}

    @property
    def nobs(self) -> int:
        return self.rows if (own := self.fit.rows_used()) is None else own

    @property
    def columns(self) -> list[str]:
        """The columns that new data must have."""
        return list(self.fit.schema.columns if self.origin.design is None else self.origin.design.inputs)

    @property
    def levels(self) -> dict[str, list[Any]]:
        variables = () if self.origin.design is None else self.origin.design.variables
        return {each.label: list(each.levels.values) for each in variables if each.levels}

    @property
    def classes(self) -> list[Any] | None:
        classes = self.fit.schema.classes
        return None if classes is None else list(classes.values)

    def attributes(self) -> dict[str, Callable[[], Any]]:
        shared: dict[str, Callable[[], Any]] = {
            "options": lambda: {
                name: Standalone.of(v) if isinstance(v, Object) else v  # so that R can give it back
                for name, v in vars(self.model).items()
                if not callable(v)
            },
            "seed": lambda: getattr(self.model, "seed", None),
            "nobs": lambda: self.nobs,
            "classes": lambda: self.classes,
        }
        return shared | super().attributes()

    def holding(self, outcome: Object) -> Record:
        if not isinstance(outcome, type(self.fit)):
            return super().holding(outcome)
        return replace(self, fit=outcome, model=replace(self.model, **outcome.changed_options()))

    def call(
        self, method: str, options: Mapping[str, Any], rows: Callable[[], Data | None] = lambda: None
    ) -> Any:
        outcome = super().call(method, options, rows)
        return Table(outcome.columns | {"nobs": np.array([self.nobs])}) if method == "glance" else outcome

    def headed(self, report: Report) -> Report:
        """Put the call and the count of rows above a printout."""
        options = [
            f"{name} = {as_typed(value.values if isinstance(value, Named) else value)}"
            for name, value in vars(self.model).items()
            if isinstance(value, np.ndarray | Named) or value != getattr(type(self.model), name)
        ]
        data = (
            f"formula = {self.origin.formula}" if self.origin.formula else "x, y" if self.model.tasks else "x"
        )
        call = ", ".join([data, *options])
        dropped = f" ({counted(self.dropped, 'observation')} deleted due to missingness)" * bool(self.dropped)
        rows = counted(self.rows, "row") + ", with weights" * (self.origin.weights is not None)
        function = f"dg_{self.name}" if caller_is_r.get() else self.name
        heading = f"Call:\n{function}({call})\n{self.fit.title} on {rows}{dropped}"
        return replace(report, blocks=[heading, *report.blocks])

    def with_bases(self, data: Data, frame: Frame | None) -> Data:
        """Let a plot of `data`, which encodes `frame`, trace the terms that have several columns."""
        if frame is None or self.origin.design is None:
            return data
        return replace(data, bases=partial(bases_of, self.origin.design, frame))

    def matched(self, X: Matrix, names: Sequence[str] | None) -> Matrix:
        """The columns of a new matrix in training order: by name if both have names, else by position."""
        columns = self.fit.schema.columns
        if X.ndim == 1:  # one column, or else one row
            X = X[:, None] if len(columns) == 1 else X[None, :]
        if names is not None and self.origin.named and tuple(names) != columns:
            position = {name: index for index, name in enumerate(names)}
            if absent := [name for name in columns if name not in position]:
                raise DiglotError(f"The data has no column {listed(absent, last='or')}.")
            X = X[:, [position[name] for name in columns]]
            return canonical(X) if is_sparse(X) else X
        if X.shape[1] != len(columns):
            raise DiglotError(
                f"The data has {counted(X.shape[1], 'column')}, but the model was fitted to {len(columns):,}."
            )
        return X


def matrix_schema(width: int, names: Sequence[str] | None, **others: Any) -> Schema:
    """The schema of a fit from x and y. Unnamed columns get the names that `lm(y ~ x)` gives them."""
    if names is None:
        names = ["x"] if width == 1 else [f"x{number}" for number in range(1, width + 1)]
    elif len(set(names)) < width:
        raise DiglotError("The predictors have repeated column names. Give each its own name, or none.")
    return Schema(tuple(names), **others)
