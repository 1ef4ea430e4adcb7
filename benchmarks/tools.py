"""Metrics, splits, Gaussians and `optimize`

`optimize` also keeps its path. It and the peers minimise Rosenbrock's function, and must end at its minimum.
From R, each evaluation is a call from Python back into R, where `optim` calls it from C.
"""

import numpy as np
from scipy import optimize, stats
from sklearn import metrics
from sklearn.model_selection import train_test_split

import diglot as dg
from harness import Peer, close, race, race_in_r

ROSENBROCK = """
f <- function(x) 100 * (x[2] - x[1]^2)^2 + (1 - x[1])^2
g <- function(x) c(-400 * x[1] * (x[2] - x[1]^2) - 2 * (1 - x[1]), 200 * (x[2] - x[1]^2))
"""
LABELS = "set.seed(1); a <- factor(sample(letters[1:5], 1e6, TRUE)); b <- replace(a, runif(1e6) < 0.3, 'a')"


def scoring(rows):
    random = np.random.default_rng(rows)
    number, noise = random.normal(size=(2, rows))
    truth, chance = (number + noise > 0).astype(int), 1 / (1 + np.exp(-number))
    label, guess = np.digitize(number, [-1, 0, 1]), np.digitize(number + noise, [-1, 0, 1])
    contests = [
        (dg.rmse, metrics.root_mean_squared_error, number, noise),
        (dg.r_squared, metrics.r2_score, number, noise),
        (dg.accuracy, metrics.accuracy_score, label, guess),
        (dg.f1, metrics.f1_score, truth, (chance > 0.5).astype(int)),
        (dg.confusion_matrix, metrics.confusion_matrix, label, guess),
        (dg.log_loss, metrics.log_loss, truth, chance),
        (dg.auc, metrics.roc_auc_score, truth, chance),
    ]
    for ours, theirs, *pair in contests:
        yield race(
            f"`{ours.__name__}`, {rows:,} rows",
            lambda ours=ours, pair=pair: ours(*pair),
            Peer("scikit-learn", lambda theirs=theirs, pair=pair: theirs(*pair)),
            seconds=0.2,
        )


def races():
    yield from scoring(200)
    yield from scoring(1_000_000)
    X = np.random.default_rng(0).normal(size=(400_000, 10))
    y = np.arange(len(X)) % 4
    yield race(
        "Stratified `split`, 400,000 × 10",
        lambda: np.bincount(dg.split((X, y), stratify=y).test[1]),
        Peer("scikit-learn", lambda: np.bincount(train_test_split(X, y, stratify=y)[3])),
    )
    yield race(
        "Fit a Gaussian and take its density, 400,000 × 10",
        lambda: dg.fit_gaussian(X, "mle").density(X, log=True),
        Peer("scipy", lambda: stats.multivariate_normal(*stats.multivariate_normal.fit(X)).logpdf(X)),
    )
    start, rosen, slope = np.full(10, 0.5), optimize.rosen, optimize.rosen_der
    yield race(
        "BFGS, 10 variables",
        lambda: dg.optimize(rosen, start, slope).par,
        Peer("scipy", lambda: optimize.minimize(rosen, start, jac=slope, tol=1e-8).x, agree=close(1e-6)),
    )
    yield race_in_r(
        "From R, BFGS, 2 variables",
        ROSENBROCK,
        "dg_optimize(f, c(-1.2, 1), g)$par",
        Peer("optim", "optim(c(-1.2, 1), f, g, method = 'BFGS')$par", agree=close(1e-6)),
    )
    yield race_in_r(
        "From R, confusion matrix, 1,000,000 rows",
        LABELS,
        "dg_confusion_matrix(a, b)",
        Peer("table", "table(a, b)"),
    )
