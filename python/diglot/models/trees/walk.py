"""The compiled predictor behind `Nodes`.

A block of rows descends a tree together, one level at a time. No step waits for another or branches
on a comparison, so the processor overlaps many of them and mispredicts nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel

if TYPE_CHECKING:
    from .nodes import Nodes

# All that the usual step needs of a node, in a quarter of a cache line. `question` is twice the
# column, plus one if flipped. A leaf leads to itself; a NaN `cut` asks for the general step.
_STEP = np.dtype([("cut", np.float64), ("child", np.uint32), ("question", np.uint32)], align=True)
_CACHED_CELLS = 1 << 12  # rows of X that stay in the first-level cache
_SMALL_TREE = 1 << 11  # nodes


def walker(nodes: "Nodes") -> Callable[[Matrix, Indices, Indices, Matrix], None]:
    """`_walk` with the trees filled in."""
    splits, inner = nodes.splits, np.flatnonzero(~nodes.is_leaf)
    own = nodes.split_start[inner]
    steps = np.zeros(len(nodes), _STEP)
    steps["cut"], steps["child"] = np.inf, np.arange(len(nodes))
    # x > cut stands for x >= threshold, so that not even infinity gets past a leaf.
    cuts = np.where(np.diff(splits.route_start), np.nan, np.nextafter(splits.threshold, -np.inf))
    steps["cut"][inner], steps["child"][inner] = cuts[own], nodes.child[inner]
    steps["question"][inner] = 2 * splits.column[own] + splits.flipped[own]
    missing = np.where(nodes.is_leaf, -1, nodes.missing)
    arrays = (steps, nodes.value, missing, nodes.split_start, splits.column, splits.threshold, splits.flipped)
    given = zip((*arrays, splits.route_start, splits.routes), _TREE_TYPES, strict=True)
    return partial(_walk, *(np.ascontiguousarray(array, dtype) for array, (dtype, _) in given))


def _array(dtype: Any, dimensions: int, layout: str = "C", readonly: bool = True) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, layout, readonly=readonly)


_TREE_TYPES = (
    (_STEP, 1), (np.float64, 2), (np.int16, 1), (np.int32, 1), (np.int32, 1), (np.float64, 1), (np.bool_, 1),
    (np.int32, 1), (np.int16, 1),
)  # fmt: skip
# One signature serves X in every layout, read-only or not.
_SIGNATURE = numba.void(
    *(_array(*kind) for kind in _TREE_TYPES),
    _array(np.float64, 2, "A"),
    _array(np.uint32, 1),
    _array(np.uint32, 1, readonly=False),
    _array(np.float64, 2, readonly=False),
)


@kernel(signature_or_function=_SIGNATURE)
def _walk(
    steps: Array,
    value: Matrix,
    missing: Indices,
    split_start: Indices,
    column: Indices,
    threshold: Vector,
    flipped: Mask,
    route_start: Indices,
    routes: Indices,
    X: Matrix,
    roots: Indices,
    ends: Indices,
    totals: Matrix,
) -> None:
    """Write where each row ends in the last tree, and add each tree's values to `totals` if it has columns."""
    n, width, one = len(X), value.shape[1], np.uint64(1)
    # Small trees stay in cache, so the rows should too. Large ones repay being read for more rows.
    small = len(roots) == 1 or len(steps) <= _SMALL_TREE * len(roots)
    block = max(_CACHED_CELLS // X.shape[1], 64) if small else 2048
    moving = np.empty(min(block, n), np.uint32)
    for start in range(0, n, block):
        stop, slot = min(start + block, n), 0
        for root in roots:
            count = np.uint64(stop - start)
            for place in range(count):
                moving[place] = start + place
                ends[np.uint64(start + place)] = root
            while count:
                kept = np.uint64(0)
                for place in range(count):
                    row = moving[place]
                    node = np.uint64(ends[row])
                    step = steps[node]
                    x = X[row, np.uint64(step.question) >> one]
                    reached = step.child + (np.uint64(x > step.cut) ^ (np.uint64(step.question) & one))
                    if np.isnan(x) | np.isnan(step.cut):
                        branch = -1
                        for split in range(split_start[node], split_start[node + one]):
                            x = X[row, column[split]]
                            first, levels = route_start[split], route_start[split + 1] - route_start[split]
                            if levels == 0 and not np.isnan(x):
                                branch = int((x >= threshold[split]) != flipped[split])
                            elif 0 <= x < levels:
                                branch = routes[first + int(x)]
                            if branch >= 0:
                                break
                        if branch < 0:
                            branch = missing[node]
                        reached = node if branch < 0 else step.child + np.uint64(branch)
                    ends[row] = reached
                    moving[kept] = row
                    kept += np.uint64(reached != node)
                count = kept
            if totals.shape[1]:
                for j in range(width):
                    for i in range(np.uint64(start), np.uint64(stop)):
                        totals[i, np.uint64(slot + j)] += value[ends[i], np.uint64(j)]
                slot = (slot + width) % totals.shape[1]
