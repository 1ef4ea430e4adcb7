"""What itemsets and rules have in common: a table, of which users keep some rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.objects import Object, public
from ...core.options import require_range
from ...messages import DiglotError, counted
from ...numeric.arrays import Indices, Vector
from ...output.report import Report, grid
from ...output.values import Table

_MOST_PRINTED = 10


@dataclass(frozen=True, kw_only=True)
class Listing(Object):
    names: tuple[str, ...]  # of the items
    baskets: int

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def take(self, rows: Indices) -> Self: ...

    @public(listed=False)
    def where(self, kept: Vector) -> Self:
        """Keep the rows of `table` at which `kept` is not zero, for R's `subset` and `tail`."""
        if kept.shape != (self.size,):
            raise DiglotError(f"The condition needs a value for each of the {self.size:,} rows of `table`.")
        return self.take(np.flatnonzero(kept))

    @public
    def head(self, n: int = _MOST_PRINTED) -> Self:
        """Those in the first `n` rows of `table`."""
        require_range("n", n, at_least=0)
        return self.take(np.arange(min(n, self.size)))

    def report(self, count: str) -> Report:
        """Lay out the start of the table, under a heading with this `count` of its rows."""
        first = grid(f"The first {_MOST_PRINTED}:" * (self.size > _MOST_PRINTED), self.head().table)
        heading = f"{self.title}: {count}, in {counted(self.baskets, 'basket')}"
        return Report([heading, first] if self.size else [heading], self.statistics())
