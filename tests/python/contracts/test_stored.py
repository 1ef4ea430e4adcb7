"""Models stored by earlier releases open, and predict what they did then.

To store a new model or format: ./dev run python -m contracts.test_stored, in tests/python.
It only adds files.
"""

import json
import pickle
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import diglot as dg
from contracts.cases import CASES, each, frame
from diglot.record.file import FORMAT

STORED = Path(__file__).parents[2] / "stored"
CURRENT = STORED / f"format-{FORMAT}"
FILES = sorted([*STORED.glob("*/*.diglot"), *STORED.glob("*/*.pickle")])


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_model_opens_whole(path):
    then = json.loads(path.with_suffix(".json").read_text())

    fit = dg.load(path) if path.suffix == ".diglot" else pickle.loads(path.read_bytes())

    predicted = fit.predict(then["rows"], then["type"])
    np.testing.assert_allclose(predicted, then["predicted"], rtol=1e-10, atol=1e-12)  # BLAS rounds by machine
    assert f"on {fit.nobs} rows" in str(fit.summary())
    if path.suffix == ".pickle":
        assert len(fit.residuals()) == fit.nobs
    assert [name for name in dir(fit) if not hasattr(fit, name)] == []


@each()
def test_every_model_is_stored_in_the_current_format(case):
    assert [suffix for suffix in (".diglot", ".rds") if not (CURRENT / f"{case.id}{suffix}").exists()] == []


STORE_IN_R = """
pkgload::load_all("../..", quiet = TRUE)
given <- jsonlite::fromJSON(readLines(file("stdin"), warn = FALSE))
data <- type.convert(as.data.frame(given$data), as.is = FALSE)
fitter <- getExportedValue("diglot", paste0("dg_", given$name))
fit <- suppressWarnings(do.call(fitter, c(list(as.formula(given$formula), quote(data)), given$options)))
fit$call[[1L]] <- as.name(paste0("dg_", given$name))
rows <- data[1:4, ]
predicted <- predict(fit, rows, given$type)
saveRDS(list(fit = fit, rows = rows, type = given$type, predicted = predicted), given$path)
"""


def store(case):
    path, data = CURRENT / f"{case.id}.diglot", frame(60).round(2).to_dict("list")
    if not path.exists():
        fit, rows = case.fit(case.formula, data), frame(4, seed=1).round(2).to_dict("list")
        then = {
            "rows": rows,
            "type": case.finest,
            "predicted": case.numbers(fit, pd.DataFrame(rows)).tolist(),
        }
        dg.save(fit, path)
        path.with_suffix(".json").write_text(json.dumps(then) + "\n")
        if case.name == "lm":  # every model pickles by the same code
            path.with_suffix(".pickle").write_bytes(pickle.dumps(fit))
    if not path.with_suffix(".rds").exists():
        given = {"name": case.name, "formula": case.formula, "options": case.options, "type": case.finest}
        given |= {"data": data, "path": str(path.with_suffix(".rds"))}
        subprocess.run(["Rscript", "-e", STORE_IN_R], input=json.dumps(given), text=True, check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    CURRENT.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        store(case)
