"""Mining itemsets at a support, within a limit on their number."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, get_args

import numpy as np

from ...core.options import require_range
from ...messages import DiglotError
from ...numeric.arrays import Indices, Mask
from ...numeric.threads import parallel, spans
from .baskets import Baskets
from .sets import Sets

MOST_ITEMSETS = 5_000_000
Target = Literal["frequent", "closed", "maximal"]
_STEP = 0.7  # by which a search for a support comes down


@dataclass(frozen=True)
class Mined:
    sets: Sets
    counts: Indices


def least_count(support: float, baskets: int) -> int:
    require_range("support", support, at_least=0, at_most=1)
    return max(math.ceil(support * baskets * (1 - 1e-14)), 1)  # 7 of 100 reach 0.07


class Miner:
    """Baskets, with the kind of itemset to find among their `usable` items."""

    def __init__(
        self, baskets: Baskets, target: Target, shortest: int, longest: int | None, usable: Mask | bool = True
    ) -> None:
        if not baskets.holds.shape[0]:
            raise DiglotError("There are no baskets.")
        require_range("min_length", shortest, at_least=1, below=2**31)
        require_range("max_length", longest, at_least=shortest, below=2**31)
        self.holds, self.target = baskets.holds, target
        self.shortest, self.longest = shortest, longest or 2**31
        self.item_counts = np.diff(baskets.holds.indptr) * usable

    def attempt(self, least: int, limit: int) -> Mined | None:
        """Find the itemsets in at least this many baskets, unless the search passes `limit` of them."""
        from .kernels import USUAL_LENGTH, eclat, unpack

        names = np.argsort(-self.item_counts, kind="stable")[: (self.item_counts >= least).sum()]
        by_item = self.holds[:, names]
        by_basket, allowance, spent = by_item.tocsr(), USUAL_LENGTH * limit, list[int]()
        given = by_basket.indptr, by_basket.indices, by_item.indptr, by_item.indices, names
        arrays: Any = [each.astype(np.int32, copy=False) for each in given]
        wanted = least, self.shortest, self.longest, get_args(Target).index(self.target)

        def search(own: slice) -> Indices:
            left = np.array([start := allowance - sum(spent)])
            found = eclat(*arrays, own.start, own.stop, *wanted, left)  # type: ignore[call-arg]
            spent.append(start - int(left[0]))
            return found

        # The rarest items go first, since too low a support shows soonest there.
        parts = parallel(search, spans(len(names), -(-len(names) // 128) or 1)[::-1])
        if sum(spent) > allowance:
            return None
        found = np.concatenate([np.zeros(0, np.int32), *parts])
        counts, starts = np.empty(len(found) // 3, np.int32), np.zeros(len(found) // 3 + 1, np.intp)
        count = unpack(found, counts, starts, items := np.empty(len(found), np.int32))
        return Mined(Sets(starts[: count + 1].copy(), items[: starts[count]].copy()), counts[:count].copy())

    def mine(self, least: int) -> Mined:
        return self.attempt(least, MOST_ITEMSETS) or self.refuse(least)

    def top(self, count: int, floor: int) -> Mined:
        """Lower the support until there are `count` itemsets. If that gives far more, go back halfway."""
        too_low, too_high = floor - 1, int(self.item_counts.max(initial=floor)) + 1
        while too_high - too_low > 1:
            least = max(int(too_high * _STEP), (too_low + too_high) // 2)
            found = self.attempt(least, min(100 * count + 10**5, MOST_ITEMSETS))
            if found is not None and len(found.counts) >= count:
                return found
            too_low, too_high = (least, too_high) if found is None else (too_low, least)
        return self.mine(max(too_low, floor))

    def refuse(self, least: int) -> NoReturn:
        """Say that a support is too low, and find one that is not."""
        fits, total = None, self.holds.shape[0]
        support = float(f"{self.item_counts.max() / total:.2g}")
        while (tried := least_count(support, total)) > least and self.attempt(tried, MOST_ITEMSETS // 10):
            fits, support = support, float(f"{support * _STEP:.2g}")
        advice = f"A `support` of {fits:g} would fit. Or give" if fits else "Give"
        raise DiglotError(
            f"At a support of {least / total:.3g} there are too many itemsets: the limit is "
            f"{MOST_ITEMSETS:,}. {advice} a lower `max_length`"
            + ', or ask `itemsets` for the "closed" ones' * (self.target == "frequent")
            + "."
        )
