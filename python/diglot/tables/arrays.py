"""Reading users' tables as arrays with names: matrices of numbers, and cross-tabulations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..messages import DiglotError, counted, warn
from ..numeric.arrays import distinct
from ..output.arrays import Crosstab
from ..output.values import Classes, Labels, Named
from .frames import as_column, as_frame, is_frame

MOST_CELLS, MOST_AXES = 10**7, 32


def _text_labels(labels: Any) -> list[str] | None:
    """pandas' labels, unless they are mere positions."""
    return (
        list(labels)
        if labels is not None and len(labels) and all(isinstance(x, str) for x in labels)
        else None
    )


def numbers_by_name(given: Any, name: str, only: Sequence[str] | None = None) -> Named:
    """Read a vector or a matrix, with its names. A vector's are its `columns`, as if it were one row.

    Of a table that has any of the columns in `only`, the others are left unread.
    """
    if isinstance(given, Named):
        return given if given.values.ndim == 2 else Named(given.values, None, given.rows)
    if isinstance(given, Mapping) and not any(map(np.ndim, given.values())):
        kept = [key for key in given if only is None or key in only] or list(given)
        return Named(numbers_by_name([given[key] for key in kept], name).values, None, list(map(str, kept)))
    if not isinstance(given, np.ndarray) and is_frame(given):
        frame = as_frame(given)
        names = [each for each in frame.names if only is None or each in only] or list(frame.names)
        values = np.array([frame.numbers(each) for each in names]).T
        by_position = names == list(map(str, range(len(names))))
        return Named(values, frame.row_names or _text_labels(frame.index), None if by_position else names)
    try:
        values = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise DiglotError(f"`{name}` must hold only numbers.") from None
    labels = getattr(given, "index", None)
    return Named(values, None, None if callable(labels) else _text_labels(labels))


def level_name(level: Any) -> str:
    """Write a level as R prints it, so that True finds "TRUE" and 4.0 finds "4"."""
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def require_cells(shape: tuple[int, ...]) -> None:
    if (cells := math.prod(shape)) > MOST_CELLS or len(shape) > MOST_AXES:
        raise DiglotError(
            f"The table would have {cells:,} cells in {counted(len(shape), 'variable')}, and the limits are "
            f"{MOST_CELLS:,} and {MOST_AXES}. Use fewer variables, or group their levels."
        )


def cross_tabulate(given: Any) -> Crosstab:
    """Count the complete rows of a data frame; or read the counts that R or pandas has made."""
    if isinstance(given, Crosstab):
        return given
    weights, index_names = None, getattr(getattr(given, "index", None), "names", [None])
    if None not in index_names and given.ndim == 2 and None not in given.columns.names:  # pandas' crosstab
        given = given.unstack(index_names).reorder_levels([*index_names, *given.columns.names])
    if None not in index_names and given.ndim == 1:
        given, weights = given.index.to_frame(index=False), given.to_numpy(dtype=np.float64)
    if isinstance(given, np.ndarray) or not is_frame(given):
        raise DiglotError(
            "Give a data frame, counts whose every dimension has a name, or an array and its `levels`."
        )
    frame = as_frame(given)
    factors = {name: _as_factor(as_column(frame[name], name)) for name in frame.names}
    shape = tuple(len(factor.classes) for factor in factors.values())
    require_cells(shape)
    codes = np.array([factor.codes for factor in factors.values()])
    complete = (codes >= 0).all(axis=0)
    if not complete.any():
        raise DiglotError("There are no complete rows to count.")
    if not complete.all():
        warn(f"Dropped {counted(int((~complete).sum()), 'row')} with missing values.")
    cells = np.ravel_multi_index(tuple(codes[:, complete]), shape)
    counts = np.bincount(cells, None if weights is None else weights[complete], math.prod(shape))
    levels = {name: factor.classes.names for name, factor in factors.items()}
    return Crosstab(counts.reshape(shape).astype(np.float64), levels)


def _as_factor(column: Any) -> Labels:
    if isinstance(column, Labels):
        return column
    known, codes = ~np.isnan(column), np.full(len(column), -1)
    values, codes[known] = distinct(column[known])
    return Labels(codes, Classes(tuple(map(level_name, values.tolist())), tuple(values.tolist()), "factor"))
