"""The exact search for the best threshold on numeric columns. `gains.py` explains the arguments."""

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...numeric.compiled import kernel
from .columns import MISSING, SLOT
from .gains import ENTROPY, hopeless_weight, is_higher, split_gain


@kernel
def search_cuts(
    entries: Array,
    columns: Indices,
    start: Indices,
    stop: Indices,
    totals: Matrix,
    node_weight: Vector,
    floor: Vector,
    tie: Vector,
    target: Vector,
    weight: Vector,
    criterion: int,
    min_bucket: int,
    gains: Matrix,
    cuts: Indices,
    flips: Mask,
) -> None:
    """For each column that beats the earlier ones: the gain, and the place of the first entry above."""
    width, weighted, entropy = totals.shape[1], len(weight) > 0, criterion == ENTROPY
    left, total, scale = np.empty(width), np.empty(width), np.ones(width)
    for node in range(len(start)):
        bar = floor[node]
        for j in columns:
            own = entries[j, start[node] : stop[node]]
            count = len(own)
            while count > 0 and own[count - 1] >> 32 == MISSING:
                count -= 1
            if count < 2 * min_bucket or own[0] >> 32 == own[count - 1] >> 32:
                continue
            complete = count == len(own)
            whole = node_weight[node] if complete else 0.0
            for k in range(width):
                left[k], total[k] = 0.0, totals[node, k] if complete else 0.0
            for i in range(0 if complete else count):
                slot = own[i] & SLOT
                w = weight[slot] if weighted else 1.0
                whole += w
                total[int(target[slot]) if width > 1 else 0] += w if width > 1 else target[slot]
            cut, best, flip, below = 0, 0.0, False, 0.0
            if width == 1:
                # The gain is excess^2 whole / (below above). Comparing products spares the division.
                mean, excess, limit = total[0] / whole, 0.0, bar / whole
                for i in range(count - min_bucket):
                    slot = own[i] & SLOT
                    w = weight[slot] if weighted else 1.0
                    below += w
                    excess += target[slot] - w * mean
                    spread = below * (whole - below)
                    if excess * excess > limit * spread and own[i] >> 32 != own[i + 1] >> 32:  # noqa: SIM102
                        if i + 1 >= min_bucket and spread > 1e-14 * whole * whole:
                            cut, best, flip = i + 1, excess * excess * whole / spread, excess > 0
                            bar = best + tie[node]
                            limit = bar / whole
            else:
                # Whatever the number of classes, three running sums screen each cut: they give Gini's gain,
                # or Pearson's chi-squared, which information gain never exceeds.
                squares = cross = base = 0.0
                for k in range(width):
                    if entropy:
                        scale[k] = whole / total[k] if total[k] > 0 else 0.0
                    base += scale[k] * total[k] * total[k]
                inverse, slack, resume = 1 / whole, 1e-12 * base, 0.0
                for i in range(count - min_bucket):
                    slot = own[i] & SLOT
                    w, label = weight[slot] if weighted else 1.0, np.uint32(target[slot])
                    below += w
                    squares += scale[label] * w * (2 * left[label] + w)
                    cross += scale[label] * w * total[label]
                    left[label] += w
                    if below < resume:
                        continue
                    share = below * inverse
                    excess = squares + share * (share * base - 2 * cross)
                    if excess + slack > bar * share * (whole - below) and own[i] >> 32 != own[i + 1] >> 32:
                        gain = split_gain(left, below, total, whole, entropy, bar)
                        if gain > bar and i + 1 >= min_bucket:
                            cut, best, flip = i + 1, gain, is_higher(left, share, total)
                            bar = best + tie[node]
                        elif entropy and gain > -np.inf:
                            resume = below + hopeless_weight(left, total, whole - below, bar - gain)
            if cut:
                gains[j, node], cuts[j, node], flips[j, node] = best, start[node] + cut, flip
