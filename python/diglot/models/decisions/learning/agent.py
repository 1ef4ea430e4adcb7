"""What a learner ends with: a score for each action in each state, and its learning curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ....core.objects import Object, public
from ....core.seeds import chosen_seed
from ....messages import DiglotError, counted, warn
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....output.arrays import Seeded
from ....output.figure import Figure
from ....output.numbers import format_number
from ....output.report import Grid, Report, facts, grid
from ....output.values import Named, NamedMatrix, NamedVector, Table
from ....tables.frames import as_frame, is_frame
from ....tags import stored
from ..episodes import DEFAULT_MAX_STEPS, require_steps, sampled_episodes
from ..names import Names, as_labels
from ..plots import learning_panel, state_panel
from ..process import MDP
from ..solution import first_states, policy_figure
from .environments import StateIndex, environment_of, stepped_episodes
from .states import ContinuousStates

_RECENT = 100  # episodes


@stored("agent")
@dataclass(frozen=True, kw_only=True)
class Agent(Object):
    """A policy that was learned from experience. It takes the action with the best score.

    Attributes: policy, where states are discrete; q and values, from `q_learning`; weights, of a linear
    policy; history (each episode's total reward and length), method, steps and seed.
    """

    method: str
    action_names: Names
    state_names: Names | None = None
    continuous: ContinuousStates | None = None
    # A row for each state or cell, with -inf for a forbidden action; or for each feature of a linear policy.
    scores: Matrix
    are_values: bool  # whether the scores estimate each action's value
    returns: Vector
    lengths: Indices
    steps: int
    discount: float
    seed: int
    process: MDP | None = None
    environment: str | None = None  # Gymnasium's id, if that alone makes it
    coordinates: tuple[str, ...] = ()  # the names of a state's parts, if the environment gave any

    title = "Learned policy"
    exposed = ("policy", "values", "q", "weights", "history", "method", "steps", "seed")

    def validate(self) -> None:
        rows, process = len(self.state_names or ()), self.process
        if self.continuous is not None:
            self.continuous.validate()
            size = len(self.continuous.mean)
            rows = self.continuous.bins**size if self.continuous.bins else size + 1
        if process is not None:
            process.validate()
        if not (
            (self.state_names is None) != (self.continuous is None)
            and self.scores.shape == (rows or 1, len(self.action_names) or 1)
            and self.returns.shape == self.lengths.shape == (self.returns.size,)
            and (process is None or np.array_equal(np.isfinite(self.scores), process.allowed))
            and (self.scores < np.inf).all()
            and ":" not in (self.environment or "")  # Gymnasium would import the module before it
        ):
            raise DiglotError("Its scores do not match its states and actions.")

    @property
    def policy(self) -> NamedVector | None:
        """The action to take in each state."""
        names = self.state_names
        return None if names is None else names.name(self.action_names.labels[self.scores.argmax(axis=1)])

    @property
    def values(self) -> NamedVector | None:
        """The estimate of each state's value."""
        return (
            self.state_names.name(self.scores.max(axis=1)) if self.state_names and self.are_values else None
        )

    @property
    def q(self) -> NamedMatrix | None:
        """The estimate of each action's value in each state."""
        if not self.are_values:
            return None
        rows = None if self.state_names is None else self.state_names.labels
        return Named(np.where(np.isfinite(self.scores), self.scores, np.nan), rows, self.action_names.labels)

    @property
    def weights(self) -> NamedMatrix | None:
        """A linear policy's score for each action (rows): an intercept, and a slope for each coordinate."""
        if self.continuous is None or self.continuous.bins:
            return None
        names = ["(Intercept)", *(f"state_{number}" for number in range(1, len(self.scores)))]
        return Named(self.continuous.in_own_units(self.scores), self.action_names.labels, names)

    @property
    def history(self) -> Table:
        """The learning curve: the total reward and the length of each episode, exploration included."""
        return Table(
            {"episode": np.arange(1, len(self.returns) + 1), "reward": self.returns, "steps": self.lengths}
        )

    def _choices(self, states: Array) -> Indices:
        """Choose for encoded states. One that was never seen gets the first action."""
        if self.continuous is None:
            seen = (states >= 0) & (states < len(self.scores))
            return np.where(seen, self.scores[np.where(seen, states, 0)].argmax(axis=1), 0)
        if self.continuous.bins:
            return self.scores[self.continuous.cells(states)].argmax(axis=1)
        return (self.continuous.features(states) @ self.scores).argmax(axis=1)

    def policy_for(self, states: Names) -> Named:
        return states.name(self.predict(states.labels))

    def _in_order(self, states: Any) -> Any:
        """Turn a dict, a list of them or a table, if it names the coordinates, into each state's parts."""
        if isinstance(states, Mapping) and not any(map(np.ndim, states.values())):
            states = [states]
        if not is_frame(states) or set(self.coordinates).isdisjoint((frame := as_frame(states)).names):
            return states
        frame.require(self.coordinates)
        return list(zip(*(as_labels(frame.exactly(name)) for name in self.coordinates), strict=True))

    @public
    def predict(self, states: Any) -> Array:
        """The action for each of these states: names, or if they are continuous, rows of numbers."""
        states = self._in_order(states) if self.coordinates else states
        if self.continuous is not None:
            return self.action_names.labels[self._choices(self.continuous.read(states))]
        assert self.state_names is not None
        if self.process is not None or not self.state_names.values:
            return self.action_names.labels[self._choices(self.state_names.places(states, "states"))]
        places = np.array([self.state_names.place(label) for label in as_labels(states)], np.intp)
        if unseen := int((places < 0).sum()):
            warn(f"Learning never reached {unseen:,} of these states, so the first action is given there.")
        return self.action_names.labels[self._choices(places)]

    @public
    def simulate(
        self, episodes: int = 1, seed: int | None = None, process: Any = None, max_steps: int | None = None
    ) -> Seeded:
        """Follow the policy, and give a row for each step. `discounted` sums to an episode's return.

        process: Where to act, in any form that learning takes. By default where the agent learned, if that
            was an `mdp` or an environment that its id alone makes.
        max_steps: Where an episode is cut short. By default the environment's own limit, or else 1,000.
        """
        require_steps(episodes, max_steps)
        seed = chosen_seed(seed)
        if (process := (self.process or self.environment) if process is None else process) is None:
            raise DiglotError("The agent does not hold its environment, so pass that as `process`.")
        if isinstance(process, MDP):
            choices = process.action_names.places(self.predict(process.states), "process")
            if not process.allowed[np.arange(len(choices)), choices].all():
                raise DiglotError("The agent takes an action that this process does not allow.")
            steps = max_steps or process.horizon or DEFAULT_MAX_STEPS
            found = sampled_episodes(process, choices[None], episodes, steps, np.random.default_rng(seed))
            return Seeded(found.table(process.states, process.actions, self.discount), seed)
        environment, index = environment_of(process, seed), StateIndex(self.state_names, closed=False)
        environment.coordinates = self.coordinates
        own = environment.actions.places(self.action_names.labels, "process")
        found = stepped_episodes(
            environment,
            index
            if self.continuous is None
            else lambda state: self.continuous.read(environment.vector(state))[0],  # type: ignore[union-attr]
            lambda state: int(own[self._choices(np.array([state]))[0]]),
            episodes,
            max_steps or environment.max_steps,
        )
        states = index.names().labels if self.continuous is None else None
        return Seeded(found.table(states, environment.actions.labels, self.discount), seed)

    def describe(self) -> Report:
        recent = self.returns[-_RECENT:]
        lines = facts(
            method=self.method,
            experience=f"{counted(self.steps, 'step')}, in {counted(len(self.returns), 'finished episode')}",
            recent_reward=f"{format_number(recent.mean(), 4)}, the mean of the last {len(recent)}"
            if len(recent)
            else "none",
        )
        blocks: list[str | Grid] = [f"{self.title}\n{lines}"]
        if self.state_names is not None:
            columns = {"value": self.values, "action": self.policy}
            blocks.append(
                first_states({name: each.values for name, each in columns.items() if each}, self.state_names)
            )
        elif (weights := self.weights) is not None:
            blocks.append(
                grid(
                    "Scores of the actions:",
                    Named(weights.values, list(map(str, self.action_names.labels)), weights.columns),
                )
            )
        return Report(blocks, self.statistics())

    def tidy(self) -> Table:
        """A row for each episode of learning."""
        return self.history

    def statistics(self) -> dict[str, Any]:
        recent = float(self.returns[-_RECENT:].mean()) if len(self.returns) else None
        return {"steps": self.steps, "episodes": len(self.returns), "reward": recent}

    @public
    def figure(self, which: tuple[Literal["history", "values"], ...] = ("history",)) -> Figure:
        """Draw the "history" of learning; or each state's "values" and action, as arrows in a grid world."""
        return Figure(
            [
                self._state_panel() if each == "values" else learning_panel(self.returns)
                for each in which or ["history"]
            ]
        )

    def _state_panel(self) -> Any:
        if self.state_names is None:
            raise DiglotError('The states are continuous, so there is only the "history" to draw.')
        best, choices = self.scores.max(axis=1), self.scores.argmax(axis=1)
        label = "Estimated value" if self.are_values else "Score of the best action"
        if self.process is not None:
            return policy_figure(self.process, best, choices, label)
        return state_panel(self.state_names, None, best, label, self.action_names.labels.astype(str)[choices])
