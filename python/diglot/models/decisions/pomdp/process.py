"""A partially observable decision process, and the beliefs of one who acts in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.objects import public
from ....core.options import require_range
from ....core.seeds import chosen_seed
from ....messages import DiglotError, counted
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....output.arrays import Seeded
from ....output.figure import Figure
from ....output.report import Report, facts
from ....output.values import NamedVector, Table
from ....tags import stored
from ..assembling import pair_name
from ..episodes import MOST_STEPS, require_steps
from ..matrices import arranged, own_names, read_rewards, read_stack, read_transitions
from ..names import SUM_TOLERANCE, Names
from ..plots import state_panel
from ..process import Process

MOST_CELLS = 10**8  # in the transitions, and in the observations; both are dense
Policy = Callable[[Matrix, int], Indices]  # from beliefs and the step, counted from 0, to actions


@stored("pomdp")
@dataclass(frozen=True, kw_only=True)
class POMDP(Process):
    """A partially observable Markov decision process, from `pomdp` or `read_pomdp`.

    Attributes: states, actions, observations, rewards (expected, by state and action), start and discount.
    """

    observation_names: Names
    transitions: Array  # (action, from, to)
    emissions: Array  # (action, to, observation)
    first_belief: Vector

    title = "Partially observable Markov decision process"
    exposed = ("states", "actions", "observations", "rewards", "start", "discount")

    def validate(self) -> None:
        s, a, z = map(len, (self.state_names, self.action_names, self.observation_names))
        arrays = self.transitions, self.emissions, self.expected_rewards, self.first_belief
        if [each.shape for each in arrays] != [(a, s, s), (a, s, z), (s, a), (s,)] or not s * a * z:
            raise DiglotError("Its arrays do not match its states, actions and observations.")
        require_range("discount", self.discount, at_least=0, at_most=1)
        for name, table in (("transition", self.transitions), ("observation", self.emissions)):
            totals = table.sum(axis=2).T.ravel()
            sound = (np.abs(totals - 1) <= SUM_TOLERANCE) & (table >= 0).all(axis=2).T.ravel()
            for row in np.flatnonzero(~sound)[:1]:
                fault = (
                    f"sum to {totals[row]:.7g}, not 1"
                    if abs(totals[row] - 1) > SUM_TOLERANCE
                    else "are missing or negative"
                )
                pair = pair_name(self.state_names, self.action_names, row)
                raise DiglotError(f"{pair} has {name} probabilities that {fault}.")
        for row in np.flatnonzero(~np.isfinite(self.expected_rewards))[:1]:
            raise DiglotError(f"{pair_name(self.state_names, self.action_names, row)} has no finite reward.")

    @property
    def observations(self) -> Indices:
        return self.observation_names.labels

    @property
    def start(self) -> NamedVector:
        """The belief before the first step."""
        return self.state_names.name(self.first_belief)

    def belief(self, given: Any) -> Vector:
        """Read a user's belief. None is the first."""
        return self.first_belief if given is None else self.state_names.distribution(given, "belief")

    def joint(self, beliefs: Matrix, actions: Indices, observations: Indices) -> Matrix:
        """Give for each belief the probability of each next state together with its observation."""
        predicted = np.empty_like(beliefs)
        for action in np.unique(actions):
            predicted[actions == action] = beliefs[actions == action] @ self.transitions[action]
        return predicted * self.emissions[actions, :, observations]

    @public
    def update_belief(self, belief: Any, action: Any, observation: Any) -> NamedVector:
        """The belief after an action and what was then observed, by Bayes' rule; or after several in turn.

        belief: The probability of each state, by name or in order. None is the process's `start`.
        """
        actions = self.action_names.places(action, "action")
        observations = self.observation_names.places(observation, "observation")
        if len(actions) not in (1, len(observations)):
            raise DiglotError("Give an `action` for each `observation`, or one for them all.")
        current = self.belief(belief)[None]
        for taken, seen in zip(
            np.resize(actions, len(observations))[:, None], observations[:, None], strict=True
        ):
            current = self.joint(current, taken, seen)
            if not current.any():
                raise DiglotError(
                    f"{self.observation_names.listed(seen)} cannot be observed after "
                    f"{self.action_names.listed(taken)} from this belief."
                )
            current /= current.sum()
        return self.state_names.name(current[0])

    def run(
        self, policy: Policy, start: Vector, episodes: int, steps: int, random: np.random.Generator
    ) -> Any:
        """Step many episodes at once. Give at each step their beliefs, states, actions and observations."""

        def draw(probabilities: Matrix) -> Indices:
            sums = probabilities.cumsum(axis=1)
            return (sums <= random.random((episodes, 1)) * sums[:, -1:]).sum(axis=1)

        beliefs = np.tile(start, (episodes, 1))
        states = draw(beliefs)
        for step in range(steps):
            actions = policy(beliefs, step)
            following = draw(self.transitions[actions, states])
            observations = draw(self.emissions[actions, following])
            yield beliefs, states, actions, observations
            beliefs, states = self.joint(beliefs, actions, observations), following
            beliefs /= beliefs.sum(axis=1, keepdims=True)

    def steps_that_count(self) -> int:
        """Count the steps after which the discount leaves under a millionth, up to 1,000."""
        return int(np.searchsorted(-(self.discount ** np.arange(1000)), -1e-6))

    def simulated(self, policy: Policy, belief: Any, episodes: int, steps: int, seed: int | None) -> Seeded:
        require_steps(episodes, steps)
        if episodes * max(steps, len(self.state_names)) > MOST_STEPS:
            raise DiglotError(f"{counted(episodes, 'episode')} are too many to hold. Ask for fewer.")
        seed = chosen_seed(seed)
        found = self.run(policy, self.belief(belief), episodes, steps, np.random.default_rng(seed))
        states, actions, observations = (
            np.transpose(each).ravel() for each in zip(*(parts[1:] for parts in found), strict=True)
        )
        step, rewards = np.tile(np.arange(steps), episodes), self.expected_rewards[states, actions]
        columns = {
            "episode": np.arange(1, episodes + 1).repeat(steps),
            "step": step + 1,
            "state": self.states[states],
            "action": self.actions[actions],
            "observation": self.observations[observations],
            "reward": rewards,
            "discounted": rewards * self.discount**step,
        }
        return Seeded(Table({**columns}), seed)

    @public
    def simulate(
        self, episodes: int = 1, seed: int | None = None, belief: Any = None, max_steps: int | None = None
    ) -> Seeded:
        """Act at random, and give a row for each step. A solution's `simulate` follows its policy."""
        seed = chosen_seed(seed)
        random = np.random.default_rng([seed, 1])

        def at_random(beliefs: Matrix, step: int) -> Indices:
            return random.integers(len(self.action_names), size=len(beliefs))

        return self.simulated(
            at_random, belief, episodes, self.steps_that_count() if max_steps is None else max_steps, seed
        )

    def describe(self) -> Report:
        names = {
            f"{each.noun}s": f"{len(each):,}: {each.listed()}"
            for each in (self.state_names, self.action_names, self.observation_names)
        }
        return Report([self.title, facts(**names, discount=self.discount)])

    def statistics(self) -> dict[str, Any]:
        return {
            "states": len(self.states),
            "actions": len(self.actions),
            "observations": len(self.observations),
        }

    @public
    def figure(self) -> Figure:
        """Draw the best reward that each state offers."""
        return Figure([state_panel(self.state_names, None, self.expected_rewards.max(axis=1), "Reward")])


