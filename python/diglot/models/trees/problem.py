"""What a tree is grown from: its settings, and the training rows with their priors and losses worked in."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Indices, Matrix, Vector
from ..data import Data, Schema
from .columns import MISSING, sorted_columns
from .nodes import MOST_BRANCHES

_LARGEST_RESPONSE = 1e100  # squares of sums must stay finite
_MOST_LEVEL_CLASS_PAIRS = 1 << 24


@dataclass(frozen=True)
class Growth:
    """A tree's options with every default filled in."""

    id3: bool
    entropy: bool
    cp: float
    min_split: int
    min_bucket: int
    max_depth: int
    max_surrogate: int


def is_logical(schema: Schema, column: int) -> bool:
    levels = schema.levels_of(column)
    return levels is not None and levels.kind == "plain" and all(isinstance(v, bool) for v in levels.values)


class Problem:
    """Training rows, all of positive weight. Weights are held in a `unit` that brings the largest near 1."""

    def __init__(self, data: Data, growth: Growth, prior: Vector | None, loss: Matrix | None) -> None:
        self.schema, self.X, self.growth, self.loss = data.schema, data.X, growth, loss
        self.y = np.array(data.y, np.float64)
        self.classes = len(data.schema.classes or ())
        self.unit = 1.0 if data.weights is None else math.ldexp(1, math.frexp(data.weights.max())[1] - 1)
        self.weights = np.empty(0) if data.weights is None else data.weights / self.unit
        self.split_weights = self.weights
        # What a row of each class counts for, in risk and in the search for splits.
        self.risk_factor = self.split_factor = np.ones(self.classes)
        if prior is not None or loss is not None:
            totals = np.bincount(data.y, self.all_weights, self.classes)
            if prior is not None:
                self.risk_factor = prior * totals.sum() / np.where(totals > 0, totals, np.inf)
                self.risk_factor[totals == 0] = 1
            altered = self.risk_factor * (1 if loss is None else loss.sum(axis=1))
            self.split_factor = altered * totals.sum() / (altered @ totals)
            self.split_weights = self.all_weights * self.split_factor[data.y]
        self._check_sizes()
        self.entries = sorted_columns(self.X, self.level_counts > 0)
        self.incomplete = self.entries[:, -1] >> 32 == MISSING

    @cached_property
    def all_weights(self) -> Vector:
        """`weights`, which is empty when there are none, in full."""
        return self.weights if len(self.weights) else np.ones(len(self.y))

    @cached_property
    def level_counts(self) -> Indices:
        """How many levels each column has; 0 for one that is cut like a number."""
        counts = np.zeros(self.X.shape[1], np.intp)
        for column, levels in enumerate(self.schema.levels):
            if levels and (
                self.growth.id3 or not (levels.kind == "ordered" or is_logical(self.schema, column))
            ):
                counts[column] = len(levels)
        return counts

    @cached_property
    def root_risk(self) -> float:
        if self.classes:
            sums = np.bincount(self.y.astype(np.intp), self.all_weights, self.classes) * self.split_factor
            return float(self.outcomes(sums[None])[2][0])
        gaps = self.y - self.y[0]
        gaps -= (self.all_weights * gaps).sum() / self.all_weights.sum()
        return float((self.all_weights * gaps * gaps).sum())

    def outcomes(self, sums: Matrix) -> tuple[Matrix, Indices, Vector]:
        """Class probabilities, the class of least loss and that loss, from nodes' sums of split weights."""
        counts = sums * (self.risk_factor / self.split_factor)
        whole = counts.sum(axis=1, keepdims=True)
        expected = whole - counts if self.loss is None else counts @ self.loss
        risk = expected.min(axis=1)
        label = (expected <= risk[:, None] + 1e-12 * expected.max(axis=1, keepdims=True)).argmax(axis=1)
        return counts / np.where(whole > 0, whole, 1), label, risk

    def _check_sizes(self) -> None:
        if np.abs(self.y).max() > _LARGEST_RESPONSE:
            raise DiglotError(
                f"The response `{self.schema.response}` has values beyond {_LARGEST_RESPONSE:g}. Rescale it."
            )
        widest = int(self.level_counts.argmax())
        count, name = int(self.level_counts[widest]), self.schema.columns[widest]
        most = min(
            MOST_BRANCHES if self.growth.id3 else count, _MOST_LEVEL_CLASS_PAIRS // max(self.classes, 1)
        )
        if count > most:
            raise DiglotError(
                f"`{name}` has {count:,} levels, but this tree can split at most {most:,}. "
                "Merge its rare levels, or leave it out."
            )
