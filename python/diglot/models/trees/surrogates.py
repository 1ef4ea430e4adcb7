"""The search for surrogates: splits on other columns that best imitate a node's own.

A row's `vote` is its weight, negative if the node's split sends it to branch 1, and 0 if that column
is missing. A surrogate's score is the weight of the voting rows that it sends the same way.
"""

from typing import Any

import numpy as np

from ...numeric.arrays import Array, Indices, Vector
from .columns import MISSING, SLOT
from .kernels import helper_kernel


@helper_kernel
def imitate_by_cut(own: Array, node: Any, vote: Vector, found: Any) -> None:
    """Write to `found` the best cut that sends two voting rows or more each way."""
    count, first_side, second_side = len(own), node["first"], node["second"]
    best, tie = max(first_side, second_side), 1e-12 * (first_side + second_side)
    while count > 0 and own[count - 1] >> 32 == MISSING:
        count -= 1
        first_side -= max(vote[own[count] & SLOT], 0.0)
        second_side += min(vote[own[count] & SLOT], 0.0)
    lowest, highest, voters = 0, count, 0
    while voters < 2 and lowest < count:
        voters += vote[own[lowest] & SLOT] != 0
        lowest += 1
    while voters < 4 and highest > 0:
        highest -= 1
        voters += vote[own[highest] & SLOT] != 0
    # With `lead` the sum of the votes below a cut, it agrees on second_side + lead, or flipped
    # on first_side - lead.
    cut, flip, lead = 0, False, 0.0
    upper, lower = best + tie - second_side, first_side - best - tie
    for i in range(highest):
        lead += vote[own[i] & SLOT]
        if ((lead > upper) | (lead < lower)) and i + 1 >= lowest and own[i] >> 32 != own[i + 1] >> 32:
            cut, flip = i + 1, lead < lower
            best = first_side - lead if flip else second_side + lead
            upper, lower = best + tie - second_side, first_side - best - tie
    if cut:
        found["score"], found["cut"], found["flipped"] = best, cut, flip


@helper_kernel
def imitate_by_levels(own: Array, node: Any, vote: Vector, routes: Indices) -> float:
    """Route each level the way that most of it goes, and return the score.

    As in rpart, a factor that sends fewer than two voting rows the wrong way is passed over.
    """
    count, overall = len(own), node["first"] - node["second"]
    while count > 0 and own[count - 1] >> 32 == MISSING:
        count -= 1
        overall -= vote[own[count] & SLOT]  # among the rows that have a level, it settles a tied one
    for level in range(len(routes)):
        routes[level] = -1
    agreement = lead = cast = 0.0
    astray = firsts = seconds = 0
    for i in range(count):
        level, ballot = own[i] >> 32, vote[own[i] & SLOT]
        lead += ballot
        cast += abs(ballot)
        firsts += ballot > 0
        seconds += ballot < 0
        if cast > 0 and (i + 1 == count or own[i + 1] >> 32 != level):
            leaning = lead if abs(lead) > 1e-12 * cast else overall
            agreement += (cast + abs(lead)) / 2
            astray += seconds if leaning > 0 else firsts
            routes[level] = leaning <= 0
            lead = cast = 0.0
            firsts = seconds = 0
    return agreement if astray >= 2 else -np.inf
