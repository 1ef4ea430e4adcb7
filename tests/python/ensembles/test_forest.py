import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import diglot as dg
from diglot.core.data import Data
from diglot.core.schema import Schema
from diglot.models.trees.forest.model import Forest


@pytest.fixture(scope="module")
def numbers():
    random = np.random.default_rng(3)
    X = np.where(random.random((2000, 4)) < 0.1, np.nan, random.normal(size=(2000, 4)))
    return Data(Schema(tuple("abcd")).with_target(), X, np.nan_to_num(X[:, 0]) + random.normal(size=2000))


def test_defaults_are_rangers(r):
    boston = r.data("Boston", "MASS")
    defaults = r("with(ranger::ranger(medv ~ ., d, num.threads = 1), c(num.trees, mtry))", d=boston)
    leaves = r(
        "f <- ranger::ranger(medv ~ ., d, 100, mtry = 13, seed = 1, num.threads = 1);"
        "sum(sapply(f$forest$child.nodeIDs, function(tree) sum(tree[[1]] == 0)))",
        d=boston,
    )
    fit, bagged = (
        dg.forest("medv ~ .", boston),
        dg.forest("medv ~ .", boston, mtry="all", n_trees=100, seed=1),
    )

    assert (fit.n_trees, fit.mtry, bagged.mtry) == (*defaults, 13)
    # A `min_split` of 5 or 7 changes the number of leaves by over 10%.
    assert bagged._trained.fit.nodes.leaf_count == pytest.approx(leaves, rel=0.03)


def test_out_of_bag_values_average_the_trees_that_did_not_draw_the_row(numbers):
    bagging = Forest(n_trees=12, seed=1).plan(numbers)
    [batch] = map(bagging.grow, bagging.batches())
    fit, outside = bagging.combine([batch]), batch.ends >= 0
    answers = np.array([fit.nodes.totals(numbers.X, slice(tree, tree + 1))[:, 0] for tree in range(12)])
    with np.errstate(invalid="ignore"):
        running = np.cumsum(answers * outside, axis=0) / np.cumsum(outside, axis=0)

    assert outside.mean() == pytest.approx(np.exp(-1), abs=0.01)
    np.testing.assert_allclose(fit.oob_values[:, 0], running[-1], rtol=1e-12)
    np.testing.assert_allclose(fit.oob_errors, np.nanmean((running - numbers.y) ** 2, axis=1), rtol=1e-12)


def test_out_of_bag_error_is_the_weighted_error_of_the_out_of_bag_predictions(mixed, formula):
    weights, truth = np.random.default_rng(0).uniform(0.5, 2, len(mixed)), mixed[formula.split()[0]]
    fit = dg.forest(formula, mixed, weights=weights, n_trees=80, seed=1)
    predicted = fit.oob_predict()
    losses = (predicted - truth) ** 2 if truth.dtype == float else predicted != truth

    assert fit.oob_error == pytest.approx(np.average(losses, weights=weights))


def test_one_tree_predicts_the_rows_it_left_out_as_it_does_new_rows(mixed, formula):
    fit = dg.forest(formula, mixed, n_trees=1, replace=False, sample_fraction=0.75, seed=1)
    left_out = fit.oob_predict().dropna()

    assert len(left_out) == len(mixed) // 4
    pd.testing.assert_series_equal(left_out, fit.predict(mixed).loc[left_out.index])


def test_out_of_bag_error_sees_through_a_factor_that_memorises_noise():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": pd.Categorical(np.arange(400) // 2), "y": random.normal(size=400)})

    assert dg.forest("y ~ id", frame, n_trees=100, seed=1).oob_r_squared < 0


def test_probabilities_average_the_shares_in_the_leaves():
    frame = pd.DataFrame({"x": np.zeros(10), "y": ["a"] * 7 + ["b"] * 3})
    fit = dg.forest("y ~ x", frame, replace=False, sample_fraction=1, n_trees=3)

    np.testing.assert_allclose(fit.predict(type="prob"), [[0.7, 0.3]] * 10)
    assert fit.oob_predict("prob").isna().all(axis=None)
    assert np.isnan(fit.oob_error)


@pytest.mark.parametrize("replace", [True, False])
def test_weights_are_chances_of_being_drawn(replace):
    y, weights = np.repeat([0.0, 1, 1000], 200), np.repeat([1.0, 3, 0], 200)
    fit = dg.forest(np.zeros((600, 1)), y, weights=weights, replace=replace, sample_fraction=0.05, seed=1)

    assert fit.predict(np.zeros((1, 1)))[0] == pytest.approx(0.75, abs=0.02)  # four standard errors


