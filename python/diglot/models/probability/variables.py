"""Finding a distribution's variables by name."""

from collections.abc import Sequence

from ...messages import DiglotError, listed


def require_distinct(names: Sequence[str], what: str) -> None:
    if not names or len(set(names)) < len(names):
        raise DiglotError(f"Give one or more {what}, each once. These are: {listed(names) or 'none'}.")


def positions(chosen: Sequence[str], names: Sequence[str]) -> list[int]:
    require_distinct(chosen, "variables")
    if unknown := [name for name in chosen if name not in names]:
        raise DiglotError(f"There is no variable {listed(unknown, last='or')}. There are {listed(names)}.")
    return [names.index(name) for name in chosen]


def remaining(given: Sequence[int], names: Sequence[str]) -> list[int]:
    """The variables that are left after conditioning."""
    if len(given) == len(names):
        raise DiglotError(f"`given` fixes every variable ({listed(names)}). Leave at least one out.")
    return [j for j in range(len(names)) if j not in given]
