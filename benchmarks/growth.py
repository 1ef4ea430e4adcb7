"""Ten times the rows

The factors by which the time and peak memory of each job in benchmarks/workloads.py grow from 20,000 to
200,000 rows, or from 1,000 to 10,000 where the algorithm is quadratic. Each may grow as the algorithm must,
and by half as much again, since the larger data leaves the processor's caches.
"""

import math

from harness import QUICK, Cell, peak_bytes, timed, two_digits
from workloads import WORKLOADS

FACTORS = {"n": 10, "n log n": 10 * math.log(200_000) / math.log(20_000), "n²": 100}
TIME = dict.fromkeys(("tree", "forest", "knn", "dbscan"), "n log n")
TIME |= dict.fromkeys(("svm", "hclust", "pam", "silhouette"), "n²")
MEMORY = dict.fromkeys(("hclust", "pam"), "n²")
ALLOWANCE = 1.5


def races():
    for name, workload in WORKLOADS.items():
        orders = TIME.get(name, "n"), MEMORY.get(name, "n")
        jobs = [workload(rows) for rows in ((1000, 10_000) if "n²" in orders else (20_000, 200_000))]
        (short, long), (small, large) = [timed(job, True, 0.2)[0] for job in jobs], map(peak_bytes, jobs)
        time_limit, memory_limit = (ALLOWANCE * FACTORS[order] for order in orders)
        row = f"`{name}`"
        yield Cell(row, "The algorithm", f"{orders[0]}: {FACTORS[orders[0]]:.0f}", True)
        yield Cell(row, "Time", two_digits(long / short), long / short <= time_limit or long < QUICK)
        yield Cell(row, "Memory", two_digits(large / small), large / small <= memory_limit)
