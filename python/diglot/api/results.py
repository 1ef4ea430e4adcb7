"""What Python users hold. Each kind of object gets a subclass with its attributes and methods."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .. import distributed
from ..core.clusters import Clustered, ClusteredRows, RowReader
from ..core.data import Data
from ..core.model import Model
from ..core.objects import Object, public_methods
from ..core.options import checked_option, option_types
from ..core.registry import PUBLIC, configure, fit_class
from ..core.rowwise import row_options
from ..core.schema import Schema
from ..core.traits import Regression
from ..core.validation import seeded
from ..formula.update import formula_to_refit, update_formula
from ..messages import DiglotError
from ..output.figure import Figure
from ..output.values import PerRow
from ..record import file
from ..record.records import Functions, Record, unwrapped
from ..record.trained import Trained
from ..tables.frames import as_frame, is_frame
from ..tables.readers import is_partitioned
from .inputs import ROW_ARGUMENTS, Inputs, NaAction, Rows, new_rows, other_rows
from .presenting import Summary, present
from .regression import RegressionMethods
from .resampling import inputs_for
from .signatures import by_name, row_arguments, user_signature
from .training_rows import TrainingRows


class ObjectResult:
    """One of diglot's objects. Print it, or `save` it. `dir` lists what it holds and what it can do."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def _call(self, method: str, /, **options: Any) -> Any:
        """Call a public method of the engine's object."""
        outcome = self._record.call(method, records_in(options))
        return present(outcome, _rows_among(options)) if isinstance(outcome, PerRow) else presented(outcome)

    if not TYPE_CHECKING:  # so that they reject a name that is mistyped

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            if name in vars(type(self)):  # its property raised an AttributeError, which would be lost
                return vars(type(self))[name].fget(self)
            raise AttributeError(self._record.absence(name))

    def __dir__(self) -> list[str]:
        return [name for name in dir(type(self)) if not name.startswith("_")]

    def __repr__(self) -> str:
        return self._record.describe().text()

    def _repr_html_(self) -> str:
        return self._record.describe().html()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file's bytes, so that later releases can open it."""
        return restore, (file.to_bytes(self._record), self._record.functions, None)


