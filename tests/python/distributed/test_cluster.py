"""Workers that die or differ, work spread from memory, and R as the client."""

import os
import shutil
import signal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import diglot as dg
from distributed import Client, get_task_stream


@pytest.mark.parametrize(("name", "formula", "read"), [("lm", "y ~ x + z", 1), ("multinom", "kind ~ x", 4)])
def test_a_worker_killed_during_a_fit_does_not_change_the_answer(
    client, pieces, tmp_path, name, formula, read
):
    def load(number):
        if number == 7:
            with (tmp_path / "reads").open("a") as reads:
                reads.write(".")
            if (tmp_path / "reads").stat().st_size == read:
                os.kill(os.getpid(), signal.SIGKILL)
        return pieces[number]

    frame, model = dd.from_map(load, range(len(pieces)), meta=pieces[0]), getattr(dg, name)
    before = set(client.run(os.getpid).values())

    interrupted = model(formula, frame)

    client.wait_for_workers(2, timeout=120)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert interrupted.coef.equals(model(formula, frame).coef)
    np.testing.assert_allclose(interrupted.coef, model(formula, pd.concat(pieces)).coef, rtol=1e-9)


def test_a_worker_with_another_version(new_cluster, frame, table, tmp_path, monkeypatch):
    other = shutil.copytree(Path(dg.__file__).parent, tmp_path / "diglot", ignore=lambda *_: ["__pycache__"])
    (other / "version.py").write_text('VERSION = "0.0.7"\n')
    fit, message = dg.lm("y ~ x", table), f"has diglot 0.0.7, but this is diglot {dg.__version__}"
    monkeypatch.syspath_prepend(tmp_path)  # a worker process starts with this one's path

    with new_cluster(1) as cluster, Client(cluster, timeout=60):
        with pytest.raises(dg.DiglotError, match=f"worker at tcp://127.0.0.1:.* {message}"):
            dg.lm("y ~ x", frame)
        with pytest.raises(RuntimeError, match=message):  # computed by Dask, with no diglot call around it
            fit.predict(frame).compute()


def pieces_run(stream):
    return [each for each in stream.data if str(each["key"]).startswith("piece-")]


def test_a_forest_grows_on_the_cluster_into_the_same_trees(workers, table):
    alone = dg.forest("kind ~ x + z + g", table, n_trees=200, seed=1)

    with Client(workers, timeout=60), get_task_stream() as stream:
        spread = dg.forest("kind ~ x + z + g", table, n_trees=200, seed=1)

    assert len(pieces_run(stream)) == 4
    assert spread.predict(table, "prob").equals(alone.predict(table, "prob"))
    assert repr(spread) == repr(alone)


def test_cv_and_tune_run_their_folds_on_the_cluster(workers, table):
    def studies():
        forest = dg.forest("y ~ x + z", table, n_trees=5, seed=1)
        tuned = dg.tune(dg.knn("y ~ scale(x) + z", table), {"k": [1, 9]}, folds=20, seed=3)
        return dg.cv(forest, 5, seed=2).table, tuned.table

    alone = studies()
    with Client(workers, timeout=60), get_task_stream() as stream:
        spread = studies()

    assert len(pieces_run(stream)) == 1 + 20 + 5
    assert all(map(pd.DataFrame.equals, spread, alone))


def test_r_drives_the_cluster_by_its_address(workers, client, folder, table, rscript, tmp_path):
    code = """
    arguments <- commandArgs(TRUE)
    data <- dg_dataset(arguments[2])
    rows <- dg_collect(data)
    work <- function() list(
      coef(dg_lm(y ~ poly(x, 2) + g, data)),
      coef(dg_glm(won ~ x + z, data, family = binomial)),
      dg_collect(predict(dg_knn(kind ~ x + z, data, k = 3), data)),
      dg_cv(dg_lm(y ~ x, rows), seed = 1)$score,
      predict(dg_forest(y ~ x, rows, n_trees = 3, seed = 1), rows),
      tryCatch(dg_lm(y ~ I(1 / w), data), diglot_error = function(error) "refused")
    )
    alone <- work()
    stopifnot(dg_cluster(arguments[1]) == 2, identical(work(), alone), identical(alone[[6]], "refused"))
    forked <- parallel::mcparallel(coef(dg_lm(y ~ poly(x, 2) + g, data)))
    stopifnot(identical(parallel::mccollect(forked, wait = FALSE, timeout = 120)[[1]], alone[[1]]))
    dg_save(dg_lm(y ~ poly(x, 2) + g, data), arguments[3])
    stopifnot(!"diglot" %in% names(reticulate::import("sys")$modules))
    dg_cluster(NULL)
    """
    with get_task_stream(client) as stream:
        rscript(code, workers.scheduler_address, folder, tmp_path / "fit")

    assert {"partition", "merge", "piece"} <= {str(each["key"]).split("-")[0] for each in stream.data}
    np.testing.assert_allclose(
        dg.load(tmp_path / "fit").coef, dg.lm("y ~ poly(x, 2) + g", table).coef, rtol=1e-9
    )
