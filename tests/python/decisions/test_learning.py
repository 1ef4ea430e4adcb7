import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest

import diglot as dg
from decisions.processes import WORLD, forest, start_value


def known(name):
    return dg.grid_world(WORLD) if name == "4x3" else dg.mdp(name, discount=0.99)


def shortfall(process, agent):
    return start_value(dg.policy_iteration(process)) - start_value(dg.evaluate_policy(process, agent))


@pytest.mark.parametrize("name", ["4x3", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_default_q_learning_finds_an_optimal_policy_on_nine_seeds_of_ten(name):
    process = known(name)

    assert sum(shortfall(process, dg.q_learning(process, seed=seed)) < 1e-9 for seed in range(10)) >= 9


@pytest.mark.parametrize("algorithm", ["reinforce", "cross_entropy"])
def test_default_policy_search_solves_cartpole(algorithm):
    agent = dg.policy_search("CartPole-v1", algorithm, seed=0)

    assert agent.simulate(20, seed=1)["reward"].sum() / 20 >= gymnasium.spec("CartPole-v1").reward_threshold
    assert agent.predict([[0, 0, 0.1, 1], [0, 0, -0.1, -1]]).tolist() == [1, 0]  # under the falling pole


def test_sarsa_keeps_away_from_the_cliff_that_q_learning_walks_along():
    def path(algorithm):
        agent = dg.q_learning(known("CliffWalking-v1"), 500_000, algorithm=algorithm, epsilon=0.1, seed=1)
        return len(agent.simulate(seed=1))

    assert path("q_learning") == 13 < path("sarsa") < 20


def test_it_learns_from_an_environment_itself():
    agent = dg.q_learning(gymnasium.make("CliffWalking-v1"), 30_000, seed=1)

    assert shortfall(known("CliffWalking-v1"), agent) < 1e-9
    assert agent.simulate()["reward"].sum() == -13


def test_reinforce_learns_a_table():
    assert shortfall(known("4x3"), dg.policy_search(known("4x3"), seed=0)) < 0.02


def looping(terminated, truncated):
    return {"reset": lambda: "here", "step": lambda *_: ("here", 1, terminated, truncated), "actions": ["go"]}


def test_the_value_goes_on_after_a_truncation_but_not_after_a_termination():
    def value(process, **options):
        return dg.q_learning(process, 2000, discount=0.5, seed=1, **options).values.item()

    assert value(looping(True, False)) == 1
    assert value(looping(False, True)) == pytest.approx(2)
    assert value(looping(False, False), max_steps=1) == pytest.approx(2)
    assert value(dg.mdp([[[1]]], [[1]], 0.5), max_steps=1) == pytest.approx(2)


def test_a_fixed_rate_makes_the_textbook_update():
    taken = []

    def step(state, action):
        taken.append((state, action, reward := state * action - 1.0, following := (state + action) % 4))
        return following, reward, following == 0

    own = {"reset": lambda: 1, "step": step, "actions": [0, 1], "states": [0, 1, 2, 3]}
    agent, q = dg.q_learning(own, 300, discount=0.9, learning_rate=0.3, seed=2), np.zeros((4, 2))
    for state, action, reward, following in taken:
        q[state, action] += 0.3 * (reward + 0.9 * q[following].max() * (following != 0) - q[state, action])

    np.testing.assert_allclose(agent.q, q, rtol=1e-12)


@pytest.mark.parametrize(
    "process", [forest(), "FrozenLake-v1", "Pendulum-v1"], ids=["mdp", "lake", "pendulum"]
)
@pytest.mark.parametrize(
    "learn",
    [
        lambda process, seed: dg.q_learning(process, episodes=3, max_steps=50, seed=seed),
        lambda process, seed: dg.policy_search(process, iterations=2, episodes=3, max_steps=50, seed=seed),
        lambda process, seed: dg.policy_search(
            process, "cross_entropy", iterations=1, max_steps=9, seed=seed
        ),
    ],
    ids=["q", "reinforce", "cross entropy"],
)
def test_one_seed_gives_one_result(learn, process):
    first, again, other = learn(process, 1), learn(process, 1), learn(process, 2)

    pd.testing.assert_frame_equal(first.history, again.history)
    pd.testing.assert_frame_equal(first.simulate(seed=1, max_steps=9), again.simulate(seed=1, max_steps=9))
    assert not first.history.equals(other.history)


def test_a_forbidden_action_is_never_taken():
    process = forest(allowed=[[1, 1], [1, 1], [0, 1]])

    for agent in (dg.q_learning(process, 10_000, seed=1), dg.policy_search(process, iterations=3, seed=1)):
        assert agent.predict("old").tolist() == ["cut"]


def test_states_may_be_tuples_and_new_ones_are_reported():
    agent = dg.q_learning("Blackjack-v1", 20_000, seed=1)

    assert agent.predict([(20, 10, 0), (8, 10, 0)]).tolist() == [0, 1]  # stick, hit
    with pytest.warns(dg.DiglotWarning, match="never reached 1 of these states"):
        agent.predict([(99, 1, 0)])


def test_an_agent_does_not_simulate_in_another_environment_than_it_learned_in():
    dry = gymnasium.make("FrozenLake-v1", is_slippery=False)
    agent = dg.q_learning(dry, 20_000, seed=1)

    assert agent.simulate(process=dry)["reward"].sum() == 1
    with pytest.raises(dg.DiglotError, match="pass that as `process`"):
        agent.simulate()


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda: dg.q_learning(forest(horizon=3)), "backward_induction"),
        (lambda: dg.q_learning(forest(discount=1)), "can never end"),
        (lambda: dg.q_learning(forest(), 5, episodes=5), "not both"),
        (lambda: dg.q_learning(forest(), bins=4), "discrete"),
        (lambda: dg.q_learning({"reset": print}), "`reset` and `step`"),
        (lambda: dg.q_learning(looping(0, 0) | {"step": lambda *_: 1}), "must return"),
        (lambda: dg.q_learning(looping(0, 0) | {"step": lambda *_: ("x", np.nan, 0)}, 9), "missing"),
        (lambda: dg.policy_search(forest(), population=10), "no effect"),
    ],
)
def test_a_fault_is_named(learn, message):
    with pytest.raises(dg.DiglotError, match=message):
        learn()


