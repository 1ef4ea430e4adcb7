"""First use

The time that a new installation spends once on compiling, for each job in benchmarks/workloads.py on 200
rows: a new process with no compiled code, less the same process again. The target is at most 2.5 times what
a new process takes to import scikit-learn's models.
"""

import tempfile
from timeit import timeit

from harness import Row, duration, new_process, timed
from workloads import WORKLOADS

MOST_IMPORTS = 2.5
MODELS = "cluster, discriminant_analysis, ensemble, linear_model, neighbors, neural_network, svm, tree"
JOB = "import sys, workloads; workloads.WORKLOADS[sys.argv[1]](200)()"


def races():
    importing = timed(new_process(f"from sklearn import {MODELS}"), seconds=3)[0]
    for name in WORKLOADS:
        with tempfile.TemporaryDirectory() as empty:
            job = new_process(JOB, name, NUMBA_CACHE_DIR=empty, PYTHONWARNINGS="ignore")
            first, second = (timeit(job, number=1) for _ in range(2))
        seconds = max(first - second, 0.01)
        times = duration(seconds), "importing scikit-learn's models", duration(importing)
        yield [Row(f"Compiling `{name}`", *times, importing / seconds, 1 / MOST_IMPORTS)]
