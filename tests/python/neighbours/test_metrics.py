import threading

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import diglot as dg
from diglot.core.data import Data
from diglot.core.schema import Schema
from diglot.models.neighbours.metrics import space_for
from diglot.models.neighbours.search import NeighbourSearch
from neighbours.oracle import all_distances, awkward_rows

ROWS = awkward_rows("clustered", 240, 4) * [1, 10, 100, 0.01] + 5
X, NEW, Y = ROWS[:200], ROWS[200:], np.arange(200.0)


def assert_distances(fit, new, expected):
    # A change of coordinates rounds each value, and a small gap keeps fewer of its digits.
    np.testing.assert_allclose(
        fit.neighbours(new, 9).distances, np.sort(expected)[:, :9], rtol=1e-9, atol=1e-15
    )


@pytest.mark.parametrize(
    ("options", "scipy_options"),
    [
        ({"metric": "cosine"}, {"metric": "cosine"}),
        ({"metric": "minkowski"}, {}),
        ({"metric": "mahalanobis"}, {"metric": "mahalanobis", "VI": np.linalg.inv(np.cov(X.T))}),
        (
            {"metric": "mahalanobis", "covariance": np.eye(4) + 1},
            {"metric": "mahalanobis", "VI": np.linalg.inv(np.eye(4) + 1)},
        ),
        ({"standardize": True}, {"metric": "seuclidean", "V": X.var(axis=0, ddof=1)}),
    ],
)
def test_distances_agree_with_scipy(options, scipy_options):
    assert_distances(dg.knn(X, Y, **options), NEW, all_distances(NEW, X, **scipy_options))


def test_hamming_is_the_share_of_variables_that_differ():
    codes = np.random.default_rng(0).integers(4, size=(100, 3))
    frame = pd.DataFrame(
        {"a": np.array(list("pqrs"))[codes[:, 0]], "b": codes[:, 1], "c": pd.Categorical(codes[:, 2])}
    )
    expected = all_distances(codes, codes, "hamming")

    assert_distances(dg.knn(codes, Y[:100], metric="hamming"), codes, expected)
    assert_distances(dg.knn("y ~ .", frame.assign(y=Y[:100]), metric="hamming"), frame, expected)


def test_all_levels_of_a_factor_are_equally_far_apart():
    frame = pd.DataFrame({"g": list("abc"), "y": [1.0, 2, 3]})

    np.testing.assert_array_equal(dg.knn("y ~ g", frame).neighbours().distances, [[0, 2**0.5, 2**0.5]] * 3)


def test_mahalanobis_with_a_factor_is_that_of_any_full_rank_coding():
    frame = pd.DataFrame({"x": X[:, 0], "g": np.resize(list("abcb"), 200), "y": Y})
    coded = np.column_stack([X[:, 0], frame.g == "a", frame.g == "b"])
    expected = all_distances(coded, coded, "mahalanobis", VI=np.linalg.inv(np.cov(coded.T)))

    assert_distances(dg.knn("y ~ x + g", frame, metric="mahalanobis"), frame, expected)


@pytest.mark.parametrize("options", [{"metric": "mahalanobis"}, {"metric": "cosine"}, {"standardize": True}])
def test_a_training_row_is_at_exactly_zero_however_it_comes(options):
    rows = awkward_rows("unstructured", 333, 19)
    fit = dg.knn(rows, rows[:, 0], k=1, **options)

    for new in (rows[7:8], rows[::-3], np.asfortranarray(rows)):
        assert not fit.neighbours(new).distances.any()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_mahalanobis_ignores_units(unit):
    expected = all_distances(NEW, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T)))

    assert_distances(dg.knn(X * [unit, 1, 1, 1], Y, metric="mahalanobis"), NEW * [unit, 1, 1, 1], expected)


def test_multiples_of_a_row_tie_under_cosine_and_a_row_of_zeros_gets_no_prediction():
    fit = dg.knn(
        np.array([[1, 2, 3], [3, 6, 9], [7, 14, 21], [1, 0, 0]]), [1.0, 2, 6, 50], k=1, metric="cosine"
    )

    np.testing.assert_array_equal(fit.predict(np.array([[5, 10, 15], [0, 0, 0]])), [3, np.nan])


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_standardizing_ignores_units_and_constant_columns(unit):
    def widened(rows):
        return np.column_stack([unit * rows, np.full(len(rows), 0.1)])

    fit = dg.knn(widened(X), Y, standardize=True)

    assert_distances(fit, widened(NEW), all_distances(NEW, X, "seuclidean", V=X.var(axis=0, ddof=1)))


def test_precomputed_distances_give_the_same_model():
    direct = dg.knn(X, Y % 3 == 0, k=5, metric="manhattan")
    fit = dg.knn(all_distances(X, X, "manhattan"), Y % 3 == 0, k=5, metric="precomputed")

    pd.testing.assert_frame_equal(
        fit.predict(all_distances(NEW, X, "manhattan"), "prob"), direct.predict(NEW, "prob")
    )
    pd.testing.assert_frame_equal(fit.error_by_k(), direct.error_by_k())


def test_leaving_out_ignores_the_diagonal_of_precomputed_distances():
    distances = all_distances(X, X) + np.diag(np.resize([0, 20, 1e6], 200))

    # The same neighbours' responses, summed in the same order.
    np.testing.assert_array_equal(
        dg.knn(distances, Y, metric="precomputed").leave_one_out(), dg.knn(X, Y).leave_one_out()
    )


def test_a_function_is_called_on_the_calling_thread_and_cannot_harm_the_fit():
    threads = set()

    def manhattan(a, b):
        threads.add(threading.get_ident())
        b -= a
        return np.abs(b).sum()

    assert_distances(dg.knn(X, Y, metric=manhattan), NEW, all_distances(NEW, X, "manhattan"))
    assert threads == {threading.get_ident()}


def test_a_covariance_is_matched_by_name():
    frame, new = pd.DataFrame(X, columns=list("abcd")), pd.DataFrame(NEW, columns=list("abcd"))
    shuffled = frame.cov().loc[list("cadb"), list("dcba")]

    fit = dg.knn(frame, Y, metric="mahalanobis", covariance=shuffled)

    assert_distances(fit, new, cdist(NEW, X, "mahalanobis", VI=np.linalg.inv(frame.cov())))


def test_the_search_needs_no_fit_and_no_response():
    space, expected = space_for(Data(Schema(tuple("abcd")), X), "manhattan"), cdist(NEW, X, "cityblock")

    distances, rows = NeighbourSearch(space, space.transform(X)).k_nearest(space.transform(NEW), 5)

    np.testing.assert_array_equal(rows, expected.argsort(axis=1, kind="stable")[:, :5])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :5], rtol=1e-12)  # the same sums


def test_sparse_distances_are_refused():
    """Filled in, the pairs that a graph of neighbours leaves out would be the nearest."""
    distances, y = np.abs(np.subtract.outer(np.arange(6.0), np.arange(6.0))), np.arange(6.0)
    graph, fit = csr_array(distances * (distances < 2)), dg.knn(distances, y, k=1, metric="precomputed")

    for use in (lambda: dg.knn(graph, y, k=1, metric="precomputed"), lambda: fit.predict(graph)):
        with pytest.raises(dg.DiglotError, match="leaves out would be at distance 0"):
            use()
