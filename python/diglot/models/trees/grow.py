"""Growing trees a level at a time. Several samples of the rows can be grown side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...messages import Progress
from ...numeric.arrays import Array, Indices, Mask, Vector
from ...numeric.threads import checkpoint, parallel
from .columns import column_groups, select_rows
from .complexity import collapse_points
from .nodes import Nodes, Splits, starts_of
from .problem import Problem
from .splitter import Found, Frontier, Splitter


@dataclass(frozen=True)
class Grown:
    """Trees not yet pruned, with an entry for each node in every array but `gain`, which is by split."""

    nodes: Nodes
    gain: Vector
    tree: Indices
    parent: Indices
    rows: Indices
    weight: Vector
    label: Indices
    risk: Vector
    worth: Vector  # the price per leaf at which the node collapses
    price: Vector  # by tree: what `cp` comes to


def grow(problem: Problem, samples: Sequence[Mask | None], progress: Progress, keep_entries: bool) -> Grown:
    """A tree for each sample of the rows. None is all of them, the only one that can be grown in place."""
    growth = problem.growth
    splitter, bounds = _stacked(problem, samples, keep_entries)
    is_final = np.array([sample is None for sample in samples])
    level, frontier = _describe(splitter, bounds[:-1], bounds[1:])
    level.update(tree=np.arange(len(samples)), parent=np.full(len(samples), -1))
    share = level["weight"] / problem.all_weights.sum()
    price = growth.cp * problem.root_risk * share
    levels, found, first_node, hope = [level], [], 0, level["risk"]

    def can_split() -> Mask:
        enough = level["rows"] >= max(growth.min_split, 2 * growth.min_bucket)
        return (
            enough
            & (frontier.impurity > 0)
            & (hope > price[level["tree"]])
            & (len(levels) <= growth.max_depth)
        )

    is_open = can_split()
    while is_open.any():
        inner = np.flatnonzero(is_open)
        own = splitter.best_splits(frontier.take(inner))
        inner = inner[own.nodes]
        if len(inner) == 0:
            break
        parents, tree = frontier.take(inner), level["tree"][inner]
        fanout = own.splits.branch_counts() if growth.id3 else np.full(len(inner), 2)
        widest = int(fanout.max())
        splitter.reserve(len(inner) * widest * (100 + 8 * problem.classes))
        own = replace(own, nodes=np.arange(len(inner)))
        parts, majority = _send_rows(splitter, parents, own, widest, is_final[tree])
        found += [replace(part, nodes=first_node + inner[part.nodes]) for part in parts]

        first_child, parent = starts_of(fanout), np.repeat(inner, fanout)
        level["child"][inner] = first_node + len(is_open) + first_child[:-1]
        children, frontier = _describe(splitter, *splitter.regroup(parents, first_child, majority))
        if growth.id3:  # a branch that no row takes answers as its parent does
            empty = np.flatnonzero(children["rows"] == 0)
            for name in ("value", "label"):
                children[name][empty] = level[name][parent[empty]]
        else:  # as in rpart, a new row that no split places joins the child of more rows, not more weight
            lead = children["rows"][1::2] - children["rows"][::2]
            by_rows = is_final[tree] | (growth.max_surrogate == 0)
            majority = np.where(by_rows, np.where(lead == 0, -1, lead > 0), majority)
            majority[(majority < 0) & ~is_final[tree]] = 1
        level["missing"][inner] = majority
        children.update(tree=level["tree"][parent], parent=first_node + parent)
        level, first_node = children, first_node + len(is_open)
        levels.append(level)
        # No subtree saves more than its risk, and each split above it has had to be paid for.
        hope = np.minimum(level["risk"], hope[parent] - price[level["tree"]])
        is_open = can_split()
        if is_open.any():
            splitter.partition(parents, first_child, frontier, is_open)
        progress.advance(len(inner))
        checkpoint()
    return _assembled(levels, found, price)


def _stacked(problem: Problem, samples: Sequence[Mask | None], copy: bool) -> tuple[Splitter, Indices]:
    """A splitter with each sample in a range of slots of its own, and the bounds of those ranges."""
    entries = problem.entries
    p, n = entries.shape
    origins = [np.arange(n) if sample is None else np.flatnonzero(sample) for sample in samples]
    bounds = np.cumsum([0, *map(len, origins)])
    stack = entries
    if copy:
        stack, slots = np.empty((p, bounds[-1]), np.int64), np.full((len(samples), n), -1, np.int32)
        for own, origin, start in zip(slots, origins, bounds, strict=False):
            own[origin] = np.arange(start, start + len(origin))
        parallel(lambda group: select_rows(entries[group], slots, stack[group]), column_groups(p, bounds[-1]))
    return Splitter(problem, stack, np.concatenate(origins).astype(np.uint32)), bounds


def _describe(splitter: Splitter, start: Indices, stop: Indices) -> tuple[dict[str, Array], Frontier]:
    """New nodes, as leaves for the record and as the search reads them."""
    problem = splitter.problem
    frontier, value = splitter.summarise(start, stop)
    level: dict[str, Array] = {
        "rows": stop - start,
        "weight": frontier.weight,
        "value": value,
        "label": np.zeros(len(start), np.intp),
        "risk": frontier.impurity,
        "child": np.zeros(len(start), np.int32),
        "missing": np.full(len(start), -1, np.int16),
    }
    if problem.classes:
        level["weight"] = value @ (1 / problem.split_factor)
        level["value"], level["label"], level["risk"] = problem.outcomes(value)
    return level, frontier


def _send_rows(
    splitter: Splitter, nodes: Frontier, own: Found, branches: int, is_final: Mask
) -> tuple[list[Found], Indices]:
    """Give rows their branches. Returns the splits, and the branch of a row that none of them can place."""
    problem = splitter.problem
    splitter.branch.fill(-1)
    splitter.ask(nodes, own, own.nodes)
    if problem.growth.max_surrogate == 0 and not problem.growth.id3:
        return [own], np.full(len(own.nodes), -1)  # rpart then takes training rows with a gap no further
    sides = splitter.poll(nodes, branches)
    majority = sides.argmax(axis=1)
    if problem.growth.id3:
        return [own], majority
    majority[np.abs(sides[:, 0] - sides[:, 1]) <= 1e-12 * sides[:, 0]] = -1
    # A cross-validation tree is never shown, so it needs surrogates only where they could be used.
    wanted = is_final | (problem.incomplete | (problem.level_counts > 0))[own.splits.column]
    if not wanted.any():
        return [own], majority
    others = splitter.best_surrogates(nodes, own, sides, wanted)
    has_gaps = splitter.has_gaps(nodes, own.splits.column)
    if has_gaps.any():
        splitter.ask(nodes, others, np.flatnonzero(has_gaps[others.nodes])[::-1].copy())
        splitter.ask(nodes, own, np.flatnonzero(has_gaps))
    return [own, others], majority


def _assembled(levels: list[dict[str, Array]], found: list[Found], price: Vector) -> Grown:
    table = {name: np.concatenate([level[name] for level in levels]) for name in levels[0]}
    owner = np.concatenate([np.empty(0, np.intp), *(part.nodes for part in found)])
    order = np.argsort(owner, kind="stable")
    nodes = Nodes(
        np.arange(len(price), dtype=np.int32),
        table.pop("child"),
        table.pop("missing"),
        table.pop("value"),
        starts_of(np.bincount(owner, minlength=len(table["rows"]))),
        Splits.join([Splits.none(), *(part.splits for part in found)]).take(order),
    )
    gain = np.concatenate([np.empty(0), *(part.gain for part in found)])[order]
    fanout = np.bincount(table["parent"] + 1, minlength=len(nodes) + 1)[1:]
    worth = collapse_points(table["parent"], nodes.child, fanout, table["risk"], price[table["tree"]])
    return Grown(nodes, gain, **table, worth=worth, price=price)
