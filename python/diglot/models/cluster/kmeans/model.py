"""The options of `kmeans`."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from ....core.data import Data, Source
from ....core.model import Model
from ....core.options import Labelled, checked_option, require_range
from ....core.validation import refuse_factors
from ....messages import DiglotError, counted, listed
from ....numeric.arrays import Matrix
from ....output.values import Named
from ....tags import stored
from ..inputs import require_rows
from .fit import KMeansFit


@stored("kmeans")
@dataclass(frozen=True, kw_only=True)
class KMeans(Model):
    """k-means: the clusters with the least sum of squared distances from their means.

    Clusters are numbered as the given centres are, or else in the order of their centres' first column.

    k: The number of clusters. By default 2, or as many as there are `centers`.
    centers: Centres to start from, one in each row, with columns matched by name. As in R, one number is `k`.
    algorithm: "hartigan" moves single rows until no move helps. "lloyd" only alternates assigning the rows
        and taking their means, as R's "Lloyd" does.
    n_starts: How many k-means++ seedings to try. Unless nearly all end alike, about twice as many swaps of
        one of the best run's centres are tried too. By default 50; or 10 if those all end alike; or down
        to 3 for a large table.
    max_iter: The most steps in a run.
    seed: One seed gives one result, whatever the order of up to 10,000 rows.
    """

    k: int | None = None
    centers: Labelled | None = None
    algorithm: Literal["hartigan", "lloyd"] = "hartigan"
    n_starts: int | None = None
    max_iter: int = 1000
    seed: int | None = None

    takes_weights = True
    takes_sparse = True
    estimator = "KMeans"
    synonyms: ClassVar[dict[str, str]] = {
        "n_clusters": "k", "centres": "centers", "init": "centers", "nstart": "n_starts",
        "n_init": "n_starts", "iter.max": "max_iter", "random_state": "seed", "tol": "", "metric": "",
    }  # fmt: skip

    def check(self) -> None:
        for name in ("k", "n_starts", "max_iter"):
            require_range(name, getattr(self, name), at_least=1)
        if self.centers is None:
            return
        if self.k not in (None, count := self._count):
            raise DiglotError(f"`k` is {self.k:,}, but `centers` asks for {counted(count, 'cluster')}.")
        if self._start is not None and self.n_starts not in (None, 1):
            raise DiglotError("`centers` is the one start, so leave out `n_starts`.")

    @property
    def _start(self) -> Named | None:
        """The given centres, unless `centers` is only their number."""
        if self.centers is None or (isinstance(self.centers, tuple) and len(self.centers) == 1):
            return None
        given = checked_option("centers", self.centers, Named)
        if given.values.ndim > 2 or not given.values.size or not np.isfinite(given.values).all():
            raise DiglotError("`centers` must be a matrix of finite numbers, with a row for each cluster.")
        return Named(given.values.reshape(len(given.values), -1), columns=given.columns)

    @property
    def _count(self) -> int:
        if (start := self._start) is not None:
            return len(start.values)
        if not isinstance(self.centers, tuple):
            return self.k or 2
        require_range("centers", self.centers[0], at_least=1)
        return checked_option("centers", self.centers[0], int)

    def start_for(self, columns: tuple[str, ...]) -> Matrix | None:
        """Give any centres to start from, with these columns."""
        return None if (start := self._start) is None else _matched(start, columns)

    @property
    def needs_seed(self) -> bool:
        return self.seed is None and self._start is None

    @property
    def out_of_core(self) -> bool:
        return True

    def solve(self, data: Source) -> KMeansFit:
        from .solve import solve

        refuse_factors(data.schema, "k-means")
        if isinstance(data, Data):
            require_rows(self._count, len(data))
        given, random = self.start_for(data.schema.columns), np.random.default_rng(self.seed or 0)
        return solve(data, self._count, given, self.algorithm, self.n_starts, self.max_iter, random)


def _matched(start: Named, columns: tuple[str, ...]) -> Matrix:
    """Put the centres' columns in the data's order. A logical column `a` is `aTRUE` there."""
    if start.columns is None:
        if start.values.shape[1] != len(columns):
            raise DiglotError(
                f"`centers` has {counted(start.values.shape[1], 'column')}, and the data {len(columns):,}."
            )
        return np.ascontiguousarray(start.values)
    position = {f"{name}TRUE": j for j, name in enumerate(start.columns)}
    position |= {spelt: j for j, name in enumerate(start.columns) for spelt in (name, f"`{name}`")}
    if len(start.columns) != len(columns) or not position.keys() >= set(columns):
        raise DiglotError(
            f"`centers` has the columns {listed(start.columns)}, but the data has {listed(columns)}."
        )
    return np.ascontiguousarray(start.values[:, [position[name] for name in columns]])
