from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from diglot.formula.encode import encode_training
from diglot.formula.frames import as_frame

MODEL_MATRIX = """function(formula, data) tryCatch(suppressWarnings({
  frame <- model.frame(as.formula(formula), data, drop.unused.levels = TRUE)
  X <- model.matrix(attr(frame, "terms"), frame)
  list(
    names = as.character(colnames(X)), X = as.double(X), rows = as.integer(rownames(frame)),
    terms = attr(terms(frame), "term.labels"), assign = attr(X, "assign"),
    offset = as.double(model.offset(frame))
  )
}), error = function(error) list(error = conditionMessage(error)))"""


@pytest.fixture(scope="session")
def r_function():
    """R source as a Python function, which takes data frames and lists of text."""
    from rpy2 import robjects
    from rpy2.robjects import pandas2ri

    def to_r(value):
        if isinstance(value, pd.DataFrame):
            with (robjects.default_converter + pandas2ri.converter).context():
                return robjects.conversion.get_conversion().py2rpy(value)
        return robjects.StrVector(value) if isinstance(value, list) else value

    def make(source):
        function = robjects.r(source)
        return lambda *arguments: function(*map(to_r, arguments))

    return make


@pytest.fixture(scope="session")
def encode():
    def run(formula, data, encoding="contrasts", keeps_missing=False, weights=None, offset=None):
        model = SimpleNamespace(encoding=encoding, keeps_missing=keeps_missing)
        return encode_training(formula, as_frame(data), model, weights, offset)

    return run


@pytest.fixture(scope="session")
def table():
    rng, n = np.random.default_rng(1), 60
    frame = pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 3, n),
            "z": rng.normal(size=n),
            "k": rng.choice([2, 4, 10], n),
            "a": pd.Categorical(rng.choice(list("pqr"), n), ["q", "unused", "p", "r"]),
            "b": pd.Categorical(rng.choice(list("uv"), n)),
            "l": rng.random(n) < 0.5,
            "o": pd.Categorical(rng.choice(["low", "mid", "top"], n), ["low", "mid", "top"], ordered=True),
            "s": pd.Series(rng.choice(list("bAaB"), n), dtype=object),
            "my col": rng.normal(size=n),
            "Sepal.Length": rng.uniform(4, 7, n),
            "gappy": np.where(rng.random(n) < 0.15, np.nan, rng.normal(size=n)),
        }
    )
    return frame.set_axis([str(row) for row in range(n)])


@pytest.fixture(scope="session")
def model_matrix(r_function, table):
    """What R makes of a formula on `table`, or None if it refuses."""
    run, data = r_function(MODEL_MATRIX), r_function("identity")(table)

    def compute(formula):
        found = {name: list(value) for name, value in run(formula, data).items()}
        return None if "error" in found else SimpleNamespace(**found)

    return compute
