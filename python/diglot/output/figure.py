"""A plot as plain data. Models say what to draw; matplotlib and R's graphics each draw it.

A layer's `colour` is a position in PALETTE (which repeats) or a "#rrggbb" string. A layer with a
`label` is in its panel's legend. Fields with `init=False` are worked out here, so that both
languages show the same colours, ranges and layout.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ..numeric.arrays import Indices, Matrix, Vector
from .values import PerRow

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#f0e442", "#882255", "#332288", "#999933", "#666666", "#44aa99",
)  # fmt: skip
BLACK, GREY = "#000000", "#999999"
# Continuous scales pass through these. Lightness rises along the first, and peaks midway along the second.
_SEQUENTIAL = ("#332288", "#0072b2", "#009e73", "#f0e442")
_DIVERGING = ("#0072b2", "#eeeeee", "#d55e00")
_SHADES = 65

LineStyle = Literal["solid", "dashed", "dotted"]
Marker = Literal["dot", "ring", "cross"]
Axis = Literal["x", "y"]


def _ink(colour: int | str) -> str:
    return colour if isinstance(colour, str) else PALETTE[colour % len(PALETTE)]


def _pale(colour: int | str) -> str:
    """Mixed with white rather than made transparent, which not every R device can draw."""
    return "#" + bytes(255 - (255 - channel) // 4 for channel in bytes.fromhex(_ink(colour)[1:])).hex()


def _derive(frozen: object, **values: object) -> None:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


@dataclass(frozen=True)
class ColourScale:
    """Colours for the numbers from `low` to `high`. A panel shows the key of the first among its layers."""

    low: float
    high: float
    label: str = ""
    diverging: bool = False
    shades: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        stops = [list(bytes.fromhex(ink[1:])) for ink in (_DIVERGING if self.diverging else _SEQUENTIAL)]
        places = np.linspace(0, len(stops) - 1, _SHADES)
        channels = [np.interp(places, range(len(stops)), channel) for channel in np.transpose(stops)]
        mixed = np.column_stack(channels).round().astype(np.uint8)
        _derive(self, shades=tuple("#" + shade.tobytes().hex() for shade in mixed))

    @classmethod
    def spanning(cls, values: Vector, label: str = "", diverging: bool = False) -> "ColourScale":
        """The scale that holds the finite values. A diverging one is centred on zero."""
        return cls(*padded_range(np.append(values, -values) if diverging else values, 0), label, diverging)

    def codes(self, values: Vector) -> Indices:
        """Each value's position in `shades`; -1 if it is missing. One beyond an end gets that end's."""
        places = ((values - self.low) / (self.high - self.low) * _SHADES).clip(0, _SHADES - 1)
        return np.nan_to_num(places, nan=-1).astype(np.intp)


@dataclass(frozen=True, kw_only=True)
class Layer:
    colour: int | str = 0
    label: str = ""
    scale: ColourScale | None = None  # for a layer with `values`; by default, one that spans them
    ink: str = field(init=False)
    pale: str = field(init=False)

    def __post_init__(self) -> None:
        _derive(self, ink=_ink(self.colour), pale=_pale(self.colour))

    def extent(self, axis: Axis) -> Any:
        """The values that the panel must show along `axis`."""
        return getattr(self, axis)

    def _scale_for(self, values: Vector) -> ColourScale:
        scale = self.scale or ColourScale.spanning(values)
        _derive(self, scale=scale)
        return scale


@dataclass(frozen=True)
class Points(Layer):
    """Markers. With `values`, each has its value's colour on the layer's `scale`, or grey if it has none."""

    x: Vector
    y: Vector
    marker: Marker = "dot"
    size: float = 1.0
    values: Vector | None = None
    inks: tuple[str, ...] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.values is not None:
            scale = self._scale_for(self.values)
            shades = (*scale.shades, GREY)
            _derive(self, inks=tuple(shades[code] for code in scale.codes(self.values)))


@dataclass(frozen=True)
class Line(Layer):
    """A path through the points. NaN lifts the pen."""

    x: Vector
    y: Vector
    style: LineStyle = "solid"


@dataclass(frozen=True)
class Segments(Layer):
    """Straight lines, each from (x, y) to (x_end, y_end), where `arrows` puts an arrowhead."""

    x: Vector
    y: Vector
    x_end: Vector
    y_end: Vector
    style: LineStyle = "solid"
    arrows: bool = False

    def extent(self, axis: Axis) -> Any:
        return [self.x, self.x_end] if axis == "x" else [self.y, self.y_end]


@dataclass(frozen=True)
class Rule(Layer):
    """A straight line across the whole panel, where `axis` equals `at`."""

    axis: Axis
    at: float
    style: LineStyle = "dotted"

    def extent(self, axis: Axis) -> Any:
        return [self.at] if axis == self.axis else []


@dataclass(frozen=True)
class Band(Layer):
    """A pale area between two curves. It lies under the panel's other layers if it comes first."""

    x: Vector
    lower: Vector
    upper: Vector

    def extent(self, axis: Axis) -> Any:
        return self.x if axis == "x" else [self.lower, self.upper]


