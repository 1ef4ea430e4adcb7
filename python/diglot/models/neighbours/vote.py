"""From neighbours to predictions, for several k at once. It knows nothing of how they were found."""

from dataclasses import dataclass

import numpy as np

from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...numeric.compiled import kernel

_ROUNDING = 1e-12  # totals or distances this close are equal, whatever order they were summed in


@dataclass(frozen=True)
class Voters:
    """Voter v stands for sizes[v] rows, whose class, or mean response, is values[v]."""

    sizes: Indices
    values: Vector
    classes: int  # 0 for a regression
    by_distance: bool
    slack: float  # voters within this factor of the k-th distance also vote; 0 for none

    def poll(
        self, distances: Matrix, members: Indices, ks: Indices, absent: tuple[Indices, Vector] | None = None
    ) -> tuple[Array, Indices]:
        """For each query and each of the increasing `ks`: the classes' shares or the mean, and the winner.

        `absent` takes one row from each query's vote, by giving its voter and its response.
        """
        m = len(members)
        shares, winners = np.empty((m, len(ks), max(self.classes, 1))), np.empty((m, len(ks)), np.intp)
        own, own_values = absent or (np.full(m, -1), np.zeros(m))
        rules = self.classes > 0, self.by_distance, self.slack
        _poll(distances, members, self.sizes, self.values, own, own_values, ks, *rules, shares, winners)
        return shares, winners


@kernel
def _poll(
    distances: Matrix,
    members: Indices,
    sizes: Indices,
    values: Vector,
    own: Indices,
    own_values: Vector,
    ks: Indices,
    classifying: bool,
    by_distance: bool,
    slack: float,
    shares: Array,
    winners: Indices,
) -> None:
    count = shares.shape[2]
    totals, closest = np.empty(count), np.empty(count)
    for i in range(len(members)):
        for c in range(count):
            totals[c], closest[c] = 0.0, np.inf
        at = kth = -1  # the last voter counted, and the one who holds the k-th row
        rows, cast, nearest = 0, 0.0, np.inf
        for step in range(len(ks)):
            while rows < ks[step]:
                kth += 1
                rows += sizes[members[i, kth]] - (members[i, kth] == own[i])
            radius = distances[i, kth] * slack if slack else -1.0
            while at < kth or (at + 1 < members.shape[1] and distances[i, at + 1] <= radius):
                at += 1
                member, distance = members[i, at], distances[i, at]
                size = sizes[member] - (member == own[i])
                if size == 0:
                    continue
                nearest = min(nearest, distance)
                weight = nearest / distance if by_distance and distance > nearest else 1.0
                cast += weight * size
                if classifying:
                    c = int(values[member])
                    totals[c], closest[c] = totals[c] + weight * size, min(closest[c], distance)
                else:
                    without = values[member] - own_values[i] if member == own[i] else 0.0
                    totals[0] += weight * (size * values[member] + without)
            most, winner, least = 0.0, 0, np.inf
            for c in range(count):
                shares[i, step, c], most = totals[c] / cast, max(most, totals[c])
            for c in range(count):
                wins = (totals[c] >= most * (1 - _ROUNDING)) & (closest[c] < least * (1 - _ROUNDING))
                winner, least = c if wins else winner, closest[c] if wins else least
            winners[i, step] = winner
