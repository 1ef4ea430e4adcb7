"""Data larger than memory

Two worker processes of one thread and 480 MB each read Parquet files of 20 predictors, which come to over
four times their combined limit. The numbers do not compress, so from the operating system's cache they are
read at the speed of copying memory; "from disk" empties that cache before each run. A ratio of 0.667 to
reading is 1.5 times its time. Memory is the highest resident size of a worker. The slower peers race on a
twentieth of the rows, with no limit on memory. biglm cannot read Parquet, so it gets its chunks in memory,
and its time has no reading in it.
"""

import logging
import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import diglot as dg
from distributed import Client, LocalCluster
from harness import Peer, Row, close, race, race_in_r

WORKERS, LIMIT, FILES, FEW, ROWS_PER_FILE = 2, 480e6, 240, 12, 100_000
SMALL = f"{FEW * ROWS_PER_FILE:,} × 20"
PREDICTORS = [f"x{number}" for number in range(1, 21)]
LINEAR, LOGISTIC = (f"{response} ~ {' + '.join(PREDICTORS)}" for response in ("y", "won"))
R_DATA = """
data <- dg_dataset("{folder}")
rows <- dg_collect(data)
chunks <- lapply(split(seq_len(nrow(rows)), (seq_len(nrow(rows)) - 1L) %/% 20000L), function(i) rows[i, ])
linear <- {linear}
logistic <- {logistic}
at <- 0L
next_chunk <- function(reset) if (reset) at <<- 0L else if (at < length(chunks)) chunks[[at <<- at + 1L]]
"""


def write(path, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(len(PREDICTORS), ROWS_PER_FILE)) + 0.5 * random.normal(size=ROWS_PER_FILE)
    eta = np.cos(np.arange(len(X))) @ X * 0.6 - 0.5
    responses = {"y": eta + random.normal(size=len(eta)), "won": (eta > random.logistic(size=len(eta))) * 1}
    table = pa.table(dict(zip(PREDICTORS, X, strict=True)) | responses)
    pq.write_table(table, path, use_dictionary=["won"])
    with path.open("rb") as file:
        os.fsync(file.fileno())  # or it could not leave the cache


def from_disk(folder, work):
    for path in folder.rglob("*.parquet"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return work(folder)


def cluster(limit):
    return LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=limit,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def linear(data):
    return dg.lm(LINEAR, data).coef


def logistic(data):
    return dg.glm(LOGISTIC, data, family="binomial").coef


def read_by_arrow(folder):
    def read(path):
        return len(pq.ParquetFile(path).read([*PREDICTORS, "y"], use_threads=False))

    return dask.compute(*(dask.delayed(read)(str(path)) for path in folder.rglob("*.parquet")))


def read_by_dask(folder):
    return dask.compute(*map(dask.delayed(len), dd.read_parquet(folder)[[*PREDICTORS, "y"]].to_delayed()))


def dask_glm(folder, response, family):
    """Newton's method is its quickest way to these coefficients."""
    from dask_glm import algorithms, families

    table = dd.read_parquet(folder)[[*PREDICTORS, response]].to_dask_array(lengths=[ROWS_PER_FILE] * FEW)
    X = da.hstack([da.ones((len(table), 1), chunks=(ROWS_PER_FILE, 1)), table[:, :-1]]).rechunk({1: -1})
    return algorithms.newton(X, table[:, -1], family=getattr(families, family), tol=1e-6)


def peak(client):
    """getrusage would report the parent's peak, which a new process inherits."""
    reports = client.run(lambda: Path("/proc/self/status").read_text()).values()
    return max(int(report.split("VmHWM:")[1].split()[0]) for report in reports) * 1024


def past_the_limit(client, folder, few):
    size = sum(path.stat().st_size for path in folder.rglob("*.parquet"))
    assert size >= 4 * WORKERS * LIMIT
    shape = f"{FILES * ROWS_PER_FILE:,} × 20, {size / 1e9:.1f} GB"
    linear(dg.dataset(few)), logistic(dg.dataset(few))
    before, processes = peak(client), set(client.nthreads())
    reading = Peer("Arrow, reading alone", lambda: read_by_arrow(folder), 0.667, None)
    yield race(f"`lm` on a dataset, {shape}", lambda: linear(dg.dataset(folder)), reading)
    yield race(
        f"Logistic `glm` on a dataset, {shape}",
        lambda: logistic(dg.dataset(folder)),
        replace(reading, target=0.125),
    )
    after = peak(client)
    assert set(client.nthreads()) == processes  # none died, and so began its count again
    yield [
        Row(
            "Memory for both",
            f"{after / 1e6:.0f} MB",
            "A twentieth of the rows",
            f"{before / 1e6:.0f} MB",
            before / after,
            0.9,
        )
    ]
    yield race(
        f"`lm` on a Dask DataFrame, {shape}",
        lambda: linear(dd.read_parquet(folder)),
        Peer("Dask, reading alone", lambda: read_by_dask(folder), 0.667, None),
    )
    yield race(
        f"`lm` on a dataset from disk, {shape}",
        lambda: from_disk(folder, lambda path: linear(dg.dataset(path))),
        Peer(reading.name, lambda: from_disk(folder, read_by_arrow), 0.667, None),
    )


def against_dask_glm(few):
    for name, ours, response, family in [
        ("`lm`", linear, "y", "Normal"),
        ("Logistic `glm`", logistic, "won", "Logistic"),
    ]:
        peer = Peer("dask-glm", partial(dask_glm, few, response, family), 2, close(1e-6))
        yield race(f"{name} on a Dask DataFrame, {SMALL}", lambda ours=ours: ours(dd.read_parquet(few)), peer)


def from_r(few):
    setup = R_DATA.format(folder=few, linear=LINEAR, logistic=LOGISTIC)
    chunked = "coef(Reduce(update, chunks[-1], biglm::biglm(linear, chunks[[1]])))"
    yield race_in_r(
        f"`lm` from R, no cluster, {SMALL}", setup, "coef(dg_lm(linear, data))", Peer("biglm", chunked, 2)
    )
    yield race_in_r(
        f"Logistic `glm` from R, no cluster, {SMALL}",
        setup,
        "coef(dg_glm(logistic, data, family = binomial))",
        Peer("bigglm", "coef(biglm::bigglm(logistic, next_chunk, binomial(), maxit = 20))", 2, close(1e-6)),
    )


def races():
    with tempfile.TemporaryDirectory() as name:
        folder, few = Path(name), Path(name, "few")
        few.mkdir()
        paths = [(few if number < FEW else folder) / f"{number}.parquet" for number in range(FILES)]
        dask.compute(*map(dask.delayed(write), paths, range(FILES)))
        with cluster(LIMIT) as workers, Client(workers) as client:
            yield from past_the_limit(client, folder, few)
        with cluster(None) as workers, Client(workers):
            yield from against_dask_glm(few)
        yield from from_r(few)
