"""The parameters of a hidden Markov model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....messages import DiglotError, counted, listed
from ....numeric.arrays import Indices, Matrix, Vector
from ....output.values import Classes, Labels
from ....tags import stored
from .emissions import Emissions, are_probabilities

MOST_STATES = 2000
_MOST_CELLS = 5 * 10**8


@stored("markov_chain")
@dataclass(frozen=True)
class Chain:
    initial: Vector  # of the state at the first step
    transitions: Matrix  # (from, to)
    emissions: Emissions
    names: tuple[str, ...] | None = None  # of the states, unless they are numbered from 1
    columns: tuple[str, ...] | None = None  # unless they go by position

    def validate(self) -> None:
        k = self.initial.size
        if not (
            are_probabilities(self.initial, (k,))
            and are_probabilities(self.transitions, (k, k))
            and self.emissions.is_sound()
            and self.emissions.shape == (k, len(self.column_names))
            and len(self.states) == k
            and self.column_names
        ):
            raise DiglotError("Its states, transitions and emissions do not match.")

    @property
    def k(self) -> int:
        return len(self.initial)

    @property
    def states(self) -> Classes:
        if self.names is not None:
            return Classes(self.names, self.names, "factor")
        numbers = tuple(range(1, self.k + 1))
        return Classes(tuple(map(str, numbers)), numbers, "plain")

    @property
    def column_names(self) -> tuple[str, ...]:
        p = self.emissions.shape[1]
        return self.columns or (("x",) if p == 1 else tuple(f"x{j + 1}" for j in range(p)))

    def reordered(self, states: Indices) -> Self:
        emissions = self.emissions.take(states, np.arange(self.emissions.shape[1]))
        transitions = self.transitions[np.ix_(states, states)]
        return replace(self, initial=self.initial[states], transitions=transitions, emissions=emissions)

    def for_columns(self, columns: tuple[str, ...]) -> Self:
        """Match the data's columns: by name if the parameters have names, and otherwise by position."""
        if len(columns) != len(self.column_names) or set(self.columns or columns) != set(columns):
            own = listed(self.columns) if self.columns else counted(len(self.column_names), "column")
            raise DiglotError(f"The parameters are for {own}, but the data has {listed(columns)}.")
        order = np.array([(self.columns or columns).index(name) for name in columns])
        return replace(self, emissions=self.emissions.take(np.arange(self.k), order), columns=columns)


def require_room(rows: int, k: int) -> None:
    if rows * k > _MOST_CELLS:
        raise DiglotError(
            f"{counted(rows, 'row')} of {counted(k, 'state')} make {rows * k:,} probabilities, and the limit "
            f"is {_MOST_CELLS:,}. Use fewer states, or fewer sequences at a time."
        )


def state_codes(name: str, given: Labels, states: Classes, rows: int) -> Indices:
    """Find the labels of the option `name` among the states. -1 is missing."""
    if given.codes.shape != (rows,):
        raise DiglotError(
            f"`{name}` has {counted(given.codes.size, 'label')}, but there are {counted(rows, 'row')}."
        )
    if strange := [label for label in given.classes.names if label not in states.names]:
        raise DiglotError(f"`{name}` has {listed(strange)}, but the states are {listed(states.names)}.")
    return np.array([*map(states.names.index, given.classes.names), -1])[given.codes]
