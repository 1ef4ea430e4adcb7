"""Margins and support vectors, drawn over the plots that every model has."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Vector
from ...output.figure import BLACK, GREY, Band, Contours, Figure, Layer, Line, Panel, Points
from ..data import Data
from ..regions import Plane, choose_plane, observed_against_fitted, sample_rows
from .machines import pairs

if TYPE_CHECKING:
    from .fit import SupportVectorFit

_MOST_CLASSES = 12  # with more, margins hide the regions


def svm_figure(fit: "SupportVectorFit", data: Data, features: tuple[str, ...] | None) -> Figure:
    if fit.schema.classes is None:
        along_one = data.y is not None and fit.vectors is not None and (features or data.X.shape[1] == 1)
        return Figure([_curve(fit, data, features) if along_one else _observed(fit, data)])
    if fit.vectors is None:
        raise DiglotError(
            "A precomputed kernel has no columns to draw regions over. Plot the decision values."
        )
    plane = choose_plane(fit, data, features)
    margins = _margins(fit, plane) if len(fit.classes) <= _MOST_CLASSES else []
    return Figure([plane.panel(*margins, *_rings(fit, data, *plane.project(plane.shown.X)))])


def _margins(fit: "SupportVectorFit", plane: Plane) -> list[Layer]:
    """Each machine's boundary and margins, where its two classes are the leading ones."""
    decisions = fit.decisions(plane.grid)
    leading = np.sort(np.argsort(-fit.scores(decisions), axis=1, kind="stable")[:, :2], axis=1)
    (x, across), (y, up) = _nodes(plane, 0), _nodes(plane, 1)
    layers: list[Layer] = []
    for values, pair in zip(decisions.T, np.transpose(pairs(len(fit.classes))), strict=True):
        if (decides := (leading == pair).all(axis=1)).any():
            z = plane.surface(np.where(decides, values, np.nan)).repeat(across, axis=0).repeat(up, axis=1)
            label = "" if layers else "Margins"
            layers.append(Contours(x, y, z, np.zeros(1), colour=BLACK))
            layers.append(Contours(x, y, z, np.array([-1.0, 1.0]), "dashed", colour=BLACK, label=label))
    return layers


def _nodes(plane: Plane, axis: int) -> tuple[Vector, int]:
    """The contours' grid, and its nodes for each cell. A level's cell has one at each edge, to stay flat."""
    centres = (plane.x, plane.y)[axis]
    if axis < len(plane.features) and plane.features[axis].level_values is None:
        return centres, 1
    return np.add.outer(centres, [-0.499, 0.499]).ravel(), 2


def _curve(fit: "SupportVectorFit", data: Data, features: tuple[str, ...] | None) -> Panel:
    """The fit along one feature."""
    plane = choose_plane(fit, data, features)
    if len(plane.features) > 1:
        raise DiglotError("A regression's curve is drawn along one column, so `features` must name only one.")
    fitted, x, y = fit.regress(plane.grid), plane.project(plane.shown.X)[0], plane.shown.y
    return Panel(
        [
            _tube(fit, plane.x, fitted),
            Points(x, y),
            Line(plane.x, fitted, colour=BLACK),
            *_rings(fit, data, x, y),
        ],
        x_label=plane.features[0].name,
        y_label=fit.schema.response,
        title="Others held at their median or commonest level" if plane.holds_others else "",
        x_names=plane.features[0].level_names,
    )


def _observed(fit: "SupportVectorFit", data: Data) -> Panel:
    panel, shown = observed_against_fitted(fit, data), data.take(sample_rows(data))
    ends, rings = np.array(panel.x_range), _rings(fit, data, fit.regress(shown), shown.y)
    return replace(panel, layers=[_tube(fit, ends, ends), *panel.layers, *rings])


def _tube(fit: "SupportVectorFit", x: Vector, fitted: Vector) -> Band:
    reach = fit.epsilon * fit.scaling.y_scale
    return Band(x, fitted - reach, fitted + reach, colour=GREY, label="Within epsilon")


def _rings(fit: "SupportVectorFit", data: Data, x: Vector, y: Vector) -> list[Points]:
    """`x` and `y` place the sample of `data` that is drawn. Only the training rows have support vectors."""
    support = fit.machines.support
    if (
        fit.vectors is None
        or (support >= len(data)).any()
        or not np.array_equal(data.X[support], fit.vectors)
    ):
        return []
    chosen, size = np.isin(sample_rows(data), support), 1.8 if len(x) <= 600 else 1.0
    return [Points(x[chosen], y[chosen], "ring", size, colour=BLACK, label="Support vectors")]
