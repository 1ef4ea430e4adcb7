"""Encoding what a Python user passes as the engine's `Data`."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..core.data import Data
from ..core.model import Model
from ..core.options import checked_option
from ..core.rowwise import read_table, require_same_rows, row_labels, row_numbers, with_sequences
from ..core.schema import Schema
from ..core.validation import accepted, prepare
from ..formula.design import Design
from ..formula.encode import NewLevels, encode_columns, encode_rows, encode_training
from ..formula.from_r import column_or_expression, columns_in
from ..messages import DiglotError, counted
from ..numeric.arrays import Mask, Matrix, Vector
from ..numeric.sparse import SparseMatrix, canonical, is_sparse
from ..output.values import Labels
from ..record.trained import Origin, Trained, matrix_schema
from ..tables.frames import Frame, as_column, as_frame
from ..tables.readers import holds_integers, is_partitioned

NaAction = Literal["omit", "exclude", "fail"]
ROW_ARGUMENTS = ("weights", "offset", "sequence")  # each is a value for every row, or the name of a column


@dataclass(frozen=True)
class Rows:
    """Encoded rows, with what it takes to hand per-row results back as the user would name them."""

    data: Data
    framed: bool  # whether they came as a data frame
    index: Any = None  # pandas' labels of all the rows given
    dropped: Mask | None = None  # among all the rows given
    padded: bool = False  # whether dropped rows keep their places in results
    frame: Frame | None = None  # all the rows given, before they were encoded
    design: Design | None = None  # what training rows were encoded by, with all that it learned from them
    given: Any = None  # the user's own table or array


class UnpickledFrame(Frame):
    """The training table as a pickle keeps it: the rows that the fit dropped are blank."""

    learned: dict[str, str]  # each transform with the state that it learned, perhaps from those rows
    only_for: str | None  # if any row is blank, the formula that dropped it; another might have kept it


@dataclass(frozen=True)
class Inputs:
    """The data arguments of a fit function, as they were given."""

    first: Any  # a formula, or the predictors
    second: Any = None  # a data frame, or the response if the model has one
    weights: Any = None
    offset: Any = None
    na_action: NaAction = "omit"
    sequence: Any = None

    @property
    def table(self) -> Any:
        return self.second if isinstance(self.first, str) else self.first

    @property
    def tables(self) -> tuple[Any, ...]:
        """What other row-wise arguments must line up with: the table, and a response given beside it."""
        return (self.second,) if isinstance(self.first, str) else (self.first, self.second)

    @property
    def in_partitions(self) -> bool:
        return is_partitioned(self.table)

    def encode(self, model: Model) -> tuple[Origin, Rows]:
        """Encode the rows for `model`, and drop those that it cannot use."""
        formula = self.first if isinstance(self.first, str) else None
        self._check_form(model)
        frame = read_table(self.first) if formula is None else as_frame(self.second)
        if frame is None and model.input == "sequences" and _holds_labels(self.first):
            frame = as_frame({"x": self.first})  # a sequence of labels needs no table around it
        X = _matrix(self.first) if frame is None else frame
        y = None if formula is not None else self.second
        loose = {name: getattr(self, name) for name in ROW_ARGUMENTS}
        table = self.table
        require_same_rows({"the data": table, "the response": y, **_quoted(loose)})
        weights, offset = (_numbers(loose[name], name, table) for name in ("weights", "offset"))
        design = early = None
        if not isinstance(X, Frame):
            X = X[:, None] if X.ndim == 1 else X
            data = Data(matrix_schema(X.shape[1], None), X, None, weights, offset)
            data = data if y is None else _with_response(data, y)
        elif formula is None:
            response = None if y is None else read_response(y)
            design, data, early = encode_columns(_without(X, self.sequence), response, model, weights, offset)
            if y is not None:
                data = replace(data, schema=data.schema.with_target(integer=holds_integers(y)))
        else:
            learned = _learned(X, formula)
            X = _without(X, self.sequence)
            design, data, early = encode_training(formula, X, model, weights, offset, learned)
            formula = design.formula
        if y is not None and data.y.ndim == 2 and (counts := read_table(y)) is not None:
            data = replace(data, schema=data.schema.with_target(columns=tuple(counts.names)))
        data, dropped = prepare(model, data, early)
        if dropped is not None and (self.na_action == "fail" or model.input == "sequences"):
            why = '`na_action` is "fail"' if self.na_action == "fail" else "a sequence cannot skip a step"
            raise DiglotError(f"There are missing values in {counted(int(dropped.sum()), 'row')}, and {why}.")
        data = _with_sequences(data, self.sequence, model, table)
        origin = Origin(formula, design, frame is not None, **{k: _column_name(v) for k, v in loose.items()})
        index = row_labels(table) if frame is None else frame.index
        padded = self.na_action == "exclude"
        return origin, Rows(data, frame is not None, index, dropped, padded, frame, design, table)

    def _check_form(self, model: Model) -> None:
        if isinstance(self.first, str):
            sound = self.second is not None
        else:
            sound = not isinstance(self.second, str | None) if model.tasks else self.second is None
        if not sound:
            other = "the predictors and then the response" if model.tasks else "a table or a matrix alone"
            raise DiglotError(f"Give a formula and then a data frame, or {other}.")


def new_rows(
    trained: Trained,
    new: Any,
    offset: Any = None,
    y: Any = None,
    response: bool = False,
    sequence: Any = None,
    new_levels: NewLevels | None = None,
) -> Rows:
    """Encode rows as the training rows were. With `response`, y comes from the frame unless it is given."""
    checked_option("new_levels", new_levels, NewLevels | None)
    origin, schema = trained.origin, trained.fit.schema
    frame = read_table(new)
    framed = frame is not None
    if not framed and _is_named_row(new, trained):
        new = frame = as_frame(new.to_dict())
    if offset is None and origin.offset is not None:
        if not origin.offset:
            raise DiglotError("The model was fitted with an `offset`, so new rows need an `offset` too.")
        offset = origin.offset
    if sequence is None and frame is not None and origin.sequence and origin.sequence in frame:
        sequence = origin.sequence
    loose = {"offset": offset, "sequence": sequence}
    if frame is not None and origin.named and not response:
        named = [name for each in loose.values() if isinstance(each, str) for name in columns_in(frame, each)]
        frame = frame.using([*trained.columns, *named])
    table = new if frame is None else frame
    require_same_rows({"the data": table, "the response": y, **_quoted(loose)})
    if origin.design is None:
        X = (
            _matrix(new)
            if frame is None
            else np.column_stack([frame.numbers(name) for name in _used(trained, frame)])
        )
        data = Data(schema, trained.matched(X, None))
    else:
        if frame is None:
            frame = as_frame(new if origin.formula else _by_position(new, origin.design.inputs))
        data = encode_rows(
            origin.design, schema, frame, trained.model, response and y is None, new_levels=new_levels
        )
    if y is not None:
        if schema.target and schema.target.columns and (counts := read_table(y)) is not None:
            y = np.column_stack([counts.numbers(name) for name in schema.target.columns])  # by name
        data = _with_response(data, y)
    data = data.extended(None, _numbers(offset, "offset", table, rows=len(data)))
    data = _with_sequences(data, sequence, trained.model, table)
    data = accepted(trained.model, data)
    index = row_labels(table)
    return Rows(data.relabelled(schema), framed, index, frame=frame, given=new)


def other_rows(trained: Trained, given: Any) -> Rows:
    """Encode rows passed in place of the training rows: a data frame, (X, y), or X if there is no y."""
    if trained.origin.weights == "":
        raise DiglotError(
            "This needs the rows' weights. Fit with `weights` as the name of a column of the data."
        )
    return scored_rows(trained, given)


def scored_rows(trained: Trained, given: Any, weights: Any = None, offset: Any = None) -> Rows:
    """Encode rows with their response, and drop the incomplete. Only a column of weights carries over."""
    beside = trained.origin.formula is None and trained.model.tasks
    if beside and not (isinstance(given, tuple) and len(given) == 2):
        raise DiglotError("The model was fitted to X and y, so pass the data as the pair (X, y).")
    new, y = given if beside else (given, None)
    rows = new_rows(trained, new, offset, y, response=True)
    weights = trained.origin.weights or None if weights is None else weights
    data = rows.data.extended(_numbers(weights, "weights", new, y, rows=len(rows.data)), None)
    if data.weights is not None and (data.weights < 0).any():
        raise DiglotError("`weights` must be zero or more.")
    dropped = data.missing_rows(predictors=not trained.model.keeps_missing)
    return replace(rows, data=data if dropped is None else data.take(~dropped), dropped=dropped)


def _numbers(given: Any, name: str, *tables: Any, rows: int | None = None) -> Vector | None:
    """Read weights or an offset. A fit made in R may name them by an expression, such as `log(exposure)`."""
    if isinstance(given, str) and (frame := read_table(tables[0])) is not None:
        given = column_or_expression(frame, given)
    return row_numbers(given, name, *tables, rows=rows)


def _quoted(arguments: dict[str, Any]) -> dict[str, Any]:
    return {f"`{name}`": value for name, value in arguments.items()}


def _learned(frame: Frame, formula: str) -> dict[str, str] | None:
    if not isinstance(frame, UnpickledFrame):
        return None
    if frame.only_for not in (None, formula):
        raise DiglotError(
            "This fit came from a pickle, which lacks the rows that had missing values. Pass `data` to fit "
            "another formula."
        )
    return frame.learned


def _without(frame: Frame, column: Any) -> Frame:
    """Hide the column of sequence ids, so that it does not become a predictor."""
    if not isinstance(column, str):
        return frame
    names = [name for name in frame.names if name != column]
    return Frame(names, len(frame), lambda position: frame.exactly(names[position]))


def _with_sequences(data: Data, given: Any, model: Model, table: Any) -> Data:
    if given is not None and model.input != "sequences":
        raise DiglotError("This model takes no `sequence`.")
    return with_sequences(data, given, table)


def _is_named_row(given: Any, trained: Trained) -> bool:
    """Whether it is a row of a pandas frame, as from `iloc[0]`, whose labels are the names of columns."""
    if not hasattr(given, "iloc") or not trained.origin.named:
        return False
    names = trained.columns
    if len(names) > 1:  # it cannot be a column
        return given.index.dtype.kind not in "iu" or set(names) <= set(map(str, given.index))
    return any(name in given.index for name in names)


def _used(trained: Trained, frame: Frame) -> tuple[str, ...]:
    columns = trained.fit.schema.columns
    return columns if trained.origin.named or set(columns) <= set(frame.names) else frame.names


def _by_position(new: Any, names: tuple[str, ...]) -> dict[str, Any]:
    if is_sparse(new):
        new = Data(Schema(names), _matrix(new)).dense().X
    table = new if isinstance(new, np.ndarray) else np.array(new, dtype=object)
    table = table.reshape(-1, 1) if len(names) == 1 and table.ndim == 1 else np.atleast_2d(table)
    if table.ndim != 2 or table.shape[1] != len(names):
        raise DiglotError(
            f"The data has {counted(table.shape[-1], 'column')}, but the model was fitted to {len(names):,}."
        )
    return dict(zip(names, table.T, strict=True))


def _holds_labels(given: Any) -> bool:
    return not is_sparse(given) and isinstance(as_column(given, "X"), Labels)


def _matrix(given: Any) -> Matrix | SparseMatrix:
    if is_sparse(given):  # one row of a sparse array has one dimension
        return given.toarray().astype(np.float64) if given.ndim == 1 else canonical(given)
    values = as_column(given, "X")
    if isinstance(values, Labels):
        if any(isinstance(label, str) for label in values.classes.values):
            raise DiglotError(
                "The predictors hold text. Pass a data frame, so that each column keeps its type."
            )
        return np.array([*values.classes.values, np.nan], dtype=np.float64)[values.codes]
    return values


def read_response(given: Any) -> Vector | Matrix | Labels:
    """Read a response that is given beside the predictors."""
    given = given.toarray() if is_sparse(given) else given
    if (frame := read_table(given)) is not None:
        if len(frame.names) > 1:
            return np.column_stack([frame.numbers(name) for name in frame.names])
        given = frame[frame.names[0]]
    elif getattr(given, "ndim", 1) == 2 and given.shape[1] == 1:
        given = given[:, 0]
    return as_column(given, "y")


def _with_response(data: Data, given: Any) -> Data:
    y = read_response(given)
    if isinstance(y, Labels):
        codes = y.codes.astype(np.intp, copy=False)  # narrow codes would overflow in a model's arithmetic
        return replace(data, schema=data.schema.with_target(classes=y.classes), y=codes)
    return replace(data, schema=data.schema.with_target(classes=None, integer=holds_integers(given)), y=y)


def _column_name(given: Any) -> str | None:
    return given if given is None or isinstance(given, str) else ""