def test_an_old_style_info_is_not_taken_for_truncation():
    own = {"reset": lambda: 0, "step": lambda state, action: (state, 0, False, {"lives": 3}), "actions": [1]}

    with pytest.raises(dg.DiglotError, match="`step` must return"):
        dg.q_learning(own, steps=10)


def test_an_agent_matches_the_coordinates_of_its_own_episodes_by_name():
    agent = dg.policy_search("CartPole-v1", iterations=2, seed=1)
    steps = agent.simulate(seed=1)

    assert agent.predict(steps.iloc[:, ::-1]).tolist() == steps["action"].tolist()
    assert agent.predict(steps[["state_4", "state_3", "state_2", "state_1"]]).tolist() == list(
        steps["action"]
    )


def corridor(stride):
    """Go to x = 3. Each step gives the state's parts in another order than `reset` does."""

    def step(state, action):
        x = min(max(state["x"] + stride * action, 0), 6)
        return {"floor": state["floor"], "x": x}, -abs(x - 3), False

    return {"reset": lambda: {"x": 0, "floor": 5}, "step": step, "actions": [-1, 1]}


@pytest.mark.parametrize("stride", [1, 0.5], ids=["discrete", "continuous"])
def test_the_parts_of_a_state_are_matched_by_name(stride):
    agent = dg.q_learning(corridor(stride), steps=20_000, max_steps=30, discount=0.5, seed=1)
    agent, rows = pickle.loads(pickle.dumps(agent)), {"floor": [5, 5], "x": [1, 5]}

    assert agent.predict([(1, 5), (5, 5)]).tolist() == [1, -1]
    for states in (rows, pd.DataFrame(rows), pd.DataFrame(rows).to_dict("records")):
        assert agent.predict(states).tolist() == [1, -1]
    assert agent.predict({"floor": 5, "x": 1}).tolist() == [1]
    with pytest.raises(dg.DiglotError, match="floor"):
        agent.predict({"x": 1, "level": 5})
    turned = corridor(stride) | {"reset": lambda: {"floor": 5, "x": 1}}
    assert agent.simulate(process=turned, max_steps=2, seed=1)["action"].tolist() == [1, 1]
