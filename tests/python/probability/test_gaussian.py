import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diglot as dg

SEEDS = st.integers(0, 10**6)


def random_gaussian(seed, names="abcd"):
    random = np.random.default_rng(seed)
    factor = random.normal(size=(len(names), 8))
    return dg.gaussian(random.normal(size=len(names)), factor @ factor.T, list(names))


@pytest.mark.parametrize(("method", "in_r"), [("moment", "unbiased"), ("mle", "ML")])
def test_fit_and_density_agree_with_r(r, method, in_r):
    data = r.data("trees")
    expected = r("cov.wt(trees, method = m)", m=in_r)
    logs = r(
        "-(mahalanobis(trees, m, S) + log(det(2 * pi * S))) / 2",
        m=expected["center"],
        S=expected["cov"].values,
    )
    fit = dg.fit_gaussian(data, method)

    pd.testing.assert_series_equal(fit.mean, expected["center"], rtol=1e-13)
    pd.testing.assert_frame_equal(fit.covariance, expected["cov"], rtol=1e-13)
    np.testing.assert_allclose(fit.density(data.iloc[:, ::-1].assign(note="x"), log=True), logs, rtol=1e-12)


def test_the_conditional_mean_is_the_regression(r):
    expected = r("predict(lm(Volume ~ ., trees), data.frame(Girth = 12, Height = 70))")
    actual = dg.fit_gaussian(r.data("trees")).conditional({"Height": 70, "Girth": 12})

    np.testing.assert_allclose(actual.mean["Volume"], expected, rtol=1e-12)


@given(SEEDS)
def test_joint_is_marginal_times_conditional(seed):
    joint = random_gaussian(seed)
    point = joint.sample(1, seed).iloc[0]
    known = point[["d", "b"]]
    parts = joint.marginal(["b", "d"]).density(known) * joint.conditional(known).density(point)

    np.testing.assert_allclose(parts, joint.density(point), rtol=1e-10)


@given(SEEDS)
def test_a_product_is_proportional_to_the_densities(seed):
    first, second = random_gaussian(seed), random_gaussian(seed + 1, "dbca")
    points = first.sample(5, seed)
    logs = [each.density(points, log=True) for each in (first, second, first * second)]

    assert np.ptp(logs[0] + logs[1] - logs[2]) < 1e-9


def test_samples_have_the_moments_and_record_their_seed():
    truth = random_gaussian(0)
    fit = dg.fit_gaussian(truth.sample(200_000, seed=1))
    drawn = truth.sample(3)

    np.testing.assert_allclose(fit.mean, truth.mean, atol=0.03)  # four standard errors
    np.testing.assert_allclose(fit.covariance, truth.covariance, atol=0.15)
    pd.testing.assert_frame_equal(truth.sample(3, drawn.attrs["seed"]), drawn)


def test_densities_in_any_units_and_at_awkward_points():
    wide = dg.gaussian([0, 0], np.diag([1e-20, 1e20]))
    densities = wide.density([[0, 0], [np.nan, 0], [np.inf, 0]])

    np.testing.assert_allclose(densities, [1 / (2 * np.pi), np.nan, 0])
    np.testing.assert_allclose(dg.gaussian(1, 4).density([1, 3]), np.exp([0, -0.5]) / np.sqrt(8 * np.pi))


def test_a_named_covariance_is_matched_to_the_mean():
    covariance = pd.DataFrame(np.diag([1.0, 9.0]), ["b", "a"], ["b", "a"])

    assert dg.gaussian({"a": 0, "b": 1}, covariance).covariance.loc["a", "a"] == 9
    assert dg.gaussian({"a": 0, "b": 1}, covariance, ["u", "v"]).covariance.loc["u", "u"] == 9


def test_incomplete_rows_are_counted_and_dropped():
    with pytest.warns(dg.DiglotWarning, match="Dropped 1 row"):
        assert dg.fit_gaussian([1, np.nan, 3]).mean.item() == 2


def test_plots_name_their_variables():
    both, one = (random_gaussian(0).plot(names).axes[0] for names in (["c", "a"], "b"))

    assert [(axes.get_xlabel(), axes.get_ylabel()) for axes in (both, one)] == [("c", "a"), ("b", "Density")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: dg.gaussian([0, 0], [[1, 2], [2, 1]]), "not positive definite"),
        (lambda g: dg.gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda g: dg.gaussian([0, 0], np.eye(3)), "2 by 2"),
        (lambda g: dg.gaussian([0, np.nan], np.eye(2)), "finite"),
        (lambda g: dg.gaussian([0, 0], np.eye(2), ["a", "a"]), "each once"),
        (lambda g: dg.fit_gaussian(np.eye(3)), "at least 4 complete rows"),
        (lambda g: dg.fit_gaussian({"a": [1, 2, 4], "b": [2, 4, 8]}), "not positive definite"),
        (lambda g: g.marginal("z"), "no variable `z`"),
        (lambda g: g.conditional(dict.fromkeys("abcd", 0)), "fixes every variable"),
        (lambda g: g.conditional({"a": np.inf}), "`a` must be finite"),
        (lambda g: g.density([1, 2]), "one value for each of"),
        (lambda g: g.density({"a": 1}), "no variable `b`"),
        (lambda g: g * g.marginal("a"), "same variables"),
        (lambda g: g.sample(-1), "`n` must be at least 0"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(dg.DiglotError, match=message):
        call(random_gaussian(0))
