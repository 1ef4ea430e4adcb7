"""A checksum at the speed of memory, to notice accidental changes to an array."""

import zlib

import numpy as np

from .arrays import Array

_WIDTH = 509  # a prime, so that a column of the array does not fall into one column of the grid


def checksum(values: Array) -> int:
    """The CRC of the margins of the array's words laid out as a grid. Moving a value changes them too."""
    flat = values.ravel("A")
    if flat.itemsize != 8 or flat.size < 16 * _WIDTH:
        return zlib.crc32(flat.data)
    whole = flat.size - flat.size % _WIDTH
    grid = flat[:whole].view(np.uint64).reshape(-1, _WIDTH)
    return zlib.crc32(np.concatenate([grid.sum(axis=0), grid.sum(axis=1), flat[whole:].view(np.uint64)]).data)
