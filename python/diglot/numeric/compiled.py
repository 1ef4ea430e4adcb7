"""The one wrapper around numba. Importing this imports numba, so import kernels where they are used."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from ..messages import tell

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE = __name__.partition(".")[0]


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile at first call, cache on disk, and release the GIL.

    Keep a kernel and the kernels it calls in one file, because the cache misses edits elsewhere, and
    pass it no functions, which defeat the cache. Each layout and read-only flag of an argument is
    compiled separately. `parallel=True` kills forked R workers: use `threads.parallel`.
    """
    if function is None:
        return partial(kernel, **options)
    # Cached code remembers its module. R loads these files under another package name, so key on it.
    function.__qualname__ = f"{_PACKAGE}.{function.__qualname__}"
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith(f"{_PACKAGE}."):
            self.told = True
            tell("diglot is compiling this model's code. That happens once per installation.\n")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
