"""Setting up a comparison: R makes its model frame, and diglot encodes the rows that R has kept."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.data import Data
from ..core.validation import check_inputs
from ..formula.design import Design, DesignVariable
from ..formula.encode import encode_rows
from ..formula.evaluate import evaluate_variable
from ..formula.syntax import DOT, Name, Node, names_in, quote_name
from ..formula.values import ColumnValue
from ..messages import DiglotError
from ..numeric.arrays import Array, Matrix, Vector
from ..output.values import Labels
from ..record.trained import Trained
from ..tables.columns import is_logical, is_text
from ..tables.frames import Frame, take
from .comparison import Ask, Comparison, answer
from .formulas import VISIBLE, checked_formula, plain_tree

_DENSE = "The references take dense rows, so compare a fit to fewer rows or columns."


def comparison_of(trained: Trained, ask: Ask, data: Data, named: bool = True) -> Comparison:
    """For an R whose model frame is already the rows of `data`."""
    return Comparison(trained.name, trained.model, trained.fit, trained.rows, named, data.dense(_DENSE), ask)


def matrix_comparison(trained: Trained, ask: Ask, data: Data) -> Comparison:
    check_inputs(trained.model, data)
    data = data.dense(_DENSE)
    classes = data.schema.classes
    y = data.y if classes is None else Labels(data.y, replace(classes, values=classes.names, kind="factor"))
    columns: dict[str, ColumnValue] = {"x": data.X} if y is None else {"y": y, "x": data.X}
    kept = _frame(trained, ask, list(map(Name, columns)), {}, columns, data.weights, data.offset)
    trained = replace(trained, model=trained.model.at_rows(kept, len(data)))
    return comparison_of(trained, ask, data.take(kept), named=False)


def formula_comparison(
    trained: Trained,
    ask: Ask,
    frame: Frame,
    y: Array | Labels | None,
    weights: Vector | None,
    offset: Vector | None,
) -> Comparison:
    """`y` is given if the model was fitted to a data frame and a response, with no formula."""
    design, schema, model = trained.origin.design, trained.fit.schema, trained.model
    assert design is not None
    for name, values in (("The response", y), ("`weights`", weights), ("`offset`", offset)):
        if values is not None and len(values.codes if isinstance(values, Labels) else values) != len(frame):
            raise DiglotError(f"{name} and the data have different numbers of rows.")
    frame.require(design.inputs)
    computed: dict[str, Node] = {}
    if trained.origin.formula is not None:
        sides, computed = checked_formula(design.formula, design, frame.names)
        columns = _columns(frame, design, schema.terms, [*sides, *computed.values()])
    else:
        response = {} if y is None else {max(design.inputs, key=len, default="") + "y": y}
        sides, columns = [*map(Name, response), DOT], response | _columns(frame, design, schema.terms, [])
    kept = _frame(trained, ask, sides, computed, columns, weights, offset)
    trained = replace(trained, model=model.at_rows(kept, len(frame)))
    data = encode_rows(design, schema, frame.take(kept), model, response=y is None and bool(model.tasks))
    if y is not None:
        y = take(y, kept)
        classes, codes = (y.classes, y.codes) if isinstance(y, Labels) else (None, y)
        data = replace(data, schema=schema.with_target(classes=classes), y=codes).relabelled(schema)
    weights, offset = (None if values is None else values[kept] for values in (weights, offset))
    # A design does not keep the names of a matrix's columns, so R cannot make the fit's names from one.
    named = not any(
        getattr(part, "ndim", 1) > 1 for part in (*columns.values(), *_contrasts(trained).values())
    )
    return comparison_of(trained, ask, data.extended(weights, offset), named)


def _columns(
    frame: Frame, design: Design, terms: tuple[str, ...], nodes: list[Node]
) -> dict[str, ColumnValue]:
    """Those in use, in the order of the fit's terms, so that `.` means what it meant."""
    used = dict.fromkeys(
        [*design.inputs, *(name for node in nodes for name in names_in(node) if name in frame)]
    )
    place = {term: position for position, term in enumerate(terms)}
    names = sorted(used, key=lambda name: place.get(quote_name(name), place.get(name, len(place))))
    return {name: evaluate_variable(Name(name), frame, design.times) for name in names}


def _frame(
    trained: Trained,
    ask: Ask,
    sides: list[Node],
    computed: dict[str, Node],
    columns: dict[str, ColumnValue],
    weights: Vector | None,
    offset: Vector | None,
) -> Any:
    """Have R make its model frame. Returns the positions of the rows in it."""
    design = trained.origin.design
    factors = [variable for variable in (design.variables if design else ()) if variable.levels]
    kept = answer(
        ask,
        "frame",
        sides=list(map(plain_tree, sides)),
        computed={label: plain_tree(node) for label, node in computed.items()},
        visible=VISIBLE,
        columns={name: _plain_column(values) for name, values in columns.items()},
        extras={"weights": weights, "offset": offset},
        keeps_missing=trained.model.keeps_missing,
        levels={factor.label: factor.levels.names for factor in factors if factor.levels},
        contrasts=_contrasts(trained),
    )
    return kept.astype(np.intp)


def _contrasts(trained: Trained) -> dict[str, str | Matrix]:
    """R takes contrasts from an option or a column's attribute, so it is told those that no formula shows."""
    design, columns = trained.origin.design, trained.fit.schema.columns

    def chosen(factor: DesignVariable) -> str | Matrix:
        if factor.contrasts is None:
            return "contr.treatment"
        return "contr.poly" if any(f"{factor.label}.L" in name for name in columns) else factor.contrasts

    variables = design.variables if design else ()
    return {each.label: chosen(each) for each in variables if each.levels and not each.label.startswith("C(")}


def _plain_column(values: ColumnValue) -> dict[str, Any]:
    """As column_from_parts() reads it."""
    if not isinstance(values, Labels):
        return {"kind": "double", "values": values}
    classes, codes = values.classes, np.where(values.codes < 0, np.nan, values.codes)
    if is_logical(classes):
        return {"kind": "logical", "values": codes}
    kind = "text" if is_text(classes) else "ordered" if classes.kind == "ordered" else "factor"
    return {"kind": kind, "values": codes + 1, "texts": classes.names}
