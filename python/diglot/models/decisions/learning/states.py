"""How a learner sees an environment's states: by name, as cells of a grid, or as standardised numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....messages import DiglotError, counted
from ....numeric.arrays import Indices, Matrix, Vector
from ....tables.arrays import numbers_by_name
from ....tags import stored

MOST_CELLS = 10**7


@stored("continuous_states")
@dataclass(frozen=True)
class ContinuousStates:
    """The spread of each coordinate of the state, as found by acting at random."""

    mean: Vector
    sd: Vector
    low: Vector
    high: Vector
    bins: int = 0  # along each coordinate, for a learner that needs a table

    @classmethod
    def of(cls, seen: Matrix, bins: int) -> "ContinuousStates":
        if bins and bins ** seen.shape[1] > MOST_CELLS:
            raise DiglotError(
                f"{bins} `bins` for each of {counted(seen.shape[1], 'coordinate')} make over {MOST_CELLS:,} "
                "cells. Use fewer, or `policy_search`."
            )
        sd = seen.std(axis=0)
        return cls(seen.mean(axis=0), np.where(sd > 0, sd, 1), seen.min(axis=0), seen.max(axis=0), bins)

    def validate(self) -> None:
        shapes = {each.shape for each in (self.mean, self.sd, self.low, self.high)}
        if (
            shapes != {(self.mean.size or 1,)}
            or not 0 <= self.bins <= MOST_CELLS ** (1 / self.mean.size) + 1e-9
        ):
            raise DiglotError("The coordinates of its states do not match.")

    @cached_property
    def _grid(self) -> tuple[Vector, Vector]:
        """The cells in a unit of each coordinate, and the weight of each in a cell's number."""
        widths = np.where(self.high > self.low, self.high - self.low, 1)
        return self.bins / widths, np.float_power(self.bins, np.arange(len(widths)))

    def cells(self, states: Vector | Matrix) -> Indices:
        """Number the cell of a state, or of each row. The outer cells reach to infinity."""
        density, weights = self._grid
        places = np.fmin(np.fmax((states - self.low) * density, 0), self.bins - 1)
        return (np.floor(places) @ weights).astype(np.intp)

    def features(self, states: Matrix) -> Matrix:
        return np.column_stack([np.ones(len(states)), (states - self.mean) / self.sd])

    def in_own_units(self, weights: Matrix) -> Matrix:
        """Turn weights on `features`, with a column for each action, into rows of weights on [1, state]."""
        slopes = weights[1:] / self.sd[:, None]
        return np.ascontiguousarray(np.vstack([weights[0] - self.mean @ slopes, slopes]).T)

    def read(self, given: Any) -> Matrix:
        """Read one state from a user, or a row for each of several."""
        names = [f"state_{number + 1}" for number in range(len(self.mean))]  # as `simulate` has them
        named = numbers_by_name(given, "states", only=names)
        states, columns = named.values, list(named.columns or ())
        if set(columns) == set(names):
            states = states[..., list(map(columns.index, names))]
        states = states.reshape(-1, 1) if len(self.mean) == 1 and states.ndim == 1 else np.atleast_2d(states)
        if states.shape[1:] != self.mean.shape or not np.isfinite(states).all():
            raise DiglotError(f"Each state needs {counted(len(self.mean), 'finite number')}.")
        return states
