"""The search for a good start: runs from k-means++ seeds, and then swaps of one centre of the best run."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....core.data import Data
from ....core.schema import Schema
from ....messages import Progress
from ....numeric.arrays import Indices, Matrix, Vector
from ....numeric.threads import checkpoint, parallel, workers
from ..inputs import require_rows
from .descent import Algorithm, Descent, Table, table_of
from .kernels import add_best_centre, draw_rows
from .rows import Rows
from .sample import sample_of

_WORK = 4e7  # rows times clusters times columns, over all the starts
_FEWEST_STARTS, _FIRST_STARTS, _MOST_STARTS = 3, 10, 50
_SWAPS_AT_ONCE = 2
_THREADED_FROM = 50_000  # below this much work in a pass, threads would only wait for each other's Python


@dataclass(frozen=True)
class Run:
    start: Matrix
    centres: Matrix
    objective: float


def _next_centre(
    rows: Rows, least: Vector, labels: Indices, label: int, draws: int, random: np.random.Generator
) -> int:
    """Draw rows by their `least` squared distance from the centres, and take the one that helps most.

    This is greedy k-means++ (Arthur and Vassilvitskii, 2007). It updates `least` and the rows' `labels`.
    """
    checkpoint()
    draw_rows(rows.weights, least, np.sort(random.random(draws)), drawn := np.empty(draws, np.intp))
    return int(drawn[add_best_centre(rows.squares_from(drawn), rows.weights, label, least, labels)])


def seeds(rows: Rows, k: int, random: np.random.Generator) -> tuple[Matrix, Indices]:
    """Choose `k` rows by k-means++. Gives them, and the nearest to each row."""
    draw_rows(rows.weights, np.ones(len(rows)), random.random(1), first := np.empty(1, np.intp))
    least, labels = rows.squares_from(first)[0], np.zeros(len(rows), np.intp)
    others = [_next_centre(rows, least, labels, label, 2 + int(math.log(k)), random) for label in range(1, k)]
    return rows.dense(np.array([*first, *others])), labels


def _swapped(rows: Rows, centres: Matrix, random: np.random.Generator) -> Matrix:
    """Move a random centre to where k-means++ would put a new one (Lattanzi and Sohler, 2019)."""
    row = _next_centre(rows, rows.least_squares(centres), np.zeros(len(rows), np.intp), 0, 2, random)
    swapped = centres.copy()
    swapped[random.integers(len(centres))] = rows.dense(np.array([row]))
    return swapped


def _least(runs: list[Run]) -> list[Run]:
    """Keep the best run, and those that only rounding sets apart from it."""
    lowest = min(run.objective for run in runs)
    return [run for run in runs if not run.objective > lowest * (1 + 1e-9)]


def best_run(
    rows: Rows, k: int, algorithm: Algorithm, n_starts: int | None, max_iter: int, random: np.random.Generator
) -> Run:
    """Try `n_starts` seedings, and two swaps for each after the first.

    By default there are fewer if runs are long, or if the first ten end alike.
    """
    work = k * (rows.data.X.size + 8 * (len(rows) + len(rows.origin)))
    most = 1 if k == 1 else n_starts or int(np.clip(_WORK // work, _FEWEST_STARTS, _MOST_STARTS))

    def run(best: Run | None, own: np.random.Generator) -> Run:
        start, nearest = seeds(rows, k, own) if best is None else (_swapped(rows, best.centres, own), None)
        descent = Descent(Table([rows], rows.origin), start, max_iter)
        squares = rows.tally(descent.on_sample(algorithm, nearest), descent.centres).squares
        progress.advance()
        return Run(start, descent.centres, float(squares.sum()))

    def tried(best: Run | None, count: int) -> list[Run]:
        one, generators = partial(run, best), random.spawn(count)
        return parallel(one, generators) if work > _THREADED_FROM else list(map(one, generators))

    with workers(), Progress("Trying starts", most + _SWAPS_AT_ONCE * (most - 1)) as progress:
        runs = tried(None, most if n_starts else min(most, _FIRST_STARTS))
        if len(_least(runs)) < len(runs):
            runs += tried(None, most - len(runs))
        best = (alike := _least(runs))[0]
        # Where nearly all the starts end alike the clusters are plain, and swaps only take long to undo.
        for _ in range(0 if len(alike) >= max(0.8 * len(runs), _FEWEST_STARTS) else most - 1):
            best = _least([best, *tried(best, _SWAPS_AT_ONCE)])[0]
    return best


def kmeans_labels(
    X: Matrix, k: int, random: np.random.Generator, weights: Vector | None = None, n_starts: int = 1
) -> Indices:
    """Cluster complete rows by k-means from k-means++ seeds, as a start for another method. Counts from 0."""
    data = Data(Schema(()), X, weights=weights)
    sample = sample_of(data, k, random)[0]
    require_rows(k, len(sample), "distinct row")
    centres = best_run(sample, k, "hartigan", n_starts, 30, random).centres
    return table_of(data, sample.origin).reduce(lambda rows: rows.nearest(centres).astype(np.intp), np.append)
