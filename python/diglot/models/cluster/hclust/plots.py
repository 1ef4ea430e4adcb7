"""The dendrogram."""

import numpy as np

from ....numeric.arrays import Indices, Vector, inverse_order
from ....output.figure import BLACK, PALETTE, Figure, Line, Panel
from ....output.values import PerRow
from .tree import cut_labels, cut_roots, leaf_order, node_positions

_MOST_NAMED = 100


def dendrogram(merge: Indices, height: Vector, k: int | None, title: str, named: bool) -> Figure:
    """Draw the tree on its side, so that names can be read, with each of `k` clusters in its colour."""
    n, children, order = len(merge) + 1, node_positions(merge), leaf_order(merge)
    places = (n - 1.0 - inverse_order(order)).tolist()
    for a, b in children.tolist():
        places.append((places[a] + places[b]) / 2)
    ends, across = np.append(np.zeros(n), height)[children], np.array(places)[children]
    x = np.column_stack([ends[:, 0], height, height, ends[:, 1], np.full(n - 1, np.nan)])
    y = across[:, [0, 0, 1, 1, 1]]
    colours = np.full(2 * n - 1, -1)
    if k is not None:
        roots = cut_roots(merge, k)
        colours[roots[:n]] = cut_labels(merge, k) % len(PALETTE)
        colours = colours[roots]
    layers = [
        Line(x[own].ravel(), y[own].ravel(), colour=BLACK if colour < 0 else colour)
        for colour in np.unique(colours[n:]).tolist()
        for own in [colours[n:] == colour]
    ]
    if n > _MOST_NAMED:
        return Figure([Panel(layers, "Height", f"{n:,} rows", title, y_names=())])
    numbers, rows = [str(row) for row in order[::-1]], PerRow(np.array(places[:n])) if named else None
    panel = Panel(layers, "Height", "", title, y_limits=(-1, n), y_names=numbers, y_rows=rows, most_ticks=n)
    return Figure([panel], size=(7, max(0.16 * n + 1, 4)))
