"""Installing as users do, and working from a folder that is not the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
OUTSIDE = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "R_LIBS")}
FIT = """
import diglot as dg
print(dg.lm("y ~ x", {"x": [1, 2, 3], "y": [2, 4, 7]}, solver="gd").coef["x"].round(9))
"""

pytestmark = pytest.mark.xdist_group("install")


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=OUTSIDE | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_python(folder):
    """An empty environment of the Python that started ./dev, which may be older than the tests' own."""
    run(os.environ.get("DIGLOT_OLDEST_PYTHON", sys.executable), "-m", "venv", folder, cwd=folder)
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def r_library(tmp_path_factory, r):
    library = tmp_path_factory.mktemp("library")
    install = "remotes::install_git(Sys.getenv('URL'), dependencies = FALSE, git = 'external')"
    run("Rscript", "-e", install, cwd=library, R_LIBS=str(library), URL=ROOT.as_uri())
    return library


def test_a_wheel_and_a_git_url_work_with_no_r(tmp_path):
    python = new_python(tmp_path)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)  # by way of the sdist
    no_r = {"PATH": str(python.parent), "R_HOME": ""}

    run(python, "-m", "pip", "install", "--no-compile", *tmp_path.glob("*.whl"), cwd=tmp_path)
    assert run(python, "-c", FIT, cwd=tmp_path, **no_r) == "2.5\n"
    assert len(list(tmp_path.glob("lib/*/site-packages/diglot/py.typed"))) == 1

    run(
        python, "-m", "pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}", cwd=tmp_path
    )
    assert run(python, "-c", FIT, cwd=tmp_path, **no_r) == "2.5\n"


def test_the_r_package_runs_its_own_engine_even_beside_another(r_library, tmp_path):
    (tmp_path / "diglot.py").write_text("version = 'another'")
    code = (
        "other <- reticulate::import('diglot'); library(diglot);"
        "cat(other$version, coef(dg_lm(dist ~ speed, cars))[[2]],"
        "'pandas' %in% names(reticulate::import('sys')$modules))"
    )

    printed = run("Rscript", "-e", code, cwd=tmp_path, R_LIBS=str(r_library), PYTHONPATH=str(tmp_path))

    assert printed == "another 3.932409 FALSE"


def test_loading_the_r_package_leaves_python_unstarted(r_library):
    code = "library(diglot); cat(reticulate::py_available())"

    assert run("Rscript", "-e", code, cwd=r_library, R_LIBS=str(r_library)) == "FALSE"


def test_an_unusable_python_is_named_with_the_command_that_fixes_it(r_library, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path, cwd=tmp_path)
    code = "tryCatch(diglot::dg_lm(dist ~ speed, cars), diglot_error = function(e) cat(conditionMessage(e)))"

    def message(python):
        return run("Rscript", "-e", code, cwd=tmp_path, R_LIBS=str(r_library), RETICULATE_PYTHON=str(python))

    assert f"'{tmp_path}/bin/python' -m pip install 'lark>=" in message(tmp_path / "bin" / "python")
    assert f"{tmp_path}/absent" in message(tmp_path / "absent")
