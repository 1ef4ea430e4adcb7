"""The search for surrogates: splits on other columns that best imitate a node's own.

A row's `vote` is its weight, negative if the node's split sends it to branch 1, and 0 if that column
is missing. A surrogate's agreement is the weight of the voting rows that it sends the same way.
"""

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel
from .columns import MISSING, SLOT


@kernel
def imitate_by_cuts(
    entries: Array,
    columns: Indices,
    nodes: Indices,
    start: Indices,
    stop: Indices,
    vote: Vector,
    sides: Matrix,
    agreements: Matrix,
    cuts: Indices,
    flips: Mask,
) -> None:
    """For each numeric column, the best cut that sends two voting rows or more each way."""
    for node in nodes:
        tie = 1e-12 * (sides[node, 0] + sides[node, 1])
        for j in columns:
            own = entries[j, start[node] : stop[node]]
            count, first_side, second_side = len(own), sides[node, 0], sides[node, 1]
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
            best, cut, flip, lead = max(sides[node, 0], sides[node, 1]), 0, False, 0.0
            upper, lower = best + tie - second_side, first_side - best - tie
            for i in range(highest):
                lead += vote[own[i] & SLOT]
                if ((lead > upper) | (lead < lower)) and i + 1 >= lowest and own[i] >> 32 != own[i + 1] >> 32:
                    cut, flip = i + 1, lead < lower
                    best = first_side - lead if flip else second_side + lead
                    upper, lower = best + tie - second_side, first_side - best - tie
            if cut:
                agreements[j, node], cuts[j, node], flips[j, node] = best, start[node] + cut, flip


@kernel
def imitate_by_levels(
    entries: Array,
    columns: Indices,
    nodes: Indices,
    start: Indices,
    stop: Indices,
    vote: Vector,
    sides: Matrix,
    agreements: Matrix,
    route_start: Indices,
    routes: Indices,
) -> None:
    """The agreement of the factor columns[i] at nodes[i], each of whose levels goes the way most of it does.

    As in rpart, a factor that sends fewer than two voting rows the wrong way is passed over.
    """
    for pair in range(len(nodes)):
        node = nodes[pair]
        own = entries[columns[pair], start[node] : stop[node]]
        agreement = lead = cast = 0.0
        astray = firsts = seconds = 0
        overall = sides[node, 0] - sides[node, 1]  # among the rows that have a level, it settles a tied one
        for i in range(len(own) - 1, -1, -1):
            if own[i] >> 32 != MISSING:
                break
            overall -= vote[own[i] & SLOT]
        for i in range(len(own)):
            level, ballot = own[i] >> 32, vote[own[i] & SLOT]
            if level == MISSING:
                break
            lead += ballot
            cast += np.abs(ballot)
            firsts += ballot > 0
            seconds += ballot < 0
            if cast > 0 and (i + 1 == len(own) or own[i + 1] >> 32 != level):
                leaning = lead if np.abs(lead) > 1e-12 * cast else overall
                agreement += (cast + np.abs(lead)) / 2
                astray += seconds if leaning > 0 else firsts
                if len(routes):
                    routes[route_start[pair] + level] = leaning <= 0
                lead = cast = 0.0
                firsts = seconds = 0
        if astray >= 2:
            agreements[columns[pair], node] = agreement
