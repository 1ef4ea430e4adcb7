"""`mdp`: a decision process from arrays, from a table of transitions, or from an environment."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.options import checked_option
from ...messages import DiglotError, listed, suggestion, warn
from ...numeric.arrays import Indices
from ...output.values import Labels
from ...tables.frames import Frame, as_frame, is_frame
from .assembling import Entries, from_entries, from_matrices, mask_of, pair_name, with_settings
from .matrices import by_state_and_action, is_stack, read_rewards, read_transitions
from .names import Names, as_label
from .process import MDP
from .spaces import discrete_names, gymnasium_environment, is_gymnasium

# The names that each column of a table may have, in lower case and without punctuation.
_COLUMNS = {
    "state": ("state", "from", "s"),
    "action": ("action", "a"),
    "next_state": ("nextstate", "next", "to", "nextstates"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
    "terminated": ("terminated", "terminal", "done"),
    "count": ("count", "n", "freq"),
}


def mdp(
    transitions: Any,
    rewards: Any = None,
    discount: float | None = None,
    *,
    states: Any = None,
    actions: Any = None,
    terminal: Any = None,
    allowed: Any = None,
    start: Any = None,
    horizon: int | None = None,
) -> MDP:
    """A Markov decision process.

    transitions: One of three things. A matrix for each action, dense or sparse, with the chance of going
        from each state (rows) to each (columns). A table with the columns state, action, next_state,
        probability and reward, and optionally terminated; with no probabilities, its rows are observed
        transitions, which are counted. Or a Gymnasium environment with a table of transitions, or its id.
    rewards: Beside matrices, the reward of each state (rows) and action (columns); of each state; or, laid
        out as `transitions` is, of each transition.
    discount: What a reward is worth for each step that it is put off, from 0 to 1. With a `horizon`, 1.
    states, actions: Their names. By default those in the data, or else the numbers from 1.
    terminal: The states that pay their own reward once and end the episode. A state that has no way out and
        pays nothing is terminal already.
    allowed: Beside matrices, whether each state (rows) allows each action (columns). A reward of minus
        infinity forbids an action too, as does leaving it out of a table.
    start: The state where episodes begin, or the probability of each. By default any that is not terminal.
    horizon: The number of steps, if it is finite.
    """
    if is_stack(transitions):
        process = _from_arrays(transitions, rewards, states, actions, terminal, allowed)
    elif rewards is not None or allowed is not None:
        if not (is_gymnasium(transitions) or is_frame(transitions)):
            raise DiglotError("`transitions` must hold a matrix for each action.")
        raise DiglotError("`rewards` and `allowed` go with matrices. Give the other options by name.")
    elif is_gymnasium(transitions):
        process = _from_environment(gymnasium_environment(transitions), states, actions, terminal)
    elif is_frame(transitions):
        process = _from_table(as_frame(transitions), states, actions, terminal)
    else:
        raise DiglotError("`transitions` must be a matrix for each action, a table, or an environment.")
    return with_settings(process, discount, horizon, start)


def _from_arrays(
    transitions: Any, rewards: Any, states: Any, actions: Any, terminal: Any, allowed: Any
) -> MDP:
    state_names, action_names, matrices = read_transitions(transitions, states, actions)
    paid = read_rewards(rewards, state_names, action_names, matrices)
    usable = by_state_and_action(1 if allowed is None else allowed, state_names, action_names, "allowed")
    if not ((usable == 0) | (usable == 1)).all():
        raise DiglotError("`allowed` must hold a truth value for each state and action.")
    mask, ends = usable == 1, mask_of(state_names, terminal, "terminal")
    if not isinstance(paid, list):
        mask &= paid != -np.inf
        if (bare := ends & ~mask.any(axis=1)).any():  # a terminal state needs no action of its own
            mask[bare, 0], paid = True, np.where(bare[:, None] & ~np.isfinite(paid), 0, paid)
    return from_matrices(state_names, action_names, matrices, paid, mask, ends)


def _from_environment(environment: Any, states: Any, actions: Any, terminal: Any) -> MDP:
    own = (
        discrete_names("state", environment.observation_space),
        discrete_names("action", environment.action_space),
    )
    table = getattr(environment.unwrapped, "P", None)
    if table is None or own[0] is None or own[1] is None:
        raise DiglotError(
            "The environment has no table of transitions. `q_learning` and `policy_search` need none."
        )
    rows = [(s, a, *outcome) for s in own[0].labels for a in own[1].labels for outcome in table[s][a]]
    state, action, probability, following, reward, ends = np.array(rows, dtype=np.float64).T
    entries = Entries(
        state.astype(np.intp) - own[0].first,
        action.astype(np.intp) - own[1].first,
        following.astype(np.intp) - own[0].first,
        probability,
        reward,
        ends == 1,
    )
    state_names = own[0] if states is None else Names.of("state", states, len(own[0]))
    action_names = own[1] if actions is None else Names.of("action", actions, len(own[1]))
    process = from_entries(state_names, action_names, entries, mask_of(state_names, terminal, "terminal"))
    start = getattr(environment.unwrapped, "initial_state_distrib", None)
    return replace(process, start=None if start is None else np.array(start, dtype=np.float64))


def _table_columns(frame: Frame) -> dict[str, str]:
    """Find which of the table's columns plays each part."""
    letters = {name: re.sub("[^a-z]", "", name.lower()) for name in frame.names}
    plain = {each: name for name, each in letters.items()}
    found = {
        part: next((plain[each] for each in names if each in plain), "") for part, names in _COLUMNS.items()
    }
    for part, chosen in found.items():
        if len(alike := [name for name in letters if letters[name] == letters.get(chosen)]) > 1:
            raise DiglotError(
                f"{listed(alike)} could each be the column `{part}`. Drop or rename all but one."
            )
    if absent := [part for part in ("state", "action", "next_state", "reward") if not found[part]]:
        raise DiglotError(
            f"The table has no column {listed(absent, last='or')}. It has {listed(frame.names)}."
        )
    unused = [name for name in frame.names if name not in found.values()]
    if not found["probability"] and (close := suggestion("probability", unused)):
        raise DiglotError(
            f"The table has no column `probability`. {close} Rename it, or drop it to count rows."
        )
    if found["probability"] and found["count"]:
        raise DiglotError(f"The table has both `{found['probability']}` and `{found['count']}`. Drop one.")
    return {part: name for part, name in found.items() if name}


