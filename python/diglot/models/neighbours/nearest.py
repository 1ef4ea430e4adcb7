"""The kernels that fill a table with each query's nearest points, one for each kind of index.

`best[i]` holds query i's smallest measures so far, the worst first, and `found[i]` their points. A
measure is the sum over columns of |gap|^power: power 0 counts mismatches, and infinity takes the largest.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.compiled import kernel

LANES = 32  # points compared in one step; an array read this way ends with as many spare cells
SORTED_WIDTH = 24  # a table up to this wide is kept in decreasing order, and a wider one as a heap
_TILE = 256  # points screened at once, so that their scores stay in the core's own cache


# LLVM does not keep a short loop's sums in registers or turn comparisons into a bit mask by itself, so
# these two steps are written on vectors. It splits them to suit whichever processor it compiles for.


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def _lanes(builder: Any, array: Any, offset: Any, element: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [offset]), ir.VectorType(element, LANES).as_pointer())


def _mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


def _add_gap(builder: Any, total: Any, gap: Any, power: Any, case: float | None) -> Any:
    def call(name: str, *operands: Any) -> Any:
        kind = ir.FunctionType(gap.type, [gap.type] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, operands)

    if case == 2:
        return builder.fadd(total, builder.fmul(gap, gap))
    if case == 0:
        return builder.fadd(total, builder.uitofp(builder.fcmp_ordered("!=", gap, gap.type(None)), gap.type))
    size = call("fabs", gap)
    if case == np.inf:
        return builder.select(builder.fcmp_ordered(">", size, total), size, total)
    return builder.fadd(total, size if case == 1 else call("pow", size, _spread(builder, power)))


@intrinsic
def _measure_lanes(_: Any, columns: Any, start: Any, queries: Any, i: Any, power: Any, limit: Any, out: Any) -> Any:
    """Put the measures from query i to LANES points in `out`. Bit j of the result says out[j] < limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        columns, queries, out = (context.make_array(signature.args[a])(context, builder, values[a]) for a in (0, 2, 6))
        start, i, power, limit = (values[a] for a in (1, 3, 4, 5))
        p, stride = cgutils.unpack_tuple(builder, columns.shape)
        query = builder.gep(queries.data, [builder.mul(i, p)])
        total = cgutils.alloca_once_value(builder, ir.VectorType(power.type, LANES)(None))
        done = builder.append_basic_block()
        for case in (2.0, 1.0, np.inf, 0.0, None):
            with builder.if_then(builder.fcmp_ordered("==", power, power if case is None else power.type(case))):
                with cgutils.for_range(builder, p) as j:
                    at = _lanes(builder, columns, builder.add(builder.mul(j.index, stride), start), power.type)
                    own = _spread(builder, builder.load(builder.gep(query, [j.index])))
                    gap = builder.fsub(builder.load(at, align=8), own)
                    builder.store(_add_gap(builder, builder.load(total), gap, power, case), total)
                builder.branch(done)
        builder.branch(done)
        builder.position_at_end(done)
        builder.store(builder.load(total), _lanes(builder, out, start.type(0), power.type), align=8)
        return _mask(builder, builder.fcmp_ordered("<", builder.load(total), _spread(builder, limit)))

    return types.int64(columns, types.intp, queries, types.intp, types.float64, types.float64, out), generate