@dataclass(frozen=True)
class Bars(Layer):
    """Horizontal bars, the first at the top. Their names take the place of the y axis.

    A bar runs from its `start`, by default 0, and leftwards if its length is negative.
    """

    names: Sequence[str]
    lengths: Vector
    start: Vector | float = 0.0
    colours: Sequence[int | str] | None = None  # one for each bar
    inks: tuple[str, ...] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.colours is not None:
            _derive(self, inks=tuple(map(_ink, self.colours)))

    def extent(self, axis: Axis) -> Any:
        return np.append(self.start + self.lengths, self.start) if axis == "x" else []


@dataclass(frozen=True)
class Text(Layer):
    """Text, which may span lines. `boxed` sets it in black on a pale box of the colour.

    At size 1 it is 9 points high, in a figure that has the room its own `size` asks for.
    """

    x: Vector
    y: Vector
    text: Sequence[str]
    boxed: bool = False
    size: float = 1.0
    align: Literal["left", "centre", "right"] = "centre"  # the part of the text that is at x
    vertical_align: Literal["bottom", "centre", "top"] = "centre"
    # The rows that are labelled, in order, the others being omitted. Their names then replace `text`.
    rows: PerRow | None = None


@dataclass(frozen=True)
class Regions(Layer):
    """A grid of cells, each in a pale shade of PALETTE[codes[i, j]], centred on (x[i], y[j]). -1 is blank."""

    x: Vector
    y: Vector
    codes: Indices
    x_edges: Vector = field(init=False)
    y_edges: Vector = field(init=False)
    shades: tuple[str, ...] = field(init=False)  # by code

    def __post_init__(self) -> None:
        super().__post_init__()
        shades = tuple(_pale(code) for code in range(int(self.codes.max(initial=0)) + 1))
        _derive(self, x_edges=_edges(self.x), y_edges=_edges(self.y), shades=shades)

    def extent(self, axis: Axis) -> Any:
        return self.x_edges if axis == "x" else self.y_edges


@dataclass(frozen=True)
class Image(Layer):
    """Cells, each in the colour of values[i, j] on `scale`, centred on (x[i], y[j]). NaN is blank."""

    x: Vector
    y: Vector
    values: Matrix
    codes: Indices = field(init=False)
    x_edges: Vector = field(init=False)
    y_edges: Vector = field(init=False)
    shades: tuple[str, ...] = field(init=False)  # by code

    def __post_init__(self) -> None:
        super().__post_init__()
        scale = self._scale_for(self.values)
        _derive(self, codes=scale.codes(self.values), shades=scale.shades)
        _derive(self, x_edges=_edges(self.x), y_edges=_edges(self.y))

    def extent(self, axis: Axis) -> Any:
        return self.x_edges if axis == "x" else self.y_edges


def _edges(centres: Vector) -> Vector:
    half = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.concatenate([centres[:1] - half[0], centres[:-1] + half, centres[-1:] + half[-1]])


@dataclass(frozen=True)
class Contours(Layer):
    """Curves along which z[i, j], the height at (x[i], y[j]), equals each of `levels`."""

    x: Vector
    y: Vector
    z: Matrix
    levels: Vector
    style: LineStyle = "solid"


