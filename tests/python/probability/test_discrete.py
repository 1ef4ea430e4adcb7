import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diglot as dg

BOXES = {"box": ["red", "blue"], "fruit": ["apple", "orange"]}


@pytest.fixture
def boxes():
    return dg.joint_table([[0.4 * 1 / 4, 0.4 * 3 / 4], [0.6 * 3 / 4, 0.6 * 1 / 4]], BOXES)


def test_the_sum_rule_and_bayes_rule_on_two_boxes_of_fruit(boxes):
    table = dg.bayes_rule({"red": 0.4, "blue": 0.6}, {"blue": 1 / 4, "red": 3 / 4})

    assert boxes.marginal("fruit").probabilities["orange"] == pytest.approx(9 / 20)
    assert boxes.conditional({"fruit": "orange"}).probabilities["red"] == pytest.approx(2 / 3)
    assert table["posterior"].to_dict() == pytest.approx({"red": 2 / 3, "blue": 1 / 3})
    assert table["joint"].sum() == pytest.approx(9 / 20)


def test_margins_and_conditionals_agree_with_r(r):
    table = dg.joint_table(r("as.data.frame(Titanic)").set_index(["Class", "Sex", "Age", "Survived"])["Freq"])
    actual = table.conditional({"Age": "Adult"}).marginal(["Survived", "Class"]).probabilities
    expected = r("unclass(proportions(marginSums(Titanic[, , 'Adult', ], c('Survived', 'Class'))))")

    np.testing.assert_allclose(actual.unstack().loc[expected.index, expected.columns], expected, rtol=1e-14)


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 3)), min_size=1))
def test_observations_and_their_counts_give_one_table(pairs):
    rows = pd.DataFrame(pairs, columns=["a", "b"])
    observed = dg.joint_table(rows)
    first, second = pairs[0]

    for counts in (rows.value_counts(), pd.crosstab(rows["a"], rows["b"])):
        pd.testing.assert_series_equal(dg.joint_table(counts).probabilities, observed.probabilities)
    expected = (rows["b"][rows["a"] == first] == second).mean()
    assert observed.conditional({"a": first}).probabilities[str(second)] == pytest.approx(expected)


def test_incomplete_rows_are_counted_and_dropped():
    with pytest.warns(dg.DiglotWarning, match="Dropped 1 row"):
        assert list(dg.joint_table({"a": ["x", None, "y"]}).probabilities) == [0.5, 0.5]


def test_the_printout_says_which_way_the_variables_run(boxes):
    assert repr(boxes).splitlines() == [
        "P(box, fruit): box down, fruit across",
        "     apple orange",
        "red   0.10   0.30",
        "blue  0.45   0.15",
    ]


def test_tiny_likelihoods_do_not_underflow():
    np.testing.assert_allclose(dg.bayes_rule([1e-30, 1], [1e-300, 0])["posterior"], [1, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.conditional({"box": "green"}), "no level `green`"),
        (lambda t: t.marginal("colour"), "no variable `colour`"),
        (lambda t: dg.joint_table([[1, 0], [1, 0]], BOXES).conditional({"fruit": "orange"}), "probability 0"),
        (lambda t: dg.joint_table([[1, -1], [1, 1]], BOXES), "zero or more"),
        (lambda t: dg.joint_table(np.ones((2, 3)), BOXES), "2 by 3"),
        (lambda t: dg.joint_table(np.ones((2, 2))), "`levels`"),
        (lambda t: dg.joint_table({name: range(1000) for name in "abcd"}), "1,000,000,000,000 cells"),
        (lambda t: dg.joint_table([1, 2], ["a"]), "levels by name"),
        (lambda t: dg.bayes_rule([1, 0], [0, 1]), "impossible"),
        (lambda t: dg.bayes_rule([1, 1], [1]), "have 2 and 1"),
        (lambda t: dg.bayes_rule({"a": 1}, {"b": 1}), "`likelihood` names `b`"),
    ],
)
def test_errors_name_the_cause(boxes, call, message):
    with pytest.raises(dg.DiglotError, match=message):
        call(boxes)


def test_bayes_rule_takes_densities_as_they_come():
    bells = {"near": dg.gaussian(0, 1), "far": dg.gaussian(2, 1)}

    table = dg.bayes_rule(
        {"near": 0.25, "far": 0.75}, {name: bell.density(1) for name, bell in bells.items()}
    )

    assert list(table["posterior"]) == pytest.approx([0.25, 0.75])
