"""Judging and choosing models. Each function starts from a fit, and refits it with the same options."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ..core.rowwise import read_table, require_same_rows, row_values
from ..distributed import spread
from ..messages import DiglotError
from ..numeric.sparse import canonical, is_sparse
from ..selection import bias_variance as decomposition
from ..selection import curves, validation
from ..selection.folds import split_rows
from ..selection.grids import Rule
from ..selection.resampling import Resampler, supervised
from ..tables.readers import library_of
from .inputs import Inputs, Rows, scored_rows
from .presenting import present
from .resampling import inputs_for, resampler_of
from .results import Result
from .studies import Assessment

Folds = int | Literal["loo"] | Any


def cv(
    fit: Result,
    folds: Folds = 10,
    metric: Any = None,
    *,
    data: Any = None,
    stratify: bool | None = None,
    groups: Any = None,
    positive: Any = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Assessment:
    """Estimate how well a fit predicts new rows, by refitting it without each fold in turn.

    Transforms, levels and scaling are learned inside each fold. The result has score, std_error, table
    (every metric), by_fold, predictions (each row's, when it was held out), folds and seed.

    folds: their number, "loo" to leave out one row at a time, the fold of each row, one of scikit-learn's
        splitters, or pairs of the positions of training and held-out rows.
    metric: the name of one of diglot's metrics, what `metric` makes of a function, one of scikit-learn's
        scorers, or a list of those. A bare function of (truth, predicted) is a loss. By default "mse" or
        "error_rate".
    data: rows to use in place of the training rows: a data frame, or (X, y).
    stratify: whether every fold has the same mix of responses. By default only a classifier's do.
    groups: a label for each row, or the name of a column of them. A group is never split.
    positive: the class that a metric such as "recall" or "pr_auc" is about. By default the second of
        two, or the mean over more.
    seed: fixes the folds. By default one is drawn, and recorded.
    executor: a concurrent.futures executor to run the folds. By default they run here, or on a
        running Dask cluster.
    """
    resampler, rows, inputs = _resampler(fit, data, executor)
    folds, groups = _by_row(folds, groups, inputs)
    return Assessment(validation.cv(resampler, folds, metric, stratify, groups, positive, seed), rows)


def tune(
    fit: Result,
    grid: Any,
    folds: Folds = 10,
    metric: Any = None,
    *,
    rule: Rule = "best",
    data: Any = None,
    stratify: bool | None = None,
    groups: Any = None,
    positive: Any = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Assessment:
    """Cross-validate every candidate in `grid` on the same folds, and refit the chosen one to all the rows.

    The result has fit, best (its options), score, std_error, table, folds and seed.

    grid: a dict of options and the values to try, in every combination; a list of such dicts; or a
        data frame with a row for each candidate.
    rule: "best" takes the best score of the first metric, and "1se" the simplest candidate within one
        standard error of it.

    The other arguments are those of `cv`.
    """
    resampler, rows, inputs = _resampler(fit, data, executor)
    folds, groups = _by_row(folds, groups, inputs)
    result, model = validation.tune(resampler, grid, folds, metric, rule, stratify, groups, positive, seed)
    result.report.values["fit"] = fit._fit(resampler.name, model, inputs)
    return Assessment(result, rows)


def validation_curve(
    fit: Result,
    grid: Any,
    folds: Folds = 10,
    metric: Any = None,
    *,
    data: Any = None,
    stratify: bool | None = None,
    groups: Any = None,
    positive: Any = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Assessment:
    """Score the training and held-out rows for each value of one option. The arguments are `tune`'s."""
    resampler, _, inputs = _resampler(fit, data, executor)
    folds, groups = _by_row(folds, groups, inputs)
    return Assessment(
        curves.validation_curve(resampler, grid, folds, metric, stratify, groups, positive, seed)
    )


def learning_curve(
    fit: Result,
    sizes: Any = (0.2, 0.4, 0.6, 0.8, 1.0),
    folds: Folds = 10,
    metric: Any = None,
    *,
    data: Any = None,
    stratify: bool | None = None,
    groups: Any = None,
    positive: Any = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Assessment:
    """Score the training and held-out rows as the training rows grow in number.

    sizes: up to 1, shares of the rows that a fold can train on; above 1, numbers of rows.

    The other arguments are those of `cv`.
    """
    resampler, _, inputs = _resampler(fit, data, executor)
    folds, groups = _by_row(folds, groups, inputs)
    return Assessment(
        curves.learning_curve(resampler, sizes, folds, metric, stratify, groups, positive, seed)
    )


def bias_variance(
    fit: Result,
    grid: Any = None,
    resamples: int = 100,
    *,
    truth: Any = None,
    data: Any = None,
    seed: int | None = None,
    executor: Executor | None = None,
) -> Assessment:
    """Split the error into bias and variance, from each row's predictions by bootstrap fits without it.

    grid: as for `tune`, to see how the parts trade off.
    truth: in a simulation, each row's response without its noise, or the name of a column of them.
        Without it, bias and noise cannot be told apart.
    """
    resampler, _, inputs = _resampler(fit, data, executor)
    truth = row_values(truth, "truth", *inputs.tables)
    return Assessment(decomposition.bias_variance(resampler, grid, resamples, truth, seed))


def score(
    fit: Result,
    data: Any = None,
    metric: Any = None,
    *,
    positive: Any = None,
    weights: Any = None,
    offset: Any = None,
) -> Any:
    """Score a fit on `data`, a data frame or (X, y); by default, on its training rows. See `cv`.

    weights, offset: for the rows of `data`. By default any columns that the fit took them from.
    """
    require_fit(fit)
    if data is None and not (weights is None and offset is None):
        raise DiglotError("`weights` and `offset` go with `data`. The training rows have their own.")
    rows = _training_rows(fit) if data is None else scored_rows(fit._trained, data, weights, offset)
    dropped = 0 if data is None or rows.dropped is None else int(rows.dropped.sum())
    return present(validation.score(fit._trained, rows.data, dropped, metric, positive))


@dataclass(frozen=True)
class Parts:
    """Training and test data. It unpacks as `train, test`."""

    train: Any = field(repr=False)
    test: Any = field(repr=False)
    seed: int

    def __iter__(self) -> Iterator[Any]:
        return iter((self.train, self.test))


def split(
    data: Any, test: float = 0.25, *, stratify: Any = None, groups: Any = None, seed: int | None = None
) -> Parts:
    """Divide rows at random into `train` and `test`, each in its original order.

    data: a data frame, an array, or a tuple of them such as (X, y).
    test: the share of the rows, or of the groups, to test on.
    stratify: a value for each row, or the name of a column, whose mix both parts keep.
    groups: a label for each row, or the name of a column of them. A group is never split.
    """
    tables = data if isinstance(data, tuple) else (data,)
    if len(lengths := {_length(table) for table in tables}) != 1:
        raise DiglotError("The parts of `data` must all have the same number of rows.")
    require_same_rows({f"part {number} of `data`": table for number, table in enumerate(tables, 1)})
    stratify, groups = row_values(stratify, "stratify", *tables), row_values(groups, "groups", *tables)
    found = split_rows(lengths.pop(), test, stratify, groups, seed)
    parts = [tuple(_taken(table, found[name].values) for table in tables) for name in ("train", "test")]
    train, held_out = parts if isinstance(data, tuple) else (part[0] for part in parts)
    return Parts(train, held_out, found["seed"])


def _length(table: Any) -> int:
    if is_sparse(table):
        return table.shape[0]
    if (frame := read_table(table)) is None and (isinstance(table, str) or not np.iterable(table)):
        raise DiglotError(
            f"`data` must be a data frame or an array, but it is of type {type(table).__name__}."
        )
    return len(table if frame is None else frame)


def _taken(table: Any, rows: Any) -> Any:
    if isinstance(table, dict):
        return {name: _taken(column, rows) if np.ndim(column) else column for name, column in table.items()}
    if library_of(table) in ("pandas", "pyarrow"):
        return table.take(rows)
    if is_sparse(table):
        return type(table)(canonical(table)[rows], dtype=table.dtype)
    if isinstance(table, np.ndarray):
        return table.take(rows, axis=0)  # three times as fast as indexing
    return [table[row] for row in rows] if isinstance(table, list | tuple | range) else table[rows]


def require_fit(fit: Any) -> None:
    if not isinstance(fit, Result):
        raise DiglotError(f"`fit` must be a fitted diglot model, but it is of type {type(fit).__name__}.")
    supervised(fit._trained)


def _training_rows(fit: Result) -> Rows:
    if (rows := fit._training_rows()) is None:
        raise DiglotError("This fit does not hold its training rows, so pass `data`.")
    return rows


def _resampler(fit: Result, data: Any, executor: Executor | None) -> tuple[Resampler, Rows, Inputs]:
    require_fit(fit)
    if data is None:
        _training_rows(fit)  # refuses data that is absent or has changed
        assert fit._training is not None
    else:
        supervised(fit._trained)[0].for_refits().require_free_of_rows()
    inputs = fit._training.inputs if data is None and fit._training else inputs_for(fit._trained.origin, data)
    resampler, rows = resampler_of(fit._trained, inputs)
    return replace(resampler, map=spread if executor is None else executor.map), rows, inputs


def _by_row(folds: Folds, groups: Any, inputs: Inputs) -> tuple[Folds, Any]:
    folds = list(folds) if isinstance(folds, Iterator) else folds  # as a splitter's `split` gives
    folds = folds if isinstance(folds, str) else row_values(folds, "folds", *inputs.tables)
    return folds, row_values(groups, "groups", *inputs.tables)
