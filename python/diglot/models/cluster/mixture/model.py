"""Gaussian mixtures: the options, and the choice of a model by BIC."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ....core.data import Data, Source
from ....core.model import Model
from ....core.options import require_range
from ....core.rowwise import own_labels
from ....core.validation import refuse_factors
from ....messages import DiglotError, counted, listed, warn
from ....numeric.em import DegenerateError, em_threads
from ....output.values import Labels
from ....tags import stored
from .covariances import NAMES, Covariance, is_diagonal, simplest
from .fit import MixtureFit

_MOST_CELLS = 10**8  # in the covariances of all the models tried


@stored("mixture")
@dataclass(frozen=True, kw_only=True)
class Mixture(Model):
    """A mixture of Gaussians, fitted by EM in the covariance models of R's mclust, and chosen by BIC.

    A weight counts as that many copies of its row.

    k: The number of components, or several to choose among. By default 1 to 9.
    covariance: A model, or several to choose among. By default all 14. The letters say whether the
        components' volume, shape and orientation are Equal, Vary, or are the Identity: "EII", "VII", "EEI",
        "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV". One column has "E", "V".
    start: A label for each row, whose groups are the only start. Components keep the labels' order.
    n_starts: How many starts, from k-means, each of the leading models gets.
    max_iter: The most iterations of EM from one start.
    tol: EM stops when an iteration adds at most this to the log-likelihood, for each row.
    seed: Fixes the starts.
    """

    k: int | tuple[int, ...] | None = None
    covariance: Covariance | tuple[Covariance, ...] | None = None
    start: Labels | None = None
    n_starts: int = 10
    max_iter: int = 5000
    tol: float = 1e-10
    seed: int | None = None

    takes_weights = True
    estimator = "Mixture"
    row_options = ("start",)
    synonyms: ClassVar[dict[str, str]] = {
        "G": "k", "n_components": "k", "n_clusters": "k", "modelNames": "covariance",
        "covariance_type": "covariance", "z": "start", "initialization": "start", "init_params": "start",
        "n_init": "n_starts", "nstart": "n_starts", "itmax": "max_iter", "random_state": "seed",
        "reg_covar": "", "prior": "",
    }  # fmt: skip

    def check(self) -> None:
        if self.k == () or self.covariance == ():
            raise DiglotError("`k` and `covariance` each need at least one value.")
        for k in np.ravel(() if self.k is None else self.k).tolist():
            require_range("k", k, at_least=1, at_most=10_000)
        require_range("n_starts", self.n_starts, at_least=1, at_most=10_000)
        if self.start is not None and self.n_starts not in (1, Mixture.n_starts):
            raise DiglotError("`start` is the only start, so it does not go with `n_starts`.")
        require_range("max_iter", self.max_iter, at_least=0)
        require_range("tol", self.tol, at_least=0)
        if self.start is not None:
            object.__setattr__(self, "start", start := own_labels(self.start))
            if not start.classes or (self.k is not None and set(np.ravel(self.k)) != {len(start.classes)}):
                raise DiglotError(
                    f"`start` has {counted(len(start.classes), 'distinct label')}, and needs one for each of "
                    "the `k` components."
                )

    @property
    def needs_seed(self) -> bool:
        return self.seed is None and self.start is None

    @property
    def out_of_core(self) -> bool:
        return True

    def _require_start_for(self, rows: int) -> None:
        if self.start is not None and self.start.codes.shape != (rows,):
            raise DiglotError(
                f"`start` has {counted(self.start.codes.size, 'label')}, "
                f"but there are {counted(rows, 'row')}."
            )

    def _choices(self, p: int) -> tuple[list[int], list[str]]:
        """List the numbers of components, and the covariance models, to choose among."""
        default = range(1, 10) if self.start is None else [len(self.start.classes)]
        ks = sorted(set(np.ravel(self.k or default).tolist()))
        names = np.ravel(self.covariance or NAMES).tolist()
        if p > 1 and (short := [name for name in names if len(name) == 1]):
            raise DiglotError(f"`covariance` {listed(short)} is for one column, and there are {p:,}.")
        names = list(dict.fromkeys(name[0] if p == 1 else name for name in names))
        cells = sum(ks) * sum(p if p == 1 or is_diagonal(name) else p * p for name in names)
        if cells > _MOST_CELLS:
            raise DiglotError(
                f"The covariances of these models would have {cells:,} numbers, and the limit is "
                f'{_MOST_CELLS:,}. Choose a diagonal `covariance` such as "VVI", or use `pca` first.'
            )
        return ks, names

    def solve(self, data: Source) -> MixtureFit:
        from .search import Candidate, Search

        refuse_factors(data.schema, "A mixture")
        p = len(data.schema.columns)
        ks, names = self._choices(p)
        table = {(k, name): Candidate(k, simplest(name, k, p)) for k in ks for name in names}
        candidates = list(dict.fromkeys(table.values()))
        with em_threads(data.X.size if isinstance(data, Data) else None):
            search = Search.of(data, self.max_iter, self.tol)
            self._require_start_for(search.count)
            if search.weight < 2:
                raise DiglotError(
                    f"A mixture needs at least two rows, and these count as {search.weight:.3g}. A weight is "
                    "a number of copies, so scale any weights to add up to the number of observations."
                )
            if self.start is None:
                found = search.from_seed(candidates, self.n_starts, self.seed or 0)
            else:
                found = search.from_labels(candidates, self.start.codes)
        bics = np.array([search.bic(each, found[each]) for each in table.values()])
        k, name = list(table)[bics.argmin()]
        if isinstance(run := found[table[k, name]], DegenerateError):
            raise DiglotError(
                f'{"No model could be fitted. In" if len(table) > 1 else "In"} "{name}" with '
                f"{counted(k, 'component')}, {run}. Choose a smaller `k`, or a simpler `covariance`."
            )
        run.warn_unless_converged()
        full = [bic for each, bic in zip(table.values(), bics, strict=True) if not is_diagonal(each.name)]
        if full and min(full) == np.inf:
            warn(
                "Every model with a full covariance collapsed, so a diagonal one was chosen. There are too "
                "few rows, or a column is a combination of others."
            )
        means = run.parameters.densities.means
        order = np.lexsort(means.T[::-1]) if self.start is None else np.arange(k)
        fit = MixtureFit(
            schema=data.schema,
            labels=None,
            covariance=name,
            shares=run.parameters.proportions[order],
            mu=means[order],
            sigma=run.parameters.covariances.matrices[order],
            weight=search.weight,
            history=np.array(run.history),
            converged=run.converged,
            tried_k=tuple(ks),
            tried_covariances=tuple(names),
            bics=np.where(bics < np.inf, bics, np.nan).reshape(len(ks), -1),
        )
        return replace(fit, labels=fit.assign(data).astype(np.int16)) if isinstance(data, Data) else fit
