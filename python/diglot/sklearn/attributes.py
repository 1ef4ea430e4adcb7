"""Fitted attributes under the names that scikit-learn's own tools, such as RFE, look for."""

from typing import Any

import numpy as np

from ..numeric.arrays import Array, Vector
from .base import Estimator


class Coefficients(Estimator):
    """`X @ coef_.T + intercept_` is the linear predictor, so an aliased column has 0 here, not NaN."""

    @property
    def _coefficients(self) -> Array:
        fit: Any = self._trained.fit
        table = np.nan_to_num(fit.coef.values)
        if self._task == "regression":
            return table
        table = np.atleast_2d(table)
        lacks_baseline = 1 < len(table) < len(fit.classes)
        return np.pad(table, ((1, 0), (0, 0))) if lacks_baseline else table

    @property
    def coef_(self) -> Array:
        """The slope of each encoded column; for a classifier, a row for each of its scores."""
        return self._coefficients[..., 1:]

    @property
    def intercept_(self) -> Any:
        return self._coefficients.T[0]


class Importances(Estimator):
    @property
    def feature_importances_(self) -> Vector:
        """Each column's share of the model's importance, in the order of X."""
        fit: Any = self._trained.fit
        ranked = dict(zip(fit.importance.rows, fit.importance.values, strict=True))
        totals = np.array([ranked.get(column, 0.0) for column in fit.schema.columns])
        return totals / (totals.sum() or 1)


class Iterations(Estimator):
    @property
    def n_iter_(self) -> int:
        """The steps or epochs taken. A direct solution counts as one."""
        return max(self._steps(self._trained.fit), 1)

    def _steps(self, fit: Any) -> int:
        return 0 if fit.history is None else len(fit.history) - 1
