"""Reading baskets from the forms that users hold them in."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.options import checked_option
from ...messages import DiglotError, counted, listed, warn
from ...numeric.arrays import Array, Indices, Vector
from ...numeric.sparse import canonical, is_sparse
from ...output.values import Classes, Labels, Named
from ...tables.columns import Times, is_logical
from ...tables.frames import Frame, as_frame, is_frame

_FORMS = "a list of baskets, a table, or a logical or sparse matrix with a row for each basket"


@dataclass(frozen=True)
class Baskets:
    holds: Any  # a logical CSC matrix of baskets by items
    names: tuple[str, ...]
    breaks: dict[str, Vector] = field(default_factory=dict)  # of each column of numbers that was cut
    ids: Array | Labels | None = None  # what the user calls each basket

    def ids_of(self, rows: Indices) -> Array | Labels:
        """Name these baskets as the user does, or else number them from 1."""
        if isinstance(self.ids, Labels):
            return Labels(self.ids.codes[rows], self.ids.classes)
        return rows + 1 if self.ids is None else self.ids[rows]


def read_baskets(
    given: Any,
    basket: str | None,
    item: str | None,
    breaks: Mapping[str, Vector] | None = None,
    known: Sequence[str] = (),
) -> Baskets:
    """Read any form. Numbers in a table are cut into thirds, or in new baskets, at the `breaks` of the old.

    Other numbers in new baskets are amounts of one of the `known` items, or else levels.
    """
    if is_frame(given):
        frame = as_frame(given)
        if basket is None and item is None and not ("basket" in frame and "item" in frame):
            return replace(_from_columns(frame, breaks, known), ids=_index(given))
        return _from_long_table(frame, basket or "basket", item or "item")
    if basket is not None or item is not None:
        raise DiglotError("`basket` and `item` name the columns of a long table, and this is not a table.")
    if isinstance(given, Named) or is_sparse(given) or _is_matrix(given):
        return _from_matrix(given if isinstance(given, Named) else Named(given))
    found = _from_lists(given.to_pylist() if hasattr(given, "to_pylist") else given)
    return replace(found, ids=_index(given))


def _index(given: Any) -> Array | None:
    return np.asarray(given.index) if hasattr(given, "iloc") else None


def _is_matrix(given: Any) -> bool:
    """Tell a matrix from lists of numbered items. Rows that would only repeat items 0 and 1 are a matrix."""
    if isinstance(given, np.ndarray):
        return given.ndim == 2 and given.dtype.kind in "biuf"
    if not (isinstance(given, list | tuple) and given and isinstance(first := given[0], list | tuple)):
        return False
    flags = len(first) > 2 or any(isinstance(value, bool) for value in first)
    return flags and all(
        isinstance(row, list | tuple) and len(row) == len(first) and all(value in (0, 1) for value in row)
        for row in given
    )


def _assembled(rows: Indices, columns: Indices, count: int, names: Sequence[str]) -> Baskets:
    """Make baskets of pairs. A column of -1 or a blank name is no item, and spaces round a name go."""
    from scipy.sparse import csc_array

    trimmed = [name.strip() for name in names]
    places = {name: place for place, name in enumerate(dict.fromkeys(filter(None, trimmed)))}
    columns = np.array([*(places.get(name, -1) for name in trimmed), -1], np.int32)[columns]
    if not (present := columns >= 0).all():
        rows, columns = rows[present], columns[present]
    pairs = rows.astype(np.int32, copy=False), columns
    return Baskets(csc_array((np.ones(len(rows), np.bool_), pairs), (count, len(places))), tuple(places))


def _from_lists(given: Any) -> Baskets:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise DiglotError(f"`baskets` must be {_FORMS}.")
    baskets = given.to_list() if hasattr(given, "to_list") else list(given)
    if odd := {
        kind
        for kind in set(map(type, baskets))
        if issubclass(kind, str | bytes) or not hasattr(kind, "__len__")
    }:
        place = next(i for i, own in enumerate(baskets) if type(own) in odd)
        raise DiglotError(
            f"Each basket must be a list of items, but number {place + 1:,} is `{baskets[place]!s:.40}`. "
            "Split text into its items first."
        )
    lengths = np.fromiter(map(len, baskets), np.intp, len(baskets))
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        found = np.fromiter(map(numbers.__getitem__, itertools.chain(*baskets)), np.int32, lengths.sum())
    except TypeError:
        raise DiglotError("Each item must be a name or a number, but a basket holds a list.") from None
    labels: Labels = checked_option("baskets", list(numbers) or [""], Labels)
    rows = np.repeat(np.arange(len(baskets), dtype=np.int32), lengths)
    return _assembled(rows, labels.codes.astype(np.int32)[found], len(baskets), labels.classes.names)


def _from_long_table(frame: Frame, basket: str, item: str) -> Baskets:
    """Read a row for each basket and item. A row with no item still counts its basket."""
    frame.require([basket, item])
    owners, items = _labels(frame, basket), _labels(frame, item)
    if (owners.codes < 0).any():
        raise DiglotError(f"`{basket}` has missing values, and each row needs its basket.")
    used = np.bincount(owners.codes, minlength=1) > 0
    found = _assembled((used.cumsum() - 1)[owners.codes], items.codes, int(used.sum()), items.classes.names)
    return replace(found, ids=Labels(np.flatnonzero(used), owners.classes))


def _labels(frame: Frame, name: str) -> Labels:
    """Read a column of names. Dates and times are written as in ISO 8601, in UTC if they have a zone."""
    column = frame.exactly(name)
    labels: Labels = checked_option(name, column.values if isinstance(column, Times) else column, Labels)
    if not isinstance(column, Times) or column.unit.startswith("duration"):
        return labels
    microseconds = np.array(labels.classes.values, np.float64) * (86400e6 if column.unit == "days" else 1e6)
    texts = tuple(np.datetime_as_string(microseconds.round().astype("datetime64[us]"), "auto").tolist())
    return Labels(labels.codes, Classes(texts, texts, "plain"))


def _from_matrix(given: Named) -> Baskets:
    if is_sparse(given.values):
        entries = canonical(given.values).tocoo()
        (rows, columns), values, shape = entries.coords, entries.data, entries.shape
    else:
        matrix = np.asarray(given.values)
        (rows, columns), shape = np.nonzero(matrix), matrix.shape
        values = matrix[rows, columns]
    if (odd := (values < 0) | (values != 1) & (values > 0) & (not is_sparse(given.values))).any():
        raise DiglotError(
            f"A matrix must say whether each basket (rows) holds each item (columns), but it has "
            f"{values[odd][0]}. Give numbered items as a list of baskets, and measurements as a table."
        )
    names = list(map(str, range(1, shape[1] + 1) if given.columns is None else given.columns))
    return _assembled(rows, np.where(values > 0, columns, -1), shape[0], names)


def _from_columns(frame: Frame, breaks: Mapping[str, Vector] | None, known: Sequence[str]) -> Baskets:
    """Make an item of each level of a factor, of a logical or 0/1 column, and of each bin of numbers."""
    rows, columns, names, cuts = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)], list[str](), {}
    for name in frame.names:
        column = frame[name]
        if breaks is not None and name not in breaks and name.strip() not in known:
            column = _labels(frame, name)
        if isinstance(column, Labels) and is_logical(column.classes):
            codes, own = column.codes - 1, [name]
        elif isinstance(column, Labels):
            codes, own = column.codes, [f"{name}={level}" for level in column.classes.names]
        elif _is_zero_or_one(frame.numbers(name)) if breaks is None else name not in breaks:
            codes, own = np.where(frame.numbers(name) > 0, 0, -1), [name]
        else:
            values = frame.numbers(name)
            cuts[name] = cut = _thirds(values, name) if breaks is None else breaks[name]
            codes = np.where(np.isnan(values), -1, np.searchsorted(cut[1:-1], values, "right"))
            own = [f"{name}={interval}" for interval in _intervals(cut)]
        rows.append(held := np.flatnonzero(codes >= 0))
        columns.append(codes[held].astype(np.intp) + len(names))
        names += own
    if cuts and breaks is None:
        warn(
            f"The numbers in {counted(len(cuts), 'column')} were cut into thirds: {listed(cuts)}. Make "
            "factors to choose the bins. For a row for each basket and item, give `basket` and `item`."
        )
    found = _assembled(np.concatenate(rows), np.concatenate(columns), len(frame), names)
    return Baskets(found.holds, found.names, cuts)


def _is_zero_or_one(values: Vector) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _thirds(values: Vector, name: str) -> Vector:
    if np.isinf(values).any():
        raise DiglotError(f"`{name}` has infinite values. Make a factor of it.")
    present = np.sort(values[~np.isnan(values)])
    # R's own arithmetic for quantiles, since a value that is on a break must fall on the same side.
    places = 1 + (len(present) - 1) * (np.arange(4) * (1 / 3))
    low, high, share = present[places.astype(int) - 1], present[np.ceil(places).astype(int) - 1], places % 1
    breaks = np.unique(np.where(low == high, low, (1 - share) * low + share * high))
    return np.resize(breaks, max(len(breaks), 2))


def _intervals(breaks: Vector) -> list[str]:
    """Name the bins as R's `cut` does, with the fewest digits from three that tell the breaks apart."""
    for digits in range(3, 18):
        if len(set(ends := [f"{end + 0:.{digits}g}" for end in breaks])) == len(set(breaks)):
            break
    return [f"[{low},{high}{']' if high is ends[-1] else ')'}" for low, high in itertools.pairwise(ends)]
