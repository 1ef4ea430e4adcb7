from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def in_r(r):
    """Evaluate R code with R objects bound by name, and leave the result in R."""
    from rpy2 import rinterface

    return rinterface.evalr(
        "function(.code, ...) eval(str2expression(.code), list2env(list(...), parent = globalenv()))"
    )


@pytest.fixture(scope="session")
def r_package(r):
    """This checkout's R package, loaded in the embedded R."""
    checkout = str(Path(__file__).resolve().parents[3])
    r("pkgload::load_all(path, export_all = FALSE, helpers = FALSE, quiet = TRUE); NULL", path=checkout)


@pytest.fixture(scope="session")
def cars(r):
    return r("transform(mtcars, cyl = factor(cyl), am = am == 1, gear = ordered(gear))")


@pytest.fixture(scope="session")
def iris(r):
    return r.data("iris")
