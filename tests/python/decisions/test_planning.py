import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import diglot as dg
from decisions.processes import (
    AGES,
    FOREST_VALUES,
    WORLD,
    by_linear_program,
    forest,
    random_arrays,
    start_value,
)

SOLVERS = {
    "value": dg.value_iteration,
    "exact": lambda process, **options: dg.policy_iteration(process, method="exact", **options),
    "modified": lambda process, **options: dg.policy_iteration(process, method="modified", **options),
}
each_solver = pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)
LP_ACCURACY = 1e-9  # of a vertex that HiGHS finds, relative to the values


@each_solver
def test_the_forest_and_the_four_by_three_world_have_their_published_values(solve):
    assert solve(forest()).values.tolist() == pytest.approx(FOREST_VALUES, abs=1e-8)
    world = solve(dg.grid_world(WORLD))
    published = [
        0.811558,
        0.867808,
        0.917808,
        1,
        0.761558,
        0.660274,
        -1,
        0.705308,
        0.655308,
        0.611416,
        0.387925,
    ]

    assert world.values.tolist() == pytest.approx(published, abs=5e-7)
    assert " ".join(world.policy.drop(["1,4", "2,4"])) == "right right right up up up left left left"


@each_solver
@given(
    seed=st.integers(0, 999),
    discount=st.sampled_from([0, 0.5, 0.9, 0.999]),
    tol=st.sampled_from([1, 1e-2, 1e-6]),
    ends=st.booleans(),
)
def test_the_bound_holds_against_the_linear_program(solve, seed, discount, tol, ends):
    moves, rewards = random_arrays(seed, density=0.15)
    rewards[seed % 12, 1] = -np.inf
    solution = solve(dg.mdp(moves, rewards, discount, terminal=[1] if ends else None), tol=tol)
    moves[:, 0] *= not ends
    true = by_linear_program(moves, rewards, discount)

    assert solution.bound <= tol
    assert np.abs(solution.values - true).max() <= solution.bound + LP_ACCURACY * np.abs(true).max()


@each_solver
@given(seed=st.integers(0, 999))
def test_a_discount_of_one_agrees_with_the_linear_program(solve, seed):
    moves, rewards = random_arrays(seed)
    moves[0] = 0.9 * moves[0] + 0.1 * (np.arange(12) == 0)  # only the first action is sure to end
    process = dg.mdp(moves, -np.abs(rewards), 1, terminal=[1])
    moves[:, 0] = 0

    assert solve(process).values.to_numpy() == pytest.approx(by_linear_program(moves, -np.abs(rewards), 1))


def test_it_agrees_with_quantecon():
    from quantecon.markov import DiscreteDP, backward_induction

    moves, rewards = random_arrays(1, 40, 4)
    theirs = DiscreteDP(rewards, moves.transpose(1, 0, 2), 0.99)
    ours, solved = dg.value_iteration(dg.mdp(moves, rewards, 0.99)), theirs.solve()
    staged, (values, choices) = (
        dg.value_iteration(dg.mdp(moves, rewards, 0.99, horizon=7)),
        backward_induction(theirs, 7),
    )

    np.testing.assert_allclose(ours.values, solved.v, atol=1e-8, rtol=0)
    np.testing.assert_array_equal(ours.policy, solved.sigma + 1)
    np.testing.assert_allclose(staged.values_by_step, values[:-1], rtol=1e-12)
    np.testing.assert_array_equal(staged.tidy()["action"], choices.ravel() + 1)


@pytest.mark.parametrize("discount", [0.99, 1])
def test_the_methods_for_large_processes_agree_with_the_exact_one(discount):
    world = dg.grid_world(["." * 50] * 49 + ["." * 49 + "G"], discount=discount)
    exact = dg.policy_iteration(world, method="exact")

    for solution in (dg.value_iteration(world, 1e-4), dg.policy_iteration(world, 1e-4)):
        assert (solution.values - exact.values).abs().max() <= solution.bound + exact.bound <= 1e-4
    assert solution.method == "modified policy iteration"


