"""The one reader of users' tables, and of their arguments that have a value for each row.

Rows pair by position. Where pandas' row labels would pair them otherwise, the arguments are refused.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from ..messages import DiglotError, counted
from ..numeric.arrays import Vector
from ..output.values import Labels
from ..tables.columns import Times
from ..tables.frames import Frame, as_frame, is_frame, take
from ..tables.indexes import common_index
from ..tables.readers import holds_integers, read_exactly, refuse_partitioned
from .data import Data
from .options import checked_option, option_types
from .sampling import by_first_appearance


def read_table(given: Any) -> Frame | None:
    """Read a data frame, a dict of columns or a list of records. None for anything else, such as an array."""
    return as_frame(given) if is_frame(given) else None


def row_labels(given: Any) -> Any:
    """Find the pandas index of a table or a column, or None. A dict has the one that its Series share."""
    if isinstance(given, Mapping) and is_frame(given):
        return require_same_rows({f"`{name}`": column for name, column in given.items()})
    return given.index if isinstance(given, Frame) or hasattr(given, "iloc") else None


def require_same_rows(arguments: Mapping[str, Any]) -> Any:
    """Refuse arguments whose row labels differ, and give the labels of the first that has any.

    The keys name the arguments in a message: "the data", "`weights`". Lengths are left to the caller.
    """
    for name, given in arguments.items():
        refuse_partitioned(given, name[:1].upper() + name[1:])
    return common_index({name: row_labels(given) for name, given in arguments.items()})


def row_values(given: Any, name: str, *tables: Any) -> Any:
    """Read the argument `name`: a value for each row of `tables`, or the name of a column of the first.

    `tables` are whatever has those rows: a table, or X and y. None passes, and loose values pass as given.
    """
    if not isinstance(given, str):
        for table in tables if given is not None else ():
            require_same_rows({"the data": table, f"`{name}`": given})
        return given
    if (frame := read_table(tables[0])) is None:
        raise DiglotError(f"`{name}` names the column `{given}`, but the data is not a data frame.")
    return frame.exactly(given)


def row_numbers(given: Any, name: str, *tables: Any, rows: int | None = None) -> Vector | None:
    """Read an argument with a number for each row, as `row_values` does. `rows` is how many there are."""
    if given is None:
        return None
    label = given if isinstance(given, str) else name
    numbers = as_frame({label: row_values(given, name, *tables)}).numbers(label)
    if rows is not None and len(numbers) != rows:
        raise DiglotError(
            f"`{name}` has {counted(len(numbers), 'value')}, but the data has {counted(rows, 'row')}."
        )
    return numbers


def row_options(owner: Callable[..., Any], options: Mapping[str, Any], *tables: Any) -> dict[str, Any]:
    """Read those `options` of a model or a method that have a value for each row of `tables`.

    They are a method's `weights`, and those that a model lists as its `row_options`. Any `Labels` must be in
    the rows' order too.
    """
    read, by_row = dict(options), getattr(owner, "row_options", ["weights"])
    for name, hint in option_types(getattr(owner, "__func__", owner)).items():
        given = options.get(name)
        if Labels in get_args(hint):
            if hasattr(given, "iloc"):
                read[name] = checked_option(name, row_values(given, name, *tables), Labels)
        elif name in by_row and (isinstance(given, str) or row_labels(given) is not None):
            read[name] = row_numbers(given, name, *tables)
    return read


def with_sequences(data: Data, given: Any, table: Any) -> Data:
    """Read the argument `sequence`. Sequences are numbered from 0, in order of first appearance."""
    if given is None:
        return data
    column = read_exactly(values := row_values(given, "sequence", table), "sequence")
    codes = checked_option("sequence", column.values if isinstance(column, Times) else column, Labels).codes
    if len(codes) != len(data) or (codes < 0).any():
        raise DiglotError(
            f"`sequence` needs an id for each of the {counted(len(data), 'row')}, and none missing."
        )
    numbers = by_first_appearance(codes)
    ids = take(column, np.unique(numbers, return_index=True)[1])
    if isinstance(ids, Times):
        ids = ids.as_numpy()
    elif isinstance(ids, np.ndarray):
        whole = as_frame(table).holds_integers(given) if isinstance(given, str) else holds_integers(values)
        ids = ids.astype(np.int64) if whole else ids
    return replace(data, sequence=numbers, sequence_ids=ids)


def own_labels(given: Labels) -> Labels:
    """Copy labels for a model to keep as an option, without the levels that no row has."""
    used = np.unique(given.codes[given.codes >= 0])
    codes = np.where(given.codes < 0, -1, used.searchsorted(given.codes))
    return Labels(codes, given.classes.subset(used.tolist()))
