"""Metrics of predictions from any source. Rows are paired by position, and labels are matched by name.

A row with a missing value is left out, with a warning. Of two classes the second is positive, unless
`positive` says otherwise. Of more, a metric is the plain mean over the classes, each against the rest.
Two pandas Series with the same row labels in different orders are refused.
"""

from typing import Any

from ..selection import pairs
from .presenting import present
from .studies import Assessment


def mse(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """The mean squared error."""
    return pairs.of_numbers("mse", truth, predicted, weights)


def rmse(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """The root of the mean squared error."""
    return pairs.of_numbers("rmse", truth, predicted, weights)


def mae(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """The mean absolute error."""
    return pairs.of_numbers("mae", truth, predicted, weights)


def r_squared(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """One minus the mean squared error over the truth's variance. It is negative if the mean does better."""
    return pairs.of_numbers("r_squared", truth, predicted, weights)


def error_rate(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """The share of rows given the wrong class."""
    return pairs.of_labels("error_rate", truth, predicted, None, weights)


def accuracy(truth: Any, predicted: Any, *, weights: Any = None) -> float:
    """The share of rows given the right class."""
    return pairs.of_labels("accuracy", truth, predicted, None, weights)


def precision(truth: Any, predicted: Any, *, positive: Any = None, weights: Any = None) -> float:
    """Of the rows predicted to be positive, the share that are."""
    return pairs.of_labels("precision", truth, predicted, positive, weights)


def recall(truth: Any, predicted: Any, *, positive: Any = None, weights: Any = None) -> float:
    """Of the positive rows, the share predicted to be."""
    return pairs.of_labels("recall", truth, predicted, positive, weights)


def f1(truth: Any, predicted: Any, *, positive: Any = None, weights: Any = None) -> float:
    """The harmonic mean of precision and recall."""
    return pairs.of_labels("f1", truth, predicted, positive, weights)


def confusion_matrix(truth: Any, predicted: Any, *, weights: Any = None) -> Any:
    """Counts, with a row for each true class and a column for each predicted one."""
    counts = present(pairs.confusion_matrix(truth, predicted, weights))
    return counts.rename_axis(index="truth", columns="predicted")


def log_loss(truth: Any, scores: Any, *, positive: Any = None, weights: Any = None) -> float:
    """The mean negative log probability of the true class. A probability of 0 counts as 2.2e-16.

    scores: probabilities, as a column for each class, or as one for the positive class of two.
    """
    return pairs.of_scores("log_loss", truth, scores, positive, weights)


def auc(truth: Any, scores: Any, *, positive: Any = None, weights: Any = None) -> float:
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    scores: probabilities or decision values, as a column for each class, or as one for the positive class.
    """
    return pairs.of_scores("auc", truth, scores, positive, weights)


def roc(truth: Any, scores: Any, *, positive: Any = None, weights: Any = None) -> Assessment:
    """The ROC curve, with its table, auc and plot. The arguments are those of `auc`."""
    return Assessment(pairs.roc(truth, scores, positive, weights))
