"""`tree`, and its result."""

from typing import Any, Literal, Self

from ..models.trees.model import Tree
from .fitting import fit_function
from .presenting import Summary
from .results import Result


class TreeResult(Result):
    """A fitted decision tree.

    Attributes: cp_table, importance, frame (a row for each node), n_leaves and depth.

    `plot` takes which: "tree", "cp", "importance" or "regions"; and for the last, two `features`.
    """

    def prune(self, cp: float | Literal["1se", "min"] = "1se") -> Self:
        """The best subtree for a larger `cp`, without growing again.

        "min" takes the row of the cp table with the least cross-validated error, and "1se" the smallest
        tree within one standard error of that.
        """
        return self._call("prune", cp=cp)

    def rules(self) -> Summary:
        """One rule for each leaf. Print the result, or read its `table`."""
        return self._call("rules")

    def path(self, row: Any) -> Summary:
        """The steps that one row takes from the root, and why. Print the result, or read its `table`."""
        if hasattr(row, "iloc") and row.ndim == 1:  # as from frame.iloc[i]
            row = row.to_frame().T.infer_objects()
        return self._call_on("path", row)

    def leaves(self, new: Any = None) -> Any:
        """The number of the node where each row ends; by default, each training row."""
        return self._call_on("leaves", new)


tree = fit_function("tree", Tree, TreeResult)
