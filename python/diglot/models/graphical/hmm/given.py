"""Making a hidden Markov model from parameters that are given by hand."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.options import Labelled, checked_option, per_class, square_by_name
from ....messages import DiglotError, counted, listed
from ....numeric.arrays import Matrix
from ....output.values import Classes, Named
from ....tables.columns import label_name
from ..tables import order_of
from .by_hand import HiddenMarkov
from .chain import MOST_STATES, Chain
from .emissions import Categorical, Emissions, Poisson, are_probabilities
from .gaussian import Gaussian

Levels = tuple[str | bool | int | float, ...]
_SLACK = 1e-3  # how far from 1 probabilities that were typed with a few decimals may add up


def hidden_markov(
    transitions: Labelled | None = None,
    initial: Labelled | None = None,
    means: Named | None = None,
    sds: Named | None = None,
    covariances: Any = None,
    rates: Named | None = None,
    probabilities: Named | None = None,
    levels: Levels | None = None,
) -> HiddenMarkov:
    """A hidden Markov model with these parameters. Each has a value, or a row, for each state.

    Names on any of them name the states, and are matched. Otherwise states are numbered from 1.

    transitions: The probability of a move from each state (rows) to each (columns). By default all equal.
    initial: The probability of each state at the first step. By default all equal.
    means: For Gaussian emissions, with their `sds`, or else a list of `covariances`.
    rates: For Poisson emissions.
    probabilities: For categorical emissions, with a column for each level.
    levels: The names of those columns, if they have none. By default 1, 2 and so on.
    """
    given = {"means": means, "rates": rates, "probabilities": probabilities}
    main = {name: value for name, value in given.items() if value is not None}
    extras = (sds is not None) + (covariances is not None)
    if len(main) != 1 or extras != (means is not None) or (levels is not None and probabilities is None):
        raise DiglotError(
            "Give one kind of emission: `means` with `sds` or `covariances`; or `rates`; or `probabilities`, "
            "with any `levels`."
        )
    ((name, first),) = main.items()
    if not 1 <= (k := len(first.values)) <= MOST_STATES or not first.values.size:
        raise DiglotError(f"`{name}` needs a value or a row for each of 1 to {MOST_STATES:,} states.")
    numbers = tuple(str(number + 1) for number in range(k))
    named = (
        checked_option(name, part, Named) for part in (transitions, initial, first, sds) if part is not None
    )
    states = tuple(
        next(filter(None, (part.rows or _square_columns(part, transitions) for part in named)), numbers)
    )
    states = numbers if set(states) == set(numbers) else states
    values, columns = _by_state(name, first, states), tuple(first.columns or ()) or None
    emissions: Emissions
    if probabilities is not None:
        emissions, columns = _categorical(values, columns, levels), None
    elif rates is not None:
        emissions = Poisson(values)
    else:
        emissions = Gaussian(values, _covariances(sds, covariances, states, columns, values.shape[1]))
    if not emissions.is_sound():
        raise DiglotError("`rates` must be zero or more." if means is None else "A covariance is singular.")
    moves = (
        np.full((k, k), 1 / k)
        if transitions is None
        else square_by_name("transitions", transitions, states, "states")
    )
    start = np.full(k, 1 / k) if initial is None else per_class("initial", initial, states)
    start, moves = _distributions("initial", start), _distributions("transitions", moves)
    return HiddenMarkov(chain=Chain(start, moves, emissions, None if states == numbers else states, columns))


def _square_columns(part: Named, transitions: Any) -> Sequence[str] | None:
    """The transitions may name the states by their columns alone."""
    return part.columns if isinstance(transitions, Named) and part.columns == transitions.columns else None


def _by_state(name: str, given: Named, states: tuple[str, ...]) -> Matrix:
    """Make a matrix with a row for each state, in their order."""
    if given.values.ndim > 2 or len(given.values) != len(states) or not np.isfinite(given.values).all():
        raise DiglotError(f"`{name}` needs a finite number, or a row of them, for each of {listed(states)}.")
    return given.values.reshape(len(states), -1)[order_of(name, given.rows, states, "states")]


def _distributions(name: str, values: Matrix) -> Matrix:
    if not are_probabilities(values, values.shape, _SLACK):
        each = " in each row" * (values.ndim == 2)
        raise DiglotError(f"`{name}` must hold probabilities that add up to 1{each}.")
    return values / values.sum(axis=-1, keepdims=True)


def _categorical(table: Matrix, own: Sequence[str] | None, levels: Levels | None) -> Categorical:
    values = tuple(levels or own or range(1, table.shape[1] + 1))
    names = tuple(map(label_name, values))
    if not len(set(names)) == len(names) == table.shape[1]:
        raise DiglotError(f"`levels` needs {counted(table.shape[1], 'distinct name')}, one for each column.")
    table = _distributions("probabilities", table[:, order_of("probabilities", own, names, "levels")])
    return Categorical((Classes(names, values, "factor" if levels or own else "plain"),), (table,))


def _covariances(
    sds: Named | None, given: Any, states: tuple[str, ...], columns: Sequence[str] | None, p: int
) -> Matrix:
    if sds is not None:
        if sds.values.shape == (1,) and sds.rows is None:
            sds = Named(np.full((len(states), p), sds.values[0]))
        values = _by_state("sds", sds, states)
        if values.shape[1] != p or not ((values > 1e-150) & (values < 1e150)).all():
            raise DiglotError("`sds` needs a number above zero for each of the `means`.")
        order = order_of(
            "sds", sds.columns, columns or [f"column {j + 1}" for j in range(p)], "columns of `means`"
        )
        return values[:, order, None] ** 2 * np.eye(p)
    if isinstance(given, Mapping):
        given = [
            list(given.values())[c] for c in order_of("covariances", list(map(str, given)), states, "states")
        ]
    if isinstance(given, str | Named) or not np.iterable(given) or len(given := list(given)) != len(states):
        raise DiglotError(f"`covariances` needs a list with a matrix for each of {listed(states)}.")
    names = columns or [f"x{j + 1}" for j in range(p)]
    matrices = np.array([square_by_name("covariances", each, names, "columns of `means`") for each in given])
    if not np.allclose(matrices, matrices.swapaxes(1, 2), rtol=1e-10, atol=0):
        raise DiglotError("`covariances` must be symmetric.")
    return matrices
