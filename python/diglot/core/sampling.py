"""Random parts of the rows, in which each stratum keeps its share."""

import numpy as np

from ..messages import DiglotError, counted
from ..numeric.arrays import Array, Indices, Mask, Vector, distinct, inverse_order
from .data import Data

VALIDATION_FRACTION = 0.1


def by_first_appearance(values: Array) -> Indices:
    """Number the distinct values as they first appear, which no language's order of levels can change."""
    found, codes = distinct(values)
    first = np.full(len(found), len(values))
    np.minimum.at(first, codes, np.arange(len(values)))
    return inverse_order(np.argsort(first))[codes]


def _shuffled_within(strata: Array, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Shuffle the rows within their strata. Gives them stratum by stratum, and the strata's sizes."""
    shuffled, codes = random.permutation(len(strata)), by_first_appearance(strata)
    sizes = np.bincount(codes)
    keys = codes.astype(np.min_scalar_type(len(sizes)))[shuffled]  # narrow keys get a radix sort
    return shuffled[np.argsort(keys, kind="stable")], sizes


def _stratum_quantiles(strata: Array, random: np.random.Generator) -> tuple[Indices, Vector, Vector]:
    """Shuffle the rows, and give how far through its stratum each is, and a random number to break ties."""
    order, sizes = _shuffled_within(strata, random)
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return order, np.where(ranks == 0, 0, (ranks + 0.5) / np.repeat(sizes, sizes)), random.random(len(order))


def deal_folds(strata: Array, count: int, random: np.random.Generator) -> Indices:
    """Draw a fold for each row. The folds' sizes differ by one at most, overall and within each stratum."""
    folds = np.empty(len(strata), np.intp)
    folds[_shuffled_within(strata, random)[0]] = np.arange(len(strata)) % count
    return folds


def balanced_order(strata: Array, random: np.random.Generator) -> Indices:
    """Shuffle so as to start with one row of each stratum, and then keep the strata in proportion."""
    order, progress, lots = _stratum_quantiles(strata, random)
    return order[np.lexsort((lots, progress))]


def hold_out(strata: Array, share: float, random: np.random.Generator) -> Mask:
    """Mark a `share` of the rows, to the nearest one. Every stratum keeps a row, if there is room."""
    order, progress, lots = _stratum_quantiles(strata, random)
    held_out, count = np.zeros(len(strata), np.bool_), round(share * len(strata))
    if count:  # the end of the balanced order, of which only the border needs sorting
        border = np.partition(progress, -count)[-count]
        beyond, tied = np.flatnonzero(progress > border), np.flatnonzero(progress == border)
        held_out[order[np.append(beyond, tied[np.argsort(lots[tied])[len(beyond) - count :]])]] = True
    return held_out


def validation_rows(data: Data, share: float, patience: int | None, random: np.random.Generator) -> Mask:
    """Mark the rows that early stopping holds out; none without `patience`."""
    if not patience:
        if share != VALIDATION_FRACTION:
            raise DiglotError(
                "`validation_fraction` has no effect without `patience`. Give both, or neither."
            )
        return np.zeros(len(data), np.bool_)
    held_out = hold_out(
        data.y if data.schema.task == "classification" else np.zeros(len(data)), share, random
    )
    if held_out.all() or not held_out.any():
        raise DiglotError(
            f"A `validation_fraction` of {share:g} holds out {'all' if held_out.any() else 'none'} of the "
            f"{counted(len(data), 'row')}. Change it, or leave out `patience`."
        )
    return held_out
