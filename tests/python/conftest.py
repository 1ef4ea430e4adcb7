import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[2]

# Seeded and quick. No deadline, because the first example may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def r():
    """Live R: `r("coef(lm(y ~ x, d))", d=frame)`, and `r.data("Boston", "MASS")`."""
    try:
        from live_r import LiveR
    except Exception as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"R is not available: {error}")
    return LiveR()


@pytest.fixture(scope="session")
def rscript(r):
    """Run R code in a new process, with this checkout's R package attached, and return what it prints."""

    def run(code, *arguments, cwd=None):
        load = "pkgload::load_all(Sys.getenv('CHECKOUT'), export_all = FALSE, helpers = FALSE, quiet = TRUE)"
        done = subprocess.run(
            ["Rscript", "-", *map(str, arguments)],
            input=f"{load}\n{code}\n",
            cwd=cwd,
            env={**os.environ, "CHECKOUT": str(ROOT)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published reference data, which is not part of the project."""
    folder = Path(os.environ.get("DIGLOT_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"There is no published reference data in {folder}; set DIGLOT_REFERENCE_DATA.")
    return folder
