"""The path of a ridge regression, and a fitted curve through its points."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...messages import DiglotError, collected_warnings
from ...numeric.arrays import Matrix
from ...output.figure import GREY, Band, Figure, Layer, Line, Panel, Points, Rule
from ..base import Fit
from ..data import Data
from ..linear.least_squares import target
from ..regions import choose_plane, observed_against_fitted

if TYPE_CHECKING:
    from .ridge import RidgeFit

MOST_NAMED, MOST_LINES = 8, 200


def path_figure(fit: "RidgeFit") -> Figure:
    order = fit.penalties.argsort()
    penalties, slopes = fit.penalties[order], fit.coefficients[order, fit.schema.intercept :] * fit.scale
    log = bool(penalties[0] > 0)
    largest = np.argsort(-np.abs(slopes).max(axis=0), kind="stable")
    lines = [Line(penalties, slopes[:, j], colour=GREY) for j in largest[MOST_NAMED:MOST_LINES]]
    lines += [
        Line(penalties, slopes[:, j], colour=rank, label=fit.schema.columns[j])
        for rank, j in enumerate(largest[:MOST_NAMED])
    ]
    chosen = Rule("x", fit.penalty, "dashed", colour=GREY)
    name, scores = ("GCV", fit.gcv) if fit.loo is None else ("Leave-one-out mean squared error", fit.loo)
    slope_name = "Coefficient" if (fit.scale == 1).all() else "Coefficient per standard deviation"
    return Figure(
        [
            Panel([chosen, *lines], "Penalty", slope_name, "Ridge path", log_x=log),
            Panel([chosen, Line(penalties, scores[order])], "Penalty", name, "Choice of penalty", log_x=log),
        ]
    )


def curve_figure(
    fit: Fit, data: Data, features: tuple[str, ...] | None, band: Callable[[Data], Matrix] | None = None
) -> Figure:
    """The fit along the one feature that it has, or that is named. Otherwise, observed against fitted."""
    if features is not None and len(features) != 1:
        raise DiglotError("`features` must name the one column to draw the fit along.")
    plane = choose_plane(fit, data, features)
    if len(plane.features) > 1:
        return Figure([observed_against_fitted(fit, data)])
    (feature,) = plane.features
    with collected_warnings():  # the grid's rows are not the user's
        curve = fit.regress(plane.grid)
    layers: list[Layer] = [] if band is None else [Band(plane.x, *band(plane.grid).T, label="95% predictive")]
    points = Points(plane.project(plane.shown.X)[0], target(plane.shown), "ring", colour="#444444")
    response = fit.schema.response + " less its offset" * (data.offset is not None)
    title = fit.title + "\nOthers held at their median or commonest level" * plane.holds_others
    panel = Panel(
        [*layers, points, Line(plane.x, curve)], feature.name, response, title, x_names=feature.level_names
    )
    return Figure([panel])
