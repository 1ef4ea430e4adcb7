"""The coordinates in which distances are measured: those of one of `knn`'s metrics, or Gower's."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from ....core.data import Data
from ....messages import DiglotError
from ....numeric.arrays import Mask, Matrix, Vector
from ....tables.columns import is_logical
from ....tags import stored
from ...neighbours.metrics import MetricSpace


@stored("gower_space")
@dataclass(frozen=True)
class GowerSpace:
    """Gower's (1971) distance: the mean, over the columns, of a difference from 0 to 1.

    Numbers and ordered levels differ by their gap over the column's range, and other labels by whether they
    match. A logical column in which both rows are false is left out of the mean.
    """

    low: Vector
    span: Vector
    nominal: Mask
    logical: Mask

    metric: ClassVar[str] = "gower"
    unit: ClassVar[float] = 1.0

    @classmethod
    def of(cls, data: Data) -> "GowerSpace":
        """Learn the ranges from rows whose factors are coded by their levels' positions."""
        levels = [data.schema.levels_of(j) for j in range(data.X.shape[1])]
        nominal = np.array([each is not None and each.kind != "ordered" for each in levels])
        logical = np.array([each is not None and is_logical(each) for each in levels])
        low = np.where(nominal, 0, np.nan_to_num(np.fmin.reduce(data.X)))
        with np.errstate(over="ignore"):
            span = np.fmax.reduce(data.X) - low
        if np.isinf(span).any():
            raise DiglotError("The values are too large to subtract. Change their units.")
        return cls(low, np.where(nominal | ~(span > 0), 1, span), nominal, logical)

    def transform(self, X: Matrix) -> Matrix:
        return np.subtract(X, self.low, order="C") / self.span

    def fits(self, columns: int, coordinates: int) -> bool:
        """Tell whether this maps rows of `columns` values to points of `coordinates` values."""
        shapes = {part.shape for part in (self.low, self.span, self.nominal, self.logical)}
        return shapes == {(columns,)} and columns == coordinates and bool((self.span > 0).all())


Space: TypeAlias = MetricSpace | GowerSpace
