"""Printouts. A model lays one out once; it then reads the same in Python, in R and in a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from ..numeric.arrays import Vector
from .numbers import format_number, format_numbers, format_p_values, significance_stars
from .values import Labels, Named, Table

LINE_WIDTH = 80
STARS_LEGEND = "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


@dataclass(frozen=True)
class Grid:
    """A table of formatted cells, stored by column."""

    title: str
    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    rows: Sequence[str] | None = None
    footer: str = ""

    def text(self) -> str:
        """Columns that do not fit the line continue below, as in R."""
        names = ["", *(self.rows or [""] * max(map(len, self.columns), default=0))]
        widest = max(map(len, names))
        margin = [name.ljust(widest) for name in names]
        lines, part = [self.title], margin
        for heading, cells in zip(self.header, self.columns, strict=True):
            width = max(map(len, [heading, *cells]))
            if heading and part is not margin and len(part[0]) + 1 + width > LINE_WIDTH:
                lines += part
                part = margin
            part = [f"{line} {cell:>{width}}" for line, cell in zip(part, [heading, *cells], strict=True)]
        return "\n".join(line.rstrip() for line in [*lines, *part, self.footer]).strip("\n")

    def html(self) -> str:
        def cells(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = [
            f"<tr>{cells('th', [self.rows[index]] if self.rows else [])}{cells('td', row)}</tr>"
            for index, row in enumerate(zip(*self.columns, strict=True))
        ]
        header = cells("th", ["", *self.header] if self.rows else self.header)
        return (
            f"<table><caption>{escape(self.title)}</caption><thead><tr>{header}</tr></thead>"
            f"<tbody>{''.join(rows)}</tbody></table>{_paragraph(self.footer)}"
        )


@dataclass(frozen=True)
class Report:
    """Paragraphs and tables to print, and the numbers behind them.

    Users reach `values` as attributes in Python (`r_squared`) and as list elements in R (`r.squared`).
    """

    blocks: Sequence[str | Grid]
    values: dict[str, Any] = field(default_factory=dict)

    def text(self) -> str:
        return "\n\n".join(block if isinstance(block, str) else block.text() for block in self.blocks)

    def html(self) -> str:
        return "".join(_paragraph(block) if isinstance(block, str) else block.html() for block in self.blocks)


def _paragraph(text: str) -> str:
    return f"<pre>{escape(text)}</pre>" if text else ""


def grid(title: str, value: Named | Table, digits: int = 4) -> Grid:
    """A named vector across the page, or a matrix or table with each column in its own notation."""
    if isinstance(value, Table):
        return Grid(
            title, list(value.columns), [_cells(c, digits) for c in value.columns.values()], value.rows
        )
    if value.values.ndim == 1:
        return Grid(title, value.rows or [], [[cell] for cell in _cells(value.values, digits)])
    return Grid(title, value.columns or [], [_cells(column, digits) for column in value.values.T], value.rows)


def _cells(column: Any, digits: int) -> list[str]:
    if isinstance(column, Labels):
        return [column.classes.names[code] if code >= 0 else "NA" for code in column.codes]
    array = np.asarray(column)
    return format_numbers(array, digits) if array.dtype.kind == "f" else [str(cell) for cell in column]


def quantile_grid(title: str, quantiles: Vector) -> Grid:
    """The five-number summary of residuals, rounded on the scale of the largest."""
    largest = np.abs(quantiles).max()
    decimals = max(round(5 - math.log10(largest)), 0) if 1e-300 < largest < math.inf else 0
    rounded = np.round(quantiles, decimals)
    return grid(title, Named(rounded, ("Min", "1Q", "Median", "3Q", "Max")))


def coefficient_grid(title: str, table: Named) -> Grid:
    """Estimates, standard errors, test statistics and p-values, with R's digits and stars."""
    estimate, error, statistic, p = table.values.T
    both = np.concatenate([estimate, error])
    sizes = np.abs(both[np.isfinite(both) & (both != 0)])
    decimals = max(3 - math.floor(math.log10(sizes.min())), 1) if sizes.size else 1
    shared = format_numbers([round(float(value), decimals) for value in both], 4)
    columns = [shared[: len(p)], shared[len(p) :], format_numbers(np.round(statistic, 3), 4)]
    header, columns = list(table.columns or []), [*columns, format_p_values(p)]
    if not (p <= 0.1).any():
        return Grid(title, header, columns, table.rows)
    stars = [significance_stars(value) for value in p]
    return Grid(title, [*header, ""], [*columns, stars], table.rows, STARS_LEGEND)


def facts(**values: float | str) -> str:
    """Lines of "Name: value", from names written with underscores."""
    return "\n".join(
        f"{name.replace('_', ' ').capitalize()}: {format_number(v, 4) if isinstance(v, float) else v}"
        for name, v in values.items()
    )