@dataclass(frozen=True)
class Panel:
    """Layers, drawn in order. Without limits it shows just its Regions or Image, or else all its layers."""

    layers: Sequence[Layer]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    axes: bool = True  # False for a diagram, such as a tree
    x_names: Sequence[str] | None = None  # for the ticks at 0, 1, 2, ...; empty for an axis with no ticks
    y_names: Sequence[str] | None = None
    y_rows: PerRow | None = None  # each row's tick, for a panel whose `y_names` are to be the rows' own
    most_ticks: int = 30  # that are named on an axis
    equal_aspect: bool = False  # a unit is as long across as up
    x_step: int = field(init=False, default=1)  # of many names, only one in this many gets a tick
    y_step: int = field(init=False, default=1)
    x_whole: bool = field(init=False, default=False)  # whether the axis counts, and so has no tick at 2.5
    y_whole: bool = field(init=False, default=False)
    x_range: tuple[float, float] = field(init=False)
    y_range: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        x_range = self.x_limits or self._span("x", self.log_x)
        _derive(self, x_range=x_range, y_range=self.y_limits or self._span("y", self.log_y))
        for layer in self.layers:
            if isinstance(layer, Bars):
                _derive(self, y_names=tuple(layer.names), y_range=(len(layer.names) - 0.4, -0.6))
        _derive(self, x_step=self._tick_step(self.x_names), y_step=self._tick_step(self.y_names))
        _derive(self, x_whole=self._is_whole("x"), y_whole=self._is_whole("y"))

    def _is_whole(self, axis: Axis) -> bool:
        extents = (layer.extent(axis) for layer in self.layers)
        return all(np.array_equal(each, np.round(each), equal_nan=True) for each in extents)

    def _tick_step(self, names: Sequence[str] | None) -> int:
        return max(1, math.ceil(len(names or ()) / self.most_ticks))

    def _span(self, axis: Axis, log: bool) -> tuple[float, float]:
        regions = [layer for layer in self.layers if isinstance(layer, Regions | Image)]
        values = np.concatenate([[], *(np.ravel(layer.extent(axis)) for layer in regions or self.layers)])
        low, high = padded_range(np.log(values[values > 0]) if log else values, 0 if regions else 0.04)
        return (math.exp(max(low, -700)), math.exp(min(high, 700))) if log else (low, high)


def padded_range(values: Vector, padding: float) -> tuple[float, float]:
    """The range of the finite values, widened at each end by a share of it. It is never empty."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    flat = high - low <= 1e-13 * abs(high)  # neither language can put ticks on a narrower range
    margin = (0.1 * abs(high) or 1.0) if flat else padding * (high - low)
    return low - margin, high + margin


@dataclass(frozen=True)
class Figure:
    panels: Sequence[Panel]
    size: tuple[float, float] | None = None  # inches, where the content needs room and the device can give it
    stacked: bool = False  # one panel above another, as suits a shared axis of time
    rows: int = field(init=False)
    columns: int = field(init=False)

    def __post_init__(self) -> None:
        columns = 1 if self.stacked else math.ceil(math.sqrt(len(self.panels)))
        _derive(self, rows=math.ceil(len(self.panels) / columns), columns=columns)

    def with_row_names(self, place: Callable[[PerRow], tuple[Any, Any]]) -> "Figure":
        """Label rows by the user's names. `place` gives a result's values, NaN in gaps, and their names."""

        def named(layer: Layer) -> Layer:
            if not isinstance(layer, Text) or layer.rows is None:
                return layer
            values, names = place(layer.rows)
            return replace(layer, text=[str(name) for name in names[~np.isnan(values)]], rows=None)

        def ticked(panel: Panel) -> Panel:
            ticks, names = (None, None) if panel.y_rows is None else place(panel.y_rows)
            if ticks is None or names is None:
                return panel
            return replace(panel, y_names=[str(names[row]) for row in ticks.argsort() if ticks[row] >= 0])

        panels = [replace(ticked(panel), layers=[*map(named, panel.layers)]) for panel in self.panels]
        return replace(self, panels=panels)
