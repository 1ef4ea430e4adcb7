"""The training rows in a pickle: the variables that the model uses, for the rows that it used.

Every value is copied out of the user's containers into numpy arrays and built-in types, so that nothing else
comes along: no row labels, unused levels, or buffers of which a column is a slice.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..formula.design import Design, DesignVariable
from ..formula.from_r import columns_in
from ..formula.parse import parse_expression, parse_formula
from ..formula.syntax import Literal, Name, names_in, walk
from ..formula.update import formula_to_refit, update_formula
from ..numeric.arrays import Array, Indices, Mask, Matrix
from ..numeric.sparse import SparseMatrix
from ..output.values import Classes, Labels
from ..record.trained import Origin
from ..tables.columns import Column, LongIntegers, SortedLabels, Times, is_logical, recode
from ..tables.frames import take
from ..tables.indexes import are_positions
from ..tables.readers import holds_integers, read_exactly
from .inputs import ROW_ARGUMENTS, Inputs, Rows, UnpickledFrame, read_response

Packed = dict[str, Any]
_LABELS = {"labels": Labels, "sorted": SortedLabels, "long_integers": LongIntegers}


def pack(inputs: Inputs, origin: Origin, rows: Rows) -> Packed:
    """Reduce a fit function's data arguments, of which `rows` is the encoding, to what the model used."""
    kept = np.arange(len(rows.data)) if rows.dropped is None else np.flatnonzero(~rows.dropped)
    packed: Packed = {"dropped": rows.dropped, "na_action": inputs.na_action, "formula": None}
    loose = {name: given for name in ROW_ARGUMENTS if (given := getattr(inputs, name)) is not None}
    named = {name: given for name, given in loose.items() if isinstance(given, str)}
    packed["arguments"] = named | {
        name: _pack(read_exactly(given, name), kept, holds_integers(given))
        for name, given in loose.items()
        if name not in named
    }
    if origin.formula is None and inputs.second is not None:
        packed["y"] = _pack(read_response(inputs.second), kept, holds_integers(inputs.second))
    if (design := rows.design) is None or (frame := rows.frame) is None:
        return packed | {"X": _pack_matrix(rows.data.X)}

    variables = [*design.variables, *design.offsets, *filter(None, [design.response])]
    nodes = [parse_expression(variable.expression) for variable in variables]
    used = {name for node in nodes for name in names_in(node)}
    beside = {name for text in named.values() for name in columns_in(frame, text)}
    levels = _named_levels(variables)
    return packed | {
        "formula": origin.formula and _formula_of(design, used),
        "learned": {
            variable.label: variable.expression
            for variable, node in zip(variables, nodes, strict=True)
            if not isinstance(node, Name)
        },
        "columns": {
            name: _pack(frame.exactly(name), kept, frame.holds_integers(name), levels)
            for name in frame.names
            if name in used or name in beside
        },
        "labelled": frame.index is not None and not are_positions(frame.index),
        "library": frame.library,
        "rows": len(frame),
    }


def _formula_of(design: Design, used: set[str]) -> str:
    """Write the formula so that it needs no column that it subtracts."""
    formula = formula_to_refit(design)
    return (
        formula
        if used.issuperset(names_in(parse_formula(formula)[1]))
        else update_formula(formula, "~ .", design)
    )


def _named_levels(variables: list[DesignVariable]) -> set[Any]:
    """Find the levels that the model itself names, whether or not a row has them."""
    nodes = (node for variable in variables for node in walk(parse_expression(variable.expression)))
    literals = {node.value for node in nodes if isinstance(node, Literal)}
    return literals.union(*(variable.levels.names for variable in variables if variable.levels))


def _pack(column: Column, kept: Indices, integers: bool = False, levels: Collection[Any] = ()) -> Packed:
    column = take(column, kept)
    if isinstance(column, Times):
        return {"values": column.values, "unit": column.unit}
    if not isinstance(column, Labels):
        return {"values": column, "integers": integers}
    classes, held = column.classes, set(np.unique(column.codes).tolist())
    wanted = [i for i, name in enumerate(classes.names) if i in held or name in levels or is_logical(classes)]
    positions = np.full(len(classes), -1)
    positions[wanted] = range(len(wanted))
    return {
        "type": next(tag for tag, kind in _LABELS.items() if type(column) is kind),
        "codes": recode(column.codes, positions.tolist()),
        "classes": dict(vars(classes.subset(wanted))),
    }


def _pack_matrix(X: Matrix | SparseMatrix) -> Packed:
    if isinstance(X, np.ndarray):
        return {"values": X.copy("K")}
    return {
        "sparse": (X.data.copy(), X.indices.copy(), X.indptr.copy()),
        "shape": X.shape,
        "format": X.format,
    }


def unpack(packed: Packed) -> Inputs:
    """Make a fit function's data arguments again. Dropped rows keep their places, and are blank."""
    dropped = packed["dropped"]
    arguments = {
        name: given if isinstance(given, str) else _unpack(given, dropped)
        for name, given in packed["arguments"].items()
    }
    table = _unpack(packed["X"], dropped) if "X" in packed else _table(packed)
    y = _unpack(packed["y"], dropped) if "y" in packed else None
    first, second = (packed["formula"], table) if packed["formula"] else (table, y)
    return Inputs(first, second, na_action=packed["na_action"], **arguments)


def _table(packed: Packed) -> UnpickledFrame:
    dropped, count = packed["dropped"], packed["rows"]
    columns = [_unpack(column, dropped) for column in packed["columns"].values()]
    index = None
    if packed["labelled"]:
        import pandas as pd

        # Bare positions could pass for the user's own labels, and pandas would then align on them.
        index = "row " + pd.RangeIndex(count).astype(str)
    frame = UnpickledFrame(packed["columns"], count, columns.__getitem__, index, packed["library"])
    frame.learned, frame.only_for = packed["learned"], None if dropped is None else packed["formula"]
    return frame


def _unpack(column: Packed, dropped: Mask | None) -> Any:
    if "sparse" in column:
        return _unpack_sparse(column, dropped)
    if "codes" in column:
        return _LABELS[column["type"]](_with_gaps(column["codes"], dropped, -1), Classes(**column["classes"]))
    values = _with_gaps(column["values"], dropped, np.nan)
    if "unit" in column:
        return Times(values, column["unit"])
    if not column.get("integers"):
        return values
    whole, missing = np.nan_to_num(values).astype(np.int64), np.isnan(values)
    return np.ma.masked_array(whole, missing) if missing.any() else whole


def _unpack_sparse(packed: Packed, dropped: Mask | None) -> SparseMatrix:
    """A dropped row has one missing value."""
    from scipy import sparse

    X = getattr(sparse, f"{packed['format']}_array")(packed["sparse"], shape=packed["shape"])
    if dropped is None:
        return X
    blank = sparse.csr_array(([np.nan], ([0], [0])), shape=(1, X.shape[1]))
    rows = np.where(dropped, X.shape[0], np.cumsum(~dropped) - 1)
    return sparse.vstack([X, blank], format="csr")[rows].asformat(X.format)


def _with_gaps(values: Array, dropped: Mask | None, gap: float) -> Array:
    if dropped is None:
        return values
    whole = np.full((len(dropped), *values.shape[1:]), gap, dtype=values.dtype)
    whole[~dropped] = values
    return whole
