"""Ten times the rows, and first use

The factors by which the time and peak memory of a fit, and a prediction of 1,000 rows, grow from 20,000 to
200,000 rows of 10 columns (`svm`: from 2,000). Memory may grow as the rows do, and time as the algorithm
must; each is allowed half as much again, since the larger data leaves the processor's caches.

Compiling is the processor time that a new installation spends once, over small and large data, numbers and
factors, and each task that the model has. The limit is 10 seconds.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd

from harness import Cell, peak_bytes, timed, two_digits
from peers import PAIRS, Pair, simulated

MODELS = {pair.name: pair for pair in [*PAIRS, Pair("lwr", None, classes=0)]}
SORTING = 10 * math.log(200_000) / math.log(20_000)
GROWTH = {"svm": ("n²", 100), **dict.fromkeys(("tree", "forest", "knn"), ("n log n", SORTING))}
ALLOWANCE = 1.5
MOST_SECONDS = 10
BOTH_TASKS = ("knn", "svm", "tree", "forest", "boost", "mlp")


def use(pair, X, y):
    return pair.predict(pair.fit(X, y), X[:1000])


def growth(pair):
    sizes, costs = (2000, 20_000) if pair.name == "svm" else (20_000, 200_000), []
    X, scores = simulated(sizes[-1], 10)
    for rows in sizes:
        job = partial(use, pair, X[:rows], pair.response(scores[:rows]))
        costs.append((timed(job, True, 0.2)[0], peak_bytes(job)))
    return [large / small for small, large in zip(*costs, strict=True)]


def use_widely(pair):
    """The processor time that it takes."""
    start = time.process_time()
    for rows, columns in ((200, 5), (2500, 5), (2500, 12)):
        X, scores = simulated(rows, columns)
        frame = pd.DataFrame(X).add_prefix("x").assign(g=pd.Categorical(np.arange(rows) % 3))
        for table in (X, frame):
            use(pair, table, pair.response(scores))
            if pair.name in BOTH_TASKS:
                pair.fit(table, scores[:, 0]).predict(table[:10])
    return time.process_time() - start


def compile_time(name):
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty, "OMP_NUM_THREADS": "1"}
        return float(subprocess.check_output([sys.executable, __file__, name], env=environment))


def races():
    for name, pair in MODELS.items():
        row, (order, factor) = f"`{name}`", GROWTH.get(name, ("n", 10))
        in_time, in_memory = growth(pair)
        yield Cell(row, "The algorithm", f"{order}: {factor:.0f}", True)
        yield Cell(row, "Time", two_digits(in_time), in_time <= ALLOWANCE * factor)
        yield Cell(row, "Memory", two_digits(in_memory), in_memory <= ALLOWANCE * 10)
        seconds = compile_time(name)
        yield Cell(row, "Compiling", f"{max(seconds, 0):.1f} s", seconds <= MOST_SECONDS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    first, second = (use_widely(MODELS[sys.argv[1]]) for _ in range(2))
    print(first - second)
