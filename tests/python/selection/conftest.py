import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Numbers, a factor, weights and groups, with a numeric, a binary and a three-class response."""
    random, n = np.random.default_rng(5), 90
    a, b, noise = random.normal(size=(3, n))
    g = random.choice(["p", "q", "r"], n)
    y = a + b**2 + (g == "q") + noise
    return pd.DataFrame(
        {
            "a": a,
            "b": 10 * b + 3,
            "g": g,
            "w": random.uniform(0.5, 2, n),
            "site": random.choice(list("ABCDEFGHIJKL"), n),
            "y": y,
            "two": np.where(y > 1, "yes", "no"),
            "three": pd.cut(y, [-np.inf, 0.3, 1.8, np.inf], labels=["low", "mid", "high"]),
        },
        index=[f"row{number}" for number in range(n)],
    )


@pytest.fixture
def refitted():
    """Each row's prediction by an ordinary fit to the other folds."""

    def predictions(fit, data, folds, type):
        folds = np.asarray(folds)
        parts = [fit.update(data=data[folds != k]).predict(data[folds == k], type) for k in np.unique(folds)]
        return pd.concat(parts).loc[data.index]

    return predictions
