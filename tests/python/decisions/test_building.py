import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import diglot as dg
from decisions.processes import AGES, CHOICES, FOREST, FOREST_REWARDS, FOREST_VALUES, WORLD, forest


def labelled(matrix):
    return pd.DataFrame(matrix, AGES, AGES)


REWARDS = pd.DataFrame(FOREST_REWARDS, AGES, CHOICES)
FORMS = {
    "lists": lambda: dg.mdp(FOREST.tolist(), FOREST_REWARDS.tolist(), 0.9, states=AGES),
    "sparse": lambda: dg.mdp([sparse.coo_matrix(each) for each in FOREST], FOREST_REWARDS, 0.9, states=AGES),
    "frames in another order": lambda: dg.mdp(
        {"wait": labelled(FOREST[0]), "cut": labelled(FOREST[1]).iloc[::-1, [1, 2, 0]]},
        REWARDS.iloc[::-1, ::-1],
        0.9,
    ),
    "a reward for each transition": lambda: dg.mdp(
        FOREST, np.repeat(FOREST_REWARDS.T[:, :, None], 3, axis=2), 0.9, states=AGES
    ),
    "table": lambda: dg.mdp(forest().tidy(), discount=0.9),
    "polars": lambda: dg.mdp(pl.from_pandas(forest().tidy()), discount=0.9),
    "other headings": lambda: dg.mdp(
        forest().tidy().set_axis(["From", "Action", "To", "Prob", "Reward", "Done"], axis=1), discount=0.9
    ),
    "counts": lambda: dg.mdp(
        forest().tidy().eval("count = probability * 10").drop(columns="probability"), discount=0.9
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_forest(form):
    values = dg.policy_iteration(FORMS[form]()).values

    assert values[AGES].tolist() == pytest.approx(FOREST_VALUES, rel=1e-12)


def test_observed_transitions_are_counted():
    seen = pd.DataFrame(
        {"state": "a", "action": "go", "next_state": ["a", "b", "b", "b"], "reward": [0, 1, 2, 6]}
    )
    process = dg.mdp(seen, discount=1)

    assert process.tidy()[["probability", "reward"]][:2].to_numpy().tolist() == [[0.25, 0], [0.75, 3]]
    assert list(process.terminal) == ["b"]
    assert dg.value_iteration(process).values["a"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "value"),
    [("FrozenLake-v1", 0.5420259320), ("CliffWalking-v1", -12.2478977001), ("Taxi-v4", 6.3274643149)],
)
def test_an_environment_s_table_gives_its_published_value(name, value):
    solution = dg.value_iteration(dg.mdp(name, discount=0.99), tol=1e-11)

    assert solution.glance()["start.value"].item() == pytest.approx(value, abs=1e-10)


def test_an_action_is_forbidden_in_three_ways():
    allowed = np.array([[1, 1], [1, 1], [0, 1]], dtype=bool)
    table = forest().tidy().query("not (state == 'old' and action == 'wait')")
    processes = [
        forest(allowed=allowed),
        dg.mdp(FOREST, np.where(allowed, FOREST_REWARDS, -np.inf), 0.9, states=AGES, actions=CHOICES),
        dg.mdp(table, discount=0.9),
    ]
    first, *others = map(dg.policy_iteration, processes)

    assert first.policy["old"] == "cut"
    assert np.isnan(first.q.loc["old", "wait"])
    for other in others:
        pd.testing.assert_frame_equal(other.q, first.q)


def test_a_terminal_state_pays_once():
    assert dg.value_iteration(forest(terminal="old")).values["old"] == 4


def test_the_caller_s_matrices_are_left_alone():
    given = [sparse.csr_array(each * (1 + 1e-7)) for each in FOREST]
    before = [each.toarray() for each in given]
    dg.mdp(given, FOREST_REWARDS, 0.9, terminal=[3])

    np.testing.assert_array_equal([each.toarray() for each in given], before)


def test_sparse_transitions_stay_sparse():
    count = 200_000  # as a dense matrix, 320 GB
    onward = sparse.csr_array((np.ones(count), (np.arange(count), np.roll(np.arange(count), 1))))

    assert dg.value_iteration(dg.mdp([onward], np.ones(count), 0.5)).values.to_numpy() == pytest.approx(2)


def short_row():
    moves = FOREST.copy()
    moves[1, 2, 0] = 0.9
    return dg.mdp(moves, FOREST_REWARDS, 0.9, states=AGES, actions=CHOICES)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (short_row, "Action `cut` in state `old` has probabilities that sum to 0.9"),
        (lambda: dg.mdp(FOREST.transpose(1, 2, 0), FOREST_REWARDS, 0.9), "action `1`.*state `1`.*MDPtoolbox"),
        (lambda: dg.mdp(FOREST.transpose(1, 0, 2), FOREST_REWARDS, 0.9), "quantecon"),
        (lambda: dg.mdp(FOREST.transpose(0, 2, 1), FOREST_REWARDS, 0.9), "Action `1` in state `1`.*from"),
        (lambda: dg.mdp(FOREST, FOREST_REWARDS.T, 0.9), "a row for each of the 3 states"),
        (lambda: dg.mdp(FOREST, FOREST_REWARDS * np.nan, 0.9), "missing"),
        (lambda: dg.mdp(FOREST, FOREST_REWARDS), "`discount`"),
        (lambda: forest(discount=1.1), "`discount`"),
        (lambda: forest(states=["a", "a", "b"]), "a name of its own"),
        (lambda: forest(terminal="dead"), "no state `dead`"),
        (lambda: forest(start=[0.5, 0.2, 0.2]), "sum to 1"),
        (lambda: forest(allowed=[[1, 1], [0, 0], [1, 1]]), "No action is allowed in `grown`"),
        (lambda: dg.mdp(forest().tidy()[1:], discount=0.9), "`wait` in state `young`.*0.9"),
        (lambda: dg.mdp(forest().tidy().drop(columns="reward"), discount=0.9), "no column `reward`"),
        (lambda: dg.mdp(forest().tidy().rename(columns={"probability": "probabilty"}), None, 0.9), "Rename"),
        (lambda: dg.mdp("CartPole-v1", discount=0.9), "no table of transitions"),
        (lambda: dg.mdp("Nowhere-v0", discount=0.9), "cannot make `Nowhere-v0`"),
        (lambda: dg.grid_world([". .", "."]), "Row 2"),
        (lambda: dg.grid_world([". ?"]), "the cell `\\?`"),
    ],
)
def test_a_fault_is_named(make, message):
    with pytest.raises(dg.DiglotError, match=message):
        make()


