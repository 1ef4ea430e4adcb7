"""Discrete distributions: a joint table with the sum and product rules, and Bayes' rule."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Array, Vector
from ...output.report import Report, grid
from ...output.values import Named, Table
from .variables import positions, remaining, require_distinct


def level_name(level: Any) -> str:
    """As R prints it, so that True finds "TRUE" and 4.0 finds "4"."""
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


@dataclass(frozen=True)
class Joint:
    probabilities: Array  # an axis for each variable; sums to 1
    levels: dict[str, tuple[str, ...]]

    def marginal(self, variables: tuple[str, ...]) -> "Joint":
        kept = positions(variables, list(self.levels))
        summed = np.einsum(self.probabilities, range(len(self.levels)), kept)
        return Joint(summed, {name: self.levels[name] for name in variables})

    def conditional(self, given: dict[str, Any]) -> "Joint":
        given = {name: level_name(level) for name, level in given.items()}
        names = list(self.levels)
        free = [names[j] for j in remaining(positions(list(given), names), names)]
        for name, level in given.items():
            if level not in self.levels[name]:
                raise DiglotError(f"`{name}` has no level `{level}`. It has {listed(self.levels[name])}.")
        at = tuple(self.levels[name].index(given[name]) if name in given else slice(None) for name in names)
        part = self.probabilities[at]
        if not part.any():
            raise DiglotError(f"The given values of {listed(given)} have probability 0, so nothing follows.")
        return Joint(part / part.sum(), {name: self.levels[name] for name in free})

    def describe(self) -> Report:
        """The last variable runs across the page, and the combinations of the others down it."""
        *down, across = self.levels
        rows = [", ".join(levels) for levels in itertools.product(*(self.levels[name] for name in down))]
        table = Named(self.probabilities.reshape(len(rows), -1), rows, self.levels[across])
        layout = f": {', '.join(down)} down, {across} across" if down else ""
        return Report([grid(f"P({', '.join(self.levels)}){layout}", table)])


def _shares(name: str, weights: Array) -> Array:
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise DiglotError(f"`{name}` must hold finite numbers that are zero or more, and not all zero.")
    scaled = weights / weights.max()
    return scaled / scaled.sum()


def require_cells(shape: tuple[int, ...]) -> None:
    if (cells := math.prod(shape)) > 10**7 or len(shape) > 32:
        raise DiglotError(
            f"The table would have {cells:,} cells in {counted(len(shape), 'variable')}, and the limits are "
            "10,000,000 and 32. Use fewer variables, or group their levels."
        )


def joint(table: Array, levels: dict[str, tuple[str, ...]]) -> Joint:
    """From probabilities or counts, which are scaled to sum to 1."""
    shape = tuple(map(len, levels.values()))
    require_cells(shape)
    if table.shape != shape:
        raise DiglotError(
            f"The table is {' by '.join(map(str, table.shape))}, so it needs "
            f"{counted(table.ndim, 'named variable')} with that many levels. It has "
            f"{listed(f'{name}: {len(own)}' for name, own in levels.items()) or 'none'}."
        )
    for name, own in levels.items():
        require_distinct(own, f"levels of `{name}`")
    return Joint(_shares("table", table), levels)


def bayes_rule(prior: dict[str, Vector] | Vector, likelihood: dict[str, Vector] | Vector) -> Table:
    """The posterior of each hypothesis, with the working. Where both have names, they are matched."""
    named = [values for values in (prior, likelihood) if isinstance(values, dict)]
    names = list(named[0]) if named else None
    if named and set(named[0]) != set(named[-1]):
        raise DiglotError(f"`prior` names {listed(named[0])}, but `likelihood` names {listed(named[-1])}.")
    before, chance = (
        np.array([x for name in names or () for x in values[name].flat])
        if isinstance(values, dict)
        else values
        for values in (prior, likelihood)
    )
    if before.ndim != 1 or before.shape != chance.shape:
        raise DiglotError(
            f"`prior` and `likelihood` need one value for each hypothesis, "
            f"but have {before.size} and {chance.size}."
        )
    before = _shares("prior", before)
    relative = before * _shares("likelihood", chance)  # does not underflow when every likelihood is tiny
    if not relative.any():
        raise DiglotError("The evidence is impossible under every hypothesis that has a prior above zero.")
    columns = {
        "prior": before,
        "likelihood": chance,
        "joint": before * chance,
        "posterior": relative / relative.sum(),
    }
    return Table({**columns}, names)
