import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def mixed():
    """Numbers and factors with gaps, and a response of each kind: `y`, `two` and `four`."""
    random, n = np.random.default_rng(0), 600
    a, b, group = random.normal(size=n), random.integers(6, size=n), random.integers(7, size=n)
    y = 2 * a + np.sin(b) + 1.5 * (group % 2) + 0.5 * random.normal(size=n)
    frame = pd.DataFrame(
        {
            "a": a,
            "b": pd.Categorical(b, ordered=True),
            "group": pd.Categorical.from_codes(group, list("tuvwxyz")),
            "noise": random.normal(size=n),
        }
    ).mask(random.random((n, 4)) < 0.08)
    return frame.assign(y=y, two=pd.qcut(y, 2, ["low", "high"]), four=pd.qcut(y, 4, list("dcba")))


@pytest.fixture(params=["y", "two", "four"])
def formula(request):
    return f"{request.param} ~ a + b + group + noise"