def test_a_grid_is_read_from_one_text_or_from_lines():
    pd.testing.assert_frame_equal(dg.grid_world("\n".join(WORLD)).tidy(), dg.grid_world(WORLD).tidy())
    pd.testing.assert_frame_equal(dg.grid_world(["S#", ".G"]).tidy(), dg.grid_world("S #\n. 1").tidy())


TWO_STEPS = {"state": ["s", "t"], "action": "go", "next_state": ["t", "s"], "reward": [1, 2]}


@pytest.mark.parametrize("name", ["terminated", "terminal", "Done"])
def test_a_column_ends_episodes_under_each_of_its_names(name):
    process = dg.mdp(TWO_STEPS | {name: [False, True]}, discount=0.5)

    assert dg.value_iteration(process).values.tolist() == pytest.approx([2, 2], abs=1e-8)


def test_two_columns_for_one_part_are_refused():
    with pytest.raises(dg.DiglotError, match="`reward` and `reward_2` could each be"):
        dg.mdp(TWO_STEPS | {"reward_2": [7, 7]}, discount=0.5)


MOVES, TURNED = pd.DataFrame(FOREST[0]), [2, 0, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: dg.mdp([MOVES[TURNED]], 1, 0.5),
        lambda: dg.mdp([MOVES.loc[TURNED, TURNED], MOVES], 1, 0.5),
        lambda: dg.mdp([MOVES.loc[TURNED, TURNED]], pd.DataFrame({"1": [1, 2, 3]}), 0.5),
        lambda: dg.evaluate_policy(forest(states=TURNED), pd.Series(["wait", "cut", "cut"])),
        lambda: dg.hidden_markov(MOVES[TURNED], rates=[1, 2, 3]),
        lambda: dg.markov_field({"A": {1: 1, 0: 2}, "A:B": pd.DataFrame(np.eye(2, 3))}),
    ],
)
def test_numbers_that_could_be_labels_or_positions_are_refused(make):
    with pytest.raises(dg.DiglotError, match="is numbered from 0, but those numbers have the order"):
        make()
