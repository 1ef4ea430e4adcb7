"""Model selection

Each side scores the same candidates on the same five folds and refits the best, and the scores must agree.
GridSearchCV runs both on one core and on all of them. Its trees prune on impurity by a different rule, so
there only the best scores are compared.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import diglot as dg
from harness import Peer, close, race, race_in_r

SCORING = "neg_mean_squared_error"


def problem(rows, columns):
    random = np.random.default_rng(rows + columns)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    return (
        X,
        X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + random.normal(size=rows),
        np.arange(rows) % 5,
    )


def searches(estimator, grid, X, y, folds, agree):
    def search(jobs):
        found = GridSearchCV(estimator, grid, scoring=SCORING, cv=PredefinedSplit(folds), n_jobs=jobs).fit(
            X, y
        )
        return -found.cv_results_["mean_test_score"]

    return [
        Peer("GridSearchCV", lambda: search(None), 5, agree),
        Peer("GridSearchCV, all cores", lambda: search(-1), 5, agree),
    ]


def neighbours(rows):
    (X, y, folds), ks = problem(rows, 8), list(range(1, 21))
    return race(
        f"Tune knn, 20 values of k, {rows:,} × 8",
        lambda: dg.tune(dg.knn(X, y), {"k": ks}, folds).table.mse,
        *searches(KNeighborsRegressor(), {"n_neighbors": ks}, X, y, folds, close(1e-8)),
    )


def trees(rows):
    (X, y, folds), cps = problem(rows, 8), np.geomspace(1e-4, 0.1, 15)
    theirs = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7)
    return race(
        f"Tune tree, 15 values of cp, {rows:,} × 8",
        lambda: dg.tune(dg.tree(X, y), {"cp": cps}, folds).table.mse,
        *searches(theirs, {"ccp_alpha": cps * y.var()}, X, y, folds, lambda a, b: a.min() < 1.03 * b.min()),
    )


def ridges(rows):
    (X, y, folds), penalties = problem(rows, 40), np.geomspace(0.01, 1e4, 30)
    return race(
        f"Tune ridge, 30 penalties, {rows:,} × 40",
        lambda: dg.tune(dg.ridge(X, y, standardize=False), {"penalty": penalties}, folds).table.mse,
        *searches(Ridge(), {"alpha": penalties}, X, y, folds, close(1e-8)),
    )


def cross_validation():
    X, y, folds = problem(100_000, 20)
    frame = pd.DataFrame(X).add_prefix("x")
    both = frame.assign(y=y)
    scaled = make_column_transformer((StandardScaler(), ["x0"]), remainder="passthrough")
    pipeline, split = make_pipeline(scaled, LinearRegression()), PredefinedSplit(folds)
    yield race(
        "Cross-validate lm, a formula with scale(), 100,000 × 20",
        lambda: dg.cv(dg.lm("y ~ . - x0 + scale(x0)", both), folds).score,
        Peer(
            "cross_val_score",
            lambda: -cross_val_score(pipeline, frame, y, scoring=SCORING, cv=split).mean(),
            2,
        ),
    )


def from_r():
    yield race_in_r(
        "From R, tune knn, 20 values of k, 2,000 × 8",
        "set.seed(1); x <- matrix(rnorm(16000), 2000); y <- x[, 1] + rnorm(2000); f <- rep(1:5, 400)",
        "dg_tune(dg_knn(x, y), list(k = 1:20), f)$table$mse",
        Peer(
            "a loop over FNN",
            """sapply(1:20, function(k) mean(sapply(1:5, function(i) {
              (FNN::knn.reg(x[f != i, ], x[f == i, ], y[f != i], k)$pred - y[f == i])^2
            })))""",
            5,
        ),
    )


def races():
    for rows in (300, 5000):
        yield neighbours(rows)
        yield trees(rows)
    yield ridges(300)
    yield ridges(50_000)
    yield from cross_validation()
    yield from from_r()
