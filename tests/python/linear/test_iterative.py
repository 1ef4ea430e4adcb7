import numpy as np
import pytest

import diglot as dg

SOLVERS = ["gd", "sgd", "newton", "cg", "bfgs"]
X = np.array([[1.0, 2], [2, 0], [3, 1], [4, 5], [0, 1]])
y = np.array([3.0, 1, 4, 9, 2])
A = np.column_stack([np.ones(5), X])
textbook = pytest.mark.filterwarnings("ignore:.*did not converge")


def gap(ours, theirs):
    return np.abs(np.asarray(ours) - np.asarray(theirs)).max() / np.abs(theirs).max()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "name, package, formula, weights",
    [
        ("cars", "datasets", "dist ~ speed", None),
        ("mtcars", "datasets", "mpg ~ .", None),
        ("mtcars", "datasets", "mpg ~ 0 + wt + hp + offset(qsec)", "vs"),
        ("airquality", "datasets", "Ozone ~ Solar.R + Wind + factor(Month)", "Temp"),
        ("Boston", "MASS", "medv ~ .", None),
        ("longley", "datasets", "Employed ~ .", None),
    ],
)
def test_raw_columns_and_no_options_reach_lm(r, solver, name, package, formula, weights):
    data = r.data(name, package)
    expected = r(
        "coef(summary(do.call(lm, list(f, d, weights = w))))", f=formula, d=data, w=weights and data[weights]
    )

    fit = dg.lm(formula, data, weights=weights, solver=solver, seed=1)

    # The gradient falls to 1e-13 of its first value, and the worst condition number here, longley's, is 1e4.
    np.testing.assert_allclose(fit.summary().coefficients.iloc[:, :2], expected.iloc[:, :2], rtol=1e-7)
    assert fit.converged
    assert fit.history[-1] == pytest.approx(fit.deviance / 2)
    assert fit.history[0] > fit.history[-1]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "settings, tolerance",  # each is how far optim itself stops from the minimum
    [
        ("method = 'BFGS', control = list(reltol = 1e-14, maxit = 1000)", 1e-7),
        ("method = 'BFGS'", 1e-4),
        ("method = 'Nelder-Mead'", 1e-3),
    ],
)
def test_agreement_with_optim(r, solver, settings, tolerance):
    expected = r(
        "A <- model.matrix(~ scale(wt) + scale(hp), mtcars); e <- function(b) drop(A %*% b - mtcars$mpg);"
        f"optim(numeric(3), function(b) mean(e(b)^2) / 2, function(b) colMeans(A * e(b)), {settings})$par"
    )

    fit = dg.lm("mpg ~ scale(wt) + scale(hp)", r.data("mtcars"), solver=solver, seed=1)

    assert gap(fit.coef, expected) < tolerance


@textbook
@pytest.mark.parametrize("steps", [1, 2, 25])
def test_batch_descent_is_the_textbook_s_step_for_step(steps):
    theta, costs = np.zeros(3), [y @ y / 2]
    for _ in range(steps):
        theta = theta - 0.01 * A.T @ (A @ theta - y)
        costs.append(((A @ theta - y) ** 2).sum() / 2)

    fit = dg.lm(X, y, solver="gd", step=0.01, standardize=False, max_iter=steps)

    np.testing.assert_allclose(fit.coef, theta, rtol=1e-13)
    np.testing.assert_allclose(fit.history, costs, rtol=1e-13)
    assert fit.deviance == pytest.approx((fit.residuals() ** 2).sum())


@textbook
@pytest.mark.parametrize("batch_size", [1, 2, 5, 99])
@pytest.mark.parametrize("schedule, power", [(None, 0), ("inverse_sqrt", 0.5), ("inverse", 1)])
def test_stochastic_descent_is_the_textbook_s_step_for_step(batch_size, schedule, power):
    theta = np.zeros(3)
    for epoch in (1, 2, 3):
        for start in range(0, 5, batch_size):
            rows = slice(start, start + batch_size)
            theta = theta - 0.01 / epoch**power * A[rows].T @ (A[rows] @ theta - y[rows])

    options = {"step": 0.01, "standardize": False, "batch_size": batch_size, "schedule": schedule}
    fit = dg.lm(X, y, solver="sgd", max_iter=3, **options)

    np.testing.assert_allclose(fit.coef, theta, rtol=1e-13)
    assert fit.seed is None


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "gd", "line_search": "backtracking"},
        {"solver": "gd", "step": 0.1},
        {"solver": "gd", "standardize": False},
        {"solver": "bfgs", "standardize": False},
        {"solver": "newton", "step": 0.5},
        {"solver": "sgd", "batch_size": 2},
    ],
    ids=str,
)
def test_other_step_rules_converge_too(options):
    fit = dg.lm(X, y, seed=1, **options)

    assert gap(fit.coef, dg.lm(X, y).coef) < 1e-8


@textbook
def test_a_drawn_seed_is_recorded_and_repeats_the_fit():
    first = dg.lm(X, y, solver="sgd", max_iter=2)

    assert dg.lm(X, y, solver="sgd", max_iter=2, seed=first.seed).coef.equals(first.coef)
    assert not dg.lm(X, y, solver="sgd", max_iter=2, seed=1).coef.equals(
        dg.lm(X, y, solver="sgd", max_iter=2, seed=2).coef
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_aliased_columns_get_no_coefficient(solver):
    with pytest.warns(dg.DiglotWarning, match="Aliased columns: `x2`"):
        fit = dg.lm(np.column_stack([X[:, 0], 2 * X[:, 0], X[:, 1]]), y, solver=solver, seed=1)

    assert gap(fit.coef.dropna(), dg.lm(X, y).coef) < 1e-8


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_start_that_is_already_the_answer(solver):
    assert dg.lm("y ~ 1", {"y": y}, solver=solver).coef.iloc[0] == pytest.approx(y.mean())


@pytest.mark.parametrize("solver", ["gd", "sgd", "newton"])
@pytest.mark.parametrize("max_iter", [2, None])
def test_a_diverging_step_is_an_error(solver, max_iter):
    with pytest.raises(dg.DiglotError, match=r"diverged: the loss rose from .* Lower `step` \(now 3\)"):
        dg.lm(X, y, solver=solver, step=3, standardize=False, max_iter=max_iter)


@pytest.mark.parametrize("solver", ["gd", "sgd", "cg", "bfgs"])
def test_the_iteration_limit_is_reported(solver):
    with pytest.warns(dg.DiglotWarning, match="iteration limit after 1 (step|epoch)"):
        fit = dg.lm(X, y, solver=solver, max_iter=1, seed=1)

    assert not fit.converged
    assert "had not converged" in str(fit)


def test_a_small_gradient_far_from_the_answer_is_reported():
    with pytest.warns(dg.DiglotWarning, match="flat slope"):
        dg.lm(X * [1e9, 1], y, solver="gd", standardize=False, tol=1e-8)
