"""What a hidden Markov model has and does, whether it was fitted or given by hand."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.objects import Object, public
from ....core.options import require_range
from ....core.rowwise import own_labels
from ....core.seeds import chosen_seed
from ....messages import DiglotError, counted
from ....numeric.arrays import Matrix, Vector
from ....output.arrays import Seeded
from ....output.report import Report, grid
from ....output.values import Labels, Named, NamedMatrix, NamedVector, Table
from ....tables.frames import take
from .chain import Chain, require_room, state_codes
from .emissions import Categorical, Poisson
from .gaussian import Gaussian

StateType = Literal["state", "class", "response", "prob", "filtered"]
PARAMETERS = (
    "states", "family", "initial", "transitions", "means", "sds", "covariances", "rates", "probabilities",
)  # fmt: skip
_MOST_DRAWS = 2**31
_MOST_FORECASTS = 10**8


@dataclass(frozen=True, kw_only=True)
class MarkovModel(Object):
    chain: Chain

    title = "Hidden Markov model"
    synonyms: ClassVar[dict[str, str]] = {
        "Pi": "transitions", "transmat_": "transitions", "delta": "initial", "startprob_": "initial",
        "pm": "tidy(fit)", "emissionprob_": "probabilities", "u": 'predict(fit, type = "prob")',
        "posterior": 'predict(fit, type = "prob")', "smooth": 'predict(fit, type = "prob")',
        "filter": 'predict(fit, type = "filtered")', "LL": "log_lik", "iter": "iterations",
    }  # fmt: skip

    def validate(self) -> None:
        self.chain.validate()

    @property
    def states(self) -> int:
        """The number of states."""
        return self.chain.k

    @property
    def family(self) -> str:
        return self.chain.emissions.family

    @property
    def initial(self) -> NamedVector:
        """The probability of each state at a sequence's first step."""
        return Named(self.chain.initial, self.chain.states.names)

    @property
    def transitions(self) -> NamedMatrix:
        """The probability of a move from each state (rows) to each (columns)."""
        return Named(self.chain.transitions, self.chain.states.names, self.chain.states.names)

    def _by_state(self, values: Matrix) -> Named:
        return Named(values, self.chain.states.names, self.chain.column_names)

    @property
    def means(self) -> NamedMatrix | None:
        """Gaussian emissions' means, with a row for each state."""
        return self._by_state(own.means) if isinstance(own := self.chain.emissions, Gaussian) else None

    @property
    def sds(self) -> NamedMatrix | None:
        """Gaussian emissions' standard deviations, with a row for each state."""
        return self._by_state(own.sds) if isinstance(own := self.chain.emissions, Gaussian) else None

    @property
    def covariances(self) -> dict[Any, NamedMatrix] | None:
        """Gaussian emissions' covariance matrices, by state."""
        if not isinstance(own := self.chain.emissions, Gaussian):
            return None
        columns, states = self.chain.column_names, self.chain.states.values
        return {state: Named(own.covariances[c], columns, columns) for c, state in enumerate(states)}

    @property
    def rates(self) -> NamedMatrix | None:
        """Poisson emissions' means, with a row for each state."""
        return self._by_state(own.rates) if isinstance(own := self.chain.emissions, Poisson) else None

    @property
    def probabilities(self) -> NamedMatrix | None:
        """Categorical emissions' probability of each level, with a row for each state."""
        if not isinstance(own := self.chain.emissions, Categorical):
            return None
        return Named(np.hstack(own.tables), self.chain.states.names, own.level_names(self.chain.column_names))

    def _emission_columns(self) -> dict[str, Vector]:
        emissions, columns = self.chain.emissions, self.chain.column_names
        return emissions.expected(columns) | emissions.spread(columns)

    def describe(self) -> Report:
        names, emitted = self.chain.states.names, self._emission_columns()
        if self.family == "categorical":
            emitted = {name: own.round(6) for name, own in list(emitted.items())[:40]}
        return Report(
            [
                f"{counted(self.states, 'hidden state')}, with {self.family} emissions",
                grid("Initial probabilities:", Named(self.chain.initial.round(4), names)),
                grid("Transitions (from each row):", Named(self.chain.transitions.round(4), names, names)),
                grid("Emissions:", Table(dict(emitted), names)),
            ],
            {name: value for name in PARAMETERS if (value := getattr(self, name)) is not None},
        )

    def tidy(self, matrix: Literal["states", "transitions"] = "states") -> Table:
        """A row for each state, with its initial probability and emissions; or for each of "transitions"."""
        k, states = self.states, self.chain.states
        if matrix == "states":
            first = {"state": Labels(np.arange(k), states), "initial": self.chain.initial}
            return Table({**first, **self._emission_columns()})  # type: ignore[dict-item]
        origins, ends = (Labels(codes, states) for codes in np.divmod(np.arange(k * k), k))
        return Table({"from": origins, "to": ends, "probability": self.chain.transitions.ravel()})

    def statistics(self) -> dict[str, Any]:
        return {"states": self.states, "family": self.family}

    @public
    def sample(self, n: int, seed: int | None = None, sequences: int = 1) -> Seeded:
        """A table of `sequences` of `n` steps, with the `state` at each. The seed is among its attributes."""
        from .recursions import draw_states

        columns = self.chain.column_names
        require_range("sequences", sequences, at_least=1, at_most=_MOST_DRAWS)
        require_range("n", n, at_least=0, at_most=_MOST_DRAWS // (len(columns) + 2) // sequences)
        random = np.random.default_rng(seed := chosen_seed(seed))
        states = draw_states(self.chain, random.random((sequences, n)))
        table = dict(zip(columns, self.chain.emissions.sample(states, random), strict=True))
        table["." * ("state" in columns) + "state"] = Labels(states, self.chain.states)
        if sequences > 1:
            table["." * ("sequence" in columns) + "sequence"] = np.arange(1, sequences + 1).repeat(n)
        return Seeded(Table(dict(table)), seed)

    # These answer the public methods, once the rows have been read.

    def _sequences(self, data: Data, known: Labels | None) -> Any:
        from .recursions import Sequences

        if not len(data):
            raise DiglotError("A sequence needs at least one step, and there are no rows.")
        require_room(len(data), self.states)
        data.missing_rows()  # refuses infinite values
        codes = (
            None if known is None else state_codes("known", own_labels(known), self.chain.states, len(data))
        )
        return Sequences.of(self.chain.emissions.observed(data), data.sequence, codes, self.states)

    def _path(self, data: Data, known: Labels | None) -> Labels:
        from .recursions import viterbi

        return Labels(viterbi(self.chain, self._sequences(data, known)), self.chain.states)

    def _probabilities(self, data: Data, known: Labels | None, filtered: bool = False) -> Named:
        from .recursions import filter_, smooth

        found = (filter_ if filtered else smooth)(self.chain, self._sequences(data, known))
        return Named(found, columns=self.chain.states.names)

    def _predicted(self, data: Data, type: StateType, known: Labels | None) -> Labels | Named:
        if type in ("prob", "filtered"):
            return self._probabilities(data, known, type == "filtered")
        return self._path(data, known)

    def _log_likelihood(self, data: Data, known: Labels | None) -> float:
        from .recursions import log_likelihood

        return log_likelihood(self.chain, self._sequences(data, known))

    def _forecast(self, data: Data, steps: int, known: Labels | None) -> Table:
        from .recursions import smooth

        chain, sequences = self.chain, self._sequences(data, known)
        ahead = [smooth(chain, sequences)[sequences.last_rows]]
        require_range(
            "steps", steps, at_least=1, at_most=min(max(_MOST_FORECASTS // ahead[0].size, 1), 10**6)
        )
        for _ in range(steps):
            ahead.append(ahead[-1] @ chain.transitions)
        shares = np.stack(ahead[1:], axis=1).reshape(-1, chain.k)
        numbers, step = np.divmod(np.arange(len(shares)), steps)
        ids = numbers + 1 if data.sequence_ids is None else take(data.sequence_ids, numbers)
        table: dict[str, Any] = {} if data.sequence is None else {"sequence": ids}
        table |= {"step": step + 1} | {
            f"state.{name}": shares[:, c] for c, name in enumerate(chain.states.names)
        }
        means = chain.emissions.expected(chain.column_names)
        table |= {name: shares @ own for name, own in means.items()}
        for (name, sds), mean in zip(chain.emissions.spread(chain.column_names).items(), means, strict=False):
            table[name] = np.sqrt((shares * (sds**2 + (means[mean] - table[mean][:, None]) ** 2)).sum(axis=1))
        return Table(table)
