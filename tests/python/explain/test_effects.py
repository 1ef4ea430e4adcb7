"""Partial dependence and permutation importance against their definitions."""

import numpy as np
import pytest

import diglot as dg


def test_partial_dependence_is_the_mean_prediction(table):
    fit = dg.lm("y ~ poly(a, 2) * g + log(a) + b", table)
    found = dg.partial_dependence(fit, "a", resolution=5, individual=True)
    curves = np.column_stack([fit.predict(table.assign(a=value)) for value in found.table.a])

    np.testing.assert_array_equal(found.table.a, np.quantile(table.a, np.linspace(0, 1, 5), method="nearest"))
    np.testing.assert_allclose(found.individual, curves)
    np.testing.assert_allclose(found.table[".pred"], curves.mean(axis=0))
    assert found.individual.index.equals(table.index)
    assert found.plot().axes[0].get_xlabel() == "a"


def test_two_features_and_several_classes(table):
    fit = dg.lda("three ~ a + g + b", table)
    found = dg.partial_dependence(fit, ["a", "g"], grid={"a": [2.5, 1]})

    assert len(found.table) == 2 * 3 * 3
    for a, g, label, mean in found.table.itertuples(index=False):
        assert mean == pytest.approx(fit.predict(table.assign(a=a, g=g), "prob")[label].mean())
    assert found.plot().axes[0].get_ylabel() == "g"


@pytest.mark.parametrize(("response", "metric", "sign"), [("y", "mae", 1), ("two", "auc", -1)])
def test_permutation_importance_is_the_change_in_score(table, response, metric, sign):
    family = "gaussian" if response == "y" else "binomial"
    fit, test = dg.glm(f"{response} ~ a * b + g + I(a^2)", table[:60], family=family), table[60:]
    found, random = dg.permutation_importance(fit, test, metric, repeats=3, seed=5), np.random.default_rng(5)

    for repeat in range(3):
        shuffle = random.permutation(30)
        for name in "abg":
            shuffled = dg.score(fit, test.assign(**{name: test[name].array[shuffle]}), metric)
            assert found.by_repeat[name][repeat] == pytest.approx(
                sign * (shuffled - dg.score(fit, test, metric))
            )
    np.testing.assert_allclose(found.table.T, [found.by_repeat.mean(), found.by_repeat.std()])
    assert found.table.importance.is_monotonic_decreasing
    assert metric in found.plot().axes[0].get_xlabel()


def test_bad_requests_are_refused(table):
    fit = dg.lm("y ~ a + g", table)
    for call, words in [
        (lambda: dg.partial_dependence(fit, "c"), "no feature `c`"),
        (lambda: dg.partial_dependence(fit, ["a", "g"], individual=True), "one feature"),
        (lambda: dg.partial_dependence(fit, "a", grid={"g": ["u"]}), "`grid`"),
        (lambda: dg.partial_dependence(fit, "g", grid={"g": ["z"]}), "new level"),
        (lambda: dg.partial_dependence(dg.tree("y ~ g", table), "g", grid={"g": ["u", "z"]}), "new level"),
        (lambda: dg.permutation_importance(fit, table, ["mse", "mae"]), "one `metric`"),
    ]:
        with pytest.raises(dg.DiglotError, match=words):
            call()
