"""What the compiled steps of growing read and write."""

from typing import NamedTuple

import numpy as np

from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector


def _record(whole: str, real: str, flags: str) -> np.dtype[np.void]:
    kinds = ((real, np.float64), (whole, np.int32), (flags, np.bool_))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


# A node's rows are in slots start:stop. `after` is the node to grow once its subtree is done, or -1.
# `mass`, `total` and `impurity` are in split weights, as `gains.py` describes; `weight` and the weights
# sent to the `first` and `second` branch are the user's. `price` is what `cp` comes to in its tree, and
# `hope` bounds what its subtree can be worth. A tree is final unless it only cross-validates.
NODE = _record(
    "start stop depth tree parent after child fanout missing label first_split splits",
    "mass total impurity weight first second risk price hope",
    "is_open is_final wants_surrogates",
)
# A numeric split lies between the values of two rows of the data, `below` and `above`.
SPLIT = _record("column below above", "gain", "flipped")
# One column's best split of a node, or surrogate. `cut` counts the node's entries below it.
CANDIDATE = _record("cut", "score", "flipped")
# One level of a factor in a node, and whether it is `inside` the subset being tried.
LEVEL = _record("code rows inside", "mass", "")
NODES, SPLITS, ROUTES = range(3)


class Task(NamedTuple):
    """The problem and its settings."""

    y: Vector
    weights: Vector  # empty if all are 1, as is the next
    split_weights: Vector
    first_level: Indices  # (p + 1,): where each factor's levels start among all. A number has none
    may_lack: Mask  # (p,): whether a split on the column might not place some row
    by_class: Matrix  # what a unit of split weight is in the user's weight, and then in risk
    loss: Matrix  # empty if each mistake costs 1
    criterion: int
    id3: bool
    min_split: int
    min_bucket: int
    max_depth: int
    max_surrogate: int
    subset_steps: int  # the most work that trying subsets adds to a node


class Slots(NamedTuple):
    """The rows of the trees being grown. `columns.py` explains slots and entries."""

    entries: Array
    origin: Indices  # the row of the data in each slot
    target: Vector  # this and `weight` are described in `gains.py`
    weight: Vector
    vote: Vector  # described in `surrogates.py`
    branch: Indices  # where the row goes, or -1
    moved: Indices  # its slot in that child


class Book(NamedTuple):
    """The nodes grown so far, with room for more, and the candidates of the one being split."""

    nodes: Array
    sums: Matrix  # for each node, the split weight of each class, or else the mean
    splits: Array
    routes: Indices
    used: Indices  # how many nodes, splits and routes there are
    limit: Indices  # past any of these, one more node's split might not fit
    candidates: Array  # (p,)
    candidate_routes: Indices  # laid out by `Task.first_level`


class Scratch(NamedTuple):
    spare: Array  # as long as the node
    by_class: Matrix  # (3, classes or 1)
    levels: Array
    level_sums: Matrix
    keys: Vector  # to sort levels or columns by
    orders: Indices  # (2, len(keys))
