"""Linear regression

One X'X is the floor for a direct method, so a ratio of 0.5 there means twice that time.
scikit-learn-intelex gives no standard errors. The SGD race includes diglot's pass for them.
"""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearnex.linear_model import LinearRegression as IntelRegression

import diglot as dg
from harness import Peer, close, memory, new_process, race, race_in_r

R_DATA = """
set.seed(1)
d <- as.data.frame(matrix(rnorm({rows} * {columns}), {rows}))
d$y <- rowSums(d) + rnorm({rows}, sd = 5)
"""


def problem(rows, columns, order="C"):
    """Correlated columns in unequal units, away from the origin."""
    random = np.random.default_rng(rows + columns)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    y = X @ random.normal(size=columns) + 5 * random.normal(size=rows)
    return np.asarray((X + 3) * np.geomspace(0.1, 100, columns), order=order), y


def summarised(*arguments):
    return dg.lm(*arguments).summary().coefficients["Estimate"]


def coefficients(estimator):
    return np.append(estimator.intercept_, estimator.coef_)


def statsmodels_summary(model):
    fit = model.fit()
    _ = fit.pvalues, fit.rsquared, fit.fvalue
    return fit.params


def tall():
    X, y = problem(1_000_000, 50)
    yield race(
        "Fit and summary, 1,000,000 × 50",
        lambda: summarised(X, y),
        Peer("one X'X", lambda: X.T @ X, 0.5, None),
        Peer("scikit-learn-intelex", lambda: coefficients(IntelRegression().fit(X, y)), 0.5),
        Peer("scikit-learn", lambda: coefficients(LinearRegression().fit(X, y)), 8),
        Peer("statsmodels", lambda: statsmodels_summary(sm.OLS(y, sm.add_constant(X))), 8),
    )
    yield memory("Extra memory, 1,000,000 × 50", lambda: summarised(X, y), "a quarter of X", X.nbytes / 4)
    ours, theirs = dg.lm(X, y), LinearRegression().fit(X, y)
    yield race(
        "Predict, 1,000,000 rows", lambda: ours.predict(X), Peer("scikit-learn", lambda: theirs.predict(X))
    )
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    yield race(
        "Formula and pandas, 1,000,000 × 50",
        lambda: summarised("y ~ .", frame),
        Peer("scikit-learn", lambda: coefficients(LinearRegression().fit(frame.drop(columns="y"), y)), 2),
    )


def other_shapes():
    X, y = problem(20_000, 1000, "F")
    peer = Peer("scikit-learn", lambda: coefficients(LinearRegression().fit(X, y)), 2)
    yield race("Fit and summary, 20,000 × 1,000, by column", lambda: summarised(X, y), peer)
    X, y = problem(300_000, 30)
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    peer = Peer("scikit-learn", lambda: LinearRegression(tol=1e-12).fit(X, y).predict(X[:99]), 2)
    yield race("Nearly collinear, 300,000 × 30", lambda: dg.lm(X, y).predict(X[:99]), peer)


def descent():
    random = np.random.default_rng(0)
    X = random.normal(size=(500_000, 50))
    y = X @ random.normal(size=50) + random.normal(size=len(X))
    options = {"solver": "sgd", "step": 1e-4, "standardize": False, "shuffle": True, "max_iter": 10}
    theirs = SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-4, max_iter=10, tol=None)
    yield race(
        "SGD, ten epochs, 500,000 × 50",
        lambda: dg.lm(X, y, **options).coef,
        Peer(
            "SGDRegressor", lambda: coefficients(theirs.fit(X, y)), 2, close(0.03)
        ),  # each ends in its own noise
    )
    part, target, step = X[:100_000, :20].copy(), y[:100_000], 3e-8
    A = np.column_stack([np.ones(len(part)), part])

    def plain_loop():
        theta = np.zeros(A.shape[1])
        for _ in range(1000):
            theta -= step * (A.T @ (A @ theta - target))
        return theta

    yield race(
        "1,000 steps of gd, 100,000 × 20",
        lambda: dg.lm(part, target, solver="gd", step=step, standardize=False, max_iter=1000).coef,
        Peer("a numpy loop", plain_loop, 10),
    )


def first_use():
    columns = "{'x': [1, 2, 3], 'y': [2, 4, 7]}"
    for case, start, data in (
        ("", "pass", columns),
        (", with pandas", "import pandas", f"pandas.DataFrame({columns})"),
    ):
        yield race(
            f"A new process and its first fit{case}",
            new_process(f"{start}; import diglot; str(diglot.lm('y ~ x', {data}))"),
            Peer("importing scikit-learn", new_process(f"{start}; import sklearn"), 1, None),
        )


def from_r():
    yield race_in_r(
        "From R, fit and summary, 1,000,000 × 50",
        R_DATA.format(rows=1_000_000, columns=50),
        "coef(summary(dg_lm(y ~ ., d)))[, 1]",
        Peer("lm", "coef(summary(lm(y ~ ., d)))[, 1]", 5),
        Peer("speedlm", "fit <- speedglm::speedlm(y ~ ., d); summary(fit); coef(fit)", 2),
    )
    yield race_in_r(
        "From R, a formula and data frame, 1,000,000 × 50",
        R_DATA.format(rows=1_000_000, columns=50) + "x <- as.matrix(d[-51])",
        "coef(dg_lm(y ~ ., d))",
        Peer("diglot on a matrix", "coef(dg_lm(x, d$y))", 0.667),
    )


def races():
    for group in (tall, other_shapes, descent, first_use, from_r):
        yield from group()
