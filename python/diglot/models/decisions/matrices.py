"""Reading transitions, observations and rewards that come as a matrix for each action."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.options import checked_option
from ...messages import DiglotError, counted
from ...numeric.arrays import Matrix, Vector
from ...output.values import Named
from ...tables.frames import Frame
from ...tables.indexes import refuse_ambiguous_positions
from .assembling import AXES
from .names import Names


def _is_sparse(given: Any) -> bool:
    from scipy.sparse import issparse

    return issparse(given.values if isinstance(given, Named) else given)


def is_matrix(given: Any) -> bool:
    if isinstance(given, Named | Frame):
        return isinstance(given, Frame) or given.values.ndim == 2
    try:
        return _is_sparse(given) or np.ndim(given) == 2
    except ValueError:  # its rows differ in length
        return False


def is_stack(given: Any) -> bool:
    """Say whether it holds a matrix for each action."""
    if isinstance(given, np.ndarray) and given.dtype != object:
        return given.ndim == 3 and len(given) > 0
    if _is_sparse(given) or not isinstance(given, Mapping | list | tuple | np.ndarray):
        return False
    return is_matrix(next(iter(given.values() if isinstance(given, Mapping) else given), None))


def _parts(stack: Any) -> list[Any]:
    return list(stack.values() if isinstance(stack, Mapping) else stack)


def _keys(stack: Any) -> list[Any] | None:
    return list(stack) if isinstance(stack, Mapping) else None


def read_stack(given: Any, argument: str) -> list[Named]:
    """Read a matrix for each action, dense or sparse."""
    if not is_stack(given):
        raise DiglotError(f"`{argument}` must hold a matrix for each action.")

    def read(part: Any) -> Named:
        if not _is_sparse(part):
            return checked_option(argument, part, Named)
        return part if isinstance(part, Named) else Named(part)

    matrices = list(map(read, _parts(given)))
    if len({each.values.shape for each in matrices}) > 1:
        raise DiglotError(f"The matrices of `{argument}` must all have one shape.")
    return matrices


def own_names(noun: str, given: Any, found: Any, count: int) -> Names:
    """Take the names that the user gave as an option, or else those found on the arrays."""
    return Names.of(noun, found if given is None else given, count)


def read_transitions(given: Any, states: Any, actions: Any) -> tuple[Names, Names, list[Any]]:
    """Read `transitions[action][from, to]`, as a CSR matrix for each action."""
    matrices, keys = read_stack(given, "transitions"), _keys(given)
    rows, columns = matrices[0].values.shape
    if rows != columns or not rows:
        raise DiglotError(
            f"The matrix of action `{keys[0] if keys else 1}` is {rows:,} by {columns:,}, so state "
            f"`{(matrices[0].rows or '1')[0]}` lacks a probability for each next state. {AXES} "
            "MDPtoolbox has (from, to, action), and quantecon (from, action, to)."
        )
    state_names = own_names("state", states, matrices[0].rows or matrices[0].columns, rows)
    action_names = own_names("action", actions, keys, len(matrices))
    return (
        state_names,
        action_names,
        arranged(matrices, given, action_names, state_names, state_names, "transitions"),
    )


def arranged(
    matrices: list[Named], given: Any, actions: Names, rows: Names, columns: Names, argument: str
) -> list[Any]:
    """Put the `matrices` read from `given` in the order of these names, as sound CSR with no zeros."""
    from scipy.sparse import csr_array

    if len(matrices) != len(actions) or matrices[0].values.shape != (len(rows), len(columns)):
        raise DiglotError(
            f"`{argument}` needs {counted(len(actions), 'matrix', 'matrices')}, one for each action, with a "
            f"row for each {rows.noun} and a column for each {columns.noun}: "
            f"{len(rows):,} by {len(columns):,}."
        )
    for part in _parts(given):
        refuse_ambiguous_positions(part, f"A matrix in `{argument}`", rows.values, columns.values)
    stack = []
    for action in np.arange(len(actions))[actions.order_of(_keys(given), argument)]:
        named = matrices[action]
        try:
            if hasattr(named.values, "indptr"):  # before scipy's own loops trust the indices
                own = named.values
                type(own)((own.data, own.indices, own.indptr), own.shape).check_format()
            matrix = csr_array(named.values, dtype=np.float64)
        except ValueError as error:
            raise DiglotError(f"A sparse matrix in `{argument}` is damaged: {error}.") from None
        square = rows is columns
        down = named.rows or (named.columns if square else None)
        across = named.columns or (named.rows if square else None)
        if down is not None:
            matrix = matrix[rows.order_of(down, argument)]
        if across is not None:
            matrix = matrix[:, columns.order_of(across, argument)]
        if not (matrix.data.all() and matrix.has_canonical_format):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        stack.append(matrix)
    return stack


def by_state_and_action(given: Any, states: Names, actions: Names, argument: str) -> Matrix:
    """Read a number for each state and action; for each state, whatever the action; or one for all."""
    named = checked_option(argument, given.toarray() if hasattr(given, "toarray") else given, Named)
    values, shape = named.values, (len(states), len(actions))
    if values.shape not in (shape, shape[:1], (1,)):
        raise DiglotError(
            f"`{argument}` is {' by '.join(map(str, values.shape))}, but it needs a row for each of the "
            f"{counted(len(states), 'state')} and a column for each of the {counted(len(actions), 'action')}."
        )
    if values.ndim == 2:
        refuse_ambiguous_positions(given, f"`{argument}`", states.values, actions.values)
    values = values[states.order_of(named.rows, argument)]
    return (
        values[:, actions.order_of(named.columns, argument)]
        if values.ndim == 2
        else values[:, None] * np.ones(shape)
    )


def read_rewards(given: Any, states: Names, actions: Names, transitions: list[Any]) -> Matrix | list[Vector]:
    """Read `rewards[state, action]`; or `rewards[action][from, to]`, at the entries of `transitions`."""
    if given is None:
        raise DiglotError("Give `rewards`, with a row for each state and a column for each action.")
    if not is_stack(given):
        return by_state_and_action(given, states, actions, "rewards")
    stack = arranged(read_stack(given, "rewards"), given, actions, states, states, "rewards")
    places = (matrix.tocoo().coords for matrix in transitions)
    return [
        np.array(paid[at] if len(at[0]) else [], np.float64) for paid, at in zip(stack, places, strict=True)
    ]


def rows_by_name(given: Any, columns: Names, argument: str) -> Matrix:
    """Read a matrix with a column for each of these."""
    named = checked_option(argument, given, Named)
    if named.values.shape[1:] != (len(columns),):
        raise DiglotError(
            f"`{argument}` needs a column for each of the {counted(len(columns), columns.noun)}."
        )
    refuse_ambiguous_positions(given, f"`{argument}`", (), columns.values)
    return named.values[:, columns.order_of(named.columns, argument)]
