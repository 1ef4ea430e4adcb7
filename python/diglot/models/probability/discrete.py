"""Discrete distributions: a joint table with the sum and product rules, and Bayes' rule."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.objects import Object, public
from ...core.options import checked_option
from ...messages import DiglotError, counted, listed
from ...numeric.arrays import Array, Vector
from ...output.arrays import Crosstab
from ...output.figure import Bars, Figure, Panel
from ...output.report import Report, grid
from ...output.values import Named, Table
from ...tables.arrays import cross_tabulate, level_name, require_cells
from ...tags import stored
from .factors import Factor
from .variables import positions, remaining, require_distinct


@stored("joint_table")
@dataclass(frozen=True, kw_only=True)
class Joint(Object):
    """The joint distribution of some discrete variables, from `joint_table`."""

    table: Array  # an axis for each variable; sums to 1
    levels: dict[str, tuple[str, ...]]

    title = "Joint table"
    exposed = ("probabilities",)

    def validate(self) -> None:
        if not self.levels or self.table.shape != tuple(map(len, self.levels.values())):
            raise DiglotError("Its table does not match its variables.")

    @property
    def probabilities(self) -> Crosstab:
        """The probability of each combination of levels."""
        return Crosstab(self.table, self.levels)

    @property
    def factor(self) -> Factor:
        return Factor(tuple(self.levels), self.table)

    def _of(self, factor: Factor) -> "Joint":
        return Joint(table=factor.values, levels={name: self.levels[name] for name in factor.variables})

    @public
    def marginal(self, variables: tuple[str, ...]) -> "Joint":
        """The distribution of these variables alone: the sum rule."""
        positions(variables, list(self.levels))
        return self._of(self.factor.marginal(variables))

    @public
    def conditional(self, given: dict[str, Any]) -> "Joint":
        """The distribution of the other variables, given these levels: Bayes' rule."""
        given = {name: level_name(level) for name, level in given.items()}
        names = list(self.levels)
        remaining(positions(list(given), names), names)
        for name, level in given.items():
            if level not in self.levels[name]:
                raise DiglotError(f"`{name}` has no level `{level}`. It has {listed(self.levels[name])}.")
        part = self.factor.reduced({name: self.levels[name].index(level) for name, level in given.items()})
        if not part.values.any():
            raise DiglotError(f"The given values of {listed(given)} have probability 0, so nothing follows.")
        return self._of(part.normalised())

    def describe(self) -> Report:
        """The last variable runs across the page, and the combinations of the others down it."""
        *down, across = self.levels
        rows = [", ".join(levels) for levels in itertools.product(*(self.levels[name] for name in down))]
        table = Named(self.table.reshape(len(rows), -1), rows, self.levels[across])
        layout = f": {', '.join(down)} down, {across} across" if down else ""
        return Report([grid(f"P({', '.join(self.levels)}){layout}", table)])

    @public
    def tidy(self) -> Table:
        """A row for each combination of levels, with its probability."""
        cells = list(itertools.product(*self.levels.values()))
        columns = {name: [cell[axis] for cell in cells] for axis, name in enumerate(self.levels)}
        return Table({**columns, "probability": self.table.ravel()})

    @public
    def figure(self) -> Figure:
        """The marginal distribution of each variable."""
        bars = {name: Bars(levels, self.marginal((name,)).table) for name, levels in self.levels.items()}
        return Figure([Panel([layer], "Probability", title=name) for name, layer in bars.items()])


def require_weights(values: Array, what: str) -> None:
    if not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise DiglotError(f"{what} must hold finite numbers that are zero or more, and not all zero.")


def _shares(name: str, weights: Array) -> Array:
    require_weights(weights, f"`{name}`")
    scaled = weights / weights.max()
    return scaled / scaled.sum()


def joint_table(table: Any, levels: Any = None) -> Joint:
    """A joint distribution, from probabilities or counts, which are scaled to sum to 1.

    table: a data frame with a row for each observation; the result of pandas' `crosstab` or
        `value_counts`, or of R's `table`; or an array with an axis for each variable.
    levels: for an array, each variable's name and its levels.
    """
    if levels is None:
        counts = cross_tabulate(table)
        table, levels = counts.values, counts.levels
    if not isinstance(levels, Mapping) or any(np.ndim(own) != 1 for own in levels.values()):
        raise DiglotError('`levels` must list each variable\'s levels by name: {"coin": ["heads", "tails"]}.')
    table = checked_option("table", table, Array)
    levels = {str(name): tuple(map(level_name, own)) for name, own in levels.items()}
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
    return Joint(table=_shares("table", table), levels=levels)


def bayes_rule(prior: dict[str, Vector] | Vector, likelihood: dict[str, Vector] | Vector) -> Table:
    """A table of each hypothesis's prior, likelihood, joint probability and posterior.

    prior: the probability of each hypothesis, or odds, which are scaled to sum to 1.
    likelihood: the probability, or density, of the evidence under each. Names are matched.
    """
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
