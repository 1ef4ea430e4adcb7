"""Making a Markov random field from what users give: factors, or a table and its cliques."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.options import checked_option, require_range
from ....messages import DiglotError, listed
from ....numeric.arrays import Array
from ....output.values import Classes, Labels
from ....tables.arrays import cross_tabulate, level_name
from ....tables.columns import label_name
from ....tables.frames import Frame, as_column, as_frame, is_frame
from ...probability.discrete import require_weights
from ...probability.factors import Factor
from ...probability.variables import require_distinct
from ..queries import refuse_unused
from ..tables import GivenTable, given_levels, has_named_axes, named_axes, read_table
from ..variables import Variables, classes_of
from .field import MarkovField
from .loglinear import fit_field

_COUNTS = ("freq", "frequency", "count", "counts", "n")
_GROUP_SIZES = ("size", "len")  # as pandas and polars name them. Ordinary variables have these names too.


def markov_field(
    factors: Any,
    cliques: Any = None,
    levels: Any = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> MarkovField:
    """A Markov random field, from its factors; or fitted to a table, as by a converged `loglin`.

    factors: Tables of numbers, zero or more, each under its variables' names: ("A", "B") or "A:B". Or a
        list of tables whose axes have names. With `cliques`, this is instead the data: a data frame with a
        row for each observation, or counts from pandas' `crosstab` or `value_counts` or R's `table`.
    cliques: The sets of variables whose margins the fit must match, each as ("A", "B") or "A:B".
    levels: Where factors do not name them, each variable's levels, or one list for all. By default 0, 1...
    max_iter, tol: Iterative proportional fitting stops after 1,000 rounds, or when all the margins'
        probabilities are within 1e-12.
    """
    options = {"levels": levels, "max_iter": max_iter, "tol": tol}
    if cliques is None:
        refuse_unused("factors", ["levels"], options)
        return _from_factors(factors, levels)
    refuse_unused("cliques", ["max_iter", "tol"], options)
    require_range("max_iter", max_iter, at_least=1)
    require_range("tol", tol, above=0)
    return _from_counts(factors, cliques, max_iter or 1000, tol or 1e-12)


def _scope(names: Any) -> tuple[str, ...]:
    scope = (
        tuple(names.split(":"))
        if isinstance(names, str)
        else checked_option("cliques", names, tuple[str, ...])
    )
    require_distinct(scope, "variables for a clique")
    return scope


def _from_factors(factors: Any, levels: Any) -> MarkovField:
    if isinstance(factors, Mapping):
        given = [(_scope(names), table) for names, table in factors.items()]
    else:
        named = list(map(named_axes, factors)) if isinstance(factors, list | tuple) else [None]
        given = [(tuple(table.levels), table) for table in named if table is not None] * (None not in named)
    if not given:
        raise DiglotError(
            'Give `factors` under their variables\' names, such as "A:B", or as a list of tables whose '
            "axes have names. To fit a table of data, give its `cliques` too."
        )
    tables: list[GivenTable] = [
        read_table(table, f"The factor `{':'.join(scope)}`", scope) for scope, table in given
    ]
    names = list(dict.fromkeys(name for table in tables for name in table.variables))
    known = given_levels(levels, names)
    for table in tables:
        require_weights(table.values, table.what)
        table.offer_levels(known, *table.variables)
    for table in tables:
        for name, size in zip(table.variables, table.values.shape, strict=True):
            known.setdefault(name, classes_of(range(size), name))
    variables = Variables(names, [known[name] for name in names])
    merged: dict[
        tuple[int, ...], Array
    ] = {}  # factors of the same variables in the same order are multiplied
    for table in tables:
        scope = variables.positions(table.variables)
        merged[scope] = np.ascontiguousarray(table.in_order(known) * merged.get(scope, 1.0))
    return MarkovField(
        classes={name: known[name] for name in names}, scopes=tuple(merged), potentials=tuple(merged.values())
    )


def _from_counts(data: Any, cliques: Any, max_iter: int, tol: float) -> MarkovField:
    scopes = list(
        dict.fromkeys(
            map(_scope, [cliques] if isinstance(cliques, str) or not np.iterable(cliques) else cliques)
        )
    )
    used = dict.fromkeys(name for scope in scopes for name in scope)
    require_distinct(list(used), "cliques")
    if is_frame(data) and not has_named_axes(data):
        frame = as_frame(data)
        frame.require(used)
        table = cross_tabulate({name: frame[name] for name in frame.names if name in used})
        _refuse_counts([name for name in frame.names if name not in used], table.values)
        given = {name: _distinct_values(frame, name) for name in used}
    else:
        table, axes = cross_tabulate(data), getattr(data, "axes", ())
        given = {name: axis.unique(name).tolist() for axis in axes for name in axis.names}
    require_weights(table.values, "The table")
    if unknown := [name for name in used if name not in table.levels]:
        raise DiglotError(
            f"The table has no variable {listed(unknown, last='or')}. It has {listed(table.levels)}."
        )
    classes = {
        name: _typed(name, own, given.get(name, [])) for name, own in table.levels.items() if name in used
    }
    counts = Factor(tuple(table.levels), np.asarray(table.values, np.float64)).marginal(list(classes)).values
    positions = Variables(list(classes), list(classes.values())).positions
    return fit_field(classes, counts.copy(), list(map(positions, scopes)), max_iter, tol)


def _refuse_counts(unused: Sequence[str], cells: Array) -> None:
    """Refuse rows that have been counted already."""
    names = _COUNTS + _GROUP_SIZES * bool(len(unused) == 1 and cells.max() == 1)
    if counts := [name for name in unused if name.lower() in names]:
        raise DiglotError(
            f"Each row is one observation, but {listed(counts)} looks like a column of counts. "
            "Make a table of those, or leave the column out."
        )


def _distinct_values(frame: Frame, name: str) -> Sequence[Any]:
    if isinstance(column := as_column(frame[name], name), Labels):
        return column.classes.values
    return np.unique(column[~np.isnan(column)]).astype(int if frame.holds_integers(name) else float).tolist()


def _typed(name: str, levels: Sequence[str], values: Sequence[Any]) -> Classes:
    """Give a table's levels, which are text, the types that they had in the data."""
    by_name = {spelt(value): value for value in values for spelt in (level_name, label_name)}
    return classes_of((by_name.get(level, level) for level in levels), name)
