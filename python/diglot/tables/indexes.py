"""Comparing pandas' row labels. Rows pair by position, so labels that would pair them otherwise fail."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..messages import DiglotError, listed


def common_index(indexes: Mapping[str, Any]) -> Any:
    """Refuse indexes that disagree, and give the first. None stands for no index, and is passed over.

    The keys name their owners in a message: "the data", "`weights`". Lengths are left to the caller.
    """
    distinct: dict[str, Any] = {}
    for name, index in indexes.items():
        if index is not None and not any(index.equals(earlier) for earlier in distinct.values()):
            for owner, earlier in distinct.items():
                _compare(name, index, owner, earlier)
            distinct[name] = index
    return next(iter(distinct.values()), None)


def are_positions(index: Any) -> bool:
    """Whether an index counts from 0, as pandas' does when it is given none."""
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def refuse_ambiguous_positions(given: Any, owner: str, *names: Sequence[Any]) -> None:
    """Refuse a pandas axis that counts from 0 if its `names` are those numbers in another order.

    It could then be meant by label or by position. `owner` begins the message.
    """
    for axis, own in zip(getattr(given, "axes", ()), names, strict=False):
        if len(axis) == len(own) and are_positions(axis):
            numbers, labels = list(map(str, axis)), list(map(str, own))
            if labels != numbers and set(labels) == set(numbers):
                raise DiglotError(
                    f"{owner} is numbered from 0, but those numbers have the order {listed(labels)} "
                    "elsewhere. Reindex it to match, or pass its to_numpy() to read it by position."
                )


def _compare(name: str, index: Any, owner: str, theirs: Any) -> None:
    if len(index) != len(theirs):
        return
    if index.nlevels == theirs.nlevels and theirs.isin(index).all() and index.isin(theirs).all():
        fault = f"{owner}'s row labels in another order"
    elif are_positions(index) or (are_positions(theirs) and index.dtype.kind not in "iu"):
        return  # one side was never labelled
    else:
        fault = f"other row labels than {owner}"
    raise DiglotError(
        f"{name[:1].upper()}{name[1:]} has {fault}. Reindex it to match, or pass its to_numpy() to pair the "
        "rows by position."
    )
