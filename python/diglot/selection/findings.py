"""What every kind of study returns, and the plots of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..messages import counted
from ..numeric.arrays import Indices, Vector
from ..output.figure import GREY, Band, Figure, Layer, Line, Panel, Points, Rule
from ..output.report import Report
from .grids import Grid
from .study import Study

_MOST_LINES = 8


@dataclass(frozen=True)
class Findings:
    report: Report
    figure: Figure


def heading(kind: str, study: Study, how: str, seed: int | None) -> str:
    return f"{kind} of {study.name} on {counted(len(study.data), 'row')}: {how}" + (
        "" if seed is None else f", seed {seed}"
    )


def curve(x: Vector, y: Vector, colour: int, label: str, rows: Indices | None = None) -> list[Layer]:
    """A line from left to right through the points, or through those at `rows`."""
    order = np.argsort(x) if rows is None else rows[np.argsort(x[rows])]
    dots = [Points(x[order], y[order], colour=colour)] if len(order) <= 40 else []
    return [Line(x[order], y[order], colour=colour, label=label), *dots]


def band(x: Vector, y: Vector, error: Vector) -> Band:
    """One standard error either side."""
    order, error = np.argsort(x), np.nan_to_num(error)
    order = order[np.isfinite(y[order])]
    return Band(x[order], (y - error)[order], (y + error)[order])


def option_axis(grid: Grid) -> tuple[Vector, dict[str, Any]]:
    """Each candidate's place along the option with the most values, and that axis as `Panel` takes it."""
    name, column = max(grid.columns().items(), key=lambda item: len(set(item[1])))
    if isinstance(column, list) or column.dtype.kind == "b":
        places = {text: place for place, text in enumerate(dict.fromkeys(map(str, column)))}
        return np.array([places[str(value)] for value in column], float), {
            "x_label": name,
            "x_names": [*places],
        }
    distinct = np.unique(column)
    crowded = distinct[0] > 0 and np.median(distinct) - distinct[0] < np.ptp(distinct) / 4
    return column.astype(np.float64), {"x_label": name, "log_x": bool(crowded)}


def tuning_figure(grid: Grid, metric: str, score: Vector, error: Vector, chosen: int) -> Figure:
    """A line for each setting of the other options; if those are many, only for the chosen one's."""
    x, axis = option_axis(grid)
    others = np.array([grid.describe(index, skip=axis["x_label"]) for index in range(len(x))])
    labels: Sequence[str] = [*dict.fromkeys([others[chosen], *others])]
    own = others == others[chosen]
    layers: list[Layer] = [band(x[own], score[own], error[own])]
    for colour, label in enumerate(labels if len(labels) <= _MOST_LINES else labels[:1]):
        layers += curve(x, score, colour, str(label), np.flatnonzero(others == label))
    layers.append(Rule("x", float(x[chosen]), colour=GREY, label="chosen"))
    return Figure([Panel(layers, y_label=f"Cross-validated {metric}", **axis)])