def _coded(frame: Frame, columns: list[str], noun: str, given: Any) -> tuple[Names, list[Indices]]:
    """Code columns of one kind of name. Text keeps its order, so that ties go to the first listed."""
    factors: list[Labels] = [checked_option(name, frame[name], Labels) for name in columns]
    for name, factor in zip(columns, factors, strict=True):
        if (factor.codes < 0).any():
            raise DiglotError(f"`{name}` has missing values, and each transition needs its {noun}.")
    found: dict[str, Any] = {}
    for factor in factors:
        present, firsts = np.unique(factor.codes, return_index=True)
        order = present[np.argsort(firsts)] if factor.classes.kind == "plain" else present
        found |= {str(label): label for label in (as_label(factor.classes.values[code]) for code in order)}
    labels = list(found.values())
    numbers = not any(isinstance(label, str) for label in labels)
    names = Names.of(noun, (sorted(labels) if numbers else labels) if given is None else given)
    names.places(labels, f"{noun}s")  # refuses any that `given` lacks
    places = [np.array([names.place(as_label(value)) for value in each.classes.values]) for each in factors]
    return names, [own[factor.codes] for own, factor in zip(places, factors, strict=True)]


def _from_table(frame: Frame, states: Any, actions: Any, terminal: Any) -> MDP:
    columns = _table_columns(frame)
    if not len(frame):
        raise DiglotError("The table has no transitions.")
    state_names, (state, following) = _coded(
        frame, [columns["state"], columns["next_state"]], "state", states
    )
    action_names, (action,) = _coded(frame, [columns["action"]], "action", actions)

    def numbers(part: str, default: float) -> Any:
        return frame.numbers(columns[part]) if part in columns else np.full(len(frame), default)

    ends, rows = numbers("terminated", 0), state * len(action_names) + action
    if not np.isin(ends, (0, 1)).all():
        raise DiglotError(f"`{columns['terminated']}` must hold a truth value for each transition.")
    named = mask_of(state_names, terminal, "terminal")
    entries = Entries(state, action, following, numbers("probability", 1), numbers("reward", 0), ends == 1)
    if "probability" not in columns:
        counts = numbers("count", 1)
        if not (counts >= 0).all():
            raise DiglotError(
                f"{pair_name(state_names, action_names, rows[~(counts >= 0)][0])} has no count."
            )
        entries = _counted(entries, counts, len(state_names), rows)
        if (
            "terminated" in columns
            and (unseen := np.setdiff1d(following[(ends == 0) & ~named[following]], state)).size
        ):
            warn(
                f"No transition from {state_names.listed(unseen)} was seen, so such states count as terminal."
            )
    return from_entries(state_names, action_names, entries, named)


def _counted(observed: Entries, counts: Any, states: int, rows: Indices) -> Entries:
    """Estimate each transition's probability by its share of its pair's count, and its reward by the mean."""
    seen = counts > 0
    keys = (rows * states + observed.next_state) * 2 + observed.ends
    _, firsts, groups = np.unique(keys[seen], return_index=True, return_inverse=True)
    firsts, totals = np.flatnonzero(seen)[firsts], np.bincount(groups, counts[seen])
    return Entries(
        observed.state[firsts],
        observed.action[firsts],
        observed.next_state[firsts],
        totals / np.bincount(rows, counts)[rows[firsts]],
        np.bincount(groups, (counts * observed.reward)[seen]) / totals,
        observed.ends[firsts],
    )
