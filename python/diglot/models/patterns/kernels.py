"""The compiled loops of mining: the search for frequent itemsets, and the walk among their subsets."""

from typing import Any

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Vector
from ...numeric.compiled import kernel
from ...numeric.intrinsics import NO_WRAPPERS, bit_count, prefetch

FREQUENT, CLOSED, MAXIMAL = range(3)
_AHEAD = 8  # baskets that are on their way from memory
USUAL_LENGTH = 10  # towards the limit, a shorter itemset counts as this many items


@kernel(**NO_WRAPPERS)
def _with_room(values: Array, used: int, wanted: int) -> Array:
    larger = np.empty(2 * wanted, values.dtype)
    for k in range(used):
        larger[k] = values[k]
    return larger


@kernel(**NO_WRAPPERS)
def _intersect(bits: Array, one: int, other: int, out: int, words: int) -> int:
    count, first, second, both = 0, bits[one * words :], bits[other * words :], bits[out * words :]
    for word in range(words):
        both[word] = shared = first[word] & second[word]
        count += bit_count(shared)
    return count


@kernel(**NO_WRAPPERS)
def _passed_one_in(
    bits: Array, stack: Indices, frames: Indices, depth: int, chosen: int, words: int, most_lacking: Any
) -> bool:
    """Say whether an item that the search has passed over is in the chosen's baskets, but for so many."""
    for level in range(depth):
        for k in range(frames[level, 0], frames[level, 1] - 1):
            lacking, word = most_lacking + 1 if stack[2 * k + 1] == 0 else 0, 0
            while lacking <= most_lacking and word < words:
                lacking += bit_count(
                    bits[np.uint64(chosen * words + word)] & ~bits[np.uint64(k * words + word)]
                )
                word += 1
            if lacking <= most_lacking:
                return True
    return False


@kernel(**NO_WRAPPERS)
def _companions(
    starts: Indices, items: Indices, baskets: Indices, below: int, least: int, tally: Indices, found: Indices
) -> int:
    """List in `found` the items under `below` that are in `least` of these baskets, and `tally` them."""
    seen, kept = 0, 0
    for number, basket in enumerate(baskets):
        prefetch(starts, baskets[min(number + 2 * _AHEAD, len(baskets) - 1)])
        prefetch(items, starts[baskets[min(number + _AHEAD, len(baskets) - 1)]])
        for k in range(starts[basket], starts[basket + 1]):
            item = np.uint32(items[np.uint32(k)])
            if item >= below:
                break
            found[seen] = item
            seen += 0 if tally[item] else 1
            tally[item] += 1
    for k in range(seen):
        if tally[found[k]] >= least:
            found[kept], kept = found[k], kept + 1
        else:
            tally[found[k]] = 0
    return kept


