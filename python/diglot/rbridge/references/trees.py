"""`tree` against rpart's, node by node from the root."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...messages import counted
from ...models.options import per_class
from ...models.trees.fit import TreeFit
from ...numeric.arrays import Indices, Mask, Matrix
from ..rpart import tree_fit
from . import accuracy
from .checks import Check, gap, largest, relative_gap
from .trial import Trial

SUMS = 1e-9  # both sides add up the same numbers, in different orders
ALL_SUBSETS = 12  # of up to this many levels, diglot tries every subset for three classes or more
FEASIBLE_SUBSETS = 22  # and rpart's time doubles with each level
TIE = "Two splits or subtrees are equally good. Rounding chooses for rpart, and diglot takes the first."
MISSED = "With entropy and weights, rpart passes over a better split that diglot finds."
MANY_LEVELS = f"Above {ALL_SUBSETS} levels diglot searches one order of them, where rpart tries every subset."


@dataclass
class Walk:
    """The nodes that the two trees share, as (diglot's, rpart's), and those where they part."""

    shared: list[tuple[int, int]] = field(default_factory=list)
    faults: int = 0
    departures: dict[int, str] = field(default_factory=dict)  # by diglot's node


def tree(trial: Trial) -> list[Check]:
    trial = trial.only((trial.weights > 0) & ~np.isnan(trial.data.X).all(axis=1))
    if trial.model.algorithm == "id3":
        return accuracy.by_rpart(
            trial, "ID3 is not in R, so it is held to the accuracy of a full tree by rpart."
        )
    if _most_levels(trial) > FEASIBLE_SUBSETS:
        return accuracy.by_rpart(
            trial, "rpart would take hours over these levels, so it is given them in order."
        )
    fit, data = trial.fit, trial.data
    found = trial.r("tree", **rpart_options(trial))
    theirs = tree_fit(found["tree"], data.schema)
    walk = _walk(trial, theirs)
    mine, other = np.array(walk.shared).T
    same = ~_passes_through(fit, list(walk.departures))[fit.nodes.leaves(data.X)]
    classifies = data.schema.classes is not None
    ours, scale = fit.nodes.totals(data.X), 1.0 if classifies else largest(data.y)
    checks = [
        Check("splits that differ", "rpart", walk.faults, 0),
        Check("node sizes", "rpart", relative_gap(fit.weight[mine], theirs.weight[other]), SUMS),
        Check("node errors", "rpart", relative_gap(fit.risk[mine], theirs.risk[other]), SUMS),
        Check("node values", "rpart", gap(fit.nodes.value[mine], theirs.nodes.value[other], scale), SUMS),
    ]
    for reason in dict.fromkeys(walk.departures.values()):
        count = list(walk.departures.values()).count(reason)
        checks.append(Check("subtrees not compared", "rpart", count, 0, departure=reason))
    if same.any():
        note = "" if same.all() else f"Of the {counted(int(same.sum()), 'row')} outside those subtrees."
        checks.append(
            Check("predictions", "rpart", gap(ours[same], found["predictions"][same], scale), SUMS, note)
        )
    if not walk.departures:
        columns = [np.asarray(fit.cp_table.columns[name]) for name in ("CP", "nsplit", "rel error")]
        checks.append(
            Check("cp table", "rpart", _table_gap(np.column_stack(columns), found["tree"]["table"]), SUMS)
        )
    return checks


def rpart_options(trial: Trial) -> dict[str, Any]:
    """Only what was given, so that rpart's own defaults are tested."""
    model, classes = trial.model, trial.data.schema.classes
    control = {
        "cp": model.cp,
        "minsplit": model.min_split,
        "minbucket": model.min_bucket,
        "maxdepth": min(model.max_depth, 30),
        "maxsurrogate": model.max_surrogate,
    }
    parms = {
        "split": "information" if model.criterion == "entropy" else None,
        "prior": None
        if model.prior is None or classes is None
        else per_class("prior", model.prior, classes.names),
        "loss": model.loss,
    }
    return {"control": control, "parms": parms}


def _most_levels(trial: Trial) -> int:
    """Of any factor whose subsets rpart would try one by one."""
    schema = trial.data.schema
    if schema.classes is None or len(schema.classes) < 3:
        return 0
    unordered = [j for j, levels in enumerate(schema.levels) if levels and levels.kind != "ordered"]
    return max((len(np.unique(trial.data.X[:, j])) for j in unordered), default=0)


