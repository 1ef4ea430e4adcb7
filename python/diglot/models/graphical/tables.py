"""Reading tables that are given by hand, in any of their forms, and matching their levels by name."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.options import checked_option
from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Array
from ...output.arrays import Crosstab
from ...output.values import Classes, Labels, Named
from ...tables.arrays import require_cells
from ...tables.indexes import are_positions, refuse_ambiguous_positions
from .variables import classes_of


@dataclass(frozen=True)
class GivenTable:
    what: str  # begins a message about it
    variables: tuple[str, ...]
    values: Array
    levels: tuple[Classes | None, ...]  # of each axis that names them
    frame: Any = None  # if it came as a data frame whose axes have no names of their own

    def offer_levels(self, known: dict[str, Classes], *variables: str) -> None:
        """Record the levels that the table names, for those of these variables that have none yet."""
        for name, own in zip(self.variables, self.levels, strict=True):
            if own is not None and name in variables:
                known.setdefault(name, own)

    def in_order(self, known: Mapping[str, Classes]) -> Array:
        """Give the values with each axis in the order of its variable's levels."""
        values = self.values
        for axis, (name, own) in enumerate(zip(self.variables, self.levels, strict=True)):
            if name not in known:
                raise DiglotError(f"Nothing names the levels of `{name}`. Give them in `levels`.")
            wanted = known[name].names
            if values.shape[axis] != len(wanted) or (own is not None and set(own.names) != set(wanted)):
                has = listed(own.names) if own else counted(values.shape[axis], "level")
                raise DiglotError(f"{self.what} has {has} for `{name}`, whose levels are {listed(wanted)}.")
            if own is not None:
                values = values.take(list(map(own.names.index, wanted)), axis)
        refuse_ambiguous_positions(self.frame, self.what, *(known[name].names for name in self.variables))
        return values


def given_levels(levels: Any, variables: Sequence[str]) -> dict[str, Classes]:
    """Read the argument `levels`: each variable's by name, or one list for all."""
    if levels is None:
        return {}
    named = levels if isinstance(levels, Mapping) else dict.fromkeys(variables, levels)
    if unknown := [name for name in named if name not in variables]:
        raise DiglotError(
            f"`levels` names {listed(unknown)}, but the discrete variables are {listed(variables)}."
        )
    return {name: classes_of(level_list(own), name) for name, own in named.items()}


def level_list(levels: Any) -> list[Any]:
    if isinstance(levels, Labels):
        return [levels.classes.values[code] for code in levels.codes]
    return list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]


def order_of(name: str, given: Sequence[str] | None, wanted: Sequence[str], noun: str) -> list[int]:
    """Give the positions that put values with the names `given`, or with none, in the order `wanted`."""
    if given is not None and sorted(given) != sorted(wanted):
        raise DiglotError(f"`{name}` names {listed(given)}, but the {noun} are {listed(wanted)}.")
    return [list(given or wanted).index(each) for each in wanted]


def has_named_axes(table: Any) -> bool:
    return hasattr(table, "iloc") and all(None not in axis.names for axis in table.axes)


def named_axes(table: Any) -> Crosstab | None:
    """Read a table whose axes are named for their variables: R's, or pandas' with named indexes."""
    if isinstance(table, Crosstab):
        return table
    if not has_named_axes(table):
        return None
    series = table if table.ndim == 1 else table.stack(table.columns.names, future_stack=True)
    if not series.index.is_unique:
        raise DiglotError(
            f"The table of {listed(series.index.names)} has a combination of levels more than once."
        )
    values, levels = _from_dicts(series.to_dict(), "The table", series.index.nlevels)
    return Crosstab(values, dict(zip(map(str, series.index.names), levels, strict=True)))


def read_table(table: Any, what: str, variables: Sequence[str], own_last: bool = False) -> GivenTable:
    """Read a table with an axis for each variable. Axes go by name if they have names, and else in order.

    Dicts are nested by variable, or have tuples as keys. With `own_last`, their innermost level is the first
    variable's: the distribution of a node, for each configuration of its parents.
    """
    labels: Sequence[Any]
    if (named := named_axes(table)) is not None:
        if set(named.levels) != set(variables):
            raise DiglotError(f"{what} has the axes {listed(named.levels)}, but needs {listed(variables)}.")
        values = named.values.transpose(list(map(list(named.levels).index, variables)))
        labels = [named.levels[name] for name in variables]
    elif isinstance(table, Mapping):
        values, labels = _from_dicts(table, what, len(variables))
        if own_last and values.ndim == len(variables):
            values, labels = np.moveaxis(values, -1, 0), [labels[-1], *labels[:-1]]
    else:
        numbers = checked_option(what.partition("`")[2].strip("`") or "table", table, Named)
        values, labels = numbers.values, [numbers.rows, numbers.columns, *[None] * len(variables)]
    if values.ndim != len(variables):
        raise DiglotError(f"{what} needs an axis for each of {listed(variables)}, but has {values.ndim}.")
    levels = (
        None if own is None else classes_of(own, name) for name, own in zip(variables, labels, strict=False)
    )
    frame = table if named is None and values.ndim == 2 else None
    return GivenTable(what, tuple(variables), np.asarray(values, np.float64), tuple(levels), frame)


def _from_dicts(table: Mapping[Any, Any], what: str, count: int) -> tuple[Array, list[Any]]:
    def leaves(part: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if hasattr(part, "iloc") and not all(map(are_positions, part.axes)):
            part = part.to_dict() if part.ndim == 1 else part.to_dict("index")
        if isinstance(part, Mapping) and len(keys) < count:
            for key, inner in part.items():
                yield from leaves(inner, (*keys, *(key if isinstance(key, tuple) else [key])))
        else:
            yield keys, part

    cells = dict(leaves(table, ()))
    axes = [list(dict.fromkeys(keys)) for keys in zip(*cells, strict=False)]
    require_cells(tuple(map(len, axes)))
    if absent := [keys for keys in itertools.product(*axes) if keys not in cells]:
        raise DiglotError(
            f"{what} has nothing for {listed((', '.join(map(str, keys)) for keys in absent), 3)}."
        )
    try:
        values = np.array([cells[keys] for keys in itertools.product(*axes)], np.float64)
    except (TypeError, ValueError):
        raise DiglotError(
            f"{what} must hold numbers, and equally many for each combination of levels."
        ) from None
    return values.reshape(*map(len, axes), *values.shape[1:]), [*axes, *[None] * (values.ndim - 1)]