@kernel
def eclat(
    starts: Indices,
    items: Indices,
    holder_starts: Indices,
    holders: Indices,
    names: Indices,
    first: int,
    last: int,
    least: int,
    shortest: int,
    longest: int,
    target: int,
    allowance: Indices,
) -> Indices:
    """Find the itemsets whose rarest item is from `first` to `last`, by Eclat (Zaki, 2000).

    Items are numbered from the most frequent, and in that order within a basket. Each itemset's baskets are
    a set of bits, with one for each of the `holders` of its rarest item. A closed set is reached once, by
    its own prefix (Uno, Kiyomi and Arimura, 2004), so none holds an item that was passed over.

    The result holds in turn each set's count, length and `names`. It is incomplete if `allowance` runs out.
    """
    total = len(names)
    # numba compiles a callee once more for a literal argument, so these zeros are not literals.
    zero: Any = np.intp(0)
    used = zero
    tally, found, out = np.empty(total, np.int32), np.empty(total + 1, np.int32), np.empty(zero, np.int32)
    for item in range(total):
        tally[item] = 0
    prefix, frames = np.empty(total, np.int32), np.empty((total + 1, 4), np.intp)
    # The stack of items that can join each prefix: their bits, and each one's number and count.
    bits, stack = np.empty(zero, np.uint64), np.empty(zero, np.int32)
    for top in range(first, last):
        if allowance[0] < 0:
            break
        baskets, below = holders[holder_starts[top] : holder_starts[top + 1]], total if target else top
        high = _companions(starts, items, baskets, below if target or longest > 1 else 0, least, tally, found)
        words, low, split = (len(baskets) + 63) // 64, 0, 0
        if len(bits) < high * words or len(stack) < 2 * high:
            bits, stack = _with_room(bits, zero, high * words), _with_room(stack, zero, 2 * high)
        place = 0
        # From the rarest, which keeps the search narrow.
        for item in range(below - 1 if high else -1, -1, -1):
            if tally[item]:
                stack[2 * place], stack[2 * place + 1] = item, tally[item] * (item != top)
                place += 1
                tally[item], split = place, split + (item >= top)
        for word in range(high * words):
            bits[word] = 0
        for number in range(len(baskets) if high > 1 else 0):
            bit = np.uint64(1) << np.uint64(number & 63)
            for k in range(starts[baskets[number]], starts[baskets[number] + 1]):
                member = np.uint32(items[np.uint32(k)])
                if member >= below:
                    break
                # A branch here would mispredict.
                row, kept = max(tally[member] - 1, 0), np.uint64(tally[member] > 0)
                bits[np.uint64(row * words + (number >> 6))] |= bit * kept
        for k in range(high):
            tally[found[k]] = 0

        prefix[0], length, count, depth, chosen = top, 1, len(baskets), zero, zero - 1
        while allowance[0] >= 0:
            # The prefix has `count` baskets. The items from `split` to `high` can join it.
            repeated = grows = False
            for k in range(low, high if target else low):
                if stack[2 * k + 1] == count:
                    repeated |= k < split
                    prefix[length], length, stack[2 * k + 1] = stack[2 * k], length + 1, 0
                grows |= stack[2 * k + 1] > 0
            if not repeated and length <= longest:
                allowance[0] -= max(length, USUAL_LENGTH)
                if target == MAXIMAL and not grows:
                    grows = _passed_one_in(bits, stack, frames, depth, chosen, words, count - least)
                if length >= shortest and not (target == MAXIMAL and grows):
                    if len(out) < used + length + 2:
                        out = _with_room(out, used, used + length + 2)
                    out[used], out[used + 1] = count, length
                    for k in range(length):  # an insertion sort
                        place = used + 2 + k
                        while place > used + 2 and out[place - 1] > names[prefix[k]]:
                            out[place], place = out[place - 1], place - 1
                        out[place] = names[prefix[k]]
                    used += length + 2
                if length < longest:
                    frames[depth, 0], frames[depth, 1], frames[depth, 2] = low, split, high
                    frames[depth, 3], depth = length, depth + 1
            chosen = -1
            while depth and chosen < 0:
                chosen = frames[depth - 1, 1]
                frames[depth - 1, 1] += 1
                if chosen == frames[depth - 1, 2]:
                    chosen, depth = -1, depth - 1
                elif stack[2 * chosen + 1] == 0 or (
                    target and _passed_one_in(bits, stack, frames, depth, chosen, words, zero)
                ):
                    chosen = -1
            if chosen < 0:
                break
            length, count = frames[depth - 1, 3] + 1, stack[2 * chosen + 1]
            prefix[length - 1] = stack[2 * chosen]
            low = split = high = frames[depth - 1, 2]
            if len(bits) < 2 * low * words or len(stack) < 4 * low:
                bits = _with_room(bits, low * words, 2 * low * words)
                stack = _with_room(stack, 2 * low, 4 * low)
            for k in range(chosen + 1, low if target or length < longest else 0):
                both = _intersect(bits, chosen, k, high, words) if stack[2 * k + 1] else 0
                if both >= least:
                    stack[2 * high], stack[2 * high + 1], high = stack[2 * k], both, high + 1
    return out[:used]


@kernel
def unpack(found: Indices, counts: Indices, starts: Indices, items: Indices) -> int:
    """Spread out what `eclat` gives, and count the itemsets."""
    at = sets = 0
    while at < len(found):
        counts[sets], starts[sets + 1] = found[at], starts[sets] + found[at + 1]
        for k in range(found[at + 1]):
            items[starts[sets] + k] = found[at + 2 + k]
        at, sets = at + 2 + found[at + 1], sets + 1
    return sets


@kernel
def find_subsets(
    starts: Indices, items: Indices, codes: Array, keys: Array, slots: Indices, subsets: Indices
) -> bool:
    """Find for each item of each set the set without it, or -1 for the empty one. All must be among the sets.

    A set's key is the sum of its items' random `codes`. The result is false if two sets share a key.
    `keys` starts as 0. `slots` starts as -1, and its length is a power of 2.
    """
    mask = len(slots) - 1
    for row in range(len(keys)):
        for k in range(starts[row], starts[row + 1]):
            keys[row] += codes[items[k]]
        slot = keys[row] & mask
        while slots[slot] >= 0 and keys[slots[slot]] != keys[row]:
            slot = (slot + 1) & mask
        if slots[slot] >= 0 or keys[row] == 0:
            return False
        slots[slot] = row
    for row in range(len(keys)):
        for k in range(starts[row], starts[row + 1]):
            key = keys[row] - codes[items[k]]
            slot = key & mask
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & mask
            subsets[k] = slots[slot]
    return True


@kernel
def find_redundant(starts: Indices, order: Indices, subsets: Indices, best: Vector, redundant: Mask) -> None:
    """Mark each rule that a more general one equals or beats. A rule is an item of a set, its consequent.

    `best` starts as each rule's confidence, or 0 if it is not wanted. `order` runs from the shortest sets.
    """
    for row in order:
        for rule in range(starts[row], starts[row + 1]):
            general = 0.0
            for other in range(starts[row], starts[row + 1]):
                if other != rule:
                    general = max(general, best[starts[subsets[other]] + rule - starts[row] - (other < rule)])
            redundant[rule], best[rule] = general >= best[rule], max(general, best[rule])
