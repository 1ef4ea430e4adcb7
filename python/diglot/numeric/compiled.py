"""The one wrapper around numba. Importing this imports numba, so import kernels where they are used."""

import gc
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import event
from numba.extending import is_jitted

from ..messages import tell
from . import intrinsics
from .disk_cache import cache_on_disk
from .threads import stoppable

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE = __name__.partition(".")[0]
_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile at first call, cache on disk, and release the GIL.

    Pass a kernel no functions, which defeat the cache. Each layout and read-only flag of an argument is
    compiled separately. `parallel=True` kills forked R workers: use `threads.parallel`.
    """
    if function is None:
        return partial(kernel, **options)
    # Cached code remembers its module. R loads these files under another package name, so key on it.
    function.__qualname__ = f"{_PACKAGE}.{function.__qualname__}{_callee_stamp(function)}"
    compiled = numba.njit(**_DEFAULTS | options)(function)
    if is_jitted(compiled):
        cache_on_disk(compiled)
        intrinsics.wrap_compiler(compiled, _compile_aside)
    return compiled


def _compile_aside(compile: Callable[[], Any]) -> Any:
    """Compile on a thread that Ctrl-C cannot reach. Inside numba, it can leave a lock held for ever."""
    collecting = gc.isenabled()
    gc.disable()  # collecting numba's many small objects takes a tenth of the time
    try:
        return stoppable(compile, finish=True)
    finally:
        if collecting:
            gc.enable()


def _callee_stamp(function: Any) -> str:
    """Hash the files of the kernels and intrinsics that a kernel's module imports. numba watches neither."""
    names = list(function.__globals__.values())
    imported = [value.py_func for value in names if is_jitted(value)]
    stamps = {
        _file_stamp(callee.__code__.co_filename) + _callee_stamp(callee)
        for callee in imported
        if callee.__module__ != function.__module__
    }
    if any(getattr(value, "__module__", None) == intrinsics.__name__ for value in names):
        stamps.add(_file_stamp(intrinsics.__file__))
    return f"-{zlib.crc32(''.join(sorted(stamps)).encode()):x}" if stamps else ""


@cache
def _file_stamp(path: str) -> str:
    return str(zlib.crc32(Path(path).read_bytes()))


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, compiling: event.Event) -> None:
        # This hears every library's compiling, and a generated function, as a jitclass has, is of no module.
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith(f"{_PACKAGE}."):
            self.told = True
            tell("diglot is compiling this model's code. That happens once per installation.\n")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
