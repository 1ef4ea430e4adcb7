"""What rests on LLVM or on numba's private parts. Check it, and `disk_cache`, when numba is upgraded.

Only kernels can call an intrinsic. Importing this imports numba.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

# Options of a kernel that allocates nothing. Reference counts on its arrays can cost more than its work.
NO_REFERENCE_COUNTS = {"_nrt": False}
# Options of one that only other kernels call. It compiles sooner without its wrapper for Python.
NO_WRAPPERS = {"no_cpython_wrapper": True}


def wrap_compiler(dispatcher: Any, wrapper: Any) -> None:
    """Send a kernel's compiling through `wrapper(work)`, unless this thread is already compiling a caller."""
    compile = dispatcher.compile
    dispatcher.compile = lambda signature: (
        compile(signature) if global_compiler_lock.is_locked() else wrapper(partial(compile, signature))
    )


@intrinsic
def optimise_for_size(_: Any) -> Any:
    """Stop the calling kernel's loops being unrolled or vectorised, where that only lengthens compiling."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch into cache the array's element at position `index` in memory. Any index is safe."""

    def generate(context: Any, builder: Any, *call: Any) -> None:
        array, index = _arguments(context, builder, *call)
        address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read; into every cache; as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return types.void(array, types.intp), generate


@intrinsic
def add_to_bin(_: Any, histogram: Any, at: Any, count: Any, weight: Any, amount: Any) -> Any:
    """Do histogram.flat[at:at + 4] += (count, weight, amount, 0) in one vector addition."""

    def generate(context: Any, builder: Any, *call: Any) -> None:
        histogram, at, *values = _arguments(context, builder, *call)
        vector = ir.VectorType(ir.DoubleType(), 4)
        addend = vector([0.0] * 4)
        for lane, value in enumerate(values):
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
        address = builder.bitcast(builder.gep(histogram.data, [at]), vector.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)

    return types.void(histogram, types.intp, types.float64, types.float64, types.float64), generate


BUNDLE = 8  # columns whose histograms of pairs are filled together, in the first-level cache


@intrinsic
def locate_bins(_: Any, places: Any, at: Any, codes: Any, start: Any, first_places: Any, column: Any) -> Any:
    """Find where a row's bins start in a bundle's histograms, in one vector step.

    For j below BUNDLE, places.flat[at + j] = first_places[column + j] + 2 * codes.flat[start + j].
    """

    def generate(context: Any, builder: Any, *call: Any) -> None:
        places, at, codes, start, first_places, column = _arguments(context, builder, *call)

        def bundle(array: Any, index: Any) -> Any:
            kind = ir.VectorType(array.data.type.pointee, BUNDLE)
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        first = builder.load(bundle(first_places, column), align=1)
        own = builder.zext(builder.load(bundle(codes, start), align=1), first.type)
        builder.store(builder.add(first, builder.add(own, own)), bundle(places, at), align=1)

    return types.void(places, types.intp, codes, types.intp, first_places, types.intp), generate


@intrinsic
def add_pairs(_: Any, histogram: Any, places: Any, pairs: Any, count: Any, columns: Any) -> Any:
    """For i below `count` and j below `columns`, add pairs[i] to the histogram at flat position places[i, j].

    A pair is two 64-bit integers, added as one vector. `places` has BUNDLE columns, and each possible value
    of `columns` has its own unrolled loop.
    """

    def generate(context: Any, builder: Any, *call: Any) -> None:
        histogram, places, pairs, count, columns = _arguments(context, builder, *call)
        whole, pointer = count.type, ir.VectorType(ir.IntType(64), 2).as_pointer()
        for width in range(1, BUNDLE + 1):
            is_wanted = builder.icmp_signed("==", columns, whole(width))
            with builder.if_then(is_wanted), cgutils.for_range(builder, count) as loop:
                pair = builder.load(builder.gep(builder.bitcast(pairs.data, pointer), [loop.index]), align=8)
                row = builder.gep(places.data, [builder.mul(loop.index, whole(BUNDLE))])
                for place in [builder.load(builder.gep(row, [whole(j)])) for j in range(width)]:
                    cell = builder.bitcast(builder.gep(histogram.data, [builder.zext(place, whole)]), pointer)
                    builder.store(builder.add(builder.load(cell, align=8), pair), cell, align=8)

    return types.void(histogram, places, pairs, types.intp, types.intp), generate


