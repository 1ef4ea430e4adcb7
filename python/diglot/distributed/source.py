"""Partitions as the `Source` that models train on. Each pass encodes them afresh, and keeps nothing."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from ..core.data import BLOCK_CELLS, Data, Statistic
from ..core.filtering import Subset
from ..core.model import Model
from ..core.schema import Schema
from ..core.validation import check_inputs
from ..formula.design import Design
from ..formula.encode import encode_block
from ..formula.layout import check_rows
from ..formula.plan import EncodingPlan, FrameSummary, ModelFrame
from ..messages import DiglotError, counted
from ..numeric.arrays import Indices, Mask
from ..numeric.threads import spans
from ..tables.columns import Times
from ..tables.frames import Frame
from .filtering import filtered
from .parquet import pooled
from .partitions import RESPONSE, Partitioned


@dataclass(frozen=True)
class Variables:
    """Where a plan finds its values in a partition."""

    plan: EncodingPlan
    weights: str | None
    offset: str | None

    def read(self, frame: Frame) -> ModelFrame:
        weights, offset = (frame.numbers(name) if name else None for name in (self.weights, self.offset))
        y = frame[RESPONSE] if RESPONSE in frame.names else None
        return self.plan.read(frame, weights, offset, y.values if isinstance(y, Times) else y)


@dataclass(frozen=True)
class Encoder:
    """All that a worker needs to turn a partition into blocks of training rows."""

    model: Model
    variables: Variables
    design: Design
    encoded: Schema  # with the response as the data has it
    schema: Schema  # with the response as the model wants it

    def blocks(self, values: ModelFrame) -> Iterator[tuple[Data, Indices | range]]:
        """Encode the usable rows a block at a time, with their positions. Factors can make X very wide."""
        width = len(self.schema.columns) + 1
        count = max(round(values.rows / max(BLOCK_CELLS // width, 4 * width)), 1)
        for rows in spans(values.rows, values.rows // count + 1):
            block = values.take(rows)
            data = encode_block(self.variables.plan, self.design, self.encoded, block, pooled)
            try:
                check_inputs(self.model, data)
                data.missing_rows()  # refuses infinite values
            except DiglotError as error:
                raise DiglotError(f"In one part of the data: {error}") from None
            if len(data):
                kept = None if block.dropped is None else rows.start + np.flatnonzero(~block.dropped)
                yield data.relabelled(self.schema), range(rows.start, rows.stop) if kept is None else kept

    def __call__(self, frame: Frame) -> Iterator[tuple[Data, Indices | range]]:
        return self.blocks(self.variables.read(frame))


class PartitionedSource:
    """A `Source` of partitions. It counts the rows during a model's own passes, which saves one."""

    def __init__(
        self, table: Partitioned, encoder: Encoder, survey: FrameSummary | None, complete: bool
    ) -> None:
        self.table, self.encoder, self.schema = table, encoder, encoder.schema
        self.complete = complete  # whether a missing value is an error
        self.survey: FrameSummary | None = None
        if survey is not None:
            self._check_counts(survey)

    def reduce(
        self, statistic: Callable[[Data], Statistic], merge: Callable[[Statistic, Statistic], Statistic]
    ) -> Statistic:
        of_partition = partial(_of_partition, self.encoder, statistic, merge)
        survey, found = self.table.reduce(of_partition, partial(_merged, merge))
        if self.survey is None:
            check_rows(self.encoder.variables.plan, survey)
        self._check_counts(survey)
        return found[0]

    def stream(self) -> Iterator[Data]:
        of_partition = partial(_of_partition, self.encoder, lambda block: [block], operator.add)
        for _, found in self.table.stream(of_partition):
            for blocks in found:
                yield from blocks

    @property
    def n_rows(self) -> int:
        assert self.survey is not None
        return self.survey.rows

    @property
    def most_rows(self) -> int | None:
        return self.n_rows if self.survey else len(self.table.files) if self.table.files else None

    def filter(self, keep: Callable[[Data], Mask] | None) -> Subset:
        return filtered(self.table, self.encoder, self.schema, keep, self.n_rows)

    def _check_counts(self, survey: FrameSummary) -> None:
        if self.complete and survey.dropped:
            rows = counted(survey.dropped, "row")
            raise DiglotError(f"There are missing values in {rows}, and the fit was told to fail at any.")
        if self.survey is not None and self.survey.rows != survey.rows:
            raise DiglotError(
                f"The data changed during the fit, from {counted(self.survey.rows, 'row')} to "
                f"{survey.rows:,}. It is read more than once, so it must give the same rows each time."
            )
        self.survey = survey


def _of_partition(
    encoder: Encoder, statistic: Callable[[Data], Any], merge: Callable[[Any, Any], Any], frame: Frame
) -> tuple[FrameSummary, list[Any]]:
    """Count a partition's rows, and compute its statistic: in a list, which is empty if no row is usable."""
    values = encoder.variables.read(frame)
    survey = encoder.variables.plan.count(frame, values)
    found = (statistic(data) for data, _ in encoder.blocks(values))
    return survey, [reduce(merge, found)] if survey.rows else []


def _merged(
    merge: Callable[[Any, Any], Any],
    one: tuple[FrameSummary, list[Any]],
    other: tuple[FrameSummary, list[Any]],
) -> tuple[FrameSummary, list[Any]]:
    found = one[1] + other[1]
    return one[0] + other[0], [merge(*found)] if len(found) == 2 else found
