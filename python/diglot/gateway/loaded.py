"""What R asks of a fit from a file. R evaluates nothing from one, so the engine reads its formula."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import distributed
from ..api.inputs import Inputs, NaAction
from ..core.registry import configure
from ..core.validation import seeded
from ..formula.design import Design
from ..formula.from_r import column_or_expression, columns_in
from ..formula.functions import FUNCTIONS, plain_name
from ..formula.parse import parse_expression, parse_formula
from ..formula.syntax import Call, Name, Node, deparse, names_in, walk
from ..formula.update import formula_to_refit, update_formula
from ..messages import DiglotError
from ..record.trained import Trained
from ..tables.frames import Frame
from .records import held

_CONTRASTS = {"treatment", "sum", "helmert", "poly", "SAS"}


def described_inputs(record: Trained) -> dict[str, Any]:
    """Give the columns that new data must have, and the names of each factor's levels and its contrasts."""
    variables = () if record.origin.design is None else record.origin.design.variables
    factors = {each.label: each.levels for each in variables if each.levels}
    levels = {label: own.names for label, own in factors.items() if not isinstance(own.values[0], bool)}
    contrasts = {each.label: each.contrasts for each in variables if each.levels}
    return {"columns": record.columns, "levels": levels, "contrasts": contrasts}


def checked_formula(record: Trained, extra: str | None = None) -> str:
    """Write out the formula for R. Other packages will evaluate it, so it may call only known functions.

    With `extra`, "weights" or "offset", write that argument's expression as a one-sided formula instead.
    """
    design = record.origin.design
    response, predictors = parse_formula(formula_to_refit(design) if design else record.origin.formula or "")
    if extra is not None:
        response, predictors = None, parse_expression(getattr(record.origin, extra))
    sides = [predictors] if response is None else [response, predictors]
    for node in (node for side in sides for node in walk(side)):
        if isinstance(node, Call) and not _is_known(node):
            raise DiglotError(
                f"The formula in the file has `{deparse(node):.80}`, which R must not be given."
            )
    return ("~ " if response is None else "") + " ~ ".join(deparse(side, exact=True) for side in sides)


def _is_known(node: Call) -> bool:
    name = plain_name(node.function)
    if name == "C":  # R calls its second argument
        return all(map(_names_contrasts, node.arguments[1:2])) and not any(node.keywords)
    return name in FUNCTIONS or name in ("(", "-", "+", "!", "offset")


def _names_contrasts(node: Node) -> bool:
    return isinstance(node, Name) and node.name.removeprefix("contr.") in _CONTRASTS


def refitted(
    record: Trained, frame: Frame, formula: str | None, extras: Any, options: Any, na_action: NaAction
) -> dict[str, Any]:
    """Fit the same model to `frame`, with any changes to its formula, weights, offset and options."""
    design, extras = record.origin.design, extras or {}
    if design is None:
        raise DiglotError("This fit does not say how to read a data frame, so it cannot be refitted.")
    text = formula_to_refit(design)
    text = text if formula is None else update_formula(text, formula, design)
    kept = {name: getattr(record.origin, name) for name in ("weights", "offset") if name not in extras}
    given = extras | {name: column_or_expression(frame, own) for name, own in kept.items() if own}
    if "sequence" not in extras and record.origin.sequence:
        given["sequence"] = record.origin.sequence
    record.model.require_free_of_rows(options or {})
    model = seeded(configure(record.name, vars(record.model) | (options or {})))
    origin, rows = Inputs(text, frame, na_action=na_action, **given).encode(model)
    trained = distributed.solve(record.name, model, rows.data, replace(origin, **kept), rows.dropped)
    origin = trained.origin
    assert origin.design is not None
    extra_columns = [
        name
        for own in (origin.weights, origin.offset, origin.sequence)
        if own
        for name in columns_in(frame, own)
    ]
    return held(trained) | {
        "inputs": {"columns": trained.columns},
        "origin": replace(origin, design=None),
        "used": [*trained.columns, *_response_columns(origin.design), *extra_columns],
        "dropped": None if rows.dropped is None else np.flatnonzero(rows.dropped) + 1,
        "na_action": na_action,
    }


def _response_columns(design: Design) -> list[str]:
    response, _ = parse_formula(design.formula)
    return [] if response is None else list(names_in(response))
