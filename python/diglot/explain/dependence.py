"""Partial dependence (Friedman, 2001), with each row's own curve (Goldstein and others, 2015)."""

import math
from typing import Any

import numpy as np

from ..core.options import checked_option, require_range
from ..messages import DiglotError, Progress, counted, listed, warn
from ..numeric.threads import spans
from ..output.report import Report
from ..output.report import grid as printed
from ..output.values import Classes, Labels, Table
from ..selection.plots import PlottedReport
from ..tables.columns import Column
from ..tables.frames import Frame, take
from .features import Features, Sample, for_table, numbers_of
from .outputs import Outputs, padded, predictions, scale_of
from .plots import dependence_figure, value_names

_MOST_POINTS, _MOST_PRINTED = 100_000, 30


def partial_dependence(
    features: Features,
    rows: Sample,
    names: Any,
    grid: dict[str, Frame] | None,
    resolution: Any,
    individual: Any,
    positive: Any,
) -> PlottedReport:
    """Average the predictions for `rows`, with the named features set to each point of a grid in turn."""
    names = checked_option("features", names, tuple[str, ...])
    individual, resolution = (
        checked_option("individual", individual, bool),
        checked_option("resolution", resolution, int),
    )
    require_range("resolution", resolution, at_least=2, at_most=_MOST_POINTS)
    if len(set(names)) != len(names) or len(names) not in (1, 2):
        raise DiglotError("`features` must name one feature, or two different ones.")
    if individual and len(names) == 2:
        raise DiglotError("`individual` curves run along one feature, but `features` names two.")
    positions, grid = list(map(features.position, names)), grid or {}
    if unused := [name for name in grid if name not in names]:
        raise DiglotError(f"`grid` has values for {listed(unused)}, but `features` is {listed(names)}.")
    fit, kept = features.fit, features.predictable(rows)
    if not kept.all():
        warn(f"Left out of the averages for missing values: {counted(int((~kept).sum()), 'row')}.")
        rows = rows.take(kept)
    axes = [
        _axis(name, rows.columns[j], grid.get(name), resolution)
        for name, j in zip(names, positions, strict=True)
    ]
    for name, axis in zip(names, axes, strict=True):
        if name in grid and fit.keeps_missing:
            _require_known(features, rows, name, axis)
    shape = [len(numbers_of(axis)) for axis in axes]
    if (count := math.prod(shape)) > _MOST_POINTS:
        raise DiglotError(f"The grid has {count:,} points, and the limit is {_MOST_POINTS:,}.")
    places = np.indices(shape).reshape(len(shape), -1)
    points = list(map(take, axes, places))
    outputs = Outputs.of(fit, scale_of(fit), predictions(fit, rows.data.take(slice(1))).shape[1], positive)

    means = np.zeros((count, len(outputs.names)))
    curves = np.empty((len(rows) * individual, *means.shape))
    with Progress("Predicting over the grid", count * len(rows)) as progress:
        for span in spans(count * len(rows), features.batch):
            point, row = np.divmod(np.arange(span.start, span.stop), len(rows))
            columns = [take(column, row) for column in rows.columns]
            for j, values in zip(positions, points, strict=True):
                columns[j] = take(values, point)
            predicted = outputs.levels(predictions(fit, features.encode(columns)))
            means += np.column_stack([np.bincount(point, each, count) for each in predicted.T])
            if individual:
                curves[row, point] = predicted
            progress.advance(len(row))
    means /= len(rows)

    table = _table(dict(zip(names, points, strict=True)), means, outputs.names)
    excerpt = Table({name: take(column, slice(_MOST_PRINTED)) for name, column in table.columns.items()})
    title = (
        f"Partial dependence of {features.trained.name} on {listed(names)}, over {counted(len(rows), 'row')}"
    )
    cut = f"The first {_MOST_PRINTED} of {means.size:,} points:" if means.size > _MOST_PRINTED else ""
    by_row = outputs.by_row(padded(curves, kept), value_names(for_table(axes[0]), 15)) if individual else None
    report = Report(
        [title, printed(cut, excerpt)], {"table": table, "individual": by_row, "scale": outputs.scale}
    )
    shown = {name: for_table(axis) for name, axis in zip(names, axes, strict=True)}
    return PlottedReport(report, dependence_figure(shown, means.reshape(*shape, -1), curves, outputs.labels))


def _axis(name: str, column: Column, given: Frame | None, resolution: int) -> Column:
    """Choose a feature's values. Those that occur suit any term, such as factor(x) or log(x)."""
    if numbers_of(column).ndim > 1:
        raise DiglotError(f"`{name}` is a matrix, so it has no one value to vary.")
    source = column if given is None else given.exactly(given.names[0])
    numbers = numbers_of(source)
    known = np.flatnonzero(~np.isnan(numbers))
    if numbers.ndim > 1 or not len(known) or (given is not None and len(known) < len(numbers)):
        raise DiglotError(f"`{name}` needs some values to vary over, with none missing in `grid`.")
    ordered = known[numbers[known].argsort()]
    if given is None and not isinstance(source, Labels) and len(np.unique(numbers[known])) > resolution:
        ordered = ordered[np.linspace(0, len(ordered) - 1, resolution).round().astype(np.intp)]
    return take(source, ordered[np.unique(numbers[ordered], return_index=True)[1]])


def _require_known(features: Features, rows: Sample, name: str, axis: Column) -> None:
    """Refuse values of the grid that the model would read as missing, and so predict without a word."""
    columns = rows.take(np.zeros(len(numbers_of(axis)), np.intp)).columns
    columns[features.position(name)] = axis
    data = features.encode(columns)
    for inputs, own in zip(features.terms, data.schema.term_columns().values(), strict=True):
        if list(inputs) == [name] and np.isnan(data.dense().X[:, own]).any():
            raise DiglotError(
                f"`grid` gives `{name}` a new level, or a value at which a term is undefined. Leave that out."
            )


def _table(points: dict[str, Column], means: Any, classes: list[str]) -> Table:
    output, point = np.indices(means.T.shape).reshape(2, -1)
    columns = {name: for_table(take(column, point)) for name, column in points.items()}
    if len(classes) > 1:
        columns[".class"] = Labels(output, Classes(tuple(classes), tuple(classes), "factor"))
    return Table({**columns, ".pred": means.T.ravel()})
