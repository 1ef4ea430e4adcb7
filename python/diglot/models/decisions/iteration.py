"""Solving Bellman's equations over an endless horizon, with a bound on the error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...messages import Progress
from ...numeric.arrays import EPSILON, Indices, Matrix, Vector
from ...numeric.threads import parallel, serial_blas, spans, thread_count, workers
from .process import MDP, Arrays
from .termination import chosen, ending_policy, refuse, trap, ways_out

SMALL = 2000  # states, up to which a linear system is solved directly, and sweeps are the textbook's
_SHARE = 1 << 18  # transitions that are worth another thread
_POLICY_SWEEPS = 4  # between two improvements; an even number
_ORDERED_SWEEPS = 24  # or, if they are in place
_PATIENCE = 3  # iterations over which the rate of convergence is judged


@dataclass(frozen=True)
class Estimate:
    values: Vector
    bound: float  # no value is further than this from the true one
    residuals: list[float]  # the greatest change that Bellman's operator made, in each iteration


def rounding(values: Vector) -> float:
    """Bound the rounding in one application of Bellman's operator, for ordinary numbers of successors."""
    return 8 * EPSILON * float(np.abs(values).max())


def _shares(process: MDP) -> list[slice]:
    """Cut the states among the threads. No sum crosses a cut, so the values do not depend on it."""
    states, count = len(process.state_names), min(thread_count(), 1 + len(process.targets) // _SHARE)
    return spans(states, -(-states // count))


def _sweep(
    arrays: Arrays, shares: list[slice], values: Vector, out: Vector, policy: Indices, slack: float = 0.0
) -> list[float]:
    """Apply Bellman's operator, and give the least and the greatest change in each share of the states."""
    from .kernels import back_up

    ends = parallel(lambda own: back_up(*arrays, values, slack, own.start, own.stop, policy, out), shares)
    return [change for pair in ends for change in pair]


def _policy_rows(process: MDP, policy: Indices, states: Indices, shares: list[slice]) -> Arrays:
    """Give the `arrays` of a process with only the policy's action, for these states in turn."""
    from .kernels import copy_rows

    rows, starts = states * len(process.action_names) + policy[states], np.zeros(len(states) + 1, np.int32)
    np.cumsum(process.starts[1:][rows] - process.starts[rows], out=starts[1:])
    packed = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    parallel(lambda own: copy_rows(*process.arrays[:3], rows[own], starts[own], *packed), shares)
    return starts, *packed, process.expected_rewards.ravel()[rows, None], process.discount


def _follow_policy(process: MDP, policy: Indices, values: Vector, spare: Vector, shares: list[slice]) -> None:
    """Move `values` towards a policy's own, by sweeps into `spare` and back."""
    own = _policy_rows(process, policy, np.arange(len(policy)), shares)
    for _ in range(_POLICY_SWEEPS // 2):
        _sweep(own, shares, values, spare, policy)
        _sweep(own, shares, spare, values, policy)


def _sweep_in_place(process: MDP, policy: Indices | None, values: Vector, shares: list[slice]) -> None:
    """Make Gauss-Seidel sweeps: of any policy, and then of Bellman's operator."""
    from .kernels import follow_in_order, gauss_seidel

    if policy is not None:
        order = np.argsort(-values[: len(policy)])  # a state mostly leads to better ones, so those go first
        follow_in_order(*_policy_rows(process, policy, order, shares), values, order, _ORDERED_SWEEPS)
    gauss_seidel(*process.arrays, values)


def _closes_slowly(widths: list[float], rate: float) -> bool:
    """Say whether bounds fail to halve in an iteration, and do little better than the discount's `rate`."""
    return len(widths) > _PATIENCE and widths[-1] > widths[-1 - _PATIENCE] * max(rate**3, 0.5) ** _PATIENCE


def successive_approximation(process: MDP, tol: float, max_iter: int, modified: bool) -> Estimate:
    """Run value iteration, or if `modified`, modified policy iteration (Puterman and Shin, 1978).

    MacQueen's bounds (1966), from the least and the greatest change, decide when to stop. Where they close
    slowly, a large process goes on by Gauss-Seidel sweeps.
    """
    states, discount, shares = len(process.state_names), process.discount, _shares(process)
    values, spare, policy = np.zeros(2 * states), np.zeros(2 * states), np.zeros(states, np.intp)
    at_the_end = [0.0] * bool(process.targets.max() >= states)  # whose value never changes
    ahead = discount / (1 - discount) if discount < 1 else np.inf
    rate = discount ** (1 + _POLICY_SWEEPS * modified)  # of an iteration
    residuals, widths, in_place = list[float](), list[float](), False
    with workers(), Progress("Bellman updates") as progress:
        while True:
            changes = _sweep(process.arrays, shares, values, spare, policy) + at_the_end
            values, spare, least, most = spare, values, min(changes), max(changes)
            residuals.append(max(-least, most))
            widths.append(most - least)
            noise = rounding(values[:states])
            progress.advance()
            if discount == 1:  # there is no such bound, so the caller goes on by another method
                if residuals[-1] <= max(tol, noise) or len(residuals) >= max_iter:
                    return Estimate(values[:states], np.inf, residuals)
                continue
            bound = ahead * widths[-1] / 2 + noise / (1 - discount)
            if bound <= tol or widths[-1] <= noise or len(residuals) >= max_iter:
                break
            if not in_place and (in_place := states > SMALL and _closes_slowly(widths, rate)):
                values[:states] += ahead * least  # from below, news of a reward spreads in one sweep
            if in_place:
                _sweep_in_place(process, policy if modified else None, values, shares)
            elif modified:
                _follow_policy(process, policy, values, spare, shares)
        values[:states] += ahead * (least + most) / 2
        if at_the_end:  # terminal states are exact, so put them right again
            _sweep(process.arrays, shares, values.copy(), values, policy)
    return Estimate(values[:states], bound + (rounding(values) - noise) / (1 - discount), residuals)


def policy_values(process: MDP, policy: Indices) -> tuple[Vector, Vector]:
    """Solve the linear equations for a policy's values, and for its discounted number of steps."""
    from scipy.sparse import csr_array, eye_array

    states = len(policy)
    starts, targets, chances, rewards, discount = _policy_rows(
        process, policy, np.arange(states), _shares(process)
    )
    system = (
        eye_array(states) - discount * csr_array((chances, targets, starts), (states, 2 * states))[:, :states]
    )
    with serial_blas:
        solved = _solve(system, np.column_stack([rewards, np.ones(states)]))
    return solved[:, 0] + 0.0, solved[:, 1]  # the sum copies, and drops the sign of a zero


def _solve(system: Any, sides: Matrix) -> Matrix:
    """Try BiCGSTAB first on a large system. It is quick just where LU would fill in: if states mix well."""
    from scipy.sparse.linalg import bicgstab, splu

    if len(sides) > SMALL:
        solved = np.column_stack([bicgstab(system, side, rtol=1e-14, maxiter=200)[0] for side in sides.T])
        if (np.abs(system @ solved - sides).max(axis=0) <= 1e-13 * np.abs(solved).max(axis=0)).all():
            return solved
    return splu(system.tocsc()).solve(sides)


def exact_policy_iteration(process: MDP, policy: Indices, max_iter: int) -> Estimate:
    """Run Howard's policy iteration (1960), which changes an action only for a better one.

    With a discount of 1 it starts from a policy that ends. An improvement that does not end has then found
    a cycle that pays, so that the values are infinite.
    """
    undiscounted, states, residuals = process.discount == 1, np.arange(len(policy)), list[float]()
    if undiscounted:
        policy = ending_policy(process, policy, process.allowed)
    with Progress("Improving the policy") as progress:
        while True:
            values, steps = policy_values(process, policy)
            q = process.action_values(values)
            best, own = q.max(axis=1), q[states, policy]
            residuals.append(float(np.abs(best - values).max()))
            noise = rounding(values) + float(np.abs(own - values).max())
            better = best - own > 4 * noise * (np.sqrt(steps.max()) if undiscounted else 1)
            if not better.any() or len(residuals) >= max_iter:
                break
            policy = np.where(better, q.argmax(axis=1), policy)
            if undiscounted and (endless := ways_out(process, chosen(policy, q.shape[1])) < 0).any():
                refuse(process, endless, "need not, and going on for ever earns without limit")
            progress.advance()
    if not undiscounted:
        return Estimate(values, (residuals[-1] + noise) / (1 - process.discount), residuals)
    found = Estimate(values, (residuals[-1] + noise) * float(steps.max()), residuals)
    free = (q >= values[:, None] - 2 * found.bound) & (values < -2 * found.bound)[:, None]
    if (process.expected_rewards[free] >= 0).any() and (endless := trap(process, free)).any():
        refuse(process, endless, "need not, and it is better that they do not")
    return replace(found, bound=np.inf) if better.any() else found


def greedy_policy(process: MDP, values: Vector, bound: float) -> Indices:
    """Choose the first of the best actions, as far as `bound` lets them be told apart.

    With a discount of 1, the first may go round in a circle at no cost. Then another is taken.
    """
    slack = min(2 * bound, 1e-7 * float(np.abs(values).max())) + rounding(values)
    best, policy = np.zeros(len(values)), np.zeros(len(values), np.intp)
    _sweep(process.arrays, _shares(process), np.append(values, best), best, policy, slack)
    if process.discount == 1 and np.isfinite(bound):
        return ending_policy(process, policy, process.action_values(values) >= best[:, None] - 2 * slack)
    return policy
