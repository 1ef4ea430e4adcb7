"""Kernels for cost-complexity pruning: when each node collapses, and the held-out loss of each subtree."""

import numpy as np

from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.compiled import kernel
from .kernels import keep_small


@kernel
def collapse_points(parent: Indices, child: Indices, fanout: Indices, risk: Vector, alpha: Vector) -> Vector:
    """The price per leaf at which each node's subtree is no longer worth keeping, and at least `alpha`.

    This is rpart's rule, which approximates weakest-link pruning in one depth-first pass. Going down,
    a node is given a bound on what it can be worth. Going up, only its own children may collapse first.
    """
    keep_small()
    m = len(risk)
    worth, bound, kept_risk = np.empty(m), np.empty(m), np.empty(m)
    added, visited = np.zeros(m, np.int64), np.zeros(m, np.int64)  # leaves added below; children seen
    for node in range(m):
        worth[node], bound[node], kept_risk[node] = alpha[node], risk[node], risk[node]
    for root in range(m):
        node = root if parent[root] < 0 else -1
        while node >= 0:
            first, price = child[node], alpha[node]
            enough = price + 1e-10 * abs(price) + 1e-12 * risk[node]  # a tie collapses, however it rounds
            hope = min(risk[node], bound[node])
            if fanout[node] == 0 or hope <= enough:
                node = parent[node]
                continue
            if visited[node] < fanout[node]:
                if visited[node] == 1 and fanout[node] == 2:
                    per_leaf = (risk[node] - kept_risk[first]) / (added[first] + 1)
                    hope = min(max(per_leaf, risk[node] - risk[first]), bound[node])
                visited[node] += 1
                node = first + visited[node] - 1
                bound[node] = hope - price
                continue
            while True:
                below, leaves, weakest = 0.0, fanout[node] - 1, -1
                for other in range(first + fanout[node] - 1, first - 1, -1):
                    below += kept_risk[other]
                    leaves += added[other]
                    if added[other] and (weakest < 0 or worth[other] < worth[weakest]):
                        weakest = other
                per_leaf = (risk[node] - below) / leaves
                if weakest < 0 or per_leaf <= worth[weakest] + 1e-12 * risk[node]:
                    break
                kept_risk[weakest], added[weakest] = risk[weakest], 0
            if per_leaf > enough:
                worth[node] = per_leaf if abs(per_leaf) > 1e-12 * risk[node] else 0.0
                kept_risk[node], added[node] = below, leaves
            node = parent[node]
    for node in range(m):
        if parent[node] >= 0:
            worth[node] = min(worth[node], worth[parent[node]])
    return worth


@kernel
def add_losses(
    ends: Indices,
    parent: Indices,
    opens_at: Indices,
    answer: Vector,
    y: Vector,
    weights: Vector,
    loss: Matrix,
    changes: Matrix,
) -> None:
    """Add held-out losses and their squares to each row of the cp table, as changes from the row above.

    A node is split from row opens_at[node] of the table on. `loss` is empty in regression.
    """
    keep_small()
    for i in range(len(ends)):
        node, until = ends[i], len(changes) - 1
        while node >= 0:
            since = opens_at[parent[node]] if parent[node] >= 0 else 0
            if since < until:
                error = loss[int(y[i]), int(answer[node])] if len(loss) else (y[i] - answer[node]) ** 2
                weighted = weights[i] * error
                changes[since, 0] += weighted
                changes[until, 0] -= weighted
                changes[since, 1] += weighted * error
                changes[until, 1] -= weighted * error
            node, until = parent[node], since
