"""Columns as one byte a value, and the way back from splits of bins to splits of values."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel
from ...numeric.threads import parallel, spans
from ..data import Data
from ..trees.nodes import Nodes, Splits, runs, starts_of
from .search import BINS, MISSING

_CELLS_PER_PIECE = 1 << 16
_SHARE_BY_WIDTH = 0.25  # of the bins; without it a long tail would fall into one


@dataclass(frozen=True)
class Bins:
    codes: Indices  # (p, n) uint8
    sizes: Indices  # (p,): the bins of each column, with the one for missing values
    edges: Matrix  # (p, BINS): bins up to b hold the numbers below edges[:, b]
    level_bins: dict[int, Indices]  # for each unordered factor, the bin of each level
    is_factor: Mask  # (p,)

    @cached_property
    def by_row(self) -> Indices:
        return self.codes.T.copy()

    def route_total(self, splits: Array) -> int:
        """How many routes `nodes` would make for a grower's records."""
        columns = splits["column"]
        return int(self._route_counts(columns[columns >= 0]).sum()) if self.level_bins else 0

    def _route_counts(self, columns: Indices) -> Indices:
        """The number of levels of each of `columns`, or 0 where it is split as a number."""
        counts = np.zeros(len(self.sizes), np.intp)
        counts[list(self.level_bins)] = [len(bins) for bins in self.level_bins.values()]
        return counts[columns]

    def nodes(self, splits: Array, value: Matrix, sizes: Indices) -> Nodes:
        """Trees with `sizes` nodes each, from a grower's records, which count children from their root."""
        roots, is_inner = starts_of(sizes)[:-1], splits["column"] >= 0
        inner = np.flatnonzero(is_inner)
        column, missing = splits["column"][inner], splits["missing"] * is_inner
        route_counts = self._route_counts(column)
        route_start = starts_of(route_counts)
        routes = np.empty(route_start[-1], np.int16)
        for factor in np.unique(column[route_counts > 0]):
            own = np.flatnonzero(column == factor)
            opposite = np.unpackbits(splits["levels"][inner[own]], axis=1, bitorder="little")
            branches = opposite[:, self.level_bins[factor]] ^ missing[inner[own], None]
            routes[runs(route_start[own], route_counts[own])] = branches.ravel()
        threshold = np.where(route_counts, 0.0, self.edges[column, splits["cut"][inner]])
        return Nodes(
            roots,
            (splits["child"] + np.repeat(roots, sizes)) * is_inner,
            missing.astype(np.int16),
            value,
            starts_of(is_inner),
            Splits(column, threshold, np.zeros(len(inner), np.bool_), route_start, routes),
        )

    def gains(self, splits: Array) -> Vector:
        """The total gain of each column's splits."""
        return np.bincount(splits["column"] + 1, splits["gain"], len(self.sizes) + 1)[1:]


def bin_columns(data: Data) -> Bins:
    n, p = data.X.shape
    levels = map(data.schema.levels_of, range(p))
    is_factor = np.array([classes is not None and classes.kind != "ordered" for classes in levels])
    bins = Bins(np.empty((p, n), np.uint8), np.empty(p, np.intp), np.full((p, BINS), np.inf), {}, is_factor)
    parallel(partial(_fill, bins, data), spans(p, max(_CELLS_PER_PIECE // n, 1)))
    return bins


def _fill(bins: Bins, data: Data, columns: slice) -> None:
    for j in range(columns.start, columns.stop):
        values = np.array(data.X[:, j])
        if bins.is_factor[j]:
            levels = np.nan_to_num(values, nan=-1).astype(np.intp)
            counts = np.bincount(levels + 1, minlength=len(data.schema.levels_of(j) or ()) + 1)[1:]
            bins.level_bins[j] = level_bins = _level_bins(counts)
            bins.codes[j] = np.append(level_bins, MISSING)[levels]
            bins.sizes[j] = int(level_bins.max(initial=MISSING)) + 1
        else:
            bins.sizes[j] = _choose_edges(np.sort(values), np.empty(len(values)), bins.edges[j])
            _look_up(values, bins.edges[j], bins.codes[j])


def _level_bins(counts: Indices) -> Indices:
    """A bin for each level, commonest first. The rarest share the last, and absent ones count as missing."""
    ranks = np.empty(len(counts), np.intp)
    ranks[np.argsort(-counts, kind="stable")] = np.arange(1, len(counts) + 1)
    return np.where(counts, np.minimum(ranks, BINS - 1), MISSING).astype(np.uint8)


@kernel
def _choose_edges(ordered: Vector, counts: Vector, edges: Vector) -> int:
    """Write the edges for sorted values, using them and `counts` as scratch. Returns the number of bins.

    Each distinct value has a bin if there are enough. Otherwise bins hold equal shares of a blend
    of the rows and the range, in which a much repeated value counts for no more than a bin.
    """
    distinct, most = 0, BINS - 1
    for value in ordered:
        if distinct and value == ordered[distinct - 1]:
            counts[distinct - 1] += 1
        elif not np.isnan(value):
            ordered[distinct], counts[distinct] = value, 1
            distinct += 1
    total = cap = float(len(ordered))
    for _ in range(4):
        cap, total = total / most, 0.0
        for i in range(distinct):
            total += min(counts[i], max(cap, 1.0))
    edges[0], size, below, last = -np.inf, 1, 0.0, 0
    for i in range(1, distinct):
        below += min(counts[i - 1], max(cap, 1.0))
        width = (ordered[i] / 2 - ordered[0] / 2) / (ordered[distinct - 1] / 2 - ordered[0] / 2 + 5e-324)
        share = (1 - _SHARE_BY_WIDTH) * below / total + _SHARE_BY_WIDTH * width
        place = i if distinct <= most else min(int(share * most), most - 1)
        if place > last:
            middle = ordered[i - 1] / 2 + ordered[i] / 2
            edges[size] = middle if ordered[i - 1] < middle <= ordered[i] else ordered[i]
            size, last = size + 1, place
    return size + 1


@kernel
def _look_up(values: Vector, edges: Vector, codes: Indices) -> None:
    """Count the edges at or below each value, which for NaN is none."""
    for i, value in enumerate(values):
        code = np.uint64(0)
        for shift in range(7, -1, -1):
            code += np.uint64(edges[code + np.uint64((1 << shift) - 1)] <= value) << np.uint64(shift)
        codes[i] = code
