"""Frequent, closed and maximal itemsets."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...core.objects import public
from ...core.options import require_range
from ...messages import DiglotError
from ...numeric.arrays import Indices
from ...output.figure import Bars, Figure, Panel
from ...output.report import Report
from ...output.values import Table
from ...tags import stored
from .baskets import read_baskets
from .listing import Listing
from .mining import MOST_ITEMSETS, Miner, Target, least_count
from .sets import Sets, item_mask


def itemsets(
    baskets: Any,
    support: float | None = None,
    *,
    target: Target = "frequent",
    min_length: int = 1,
    max_length: int | None = None,
    top: int | None = None,
    basket: str | None = None,
    item: str | None = None,
) -> "Itemsets":
    """The sets of items that many baskets hold, from the most frequent, as R's arules finds them.

    baskets: A list of baskets, each a list of items; a logical or sparse matrix of baskets (rows) by items; a
        table of factors and truth values; or a long table, with a row for each basket and item.
    support: The least share of the baskets. By default 0.1, or with `top`, any.
    target: All the "frequent" sets; the "closed" ones, which any further item makes rarer; or the "maximal"
        ones, which any further item makes infrequent.
    min_length, max_length: Limits on the number of items in a set.
    top: Keep only this many, the most frequent.
    basket, item: The columns of a long table, unless they have these very names.
    """
    require_range("top", top, at_least=1, at_most=MOST_ITEMSETS)
    read = read_baskets(baskets, basket, item)
    miner, total = Miner(read, target, min_length, max_length), read.holds.shape[0]
    if top is not None and target == "maximal" and support is None:
        raise DiglotError('Which sets are "maximal" depends on the `support`, so give one beside `top`.')
    least = least_count((0.0 if top else 0.1) if support is None else support, total)
    found = miner.mine(least) if top is None or target == "maximal" else miner.top(top, least)
    every = Itemsets(target=target, names=read.names, baskets=total, sets=found.sets, counts=found.counts)
    return every.take(
        np.argsort(found.sets.lengths - (found.counts.astype(np.int64) << 31), stable=True)[:top]
    )


@stored("itemsets")
@dataclass(frozen=True, kw_only=True)
class Itemsets(Listing):
    """Sets of items, with the number of baskets that hold each.

    Attributes: table (items, support and count), size and baskets (their numbers), and target.
    """

    target: Target
    sets: Sets
    counts: Indices

    title = "Itemsets"
    exposed = ("table", "size", "baskets", "target")

    def validate(self) -> None:
        if not (
            self.sets.is_sound(len(self.names)) and self.counts.shape == (self.size,) and self.baskets > 0
        ):
            raise DiglotError("Its sets do not match its items and counts.")

    @property
    def size(self) -> int:
        return len(self.sets)

    @property
    def table(self) -> Table:
        """A row for each set, with arules' columns."""
        texts = self.sets.texts(self.names)
        return Table({"items": texts, "support": self.counts / self.baskets, "count": self.counts})

    def take(self, rows: Indices) -> "Itemsets":
        return replace(self, sets=self.sets.take(rows), counts=self.counts[rows])

    @public
    def sort(self, by: Literal["support", "length"] = "support", decreasing: bool = True) -> "Itemsets":
        """The sets in another order. Ties keep theirs."""
        values = self.counts if by == "support" else self.sets.lengths
        return self.take(np.argsort(-values if decreasing else values, stable=True))

    @public
    def subset(self, items: Any) -> "Itemsets":
        """The sets that hold all these items."""
        return self.take(np.flatnonzero(self.sets.holding(item_mask(self.names, items, "items"))))

    def describe(self) -> Report:
        return self.report(f"{self.size:,} {self.target}")

    def tidy(self) -> Table:
        """A row for each item of each set. Sets are numbered from 1."""
        rows = np.repeat(np.arange(self.size), self.sets.lengths)
        items, counts = np.array(self.names, object)[self.sets.items], self.counts[rows]
        return Table({"itemset": rows + 1, "item": items, "support": counts / self.baskets, "count": counts})

    def statistics(self) -> dict[str, Any]:
        return {"itemsets": self.size, "items": len(self.names), "nobs": self.baskets}

    @public
    def figure(self, n: int = 20) -> Figure:
        """Draw the support of the first `n` sets."""
        if not (shown := self.head(n)).size:
            raise DiglotError("There are no itemsets to draw.")
        return Figure(
            [Panel([Bars(list(shown.sets.texts(self.names)), shown.counts / self.baskets)], "Support")]
        )
