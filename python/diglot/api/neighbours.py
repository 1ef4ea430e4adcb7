"""`knn`, and its result."""

from typing import Any, NamedTuple

from ..models.neighbours.model import Neighbours
from ..numeric.arrays import Indices, Matrix
from .fitting import fit_function
from .results import Result


class Nearest(NamedTuple):
    rows: Indices  # positions in the training data, from 0; -1 for a new row with a missing value
    distances: Matrix


class NeighboursResult(Result):
    """A fitted nearest-neighbour model. Its attribute `k` is the number of neighbours.

    `plot` takes features (the two to draw decision regions over), or which="error" and max_k.
    A method with `data` needs it only from a fit that was loaded from a file.
    """

    def neighbours(self, new: Any = None, k: int | None = None) -> Nearest:
        """The k nearest training rows to each row of `new`, or of the training data, and their distances."""
        return Nearest(**self._call_on("neighbours", new, k=k))

    def leave_one_out(self, type: str | None = None, data: Any = None) -> Any:
        """Each training row's prediction from all the others, of type "response", "class" or "prob"."""
        return self._call("leave_one_out", data, type=type)

    def error_by_k(self, max_k: int | None = None, data: Any = None) -> Any:
        """The leave-one-out error rate, or mean squared error, of every k up to `max_k`, from one search."""
        return self._call("error_by_k", data, max_k=max_k)


knn = fit_function("knn", Neighbours, NeighboursResult)