def test_permutation_importance_has_its_theoretical_value():
    """Shuffling a column whose effect is known exactly adds twice that effect's variance to the error."""
    X = np.random.default_rng(0).integers(2, size=(4000, 3)).astype(float)
    fit = dg.forest(X, 4 * X[:, 0] + 2 * X[:, 1], mtry="all", n_trees=40, importance="permutation", seed=1)

    np.testing.assert_allclose(fit.permutation_importance[["x1", "x2", "x3"]], [8, 2, 0], rtol=0.02)


def test_permutation_importance_is_optional_and_changes_no_tree(mixed, formula):
    plain, measured = (
        dg.forest(formula, mixed, n_trees=60, importance=kind, seed=1) for kind in ("impurity", "permutation")
    )

    assert plain.permutation_importance is None
    assert list(measured.permutation_importance.index) == ["a", "group", "b", "noise"]
    pd.testing.assert_series_equal(plain.importance, measured.importance)


def test_a_column_that_can_split_is_found_among_constant_ones():
    X = np.zeros((40, 100))
    X[20:, 57] = 1

    np.testing.assert_array_equal(dg.forest(X, X[:, 57], n_trees=20, seed=1).fitted(), X[:, 57])


def test_batches_may_grow_anywhere_in_any_order(numbers):
    model = Forest(n_trees=70, importance="permutation", seed=5)
    bagging = model.plan(numbers)
    elsewhere = [pickle.loads(pickle.dumps(bagging)).grow(trees) for trees in reversed(bagging.batches())]
    spread, local = bagging.combine(pickle.loads(pickle.dumps(elsewhere[::-1]))), model.solve(numbers)

    assert len(elsewhere) > 1
    assert pickle.dumps(spread.nodes.value) == pickle.dumps(local.nodes.value)
    np.testing.assert_array_equal(spread.permutation_losses, local.permutation_losses)
    np.testing.assert_array_equal(spread.oob_values, local.oob_values)


def test_a_larger_forest_starts_with_the_trees_of_a_smaller(numbers):
    few, many = (Forest(n_trees=count, seed=5).solve(numbers) for count in (37, 70))

    np.testing.assert_array_equal(few.oob_errors, many.oob_errors[:37])
    assert few.oob_error != Forest(n_trees=37, seed=6).solve(numbers).oob_error


def test_pausing_for_interrupts_changes_nothing():
    """Bagging on this many cells takes several calls of the kernel, and must still fit every row."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(20_000, 100)), random.normal(size=20_000)
    fit = dg.forest(X, y, mtry="all", n_trees=1, min_split=2, replace=False, sample_fraction=1, seed=1)

    np.testing.assert_array_equal(fit.fitted(), y)


def test_out_of_bag_predictions_keep_their_rows(mixed):
    frame = mixed.assign(y=mixed.y.mask(mixed.index == 3)).rename(index=lambda row: f"row{row}")
    predicted = dg.forest("y ~ a", frame, n_trees=50, na_action="exclude", seed=1).oob_predict()

    assert list(predicted.index) == list(frame.index)
    assert list(predicted.index[predicted.isna()]) == ["row3"]


def test_a_forest_is_not_held_twice_while_it_is_fitted(monkeypatch):
    monkeypatch.setenv("DIGLOT_NUM_THREADS", "1")
    X = np.random.default_rng(0).normal(size=(35_000, 2))
    dg.forest(X[:50], X[:50, 0], n_trees=1)
    tracemalloc.start()
    fit = dg.forest(X, X.sum(axis=1), n_trees=100, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    # A leaf and its split take 21 bytes. The rest is for the trees in hand and the margin on the forecast.
    assert peak < 40 * fit._trained.fit.nodes.leaf_count


def test_leaves_hold_responses_of_single_rows_unless_min_bucket_is_raised():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 3)), random.normal(size=200)

    def revealed(**options):
        values = dg.forest(X, y, seed=1, **options)._trained.fit.nodes.value
        return np.isin(y, values).mean()

    assert revealed() > 0.9
    assert revealed(min_bucket=2) > 0.5  # a row drawn twice counts twice
    assert revealed(min_bucket=2, replace=False) == 0


def test_out_of_bag_predictions_are_not_given_the_labels_of_other_rows(mixed, formula):
    classes = {} if formula.startswith("y") else {"class_weights": {mixed[formula.split()[0]][0]: 9}}
    frame = mixed.assign(w=1 + mixed.index % 3)
    fit = dg.forest(formula, frame, weights="w", n_trees=20, seed=1, **classes)

    assert fit.oob_predict(data=frame).equals(fit.oob_predict())
    with pytest.raises(dg.DiglotError, match="in their order"):
        fit.oob_predict(data=frame[::-1])
