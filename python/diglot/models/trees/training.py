"""From a problem to a fit: the tree of all the rows, and the cross-validation of its cp table."""

from dataclasses import replace

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Indices, Mask, Matrix, Vector
from ...numeric.threads import workers
from .complexity import add_losses
from .fit import TreeFit
from .grow import Grown, grow
from .problem import Problem

_ENTRIES_SIDE_BY_SIDE = 1 << 20  # small trees are grown together, which shares Python's overhead among them


def fit_tree(problem: Problem, folds: Indices | None) -> TreeFit:
    """`folds` numbers each row's fold from 0, and leaves no number out."""
    with workers(), Progress("Splitting nodes") as progress:
        if folds is None:
            return _final_tree(problem, grow(problem, [None], progress, keep_entries=False))
        # The first batch also holds the final tree, whose cp table says where to prune the others.
        together, count = max(_ENTRIES_SIDE_BY_SIDE // problem.entries.size, 1), int(folds.max()) + 1
        held_out = [folds == fold for fold in range(min(together - 1, count))]
        grown = grow(problem, [*(~rows for rows in held_out), None], progress, keep_entries=True)
        fit = _final_tree(problem, grown)
        changes = np.zeros((len(fit.cps) + 1, 2))
        _score(problem, grown, held_out, fit.cps, changes)
        for first in range(together - 1, count, together):
            held_out = [folds == fold for fold in range(first, min(first + together, count))]
            grown = grow(problem, [~rows for rows in held_out], progress, keep_entries=True)
            _score(problem, grown, held_out, fit.cps, changes)
    root_risk = problem.root_risk or np.nan
    xerror, squares = np.maximum(changes[:-1].cumsum(axis=0).T, 0) / root_risk
    variance = np.maximum(squares / root_risk - xerror**2 / problem.all_weights.sum(), 0)
    return replace(fit, xerror=xerror, xstd=np.sqrt(variance / problem.unit))


def _final_tree(problem: Problem, grown: Grown) -> TreeFit:
    """The last of the grown trees, cut back to `cp`."""
    root, cp = len(grown.price) - 1, problem.growth.cp
    keeps_split = (grown.tree == root) & (grown.worth > grown.price[root])
    nodes, kept, chosen = grown.nodes.cut_back(root, keeps_split)
    inner, splits = keeps_split[kept], nodes.splits
    complexity = np.full(len(kept), cp)
    complexity[inner] = _merged(grown.worth[kept][inner] / problem.root_risk)
    if problem.schema.levels:
        # An ordered level that lies exactly at a cut belongs below it.
        has_levels = np.array([levels is not None for levels in problem.schema.levels])[splits.column]
        splits.threshold[has_levels] = np.floor(splits.threshold[has_levels]) + 0.5
    return TreeFit(
        schema=problem.schema,
        algorithm="id3" if problem.growth.id3 else "cart",
        nodes=nodes,
        rows=grown.rows[kept],
        weight=grown.weight[kept] * problem.unit,
        label=grown.label[kept],
        risk=grown.risk[kept] * problem.unit,
        complexity=complexity,
        gain=grown.gain[chosen] * problem.unit,
        cp=cp,
    )


def _merged(values: Vector) -> Vector:
    """Values that differ only by rounding, made equal so that they share a row of the cp table."""
    ordered = np.sort(values)
    lowest = np.append(ordered[:1], ordered[1:][ordered[1:] - ordered[:-1] > 1e-11 * np.abs(ordered[1:])])
    return lowest[lowest.searchsorted(values, side="right") - 1]


def _score(problem: Problem, grown: Grown, held_out: list[Mask], cps: Vector, changes: Matrix) -> None:
    """Add each tree's losses on its held-out rows, when pruned to a cp typical of each row of the table."""
    upper, lower = cps[:-1], cps[1:]
    between = np.where(lower < 0, (upper + lower) / 2, np.sqrt(np.abs(upper * lower)))
    typical = np.append(10 * abs(cps[0]) if len(between) else np.inf, between)  # as in rpart
    typical += 1e-11 * np.abs(typical)
    scale = problem.root_risk * grown.weight[: len(grown.price)] / problem.all_weights.sum()
    opens_at = np.searchsorted(
        -typical, -grown.worth / np.where(scale > 0, scale, 1)[grown.tree], side="right"
    )
    opens_at[grown.worth <= grown.price[grown.tree]] = len(cps)
    answer, loss = grown.nodes.value[:, 0].copy(), np.empty((0, 0))
    if problem.classes:
        loss = 1 - np.eye(problem.classes) if problem.loss is None else problem.loss
        answer, loss = (
            grown.label.astype(np.float64),
            np.ascontiguousarray(problem.risk_factor[:, None] * loss),
        )
    for tree, rows in enumerate(held_out):
        ends = grown.nodes.leaves(problem.X[rows], tree)
        add_losses(
            ends, grown.parent, opens_at, answer, problem.y[rows], problem.all_weights[rows], loss, changes
        )
