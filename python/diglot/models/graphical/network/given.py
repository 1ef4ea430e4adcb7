"""Making a network from tables that are given by hand."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.options import checked_option, per_column
from ....messages import DiglotError, listed
from ....numeric.arrays import Array
from ....output.numbers import format_number
from ....output.values import Classes, Named
from ..tables import given_levels, order_of, read_table
from .graph import Structure, read_structure
from .network import BayesNet, configuration_names, require_discrete_parents
from .nodes import Node

_SLACK = 0.01  # probabilities that were rounded may sum to this far from 1, and are then rescaled


def distributions(table: Array, what: str) -> Array:
    """Check that a table holds distributions along its last axis, and make each sum to exactly 1."""
    if not (np.isfinite(table) & (table >= 0) & (table <= 1 + _SLACK)).all():
        raise DiglotError(f"{what} must hold probabilities, from 0 to 1, and none may be missing.")
    totals = table.sum(axis=-1, keepdims=True)
    worst = totals.flat[np.abs(totals - 1).argmax()]
    if abs(worst - 1) > _SLACK + 1e-12:
        raise DiglotError(
            f"{what} must sum to 1 over the node's own levels, but sums to {format_number(worst, 4)}."
        )
    return np.where(
        np.abs(totals - 1) < 1e-14, table, table / totals
    )  # one that is written out reads back alike


def make_bayes_net(structure: Structure, tables: dict[str, Any], levels: Any = None) -> BayesNet:
    """A Bayesian network from its structure and each node's distribution.

    structure: A model string such as "[rain][wet|rain]"; or each node's parents, by name.
    tables: For a discrete node, its probabilities by level; or those for each level of its parent, or for
        each tuple of its parents' levels; or an array with its own axis first and then its parents'.
        For a continuous node, `coef` (the intercept, then a slope for each continuous parent) and `sd`. With
        discrete parents these have a column and a value for each configuration, the first varying fastest.
    levels: The levels of any discrete nodes whose tables do not name them.
    """
    families = read_structure(structure)
    if odd := [name for name in {**families, **tables} if (name in families) != (name in tables)]:
        raise DiglotError(
            f"`structure` and `tables` must have the same nodes, but only one has {listed(odd)}."
        )
    names = list(families)
    continuous = {
        name for name in names if isinstance(tables[name], Mapping) and set(tables[name]) == {"coef", "sd"}
    }
    known = given_levels(levels, [name for name in names if name not in continuous])
    position = {name: j for j, name in enumerate(names)}
    parents = [tuple(map(position.__getitem__, own)) for own in families.values()]
    require_discrete_parents(names, [name not in continuous for name in names], parents)
    read = {
        name: read_table(tables[name], f"The table of `{name}`", (name, *own), own_last=True)
        for name, own in families.items()
        if name not in continuous
    }
    for name, table in read.items():  # a node's own table settles the order of its levels
        table.offer_levels(known, name)
    for table in read.values():
        table.offer_levels(known, *table.variables)
    found = {name: np.moveaxis(table.in_order(known), 0, -1) for name, table in read.items()}
    found = {name: distributions(table, read[name].what) for name, table in found.items()}
    found |= {name: _regressions(name, families[name], tables[name], known) for name in continuous}
    nodes = (
        Node(name, known.get(name), parents[j], np.ascontiguousarray(found[name]))
        for j, name in enumerate(names)
    )
    network = BayesNet(conditionals=tuple(nodes))
    network.validate()
    return network


def _regressions(
    name: str, parents: Sequence[str], given: Mapping[str, Any], levels: Mapping[str, Classes]
) -> Array:
    terms = ["(Intercept)", *(parent for parent in parents if parent not in levels)]
    discrete = [levels[parent].names for parent in parents if parent in levels]
    configurations, label = configuration_names(discrete), f"{name}: coef"
    coef = checked_option(label, given["coef"], Named)
    values = coef.values
    if values.ndim == 1 and len(terms) == 1 and discrete:
        coef = Named(values[None], None, coef.rows)
    elif values.ndim == 1:
        coef = Named(values[:, None], coef.rows)
    if coef.values.shape != (len(terms), len(configurations)):
        columns = f", and a column for each of {listed(configurations)}" * bool(discrete)
        raise DiglotError(f"The `coef` of `{name}` needs a value for each of {listed(terms)}{columns}.")
    rows = order_of(label, coef.rows, terms, "terms")
    table = coef.values[rows][:, order_of(label, coef.columns, configurations, "configurations")].T
    sd = per_column(f"{name}: sd", given["sd"], configurations)
    if np.isinf(table).any() or np.isnan(table[:, 0]).any() or not ((sd > 0) & (sd < math.inf)).all():
        raise DiglotError(f"`{name}` needs a finite `coef`, and a finite `sd` above zero.")
    return np.column_stack([table, sd]).reshape(*map(len, discrete), -1, order="F")
