"""The five-number summary, without sorting all the values."""

import numpy as np

from .arrays import Vector
from .threads import parallel

_SAMPLE, _MARGIN = 4096, 128  # a rank within the sample has a standard deviation of at most 32


def five_numbers(values: Vector) -> Vector:
    """The least, the quartiles by R's default rule, and the greatest."""
    places = [divmod((len(values) - 1) * quarter, 4) for quarter in range(5)]
    if len(values) < 4 * _SAMPLE:
        ordered = np.sort(values)
        return np.array([ordered[i] + (ordered[i + (r > 0)] - ordered[i]) * r / 4 for i, r in places])
    sample = np.sort(values[:: len(values) // _SAMPLE])

    def quartile(place: tuple[int, int]) -> float:
        lower, upper = _neighbours_at(values, sample, place[0])
        return float(lower + (upper - lower) * place[1] / 4)

    middle = parallel(quartile, places[1:4]) if len(values) > 250_000 else map(quartile, places[1:4])
    return np.array([values.min(), *middle, values.max()])


def _neighbours_at(values: Vector, sample: Vector, rank: int) -> Vector:
    """The values of this rank and the next. The sample nearly always narrows them to a band."""
    middle = rank * len(sample) // len(values)
    from_low, to_high = values >= sample[middle - _MARGIN], values <= sample[middle + _MARGIN]
    below, band = len(values) - np.count_nonzero(from_low), values.compress(from_low & to_high)
    if below <= rank < below + len(band) - 1:
        values, rank = band, rank - int(below)
    return np.partition(values, [rank, rank + 1])[rank : rank + 2]
