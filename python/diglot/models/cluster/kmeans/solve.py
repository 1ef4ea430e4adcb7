"""A whole fit of k-means: the start, the descent with its history, and the final sums of squares."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ....core.data import Data, Source
from ....messages import Progress, warn
from ....numeric.arrays import Indices, Matrix, Vector, inverse_order
from ....numeric.threads import workers
from ..fit import compact
from ..inputs import require_rows
from .descent import Algorithm, Descent, Table, table_of
from .fit import KMeansFit
from .rows import Rows, Sums, origin_near
from .sample import require_squarable, sample_of
from .search import best_run, seeds

_HISTORY_CELLS = 1 << 15  # the centres of later steps are not kept


class _History:
    """Notes each step. Its within-cluster sum of squares is known at the end, from the total."""

    def __init__(self, start: Matrix, advance: Callable[[], None]) -> None:
        self.centres, self.advance = [start], advance
        self.between: list[float] = []

    def __call__(self, centres: Matrix, totals: Vector) -> None:
        self.between.append(_between(centres, totals))
        if (len(self.centres) + 1) * centres.size <= _HISTORY_CELLS:
            self.centres.append(centres.copy())
        self.advance()


@np.errstate(over="ignore", invalid="ignore")
def _between(centres: Matrix, totals: Vector) -> float:
    gaps = centres - centres[0]
    gaps -= totals @ gaps / totals.sum()
    return float(totals @ np.vecdot(gaps, gaps))


def solve(
    source: Source,
    k: int,
    given: Matrix | None,
    algorithm: Algorithm,
    n_starts: int | None,
    max_iter: int,
    random: np.random.Generator,
) -> KMeansFit:
    with workers():
        whole: Rows | None = None  # the rows, if they are few
        if given is not None and algorithm == "lloyd":
            origin, spread = origin_near(given), np.abs(given / 2 - given[0] / 2).max()
            require_squarable(float(spread) * float(spread), varies=spread > 0)
            start = given - origin
        else:
            sample, complete = sample_of(source, k, random)
            whole, origin = sample if complete else None, sample.origin
            if complete:
                require_rows(k, len(sample), "distinct row")
            if given is not None:
                start = given - origin
            elif len(sample) < k:  # the rest will be found as empty clusters are mended
                start = seeds(sample, k, random)[0]
            else:
                best = best_run(sample, k, algorithm, n_starts, max_iter, random)
                start = best.start if complete else best.centres
        table = table_of(source, origin)
        with Progress("Moving centres") as progress:
            history = _History(start, progress.advance)
            descent = Descent(table if whole is None else Table([whole], origin), start, max_iter, history)
            (descent.on_all if whole is None else descent.on_sample)(algorithm)
        final = partial(_final, descent.assigning, descent.centres, isinstance(source, Data))
        found, labels = table.reduce(final, _merged)
    fit = _fit(source, descent, history, found, labels, renumber=given is None)
    if not descent.converged:
        warn(f"k-means did not converge in {max_iter:,} step{'s' * (max_iter > 1)}. Raise `max_iter`.")
    return fit


def _final(assigning: Matrix, centres: Matrix, labelled: bool, rows: Rows) -> tuple[Sums, list[Indices]]:
    labels = rows.nearest(assigning)
    return rows.tally(labels, centres), [compact(labels, len(centres))] if labelled else []


def _merged(one: Any, other: Any) -> tuple[Sums, list[Indices]]:
    return one[0] + other[0], one[1] + other[1]


def _fit(
    source: Source, descent: Descent, history: _History, found: Sums, labels: list[Indices], renumber: bool
) -> KMeansFit:
    """`found` sums differences from the centres, so its means are what rounding has left in those."""
    origin, k = descent.table.origin, len(descent.centres)
    require_squarable(found.squares.sum() + history.between[-1], varies=k > 1)
    centres = descent.centres + found.means
    within = np.maximum(found.squares - np.vecdot(found.means, found.sums), 0)
    between = _between(centres, found.totals)
    order = _by_coordinates(centres) if renumber else np.arange(k)
    own = np.concatenate(labels) if labels else None
    kept = (
        np.array(history.centres)[:, order] + origin if centres.size <= _HISTORY_CELLS else centres[None][:0]
    )
    return KMeansFit(
        schema=source.schema,
        labels=compact(inverse_order(order), k)[own] if renumber and own is not None else own,
        means=centres[order] + origin,
        counts=found.counts[order],
        within=within[order],
        betweenss=between,
        objectives=within.sum() + np.maximum(between - np.array(history.between), 0),
        early_means=kept,
        converged=descent.converged,
    )


def _by_coordinates(centres: Matrix) -> Indices:
    """Order centres by their first column, then their second and so on, ignoring what rounding could do."""
    spread = np.ptp(centres, axis=0)
    places = np.round((centres - centres.min(axis=0)) / np.where(spread > 0, spread, 1), 6)
    return np.array(sorted(range(len(centres)), key=lambda cluster: places[cluster].tolist()))
