"""Sources made from other sources. Rows in memory are changed once; others, block by block in each pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from ..numeric.arrays import Indices
from .data import Data, Source, Statistic, stacked
from .schema import Schema


@dataclass(frozen=True)
class _Mapped:
    source: Source
    change: Callable[[Data], Data]
    schema: Schema

    def reduce(
        self, statistic: Callable[[Data], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        change = self.change  # what goes to a worker must not hold the source
        return self.source.reduce(lambda block: statistic(change(block)), merge)

    def stream(self) -> Iterator[Data]:
        return map(self.change, self.source.stream())


def map_rows(data: Source, change: Callable[[Data], Data], schema: Schema | None = None) -> Source:
    """Apply `change`, which must treat each row on its own. If it changes the schema, give the new one."""
    return change(data) if isinstance(data, Data) else _Mapped(data, change, schema or data.schema)


def select_columns(data: Source, kept: Indices) -> Source:
    """Keep the columns of the coefficients at these increasing positions, which count the intercept."""
    own = data.schema
    if len(kept) == len(own.coefficients):
        return data
    columns = kept[kept >= own.intercept] - own.intercept
    names = tuple(own.columns[column] for column in columns)
    schema = Schema(names, len(columns) < len(kept), own.target)
    leading = not len(columns) or columns[-1] == len(columns) - 1  # then a view will do
    chosen = slice(len(columns)) if leading else columns
    return map_rows(data, lambda block: replace(block, schema=schema, X=block.X[:, chosen]), schema)


@runtime_checkable
class BoundedSource(Source, Protocol):
    @property
    def most_rows(self) -> int | None:
        """How many rows there are, or a little more, if that is known without a further pass."""


class Presampled:
    """A source whose first pass also gathers one row in `stride`, so that `subsample` need make none."""

    def __init__(self, source: Source, stride: int) -> None:
        self.source, self.schema, self.stride = source, source.schema, stride
        self.sample: Data | None = None

    def reduce(
        self, statistic: Callable[[Data], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        if self.sample is not None:
            return self.source.reduce(statistic, merge)
        draw = partial(_drawn, self.stride, 0)
        result, parts = self.source.reduce(
            lambda block: (statistic(block), draw(block)), lambda a, b: (merge(a[0], b[0]), a[1] + b[1])
        )
        self.sample = stacked(parts)
        return result

    def stream(self) -> Iterator[Data]:
        return self.source.stream()


def subsample(data: Source, stride: int, seed: int = 0) -> Data:
    """Gather about one row in `stride`. Uneven gaps keep it from beating with a pattern in the rows."""
    if isinstance(data, _Mapped):
        return data.change(subsample(data.source, stride, seed))
    if isinstance(data, Presampled) and data.sample and seed == 0 and 0.5 <= data.stride / stride <= 2:
        return data.sample
    return stacked(data.reduce(partial(_drawn, stride, seed), list.__add__))


def _drawn(stride: int, seed: int, block: Data) -> list[Data]:
    starts = np.arange(0, len(block), stride)
    rows = starts + np.random.default_rng(seed).integers(stride, size=len(starts))
    return [block.take(rows[rows < len(block)])]
