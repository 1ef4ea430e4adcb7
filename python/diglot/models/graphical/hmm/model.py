"""Fitting a hidden Markov model: the options, and the way from them to a start."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.model import Model
from ....core.options import checked_options, require_range
from ....core.rowwise import own_labels
from ....messages import DiglotError, counted, listed, warn
from ....numeric.arrays import Indices
from ....numeric.em import DegenerateError, Run, em_threads
from ....numeric.threads import parallel
from ....output.values import Classes, Labels
from ....tables.columns import LOGICAL
from ....tags import stored
from .base import MarkovModel
from .by_hand import HiddenMarkov
from .chain import MOST_STATES, Chain, require_room, state_codes
from .emissions import Categorical, Emissions, Poisson
from .fit import HMMFit
from .gaussian import LEAST_SD, Gaussian
from .given import hidden_markov

_TRIAL_TOL = 1e-5  # for each observation: how far each of several starts is run before one is chosen


@stored("hmm")
@dataclass(frozen=True, kw_only=True)
class HMM(Model):
    """A hidden Markov model, fitted by Baum-Welch. Rows are steps in time; a missing value keeps its place.

    States are numbered in the order of their means, unless `start` or `known` numbers or names them.

    states: The number of hidden states. By default as many as `start` or `known` has, or else 2.
    family: What a state emits: "gaussian", with a full covariance; "poisson"; or "categorical". By default
        "categorical" for labels and "gaussian" for numbers.
    start: The only start. A state for each row; or a model from `hmm` or `hidden_markov`; or the arguments
        of `hidden_markov`, by name.
    known: The state of each row where it is known, and missing elsewhere: numbers from 1, or names.
    n_starts: How many seeded starts to try.
    max_iter: The most iterations from one start. With 0, the fit has the parameters of `start`.
    tol: Baum-Welch stops when an iteration adds at most this to the log-likelihood, for each observation.
    seed: Fixes the starts.
    """

    states: int | None = None
    family: Literal["gaussian", "poisson", "categorical"] | None = None
    start: Chain | MarkovModel | dict[str, Any] | Labels | None = None
    known: Labels | None = None
    n_starts: int = 10
    max_iter: int = 5000
    tol: float = 1e-10
    seed: int | None = None

    input, encoding, keeps_missing = "sequences", "codes", True
    row_options = ("start", "known")
    synonyms: ClassVar[dict[str, str]] = {
        "k": "states", "nstates": "states", "n_states": "states", "n_components": "states", "distn": "family",
        "ntimes": "sequence", "lengths": "sequence", "id": "sequence", "maxiter": "max_iter",
        "n_iter": "max_iter", "maxit": "max_iter", "random_state": "seed", "Pi": "start", "delta": "start",
        "pm": "start", "transitions": "start", "trstart": "start", "respstart": "start", "instart": "start",
    }  # fmt: skip

    def check(self) -> None:
        require_range("states", self.states, at_least=1, at_most=MOST_STATES)
        require_range("n_starts", self.n_starts, at_least=1, at_most=10_000)
        if self.start is not None and self.n_starts not in (1, HMM.n_starts):
            raise DiglotError("`start` is the only start, so it does not go with `n_starts`.")
        require_range("max_iter", self.max_iter, at_least=0)
        require_range("tol", self.tol, at_least=0)
        start = self.start
        if isinstance(start, dict):
            start = hidden_markov(**checked_options(hidden_markov, start))
        if isinstance(start, MarkovModel):
            start = start.chain
        kept = HiddenMarkov(chain=start) if isinstance(start, Chain) else start and own_labels(start)
        object.__setattr__(self, "start", kept)
        if (known := self.known) is not None:
            # A factor's levels may name states that no row is known to have.
            whole = known.classes.kind != "plain" and len(known.classes) <= (self.states or MOST_STATES)
            object.__setattr__(
                self, "known", Labels(known.codes.copy(), known.classes) if whole else own_labels(known)
            )
        if isinstance(start, Chain):
            start.validate()
            if (self.states or start.k, self.family or start.emissions.family) != (
                start.k,
                start.emissions.family,
            ):
                raise DiglotError(
                    f'`start` has {counted(start.k, "state")} of the family "{start.emissions.family}", and '
                    "`states` and `family` must agree with it."
                )

    @property
    def needs_seed(self) -> bool:
        return self.seed is None and self.start is None

    @property
    def keeps_unused_levels(self) -> bool:
        return isinstance(self.start, MarkovModel)

    def solve(self, data: Data) -> HMMFit:
        from .baum_welch import Starts, baum_welch
        from .recursions import Sequences

        present = ~np.isnan(data.X)
        if absent := [
            name for name, own in zip(data.schema.columns, present.T, strict=True) if not own.any()
        ]:
            raise DiglotError(f"Nothing but missing values is in {listed(absent)}.")
        given = (
            self.start.chain.for_columns(data.schema.columns) if isinstance(self.start, MarkovModel) else None
        )
        states, nobs = self._states(given), int(present.any(axis=1).sum())
        if len(states) > nobs and given is None:
            raise DiglotError(f"{counted(nobs, 'observation')} cannot fit {len(states):,} `states`.")
        require_room(len(data), len(states))
        blank = self._blank(len(states), data) if given is None else given.emissions
        X = blank.observed(data)
        known = None if self.known is None else state_codes("known", self.known, states, len(X))
        sequences = Sequences.of(X, data.sequence, known, len(states))
        em = baum_welch(sequences, nobs)

        def run_from(emissions: Emissions) -> Run[Chain, Any]:
            starts = Starts(emissions, X, sequences, known)
            if given is not None:
                return em.run(replace(given, emissions=emissions), self.max_iter, self.tol)
            if isinstance(self.start, Labels):
                start = starts.from_states(
                    state_codes("start", self.start, self._start_states(states), len(X))
                )
                return em.run(start, self.max_iter, self.tol)
            chains = parallel(lambda number: starts.numbered(number, self.seed or 0), range(self.n_starts))
            return em.best_of(chains, self.max_iter, self.tol, _TRIAL_TOL)

        with em_threads(X.size * len(states)):
            run = _first_sound_run(run_from, self._attempts(blank, data))
        order = (
            np.arange(len(states))
            if self.start is not None or known is not None
            else _by_means(run.parameters)
        )
        names = states.names if states.kind == "factor" else None
        chain = replace(run.parameters.reordered(order), names=names, columns=data.schema.columns)
        if self.max_iter:
            _report(run, order, states)
        ids = np.zeros(len(X), np.intp) if data.sequence is None else data.sequence
        changes = np.flatnonzero(np.diff(ids, prepend=-1))
        return HMMFit(
            schema=data.schema,
            chain=chain,
            history=np.array(run.history),
            converged=run.converged,
            weight=float(nobs),
            runs=np.column_stack([ids[changes], np.diff(changes, append=len(X))]),
        )

    def _states(self, given: Chain | None) -> Classes:
        """Count the states, and name them if the labels of `known` or `start` are not numbers."""
        if given is not None:
            return given.states
        labels = [each.classes for each in (self.start, self.known) if isinstance(each, Labels)]
        named = [own.names for own in labels if not all(name.isdecimal() for name in own.names)]
        if self.known is None and named == [LOGICAL.names]:  # a start such as x > 3 only makes groups
            named = []
        names = list(dict.fromkeys(name for own in named for name in own))
        numbers = [int(name) for name in self.known.classes.names if name.isdecimal()] if self.known else []
        least = len(labels[0]) if isinstance(self.start, Labels) else 2
        k = self.states or min(max(least, len(names), 0 if names else max(numbers, default=0)), MOST_STATES)
        if len(names) > k or (isinstance(self.start, Labels) and least != k):
            raise DiglotError(
                f"There are {k:,} `states`, but {counted(max(len(names), least), 'label')} for them."
            )
        if names:
            whole = (*names, *(f"state {number + 1}" for number in range(len(names), k)))
            return Classes(whole, whole, "factor")
        return Classes(tuple(str(number + 1) for number in range(k)), tuple(range(1, k + 1)), "plain")

    def _start_states(self, states: Classes) -> Classes:
        """Numbers in `start` only order its groups, so that those from 0 serve too."""
        assert isinstance(self.start, Labels)
        return states if set(self.start.classes.names) == set(states.names) else self.start.classes

    def _blank(self, k: int, data: Data) -> Emissions:
        """Make emissions of the right family and shape, alike in all states."""
        p = data.X.shape[1]
        family = self.family or ("categorical" if all(map(data.schema.levels_of, range(p))) else "gaussian")
        if family == "categorical":
            return Categorical.uniform(k, data)
        centres = np.tile(np.nanmedian(data.X, axis=0), (k, 1))
        return Poisson(centres) if family == "poisson" else Gaussian(centres, np.zeros((k, p, p)))

    def _attempts(self, blank: Emissions, data: Data) -> list[Emissions]:
        """Gaussian variances are free at first, and bounded if every start then collapses."""
        from ....numeric.gaussians import spreads

        if not isinstance(blank, Gaussian) or (isinstance(self.start, MarkovModel) and not self.max_iter):
            return [blank]
        if ((scales := spreads(data.X)) < 1e-100).any():
            raise DiglotError(
                f"Gaussian emissions need columns that vary, and not "
                f"{listed(np.array(data.schema.columns)[scales < 1e-100])}."
            )
        if not isinstance(self.start, MarkovModel):
            blank = replace(blank, covariances=blank.covariances + np.diag(scales**2))
        return [replace(blank, scales=scales, bounded=bounded) for bounded in (False, True)]


def _first_sound_run(run_from: Any, attempts: list[Emissions]) -> Run[Chain, Any]:
    for emissions in attempts:
        try:
            return run_from(emissions)
        except DegenerateError as error:
            reason = str(error)
    raise DiglotError(
        f"Baum-Welch failed because {reason}. Check that `start` and `known` allow the observations, and "
        "that no column is a combination of others."
    )


def _by_means(chain: Chain) -> Indices:
    """Order the states by their means, or by how likely they make the first levels."""
    keys = np.array(list(chain.emissions.expected(chain.column_names).values()))
    return np.lexsort((-keys.round(6) if isinstance(chain.emissions, Categorical) else keys)[::-1])


def _report(run: Run[Chain, Any], order: Indices, states: Classes) -> None:
    """Warn of what makes the estimates less than they seem."""
    run.warn_unless_converged()
    names, emissions, visits = np.array(states.names), run.parameters.emissions, run.statistics.visits[order]
    if (empty := visits < 1e-3).any():
        warn(
            f"No row is in state {listed(names[empty], last='or')}, so its parameters mean nothing. "
            "Use fewer `states`."
        )
    if not isinstance(emissions, Gaussian):
        return
    advice = "Mark any outliers as missing, or use fewer `states` or another `family`."
    if (held := emissions.held_up()[order]).any():
        warn(
            f"State {listed(names[held])} collapsed on to an outlier, tied values or a plane, so its "
            f"standard deviation is held at {LEAST_SD} of the data's spread, and the likelihood is too high "
            f"to compare. {advice}"
        )
    elif (few := ~empty & (visits < emissions.shape[1] + 1.5)).any():
        warn(f"State {listed(names[few])} has too few rows to estimate a variance well. {advice}")
