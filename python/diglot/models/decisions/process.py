"""A Markov decision process, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.objects import Object, public
from ...messages import DiglotError, counted
from ...numeric.arrays import Indices, Mask, Matrix, Vector
from ...output.figure import Figure
from ...output.report import Report, facts
from ...output.values import Named, NamedMatrix, Table
from ...tags import stored
from .names import Names
from .plots import state_panel

Arrays = tuple[Indices, Indices, Vector, Matrix, float]


@dataclass(frozen=True, kw_only=True)
class Process(Object):
    """What a decision process has, whether or not its states can be observed."""

    state_names: Names
    action_names: Names
    expected_rewards: Matrix  # (states, actions); -inf where the action is not allowed
    discount: float

    @property
    def states(self) -> Indices:
        return self.state_names.labels

    @property
    def actions(self) -> Indices:
        return self.action_names.labels

    @property
    def allowed(self) -> Mask:
        return np.isfinite(self.expected_rewards)

    def by_action(self, table: Matrix) -> NamedMatrix:
        """Name a number for each state and action. It is missing where the action is not allowed."""
        return Named(np.where(self.allowed, table, np.nan), self.state_names.labels, self.action_names.labels)

    @property
    def rewards(self) -> NamedMatrix:
        """The expected reward of each action in each state."""
        return self.by_action(self.expected_rewards)


@stored("mdp")
@dataclass(frozen=True, kw_only=True)
class MDP(Process):
    """A Markov decision process, from `mdp` or `grid_world`.

    Attributes: states, actions, rewards (expected, by state and action), terminal, discount and horizon.
    """

    # The transitions are a CSR matrix with the row `state * actions + action`. Column s goes on to state s,
    # and column `states + s` ends the episode there. So a vector of values has zeros in its second half.
    starts: Indices
    targets: Indices
    probabilities: Vector
    transition_rewards: Vector | None = None  # beside `targets`, if they depend on the next state
    start: Vector | None = None  # where episodes begin; by default, any state that is not terminal
    horizon: int | None = None
    cells: Indices | None = None  # (states, 2): the row and column of each state of a grid world

    title = "Markov decision process"
    exposed = ("states", "actions", "rewards", "terminal", "discount", "horizon")

    def validate(self) -> None:
        states, actions = len(self.state_names), len(self.action_names)
        starts, targets, rewards = self.starts, self.targets, self.expected_rewards
        by_entry = [each for each in (self.probabilities, self.transition_rewards) if each is not None]
        if not (
            states * actions > 0
            and rewards.shape == (states, actions)
            and starts.shape == (states * actions + 1,)
            and starts.dtype == targets.dtype == np.int32
            and starts[0] == 0
            and all(each.shape == (starts[-1],) for each in (targets, *by_entry))
            and (np.diff(starts) >= self.allowed.ravel()).all()
            and self.allowed.any(axis=1).all()
            and 0 <= targets.min() <= targets.max() < 2 * states
            and (self.start is None or self.start.shape == (states,))
            and (self.cells is None or (self.cells.shape == (states, 2) and self.cells.min() >= 0))
            and 0 <= self.discount <= 1
        ):
            raise DiglotError("Its transitions and rewards do not match its states and actions.")

    @property
    def arrays(self) -> Arrays:
        """The first arguments of the kernels."""
        return self.starts, self.targets, self.probabilities, self.expected_rewards, self.discount

    @property
    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        shape = (self.expected_rewards.size, 2 * len(self.state_names))
        return csr_array((self.probabilities, self.targets, self.starts), shape)

    @cached_property
    def is_terminal(self) -> Mask:
        """Which states end the episode where it is, whatever the action."""
        states = len(self.state_names)
        own = np.arange(states, 2 * states, dtype=np.int32)[:, None]
        firsts = self.targets.take(self.starts[:-1], mode="clip").reshape(states, -1)
        alone = np.diff(self.starts).reshape(states, -1) == 1
        return (alone & (firsts == own) | ~self.allowed).all(axis=1)

    @property
    def start_probabilities(self) -> Vector:
        if self.start is not None:
            return self.start
        live = ~self.is_terminal | self.is_terminal.all()
        return live / live.sum()

    def action_values(self, values: Vector) -> Matrix:
        """Give the value of each action, when the next state has these `values`."""
        q = (self.matrix @ np.append(values, np.zeros(len(values)))).reshape(len(values), -1)
        q *= self.discount
        q += self.expected_rewards
        return q

    @property
    def terminal(self) -> Indices:
        return self.states[self.is_terminal]

    def describe(self) -> Report:
        lines: dict[str, float | str] = {
            "states": f"{len(self.state_names):,}, of which {self.is_terminal.sum():,} terminal",
            "actions": self.action_names.listed(),
            "discount": self.discount,
        }
        if self.horizon is not None:
            lines["horizon"] = counted(self.horizon, "step")
        return Report([f"{self.title} with {counted(len(self.targets), 'transition')}", facts(**lines)])

    def tidy(self) -> Table:
        """A row for each transition, in the form that `mdp` reads."""
        rows = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        own = self.transition_rewards
        return Table(
            {
                "state": self.states[rows // len(self.action_names)],
                "action": self.actions[rows % len(self.action_names)],
                "next_state": self.states[self.targets % len(self.state_names)],
                "probability": self.probabilities,
                "reward": self.expected_rewards.ravel()[rows] if own is None else own,
                "terminated": self.targets >= len(self.state_names),
            }
        )

    def statistics(self) -> dict[str, Any]:
        return {"states": len(self.state_names), "actions": len(self.action_names), "discount": self.discount}

    @public
    def figure(self) -> Figure:
        """Draw the best reward that each state offers."""
        return Figure(
            [state_panel(self.state_names, self.cells, self.expected_rewards.max(axis=1), "Reward")]
        )
