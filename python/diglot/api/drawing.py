"""Drawing a Figure with matplotlib. R/drawing.R draws the same description in base graphics."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..messages import DiglotError, counted
from ..output.figure import (
    BLACK,
    Band,
    Bars,
    ColourScale,
    Contours,
    Figure,
    Image,
    Layer,
    Line,
    Panel,
    Points,
    Regions,
    Rule,
    Segments,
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
    canvas = targets[0].figure.figure  # the second step leads out of a subfigure
    vars(canvas)["_repr_mimebundle_"] = partial(_show_once, canvas)
    return canvas


def _show_once(canvas: "matplotlib.figure.Figure", **_: Any) -> None:
    """Close a figure that a notebook is showing as a cell's value, or pyplot would show it again."""
    from matplotlib import pyplot

    if pyplot.get_backend().endswith("inline"):
        pyplot.close(canvas)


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
    _set_ticks(axes.xaxis, panel.log_x, panel.x_whole)
    _set_ticks(axes.yaxis, panel.log_y, panel.y_whole)
    axes.set_title(panel.title, fontsize="medium", **_AS_TYPED)
    axes.set_xlabel(panel.x_label, **_AS_TYPED)
    axes.set_ylabel(panel.y_label, **_AS_TYPED)
    if panel.x_names is not None:
        upright = sum(len(name) + 2 for name in panel.x_names) > 50
        _name_ticks(axes.xaxis, panel.x_names, panel.x_step, rotation=90 * upright)
    if panel.y_names is not None:
        _name_ticks(axes.yaxis, panel.y_names, panel.y_step)
    if panel.equal_aspect:
        axes.set_aspect("equal")
    if not panel.axes:
        axes.set_axis_off()
    labelled = {layer.label: key for layer, key in zip(panel.layers, keys, strict=True) if layer.label}
    scale = next((layer.scale for layer in panel.layers if layer.scale), None)
    _draw_legend(axes, labelled, 1.25 if scale else 1)
    if scale:
        _draw_colour_key(axes, scale)


def _name_ticks(axis: Any, names: Sequence[str], step: int, **style: Any) -> None:
    if len(names) > 20:
        style["fontsize"] = 6
    axis.set_ticks(range(0, len(names), step), names[::step], **style, **_AS_TYPED)


def _set_ticks(axis: Any, log: bool, whole: bool) -> None:
    """As R places them: 1, 2, 5 on a short log axis, and no "2.5" along a count of steps."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    if log and high < 1e3 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if high > 5 * low else ticker.MaxNLocator(6))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())
    elif not log:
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
            inks = np.array(layer.inks or [layer.ink] * len(layer.x))
            for shade in dict.fromkeys(inks):  # in order, so that later points lie on top
                x, y = np.asarray(layer.x)[inks == shade], np.asarray(layer.y)[inks == shade]
                axes.plot(x, y, linestyle="none", **marker, color=shade, zorder=1)
            return Line2D([], [], linestyle="none", **_MARKERS[layer.marker], **ink)
        case Line():
            return axes.plot(layer.x, layer.y, linestyle=layer.style, linewidth=1.3, **ink)[0]
        case Segments():
            _draw_segments(axes, layer)
            return Line2D([], [], linestyle=layer.style, **ink)
        case Rule():
            rule = axes.axvline if layer.axis == "x" else axes.axhline
            return rule(layer.at, linestyle=layer.style, linewidth=1.3, **ink)
        case Band():
            return axes.fill_between(
                layer.x, layer.lower, layer.upper, color=layer.pale, linewidth=0, zorder=1
            )
        case Bars():
            ink["color"] = layer.inks or layer.ink
            return axes.barh(range(len(layer.names)), layer.lengths, 0.7, layer.start, **ink)
        case Contours():
            heights = layer.z[np.isfinite(layer.z)]
            levels = [at for at in np.unique(layer.levels) if (heights < at).any() and (heights > at).any()]
            if levels:
                pen: dict[str, Any] = {"colors": layer.ink, "linestyles": layer.style, "linewidths": 1.0}
                axes.contour(layer.x, layer.y, layer.z.T, levels, zorder=1, **pen)
            return Line2D([], [], linestyle=layer.style, **ink)
        case Regions() | Image():
            codes, shades = np.ma.masked_less(layer.codes.T, 0), ListedColormap(layer.shades)
            scale: dict[str, Any] = {"cmap": shades, "vmin": -0.5, "vmax": shades.N - 0.5}
            axes.pcolormesh(layer.x_edges, layer.y_edges, codes, rasterized=True, zorder=1, **scale)
        case Text():
            _draw_text(axes, layer, 9 * layer.size * text_scale)
    return Patch(color=layer.pale)


def _draw_segments(axes: "Axes", layer: Segments) -> None:
    from matplotlib.collections import LineCollection

    ends = np.column_stack([layer.x, layer.y, layer.x_end, layer.y_end]).reshape(-1, 2, 2)
    pen: dict[str, Any] = {"color": layer.ink, "linestyle": layer.style, "linewidth": 1.3}
    if layer.arrows:
        for start, end in ends:
            arrow = {"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0, **pen}
            axes.annotate("", end, start, arrowprops=arrow, zorder=1)
    else:
        axes.add_collection(LineCollection(list(ends), zorder=1, **pen), autolim=False)


def _draw_text(axes: "Axes", layer: Text, points: float) -> None:
    across, up = (side.replace("centre", "center") for side in (layer.align, layer.vertical_align))
    style = {"ha": across, "va": up, "fontsize": points, "color": layer.ink, "zorder": 1, **_AS_TYPED}
    if layer.boxed:
        box = {"boxstyle": "round,pad=0.3", "facecolor": layer.pale, "edgecolor": layer.ink, "linewidth": 0.8}
        style |= {"color": BLACK, "bbox": box}
    for x, y, text in zip(layer.x, layer.y, layer.text, strict=True):
        axes.text(x, y, text, **style)


def _draw_colour_key(axes: "Axes", scale: ColourScale) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    colours = ScalarMappable(Normalize(scale.low, scale.high), ListedColormap(scale.shades))
    key = axes.figure.colorbar(colours, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    key.set_label(scale.label, **_AS_TYPED)


def _draw_legend(axes: "Axes", keys: dict[str, Any], left: float) -> None:
    """Draw the legend to the right of the panel, where it can cover nothing."""
    if not keys:
        return
    legend = axes.legend(
        keys.values(),
        ["label"] * len(keys),  # matplotlib would drop a real one that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(left, 1),
        ncols=math.ceil(len(keys) / _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
    )
    for text, label in zip(legend.get_texts(), keys, strict=True):
        text.set(text=label, **_AS_TYPED)