@intrinsic
def atomic_read(_: Any, counters: Any, at: Any) -> Any:
    """Read a 64-bit integer that other threads change, and see all that they wrote before changing it."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        counters, at = _arguments(context, builder, *call)
        return builder.load_atomic(builder.gep(counters.data, [at]), "acquire", 8)

    return types.int64(counters, types.intp), generate


def _atomic_update(operation: str) -> Any:
    """Make the intrinsic that changes such an integer by a value in one step, and returns what it was."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        counters, at, value = _arguments(context, builder, *call)
        return builder.atomic_rmw(operation, builder.gep(counters.data, [at]), value, "acq_rel")

    def typed(_: Any, counters: Any, at: Any, value: Any) -> Any:
        return types.int64(counters, types.intp, types.int64), generate

    return intrinsic(typed)


atomic_add, atomic_swap = _atomic_update("add"), _atomic_update("xchg")


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """Give the position of the lowest set bit of a word that has one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.intp(types.uint64), generate


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    """Count the set bits of a word."""
    return types.intp(types.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


@intrinsic
def branchless_max(_: Any, first: Any, second: Any) -> Any:
    """Give the larger of two numbers that are not NaN, with no jump to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 2)
        maxnum = builder.module.declare_intrinsic("llvm.maxnum", [double], kind)
        return builder.call(maxnum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate


# SIMD distances, to LANES points at once. LLVM does not by itself keep a short loop's sums in registers, or
# turn comparisons into a bit mask, so these are written on its vector types, which it splits to suit the
# processor. models/neighbours/metrics.py defines a reduced distance.

LANES = 32  # an array that is read by vectors ends with as many spare cells
_INTS, _LONGS = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.IntType(64), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_LANE_NUMBERS = list(range(LANES))
SUMMED_POWERS = (2.0, 1.0, np.inf, 0.0)  # under any other, a reduced distance is the distance itself
_SAFE_DIFFERENCE = 2.0**30  # it, and its inverse, can be raised to any allowed power


def _arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _broadcast(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INTS.element(0)), empty, _INTS(None))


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


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _accumulate(builder: Any, total: Any, difference: Any, power: float) -> Any:
    if power == 2:
        return builder.fadd(total, builder.fmul(difference, difference))
    if power == 0:
        return builder.fadd(
            total, builder.uitofp(builder.fcmp_ordered("!=", difference, _DOUBLES(None)), _DOUBLES)
        )
    size = _call(builder, "fabs", _DOUBLES, difference)
    return _maximum(builder, size, total) if power == np.inf else builder.fadd(total, size)


def _fold(builder: Any, difference_in: Any, columns: Any, add: Any) -> Any:
    total = cgutils.alloca_once_value(builder, _DOUBLES(None))
    with cgutils.for_range(builder, columns) as loop:
        builder.store(add(builder, builder.load(total), difference_in(loop.index)), total)
    return builder.load(total)


def _minkowski(builder: Any, difference_in: Any, columns: Any, power: Any) -> Any:
    """Emit the root of the sum of powers. Differences whose powers could leave float64 are scaled first."""

    def within(low: float, high: float) -> Any:
        above = builder.fcmp_ordered(">", largest, _DOUBLES([low] * LANES))
        return builder.and_(above, builder.fcmp_ordered("<", largest, _DOUBLES([high] * LANES)))

    def raised(values: Any, exponent: Any) -> Any:
        return _call(builder, "pow", _DOUBLES, values, _broadcast(builder, exponent))

    def add_power(builder: Any, total: Any, difference: Any) -> Any:
        return builder.fadd(
            total, raised(builder.fdiv(_call(builder, "fabs", _DOUBLES, difference), scale), power)
        )

    largest = _fold(builder, difference_in, columns, partial(_accumulate, power=np.inf))
    extreme = builder.or_(within(0.0, 1 / _SAFE_DIFFERENCE), within(_SAFE_DIFFERENCE, np.inf))
    scale = builder.select(extreme, largest, _DOUBLES([1.0] * LANES))  # 1 keeps whole numbers' ties exact
    total = _fold(builder, difference_in, columns, add_power)
    return builder.fmul(scale, raised(total, builder.fdiv(power.type(1), power)))


