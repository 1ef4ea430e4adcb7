import numpy as np
import pytest


@pytest.fixture(scope="session")
def cars(r):
    return r.data("mtcars")


@pytest.fixture(scope="session")
def problem():
    """Correlated columns in unequal units, a response, and weights."""

    def make(seed, rows, columns):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
        y = X[:, :3].sum(axis=1) + random.normal(size=rows) + 10
        return (X + 2) * np.geomspace(0.2, 5, columns), y, random.uniform(0.5, 2, rows)

    return make
