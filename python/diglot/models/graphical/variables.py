"""A model's variables: reading users' evidence about them, and handing their values back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ...messages import DiglotError, as_typed, listed, suggestion
from ...numeric.arrays import Array, Indices, Matrix, Vector
from ...output.values import Classes, Labels, Table
from ...tables.arrays import level_name
from ...tables.columns import Times, label_name
from ...tables.frames import Frame, as_column, as_frame, is_frame
from ..probability.variables import require_distinct


def classes_of(levels: Iterable[Any], name: str) -> Classes:
    """Make the levels of a variable that is given by hand."""
    values = tuple(level.item() if isinstance(level, np.generic) else level for level in levels)
    values = tuple(value if isinstance(value, str | int | float) else str(value) for value in values)
    names = tuple(map(label_name, values))
    require_distinct(names, f"levels of `{name}`")
    return Classes(names, values, "factor")


@dataclass(frozen=True)
class Variables:
    names: Sequence[str]
    levels: Sequence[Classes | None]  # None for a continuous variable

    @cached_property
    def sizes(self) -> Indices:
        return np.array([len(own or ()) for own in self.levels], np.intp)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def positions(self, names: Sequence[str]) -> tuple[int, ...]:
        if unknown := [name for name in names if name not in self]:
            hint = suggestion(unknown[0], self.names[:1000]) or f"There are {listed(self.names)}."
            raise DiglotError(f"There is no variable {listed(unknown, last='or')}. {hint}")
        return tuple(self._positions[name] for name in names)

    def chosen(self, names: Sequence[str]) -> tuple[int, ...]:
        """Find one or more variables, each named once."""
        require_distinct(names, "variables")
        return self.positions(names)

    def level_names(self, variable: int) -> tuple[str, ...]:
        """Name the numbers that describe a variable: its levels' probabilities, or its mean and sd."""
        return ("mean", "sd") if (own := self.levels[variable]) is None else own.names

    def evidence(self, given: Any) -> tuple[Matrix, Frame | None]:
        """Read one case, or the rows of a table, with NaN for what is not known. The table comes back too."""
        if given is None or (isinstance(given, list) and not given):
            given = {}
        if hasattr(given, "iloc") and given.ndim == 1:
            given = given.to_dict()
        if not is_frame(given):
            raise DiglotError(
                f"`evidence` must give values by the variables' names, or be a data frame of them, but it is "
                f"{as_typed(given):.60}."
            )
        frame = as_frame(given)
        self.positions(frame.names)
        if isinstance(given, Mapping) and not any(map(_is_several, given.values())):
            return self.rows(frame) if given else np.full((1, len(self.names)), np.nan), None
        return self.rows(frame), frame

    def case(self, given: Any) -> Matrix:
        """Read evidence that must be one case."""
        X, _ = self.evidence(given)
        if len(X) != 1:
            raise DiglotError(f"This takes one case as its `evidence`, but was given {len(X):,} rows.")
        return X

    def rows(self, frame: Frame, without: str | None = None) -> Matrix:
        """Read the columns of a table that are variables."""
        X = np.full((len(frame), len(self.names)), np.nan)
        for name in frame.names:
            if name in self and name != without:
                X[:, self._positions[name]] = self._coded(name, frame.exactly(name))
        return X

    def _coded(self, name: str, column: Any) -> Vector:
        own = self.levels[self._positions[name]]
        if isinstance(column, Times):
            raise DiglotError(
                f"`{name}` holds dates, times or durations, but the model knows it only as numbers or "
                "levels. Convert it to those, in the same way for the fit and for its queries."
            )
        column = column if isinstance(column, Labels) else as_column(column, name)
        if isinstance(column, Labels):
            codes, names = column.codes, column.classes.names
        elif column.ndim != 1 or np.isinf(column).any():
            raise DiglotError(f"`{name}` must be one column of finite values.")
        elif own is None:
            return column
        else:
            numbers, codes = np.unique(column, return_inverse=True)
            codes, names = np.where(np.isnan(column), -1, codes), tuple(map(label_name, numbers.tolist()))
        known = {} if own is None else _spellings(own)
        coded = np.array([*(known.get(level, -1) for level in names), np.nan])[codes]
        if (coded < 0).any():
            _refuse_level(name, names[codes[np.argmax(coded < 0)]], own)
        return coded

    def column(self, variable: int, values: Array) -> Vector | Labels:
        """Turn numbers, or positions of levels, into what users see."""
        if (own := self.levels[variable]) is None:
            return values
        return Labels(
            np.nan_to_num(values, nan=-1).astype(np.int32) if values.dtype.kind == "f" else values, own
        )

    def table(self, columns: Iterable[Array]) -> Table:
        return Table({self.names[j]: self.column(j, values) for j, values in enumerate(columns)})

    def assignment(self, row: Vector) -> dict[str, Any]:
        return {
            name: value if own is None else own.values[int(value)]
            for name, own, value in zip(self.names, self.levels, row.tolist(), strict=True)
        }

    def described(self, row: Vector) -> str:
        """Word a case of evidence for a message."""
        known = np.flatnonzero(~np.isnan(row)).tolist()
        return listed(
            f"{self.names[j]} = {self.level_names(j)[int(row[j])] if self.sizes[j] else row[j]}"
            for j in known
        )


def _is_several(value: Any) -> bool:
    return len(value.codes) != 1 if isinstance(value, Labels) else np.ndim(value) > 0


def _spellings(levels: Classes) -> dict[str, int]:
    """Find each level by name. Logical values also find "True" or "true", as BIF files have them, and 1."""
    known = {name: position for position, name in enumerate(levels.names)}
    logical = {
        name.upper(): position for name, position in known.items() if name.upper() in ("TRUE", "FALSE")
    }
    numbers = {level_name(int(name == "TRUE")): position for name, position in logical.items()}
    respelt = {other: position for name, position in known.items() for other in _number_spellings(name)}
    return (logical | numbers if len(logical) == len(known) else respelt) | known


def _number_spellings(name: str) -> tuple[str, ...]:
    """A level that is a number has two names: R writes 1e+05 for a double, and 100000 for an integer."""
    try:
        spellings = label_name(float(name)), level_name(float(name))
    except ValueError:
        return ()
    return spellings if name in spellings else ()


def _refuse_level(name: str, level: str, levels: Classes | None) -> NoReturn:
    if levels is None:
        raise DiglotError(f"`{name}` is continuous, so it needs a number, but was given `{level:.80}`.")
    raise DiglotError(f"`{name}` has no level `{level:.80}`. It has {listed(levels.names)}.")
