"""What an index does, and the indexes that compare each query with every point."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ...messages import DiglotError
from ...numeric.arrays import Indices, Matrix
from .lanes import LANES
from .nearest import SORTED_WIDTH, pick_given, scan_tiles


class Index(ABC):
    """Finds a fixed number of nearest points exactly, and settles ties among them as it likes."""

    order: Indices  # the points in the index's own arrangement, to which its answers refer
    spare = 16  # points worth finding beyond those wanted, to avoid a second search when some are tied
    threaded = True

    def arranged(self, queries: Matrix) -> Indices:
        """An order for the queries in which consecutive ones visit the same points."""
        return np.arange(len(queries))

    @abstractmethod
    def batch(self, width: int) -> int:
        """How many queries `nearest` answers in a fraction of a second."""

    @abstractmethod
    def fill(self, queries: Matrix, best: Matrix, found: Indices) -> None:
        """Run the index's kernel from `nearest.py`."""

    def nearest(self, queries: Matrix, width: int) -> tuple[Matrix, Indices]:
        """Each query's `width` smallest measures, in increasing order, and their positions in `order`."""
        best, found = np.full((len(queries), width), np.inf), np.zeros((len(queries), width), np.intp)
        self.fill(queries, best, found)
        if width <= SORTED_WIDTH:
            return best[:, ::-1].copy(), found[:, ::-1].copy()
        ranks = best.argsort(axis=1)
        return np.take_along_axis(best, ranks, axis=1), np.take_along_axis(found, ranks, axis=1)


def gaps_per_batch(power: float) -> int:
    return 10**9 if power in (0, 1, 2, np.inf) else 10**7  # any other power is a call to pow


class Scan(Index):
    def __init__(self, points: Matrix, power: float) -> None:
        (n, p), whole = points.shape, len(points) // LANES * LANES
        self.order, self.power, self.tiles = np.arange(n), power, np.zeros(n * p + LANES)
        self.tiles[: whole * p].reshape(-1, p, LANES)[:] = points[:whole].reshape(-1, LANES, p).swapaxes(1, 2)
        self.tiles[whole * p : n * p] = points[whole:].T.ravel()
        self.spare = min(1 + n * p // 10_000, 64)

    def batch(self, width: int) -> int:
        return min(gaps_per_batch(self.power) // self.tiles.size, 512)

    def fill(self, queries: Matrix, best: Matrix, found: Indices) -> None:
        scan_tiles(self.tiles, len(self.order), self.power, queries, best, found)


class Precomputed(Index):
    """A query is already its distances to all the points."""

    def __init__(self, count: int) -> None:
        self.order = np.arange(count)

    def batch(self, width: int) -> int:
        return 2**20 // len(self.order)

    def fill(self, queries: Matrix, best: Matrix, found: Indices) -> None:
        pick_given(queries, best, found)


class Pairwise(Index):
    """Calls the user's function, which may be R's and so must stay on the calling thread."""

    spare, threaded = 1024, False

    def __init__(self, points: Matrix, function: Callable[..., Any]) -> None:
        self.order, self.points, self.function = np.arange(len(points)), points, function

    def batch(self, width: int) -> int:
        return 4096 // len(self.order)

    def fill(self, queries: Matrix, best: Matrix, found: Indices) -> None:
        distances = [[self.distance(query, point) for point in self.points] for query in queries]
        pick_given(np.array(distances), best, found)

    def distance(self, query: Matrix, point: Matrix) -> float:
        value = self.function(query.copy(), point.copy())
        number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        # R's NA arrives as True.
        if isinstance(number, bool) or not (isinstance(number, Real) and 0 <= float(number) < np.inf):
            raise DiglotError(
                f"The function given as `metric` returned {value!r:.60}. It must take two rows and return "
                "one finite number, zero or more."
            )
        return float(number)
