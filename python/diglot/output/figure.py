"""A plot as plain data. Models say what to draw; matplotlib and R's graphics each draw it.

A layer's `colour` is a position in PALETTE (which repeats) or a "#rrggbb" string. A layer with a
`label` is in its panel's legend. Fields with `init=False` are worked out here, so that both
languages show the same colours, ranges and layout.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..numeric.arrays import Indices, Matrix, Vector

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#f0e442", "#882255", "#332288", "#999933", "#666666", "#44aa99",
)  # fmt: skip
BLACK, GREY = "#000000", "#999999"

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


@dataclass(frozen=True, kw_only=True)
class Layer:
    colour: int | str = 0
    label: str = ""
    ink: str = field(init=False)
    pale: str = field(init=False)

    def __post_init__(self) -> None:
        _derive(self, ink=_ink(self.colour), pale=_pale(self.colour))

    def extent(self, axis: Axis) -> Any:
        """The values that the panel must show along `axis`."""
        return getattr(self, axis)


@dataclass(frozen=True)
class Points(Layer):
    x: Vector
    y: Vector
    marker: Marker = "dot"
    size: float = 1.0


@dataclass(frozen=True)
class Line(Layer):
    """A path through the points. NaN lifts the pen."""

    x: Vector
    y: Vector
    style: LineStyle = "solid"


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
    """Horizontal bars, the first at the top. Their names take the place of the y axis."""

    names: Sequence[str]
    lengths: Vector

    def extent(self, axis: Axis) -> Any:
        return np.append(self.lengths, 0) if axis == "x" else []


@dataclass(frozen=True)
class Text(Layer):
    """Centred text, which may span lines. `boxed` sets it in black on a pale box of the colour.

    At size 1 it is 9 points high, in a figure that has the room its own `size` asks for.
    """

    x: Vector
    y: Vector
    text: Sequence[str]
    boxed: bool = False
    size: float = 1.0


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
    """Layers, drawn in order. Without limits it shows its Regions exactly, or else all its layers."""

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
    x_range: tuple[float, float] = field(init=False)
    y_range: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        x_range = self.x_limits or self._span("x", self.log_x)
        _derive(self, x_range=x_range, y_range=self.y_limits or self._span("y", self.log_y))
        for layer in self.layers:
            if isinstance(layer, Bars):
                _derive(self, y_names=tuple(layer.names), y_range=(len(layer.names) - 0.4, -0.6))

    def _span(self, axis: Axis, log: bool) -> tuple[float, float]:
        regions = [layer for layer in self.layers if isinstance(layer, Regions)]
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
    rows: int = field(init=False)
    columns: int = field(init=False)

    def __post_init__(self) -> None:
        columns = math.ceil(math.sqrt(len(self.panels)))
        _derive(self, rows=math.ceil(len(self.panels) / columns), columns=columns)
