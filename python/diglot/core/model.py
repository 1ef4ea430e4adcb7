"""A model: its options, what input it takes, and the solver that makes a fit of them."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np

from ..messages import DiglotError
from ..numeric.arrays import Array, Indices, Mask, Matrix
from ..output.values import Classes, Labels
from ..tables.frames import take
from .data import Data, Source
from .fit import Fit, SupervisedFit
from .options import require_range
from .schema import Encoding, Schema, Task


class Map(Protocol):
    """`map`, perhaps on a cluster. `label` names the work in a display of progress."""

    def __call__(self, work: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterable[Any]: ...


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A model's options. Their defaults, types and limits are stated here and nowhere else.

    The docstring of a subclass is the help of its Python function. One with a field `seed: int | None`
    finds it filled in when `solve` runs. A model that is not a `SupervisedModel` takes no response.
    """

    # What a row is: a case of its own; or one step of the sequence that `Data.sequence` says it belongs to.
    input: ClassVar[Literal["table", "sequences"]] = "table"
    encoding: ClassVar[Encoding] = "contrasts"
    keeps_missing: ClassVar[bool] = False  # whether NaN may reach `solve` in X
    skips_unseen_levels: ClassVar[bool] = False  # whether a new level is a missing value, or an error
    takes_weights: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = False
    takes_sparse: ClassVar[bool] = False  # whether a sparse X may reach `solve`, and the fit's methods
    sparse_design: ClassVar[bool] = False  # whether factors of many levels are to make a sparse X
    takes_integer_codes: ClassVar[bool] = False  # whether factors alone, with no gaps, may make an int16 X
    factorises: ClassVar[bool] = True  # whether `solve` may make a call to LAPACK too long to interrupt
    takes_matrix_response: ClassVar[bool] = False
    fits_constant: ClassVar[bool] = False  # whether `y ~ 1` is a model
    row_options: ClassVar[tuple[str, ...]] = ()  # the options that may have a value for each row
    tasks: ClassVar[tuple[Task, ...]] = ()  # none, for a model with no response
    synonyms: ClassVar[dict[str, str]] = {}  # from R's and scikit-learn's names for options to ours
    estimator: ClassVar[str] = ""  # its scikit-learn estimator's name, less "Regressor" or "Classifier"

    def __post_init__(self) -> None:
        require_range("seed", getattr(self, "seed", None), at_least=0, below=2**53)
        self.check()

    def check(self) -> None:  # noqa: B027 (a model may have no limits)
        """Refuse options that are out of range or that contradict each other."""

    @property
    def needs_seed(self) -> bool:
        """Whether a seed must be drawn. Override where only some settings are random."""
        return getattr(self, "seed", 0) is None

    @property
    def pairwise(self) -> bool:
        """Whether X has a column for each training row: precomputed distances, or a kernel."""
        return False

    @property
    def keeps_sparse(self) -> bool:
        """Whether a sparse X stays so. Override where only some settings allow it."""
        return self.takes_sparse

    @property
    def keeps_unused_levels(self) -> bool:
        """Whether a factor's levels that no training row has change the fit, and so must be stored."""
        return False

    def task_for(self, schema: Schema) -> Task | None:
        """Decide whether to regress or to classify, or neither."""
        return None

    def for_rows(self, kept: Mask) -> Self:
        """Cut any option with a value for each row that was given, to the rows that were `kept`."""
        return self.at_rows(kept, len(kept))

    def at_rows(self, rows: Indices | Mask, count: int) -> Self:
        """Take `rows` from each option that has a value for each of `count` rows."""
        given = self._values_by_row().items()
        cut: dict[str, Any] = {name: take(own, rows) for name, own in given if _shape(own) == (count,)}
        return replace(self, **cut) if cut else self

    def _values_by_row(self) -> dict[str, Array | Labels]:
        given = ((name, getattr(self, name)) for name in self.row_options)
        return {name: own for name, own in given if isinstance(own, np.ndarray | Labels)}

    def require_free_of_rows(self, changed: Collection[str] = ()) -> None:
        """Before a fit to other data, refuse an option with a value for each row, unless it is `changed`."""
        for name in self._values_by_row():
            if name not in changed:
                raise DiglotError(
                    f"The fit's `{name}` belongs to its training rows. For other data, `update` the fit with "
                    f"that data and its own `{name}`."
                )

    @abstractmethod
    def solve(self, data: Data) -> Fit:
        """Fit to rows that `validation.prepare` has checked."""

    @property
    def out_of_core(self) -> bool:
        """Whether `solve_partitioned` works."""
        return False

    def solve_partitioned(self, source: Source) -> Fit:
        """Fit to rows in partitions. By default `solve` does, using only what a `Source` offers."""
        return self.solve(source)  # type: ignore[arg-type]

    def solve_on_cluster(self, data: Data, spread: Map) -> Fit:
        """Fit to rows in memory while a cluster is running. Override to `spread` independent work over it."""
        return self.solve(data)


