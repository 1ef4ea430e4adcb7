"""From a problem to a fit: the tree of all the rows, and the cross-validation of its cp table."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.threads import spans
from .complexity import add_losses
from .fit import TreeFit
from .grow import ALL_ROWS, Grown, grow
from .problem import Problem

_ENTRIES_SIDE_BY_SIDE = 1 << 20  # small trees are grown together, which shares Python's overhead among them


def fit_tree(problem: Problem, folds: Indices | None) -> TreeFit:
    """`folds` numbers each row's fold from 0, and leaves no number out."""
    with Progress("Splitting nodes") as progress:
        if folds is None:
            return _final_tree(problem, grow(problem, None, [ALL_ROWS], None, progress))
        # The first batch also holds the final tree, whose cp table says where to prune the others.
        together, trees = (
            max(_ENTRIES_SIDE_BY_SIDE // problem.entries.size, 1),
            [ALL_ROWS, *range(folds.max() + 1)],
        )
        grown = grow(problem, folds, trees[:together], None, progress)
        fit, root_risk = _final_tree(problem, grown), grown.root_risk
        changes = np.zeros((len(fit.cps) + 1, 2))
        for batch in spans(len(trees), together):
            if batch.start:
                grown = grow(problem, folds, trees[batch], root_risk, progress)
            _score(problem, grown, folds, trees[batch], fit.cps, changes)
    root_risk = root_risk or np.nan
    xerror, squares = np.maximum(changes[:-1].cumsum(axis=0).T, 0) / root_risk
    variance = np.maximum(squares / root_risk - xerror**2 / problem.total_weight, 0)
    return replace(fit, xerror=xerror, xstd=np.sqrt(variance / problem.unit))


def _final_tree(problem: Problem, grown: Grown) -> TreeFit:
    """The first of the grown trees, cut back to `cp`."""
    records, cp = grown.records, problem.growth.cp
    keeps_split = records["is_final"] & (grown.worth > records["price"])
    nodes, kept, chosen = grown.nodes.cut_back(keeps_split, records["fanout"])
    inner, splits = keeps_split[kept], nodes.splits
    complexity = np.full(len(kept), cp)
    complexity[inner] = _merged(grown.worth[kept][inner] / grown.root_risk)
    if problem.schema.levels:
        # An ordered level that lies exactly at a cut belongs below it.
        has_levels = np.array([levels is not None for levels in problem.schema.levels])[splits.column]
        splits.threshold[has_levels] = np.floor(splits.threshold[has_levels]) + 0.5
    return TreeFit(
        schema=problem.schema,
        algorithm="id3" if problem.growth.id3 else "cart",
        nodes=nodes,
        rows=(records["stop"] - records["start"])[kept].astype(np.intp),
        weight=records["weight"][kept] * problem.unit,
        label=records["label"][kept].astype(np.intp),
        risk=records["risk"][kept] * problem.unit,
        complexity=complexity,
        gain=grown.gain[chosen] * problem.unit,
        cp=cp,
    )


def _merged(values: Vector) -> Vector:
    """Values that differ only by rounding, made equal so that they share a row of the cp table."""
    ordered = np.sort(values)
    lowest = np.append(ordered[:1], ordered[1:][ordered[1:] - ordered[:-1] > 1e-11 * np.abs(ordered[1:])])
    return lowest[lowest.searchsorted(values, side="right") - 1]


def _score(
    problem: Problem, grown: Grown, folds: Indices, left_out: list[int], cps: Vector, changes: Matrix
) -> None:
    """Add each tree's losses on its held-out rows, when pruned to a cp typical of each row of the table."""
    upper, lower = cps[:-1], cps[1:]
    between = np.where(lower < 0, (upper + lower) / 2, np.sqrt(np.abs(upper * lower)))
    typical = np.append(10 * abs(cps[0]) if len(between) else np.inf, between)  # as in rpart
    typical += 1e-11 * np.abs(typical)
    records = grown.records
    scale = grown.root_risk * records["weight"][: len(left_out)] / problem.total_weight
    opens_at = (-typical).searchsorted(-grown.worth / np.where(scale > 0, scale, 1)[records["tree"]], "right")
    opens_at[grown.worth <= records["price"]] = len(cps)
    answer, loss = grown.nodes.value[:, 0].copy(), np.empty((0, 0))
    if problem.classes:
        loss = 1 - np.eye(problem.classes) if problem.loss is None else problem.loss
        answer, loss = (
            records["label"].astype(np.float64),
            np.ascontiguousarray(problem.risk_factor[:, None] * loss),
        )
    # The rows that each tree has not seen, one tree after another.
    tree, rows = (folds == np.array(left_out)[:, None]).nonzero()
    X, bounds = problem.X[rows], tree.searchsorted(np.arange(len(left_out) + 1)).tolist()
    ends = np.concatenate(
        [grown.nodes.leaves(X[start:stop], i) for i, (start, stop) in enumerate(pairwise(bounds))]
    )
    add_losses(
        ends,
        records["parent"].copy(),
        opens_at,
        answer,
        problem.y[rows],
        problem.all_weights[rows],
        loss,
        changes,
    )
