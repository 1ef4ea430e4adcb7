"""Loops over the columns, dense or sparse. Index 0 is the intercept, and index j + 1 is column j.

`units` gives by index what each column is multiplied by.
"""

import math

from numpy import uint64

from ....numeric.arrays import Indices, Matrix, Vector
from ....numeric.compiled import kernel
from ....numeric.intrinsics import NO_REFERENCE_COUNTS
from ....numeric.lines import line_add, line_dot, position
from ....numeric.matrix import Lines

FAST = {"reassoc", "contract"}


@kernel(fastmath=FAST, **NO_REFERENCE_COUNTS)
def correlate(
    lines: Lines, units: Vector, indices: Indices, vectors: Matrix, out: Matrix, first: int, last: int
) -> None:
    """Write the products of each of `vectors` with the columns at indices[first:last], reading those once."""
    for a in range(first, last):
        j = indices[a]
        for k in range(len(vectors)):
            total = 0.0
            if j:
                total = line_dot(lines, j - 1, vectors[k])
            else:
                for i in range(vectors.shape[1]):
                    total += vectors[k, i]
            out[k, a] = total * units[j]


@kernel(**NO_REFERENCE_COUNTS)
def combine(lines: Lines, units: Vector, indices: Indices, coef: Matrix, scores: Matrix) -> None:
    """Add to each row of `scores` the columns times that row of `coef`, leaving out the intercept."""
    for a in range(1, indices.size):
        for k in range(len(coef)):
            if coef[k, a] != 0:
                line_add(lines, indices[a] - 1, coef[k, a] * units[indices[a]], scores[k])


@kernel(fastmath=FAST, **NO_REFERENCE_COUNTS)
def weighted_moments(
    lines: Lines, indices: Indices, weights: Vector, total: float, out: Matrix, first: int, last: int
) -> None:
    """Write the mean, and the sum of squares about it, of the stored columns at indices[first:last]."""
    for a in range(first, last):
        j = indices[a] - 1
        start, mean = uint64(lines.starts[j]), line_dot(lines, j, weights) / total
        squares = seen = 0.0
        for entry in range(start, uint64(lines.starts[j + 1])):
            weight, deviation = weights[position(lines.positions, start, entry)], lines.values[entry] - mean
            squares += weight * deviation * deviation
            seen += weight
        out[0, a], out[1, a] = mean, squares + max(total - seen, 0.0) * mean * mean


@kernel(fastmath=FAST, **NO_REFERENCE_COUNTS)
def _weighted_dot(lines: Lines, j: int, weights: Vector, other: Vector) -> float:
    start, total = uint64(lines.starts[j]), 0.0
    for entry in range(start, uint64(lines.starts[j + 1])):
        i = position(lines.positions, start, entry)
        total += lines.values[entry] * weights[i] * other[i]
    return total


@kernel(**NO_REFERENCE_COUNTS)
def sweep(
    lines: Lines,
    indices: Indices,
    constants: Matrix,
    weights: Vector,
    total: float,
    change: Vector,
    drift: float,
    coef: Vector,
) -> tuple[float, float]:
    """Take a coordinate step in each slope of a weighted least-squares problem, with the intercept profiled.

    `constants` has a row for each slope: its unit, weighted mean, curvature, first gradient, lasso and ridge.
    `change` is how far each row's score has moved since that gradient, and `drift` its weighted sum.
    Returns the new drift, and the largest violation of the optimality conditions that was met.
    """
    worst = 0.0
    for a in range(indices.size):
        unit, mean, curvature = constants[a, 0], constants[a, 1], constants[a, 2]
        gradient = (
            constants[a, 3] - unit * _weighted_dot(lines, indices[a] - 1, weights, change) + mean * drift
        )
        target, divisor = gradient + curvature * coef[a], curvature + constants[a, 5]
        new = math.copysign(max(abs(target) - constants[a, 4], 0.0), target) / divisor
        step = new - coef[a]
        if step != 0:
            line_add(lines, indices[a] - 1, step * unit, change)
            drift += step * mean * total
            coef[a], worst = new, max(worst, abs(step) * divisor)
    return drift, worst