def test_a_large_process_that_mixes_well_is_solved_exactly():
    random, count = np.random.default_rng(0), 20_000  # an LU factor of this would be dense
    rows = np.arange(count).repeat(5)
    moves = [
        sparse.csr_array((np.full(5 * count, 0.2), (rows, random.integers(count, size=5 * count))))
        for _ in "ab"
    ]
    process = dg.mdp(moves, random.random((count, 2)), 0.95)

    assert (
        dg.policy_iteration(process, method="exact").values - dg.value_iteration(process).values
    ).abs().max() < 1e-8


@each_solver
def test_ties_go_to_the_first_action(solve):
    moves, rewards = random_arrays(3, actions=2)
    twice = solve(dg.mdp([*moves, *moves], np.tile(rewards, 2), 0.9))

    assert twice.policy.tolist() == solve(dg.mdp(moves, rewards, 0.9)).policy.tolist()


def staying_or_leaving(stay, leave):
    table = {"state": "in", "action": ["stay", "leave"], "next_state": ["in", "out"], "reward": [stay, leave]}
    return dg.mdp(pd.DataFrame(table), discount=1)


@each_solver
def test_a_discount_of_one_is_refused_where_episodes_need_not_end(solve):
    for process, message in [
        (forest(discount=1), "`young`, `grown` and `old` they can never end"),
        (staying_or_leaving(1, 0), "from `in` they need not, and going on for ever earns"),
        (staying_or_leaving(0, -1), "from `in` they need not, and it is better"),
    ]:
        with pytest.raises(dg.DiglotError, match=message):
            solve(process)


@each_solver
def test_a_free_circle_does_not_keep_the_policy_from_ending(solve):
    assert solve(staying_or_leaving(0, 1)).policy["in"] == "leave"
    lake = dg.mdp("FrozenLake-v1", discount=1)

    assert start_value(dg.evaluate_policy(lake, solve(lake))) == pytest.approx(14 / 17)


def test_a_search_that_is_cut_short_says_how_near_it_came():
    process = dg.mdp("FrozenLake-v1", discount=0.99)
    with pytest.warns(dg.DiglotWarning, match="`max_iter` stopped"):
        short = dg.value_iteration(process, max_iter=20)

    assert len(short.history) == 20
    assert 1e-8 < (short.values - dg.policy_iteration(process).values).abs().max() <= short.bound


def test_a_policy_is_evaluated_in_any_form():
    moves, rewards = random_arrays(5)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 12)
    chain = np.einsum("sa,ast->st", shares, moves)
    true = np.linalg.solve(np.eye(12) - 0.9 * chain, (shares * rewards).sum(axis=1))

    np.testing.assert_allclose(dg.evaluate_policy(dg.mdp(moves, rewards, 0.9), shares).values, true)
    by_name = dict(zip(AGES[::-1], ["cut", "wait", "wait"], strict=True))
    expected = dg.evaluate_policy(forest(), ["wait", "wait", "cut"]).values
    for policy in (by_name, pd.Series(by_name), pd.get_dummies(pd.Series(by_name), dtype=float)):
        pd.testing.assert_series_equal(dg.evaluate_policy(forest(), policy).values, expected)
    with pytest.raises(dg.DiglotError, match="no action for `old`"):
        dg.evaluate_policy(forest(), {"young": "cut", "grown": "cut"})


@pytest.mark.parametrize("process", [dg.grid_world(WORLD), forest(horizon=4)], ids=["endless", "finite"])
def test_simulated_returns_average_to_the_value(process):
    solution = dg.value_iteration(process)
    returns = solution.simulate(4000, seed=1).groupby("episode")["discounted"].sum()

    assert abs(returns.mean() - start_value(solution)) < 4 * returns.sem()


def test_a_grid_is_drawn_with_its_values_and_its_history():
    values, history = dg.value_iteration(dg.grid_world(WORLD)).plot(which=["values", "history"]).axes[:2]

    assert {"0.812", "-1"} <= {text.get_text() for text in values.texts}
    assert "log" in {history.get_yscale(), values.figure.axes[-1].get_yscale()}


@pytest.mark.parametrize(("policy", "value"), [("bad", 1), ("good", 5), ([[0.75, 0.25]], 2), ({}, 5)])
def test_a_policy_keeps_its_own_action_in_a_terminal_state(policy, value):
    bandit = dg.mdp(np.ones((2, 1, 1)), [[1, 5]], 0.9, actions=["bad", "good"], terminal=1)

    assert dg.evaluate_policy(bandit, policy).values.tolist() == [value]
