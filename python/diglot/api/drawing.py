"""Drawing a Figure with matplotlib. R/drawing.R draws the same description in base graphics."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..messages import DiglotError, counted
from ..output.figure import (
    BLACK,
    Band,
    Bars,
    Contours,
    Figure,
    Layer,
    Line,
    Panel,
    Points,
    Regions,
    Rule,
    Text,
)

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}  # `price$usd` is a name, not mathematics
_MARKERS: dict[str, dict[str, Any]] = {
    "dot": {"marker": "o", "markersize": 4.5, "markeredgewidth": 0},
    "ring": {"marker": "o", "markersize": 6, "markerfacecolor": "none"},
    "cross": {"marker": "x", "markersize": 5},
}
_LEGEND_ROWS = 18


def draw(figure: Figure, axes: Any = None) -> "matplotlib.figure.Figure":
    """Draw on a new pyplot figure, or on `axes`: one matplotlib Axes for each panel."""
    targets = _new_axes(figure) if axes is None else list(np.ravel(axes))
    if len(targets) != len(figure.panels):
        raise DiglotError(
            f"This plot has {counted(len(figure.panels), 'panel')}, so it needs as many axes, "
            f"but was given {len(targets)}."
        )
    for target, panel in zip(targets, figure.panels, strict=True):
        _draw_panel(target, panel, 1 if axes is None else _text_scale(figure, target))
    return targets[0].figure.figure  # the second step leads out of a subfigure


def _new_axes(figure: Figure) -> list["Axes"]:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ImportError("Plots need matplotlib. Install it with `pip install matplotlib`.") from error
    size = figure.size or (2.6 + 4.2 * figure.columns, 1.8 + 3.0 * figure.rows)
    canvas = pyplot.figure(figsize=size, layout="constrained")
    return [canvas.add_subplot(figure.rows, figure.columns, i + 1) for i in range(len(figure.panels))]


def _text_scale(figure: Figure, axes: "Axes") -> float:
    """Text shrinks with a diagram that has less room than it asked for."""
    if figure.size is None:
        return 1.0
    room = np.array(axes.bbox.size) / axes.figure.dpi * (figure.columns, figure.rows)
    return min(1.0, *(room / figure.size))


def _draw_panel(axes: "Axes", panel: Panel, text_scale: float) -> None:
    axes.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
    axes.set(xlim=panel.x_range, ylim=panel.y_range)
    keys = [_draw_layer(axes, layer, text_scale) for layer in panel.layers]
    _set_ticks(axes.xaxis, panel.log_x, [layer.extent("x") for layer in panel.layers])
    _set_ticks(axes.yaxis, panel.log_y, [layer.extent("y") for layer in panel.layers])
    axes.set_title(panel.title, fontsize="medium", **_AS_TYPED)
    axes.set_xlabel(panel.x_label, **_AS_TYPED)
    axes.set_ylabel(panel.y_label, **_AS_TYPED)
    if panel.x_names is not None:
        upright = sum(len(name) + 2 for name in panel.x_names) > 50
        axes.set_xticks(range(len(panel.x_names)), panel.x_names, rotation=90 * upright, **_AS_TYPED)
    if panel.y_names is not None:
        axes.set_yticks(range(len(panel.y_names)), panel.y_names, **_AS_TYPED)
    if not panel.axes:
        axes.set_axis_off()
    _draw_legend(
        axes, {layer.label: key for layer, key in zip(panel.layers, keys, strict=True) if layer.label}
    )


def _set_ticks(axis: Any, log: bool, values: list[Any]) -> None:
    """As R places them: 1, 2, 5 on a short log axis, and no "2.5" along a count of steps."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    if log and high < 1e3 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if high > 5 * low else ticker.MaxNLocator(6))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())
    elif not log:
        whole = all(np.array_equal(each, np.round(each), equal_nan=True) for each in values)
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))


def _draw_layer(axes: "Axes", layer: Layer, text_scale: float) -> Any:
    """Returns what stands for the layer in a legend. All share one zorder, so they stack as in R."""
    from matplotlib.colors import ListedColormap
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    ink: dict[str, Any] = {"color": layer.ink, "zorder": 1}
    match layer:
        case Points():
            marker = {
                **_MARKERS[layer.marker],
                "markersize": _MARKERS[layer.marker]["markersize"] * layer.size,
            }
            axes.plot(layer.x, layer.y, linestyle="none", **marker, **ink)
            return Line2D([], [], linestyle="none", **_MARKERS[layer.marker], **ink)
        case Line():
            return axes.plot(layer.x, layer.y, linestyle=layer.style, linewidth=1.3, **ink)[0]
        case Rule():
            rule = axes.axvline if layer.axis == "x" else axes.axhline
            return rule(layer.at, linestyle=layer.style, linewidth=1.3, **ink)
        case Band():
            return axes.fill_between(
                layer.x, layer.lower, layer.upper, color=layer.pale, linewidth=0, zorder=1
            )
        case Bars():
            return axes.barh(range(len(layer.names)), layer.lengths, height=0.7, **ink)
        case Contours():
            heights = layer.z[np.isfinite(layer.z)]
            levels = [at for at in np.unique(layer.levels) if (heights < at).any() and (heights > at).any()]
            if levels:
                pen: dict[str, Any] = {"colors": layer.ink, "linestyles": layer.style, "linewidths": 1.0}
                axes.contour(layer.x, layer.y, layer.z.T, levels, zorder=1, **pen)
            return Line2D([], [], linestyle=layer.style, **ink)
        case Regions():
            codes, shades = np.ma.masked_less(layer.codes.T, 0), ListedColormap(layer.shades)
            scale: dict[str, Any] = {"cmap": shades, "vmin": -0.5, "vmax": shades.N - 0.5}
            axes.pcolormesh(layer.x_edges, layer.y_edges, codes, rasterized=True, zorder=1, **scale)
        case Text():
            _draw_text(axes, layer, 9 * layer.size * text_scale)
    return Patch(color=layer.pale)


def _draw_text(axes: "Axes", layer: Text, points: float) -> None:
    style = {"ha": "center", "va": "center", "fontsize": points, "color": layer.ink, "zorder": 1, **_AS_TYPED}
    if layer.boxed:
        box = {"boxstyle": "round,pad=0.3", "facecolor": layer.pale, "edgecolor": layer.ink, "linewidth": 0.8}
        style |= {"color": BLACK, "bbox": box}
    for x, y, text in zip(layer.x, layer.y, layer.text, strict=True):
        axes.text(x, y, text, **style)


def _draw_legend(axes: "Axes", keys: dict[str, Any]) -> None:
    """To the right of the panel, where it can cover nothing."""
    if not keys:
        return
    legend = axes.legend(
        keys.values(),
        ["label"] * len(keys),  # matplotlib would drop a real one that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=math.ceil(len(keys) / _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
    )
    for text, label in zip(legend.get_texts(), keys, strict=True):
        text.set(text=label, **_AS_TYPED)
