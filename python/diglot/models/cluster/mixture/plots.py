"""A mixture's components over its rows, and the BIC of the models tried."""

from collections.abc import Sequence

import numpy as np

from ....numeric.arrays import Indices, Matrix, Vector
from ....numeric.ellipse import ellipse
from ....output.figure import BLACK, GREY, PALETTE, Layer, Line, Panel, Points
from ..plots import View, centre_marks, cluster_panel


def components_panel(
    view: View, clusters: Indices, title: str, shares: Vector, means: Matrix, covariances: Sequence[Matrix]
) -> Panel:
    """`covariances` are those in the plane of the view."""
    centres = np.column_stack(view.project(means))
    if view.names[1]:
        rings = [Line(*ellipse(centres[c], own, 0.95), colour=c) for c, own in enumerate(covariances)]
        return cluster_panel(view, clusters, title, *rings, *centre_marks(view, means))
    x, sds = view.project(view.shown.X)[0], np.sqrt([own[0, 0] for own in covariances])[:, None]
    places = np.unique(centres[:, :1] + sds * np.linspace(-3.5, 3.5, 101))
    curves = (
        shares[:, None] * np.exp(-(((places - centres[:, :1]) / sds) ** 2) / 2) / sds / np.sqrt(2 * np.pi)
    )
    heights, edges = np.histogram(x, min(max(len(x) // 10, 5), 60), density=True)
    layers = [
        Line(edges.repeat(2), np.pad(heights.repeat(2), 1), colour=GREY),
        Line(places, curves.sum(axis=0), "dashed", colour=BLACK, label="mixture"),
        *(Line(places, curve, colour=c, label=str(c + 1)) for c, curve in enumerate(curves)),
    ]
    return Panel(layers, view.names[0], "Density", title + view.note)


def bic_panel(ks: Sequence[int], names: Sequence[str], bics: Matrix) -> Panel:
    places = np.array(ks, dtype=np.float64)
    layers: list[Layer] = []
    for number, (name, own) in enumerate(zip(names, bics.T, strict=True)):
        line = Line(places, own, "solid" if number < len(PALETTE) else "dashed", colour=number, label=name)
        layers += [line, Points(places, own, size=0.7, colour=number)]
    row, column = divmod(int(np.nanargmin(bics)), len(names))
    layers.append(Points(places[[row]], bics[[row], column], "ring", 2, colour=BLACK))
    return Panel(layers, "Components", "BIC (lower is better)", f"Best: {names[column]}, {ks[row]}")
