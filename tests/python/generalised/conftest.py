import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def frame():
    """A response of each kind, with means well inside the range of every link."""
    random = np.random.default_rng(6)
    n = 150
    x, z = random.uniform(-1, 1, (2, n))
    g = np.resize(["a", "b", "c"], n)
    signal = 0.5 * x - 0.3 * z + 0.2 * (g == "b")
    trials = random.integers(1, 9, n)
    wins = random.binomial(trials, 0.35 + 0.2 * signal)
    return pd.DataFrame(
        {
            "x": x,
            "z": 1000 + 50 * z,
            "g": g,
            "w": random.integers(1, 4, n),
            "o": random.uniform(0, 0.02, n),
            "size": random.gamma(30, (2 + signal) / 30),
            "count": random.poisson(4 + 2 * signal),
            "hit": random.binomial(1, 0.35 + 0.2 * signal),
            "wins": wins,
            "losses": trials - wins,
        }
    )


@pytest.fixture(scope="session")
def r_glm(r):
    """Evaluate R code with `m` as R's glm at its optimum.

    Even at epsilon 1e-14, Fisher scoring stops about 1e-7 short under a link that is not canonical, so R is
    restarted from its own answer. That also makes its standard errors those of the final coefficients.
    """

    def run(code, formula, data, family, extra="", **values):
        call = f"glm({formula}, {family}, d, epsilon = 1e-14, maxit = 200{extra}"
        again = f"for (i in 1:25) m <- {call}, start = replace(coef(m), is.na(coef(m)), 0))"
        return r(f"m <- {call}); {again}; {code}", d=data, **values)

    return run
