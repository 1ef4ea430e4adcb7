import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import diglot as dg


def separable(X, y):
    """By linear programming: can some scores favour every row's own class, and not all be ties?"""
    A, classes = np.column_stack([np.ones(len(X)), X]), np.eye(y.max() + 1)[:, 1:]
    margins = np.array(
        [np.kron(classes[own] - other, row) for row, own in zip(A, y, strict=True) for other in classes]
    )
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-7


def small_problem(seed, classes):
    random = np.random.default_rng(seed)
    n, p = random.integers(8, 20 * classes), random.integers(1, 4)
    X = np.where(random.random(p) < 0.5, random.normal(size=(n, p)), random.random((n, p)) < 0.25)
    y = (X @ random.normal(size=(p, classes)) * 2 + random.gumbel(size=(n, classes))).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y, random.choice([1e-3, 1, 1e4], p)


def quietly(fit, *arguments, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Separation|Aliased")
        return fit(*arguments, **options)


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from(["logit", "probit", "cloglog", "cauchit"]))
def test_glm_finds_separation_exactly_when_a_linear_program_does(seed, link):
    X, y, units = small_problem(seed, 2)
    fit = quietly(dg.glm, (X + 3) * units, y, family="binomial", link=link)
    assert bool(fit.separated) == separable(X, y) != fit.converged


@settings(max_examples=80)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_multinom_finds_separation_exactly_when_a_linear_program_does(seed, classes):
    X, y, units = small_problem(seed, classes)
    fit = quietly(dg.multinom, (X + 3) * units, y)
    assert bool(fit.separated) == separable(X, y) != fit.converged


def test_a_binary_predictor_that_r_misses_is_named(r, frame):
    data = frame.assign(rare=(frame.hit == 1) & (frame.index % 7 == 0))
    with pytest.warns(dg.DiglotWarning, match="Separation: `hit`.*no finite estimate for `rareTRUE`\\."):
        fit = dg.glm("hit ~ x + rare", data, family="binomial")
    in_r = r(
        """m <- withCallingHandlers(glm(hit ~ x + rare, binomial, d), warning = function(w) stop(w))
           list(m$converged, coef(glm(hit ~ x, binomial, d[!d$rare, ], epsilon = 1e-14)))""",
        d=data,
    )

    assert in_r[0] and not fit.converged
    assert fit.separated == ("rareTRUE",)
    assert "Separation" in repr(fit) and "Separation" in str(fit.summary())
    assert_allclose(fit.coef.iloc[:2], in_r[1], rtol=1e-9)  # the others are those of the remaining rows
    low, high = fit.confint().loc["rareTRUE"]
    assert 0 < low < 5 and high == np.inf


def test_complete_separation_still_classifies():
    data = pd.DataFrame({"x": np.arange(10.0), "y": np.arange(10) > 4})
    with pytest.warns(dg.DiglotWarning, match="`x`"):
        fit = dg.glm("y ~ x", data, family="binomial")
    assert list(fit.predict(type="class")) == list(data.y)


@pytest.mark.parametrize("family", ["poisson", "quasipoisson", "gaussian"])
def test_a_group_of_zero_counts_is_named(frame, family):
    with pytest.warns(dg.DiglotWarning, match="Separation"):
        fit = dg.glm(
            "count ~ x + g", frame.assign(count=frame["count"] * (frame.g != "c")), family=family, link="log"
        )
    assert fit.separated == ("gc",)


def test_a_response_that_never_varies_has_no_intercept(frame):
    with pytest.warns(dg.DiglotWarning, match="Intercept"):
        dg.glm("hit ~ x", frame.assign(hit=0), family="binomial")


def test_one_separated_row_in_many_is_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 4))
    y = random.random(len(X)) < 1 / (1 + np.exp(-X[:, 0]))
    X[:, 3] = np.arange(len(X)) == 777
    with pytest.warns(dg.DiglotWarning, match="Separation"):
        assert dg.glm(X, y, family="binomial").separated == ("x4",)


def test_a_far_row_that_is_fitted_perfectly_is_not_separation(frame):
    plain = dg.glm("hit ~ x", frame, family="binomial")
    far = pd.concat([frame, frame.head(1).assign(x=1e6 * np.sign(plain.coef["x"]), hit=1)])
    assert_allclose(dg.glm("hit ~ x", far, family="binomial").coef, plain.coef, rtol=1e-9)


def test_iris_separates_setosa(r):
    with pytest.warns(dg.DiglotWarning, match="Separation: `Species`.*`versicolor:"):
        fit = dg.multinom("Species ~ .", r.data("iris"))
    rest = r("deviance(glm(Species ~ ., binomial, droplevels(iris[51:150, ]), epsilon = 1e-14))")
    assert_allclose(fit.deviance, rest, rtol=1e-7)  # setosa's rows stop at a deviance of about 1e-8
