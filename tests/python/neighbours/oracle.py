"""Nearest neighbours by the definition, and problems that are hard for a search."""

import numpy as np
from scipy.spatial.distance import cdist

import diglot as dg

SCIPY_NAMES = {"manhattan": "cityblock"}


def all_distances(queries, points, metric="euclidean", **options):
    return cdist(queries, points, SCIPY_NAMES.get(metric, metric), **options)


def weights_of(distances, k, weighting="uniform", use_all=True, tied=1e-4):
    """Each training row's share of each query's vote."""
    voting = distances**2 <= np.sort(distances)[:, [k - 1]] ** 2 * (1 + tied)
    if not use_all:
        voting = distances.argsort(kind="stable").argsort() < k
    weights = voting * 1.0
    if weighting == "distance":
        exact = distances == 0
        weights *= np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))
    return weights / weights.sum(axis=1, keepdims=True)


def index_name(fit):
    return type(fit._trained.fit.search.index).__name__


def assert_exact(points, queries, k, index, **options):
    """The search that `index` names finds the k least distances, and rows that are at those distances."""
    fit = dg.knn(points, np.zeros(len(points)), k=k, **options)
    rows, distances = fit.neighbours(queries)
    expected = all_distances(queries, points, **options)

    assert index_name(fit) == index
    # Both sides sum the same float64 gaps, in different orders.
    np.testing.assert_allclose(distances, np.sort(expected)[:, :k], rtol=1e-13)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, rows, axis=1), rtol=1e-13)
    assert (np.diff(np.sort(rows)) > 0).all()


def awkward_rows(kind, n, p, seed=0):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(n, p))

    def clusters(count):
        return random.normal(size=(count, p))[random.integers(count, size=n)]

    return {
        "unstructured": lambda: noise,
        "clustered": lambda: 4 * clusters(30) + noise,
        "low rank": lambda: noise[:, :2] @ random.normal(size=(2, p)) + 0.02 * noise[::-1],
        "exactly low rank": lambda: noise[:, :2] @ random.normal(size=(2, p)),
        "timestamps": lambda: 1.7e15 + np.round(1000 * noise),
        "one wide column": lambda: noise * np.append(1e9, np.ones(p - 1)),
        "specks far apart": lambda: 1e9 * clusters(200) + noise,
        "closer than float32": lambda: clusters(100) + 1e-9 * noise,
        "outliers": lambda: noise * np.where(random.random((n, 1)) < 0.01, 1e40, 1),
        "heavy tails": lambda: np.exp(8 * noise),
        "a sphere": lambda: noise / np.linalg.norm(noise, axis=1, keepdims=True),
        "sorted": lambda: np.sort(noise, axis=0),
        "constant columns": lambda: noise * (np.arange(p) == 1),
    }[kind]()


KINDS = [
    "unstructured", "clustered", "low rank", "exactly low rank", "timestamps", "one wide column",
    "specks far apart", "closer than float32", "outliers", "heavy tails", "a sphere", "sorted",
    "constant columns",
]  # fmt: skip
