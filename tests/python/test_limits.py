"""Each stated limit refuses before it spends memory or time, and wide data within the limits stays cheap.

The calls run in a process with capped memory. The cap on processor time only guards against a hang.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import diglot as dg

resource = pytest.importorskip("resource")
MEMORY, SECONDS = 3 << 30, 300
# Each thread reserves address space, which would tie the cap to the number of cores.
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "DIGLOT_NUM_THREADS"), "1")


def wide(columns, rows=9):
    values = np.random.default_rng(0).normal(size=(columns + 1, rows))
    return dict(zip(["y", *(f"x{i}" for i in range(columns))], values, strict=True))


def classes(count, columns=2, each=6):
    X = np.random.default_rng(0).normal(size=(count * each, columns))
    return X, pd.Categorical(np.arange(len(X)) % count)


def levels(count, ordered=False):
    rows = np.arange(2 * count)
    return {"y": np.sin(rows), "g": pd.Categorical(rows % count, ordered=ordered)}


def line():
    return dg.lm("y ~ x0", wide(1, rows=30))


PAST = {
    "the limit is 1,000,000": lambda: dg.lm("y ~ x0" + "+x0" * 333_333, wide(1)),
    "nested more than 50": lambda: dg.lm("y ~ " + "abs(" * 51 + "x0" + ")" * 51, wide(1)),
    "more than 100,000 terms": lambda: dg.lm("y ~ .^2", wide(447)),
    "too many steps": lambda: dg.lm("y ~ .^16", wide(16)),
    "from 2 to 100": lambda: dg.lm("y ~ x0^101", wide(1)),
    "from 1 to 100": lambda: dg.lm("y ~ poly(x0, 101)", wide(1, rows=200)),
    "widest term is `poly()`": lambda: dg.lm("y ~ poly(x0, x1, x2, x3, degree = 100)", wide(4, rows=200)),
    "from 2 to 10,000": lambda: dg.lm("y ~ cut(x0, 10001)", wide(1)),
    "`1:1e+10` cannot be computed": lambda: dg.lm("y ~ I(x0 %in% 1:1e10)", wide(1)),
    "polynomial contrasts allow 95": lambda: dg.lm("y ~ g", levels(96, ordered=True)),
    "100,001 columns": lambda: dg.lm("y ~ g", levels(100_002)),
    "only 3.2 GB of memory": lambda: dg.lm("y ~ g", levels(15_000)),
    "the limit for 2 covariances is 5,000": lambda: dg.qda(*classes(2, 5001), shrinkage=0.5),
    "the limit for 5 covariances": lambda: dg.qda(*classes(5, 4473), shrinkage=0.5),
    "4,002 coefficients": lambda: dg.multinom(*classes(1335)),
    "the limit is 300": lambda: dg.svm(*classes(301)),
    "at most 63": lambda: dg.svm(*classes(2), kernel="polynomial", degree=64),
    "at most 2,000": lambda: dg.tree(*classes(2001)),
    "1,001 classes": lambda: dg.forest(*classes(1001)),
    "`n_trees` must be at most": lambda: dg.boost(*classes(2), n_trees=1_000_001),
    "`max_leaves` must be at most": lambda: dg.boost(*classes(2), max_leaves=4097),
    "101 layers": lambda: dg.mlp(*classes(2), hidden=[2] * 101),
    "the limit is 20,000,000": lambda: dg.mlp(*classes(2), hidden=[4500, 4500]),
    "at most 200 columns": lambda: dg.lwr("y ~ .", wide(201, rows=300)),
    "10,001 values": lambda: dg.ridge("y ~ x0", wide(1), penalty=np.arange(10_001)),
    "9,999,999,999 candidates": lambda: dg.tune(line(), {"rank_tol": range(1, 10**10)}),
    "`resamples` must be at most": lambda: dg.bias_variance(line(), resamples=100_001),
    "5,001 classes": lambda: dg.confusion_matrix(np.arange(5001), np.arange(5001)),
    "`points` must be at most": lambda: dg.distance_concentration([2], 5001),
    "10,077,696 cells": lambda: dg.joint_table(dict.fromkeys("abc", np.arange(216))),
}


def run_capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    for message, call in PAST.items():
        with pytest.raises(dg.DiglotError) as refusal:
            call()
        assert message in str(refusal.value), (message, str(refusal.value))

    # A square matrix of these columns would take 20 GB.
    data = wide(50_000)
    with pytest.warns(dg.DiglotWarning):
        assert "x49999" in str(dg.lm("y ~ .", data).summary())
    assert len(dg.ridge("y ~ .", data).coef) == 50_001


def test_python_keeps_its_limits():
    done = subprocess.run(
        [sys.executable, "-c", "import test_limits; test_limits.run_capped()"],
        env={**os.environ, **ONE_THREAD, "PYTHONPATH": str(Path(dg.__file__).parents[1])},
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr


def test_r_keeps_its_limits(rscript, monkeypatch):
    for name, value in ONE_THREAD.items():
        monkeypatch.setenv(name, value)
    messages = rscript(
        """
        wide <- function(columns) as.data.frame(matrix(rnorm(9 * columns), 9))
        grouped <- function(count) data.frame(y = rnorm(2 * count), g = factor(seq_len(count)))
        fit <- dg_knn(V1 ~ V2, wide(2))
        caps <- commandArgs(TRUE)
        whole <- reticulate::import_builtins(convert = FALSE)$int
        resource <- reticulate::import("resource")
        resource$setrlimit(resource$RLIMIT_AS, reticulate::tuple(whole(caps[1]), whole(caps[1])))
        resource$setrlimit(resource$RLIMIT_CPU, reticulate::tuple(whole(caps[2]), whole(caps[2])))
        refusal <- function(call) writeLines(tryCatch(class(call), diglot_error = conditionMessage))
        refusal(dg_ridge(V1 ~ ., wide(10002)))
        refusal(dg_ridge(wide(30000), rnorm(9)))
        refusal(dg_lm(V1 ~ .^2, wide(448)))
        refusal(dg_lm(y ~ g, grouped(100002)))
        refusal(dg_lm(y ~ g, grouped(15000)))
        refusal(dg_tune(fit, list(k = 1:1e9)))
        refusal(dg_tune(fit, expand.grid(k = 1:1000, p = 1:1000)))
        refusal(dg_svm(g ~ y, grouped(301)))
        """,
        MEMORY,
        SECONDS,
    )

    expected = [
        "10,001 variables",
        "30,000 variables",
        "more than 100,000 terms",
        "the limit is 100,000",
        "only 3.2 GB of memory",
        "1,000,000,000 candidates",
        "1,000,000 candidates",
        "the limit is 300",
    ]
    for part, message in zip(expected, messages.splitlines(), strict=True):
        assert part in message