class Result(ObjectResult):
    """A fitted model. Print it, or call `summary`, `predict` or `plot`. `dir` lists what else it holds."""

    _record: Trained

    def __init__(self, trained: Trained, training: TrainingRows | None = None) -> None:
        self._record, self._training = trained, training

    @property
    def _trained(self) -> Trained:
        return self._record

    @staticmethod
    def _fit(name: str, model: Model, inputs: Inputs) -> Any:
        checked_option("na_action", inputs.na_action, NaAction)
        model = seeded(model)
        if inputs.in_partitions:
            from ..distributed.training import train

            given = inputs.first, inputs.second, inputs.weights, inputs.offset, inputs.na_action
            return result_of(train(name, model, *given), TrainingRows.of(inputs, None))
        origin, rows = inputs.encode(model)
        trained = distributed.solve(name, model, rows.data, origin, rows.dropped)
        return result_of(trained, TrainingRows.of(inputs, rows))

    if TYPE_CHECKING:  # what can be asked of a fit whose model is not known

        def predict(self, *arguments: Any, **options: Any) -> Any: ...
        def fitted(self, *arguments: Any, **options: Any) -> Any: ...
        def residuals(self, *arguments: Any, **options: Any) -> Any: ...
        def summary(self, *arguments: Any, **options: Any) -> Summary: ...
        def plot(self, *arguments: Any, **options: Any) -> Any: ...

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Self:
        """Fit again with changes. In `formula`, a dot stands for what was there: ". ~ . + x"."""
        trained, origin = self._record, self._record.origin
        if self._training is not None:
            inputs = self._training.inputs
            if data is None:
                self._training_rows()  # refuses data that has changed
        elif data is None or any(
            getattr(origin, name) == "" for name in ROW_ARGUMENTS if name not in changes
        ):
            raise DiglotError("This fit holds no training rows, so pass `data`, with any weights or offset.")
        else:
            own = formula_to_refit(origin.design) if origin.formula and origin.design else None
            columns = {
                name: getattr(origin, name) for name in ROW_ARGUMENTS if getattr(origin, name) is not None
            }
            inputs = Inputs(own, data, **columns)
        if origin.formula is None or origin.design is None:
            if formula is not None:
                raise DiglotError("The model was not fitted with a formula, so it has none to update.")
            given = data if trained.model.tasks else (data, None)
            if data is not None and not (isinstance(given, tuple) and len(given) == 2):
                raise DiglotError("The model was fitted to X and y, so pass the data as the pair (X, y).")
            first, second = (inputs.first, inputs.second) if data is None else given
        else:
            first = inputs.first if formula is None else update_formula(inputs.first, formula, origin.design)
            second = inputs.second if data is None else data
        arguments, options = split_arguments(changes)
        inputs = replace(inputs, first=first, second=second, **arguments)
        if data is not None:
            trained.model.require_free_of_rows(options)
        options = row_options(type(trained.model), options, *inputs.tables)
        return self._fit(trained.name, configure(trained.name, self.options | options), inputs)

    def augment(self, new: Any = None, *, offset: Any = None, **options: Any) -> Any:
        """What the fit says of each row of `new`, or of the training data, as `diglot.augment` gives it."""
        extras = {} if offset is None else {"offset": offset}
        return self._call("augment", new=new, **extras, training=new is None, options=options)

    @property
    def options(self) -> dict[str, Any]:
        """Every option that the fit was made with."""
        return {name: present(value) for name, value in vars(self._record.model).items()}

    @property
    def seed(self) -> int | None:
        """The seed that was given or drawn; None if the fit involved no chance."""
        return self._record.attributes()["seed"]()

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._record.nobs

    @property
    def formula(self) -> str | None:
        """The formula, or None if the fit was made without one."""
        return self._record.origin.formula

    @property
    def columns(self) -> list[str]:
        """The columns that new data must have."""
        return self._record.columns

    @property
    def levels(self) -> dict[str, list[Any]]:
        """The levels of each factor."""
        return self._record.levels

    @property
    def classes(self) -> list[Any] | None:
        """The labels that a classifier predicts, in the order of its probabilities."""
        return self._record.classes

    def _training_rows(self) -> Rows | None:
        return None if self._training is None else self._training.rows(self._record.model)

    def _call(self, method: str, /, **options: Any) -> Any:
        """Call a public method of the fit. One that takes rows gets any given, or the training rows."""
        trained = self._record
        access, options = trained.access(method), records_in(options)
        if access.rows != "data" and (misnamed := {"data", "newdata"} & options.keys()):
            raise DiglotError(f"Give the rows first, or as `{access.rows}`, and not as `{misnamed.pop()}`.")
        if "data" not in inspect.signature(getattr(trained.fit, method)).parameters:
            return self._invoke(method, options, lambda: None)
        given = options.pop(access.rows, None)
        held = self._training.inputs.tables if self._training else (None,)
        tables = held if given is None else given if isinstance(given, tuple) else (given,)
        options = row_options(getattr(trained.fit, method), options, *tables)
        if access.rows != "data":
            extras = {name: options.pop(name, None) for name in row_arguments(type(trained.model))}
            extras = {name: value for name, value in extras.items() if value is not None}
            if given is not None:
                return self._call_on(method, given, extras, options)
            if extras:
                raise DiglotError(f"`{min(extras)}` goes with new rows. The training rows have their own.")
        if access.on_training:
            return self._call(access.on_training, **options)
        if access.by_row and (inputs := self._partitioned_rows(given)) is not None:
            from .partitioned import Lazy

            return Lazy.on_training(trained, method, options, inputs).collection(inputs.table)
        if option_types(getattr(type(trained.fit), method))["data"] is RowReader:
            return self._call_with_reader(method, options, given)
        return self._invoke(method, options, lambda: self._rows(given))

    def _rows(self, given: Any) -> Rows | None:
        """Encode the training rows, or those `given` in their place."""
        return self._training_rows() if given is None else other_rows(self._record, given)

    def _reader(self, given: Any, get_rows: Callable[[], Rows | None]) -> RowReader:
        """Let a method read the training rows or those `given`, wherever they are, with their clusters."""

        def clustered(cluster: Any) -> Clustered | None:
            if (inputs := self._partitioned_rows(given)) is not None:
                from .partitioned import ClusteredPartitions

                return ClusteredPartitions.of(self._record, inputs, cluster)
            if (rows := get_rows()) is None:
                return None
            return ClusteredRows.of(rows.data, cluster, rows.frame, rows.dropped)

        return RowReader(lambda: None if (rows := get_rows()) is None else rows.data, clustered)

    def _call_with_reader(self, method: str, options: dict[str, Any], given: Any) -> Any:
        if method == "summary" and (inputs := self._partitioned_rows(None)) is not None:
            from .partitioned import with_residual_quantiles

            self._record = with_residual_quantiles(self._record, lambda: inputs)
        reader = self._reader(given, cache(lambda: self._rows(given)))
        outcome = self._record.call(method, options, reader)
        if given is not None and not reader.used:
            raise DiglotError("With these options this uses no rows, so it takes no `data`.")
        return present(outcome)

    def _call_on(self, method: str, new: Any, extras: dict[str, Any], options: dict[str, Any]) -> Any:
        """Call a method on new rows, which need no response."""
        if is_partitioned(new) and self._record.access(method).by_row:
            from .partitioned import Lazy

            return Lazy.on_new(self._record, method, options, new, **extras).collection(new)
        return self._invoke(method, options, lambda: new_rows(self._record, new, **extras))

    def _partitioned_rows(self, data: Any) -> Inputs | None:
        """The training rows, or `data` in their place, if they are in partitions."""
        if data is None:
            return self._training.inputs if self._training and self._training.inputs.in_partitions else None
        if is_partitioned(data[0] if isinstance(data, tuple) and data else data):
            return inputs_for(self._record.origin, data)
        return None

    def _invoke(self, method: str, options: dict[str, Any], get_rows: Callable[[], Rows | None]) -> Any:
        rows: Rows | None = None

        def data() -> Data | None:
            nonlocal rows
            rows = get_rows()
            return None if rows is None else self._record.with_bases(rows.data, rows.frame)

        outcome = self._record.call(method, options, data)
        if isinstance(outcome, Record):
            return result_of(outcome, self._training)
        if rows is None and isinstance(outcome, PerRow):
            rows = _rows_among(options)
        return present(outcome, rows, self._record.fit.schema.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file's bytes and built-in types, so that later releases can open it."""
        if distributed.needs_partitions(self._record):  # it lasts only as long as Dask's own pickles do
            return result_of, (self._record, self._training)
        inputs = self._training and self._training.to_pickle(self._record.model)
        return restore, (file.to_bytes(self._record), self._record.functions, inputs)


def _rows_among(options: dict[str, Any]) -> Rows:
    """Find the table that a result by row is about, where the method read it for itself."""
    given = next(value for value in options.values() if is_frame(value))
    frame = as_frame(given)
    return Rows(Data(Schema(()), np.empty((len(frame), 0))), True, frame.index, frame=frame, given=given)


def split_arguments(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate a fit function's arguments about the data from the model's options."""
    about_data = {name: value for name, value in given.items() if name in (*ROW_ARGUMENTS, "na_action")}
    options = {name: value for name, value in records_in(given).items() if name not in about_data}
    return about_data, {name: unwrapped(value) for name, value in options.items()}


def records_in(options: dict[str, Any]) -> dict[str, Any]:
    """Replace each result among a user's arguments by its record."""

    def record(value: Any) -> Any:
        if type(value) in (list, tuple) and any(isinstance(item, ObjectResult) for item in value):
            return list(map(record, value))
        return value._record if isinstance(value, ObjectResult) else value

    return {name: record(value) for name, value in options.items()}


def presented(outcome: Any) -> Any:
    if isinstance(outcome, np.generic):
        return outcome.item()
    return result_of(outcome) if isinstance(outcome, Record) else present(outcome)


def class_name(kind: type[Object]) -> str:
    """Name the class of an object's results: as the registry does, or else "TreeResult" for "TreeFit"."""
    path = f"{kind.__module__}.{kind.__name__}"
    public = (name for name, target in PUBLIC.items() if target == path)
    return next(public, f"{kind.__name__.removesuffix('Fit')}Result")


@cache
def result_class(kind: type[Object], model: type[Model] | None) -> Any:
    """Make the class of the results that hold a `kind` of object, which `model` fitted if it is given."""
    members: dict[str, Any] = {"__doc__": inspect.getdoc(kind), "__module__": f"{__package__}.registered"}
    for name in kind.exposed:
        members[name] = _attribute(name, getattr(getattr(kind, name, None), "__doc__", None))
    for method in (method for method, access in public_methods(kind).items() if access.listed):
        name, signature = user_signature(kind, method, model)
        members[name] = _method(method, name, signature, inspect.getdoc(getattr(kind, method)))
    return type(class_name(kind), result_bases(kind, model), members)


def result_bases(kind: type[Object], model: type[Model] | None) -> tuple[type, ...]:
    if model is None:
        return (ObjectResult,)
    return (Result, RegressionMethods) if issubclass(kind, Regression) else (Result,)


def _attribute(name: str, doc: str | None) -> property:
    return property(lambda self: present(getattr(self._record.fit, name)), doc=doc)


def _method(method: str, name: str, signature: inspect.Signature, doc: str | None) -> Callable[..., Any]:
    def call(self: ObjectResult, /, *arguments: Any, **options: Any) -> Any:
        options = by_name(signature, arguments, options)
        axes = options.pop("axes", None) if name == "plot" else None
        outcome = self._call(method, **options)
        if not isinstance(outcome, Figure):
            return outcome
        from .drawing import draw

        return draw(outcome, axes)

    itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    call.__name__, call.__doc__ = name, doc
    vars(call)["__signature__"] = inspect.Signature([itself, *signature.parameters.values()])
    return call


def result_of(record: Record, training: TrainingRows | None = None) -> Any:
    """Hold a record in its object's class of result."""
    if isinstance(record, Trained):
        return result_class(fit_class(record.name), type(record.model))(record, training)
    return result_class(type(record.fit), None)(record)


def restore(record: bytearray, functions: Functions, inputs: dict[str, Any] | None) -> Any:
    """Unpickle a result. Pickles name this function, so it stays where it is."""
    kept = None if inputs is None else TrainingRows.from_pickle(inputs)
    return result_of(file.from_bytes(bytearray(record), functions), kept)
