"""`lda`, `qda` and `naive_bayes`, and their results."""

from typing import Any, Literal

from ..models.gaussian.lda import LinearDiscriminant
from ..models.gaussian.naive_bayes import NaiveBayes
from ..models.gaussian.qda import QuadraticDiscriminant
from .fitting import fit_function
from .results import Result


class DiscriminantResult(Result):
    """A fitted discriminant analysis.

    Attributes: prior, counts and means; for `qda`, covariances.
    `plot` takes features: the one or two columns to draw the decision regions over.
    """

    def leave_one_out(self, type: Literal["class", "prob"] | None = None, data: Any = None) -> Any:
        """Each training row's prediction under the fit to all the others. A loaded fit needs `data`."""
        return self._call("leave_one_out", data, type=type)


class LinearDiscriminantResult(DiscriminantResult):
    """A fitted linear discriminant analysis.

    Attributes: prior, counts, means, covariance, scaling (also as coef) and explained.
    `plot` takes features: the one or two columns to draw the decision regions over.
    """

    def scores(self, new: Any = None) -> Any:
        """The rows of `new`, or of the training data, on the discriminant axes."""
        return self._call_on("scores", new)


lda = fit_function("lda", LinearDiscriminant, LinearDiscriminantResult)
qda = fit_function("qda", QuadraticDiscriminant, DiscriminantResult)
naive_bayes = fit_function("naive_bayes", NaiveBayes, Result)
