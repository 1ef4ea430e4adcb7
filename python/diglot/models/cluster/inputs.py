"""Reading and checking the rows, as several methods of clustering do."""

from typing import Any

import numpy as np

from ...core.data import Data
from ...core.options import checked_option
from ...core.rowwise import read_table
from ...core.schema import Schema
from ...messages import DiglotError, counted
from ...numeric.sparse import canonical, is_sparse
from ...output.values import Labels, Named
from ...tables.columns import Times
from ...tables.frames import Frame
from ..neighbours.metrics import refuse_sparse_distances


def read_rows(given: Any, without: str | None = None, distances: bool = False) -> Data:
    """Read a table or a matrix that is given to a function. Labels become their levels' positions."""
    if (frame := read_table(given)) is not None:
        data = _coded(frame, tuple(name for name in frame.names if name != without))
    else:
        X = given.values if isinstance(given, Named) else given
        if is_sparse(X):
            if distances:
                refuse_sparse_distances()
            X = Data(Schema(()), canonical(X)).dense().X
        X = checked_option("data", X, Named).values
        X = X[:, None] if X.ndim == 1 else X
        data = Data(Schema(tuple(f"x{j + 1}" for j in range(X.shape[-1]))), X)
        if isinstance(given, Named) and given.columns:
            data = Data(Schema(tuple(given.columns)), X)
    if data.X.ndim != 2 or not data.X.size:
        raise DiglotError("The data must be a table or a matrix, with at least one row and one column.")
    data.missing_rows()  # refuses infinite values
    return data


def _coded(frame: Frame, names: tuple[str, ...]) -> Data:
    X, columns = np.empty((len(frame), len(names))), [frame[name] for name in names]
    for j, column in enumerate(columns):
        if isinstance(column, Labels):
            X[:, j] = np.where(column.codes < 0, np.nan, column.codes)
        else:
            X[:, j] = column.values if isinstance(column, Times) else frame.numbers(names[j])
    levels = tuple(column.classes if isinstance(column, Labels) else None for column in columns)
    factors = {j: each for j, each in enumerate(levels) if each is not None}
    schema = Schema(
        names, terms=names, assign=tuple(range(len(names))), levels=levels,
        factor_terms=tuple(factors), factor_levels=tuple(factors.values()),
    )  # fmt: skip
    return Data(schema, X)


def require_rows(k: int, rows: int, noun: str = "row") -> None:
    """Refuse more clusters than there are rows."""
    if k > rows:
        raise DiglotError(
            f"`k` is {k:,}, but the data has only {counted(rows, noun)}. Choose `k` from 1 to {rows:,}."
        )


def require_room(what: str, rows: int, distances: int, instead: str) -> None:
    """Refuse to hold more distances than there is free memory for."""
    from psutil import virtual_memory

    if 8 * distances > (free := virtual_memory().available):
        raise DiglotError(
            f"{what} for {rows:,} rows needs {8e-9 * distances:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free. {instead}"
        )
