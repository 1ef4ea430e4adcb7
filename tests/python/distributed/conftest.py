import logging
from itertools import pairwise
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback

from distributed import Client, LocalCluster


def start_cluster(workers=2, **options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        death_timeout=60,
        **options,
    )


@pytest.fixture(scope="session")
def new_cluster():
    return start_cluster


@pytest.fixture(scope="package")
def workers():
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def client(workers):
    """Two worker processes, in use for this test alone."""
    with Client(workers, timeout=60) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture(scope="session")
def table():
    """Sorted, so that no partition is typical, with a level and a class that only the last rows have."""
    random, n = np.random.default_rng(8), 900
    x = np.sort(random.normal(size=n))
    z, g = random.normal(50, 10, n), random.choice(["b", "c", "d"], n)
    g[-40::2] = "a"
    kind = np.where(x + random.normal(size=n) > 0, "up", "down")
    kind[-90::3] = "beyond"
    frame = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "k": np.arange(n) // 300 * 100_000,
            "flag": random.random(n) < 0.4,
            "w": random.integers(0, 4, n) / 2,
            "y": 1 + 2 * x - 0.1 * z + (g == "c") + random.normal(size=n),
            "won": (x + random.logistic(size=n) > 0).astype(int),
            "count": random.poisson(np.exp(x / 2)),
            "kind": kind,
        }
    )
    frame.loc[300:349, ["z", "g", "y", "kind"]] = None  # all of one partition
    frame.loc[::37, "z"] = None
    return frame


@pytest.fixture(scope="session")
def pieces(table):
    """The first is empty, as is one in the middle, and one has no complete row."""
    cuts = [0, 0, 100, 300, 350, 350, 351, 500, 600, 700, 800, 900]
    return [table.iloc[start:stop] for start, stop in pairwise(cuts)]


@pytest.fixture(scope="session")
def frame(pieces):
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=pieces[0])


@pytest.fixture(scope="session")
def folder(pieces, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    for number, piece in enumerate(pieces):
        piece.to_parquet(folder / f"part.{number}.parquet", index=False, row_group_size=80)
    return folder


@pytest.fixture
def counted(pieces):
    """A Dask DataFrame that notes the columns of each read of a partition."""
    reads = []

    def read(number, columns=None):
        reads.append(columns)
        return pieces[number] if columns is None else pieces[number][columns]

    read.identity = uuid4().hex  # or Dask would take it for an earlier test's
    return dd.from_map(read, range(len(pieces)), meta=pieces[0]), reads


@pytest.fixture
def tasks_run():
    """The keys of the tasks that Dask runs in this process."""
    keys = []
    with Callback(posttask=lambda key, *_: keys.append(key)):
        yield keys