@dataclass(frozen=True)
class Predictions:
    """What one candidate of a search predicts for some rows."""

    predicted: Array  # numbers, or positions in `classes`; NaN or -1 where there is none
    probabilities: Matrix | None = None  # (rows, classes), if they were asked for
    classes: Classes | None = None  # those that the fit knew


class Path(Protocol):
    """From rows, and whether probabilities are wanted, to the predictions of each of several models."""

    def __call__(self, data: Data, probabilities: bool) -> list[Predictions]: ...


@dataclass(frozen=True, kw_only=True)
class SupervisedModel(Model):
    """A model of a response. One with a field `task: Task | None` lets users overrule the response's type.

    The methods after `solve` are shortcuts for model selection. Each gives what separate refits would.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("regression", "classification")
    regularisers: ClassVar[tuple[str, ...]] = ()  # the options of which more makes a simpler model
    unused_options: ClassVar[dict[Task, tuple[str, ...]]] = {}  # those that mean nothing to a task
    classifier_defaults: ClassVar[dict[str, Any]] = {}  # the options that make it a classifier
    binary_only: ClassVar[bool] = False  # whether it classifies two classes at most

    @property
    def gives_probabilities(self) -> bool | None:
        """Whether its classifier will, where that depends on an option. None leaves it to the fit's class."""
        return None

    def task_for(self, schema: Schema) -> Task:
        """Classify labels and regress on numbers, where the model can do both."""
        if len(self.tasks) == 1:
            return self.tasks[0]
        return getattr(self, "task", None) or schema.task or "regression"

    @abstractmethod
    def solve(self, data: Data) -> SupervisedFit: ...

    def require_classifier(self) -> None:
        """Refuse options under which the model would not classify labels."""

    def for_refits(self) -> Self:
        """Switch off whatever takes time and changes no prediction."""
        return self

    def path_key(self) -> Hashable | None:
        """Identify the models that one `solve_path` can serve: they have equal keys. None if it is alone."""
        return None

    def key_without(self, option: str) -> Hashable:
        """Make the `path_key` of models that differ only in `option`."""
        others = (value for name, value in vars(self).items() if name != option)
        return tuple(id(value) if callable(value) else pickle.dumps(value) for value in others)

    @classmethod
    def solve_path(cls, models: Sequence[Self], data: Data) -> Path | Sequence[SupervisedFit]:
        """Fit once for several models with one `path_key`. Give their predictor, or a fit for each."""
        return [model.solve(data) for model in models]

    @classmethod
    def leave_one_out(
        cls, models: Sequence[Self], data: Data, probabilities: bool
    ) -> list[Predictions] | None:
        """Predict each row from the others without refitting, for one model or several with one `path_key`.

        None where the options defeat the shortcut. A row that it cannot settle gets no prediction.
        """
        return None


def _shape(values: Array | Labels) -> tuple[int, ...]:
    return (values.codes if isinstance(values, Labels) else values).shape
