"""A fitted forest."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....core.traits import Contributions
from ....messages import DiglotError
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....output.figure import Line, Panel
from ....output.numbers import format_number
from ....output.report import Report
from ....output.values import Labels, Named, PerRow
from ....tags import stored
from ..ensemble import EnsembleFit, require_consistent
from ..shap import tree_shap


@stored("forest_fit")
@dataclass(frozen=True, kw_only=True)
class ForestFit(EnsembleFit):
    """A fitted random forest.

    Attributes: n_trees, mtry, oob_error (mean squared error or error rate), oob_errors (after each tree),
    oob_r_squared, importance, and permutation_importance if it was asked for.

    `plot` takes which: any of "error", "importance" and "predictions".
    """

    # A leaf's value is its mean, or its share of each class. The forest averages these.
    mtry: int
    permutation_losses: Vector | None  # (p,)
    oob_values: Matrix  # (n, 1 or classes): each row's average over the trees without it; NaN if none
    oob_errors: Vector  # (trees,): their mean squared error or error rate, after each tree
    variance: float | None  # of a numeric response

    title = "Random forest"
    exposed = (
        "n_trees", "mtry", "oob_error", "oob_errors", "oob_r_squared", "importance", "permutation_importance",
    )  # fmt: skip
    synonyms: ClassVar = {  # of ranger, and then of randomForest
        "predictions": "dg_oob_predict(fit)", "num.trees": "n_trees", "prediction.error": "oob_error",
        "r.squared": "oob_r_squared", "variable.importance": "importance", "num.samples": "nobs(fit)",
        "confusion.matrix": "dg_oob_predict(fit)", "dependent.variable.name": "formula(fit)",
        "num.independent.variables": "", "min.node.size": "", "forest": "", "splitrule": "", "treetype": "",
        "importance.mode": "", "replace": "", "max.depth": "", "inbag.counts": "",
        "predicted": "dg_oob_predict(fit)", "votes": 'dg_oob_predict(fit, type = "prob")', "ntree": "n_trees",
        "err.rate": "oob_errors", "mse": "oob_errors", "rsq": "oob_r_squared", "terms": "terms(fit)",
        "confusion": "dg_oob_predict(fit)", "y": "model.frame(fit)", "type": "", "oob.times": "",
        "importanceSD": "", "localImportance": "", "proximity": "", "test": "", "inbag": "", "coefs": "",
    }  # fmt: skip

    def validate(self) -> None:
        super().validate()
        width = len(self.schema.classes or ()) or 1
        self.nodes.validate(len(self.schema.columns), width)
        require_consistent(self.oob_values.shape[1:] == (width,) and self.oob_errors.shape == (self.n_trees,))
        require_consistent(all(values.shape == self.gains.shape for values in self._importances().values()))

    @property
    def n_trees(self) -> int:
        return self.nodes.tree_count

    @property
    def oob_error(self) -> float:
        return float(self.oob_errors[-1])

    @property
    def oob_r_squared(self) -> float | None:
        if self.variance is None:
            return None
        return 1 - self.oob_error / self.variance if self.variance else np.nan

    @property
    def permutation_importance(self) -> Named | None:
        return None if self.permutation_losses is None else self._ranked(self.permutation_losses)

    def statistics(self) -> dict[str, Any]:
        return {"n.trees": self.n_trees, "mtry": self.mtry, "oob.error": self.oob_error}

    def probabilities(self, data: Data) -> Matrix:
        return self.nodes.totals(data.X) / self.n_trees

    def contributions(self, X: Matrix, features: Indices) -> Contributions | None:
        return tree_shap(self.nodes, X, features, weight=1 / self.n_trees)

    def regress(self, data: Data) -> Vector:
        return self.probabilities(data)[:, 0]

    @public
    def oob_predict(
        self, data: Data | None, type: Literal["response", "class", "prob"] = "response"
    ) -> PerRow | Array | Labels | Named:
        """Each training row's prediction from the trees that did not see it. Missing if all did."""
        values = self.oob_values  # `data` only supplies the row names
        outcome: Array | Labels | Named
        if self.schema.task == "regression" and type == "response":
            outcome = values[:, 0].copy()
        elif type == "prob":
            outcome = Named(values.copy(), columns=self.classes.names)
        else:
            outcome = Labels(np.where(np.isnan(values[:, 0]), -1, values.argmax(axis=1)), self.classes)
        if data is not None and not self._could_be_training(data):
            raise DiglotError("Out-of-bag predictions exist only for the training rows, in their order.")
        return outcome if data is None else PerRow(outcome)

    def _could_be_training(self, data: Data) -> bool:
        """Test whether the out-of-bag values fit these rows as well as they did the training rows."""
        if len(data) != len(self.oob_values):
            return False
        known = ~np.isnan(self.oob_values[:, 0])
        y, values = data.y[known], self.oob_values[known]
        weights = np.ones(len(y)) if data.weights is None else data.weights[known]
        if self.schema.classes is None:
            groups, errors = np.zeros(len(y), np.intp), (values[:, 0] - y) ** 2
        else:  # whatever the classes' weights were, some class's error is at most the mean
            groups, errors = y, values[np.arange(len(y)), y] < values.max(axis=1)
        excess = np.bincount(groups, weights * (errors - (1 + 1e-6) * self.oob_error))
        return not weights.any() or not (excess[np.bincount(groups, weights) > 0] > 0).all()

    @property
    def _error_name(self) -> str:
        return "mean squared error" if self.schema.task == "regression" else "error rate"

    def describe(self) -> Report:
        leaves = self.nodes.leaf_count / self.n_trees
        lines = [
            f"Trees: {self.n_trees:,}, with {format_number(leaves, 3)} leaves on average",
            f"Columns tried at each split: {self.mtry:,} of {len(self.gains):,}",
            f"Out-of-bag {self._error_name}: {format_number(self.oob_error, 4)}",
        ]
        if self.oob_r_squared is not None:
            lines.append(f"Out-of-bag R-squared: {format_number(self.oob_r_squared, 4)}")
        return Report(["\n".join(lines)])

    def _importances(self) -> dict[str, Vector]:
        permutation = {} if self.permutation_losses is None else {"permutation": self.permutation_losses}
        return super()._importances() | permutation

    def _error_panel(self) -> Panel:
        curve = Line(np.arange(1.0, self.n_trees + 1), self.oob_errors)
        return Panel([curve], "Trees", self._error_name.capitalize(), "Out-of-bag error")
