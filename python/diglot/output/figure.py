"""A plot as plain data. Models say what to draw; matplotlib and R's graphics each draw it.

A layer's `colour` is a position in PALETTE (which repeats) or a "#rrggbb" string. A layer with a
`label` is in its panel's legend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..numeric.arrays import Indices, Matrix, Vector

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#f0e442", "#882255", "#332288", "#999933", "#666666", "#44aa99",
)  # fmt: skip
BLACK, GREY = "#000000", "#999999"

LineStyle = Literal["solid", "dashed", "dotted"]


@dataclass(frozen=True, kw_only=True)
class Layer:
    colour: int | str = 0
    label: str = ""


@dataclass(frozen=True)
class Points(Layer):
    x: Vector
    y: Vector
    marker: Literal["dot", "ring", "cross"] = "dot"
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

    axis: Literal["x", "y"]
    at: float
    style: LineStyle = "dotted"


@dataclass(frozen=True)
class Band(Layer):
    """A pale area between two curves."""

    x: Vector
    lower: Vector
    upper: Vector


@dataclass(frozen=True)
class Bars(Layer):
    """Horizontal bars, the first at the top. Their names take the place of the y axis."""

    names: Sequence[str]
    lengths: Vector


@dataclass(frozen=True)
class Text(Layer):
    """Centred text, which may span lines. `boxed` sets it in black on a pale box of the colour."""

    x: Vector
    y: Vector
    text: Sequence[str]
    boxed: bool = False
    size: float = 1.0


@dataclass(frozen=True)
class Regions(Layer):
    """A grid of cells, each in a pale shade of PALETTE[codes[i, j]], centred on (x[i], y[j])."""

    x: Vector
    y: Vector
    codes: Indices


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
    layers: Sequence[Layer]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    axes: bool = True  # False for a diagram, such as a tree


@dataclass(frozen=True)
class Figure:
    panels: Sequence[Panel]
    size: tuple[float, float] | None = None  # inches, where the content needs room and the device can give it
