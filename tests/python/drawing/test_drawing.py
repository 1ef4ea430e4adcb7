import io
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

import diglot as dg
from diglot.api.drawing import draw
from diglot.output.figure import Band, Bars, Contours, Figure, Line, Panel, Points, Regions, Rule, Text

X = np.array([1.0, 2.0, 3.0])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def rendered(*panels):
    figure = draw(Figure(panels))
    figure.savefig(io.BytesIO(), format="png")
    return figure


def test_a_region_has_its_shade_at_its_place():
    regions = Regions(X, X[:2], np.array([[0, 1], [13, -1], [2, 2]]))
    figure = rendered(Panel([regions]))
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1]

    def colour(x, y):
        column, row = figure.axes[0].transData.transform((x, y)).astype(int)
        return "#" + bytes(pixels[row, column, :3]).hex()

    assert [colour(1, 1), colour(1, 2), colour(3, 1)] == list(regions.shades[:3])
    assert [colour(2, 1), colour(2, 2)] == [regions.shades[1], "#ffffff"]


def test_names_are_shown_as_typed():
    name = r"_cost $\notacommand{$"
    layers = [Points(X, X, label=name), Text(X[:1], X[:1], [name], boxed=True)]
    figure = rendered(Panel(layers, name, name, name, x_names=[name]), Panel([Bars([name], X[:1])]))

    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [name]
    assert [text.get_text() for text in figure.axes[1].get_yticklabels()] == [name]


def test_the_legend_covers_no_panel_and_stays_on_the_page():
    layers = [
        Band(X, X - 1, X + 1, label="band"),
        Rule("y", 2, label="rule"),
        Contours(X, X, np.outer(X, X), np.array([4.0, 99.0]), label="contour"),
        *(Line(X, X + i, colour=i, label=f"line number {i}") for i in range(20)),
    ]
    figure = rendered(Panel(layers), Panel([Points(X, X)], y_label="y"))
    legend = figure.axes[0].get_legend()
    box = legend.get_window_extent()

    assert len(legend.get_texts()) == 23
    assert not any(box.overlaps(axes.bbox) for axes in figure.axes)
    assert all(figure.bbox.contains(*corner) for corner in box.corners())


@given(st.lists(st.floats(-1e100, 1e100) | st.just(np.nan) | st.just(np.inf)), st.booleans())
def test_a_range_is_never_empty_and_holds_all_that_can_be_shown(values, log):
    x = np.array(values, dtype=float)
    low, high = Panel([Points(x, x)], log_x=log).x_range
    shown = x[np.isfinite(x) & ((x > 1e-300) | (not log))]

    assert low < high
    assert ((low <= shown) & (shown <= high)).all()


def test_counts_get_whole_ticks_and_a_short_log_axis_plain_ones():
    (axes,) = rendered(Panel([Line(X, np.array([0.15, 0.7, 2.5]))], log_y=True)).axes
    low, high = axes.get_ylim()

    assert all(tick == round(tick) for tick in axes.get_xticks())
    shown = [label.get_text() for label in axes.get_yticklabels() if low <= label.get_position()[1] <= high]
    assert shown == ["0.2", "0.5", "1", "2"]


def test_it_draws_on_the_users_axes():
    own, axes = pyplot.subplots(1, 2)
    figure = Figure([Panel([Line(X, X)], "across")])

    assert draw(figure, axes[1]) is own
    assert [each.get_xlabel() for each in axes] == ["", "across"]
    with pytest.raises(dg.DiglotError, match="1 panel, so it needs as many axes"):
        draw(figure, axes)


def test_without_matplotlib_the_error_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        draw(Figure([Panel([])]))
