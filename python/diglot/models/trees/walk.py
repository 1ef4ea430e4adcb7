"""The compiled predictor behind `Nodes`.

A block of rows descends a tree together, one level at a time. No step waits for another or branches
on a comparison, so the processor overlaps many of them and mispredicts nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel, prefetch
from .nodes import Nodes, lengths_of

# All that the usual step needs of a node, in a quarter of a cache line. A leaf leads to itself, and a
# NaN `cut` asks for the general step. `question` holds the column, above two flags: whether a row
# may have further to go after this step, and whether the split is flipped.
_STEP = np.dtype([("cut", np.float64), ("child", np.uint32), ("question", np.uint32)], align=True)
_FLIPPED, _GOES_ON, _FLAG_BITS = np.uint64(1), np.uint64(2), np.uint64(2)
_SMALL_TREE = 1 << 11  # nodes


def walker(nodes: Nodes) -> Callable[[Matrix, Indices, Indices, Matrix], None]:
    """`_walk` with the trees filled in."""
    splits, leaf = nodes.splits, nodes.is_leaf
    inner = np.flatnonzero(~leaf)
    own, child = nodes.split_start[inner], nodes.child[inner]
    by_level = lengths_of(splits.route_start)[own] > 0
    goes_on = by_level | ~(leaf[child] & leaf[child + 1])
    steps = np.zeros(len(nodes), _STEP)
    steps["cut"], steps["child"] = np.inf, np.arange(len(nodes))
    # x > cut stands for x >= threshold, so that not even infinity gets past a leaf.
    steps["cut"][inner] = np.where(by_level, np.nan, np.nextafter(splits.threshold[own], -np.inf))
    steps["child"][inner] = child
    steps["question"][inner] = 4 * splits.column[own].astype(np.int64) + 2 * goes_on + splits.flipped[own]
    missing = np.where(leaf, -1, nodes.missing)
    arrays = (steps, nodes.value, missing, nodes.split_start, splits.column, splits.threshold, splits.flipped)
    given = zip((*arrays, splits.route_start, splits.routes), _TREE_TYPES, strict=True)
    return partial(_walk, *(np.ascontiguousarray(array, dtype) for array, (dtype, _) in given))


def _array(dtype: Any, dimensions: int, layout: str = "C", readonly: bool = True) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, layout, readonly=readonly)


_TREE_TYPES: tuple[tuple[Any, int], ...] = (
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
    """Write where each row ends in the last tree, and add each tree's values to any columns of `totals`."""
    n, width, down, across = len(X), value.shape[1], X.strides[0] // 8, X.strides[1] // 8
    # Small trees stay in cache, so the rows should too. Large ones repay being read for more rows.
    block = 64 if len(roots) == 1 or len(steps) <= _SMALL_TREE * len(roots) else 1024
    moving, at = np.empty(min(block, n), np.uint32), np.empty(min(block, n), np.uint32)
    for start in range(0, n, block):
        stop, slot = min(start + block, n), 0
        for root in roots:
            count = np.uint64(stop - start)
            for place in range(count):
                moving[place], at[place] = start + place, root
            while count:
                going = np.uint64(0)
                for place in range(count):
                    row, node = moving[place], np.uint64(at[place])
                    step = steps[node]
                    question = np.uint64(step.question)
                    j = question >> _FLAG_BITS
                    x = X[row, j]
                    if len(roots) == 1:  # a lone tree waits on memory, so fetch the next block's rows
                        prefetch(X, (row + block) * down + np.intp(j) * across)
                    reached = step.child + (np.uint64(x > step.cut) ^ (question & _FLIPPED))
                    if np.isnan(x) | np.isnan(step.cut):
                        branch = -1
                        for split in range(split_start[node], split_start[node + np.uint64(1)]):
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
                        question = np.uint64(0) if branch < 0 else question
                    at[place] = reached
                    going += question & _GOES_ON
                # Rows that have arrived idle at their leaves until enough have to be worth removing.
                if 3 * (going // _GOES_ON) < 2 * count:
                    kept = np.uint64(0)
                    for place in range(count):
                        ends[moving[place]] = at[place]
                    for place in range(count if going else kept):
                        row, node = moving[place], np.uint64(at[place])
                        moving[kept], at[kept] = row, node
                        kept += np.uint64(steps[node].child != node)
                    count = kept
            if totals.shape[1]:
                for k in range(width):
                    for i in range(np.uint64(start), np.uint64(stop)):
                        totals[i, np.uint64(slot + k)] += value[ends[i], np.uint64(k)]
                slot = (slot + width) % totals.shape[1]
