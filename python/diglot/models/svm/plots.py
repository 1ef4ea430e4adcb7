"""Margins and support vectors, drawn over the plots that every model has."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Mask, Matrix, Vector
from ...output.figure import BLACK, GREY, Band, Contours, Figure, Layer, Line, Panel, Points
from ..data import Data
from ..regions import Plane, choose_plane, observed_against_fitted, sample_rows

if TYPE_CHECKING:
    from .fit import SupportVectorFit

_MOST_CLASSES = 12  # with more, margins hide the regions


def svm_figure(fit: "SupportVectorFit", data: Data, features: tuple[str, ...] | None) -> Figure:
    if fit.schema.classes is None:
        along_one = data.y is not None and fit.vectors is not None and (features or data.X.shape[1] == 1)
        return Figure([_curve(fit, choose_plane(fit, data, features)) if along_one else _observed(fit, data)])
    if fit.vectors is None:
        raise DiglotError(
            "A precomputed kernel has no columns to draw regions over. Plot the decision values."
        )
    plane = choose_plane(fit, data, features)
    margins = _margins(fit, plane) if len(fit.classes) <= _MOST_CLASSES else []
    return Figure(
        [plane.panel(*margins, _rings(*plane.project(plane.shown.X), _is_support(fit, plane.shown.X)))]
    )


def _margins(fit: "SupportVectorFit", plane: Plane) -> list[Layer]:
    """Each machine's boundary and margins, where its two classes are the leading ones."""
    decisions = fit.decisions(plane.grid)
    leading = np.sort(np.argsort(-fit.scores(decisions), axis=1, kind="stable")[:, :2], axis=1)
    # With one feature the plane is a single row of cells, and a contour needs two.
    y = plane.y if len(plane.y) > 1 else np.array([-0.5, 0.5])
    layers: list[Layer] = []
    for values, pair in zip(decisions.T, np.transpose(np.triu_indices(len(fit.classes), 1)), strict=True):
        if (decides := (leading == pair).all(axis=1)).any():
            z = np.broadcast_to(
                plane.surface(np.where(decides, values, np.nan)), (len(plane.x), len(y))
            ).copy()
            layers.append(Contours(plane.x, y, z, np.zeros(1), colour=BLACK))
            label = "" if len(layers) > 1 else "Margins"
            layers.append(Contours(plane.x, y, z, np.array([-1.0, 1.0]), "dashed", colour=BLACK, label=label))
    return layers


def _curve(fit: "SupportVectorFit", plane: Plane) -> Panel:
    """The fit along one feature."""
    if len(plane.features) > 1:
        raise DiglotError("A regression's curve is drawn along one column, so `features` must name only one.")
    fitted, x, y = fit.regress(plane.grid), plane.project(plane.shown.X)[0], plane.shown.y
    layers = [_tube(fit, plane.x, fitted), Points(x, y), Line(plane.x, fitted, colour=BLACK)]
    return Panel(
        [*layers, _rings(x, y, _is_support(fit, plane.shown.X))],
        x_label=plane.features[0].name,
        y_label=fit.schema.response,
        title="Others held at their median or commonest level" if plane.holds_others else "",
        x_names=plane.features[0].level_names,
    )


def _observed(fit: "SupportVectorFit", data: Data) -> Panel:
    panel, shown = observed_against_fitted(fit, data), data.take(sample_rows(data))
    ends = np.array(panel.x_range)
    rings = [_rings(fit.regress(shown), shown.y, _is_support(fit, shown.X))]
    return replace(
        panel, layers=[_tube(fit, ends, ends), *panel.layers, *(rings if fit.vectors is not None else [])]
    )


def _tube(fit: "SupportVectorFit", x: Vector, fitted: Vector) -> Band:
    reach = fit.epsilon * fit.scaling.y_scale
    return Band(x, fitted - reach, fitted + reach, colour=GREY, label="Within epsilon")


def _is_support(fit: "SupportVectorFit", X: Matrix) -> Mask:
    """By value, since the rows drawn may be a sample, or other data."""
    known = set() if fit.vectors is None else {row.tobytes() for row in fit.vectors}
    return np.array([row.tobytes() in known for row in X], dtype=bool)


def _rings(x: Vector, y: Vector, chosen: Mask) -> Points:
    size = 1.8 if len(x) <= 600 else 1.0
    return Points(x[chosen], y[chosen], "ring", size, colour=BLACK, label="Support vectors")
