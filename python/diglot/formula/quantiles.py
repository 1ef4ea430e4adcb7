"""Exact quantiles of more values than fit in memory.

Each pass counts the values by 16 more of their leading bits, which narrows the search for each rank. It ends
once the values in question are few enough to gather: after one pass for a million, and after four at most.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..numeric.arrays import Array, Indices, Vector

MOST_GATHERED = 1 << 20
_BITS = 16
_SIGN = np.uint64(1 << 63)
Bucket = tuple[Indices, Array | None]  # its counts by the next bits, and its keys if they are few
Pass = Callable[[Callable[[Vector], Any], Callable[[Any, Any], Any]], Any]


def quantiles(one_pass: Pass, shares: Array) -> Array:
    """As np.nanquantile. `one_pass` merges a statistic of each piece of the values, as `reduce` does."""
    buckets = one_pass(partial(_buckets, [0], 0), _merged)
    places = np.asarray(shares) * (buckets[0][0].sum() - 1)
    ranks = np.array([np.floor(places), np.ceil(places)], dtype=np.int64)
    waiting, found = {int(rank): (0, int(rank)) for rank in ranks.flat}, {}  # to a prefix, and a rank within
    for known in range(0, 64, _BITS):
        if known and waiting:
            buckets = one_pass(
                partial(_buckets, [*{prefix for prefix, _ in waiting.values()}], known), _merged
            )
        for rank, (prefix, within) in list(waiting.items()):
            counts, keys = buckets[prefix]
            if keys is None:
                digit = int(counts.cumsum().searchsorted(within, side="right"))
                waiting[rank] = (prefix << _BITS | digit, within - int(counts[:digit].sum()))
            else:
                found[rank] = int(np.partition(keys, within)[within])
                del waiting[rank]
    found |= {rank: key for rank, (key, _) in waiting.items()}
    keys = np.array([found[int(rank)] for rank in ranks.flat], dtype=np.uint64)
    low, high = np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64).reshape(ranks.shape)
    return np.where(low == high, low, low + (high - low) * (places - ranks[0]))[()]


def _buckets(prefixes: Sequence[int], known: int, values: Vector) -> dict[int, Bucket]:
    bits = values[~np.isnan(values)].view(np.uint64)
    keys = np.where(bits & _SIGN, ~bits, bits | _SIGN)  # in the order of the values
    leading = keys >> np.uint64(64 - _BITS - known)
    buckets: dict[int, Bucket] = {}
    for prefix in prefixes:
        inside = leading >> np.uint64(_BITS) == prefix
        counts = np.bincount((leading[inside] % (1 << _BITS)).astype(np.intp), minlength=1 << _BITS)
        buckets[prefix] = counts, keys[inside] if counts.sum() <= MOST_GATHERED else None
    return buckets


def _merged(one: dict[int, Bucket], other: dict[int, Bucket]) -> dict[int, Bucket]:
    buckets: dict[int, Bucket] = {}
    for prefix, (counts, keys) in one.items():
        counts = counts + other[prefix][0]
        few = counts.sum() <= MOST_GATHERED
        buckets[prefix] = counts, np.concatenate([keys, other[prefix][1]]) if few else None
    return buckets
