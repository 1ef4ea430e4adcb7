"""What every learner settles first: where it acts, the discount, the length of episodes and the seed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....core.options import require_range
from ....core.seeds import chosen_seed
from ....messages import DiglotError
from ..episodes import DEFAULT_MAX_STEPS
from ..process import MDP
from ..termination import ending_policy
from .environments import Environment, StateIndex, environment_of
from .states import ContinuousStates

DEFAULT_DISCOUNT = 0.99


@dataclass(frozen=True)
class Setting:
    """It has a `process`, which runs in compiled code, or an `environment`."""

    seed: int
    random: np.random.Generator
    discount: float
    max_steps: int
    process: MDP | None = None
    environment: Environment | None = None
    continuous: ContinuousStates | None = None
    index: StateIndex | None = None  # of the environment's states, if they are discrete
    environment_id: str | None = None

    @classmethod
    def of(
        cls, given: Any, discount: float | None, max_steps: int | None, bins: int, seed: int | None
    ) -> "Setting":
        require_range("discount", discount, at_least=0, at_most=1)
        require_range("max_steps", max_steps, at_least=1, below=2**53)
        seed = chosen_seed(seed)
        random = np.random.default_rng(seed)
        if isinstance(given, MDP):
            if given.horizon is not None:
                raise DiglotError(
                    "With a `horizon` the best action depends on the step, so use `backward_induction`. To "
                    "learn from episodes that are cut short, give `max_steps` in its place."
                )
            process = replace(given, discount=given.discount if discount is None else discount)
            if process.discount == 1:
                ending_policy(process, process.allowed.argmax(axis=1), process.allowed)  # or refuse
            return cls(seed, random, process.discount, max_steps or DEFAULT_MAX_STEPS, process)
        environment = environment_of(given, seed)
        sample = environment.continuous_sample(random)
        return cls(
            seed,
            random,
            DEFAULT_DISCOUNT if discount is None else discount,
            max_steps or environment.max_steps,
            environment=environment,
            continuous=None if sample is None else ContinuousStates.of(sample, bins),
            index=StateIndex(environment.states, closed=environment.states is not None)
            if sample is None
            else None,
            environment_id=_plain_id(given),
        )

    @property
    def action_count(self) -> int:
        return len(self.agent_parts()["action_names"])

    def agent_parts(self) -> dict[str, Any]:
        """Give the fields of an `Agent` that say where it learned."""
        shared = {"discount": self.discount, "seed": self.seed}
        if self.process is not None:
            names = {"action_names": self.process.action_names, "state_names": self.process.state_names}
            return shared | names | {"process": self.process}
        assert self.environment is not None
        return shared | {
            "action_names": self.environment.actions,
            "state_names": None if self.index is None else self.index.names(),
            "continuous": self.continuous,
            "coordinates": self.environment.coordinates,
            "environment": self.environment_id,
        }


def _plain_id(given: Any) -> str | None:
    """Give an environment's id, if making that gives the same environment."""
    if isinstance(given, str):
        return None if ":" in given else given
    if (spec := getattr(given, "spec", None)) is None or spec.additional_wrappers:
        return None
    import gymnasium

    known = gymnasium.registry.get(spec.id)
    same = known is not None and (known.kwargs, known.max_episode_steps) == (
        spec.kwargs,
        spec.max_episode_steps,
    )
    return spec.id if same else None