def require_cells(states: int, actions: int, observations: int) -> None:
    if actions * states * max(states, observations) > MOST_CELLS:
        raise DiglotError(
            f"{counted(states, 'state')}, {counted(actions, 'action')} and "
            f"{counted(observations, 'observation')} make tables past the limit of {MOST_CELLS:,} cells."
        )


def normalised(process: POMDP) -> POMDP:
    """Check a process whose arrays are new, and scale its rows to sum to exactly 1."""
    process.validate()
    for table in (process.transitions, process.emissions):
        table /= table.sum(axis=2, keepdims=True)
    return process


def pomdp(
    transitions: Any,
    observations: Any,
    rewards: Any,
    discount: float,
    *,
    states: Any = None,
    actions: Any = None,
    observation_names: Any = None,
    start: Any = None,
) -> POMDP:
    """A partially observable Markov decision process.

    transitions, rewards, states, actions: As matrices for `mdp`.
    observations: For each action, a matrix of the chance of each observation (columns) in each state
        (rows) that the action leads to.
    discount: From 0 to 1. At 1, a solution needs a `horizon`.
    observation_names: By default those on the matrices, or else the numbers from 1.
    start: The first belief: a state, or the probability of each. By default all are equally likely.
    """
    state_names, action_names, moves = read_transitions(transitions, states, actions)
    seen = read_stack(observations, "observations")
    signs = own_names("observation", observation_names, seen[0].columns, seen[0].values.shape[1])
    require_cells(len(state_names), len(action_names), len(signs))
    emissions = arranged(seen, observations, action_names, state_names, signs, "observations")
    paid = read_rewards(rewards, state_names, action_names, moves)
    if isinstance(paid, list):
        rows = [matrix.tocoo().row for matrix in moves]
        parts = zip(rows, moves, paid, strict=True)
        paid = np.column_stack(
            [np.bincount(row, matrix.data * own, len(state_names)) for row, matrix, own in parts]
        )
    even = np.full(len(state_names), 1 / len(state_names))
    return normalised(
        POMDP(
            state_names=state_names,
            action_names=action_names,
            observation_names=signs,
            transitions=np.array([matrix.toarray() for matrix in moves]),
            emissions=np.array([matrix.toarray() for matrix in emissions]),
            expected_rewards=np.array(paid, order="C"),
            first_belief=even if start is None else state_names.distribution(start, "start"),
            discount=discount,
        )
    )
