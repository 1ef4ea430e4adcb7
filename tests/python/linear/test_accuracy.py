"""lm against published answers and exact arithmetic."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diglot as dg
from diglot.numeric.extended import residual_products
from diglot.numeric.moments import moments

# The correct digits of the exact solution of each problem once its data is rounded to float64.
CEILINGS = {
    "Norris": 14.1, "Pontius": 13.5, "NoInt1": 14.7, "NoInt2": 15, "Filip": 7.6, "Longley": 14.6,
    "Wampler1": 15, "Wampler2": 13.2, "Wampler3": 15, "Wampler4": 15, "Wampler5": 15,
}  # fmt: skip


def digits(estimates, certified):
    certified = np.array(certified, dtype=float)
    return -np.log10(max(np.abs((estimates - certified) / certified).max(), 1e-15))


@pytest.mark.parametrize("solver", ["auto", "normal", "qr"])
@pytest.mark.parametrize("name", CEILINGS)
def test_nist_problems_are_within_a_digit_of_the_ceiling(shared_data, name, solver):
    problem = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    data = pd.read_csv(shared_data / "nist" / problem["file"], dtype=str).map(float)  # rounded correctly

    fit = dg.lm(problem["formula"], data, solver=solver, rank_tol=1e-12 if name == "Filip" else 1e-7)

    assert digits(fit.coef, problem["coefficients"]) >= CEILINGS[name] - 1
    if float(problem["residual_sd"]):
        # Standard errors are not refined: they keep the 1e-10 asked of parity, or Filip's ceiling.
        errors = fit.summary().coefficients["Std. Error"]
        assert digits(errors, problem["standard_errors"]) >= min(CEILINGS[name] - 1, 10)


def test_portland_housing(shared_data):
    fit = dg.lm("I(price / 1000) ~ area + bedrooms", pd.read_csv(shared_data / "portland_housing.csv"))

    assert [float(f"{value:.4g}") for value in fit.coef] == [89.60, 0.1392, -8.738]


def test_prostate_table(shared_data):
    men = pd.read_csv(shared_data / "prostate.csv")
    predictors = men.columns[:8]
    men[predictors] = (men[predictors] - men[predictors].mean()) / men[predictors].std()

    fit = dg.lm("lpsa ~ . - train", men[men.train])

    table, test = fit.summary().coefficients.round(2), men[~men.train]
    assert list(table["Estimate"]) == [2.46, 0.68, 0.26, -0.14, 0.21, 0.31, -0.29, -0.02, 0.27]
    assert list(table["t value"]) == [27.60, 5.37, 2.75, -1.40, 2.06, 2.47, -1.87, -0.15, 1.74]
    assert round(((fit.predict(test) - test.lpsa) ** 2).mean(), 4) == 0.5213


@given(st.integers(0, 2**32), st.sampled_from([3, 40, 700]), st.booleans())
def test_extended_gradient_agrees_with_rational_arithmetic(seed, rows, weighted):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2)) * 10.0 ** random.integers(-8, 8, 2)
    y, weights = 1e3 * random.normal(size=rows), random.uniform(size=rows) if weighted else None
    coef = dg.lm(X, y, weights=weights).coef.to_numpy() if rows > 3 else random.normal(size=3)
    exact = np.vectorize(Fraction, otypes=[object])
    A = exact(np.column_stack([np.ones(rows), X]))
    residuals = (exact(y) - A @ exact(coef)) * (exact(weights) if weighted else 1)

    error = exact(residual_products(X, y, weights, coef)[:, :-1]).sum(axis=0) - residuals @ A

    # Two exact slices of 21 bits and float64's own 53 would give 2^-95 for each term.
    assert (abs(error) <= 2.0**-88 * (abs(residuals) @ abs(A))).all()


@given(st.integers(0, 2**32), st.integers(1, 59), st.sampled_from([0, 1e9]))
def test_moments_merge_to_those_of_all_the_rows(seed, cut, shift):
    random = np.random.default_rng(seed)
    X, weights = random.integers(-99, 99, (60, 3)).astype(float), random.integers(0, 4, 60).astype(float)

    merged = moments(X[:cut] + shift, None, weights[:cut]) + moments(X[cut:] + shift, None, weights[cut:])

    expected = np.cov(X.T, aweights=weights, bias=True) * weights.sum()
    # Each block's mean is rounded at the size of the shift, about 1e-7 here, against a spread of 50.
    np.testing.assert_allclose(
        merged.scatter, expected, atol=(1e-8 if shift else 1e-13) * expected.max(), rtol=0
    )


def test_an_outlier_in_the_middle_row_costs_no_digits():
    X = np.random.default_rng(0).normal(size=(100_001, 1))
    X[50_000] = 1e9

    np.testing.assert_allclose(moments(X).scatter[0, 0], X.var() * len(X), rtol=1e-13)


@pytest.mark.parametrize("unit", [1e-170, 1e-30, 1e30, 1e170])
def test_columns_too_large_or_small_to_square(unit):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(50, 2)), random.normal(size=50)

    scaled, plain = dg.lm(X * [1, unit], y).summary(), dg.lm(X, y).summary()

    np.testing.assert_allclose(scaled.coefficients["t value"], plain.coefficients["t value"], rtol=1e-12)


@given(st.integers(0, 2**32))
def test_row_order_and_integer_weights_change_nothing_they_should_not(seed):
    random = np.random.default_rng(seed)
    X, y, counts = random.normal(size=(30, 3)), random.normal(size=30), random.integers(1, 4, 30)
    repeated = random.permutation(np.repeat(np.arange(30), counts))

    np.testing.assert_allclose(
        dg.lm(X, y, weights=counts).coef, dg.lm(X[repeated], y[repeated]).coef, atol=1e-13
    )


def test_many_blocks_give_one_answer_on_any_number_of_threads(monkeypatch):
    random = np.random.default_rng(0)
    X = np.sort(random.normal(size=(400_000, 4)), axis=0) + random.normal(size=(400_000, 4))
    y = X.sum(axis=1) + random.normal(size=len(X))
    fits = []
    for threads in ("1", "3"):
        monkeypatch.setenv("DIGLOT_NUM_THREADS", threads)
        fits.append(dg.lm(X, y).coef)

    assert fits[0].equals(fits[1])
    np.testing.assert_allclose(
        fits[0], np.linalg.lstsq(np.column_stack([np.ones(len(X)), X]), y)[0], atol=1e-12
    )


@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ 0 + a + b + c"])
@pytest.mark.parametrize("gap", [1, 1e-2, 4e-3, 1e-3, 1e-5, 1e-6])
def test_large_collinear_data_loses_only_what_qr_does(gap, formula):
    """Each gap takes another route. Repeating 40 rows makes them large without changing their solution."""
    a, b, c, noise, weights = np.random.default_rng(0).uniform(1, 2, size=(5, 40))
    few = pd.DataFrame({"a": a, "b": a + gap * b, "c": c, "y": a + c + noise, "w": weights})

    many = dg.lm(formula, pd.concat([few] * 500), weights="w")

    exact = dg.lm(formula, few, weights="w", solver="qr")  # small data is refined to the last digit
    np.testing.assert_allclose(many.coef, exact.coef, rtol=max(1e-10, 1e-14 / gap))
    np.testing.assert_allclose(many.deviance, 500 * exact.deviance, rtol=1e-10)
