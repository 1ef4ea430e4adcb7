"""One interface to what can be stepped from Python: a Gymnasium environment, or a user's own functions."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ....messages import DiglotError, as_typed, listed
from ....numeric.arrays import Matrix, Vector
from ..episodes import DEFAULT_MAX_STEPS, Episodes
from ..names import Label, Names, as_label
from ..spaces import discrete_names, gymnasium_environment, is_gymnasium

MOST_ACTIONS = 10_000
_TRIAL_STEPS = 2000
_ACTION_LEVELS = 5  # along each coordinate of a continuous action
Step = tuple[Any, float, bool, bool]  # the next state, the reward, terminated, truncated


class Environment(ABC):
    """Actions are positions among `actions`, and states are as the environment gives them."""

    actions: Names
    states: Names | None = None  # if they are known beforehand
    coordinates: tuple[str, ...] = ()  # the names of a state's parts, if it is a dict
    max_steps: int = DEFAULT_MAX_STEPS

    @abstractmethod
    def reset(self) -> Any: ...

    @abstractmethod
    def step(self, action: int) -> Step: ...

    def in_order(self, state: Any) -> Any:
        """Put the parts of a dict in the order that the first one had."""
        if not isinstance(state, dict):
            return state
        parts = {str(name): value for name, value in state.items()}
        self.coordinates = names = self.coordinates or tuple(parts)
        if parts.keys() != set(names):
            raise DiglotError(f"A state has the parts {listed(names)}, but one has {listed(parts)}.")
        return {name: parts[name] for name in names}

    def vector(self, state: Any) -> Vector:
        """Read a continuous state."""
        values = list(state.values()) if isinstance(state, dict) else state
        return np.array(values, np.float64).ravel()

    def continuous_sample(self, random: np.random.Generator) -> Matrix | None:
        """Act at random for a while, and give the states seen if they are continuous: not all whole."""
        if self.states is not None:
            return None
        seen = [self.reset()]
        for action in random.integers(len(self.actions), size=_TRIAL_STEPS).tolist():
            state, _, terminated, truncated = self.step(action)
            seen += [state, self.reset()] if terminated or truncated else [state]
        try:
            sample = np.array([self.vector(state) for state in seen])
        except (TypeError, ValueError):
            return None
        if not np.isfinite(sample).all():
            raise DiglotError("The environment gave a state with a missing or infinite value.")
        return sample if (sample % 1).any() else None


class Gymnasium(Environment):
    def __init__(self, environment: Any, seed: int) -> None:
        self.environment, self.seed = environment, seed
        self.states, space = discrete_names("state", environment.observation_space), environment.action_space
        if (names := discrete_names("action", space)) is not None:
            self.actions, self.given = names, names.labels.tolist()
        else:
            self.given = _action_grid(space)
            self.actions = Names.of("action", [action.ravel() for action in self.given])
        self.max_steps = getattr(environment.spec, "max_episode_steps", None) or DEFAULT_MAX_STEPS

    def reset(self) -> Any:
        seed, self.seed = self.seed, None  # type: ignore[assignment]  # it seeds once, and then goes on
        return self.in_order(self.environment.reset(seed=seed)[0])

    def step(self, action: int) -> Step:
        state, reward, terminated, truncated, _ = self.environment.step(self.given[action])
        return self.in_order(state), reward, terminated, truncated


def _action_grid(space: Any) -> list[Any]:
    """List the actions of a space of several coordinates. A continuous one gets a few even levels."""
    axes: list[Any]
    if type(space).__name__ == "MultiDiscrete":
        axes = [
            range(first, first + count)
            for first, count in zip(space.start.flat, space.nvec.flat, strict=True)
        ]
    elif type(space).__name__ == "MultiBinary":
        axes = [(0, 1)] * math.prod(space.shape)
    elif type(space).__name__ == "Box" and space.is_bounded():
        ends = zip(space.low.flat, space.high.flat, strict=True)
        axes = [np.unique(np.linspace(low, high, _ACTION_LEVELS).astype(space.dtype)) for low, high in ends]
    else:
        raise DiglotError(f"The actions must be discrete or bounded, but they are {space!s:.80}.")
    if math.prod(map(len, axes)) > MOST_ACTIONS:
        raise DiglotError(f"The environment has over {MOST_ACTIONS:,} actions to choose among.")
    return [np.array(action, space.dtype).reshape(space.shape) for action in itertools.product(*axes)]


class Functions(Environment):
    """`reset()` gives a state, and `step(state, action)` the parts below, of which the last is optional."""

    _PARTS = ("state", "reward", "terminated", "truncated")

    def __init__(self, given: Mapping[str, Any]) -> None:
        if (
            set(given) - {"states"} != {"reset", "step", "actions"}
            or not callable(given["reset"])
            or not callable(given["step"])
        ):
            raise DiglotError(
                "An environment of your own needs the functions `reset` and `step`, its `actions`, and "
                f"optionally its `states`. This has {listed(given)}."
            )
        self.functions, self.actions = given, Names.of("action", given["actions"])
        own = given["actions"]
        self.given = list(own) if isinstance(own, list | tuple | range) else list(self.actions.values)
        self.states = Names.of("state", given["states"]) if "states" in given else None

    def reset(self) -> Any:
        self.state = self.functions["reset"]()
        return self.in_order(self.state)

    def step(self, action: int) -> Step:
        outcome = parts = self.functions["step"](self.state, self.given[action])
        if isinstance(outcome, Mapping) and set(outcome) <= set(self._PARTS):
            parts = [outcome[name] for name in self._PARTS[: len(outcome)] if name in outcome]
        if not isinstance(parts, list | tuple) or len(parts) not in (3, 4) or isinstance(parts[-1], dict):
            raise DiglotError(
                "`step` must return the next `state`, the `reward`, `terminated` and optionally `truncated`, "
                f"but it returned {as_typed(outcome)}."
            )
        self.state = parts[0]
        return self.in_order(parts[0]), float(parts[1]), bool(parts[2]), len(parts) == 4 and bool(parts[3])


def environment_of(given: Any, seed: int) -> Environment:
    if is_gymnasium(given):
        return Gymnasium(gymnasium_environment(given), seed)
    if isinstance(given, Mapping):
        return Functions(given)
    raise DiglotError(
        "`process` must be an `mdp`, a Gymnasium environment or its id, "
        "or your own `reset`, `step` and `actions`."
    )


class StateIndex:
    """Numbers for discrete states. Unless they are all known beforehand, each new one gets the next."""

    def __init__(self, known: Names | None, closed: bool) -> None:
        self.known, self.closed = known, closed
        self.labels: list[Label] = [] if known is None or closed else known.labels.tolist()
        self._numbers: dict[Any, int] = {label: number for number, label in enumerate(self.labels)}

    def __call__(self, state: Any) -> int:
        try:
            return self._numbers[state]
        except (KeyError, TypeError):  # it is new, or an array
            label = as_label(state)
        if label not in self._numbers:
            if self.known is not None and self.closed:
                self._numbers[label] = int(self.known.places([label], "step")[0])
            else:
                self._numbers[label] = len(self.labels)
                self.labels.append(label)
        if isinstance(state, tuple | np.generic):
            self._numbers[state] = self._numbers[label]
        return self._numbers[label]

    def __len__(self) -> int:
        return len(self.known) if self.known is not None and self.closed else len(self.labels)

    def names(self) -> Names:
        return (
            self.known
            if self.known is not None and self.closed
            else Names("state", len(self), tuple(self.labels))
        )


def in_blocks(draw: Callable[[int], Any]) -> Iterator[Any]:
    """Give random numbers one at a time, drawn many at a time."""
    while True:
        yield from draw(1024)


def stepped_episodes(
    environment: Environment,
    encode: Callable[[Any], Any],
    act: Callable[[Any], int],
    count: int,
    max_steps: int,
) -> Episodes:
    """Follow a policy, which acts on encoded states."""
    visited, actions, rewards, lengths, ends = [], list[int](), [], [], []
    for _ in range(count):
        visited.append(state := encode(environment.reset()))
        before = len(actions)
        for _ in range(max_steps):
            actions.append(action := act(state))
            following, reward, terminated, truncated = environment.step(action)
            visited.append(state := encode(following))
            rewards.append(reward)
            if terminated or truncated:
                break
        lengths.append(len(actions) - before)
        ends.append(terminated)
    require_finite_rewards(paid := np.array(rewards, np.float64))
    # Each episode visits one state more than it takes steps.
    states, places = np.array(visited), np.arange(len(paid)) + np.repeat(np.arange(count), lengths)
    over = np.zeros(len(paid), np.bool_)
    over[np.cumsum(lengths) - 1] = ends
    return Episodes(states[places], np.array(actions), paid, states[places + 1], over, np.array(lengths))


def require_finite_rewards(values: Any) -> None:
    if not np.isfinite(values).all():
        raise DiglotError("The environment gave a reward that is missing or infinite.")
