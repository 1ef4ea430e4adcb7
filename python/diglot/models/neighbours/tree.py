"""A k-d tree: the index for few columns."""

import numpy as np

from ...numeric.arrays import Array, Indices, Matrix
from ...numeric.compiled import kernel
from ...numeric.threads import parallel, spans, workers
from .indexes import Index, gaps_per_batch, padded_columns
from .nearest import LANES, walk_tree

# A node holds the points from `start` to `stop`. Its children are `child`, with values up to `cut` in
# `column`, and `child` + 1, with values from `cut`. A leaf has at most LANES points, and `child` 0.
_NODE = np.dtype([("cut", "f8"), ("column", "u4"), ("child", "u4"), ("start", "u4"), ("stop", "u4")])
_POINTS_PER_TASK = 1 << 17
_SAMPLE = 31
_PLACES = 1 << 12


class Tree(Index):
    spare = 1

    def __init__(self, points: Matrix, power: float) -> None:
        self.order, self.columns, self.power = np.arange(len(points)), padded_columns(points), power
        levels = [np.array([(0, 0, 0, 0, len(points))], _NODE)]
        with workers():
            while len(levels[-1]):
                levels.append(self._children(levels[-1], sum(map(len, levels))))
        self.nodes, self.depth = np.concatenate(levels), len(levels)
        self.boxes = np.empty((len(self.nodes), 2, points.shape[1]))
        _fill_boxes(self.columns, self.nodes, self.boxes)

    def _children(self, level: Array, numbered: int) -> Array:
        """Split each node of `level` that is too large for a leaf."""
        sizes = level["stop"] - level["start"]
        large = np.flatnonzero(sizes > LANES)
        level["child"][large] = numbered + 2 * np.arange(len(large))
        children = np.zeros(2 * len(large), _NODE)
        per_task = max(len(large) * _POINTS_PER_TASK // max(int(sizes[large].sum()), 1), 1)
        parallel(
            lambda part: _split(self.columns, self.order, level, large[part], children[2 * part.start :]),
            spans(len(large), per_task),
        )
        return children

    def arranged(self, queries: Matrix) -> Indices:
        places = np.empty(len(queries), np.uint16)  # numpy sorts 16 bits in linear time
        parallel(lambda rows: _locate(self.nodes, queries[rows], places[rows]), spans(len(queries), 1 << 15))
        return places.argsort(kind="stable")

    def batch(self, width: int) -> int:
        p = len(self.columns)
        visited = min(len(self.order), (width + LANES) * 2**p)
        return min(gaps_per_batch(self.power) // (8 * visited * p), 4096)

    def fill(self, queries: Matrix, best: Matrix, found: Indices) -> None:
        walk_tree(self.columns, self.nodes, self.boxes, self.depth, self.power, queries, best, found)


@kernel
def _split(columns: Matrix, order: Indices, level: Array, chosen: Indices, children: Array) -> None:
    """Cut each chosen node at the median of its widest column, both judged from a sample."""
    largest = 0
    for at in chosen:
        largest = max(largest, np.intp(level[at].stop - level[at].start))
    sample, strays = np.empty(_SAMPLE), np.empty((2, largest // 2 + 1), np.uint32)
    for position in range(len(chosen)):
        node = level[chosen[position]]
        start, stop = np.intp(node.start), np.intp(node.stop)
        taken = min(max((stop - start) // 16 | 1, 7), _SAMPLE)
        step, widest, column = (stop - start) // taken, -1.0, 0
        for j in range(len(columns)):
            low = high = columns[j, start]
            for s in range(taken):
                low, high = min(low, columns[j, start + s * step]), max(high, columns[j, start + s * step])
            column, widest = j if high - low > widest else column, max(widest, high - low)
        for s in range(taken):
            sample[s] = columns[column, start + s * step]
        cut = np.inf
        for s in range(taken):
            up_to = 0
            for other in range(taken):
                up_to += sample[other] <= sample[s]
            cut = min(cut, sample[s] if 2 * up_to > taken else np.inf)
        middle = _partition(columns, order, start, stop, column, cut, strays)
        node.column, node.cut = column, cut
        left, right = children[2 * position], children[2 * position + 1]
        left.start, left.stop, right.start, right.stop = start, middle, middle, stop


@kernel
def _partition(
    columns: Matrix, order: Indices, start: int, stop: int, column: int, cut: float, strays: Indices
) -> int:
    """Move values below `cut` first and those above it last, without branching on any. Return the border."""
    size, below, up_to = stop - start, 0, 0
    for i in range(np.uintp(start), np.uintp(stop)):
        below += columns[column, i] < cut
        up_to += columns[column, i] <= cut
    if up_to - below == size:
        return start + size // 2
    if below + up_to < size:  # the sides are more even with the equal values on the left
        below, cut = up_to, np.nextafter(cut, np.inf)
    early = late = np.uintp(0)
    for i in range(np.uintp(start), np.uintp(start + below)):
        strays[0, early] = i
        early += np.uintp(columns[column, i] >= cut)
    for i in range(np.uintp(start + below), np.uintp(stop)):
        strays[1, late] = i
        late += np.uintp(columns[column, i] < cut)
    for j in range(len(columns)):
        for s in range(early):
            a, b = strays[0, s], strays[1, s]
            columns[j, a], columns[j, b] = columns[j, b], columns[j, a]
    for s in range(early):
        a, b = strays[0, s], strays[1, s]
        order[a], order[b] = order[b], order[a]
    return start + below


@kernel
def _fill_boxes(columns: Matrix, nodes: Array, boxes: Array) -> None:
    """The least and greatest value of each column in each node."""
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        for j in range(len(columns)):
            if node.child:
                low = min(boxes[node.child, 0, j], boxes[node.child + 1, 0, j])
                high = max(boxes[node.child, 1, j], boxes[node.child + 1, 1, j])
            else:
                low, high = np.inf, -np.inf
                for i in range(node.start, node.stop):
                    low, high = min(low, columns[j, i]), max(high, columns[j, i])
            boxes[at, 0, j], boxes[at, 1, j] = low, high


@kernel
def _locate(nodes: Array, queries: Matrix, places: Indices) -> None:
    """How far along the tree each query's leaf lies. All go down a level together, to overlap the waits."""
    reached, moving = np.zeros(len(queries), np.uint32), True
    while moving:
        moving = False
        for i in range(len(queries)):
            node = nodes[reached[i]]
            below = node.child + (queries[i, node.column] >= node.cut)
            reached[i] = below if node.child else reached[i]
            moving |= node.stop - node.start > nodes[0].stop // _PLACES + LANES
    for i in range(len(queries)):
        places[i] = nodes[reached[i]].start * (_PLACES / nodes[0].stop)
