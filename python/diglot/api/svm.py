"""`svm`, and its result."""

from typing import Any

from ..models.svm.model import SupportVectorMachine
from .fitting import fit_function
from .results import Result


class SupportVectorResult(Result):
    """A fitted support vector machine.

    Attributes: support (positions among the rows used), support_vectors, support_classes, dual_coef,
    intercept, objective, duality_gap, iterations, converged, gamma, the columns' center and scale, and for
    the linear kernel coef and margin. With more than two classes there is a machine for each pair.

    `plot` takes features: the columns to draw the boundary, margins and support vectors over.
    """

    def decision_values(self, new: Any = None) -> Any:
        """For `new` or the training rows, a column for each machine. "a/b" is positive for a."""
        return self._call_on("decision_values", new)


svm = fit_function("svm", SupportVectorMachine, SupportVectorResult)
