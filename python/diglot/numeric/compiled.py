"""The one wrapper around numba. Importing this imports numba, so import kernels where they are used."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, is_jitted

from ..messages import tell
from .threads import stoppable

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE = __name__.partition(".")[0]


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
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        compiled = numba.njit(**options)(function)
    if is_jitted(compiled):
        compiled.compile = partial(_compile_aside, compiled.compile)
    return compiled


def _compile_aside(compile: Callable[[Any], Any], signature: Any) -> Any:
    """Ctrl-C inside numba can leave its lock held for ever, so compile on a thread that it cannot reach."""
    if global_compiler_lock.is_locked():  # by this thread, which is compiling a caller
        return compile(signature)
    return stoppable(partial(compile, signature), finish=True)


@intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, k)` starts to fetch the k-th element in memory. Any k is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read; into every cache; as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *flags]
        )

    return numba.void(array, numba.intp), generate


def _callee_stamp(function: Any) -> str:
    """The cache watches only a kernel's own file, so key it also on the files of kernels imported there."""
    imported = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    stamps = {
        _file_stamp(callee.__code__.co_filename) + _callee_stamp(callee)
        for callee in imported
        if callee.__module__ != function.__module__
    }
    return f"-{zlib.crc32(''.join(sorted(stamps)).encode()):x}" if stamps else ""


@cache
def _file_stamp(path: str) -> str:
    return str(zlib.crc32(Path(path).read_bytes()))


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith(f"{_PACKAGE}."):
            self.told = True
            tell("diglot is compiling this model's code. That happens once per installation.\n")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
