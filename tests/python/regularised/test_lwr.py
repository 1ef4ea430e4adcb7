import re
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import diglot as dg

WEIGHTED_LM = """
apply(new, 1, function(point) {
  gaps <- sweep(X, 2, point)
  kernel <- w * exp(-colSums((t(gaps) / h)^2) / 2)
  coef(if (degree) lm(y ~ gaps, weights = kernel) else lm(y ~ 1, weights = kernel))[[1]]
})"""


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize(
    ("data", "response", "columns", "bandwidth"),
    [
        (("mcycle", "MASS"), "accel", ["times"], 0.6),
        (("mcycle", "MASS"), "accel", ["times"], 1e6),
        (("mtcars",), "mpg", ["wt", "hp"], [0.5, 60]),
        (("Boston", "MASS"), "medv", ["lstat", "rm", "chas"], [3, 0.5, 0.05]),
    ],
)
def test_each_prediction_is_a_weighted_lm(r, data, response, columns, bandwidth, degree):
    data = r.data(*data)
    X, y, weights = data[columns].to_numpy(), data[response].to_numpy(), np.arange(len(data)) % 4
    new = X[:: len(X) // 30] + np.eye(len(columns))[0] / 10
    expected = r(WEIGHTED_LM, new=new, X=X, y=y, w=weights, h=bandwidth, degree=degree)
    fit = dg.lwr(X, y, weights=weights, bandwidth=bandwidth, degree=degree)
    # Local moments are trusted while they lose at most six digits.
    assert_allclose(fit.predict(new), expected, rtol=1e-9, atol=1e-9 * y.std())


@given(st.integers(0, 2**32), st.integers(1, 4), st.floats(0.3, 30), st.sampled_from([0, 1e6]))
def test_a_plane_is_reproduced(seed, columns, bandwidth, shift):
    random = np.random.default_rng(seed)
    X, new, slopes = (
        random.normal(size=(300, columns)),
        random.normal(size=(200, columns)),
        random.normal(size=columns),
    )
    fit = dg.lwr(X + shift, 3 + X @ slopes, bandwidth=bandwidth)
    assert_allclose(fit.predict(new + shift), 3 + new @ slopes, atol=1e-7)  # the shift rounds X to 1e-10


def test_a_narrow_window_over_many_rows_keeps_its_digits(monkeypatch):
    random = np.random.default_rng(0)
    x, new = random.uniform(0, 1000, 30_000), random.uniform(0, 1000, 700)
    y = np.sin(x) + random.normal(size=len(x))
    fit = dg.lwr(x, y, bandwidth=0.1)
    expected = [np.polyfit(x - at, y, 1, w=np.exp(-(((x - at) / 0.1) ** 2) / 4))[1] for at in new[:25]]
    predicted = fit.predict(new)

    assert_allclose(predicted[:25], expected, atol=1e-9)
    monkeypatch.setenv("DIGLOT_NUM_THREADS", "1")
    assert_array_equal(fit.predict(new), predicted)


def test_the_default_bandwidth_has_the_least_leave_one_out_error(r):
    data = r.data("mcycle", "MASS")
    x, y = data.times.to_numpy(), data.accel.to_numpy()

    def error(bandwidth):
        fits = (dg.lwr(np.delete(x, i), np.delete(y, i), bandwidth=bandwidth) for i in range(len(x)))
        return np.mean([(fit.predict(x[[i]])[0] - y[i]) ** 2 for i, fit in enumerate(fits)])

    fit = dg.lwr(x, y)
    best = fit.bandwidth.item()
    assert_allclose(fit.loo_error, error(best), rtol=1e-8)
    assert fit.loo_error < min(error(best / 1.3), error(best * 1.3))
    assert_allclose(dg.lwr(1000 * x[::-1], y[::-1]).bandwidth, 1000 * best)


def test_far_from_the_rows_the_nearest_answers_with_a_warning():
    fit = dg.lwr([0.0, 1, 2, 3], [5.0, 3, 8, 1], bandwidth=0.2)
    with pytest.warns(dg.DiglotWarning, match="within reach of 2 rows.*Widen"):
        assert_allclose(fit.predict([-50, 0.5, 1e9]), [5, 4, 1])


def test_the_fit_keeps_its_own_copy_of_the_rows():
    X, y = np.arange(6.0)[:, None], np.arange(6.0)
    fit = dg.lwr(X, y, bandwidth=1)
    X[:], y[:] = 0, 0
    assert_allclose(fit.predict([2.5]), 2.5)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ wt", {"bandwidth": 0}, "above 0"),
        ("mpg ~ wt", {"bandwidth": []}, "one for each of `wt`"),
        ("mpg ~ wt", {"degree": 2}, "at most 1"),
        ("mpg ~ 0 + wt", {}, "needs an intercept"),
        ("mpg ~ wt", {"weights": np.arange(32.0) // 30}, "cannot be chosen from 2 rows"),
    ],
)
def test_bad_input_is_refused_by_name(cars, formula, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.lwr(formula, cars, **options)


def test_progress_shows_during_the_first_trial_of_a_bandwidth(monkeypatch, capsys):
    monkeypatch.setattr("diglot.messages.host_is_interactive", True)
    monkeypatch.setattr("diglot.messages.time", SimpleNamespace(monotonic=count().__next__))
    x = np.linspace(0, 1, 1000)

    dg.lwr(x[:, None], np.sin(9 * x))

    counts = [
        int(shown.replace(",", "")) for shown in re.findall(r"local fits: ([\d,]+)", capsys.readouterr().err)
    ]
    assert counts[0] == 0 and counts == sorted(counts) and counts[-1] > 1000
