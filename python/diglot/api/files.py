"""Saving and loading fits."""

import os

from ..distributed import whole
from ..messages import DiglotError
from ..record import file
from .results import Result, result_of


def save(fit: Result, path: str | os.PathLike[str]) -> None:
    """Write `fit` to a model file, which Python's `load` and R's `dg_load` both read.

    The file is plain data. It holds training rows only if the model predicts from them.
    """
    if not isinstance(fit, Result):
        raise DiglotError(f"`save` takes a fit and then a path, but was given a {type(fit).__name__} first.")
    file.save(whole(fit._trained), path)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a model file written from Python or from R. Nothing in it is run as code."""
    return result_of(file.load(path))
