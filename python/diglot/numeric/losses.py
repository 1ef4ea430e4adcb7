"""The squared, logistic and multinomial losses, with their derivatives.

Scores have one row for the squared and the logistic loss, and a row for each class for the multinomial.
"""

import math

import numpy as np

from .arrays import Mask, Matrix, Vector
from .compiled import kernel
from .exponential import vector_exp, vector_log1p


def best_constant(y: Vector, classes: int, weights: Vector) -> Vector:
    """Find the scores of least loss that ignore the predictors. `classes` is 0 for a regression."""
    if not classes:
        return np.array([y[0] + np.average(y - y[0], weights=weights)])
    shares = np.bincount(y.astype(np.intp), weights, classes) / weights.sum()
    logs = np.log(np.maximum(shares, 1e-15))  # a class may have no weight
    return logs[1:] - logs[0] if classes == 2 else logs


@kernel(fastmath={"reassoc"})  # so that its sums vectorise
def gradient_hessian(
    scores: Matrix,
    y: Vector,
    classes: int,
    weights: Vector,
    held_out: Mask,
    gradients: Matrix,
    hessians: Matrix,
    start: int,
    stop: int,
) -> tuple[float, float, float, float]:
    """Write the weighted negative gradients, and the diagonal Hessians, of a range of rows.

    Returns the weighted loss of the training and of the held-out rows, and the sum over rows of the
    largest absolute gradient and Hessian.
    """
    training = validation = gradient_bound = hessian_bound = 0.0
    rows = range(np.uint64(start), np.uint64(stop))
    if classes <= 2:
        for i in rows:
            weight = weights[i]
            if classes:
                sign = 2 * y[i] - 1
                margin = sign * scores[0, i]
                odds = vector_exp(-abs(margin))
                likelier = 1 / (1 + odds)
                loss = max(-margin, 0.0) + vector_log1p(odds)
                gradient = sign * weight * likelier * (odds if margin > 0 else 1.0)
                hessian = weight * odds * likelier * likelier
            else:
                residual = y[i] - scores[0, i]
                loss, gradient, hessian = residual * residual, residual * weight, weight
            gradients[0, i], hessians[0, i] = gradient, hessian
            training += 0.0 if held_out[i] else weight * loss
            validation += weight * loss if held_out[i] else 0.0
            gradient_bound, hessian_bound = gradient_bound + abs(gradient), hessian_bound + hessian
        return training, validation, gradient_bound, hessian_bound
    for i in rows:
        weight, highest, total = weights[i], -np.inf, 0.0
        for k in range(classes):
            highest = max(highest, scores[k, i])
        for k in range(classes):
            gradients[k, i] = math.exp(scores[k, i] - highest)
            total += gradients[k, i]
        loss = math.log(total) + abs(highest - scores[int(y[i]), i])
        for k in range(classes):
            probability = gradients[k, i] / total
            gradients[k, i] = weight * ((k == y[i]) - probability)
            # Friedman's (2001) factor allows for the classes' trees all stepping at once.
            hessians[k, i] = weight * probability * (1 - probability) * (classes / (classes - 1))
        training += 0.0 if held_out[i] else weight * loss
        validation += weight * loss if held_out[i] else 0.0
        gradient_bound += weight
    return training, validation, gradient_bound, gradient_bound
