"""The inner loops of batch and stochastic gradient descent on squared error."""

import numpy as np

from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.compiled import kernel

FIXED, EXACT, BACKTRACKING = range(3)
GATHERED_ROWS = 32


@kernel(fastmath={"reassoc", "contract"})
def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for j in range(a.size):
        total += a[j] * b[j]
    return total


@kernel
def descend(
    factor: Matrix, target: Vector, rule: int, step: float, floor: float, theta: Vector, costs: Vector
) -> int:
    """Steps down |factor theta - target|^2 / 2 until the gradient's norm is `floor` or `costs` is full.

    Updates `theta`, writes the cost after each step, and returns the number of steps.
    """
    q = theta.size
    error, gradient, image = np.empty(q), np.empty(q), np.empty(q)
    for done in range(costs.size + 1):
        gradient[:] = 0.0
        for i in range(q):
            error[i] = _dot(factor[i], theta) - target[i]
            for j in range(i, q):
                gradient[j] += factor[i, j] * error[i]
        if done > 0:
            costs[done - 1] = _dot(error, error) / 2
        slope = _dot(gradient, gradient)
        if done == costs.size or not slope > floor * floor:
            return done
        length = step
        if rule != FIXED:
            for i in range(q):
                image[i] = _dot(factor[i], gradient)
            curvature = _dot(image, image)
            if rule == EXACT:
                length = slope / curvature
            else:  # halve until the cost falls by half of what the slope promises (Armijo)
                while length * curvature > slope:
                    length /= 2
        for j in range(q):
            theta[j] -= length * gradient[j]
    return costs.size


@kernel
def sgd_rows(
    X: Matrix,
    y: Vector,
    weights: Vector,
    order: Indices,
    centre: Vector,
    scale: Vector,
    batch_size: int,
    step: float,
    drift: Vector,
    theta: Vector,
) -> None:
    """For each batch of the rows in `order`: theta -= step * sum(weight (z'theta - y) z + drift).

    z is (x - centre) * scale after a leading entry scale[0] for the intercept. An empty `y` stands for
    zeros, and empty `weights` for ones.
    """
    q = theta.size
    Z, targets, shares = np.empty((GATHERED_ROWS, q)), np.zeros(GATHERED_ROWS), np.ones(GATHERED_ROWS)
    gradient, pending = np.zeros(q), 0
    for start in range(0, order.size, GATHERED_ROWS):
        count = min(GATHERED_ROWS, order.size - start)
        # Touching each cache line first, with nothing to wait for, overlaps the misses of shuffled rows.
        for k in range(count):
            i = order[start + k]
            for j in range(0, q - 1, 8):
                Z[k, j + 1] = X[i, j]
            if y.size:
                targets[k] = y[i]
            if weights.size:
                shares[k] = weights[i]
        for k in range(count):
            row, z = X[order[start + k]], Z[k]
            z[0] = scale[0]
            for j in range(q - 1):
                z[j + 1] = (row[j] - centre[j + 1]) * scale[j + 1]
            error = shares[k] * (_dot(z, theta) - targets[k])
            if batch_size == 1:
                for j in range(q):
                    theta[j] -= step * (error * z[j] + drift[j])
                continue
            for j in range(q):
                gradient[j] += error * z[j] + drift[j]
            pending += 1
            if pending == batch_size or start + k == order.size - 1:
                for j in range(q):
                    theta[j] -= step * gradient[j]
                    gradient[j] = 0.0
                pending = 0