@intrinsic
def _not_above(_: Any, scores: Any, start: Any, limit: Any) -> Any:
    """Bit j of the result says that scores[start + j] is at most `limit`, or that either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scores, start, limit = context.make_array(signature.args[0])(context, builder, values[0]), *values[1:]
        lanes = builder.load(_lanes(builder, scores, start, limit.type), align=4)
        return _mask(builder, builder.fcmp_unordered("<=", lanes, _spread(builder, limit)))

    return types.int64(scores, types.intp, types.float32), generate


@kernel(forceinline=True)
def _replace_worst(best: Matrix, found: Indices, i: int, measure: float, point: int) -> None:
    width, at = np.uintp(best.shape[1]), np.uintp(0)
    one, row = np.uintp(1), np.uintp(i)
    if width <= SORTED_WIDTH:
        while at + one < width and best[row, at + one] > measure:
            best[row, at], found[row, at] = best[row, at + one], found[row, at + one]
            at += one
    else:
        while at + at + one < width:
            child = at + at + one
            child += np.uintp(best[row, min(child + one, width - one)] > best[row, child])
            if best[row, child] <= measure:
                break
            best[row, at], found[row, at] = best[row, child], found[row, child]
            at = child
    best[row, at], found[row, at] = measure, point


@kernel(forceinline=True)
def _offer_lanes(best: Matrix, found: Indices, i: int, measures: Vector, mask: int, start: int, stop: int) -> None:
    mask &= (1 << min(stop - start, LANES)) - 1
    while mask:
        lane = trailing_zeros(mask)
        mask &= mask - 1
        if measures[lane] < best[i, 0]:
            _replace_worst(best, found, i, measures[lane], start + lane)


@kernel
def pick_given(distances: Matrix, best: Matrix, found: Indices) -> None:
    for i in range(len(distances)):
        for point in range(distances.shape[1]):
            if distances[i, point] < best[i, 0]:
                _replace_worst(best, found, i, distances[i, point], point)


@kernel
def scan_columns(columns: Matrix, power: float, queries: Matrix, best: Matrix, found: Indices) -> None:
    measures, count = np.empty(LANES), columns.shape[1] - LANES
    for start in range(0, count, LANES):
        for i in range(len(queries)):
            mask = _measure_lanes(columns, start, queries, i, power, best[i, 0], measures)
            _offer_lanes(best, found, i, measures, mask, start, count)


@kernel(forceinline=True)
def _with_gap(total: float, gap: float, power: float) -> float:
    if power == 2:
        return total + gap * gap
    if power == np.inf:
        return max(total, gap)
    return total + (gap if power == 1 else np.float64(gap > 0) if power == 0 else gap**power)


@kernel
def walk_tree(
    columns: Matrix,
    nodes: Array,
    boxes: Array,
    depth: int,
    power: float,
    queries: Matrix,
    best: Matrix,
    found: Indices,
) -> None:
    """Depth first, nearer side first. A box is measured as a point is, so rounding cannot hide one."""
    measures, pending, floors = np.empty(LANES), np.empty(depth, np.uintp), np.empty(depth)
    for i in range(len(queries)):
        pending[0], floors[0], top = 0, 0.0, 1
        while top:
            top -= 1
            if floors[top] >= best[i, 0]:
                continue
            at, floor = pending[top], 0.0
            for j in range(queries.shape[1]):
                gap = max(boxes[at, 0, j] - queries[i, j], queries[i, j] - boxes[at, 1, j])
                floor = _with_gap(floor, max(gap, 0.0), power)
            if floor >= best[i, 0]:
                continue
            node = nodes[at]
            while node.child:
                gap = queries[i, node.column] - node.cut
                pending[top], floors[top] = node.child + (gap < 0), _with_gap(0.0, abs(gap), power)
                top += 1
                node = nodes[node.child + (gap >= 0)]
            mask = _measure_lanes(columns, node.start, queries, i, power, best[i, 0], measures)
            _offer_lanes(best, found, i, measures, mask, np.intp(node.start), np.intp(node.stop))


@kernel(fastmath={"reassoc"})
def _squared_distance(points: Matrix, point: int, queries: Matrix, i: int) -> float:
    total = 0.0
    for j in range(points.shape[1]):
        total += (points[point, j] - queries[i, j]) ** 2
    return total


@kernel(forceinline=True)
def _screen_limit(measure: float, blur: float, length: float) -> float:
    """The highest score of a point within `measure`. See `cells.Cells` for the terms."""
    return (np.sqrt(measure) + blur) ** 2 * (1 + 1e-6) - length + 1e-30 if length < 1e30 else np.inf


@kernel(fastmath={"reassoc"})
def search_cells(
    points: Matrix,
    order: Indices,
    starts: Indices,
    sketches: Array,
    centres: Matrix,
    reach: Matrix,
    apart: Matrix,
    rounding: float,
    queries: Matrix,
    projected: Matrix,
    blur: Vector,
    homes: Indices,
    best: Matrix,
    found: Indices,
) -> None:
    """Each query's own cell, then every other that may hold a nearer point. See `cells.Cells`."""
    m, rank = projected.shape
    visitors, lengths = np.empty(m, np.intp), np.empty(m)
    offsets, scores = np.empty((m, rank + 1), np.float32), np.empty(m * _TILE + LANES, np.float32)
    for visit in range(2 * len(centres)):
        cell, count = visit % len(centres), 0
        for i in range(m):
            home = homes[i]
            if (home == cell) != (visit == cell):
                continue
            length = along = 0.0
            for j in range(rank):
                gap = projected[i, j] - centres[cell, j]
                length += gap * gap
                along += gap * (centres[home, j] - centres[cell, j])
                offsets[count, j] = -2 * gap
            radius = np.sqrt(best[i, 0]) + blur[i] + rounding * np.sqrt(length)
            if not along > (reach[cell, home] + radius) * apart[cell, home] + 1e-30:
                offsets[count, rank], visitors[count], lengths[count] = 1, i, length * (1 - rounding)
                count += 1
        for start in range(starts[cell], starts[cell + 1] if count else 0, _TILE):
            size = min(_TILE, starts[cell + 1] - start)
            np.dot(offsets[:count], sketches[start : start + size].T, scores[: count * size].reshape(count, size))
            for visitor in range(count):
                i = visitors[visitor]
                limit = _screen_limit(best[i, 0], blur[i], lengths[visitor])
                for first in range(0, size, LANES):
                    mask = _not_above(scores, visitor * size + first, limit)
                    mask &= (1 << min(size - first, LANES)) - 1
                    while mask:
                        lane = first + trailing_zeros(mask)
                        mask &= mask - 1
                        measure = _squared_distance(points, order[start + lane], queries, i)
                        if measure < best[i, 0]:
                            _replace_worst(best, found, i, measure, start + lane)
                            limit = _screen_limit(best[i, 0], blur[i], lengths[visitor])