def _walk(trial: Trial, theirs: TreeFit) -> Walk:
    """Rows are followed only if none has a gap, since fitting and predicting may route those differently."""
    ours, X, walk = trial.fit, trial.data.X, Walk()
    whole = not np.isnan(X).any()
    waiting = [(0, 0, np.arange(len(X) if whole else 0))]
    while waiting:
        mine, other, rows = waiting.pop()
        walk.shared.append((mine, other))
        children = ours.outline.children(mine), theirs.outline.children(other)
        if not any(children):
            continue
        right = [_goes_right(fit, node, X, rows) for fit, node in ((ours, mine), (theirs, other))]
        alike = all(children) and _same_split(ours, mine, theirs, other)
        # Two columns may well part the rows in the same way.
        same_parts = all(children) and (np.array_equal(right[0], right[1]) if whole else alike)
        miscounted = whole and bool(children[0]) and right[0].sum() != ours.rows[children[0][1]]
        if same_parts and np.array_equal(ours.rows[children[0]], theirs.rows[children[1]]):
            waiting += zip(*children, (rows[~right[0]], rows[right[0]]), strict=True)
        elif not miscounted and (reason := _departure(trial, mine, theirs, other, alike)):
            walk.departures[mine] = reason
        else:
            walk.faults += 1
    return walk


def _goes_right(fit: TreeFit, node: int, X: Matrix, rows: Indices) -> Mask:
    if not fit.outline.children(node):
        return np.zeros(len(rows), dtype=bool)
    splits, split = fit.nodes.splits, fit.nodes.split_start[node]
    values, routes = X[rows, splits.column[split]], splits.routes_of(split)
    if len(routes):
        return np.isin(values, np.flatnonzero(routes == 1))
    return (values >= splits.threshold[split]) != splits.flipped[split]


def _same_split(ours: TreeFit, mine: int, theirs: TreeFit, other: int) -> bool:
    """Logical and ordered columns may be split by a cut on one side and by levels on the other."""
    sides = (ours.outline, mine), (theirs.outline, other)
    one, two = (outline.condition_to(outline.children(node)[0]) for outline, node in sides)
    if one.name != two.name or (one.levels is not None and one.levels != two.levels):
        return False
    return bool(np.allclose([one.lower, one.upper], [two.lower, two.upper], rtol=SUMS, atol=0))


def _departure(trial: Trial, mine: int, theirs: TreeFit, other: int, alike: bool) -> str:
    """The documented reason why the trees part at this node, if there is one."""
    ours, model = trial.fit, trial.model
    if alike:  # the rows with gaps went different ways
        starts = ours.nodes.split_start, theirs.nodes.split_start
        gains = (
            ours.gain[starts[0][mine] : starts[0][mine + 1]],
            theirs.gain[starts[1][other] : starts[1][other + 1]],
        )
        has_gaps = np.isnan(trial.data.X[:, ours.nodes.splits.column[starts[0][mine]]]).any()
        return TIE if has_gaps and relative_gap(*gains) <= SUMS else ""
    lead = ours.own_gain[mine] - theirs.own_gain[other]
    if np.isnan(lead):  # one is a leaf, so the other's subtree must be worth just its price, or nothing
        worth = max(ours.complexity[mine], theirs.complexity[other])
        pure = theirs.risk[other] <= SUMS**2 * theirs.risk[0]
        return TIE if pure or abs(worth - theirs.cp) <= SUMS else ""
    if abs(lead) <= SUMS * ours.own_gain[mine]:
        return TIE
    if lead > 0:
        return MISSED if model.criterion == "entropy" and trial.data.weights is not None else ""
    return MANY_LEVELS if _most_levels(trial) > ALL_SUBSETS else ""


def _passes_through(fit: TreeFit, nodes: list[int]) -> Mask:
    """For each node, whether it is one of `nodes` or below one."""
    below = np.zeros(len(fit.nodes), dtype=bool)
    below[nodes] = True
    for node, parent in enumerate(fit.outline.parent[1:], start=1):
        below[node] |= below[parent]
    return below


def _table_gap(ours: Matrix, theirs: Matrix) -> float:
    """Rounding can part two equal complexities into two rows, so rows are matched by their number of splits.

    The last row's cp is only the option.
    """
    _, mine, other = np.intersect1d(ours[:, 1], theirs[:, 1], return_indices=True)
    return max(gap(ours[mine, 2], theirs[other, 2]), gap(ours[mine[:-1], 0], theirs[other[:-1], 0]))
