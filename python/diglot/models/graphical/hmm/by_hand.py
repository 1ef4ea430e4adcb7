"""A hidden Markov model given by its parameters. It has no schema, so it reads observations itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....core.data import Data
from ....core.objects import public
from ....core.options import checked_option
from ....core.rowwise import read_table, require_same_rows, row_labels, with_sequences
from ....core.schema import Schema
from ....messages import DiglotError, counted
from ....output.figure import Figure
from ....output.report import Report
from ....output.values import Labels, Named, PerRow, Table
from ....tables.frames import as_column, is_frame
from ....tags import stored
from .base import PARAMETERS, MarkovModel, StateType
from .plots import transitions_figure


@stored("hidden_markov")
@dataclass(frozen=True, kw_only=True)
class HiddenMarkov(MarkovModel):
    """A hidden Markov model, from `hidden_markov`.

    Attributes: states, family, initial, transitions; and means, sds and covariances, or rates, or
    probabilities.

    Methods take `new` observations (a vector, a matrix or a table), any states that are `known` in them, and
    the id of each one's `sequence`, or the name of a column of ids.
    """

    exposed = PARAMETERS

    def __str__(self) -> str:
        return "<parameters>"

    @public
    def predict(self, new: Any, type: StateType = "state", known: Any = None, sequence: Any = None) -> Any:
        """The hidden state at each step.

        type: "state", on the Viterbi path; "prob", each state's probability given the whole sequence
            (smoothing); or "filtered", given the sequence so far.
        """
        return _by_row(self._predicted(self._read(new, sequence), type, _known(known, new)), new)

    @public
    def viterbi(self, new: Any, known: Any = None, sequence: Any = None) -> Any:
        """The most probable path of states through each sequence. Ties go to the first state."""
        return self.predict(new, "state", known, sequence)

    @public
    def log_likelihood(self, new: Any, known: Any = None, sequence: Any = None) -> float:
        """The log of the probability, or density, of all the sequences."""
        return self._log_likelihood(self._read(new, sequence), _known(known, new))

    @public
    def forecast(self, new: Any, steps: int = 1, known: Any = None, sequence: Any = None) -> Table:
        """The probability of each state, and what to expect of the observation, after each sequence's end."""
        return self._forecast(self._read(new, sequence), steps, _known(known, new))

    def describe(self) -> Report:
        report = super().describe()
        return replace(report, blocks=[f"{self.title} of {report.blocks[0]}", *report.blocks[1:]])

    @public
    def figure(self) -> Figure:
        """Draw the probabilities of the transitions."""
        return transitions_figure(self.chain)

    def _read(self, new: Any, sequence: Any) -> Data:
        wanted = self.chain.column_names
        if isinstance(new, Named):
            new = dict(zip(new.columns, new.values.T, strict=True)) if new.columns else new.values
        if (frame := read_table(new)) is not None:
            names = [name for name in frame.names if not (isinstance(sequence, str) and name == sequence)]
            by_name = self.chain.columns is not None or set(wanted) <= set(names)
            columns = [as_column(frame[name], name) for name in (wanted if by_name else names)]
        else:
            values = as_column([new] if np.isscalar(new) else new, "new")
            columns = [values] if isinstance(values, Labels) or values.ndim == 1 else list(values.T)
        if len(columns) != len(wanted):
            raise DiglotError(
                f"The observations have {counted(len(columns), 'column')}, but the model has {len(wanted):,}."
            )
        X = np.column_stack(
            [np.where(x.codes < 0, np.nan, x.codes) if isinstance(x, Labels) else x for x in columns]
        )
        schema = Schema(wanted, levels=tuple(x.classes if isinstance(x, Labels) else None for x in columns))
        return with_sequences(Data(schema, X), sequence, new)


def _known(known: Any, new: Any) -> Labels | None:
    require_same_rows({"the data": new, "`known`": known})
    return checked_option("known", known, Labels | None)


def _by_row(found: Labels | Named, new: Any) -> Any:
    """Keep the labels of the rows, so that pandas cannot pair the results with other rows."""
    if is_frame(new):
        return PerRow(found)
    return replace(found, rows=row_labels(new)) if isinstance(found, Named) else found
