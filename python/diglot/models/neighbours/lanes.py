"""Steps on LANES points at once, for kernels to call.

LLVM does not by itself keep a short loop's sums in registers, or turn comparisons into a bit mask, so these
are written on its vector types. It splits them to suit whichever processor it compiles for.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...numeric.compiled import kernel

LANES = 32  # an array that is read by lanes ends with as many spare cells
_KEYS, _LONGS = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.IntType(64), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_NUMBERS = list(range(LANES))
SUMMED_POWERS = (2.0, 1.0, np.inf, 0.0)  # under any other, a measure is the distance itself
_SAFE_GAP = 2.0**30  # it, and its inverse, can be raised to any allowed power


def _arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _KEYS.element(0)), empty, _KEYS(None))


def _address(builder: Any, array: Any, offset: Any) -> Any:
    lanes = ir.VectorType(array.data.type.pointee, LANES)
    return builder.bitcast(builder.gep(array.data, [offset]), lanes.as_pointer())


def _load(builder: Any, array: Any, offset: Any) -> Any:
    return builder.load(_address(builder, array, offset), align=4)


def _mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.{name}.v{LANES}{operands[0].type.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _add_gap(builder: Any, total: Any, gap: Any, power: float) -> Any:
    if power == 2:
        return builder.fadd(total, builder.fmul(gap, gap))
    if power == 0:
        return builder.fadd(total, builder.uitofp(builder.fcmp_ordered("!=", gap, _DOUBLES(None)), _DOUBLES))
    size = _call(builder, "fabs", _DOUBLES, gap)
    return _larger(builder, size, total) if power == np.inf else builder.fadd(total, size)


def _fold(builder: Any, gap_in: Any, columns: Any, add: Any) -> Any:
    total = cgutils.alloca_once_value(builder, _DOUBLES(None))
    with cgutils.for_range(builder, columns) as loop:
        builder.store(add(builder, builder.load(total), gap_in(loop.index)), total)
    return builder.load(total)


def _norm(builder: Any, gap_in: Any, columns: Any, power: Any) -> Any:
    """The root of the sum of powers. Gaps whose powers could leave float64 are divided by the largest."""

    def within(low: float, high: float) -> Any:
        above = builder.fcmp_ordered(">", largest, _DOUBLES([low] * LANES))
        return builder.and_(above, builder.fcmp_ordered("<", largest, _DOUBLES([high] * LANES)))

    def raised(values: Any, exponent: Any) -> Any:
        return _call(builder, "pow", _DOUBLES, values, _spread(builder, exponent))

    def add_power(builder: Any, total: Any, gap: Any) -> Any:
        return builder.fadd(total, raised(builder.fdiv(_call(builder, "fabs", _DOUBLES, gap), scale), power))

    largest = _fold(builder, gap_in, columns, partial(_add_gap, power=np.inf))
    extreme = builder.or_(within(0.0, 1 / _SAFE_GAP), within(_SAFE_GAP, np.inf))
    scale = builder.select(extreme, largest, _DOUBLES([1.0] * LANES))  # 1 keeps whole numbers' ties exact
    total = _fold(builder, gap_in, columns, add_power)
    return builder.fmul(scale, raised(total, builder.fdiv(power.type(1), power)))


def _measures(builder: Any, gap_in: Any, columns: Any, power: Any, boxes: bool) -> Any:
    """A loop over the columns for each common power, so that none tests it inside."""
    result, done = cgutils.alloca_once(builder, _DOUBLES), builder.append_basic_block()
    for case in SUMMED_POWERS:
        with builder.if_then(builder.fcmp_ordered("==", power, power.type(case))):
            builder.store(_fold(builder, gap_in, columns, partial(_add_gap, power=case)), result)
            builder.branch(done)
    norm = _norm(builder, gap_in, columns, power)
    # A box may be scaled otherwise than a point inside it, and rounding must not put it the farther.
    builder.store(builder.fmul(norm, _DOUBLES([1 - 1e-9] * LANES)) if boxes else norm, result)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(result)


def _measurer(boxes: bool) -> Any:
    """A function that puts LANES measures from query i in `out` from `at`, and masks those below `limit`.

    It reads a tile: `count` values of the first column from `tiles[start]`, then of the second, and so
    on. A tile of boxes has each column's lows followed by its highs. Lanes past `count` get infinity.
    """

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        tiles, start, count, queries, i, power, limit, out, at = _arguments(context, builder, *call)
        p = builder.extract_value(queries.shape, 1)

        def line(number: Any) -> Any:
            return _load(builder, tiles, builder.add(start, builder.mul(number, count)))

        def gap_in(j: Any) -> Any:
            own = _spread(
                builder, builder.load(builder.gep(queries.data, [builder.add(builder.mul(i, p), j)]))
            )
            if not boxes:
                return builder.fsub(line(j), own)
            low, high = line(builder.add(j, j)), line(builder.add(j, builder.add(j, j.type(1))))
            outside = _larger(builder, builder.fsub(low, own), builder.fsub(own, high))
            return _larger(builder, outside, _DOUBLES(None))

        sums = _measures(builder, gap_in, p, power, boxes)
        used = builder.icmp_signed("<", _LONGS(_NUMBERS), _spread(builder, count))
        measures = builder.select(used, sums, _DOUBLES([np.inf] * LANES))
        builder.store(measures, _address(builder, out, at), align=8)
        return _mask(builder, builder.fcmp_ordered("<", measures, _spread(builder, limit)))

    def typed(
        _: Any,
        tiles: Any,
        start: Any,
        count: Any,
        queries: Any,
        i: Any,
        power: Any,
        limit: Any,
        out: Any,
        at: Any,
    ) -> Any:
        whole, real = types.int64, types.float64
        return whole(tiles, whole, whole, queries, whole, real, real, out, whole), generate

    return intrinsic(typed)


measure_points, measure_boxes = _measurer(boxes=False), _measurer(boxes=True)


@intrinsic
def next_key(_: Any, measures: Any, start: Any, least: Any) -> Any:
    """The smallest key from `least` up among LANES measures, or at least 2^32 if there is none.

    A measure's key is its first 32 bits with its lane in the last five, so keys sort nearly as measures do.
    """

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        measures, start, least = _arguments(context, builder, *call)
        bits = builder.bitcast(_load(builder, measures, start), _LONGS)
        leading = builder.trunc(builder.lshr(bits, _LONGS([32] * LANES)), _KEYS)
        keys = builder.or_(builder.and_(leading, _KEYS([-LANES] * LANES)), _KEYS(_NUMBERS))
        ahead = builder.sub(
            keys, _spread(builder, builder.trunc(least, _KEYS.element))
        )  # lower keys wrap round
        step = _call(builder, "vector.reduce.umin", _KEYS.element, ahead)
        return builder.add(least, builder.zext(step, least.type))

    return types.int64(measures, types.int64, types.int64), generate


@kernel(forceinline=True)
def last_key(measure: float) -> int:
    """No smaller measure has a greater key."""
    return int(np.float64(measure).view(np.int64)) >> 32 | LANES - 1


@intrinsic
def not_above(_: Any, scores: Any, start: Any, limit: Any) -> Any:
    """Bit j of the result says that scores[start + j] is at most `limit`, or that either is NaN."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        scores, start, limit = _arguments(context, builder, *call)
        return _mask(
            builder, builder.fcmp_unordered("<=", _load(builder, scores, start), _spread(builder, limit))
        )

    return types.int64(scores, types.int64, types.float32), generate