def _reduced_distances(builder: Any, difference_in: Any, columns: Any, power: Any, boxes: bool) -> Any:
    """Emit a loop over the columns for each common power, so that none tests it inside."""
    result, done = cgutils.alloca_once(builder, _DOUBLES), builder.append_basic_block()
    for case in SUMMED_POWERS:
        with builder.if_then(builder.fcmp_ordered("==", power, power.type(case))):
            builder.store(_fold(builder, difference_in, columns, partial(_accumulate, power=case)), result)
            builder.branch(done)
    norm = _minkowski(builder, difference_in, columns, power)
    # A box may be scaled otherwise than a point inside it, and rounding must not put it the farther.
    builder.store(builder.fmul(norm, _DOUBLES([1 - 1e-9] * LANES)) if boxes else norm, result)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(result)


def _distance_intrinsic(boxes: bool) -> Any:
    """Make the intrinsic that writes LANES reduced distances from query i to `out`, starting at `at`.

    It returns the bit mask of those below `limit`. It reads a tile: `count` values of the first column from
    `tiles[start]`, then of the second, and so on. A tile of boxes has each column's lows followed by its
    highs. Lanes past `count` get infinity.
    """

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        tiles, start, count, queries, i, power, limit, out, at = _arguments(context, builder, *call)
        p = builder.extract_value(queries.shape, 1)

        def line(number: Any) -> Any:
            return _load(builder, tiles, builder.add(start, builder.mul(number, count)))

        def difference_in(j: Any) -> Any:
            own = _broadcast(
                builder, builder.load(builder.gep(queries.data, [builder.add(builder.mul(i, p), j)]))
            )
            if not boxes:
                return builder.fsub(line(j), own)
            low, high = line(builder.add(j, j)), line(builder.add(j, builder.add(j, j.type(1))))
            outside = _maximum(builder, builder.fsub(low, own), builder.fsub(own, high))
            return _maximum(builder, outside, _DOUBLES(None))

        sums = _reduced_distances(builder, difference_in, p, power, boxes)
        used = builder.icmp_signed("<", _LONGS(_LANE_NUMBERS), _broadcast(builder, count))
        distances = builder.select(used, sums, _DOUBLES([np.inf] * LANES))
        builder.store(distances, _address(builder, out, at), align=8)
        return _mask(builder, builder.fcmp_ordered("<", distances, _broadcast(builder, limit)))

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


point_distances, box_distances = _distance_intrinsic(boxes=False), _distance_intrinsic(boxes=True)


@intrinsic
def next_key(_: Any, distances: Any, start: Any, least: Any) -> Any:
    """Find the smallest sort key from `least` up among LANES distances, or at least 2^32 if there is none.

    A distance's key is its first 32 bits with its lane in the last five, so keys sort nearly as distances do.
    """

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        distances, start, least = _arguments(context, builder, *call)
        bits = builder.bitcast(_load(builder, distances, start), _LONGS)
        leading = builder.trunc(builder.lshr(bits, _LONGS([32] * LANES)), _INTS)
        keys = builder.or_(builder.and_(leading, _INTS([-LANES] * LANES)), _INTS(_LANE_NUMBERS))
        lowest = _broadcast(builder, builder.trunc(least, _INTS.element))
        ahead = builder.sub(keys, lowest)  # lower keys wrap round
        step = _call(builder, "vector.reduce.umin", _INTS.element, ahead)
        return builder.add(least, builder.zext(step, least.type))

    return types.int64(distances, types.int64, types.int64), generate


@intrinsic
def mask_not_above(_: Any, scores: Any, start: Any, limit: Any) -> Any:
    """Make the mask whose bit j says that scores[start + j] is at most `limit`, or that either is NaN."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        scores, start, limit = _arguments(context, builder, *call)
        return _mask(
            builder, builder.fcmp_unordered("<=", _load(builder, scores, start), _broadcast(builder, limit))
        )

    return types.int64(scores, types.int64, types.float32), generate
