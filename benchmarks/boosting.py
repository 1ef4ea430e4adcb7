"""Boosting on large tables

Every side grows 100 rounds of 31 leaves with at least 20 rows, at a rate of 0.1, and then predicts held-out
rows. A race fails if diglot's error there is over 1% above the peer's. Accuracy at default options, on real
tables, is measured by benchmarks/accuracy.py.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import diglot as dg
from harness import Peer, Row, peak_bytes, race

HELD_OUT = 50_000


def with_factors_and_gaps(X, y, factors, effect, random):
    X = pd.DataFrame(np.where(random.random(X.shape) < 0.1, np.nan, X)).add_prefix("x")
    for number in range(factors):
        levels = random.integers(40, size=len(y))
        X[f"g{number}"], y = pd.Categorical(levels), y + effect * random.normal(size=40)[levels]
    return X, y


def simulate(rows, columns, factors=0):
    """Friedman's (1991) first function among columns of noise. Factors of 40 levels come with gaps."""
    random = np.random.default_rng(0)
    X = random.random((rows + HELD_OUT, columns - factors))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    y += 3 * random.normal(size=len(y))
    if factors:
        X, y = with_factors_and_gaps(X, y, factors, 1, random)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def fitters(rounds):
    import lightgbm
    import xgboost

    leaf_wise = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "min_child_weight": 20}
    return {
        "diglot": lambda X, y: dg.boost(X, y, n_trees=rounds, min_bucket=20),
        "LightGBM": lightgbm.LGBMRegressor(n_estimators=rounds, verbose=-1).fit,
        "XGBoost": xgboost.XGBRegressor(
            n_estimators=rounds, learning_rate=0.1, enable_categorical=True, **leaf_wise
        ).fit,
    }


def as_accurate(ours, theirs):
    return ours <= 1.01 * theirs


def against_peers(case, runs, target):
    ours = runs.pop("diglot")
    return race(case, ours, *(Peer(name, run, target, as_accurate) for name, run in runs.items()))


def fitting(case, *shape):
    X, y, new, truth = simulate(*shape)

    def run(fit):
        return lambda: np.mean((fit(X, y).predict(new) - truth) ** 2)

    return against_peers(f"Fit, {case}", {name: run(fit) for name, fit in fitters(100).items()}, 2)


def predicting():
    X, y, _, _ = simulate(1_020_000, 30)

    def run(fit):
        return lambda: np.mean((fit.predict(X[20_000:]) - y[20_000:]) ** 2)

    runs = {name: run(fit(X[:20_000], y[:20_000])) for name, fit in fitters(500).items()}
    return against_peers("Predict 1,000,000 rows from 500 rounds", runs, 3)


def forest_memory():
    """Fit and predict with a few trees, and add what the rest of a default forest's would hold."""
    X, y, _, _ = simulate(1_000_000, 20)
    fits, trees = [], 32

    def run():
        fits.append(dg.forest(X, y, n_trees=trees, seed=1))
        fits[0].predict(X)

    peak = X.nbytes + peak_bytes(run)
    with tempfile.TemporaryDirectory() as folder:
        dg.save(fits[0], path := Path(folder, "forest"))
        peak += path.stat().st_size * (500 - trees) / trees
    case = f"Memory to fit and predict, a forest of 500 on 1,000,000 × 20, projected from {trees} trees"
    return [Row(case, f"{peak / 1e9:.1f} GB", "limit", "5 GB", 5e9 / peak, 1)]


def races():
    yield fitting("1,000,000 × 30", 1_000_000, 30)
    yield fitting("50,000 × 500", 50_000, 500)
    yield fitting("500,000 × 20 with factors and gaps", 500_000, 20, 5)
    yield predicting()
    yield forest_memory()
