"""Planning: the optimal values and policy of a known process, and the values of a given policy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ...core.objects import Object
from ...core.options import require_range
from ...messages import DiglotError, Progress, counted, warn
from ...numeric.arrays import Indices, Matrix
from ...output.values import Named
from .assembling import index_names, pair_name
from .iteration import (
    SMALL,
    Estimate,
    exact_policy_iteration,
    greedy_policy,
    rounding,
    successive_approximation,
)
from .matrices import by_state_and_action, is_matrix
from .names import SUM_TOLERANCE, Names, as_labels
from .process import MDP
from .solution import HasPolicy, Solution
from .termination import chosen

MOST_STAGE_VALUES = 2 * 10**8  # steps times states
_SWEEPS_BEFORE_SOLVING = 10_000


def value_iteration(process: MDP, tol: float = 1e-8, max_iter: int | None = None) -> Solution:
    """The optimal values and policy, by value iteration. With a horizon, that is backward induction.

    Where sweeps give no bound, at a discount of 1, or would take over 10,000 iterations, exact policy
    iteration finishes the work.

    tol: No value is further than this from the true one. The solution's `bound` says how near they are.
    max_iter: The most iterations. By default, as many as `tol` takes.
    """
    return _planned(process, "value iteration", tol, max_iter)


def policy_iteration(
    process: MDP,
    tol: float = 1e-8,
    max_iter: int | None = None,
    method: Literal["auto", "exact", "modified"] = "auto",
) -> Solution:
    """The optimal values and policy, by policy iteration. With a horizon, by backward induction.

    tol, max_iter: As for `value_iteration`.
    method: "exact" solves for each policy's values, and "modified" takes a few sweeps towards them. "auto"
        is exact up to 2,000 states.
    """
    exact = method == "exact" or (method == "auto" and len(process.state_names) <= SMALL)
    return _planned(process, "policy iteration" if exact else "modified policy iteration", tol, max_iter)


def _planned(process: MDP, method: str, tol: float, max_iter: int | None) -> Solution:
    require_range("tol", tol, above=0)
    require_range("max_iter", max_iter, at_least=1)
    if process.horizon is not None:
        if max_iter is not None:
            raise DiglotError("A `horizon` fixes the number of iterations. Leave out `max_iter`.")
        return backward_induction(process)
    found = _estimate(process, method, tol, max_iter)
    return Solution(
        process=process,
        method=method,
        state_values=found.values[None].copy(),
        choices=greedy_policy(process, found.values, found.bound)[None],
        bound=found.bound,
        residuals=np.array(found.residuals),
    )


def _estimate(process: MDP, method: str, tol: float, max_iter: int | None) -> Estimate:
    limit, found = max_iter or 2**62, Estimate(np.zeros(len(process.state_names)), np.inf, [])
    if method != "policy iteration":
        sweeps = min(limit, _SWEEPS_BEFORE_SOLVING // (10 if process.discount == 1 else 1))
        found = successive_approximation(process, tol, sweeps, modified=method != "value iteration")
    unfinished = found.bound == np.inf or (
        found.bound > tol and len(found.residuals) == _SWEEPS_BEFORE_SOLVING
    )
    if unfinished and len(found.residuals) < limit:
        start = process.action_values(found.values).argmax(axis=1)
        exact = exact_policy_iteration(process, start, limit - len(found.residuals))
        found = replace(exact, residuals=found.residuals + exact.residuals)
    if not found.bound <= tol:
        stopped = len(found.residuals) == limit
        cause = "`max_iter` stopped the search" if stopped else "Rounding allows no more"
        warn(f"{cause}: the values are within {found.bound:.3g} of the true ones, and `tol` is {tol:g}.")
    return found


def backward_induction(process: MDP, horizon: int | None = None) -> Solution:
    """The optimal values and policy at each step of a finite horizon.

    horizon: The number of steps, in place of the process's own.
    """
    require_range("horizon", horizon, at_least=1)
    process = replace(process, horizon=horizon or process.horizon)
    if process.horizon is None:
        raise DiglotError("Backward induction needs a `horizon`.")
    states = len(process.state_names)
    if process.horizon * states > MOST_STAGE_VALUES:
        raise DiglotError(
            f"{counted(process.horizon, 'step')} of {counted(states, 'state')} pass the limit of "
            f"{MOST_STAGE_VALUES:,} values. Shorten the `horizon`, or use a `discount` in its place."
        )
    values, choices = np.zeros((process.horizon + 1, states)), np.zeros((process.horizon, states), np.int32)
    with Progress("Working backwards", process.horizon) as progress:
        for step in reversed(range(process.horizon)):
            q = process.action_values(values[step + 1])
            values[step] = q.max(axis=1)
            choices[step] = (q >= values[step, :, None] - rounding(values[step])).argmax(axis=1)
            progress.advance()
    return Solution(
        process=process,
        method="backward induction",
        state_values=values[:-1],
        choices=choices,
        bound=process.horizon * rounding(values),
        residuals=np.abs(np.diff(values, axis=0)).max(axis=1)[::-1].copy(),
    )


def evaluate_policy(process: MDP, policy: Any, tol: float = 1e-8) -> Solution:
    """The values of following a policy.

    policy: An action for each state, by name or in order, or one for all; the probability of each action
        (columns) in each state (rows); or a solution or an agent.
    tol: As for `value_iteration`.
    """
    from scipy.sparse import csr_array

    shares = _action_probabilities(process, policy)
    states, pairs = len(shares), np.flatnonzero(shares)
    mixing = csr_array((shares.ravel()[pairs], (pairs // shares.shape[1], pairs)), (states, shares.size))
    chain = mixing @ process.matrix
    rewards = (shares * np.where(shares > 0, process.expected_rewards, 0)).sum(axis=1, keepdims=True)
    following = replace(
        process,
        action_names=Names("action", 1),
        starts=chain.indptr.astype(np.int32),
        targets=chain.indices.astype(np.int32),
        probabilities=chain.data,
        expected_rewards=rewards,
        transition_rewards=None,
    )
    solved = policy_iteration(following, tol)
    return replace(
        solved,
        process=process,
        method="policy evaluation",
        choices=np.repeat(shares.argmax(axis=1)[None], len(solved.choices), axis=0),
        shares=None if (shares.max(axis=1) == 1).all() else shares,
    )


def _action_probabilities(process: MDP, policy: Any) -> Matrix:
    states, actions = process.state_names, process.action_names
    if isinstance(policy, HasPolicy):
        policy = policy.policy_for(states)
    elif isinstance(policy, Object):
        raise DiglotError(f"{policy.title} has no policy.")
    if is_matrix(policy):
        shares = np.nan_to_num(by_state_and_action(policy, states, actions, "policy"))
        if not (sound := (shares >= 0).all(axis=1) & (np.abs(shares.sum(axis=1) - 1) <= SUM_TOLERANCE)).all():
            raise DiglotError(f"`policy` needs probabilities that sum to 1 in {states.listed(~sound)}.")
        shares = shares / shares.sum(axis=1, keepdims=True)
    else:
        shares = chosen(_choices(process, policy), len(actions)).astype(np.float64)
    # A terminal state needs no action of its own. It gets its best in place of none, or of a forbidden one.
    idle = process.is_terminal & (~shares.any(axis=1) | ((shares > 0) & ~process.allowed).any(axis=1))
    shares[idle] = chosen(process.expected_rewards[idle].argmax(axis=1), len(actions))
    if (forbidden := np.flatnonzero((shares > 0) & ~process.allowed)).size:
        raise DiglotError(
            f"{pair_name(states, actions, forbidden[0])} is not allowed, but `policy` takes it."
        )
    return shares


def _choices(process: MDP, policy: Any) -> Indices:
    """Read an action for each state. One given by name may leave out the terminal states, which get -1."""
    states, choices = process.state_names, np.full(len(process.state_names), -1)
    names = (
        policy.rows
        if isinstance(policy, Named)
        else list(policy)
        if isinstance(policy, Mapping)
        else index_names(policy, states, "policy")
    )
    taken = process.action_names.places(as_labels(policy), "policy")
    if names is None and len(taken) not in (1, len(states)):
        raise DiglotError(
            f"`policy` has {counted(len(taken), 'action')} for {counted(len(states), 'state')}."
        )
    choices[slice(None) if names is None else states.places(list(names), "policy")] = taken
    if (absent := (choices < 0) & ~process.is_terminal).any():
        raise DiglotError(f"`policy` has no action for {states.listed(absent)}.")
    return choices
