"""Putting a process together from its transitions, and checking it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.options import require_range
from ...messages import DiglotError, counted
from ...numeric.arrays import Indices, Mask, Matrix, Vector
from ...numeric.threads import spans
from ...tables.indexes import are_positions, refuse_ambiguous_positions
from .names import SUM_TOLERANCE, Names
from .process import MDP

MOST_TRANSITIONS = 2**31 - 1  # and as many pairs of a state and an action
AXES = "`transitions[action][from, to]` is the order here."


@dataclass(frozen=True)
class Entries:
    """Transitions one by one, in any order. Repeats add up."""

    state: Indices
    action: Indices
    next_state: Indices
    probability: Vector
    reward: Vector
    ends: Mask


def require_size(count: int) -> None:
    if count > MOST_TRANSITIONS:
        raise DiglotError(f"The process would have {count:,} transitions. The limit is {MOST_TRANSITIONS:,}.")


def from_entries(states: Names, actions: Names, entries: Entries, terminal: Mask) -> MDP:
    """Make a process in which a pair with no entries is not allowed, and a state with none is terminal."""
    count, width = len(states), len(actions)
    require_size(max(count * width, len(entries.state) + count))
    rows = entries.state.astype(np.int64) * width + entries.action
    if not (sound := np.isfinite(entries.reward) & (entries.probability >= 0)).all():
        fault = "a missing or infinite reward, or a probability that is missing or negative"
        raise DiglotError(f"{pair_name(states, actions, rows[~sound][0])} has {fault}.")
    given = np.bincount(rows, minlength=count * width).reshape(count, width) > 0
    rewards = np.bincount(rows, entries.probability * entries.reward, count * width).reshape(count, width)
    masses = np.bincount(rows, entries.probability, count * width).reshape(count, width)
    rewards /= np.where(masses > 0, masses, 1)
    terminal = terminal | ~given.any(axis=1)
    allowed = given | ~given.any(axis=1, keepdims=True)
    kept = ~terminal[entries.state] & (entries.probability > 0)
    closing = np.flatnonzero(allowed & terminal[:, None])
    targets = np.append((entries.next_state + count * entries.ends)[kept], closing // width + count)
    rows, paid = np.append(rows[kept], closing), np.append(entries.reward[kept], rewards.ravel()[closing])
    order = np.argsort(rows, kind="stable")
    varies = not np.allclose(paid, rewards.ravel()[rows], rtol=1e-14, atol=0)
    return checked(
        MDP(
            state_names=states,
            action_names=actions,
            starts=np.append(0, np.bincount(rows, minlength=count * width).cumsum()).astype(np.int32),
            targets=targets[order].astype(np.int32),
            probabilities=np.append(entries.probability[kept], np.ones(len(closing)))[order],
            expected_rewards=np.where(allowed, rewards, -np.inf),
            transition_rewards=paid[order] if varies else None,
            discount=1.0,
        )
    )


def from_matrices(
    states: Names,
    actions: Names,
    matrices: list[Any],
    rewards: Matrix | list[Vector],
    allowed: Mask,
    terminal: Mask,
) -> MDP:
    """Make a process of a CSR matrix for each action. A list of rewards has one for each matrix's entry."""
    from .kernels import copy_rows

    count, used = len(states), allowed & ~terminal[:, None]
    sizes = np.where(used, np.column_stack([np.diff(matrix.indptr) for matrix in matrices]), allowed)
    require_size(max(int(sizes.sum()), sizes.size))
    starts = np.zeros(sizes.size + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    places = starts[:-1].reshape(sizes.shape)
    targets, probabilities = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    paid = np.zeros(starts[-1]) if isinstance(rewards, list) else None
    expected = np.empty(sizes.shape) if isinstance(rewards, list) else rewards
    for action, matrix in enumerate(matrices):
        layout = [np.require(each, np.int32, ["C", "W"]) for each in (matrix.indptr, matrix.indices)]
        where = np.flatnonzero(used[:, action]), places[used[:, action], action]
        copy_rows(
            layout[0],
            layout[1],
            np.require(matrix.data, np.float64, ["C", "W"]),
            *where,
            targets,
            probabilities,
        )
        if paid is not None:
            copy_rows(layout[0], layout[1], rewards[action], *where, targets, paid)
            weighted = type(matrix)(
                (matrix.data * rewards[action], matrix.indices, matrix.indptr), matrix.shape
            )
            expected[:, action] = weighted.sum(axis=1) / np.maximum(matrix.sum(axis=1), 1e-300)
    closing = np.nonzero(allowed & terminal[:, None])
    targets[places[closing]], probabilities[places[closing]] = closing[0] + count, 1
    if paid is not None:
        paid[places[closing]] = expected[closing]
    if not np.isfinite(expected[allowed]).all():
        row = int(np.flatnonzero(allowed & ~np.isfinite(expected))[0])
        raise DiglotError(f"{pair_name(states, actions, row)} has a missing or infinite reward.")
    process = MDP(
        state_names=states,
        action_names=actions,
        starts=starts,
        targets=targets,
        probabilities=probabilities,
        expected_rewards=np.ascontiguousarray(np.where(allowed, expected, -np.inf)),
        transition_rewards=paid,
        discount=1.0,
    )
    return checked(process, f" {AXES}")


def pair_name(states: Names, actions: Names, row: int) -> str:
    return f"Action {actions.listed([row % len(actions)])} in state {states.listed([row // len(actions)])}"


def checked(process: MDP, hint: str = "") -> MDP:
    """Refuse rows that are not probabilities, and end episodes at states where nothing more can happen.

    It changes the process's arrays, which must be new.
    """
    from .kernels import normalise_rows

    starts, targets, rewards = process.starts, process.targets, process.expected_rewards
    states, actions = process.state_names, process.action_names
    if (stuck := ~process.allowed.any(axis=1)).any():
        raise DiglotError(f"No action is allowed in {states.listed(stuck)}. Name such states in `terminal`.")
    if (row := normalise_rows(starts, process.probabilities, rewards.ravel(), SUM_TOLERANCE)) >= 0:
        own = process.probabilities[starts[row] : starts[row + 1]]
        fault = "are missing or negative" if not (own >= 0).all() else f"sum to {own.sum():.7g}, not 1"
        raise DiglotError(f"{pair_name(states, actions, row)} has probabilities that {fault}.{hint}")
    here = np.arange(len(states), dtype=np.int32)[:, None]
    stays = targets.take(starts[:-1], mode="clip").reshape(rewards.shape) % len(states) == here
    idle = stays & (np.diff(starts).reshape(rewards.shape) == 1) & (rewards == 0)
    if (final := (idle | ~process.allowed).all(axis=1)).any():
        shifts = np.append(final * len(states), np.zeros(len(states))).astype(np.int32)
        for piece in spans(len(targets), 1 << 18):
            targets[piece] += shifts[targets[piece]]
    return process


def with_settings(process: MDP, discount: float | None, horizon: int | None, start: Any) -> MDP:
    if discount is None and horizon is None:
        raise DiglotError("Give a `discount`, from 0 to 1, or a `horizon`.")
    require_range("discount", discount, at_least=0, at_most=1)
    require_range("horizon", horizon, at_least=1)
    first = process.start if start is None else process.state_names.distribution(start, "start")
    return replace(process, discount=1.0 if discount is None else discount, horizon=horizon, start=first)


def mask_of(names: Names, given: Any, argument: str) -> Mask:
    """Read some names, or a truth value for each."""
    mask = np.zeros(len(names), np.bool_)
    if given is None:
        return mask
    if np.ndim(given) == 1 and len(given) and np.asarray(given).dtype == np.bool_:
        if len(given) != len(names):
            raise DiglotError(f"`{argument}` has {counted(len(given), 'truth value')} for {len(names):,}.")
        return np.asarray(given)[names.order_of(index_names(given, names, argument), argument)]
    if hasattr(given, "items") and all(isinstance(flag, bool) for _, flag in given.items()):
        given = [name for name, flag in given.items() if flag]
    mask[names.places(given, argument)] = True
    return mask


def index_names(given: Any, names: Names, argument: str) -> Any:
    """Give a Series' labels, unless they are the positions that pandas makes up."""
    refuse_ambiguous_positions(given, f"`{argument}`", names.values)
    return given.index if hasattr(given, "iloc") and not are_positions(given.index) else None
