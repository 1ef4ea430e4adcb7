"""Kernels that allocate nothing, so they can do without reference counts, which cost more than a small node.

Python calls an outer kernel. Only kernels call the other two kinds.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from ...numeric.compiled import kernel

outer_kernel = kernel(_nrt=False, no_cfunc_wrapper=True)
helper_kernel = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
inner_kernel = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
# Pasted into its one caller before it is compiled, so that what it calls is optimised one time fewer.
pasted_kernel = kernel(_nrt=False, inline="always")


@intrinsic
def keep_small(_: Any) -> Any:
    """In a kernel, stops its loops being unrolled or vectorised, which would only lengthen its compiling."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit
