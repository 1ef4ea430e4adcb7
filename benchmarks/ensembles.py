"""Forests and boosting

Each fit ends by predicting held-out rows, and a race fails if diglot's error there is over 2% above the
peer's. Forests have equal settings, except that from Python diglot tries one more column at each split, which
it needs to match scikit-learn-intelex's error. Against LightGBM, both boost for 100 rounds of 31 leaves with
at least 20 rows. gbm grows trees with as many leaves as diglot's, on every row.
"""

import math

import lightgbm
import numpy as np
import sklearn.ensemble
import sklearnex.ensemble

import diglot as dg
from boosting import with_factors_and_gaps
from harness import Peer, race, race_in_r

HELD_OUT = 20_000
R_DATA = """
set.seed(1)
simulate <- function(n) {{
  d <- as.data.frame(matrix(rnorm(n * 20), n))
  d$y <- with(d, V1 * V2 + sin(2 * V3) + abs(V4)) + 0.3 * rowSums(d[5:10]) + rnorm(n)
  d
}}
d <- simulate({rows})
new <- simulate({rows} / 5)
error <- function(predicted) mean((predicted - new$y)^2)
"""
R_BOSTON = """
d <- MASS::Boston[c(TRUE, TRUE, FALSE), ]
new <- MASS::Boston[c(FALSE, FALSE, TRUE), ]
names(d)[14] <- names(new)[14] <- "y"
error <- function(predicted) mean((predicted - new$y)^2)
"""


def as_accurate(ours, theirs):
    return bool(np.all(ours <= 1.02 * theirs))


class Problem:
    """An interaction, a wave, a kink and six slopes, among columns of noise. Classes are its quantiles."""

    def __init__(self, rows, columns, classes=0, factors=0):
        random = np.random.default_rng(rows + columns)
        X = random.normal(size=(rows + HELD_OUT, columns))
        y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) + 0.3 * X[:, 4:10].sum(axis=1)
        y += random.normal(size=len(y))
        if factors:
            X, y = with_factors_and_gaps(X, y, factors, 0.4, random)
        if classes:
            y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
        self.X, self.y, self.new, self.truth, self.classes = X[:rows], y[:rows], X[rows:], y[rows:], classes

    def error(self, fit):
        misses = np.asarray(fit.predict(self.new)) - self.truth
        return np.mean(misses != 0 if self.classes else misses**2)

    def ours(self, function, **options):
        task = "classification" if self.classes else "regression"
        return lambda: self.error(function(self.X, self.y, task=task, seed=1, **options))

    def peer(self, name, estimator, target):
        return Peer(name, lambda: self.error(estimator.fit(self.X, self.y)), target, as_accurate)


def their_forest(module, problem, trees):
    options = {"n_estimators": trees, "max_features": "sqrt", "n_jobs": -1, "random_state": 1}
    if problem.classes:
        return module.RandomForestClassifier(**options)
    return module.RandomForestRegressor(min_samples_split=6, **options)


def forests():
    for case, problem, trees in (
        ("two classes, 100,000 × 20", Problem(100_000, 20, classes=2), 30),
        ("regression, 100,000 × 20", Problem(100_000, 20), 30),
        ("ten classes, 10,000 × 200", Problem(10_000, 200, classes=10), 30),
    ):
        yield race(
            f"Forest of {trees}, {case}",
            problem.ours(dg.forest, n_trees=trees, mtry=math.isqrt(problem.X.shape[1]) + 1),
            problem.peer("scikit-learn", their_forest(sklearn.ensemble, problem, trees), 2),
            problem.peer("scikit-learn-intelex", their_forest(sklearnex.ensemble, problem, trees), 1),
        )


def boosting():
    for case, problem in (
        ("squared, 200,000 × 20", Problem(200_000, 20)),
        ("logistic, 200,000 × 20", Problem(200_000, 20, classes=2)),
        ("five classes, 30,000 × 20", Problem(30_000, 20, classes=5)),
        ("squared, 5,000 × 500", Problem(5000, 500)),
        ("factors and gaps, 100,000 × 20", Problem(100_000, 15, factors=5)),
        ("squared, 1,000 × 20", Problem(1000, 20)),
    ):
        theirs = (lightgbm.LGBMClassifier if problem.classes else lightgbm.LGBMRegressor)(verbose=-1)
        yield race(
            f"Boosting, {case}", problem.ours(dg.boost, min_bucket=20), problem.peer("LightGBM", theirs, 1)
        )


def predictions():
    problem = Problem(20_000, 20)
    X, y, many = problem.X, problem.y, np.random.default_rng(0).normal(size=(1_000_000, 20))
    boosted = sklearn.ensemble.HistGradientBoostingRegressor(early_stopping=False)
    for name, ours, theirs in (
        ("a forest of 30", dg.forest(X, y, n_trees=30, seed=1), their_forest(sklearn.ensemble, problem, 30)),
        ("100 boosted trees", dg.boost(X, y), boosted),
    ):
        theirs.fit(X, y)
        yield race(
            f"Predict with {name}, 1,000,000 rows",
            lambda ours=ours: ours.predict(many),
            Peer("scikit-learn", lambda theirs=theirs: theirs.predict(many), 2, None),
        )


def from_r():
    large = R_DATA.format(rows=50_000)
    for case, setup, trees in (("50,000 × 20", large, 30), ("Boston housing", R_BOSTON, 500)):
        ranger = f"ranger::ranger(y ~ ., d, num.trees = {trees}, seed = 1, num.threads = 0, verbose = FALSE)"
        yield race_in_r(
            f"Forest of {trees} from R, {case}",
            setup,
            f"error(predict(dg_forest(y ~ ., d, n_trees = {trees}, seed = 1), new))",
            Peer("ranger", f"error(predict({ranger}, new, num.threads = 0)$predictions)", 2, as_accurate),
        )
    for case, setup, leaves in (
        ("stumps, 50,000 × 20", large, 2),
        ("16 leaves, 20,000 × 20", R_DATA.format(rows=20_000), 16),
        ("16 leaves, Boston housing", R_BOSTON, 16),
    ):
        gbm = f"gbm::gbm(y ~ ., 'gaussian', d, interaction.depth = {leaves - 1}, bag.fraction = 1)"
        yield race_in_r(
            f"Boosting from R, {case}",
            setup,
            f"error(predict(dg_boost(y ~ ., d, max_leaves = {leaves}), new))",
            Peer("gbm", f"error(predict({gbm}, new, n.trees = 100))", 5, as_accurate),
        )


def races():
    for group in (forests, boosting, predictions, from_r):
        yield from group()
