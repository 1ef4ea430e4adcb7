"""Random parts of the rows, in which each stratum keeps its share."""

import numpy as np

from ..messages import DiglotError, counted
from ..numeric.arrays import Array, Indices, Mask
from .data import Data


def by_first_appearance(values: Array) -> Indices:
    """Number the distinct values as they first appear, which no language's order of levels can change."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _shuffled_within(strata: Array, random: np.random.Generator) -> Indices:
    shuffled = random.permutation(len(strata))
    return shuffled[np.argsort(by_first_appearance(strata)[shuffled], kind="stable")]


def deal_folds(strata: Array, count: int, random: np.random.Generator) -> Indices:
    """A fold for each row. The folds' sizes differ by one at most, overall and within each stratum."""
    folds = np.empty(len(strata), np.intp)
    folds[_shuffled_within(strata, random)] = np.arange(len(strata)) % count
    return folds


def balanced_order(strata: Array, random: np.random.Generator) -> Indices:
    """A shuffle that starts with one row of each stratum, and then keeps the strata in proportion."""
    order = _shuffled_within(strata, random)
    sizes = np.bincount(by_first_appearance(strata))
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    progress = np.where(ranks == 0, 0, (ranks + 0.5) / np.repeat(sizes, sizes))
    return order[np.lexsort((random.random(len(order)), progress))]


def hold_out(strata: Array, share: float, random: np.random.Generator) -> Mask:
    """The nearest whole number of rows to `share` of them. Every stratum keeps a row, if there is room."""
    held_out = np.zeros(len(strata), np.bool_)
    held_out[balanced_order(strata, random)[len(strata) - round(share * len(strata)) :]] = True
    return held_out


def validation_rows(data: Data, share: float | None, random: np.random.Generator) -> Mask:
    """The rows that early stopping holds out; none without a `share`."""
    if share is None:
        return np.zeros(len(data), np.bool_)
    held_out = hold_out(np.zeros(len(data)) if data.schema.classes is None else data.y, share, random)
    if held_out.all() or not held_out.any():
        raise DiglotError(
            f"A `validation_fraction` of {share:g} holds out {'all' if held_out.any() else 'none'} of the "
            f"{counted(len(data), 'row')}. Change it, or leave out `patience`."
        )
    return held_out
