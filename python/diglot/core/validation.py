"""The checks that stand between any front end and any model's `solve`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import numpy as np

from ..messages import Clock, DiglotError, collected_warnings, counted, listed, warn
from ..numeric.arrays import Mask
from ..numeric.sparse import is_sparse
from ..numeric.threads import stoppable
from ..tables.columns import is_logical
from .data import Data, fits_densely
from .model import Model
from .registry import PUBLIC, is_model, registered
from .schema import Schema
from .seeds import chosen_seed
from .text import refuse_numbers_as_text, warn_of_slips

Outcome = TypeVar("Outcome")


def seeded(model: Model, seed: int | None = None) -> Model:
    """`model` with a seed, if it needs one and has none."""
    if not model.needs_seed:
        return model
    options: dict[str, Any] = {"seed": chosen_seed(seed)}
    return replace(model, **options)


def prepare(model: Model, data: Data, dropped: Mask | None = None) -> tuple[Data, Mask | None]:
    """The rows that `model` can use, with y as it wants it, and the mask of the rows dropped.

    `dropped` marks any that the front end has already left out of `data`, and the result includes them.
    """
    data = accepted(model, data)
    missing = data.missing_rows(predictors=not model.keeps_missing)
    if missing is not None:
        data, dropped = data.take(~missing), np.zeros_like(missing) if dropped is None else dropped.copy()
        dropped[~dropped] = missing
    if len(data) == 0:
        refuse_no_rows(0 if dropped is None else len(dropped))
    if data.weights is not None and not data.weights.any():
        raise DiglotError("There are no rows to fit: all the weights are zero.")
    if not model.tasks:
        return data, dropped
    _check_text_response(model, data)
    if model.task_for(data.schema) == "classification":
        return _with_present_classes(data.with_classes()), dropped
    return _with_numbers(data), dropped


def attended(work: Callable[[], Outcome], data: Data, models: Sequence[Model]) -> Outcome:
    """`work`, which fits `models`. With thousands of columns, one factorisation is too long to wait out."""
    if data.X.shape[1] <= 1000 or data.X.size <= 10**6 or not any(model.factorises for model in models):
        return work()
    if any(callable(value) for model in models for value in vars(model).values()):
        return work()  # R's functions must stay on R's thread
    with collected_warnings() as warnings, Clock("Fitting") as clock:
        outcome = stoppable(work, waiting=clock.tick)
    for message in warnings:  # given from this thread, they point at the user's call
        warn(message)
    return outcome


def refuse_no_rows(dropped: int, empty: tuple[str, ...] = ()) -> NoReturn:
    """`empty` names any variables that are missing in every row."""
    if not dropped:
        raise DiglotError("There are no rows to fit.")
    blame = f" Nothing but missing values is in {listed(empty)}." if empty else ""
    raise DiglotError(f"There are no rows to fit: all {dropped:,} have a missing value.{blame}")


def _check_text_response(model: Model, data: Data) -> None:
    """A stray cell makes numbers text, and a model that does both tasks would then classify them."""
    classes, name = data.schema.classes, data.schema.response
    if classes is None or classes.kind != "plain" or not classes or not isinstance(classes.values[0], str):
        return
    if model.task_for(data.schema) == "regression":
        refuse_numbers_as_text(name, classes.names, fewest=1)
        return
    meant = "If each value is a class, make the response a factor."
    fractions = sum("." in label or "," in label for label in classes.names) > len(classes) / 2
    if (
        len(model.tasks) > 1
        and not getattr(model, "task", None)
        and (fractions or len(classes) > len(data) / 2)
    ):
        refuse_numbers_as_text(name, classes.names, 10, meant)
    warn_of_slips(name, classes.names, meant)


def accepted(model: Model, data: Data) -> Data:
    """Check any rows for `model`, and make them dense unless it takes them sparse."""
    check_inputs(model, data)
    if model.keeps_sparse or not is_sparse(data.X):
        return data
    return data.dense("" if fits_densely(*data.X.shape) else _sparse_advice(model))


def _sparse_advice(model: Model) -> str:
    if model.takes_sparse:
        return "This model takes a sparse matrix as it is, but not with these options."
    names = [name for name in PUBLIC if is_model(entry := registered(name)) and entry.takes_sparse]
    return f"The models that take a sparse matrix as it is are {listed(sorted(names), most=20)}."


def check_inputs(model: Model, data: Data) -> None:
    """What can be refused from any block of rows, without seeing the others."""
    for name, values in (("The response", data.y), ("`weights`", data.weights), ("`offset`", data.offset)):
        if values is not None and len(values) != len(data):
            raise DiglotError(
                f"{name} has {counted(len(values), 'value')}, "
                f"but the predictors have {counted(len(data), 'row')}."
            )
    if data.weights is not None:
        if not model.takes_weights:
            raise DiglotError("This model takes no `weights`.")
        if negative := int((data.weights < 0).sum()):
            raise DiglotError(
                f"`weights` must be zero or more, but has {counted(negative, 'negative value')}."
            )
    if data.offset is not None and not model.takes_offset:
        raise DiglotError("This model takes no offset.")
    if data.y is not None and data.y.ndim != 1 and not model.takes_matrix_response:
        raise DiglotError(
            f"The response `{data.schema.response}` has {data.y.shape[1]} columns, but this model takes one. "
            "Fit each column separately."
        )
    if not data.schema.columns and not model.fits_constant:
        raise DiglotError("This model needs at least one predictor, and there is none.")


def _with_present_classes(data: Data) -> Data:
    if data.y.ndim == 2:  # the model checks its counts
        return data
    classes = data.schema.classes
    assert classes is not None
    present = np.flatnonzero(np.bincount(data.y, minlength=len(classes)))
    if len(present) < 2:
        raise DiglotError(
            f"The response `{data.schema.response}` has only one class, `{classes.names[present[0]]}`. "
            "A classifier needs at least two."
        )
    if len(present) == len(classes):
        return data
    return data.relabelled(data.schema.with_target(classes=classes.subset(present)))


def _with_numbers(data: Data) -> Data:
    classes = data.schema.classes
    if classes is None:
        return data
    if classes.kind != "plain" or any(isinstance(value, str) for value in classes.values):
        raise DiglotError(
            f"The response `{data.schema.response}` holds labels ({listed(classes.names, most=3)}), but a "
            "regression needs numbers. Convert it to numbers, or use a classifier."
        )
    return data.relabelled(data.schema.with_target(classes=None))


def refuse_factors(schema: Schema, method: str, instead: str | None = '`pam` with `metric` "gower"') -> None:
    """Refuse labels where a method subtracts values. Logical columns pass, as 0 and 1."""
    factors = zip(schema.factor_terms, schema.factor_levels, strict=True)
    if names := [schema.terms[term] for term, levels in factors if not is_logical(levels)]:
        raise DiglotError(
            f"{method} needs numbers, and not the labels in {listed(names)}. Leave those out, or code them "
            f"as indicators first.{f' Or use {instead}.' if instead else ''}"
        )
