"""Everyday use of each model at any number of rows, for the benchmarks of growth and of first use.

A workload takes the number of rows, makes its data, and returns the job to time.
"""

from functools import partial

import numpy as np

import diglot as dg

COLUMNS = 10


def table(rows, columns=COLUMNS):
    """Four clusters of rows."""
    random = np.random.default_rng(0)
    return 3 * random.normal(size=(4, columns))[np.arange(rows) % 4] + random.normal(size=(rows, columns))


def supervised(name, classes, options, rows):
    """Fit, and predict up to 1,000 rows."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, COLUMNS))
    scores = X[:, :3] + random.gumbel(size=(rows, 3))
    y = scores[:, :classes].argmax(axis=1).astype(str) if classes else scores[:, 0]
    return lambda: getattr(dg, name)(X, y, **options).predict(X[:1000])


def unsupervised(name, options, rows):
    X = table(rows)
    return lambda: getattr(dg, name)(X, **options)


def dbscan(rows):
    X = np.random.default_rng(0).random((rows, 2)) * np.sqrt(rows)  # the same density at any size
    return lambda: dg.dbscan(X, eps=1.2)


def silhouette(rows):
    X, labels = table(rows), np.arange(rows) % 4 + 1
    return lambda: dg.silhouette(X, labels).mean


def mining(name, rows):
    held = table(rows, 20) > 2
    return lambda: getattr(dg, name)({f"item{j}": column for j, column in enumerate(held.T)})


def bayes_net(rows):
    levels = np.array(["low", "high"])[(table(rows) > 0) * 1]
    data = {f"x{j}": column for j, column in enumerate(levels.T)}
    return lambda: dg.bayes_net(data).query("x0", {"x1": "low"})


def grid_field(rows):
    side = round(rows**0.5)
    image = np.tri(side, dtype=bool) ^ (np.random.default_rng(0).random((side, side)) < 0.15)
    return lambda: dg.grid_field(image, noise=0.15).denoise()


def hmm(rows):
    steps = 2.0 * (np.arange(rows) // 20 % 2) + np.random.default_rng(0).normal(size=rows)
    return lambda: dg.hmm({"x": steps}, states=2, seed=1).viterbi()


def planning(name, options, rows):
    """A process with as many states, each with three actions of five successors."""
    from scipy.sparse import csr_array

    random, shares = np.random.default_rng(0), np.full(5 * rows, 0.2)
    ends = [(np.arange(rows).repeat(5), random.integers(rows, size=5 * rows)) for _ in range(3)]
    transitions = [csr_array((shares, pair), (rows, rows)) for pair in ends]
    rewards = random.random((rows, 3))
    return lambda: getattr(dg, name)(dg.mdp(transitions, rewards, 0.9), **options)


def learning(name, option, share, rows):
    """The rows set the number of episodes."""
    world = dg.grid_world([". . . +1", ". # . -1", "S . . ."])
    return lambda: getattr(dg, name)(world, **{option: max(rows // share, 1)}, seed=1)


def tiger(rows):
    """The rows set the number of episodes to simulate."""
    even, heard = np.full((2, 2), 0.5), np.array([[0.85, 0.15], [0.15, 0.85]])
    process = dg.pomdp([np.eye(2), even, even], [heard, even, even], [[-1, -100, 10], [-1, 10, -100]], 0.95)
    return lambda: dg.solve_pomdp(process).simulate(episodes=max(rows // 100, 1), seed=1)


def _supervised(name, classes=3, **options):
    return partial(supervised, name, classes, options)


WORKLOADS = {
    **{name: _supervised(name, 0) for name in ("lm", "ridge", "bayes_lm", "lwr")},
    "lasso": _supervised("lasso", 0, seed=1),
    "glm": _supervised("glm", 2, family="binomial"),
    **{name: _supervised(name) for name in ("multinom", "lda", "qda", "naive_bayes", "knn", "svm")},
    "tree": _supervised("tree", seed=1),
    "forest": _supervised("forest", n_trees=50, seed=1),
    "boost": _supervised("boost", n_trees=30, seed=1),
    "perceptron": _supervised("perceptron", max_iter=10),
    "mlp": _supervised("mlp", solver="adam", max_iter=10, seed=1),
    "pca": partial(unsupervised, "pca", {}),
    "kmeans": partial(unsupervised, "kmeans", {"k": 4, "seed": 1}),
    "hclust": partial(unsupervised, "hclust", {}),
    "pam": partial(unsupervised, "pam", {"k": 4}),
    "dbscan": dbscan,
    "mixture": partial(unsupervised, "mixture", {"k": 4, "covariance": "VVV"}),
    "silhouette": silhouette,
    **{name: partial(mining, name) for name in ("itemsets", "association_rules")},
    "bayes_net": bayes_net,
    "grid_field": grid_field,
    "hmm": hmm,
    **{name: partial(planning, name, {}) for name in ("value_iteration", "policy_iteration")},
    "q_learning": partial(learning, "q_learning", "episodes", 1),
    "policy_search": partial(learning, "policy_search", "iterations", 100),
    "solve_pomdp": tiger,
}
