"""k-means against R's, and its own promises."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import diglot as dg
from diglot.core.data import Data
from diglot.core.schema import Schema
from diglot.models.cluster.kmeans import search
from diglot.models.cluster.kmeans.descent import Descent
from diglot.models.cluster.kmeans.rows import ScreenedRows, rows_of


def blobs(rows, columns=3, groups=4, seed=0):
    random = np.random.default_rng(seed)
    centres = random.uniform(-3, 3, (groups, columns))
    return centres[random.integers(groups, size=rows)] + random.normal(size=(rows, columns))


def squares(X, centres):
    return ((X[:, None] - np.asarray(centres)) ** 2).sum(axis=2)


def assert_no_move_helps(X, fit):
    own, rows, sizes = fit.cluster - 1, np.arange(len(X)), fit.size
    costs = squares(X, fit.centers) * sizes / (sizes + 1)
    savings = costs[rows, own] * (sizes[own] + 1) / np.maximum(sizes[own] - 1, 1)
    costs[rows, own] = np.inf
    assert (costs.min(axis=1) >= savings * (1 - 1e-8)).all()


@pytest.fixture(scope="module")
def iris(r):
    return r.data("iris").iloc[:, :4]


@pytest.mark.parametrize(
    "X",
    [blobs(300), blobs(9000), blobs(9000).round(), blobs(5000, 40, 1) + 1e8],
    ids=["few", "many", "ties", "far"],
)
def test_lloyd_from_given_centres_is_r_s(r, X):
    start = np.unique(X, axis=0)[[3, 40, 41, 77, 120]]
    theirs = r(
        "unclass(kmeans(X, start, 500, algorithm = 'Lloyd'))",
        X=X - X[0].round(-8),
        start=start - X[0].round(-8),
    )

    fit = dg.kmeans(X, centers=start, algorithm="lloyd")

    assert_array_equal(fit.cluster, theirs["cluster"])
    assert_array_equal(fit.predict(X), fit.cluster)
    assert fit.iter == theirs["iter"]
    assert_allclose(fit.centers, np.asarray(theirs["centers"]) + X[0].round(-8), rtol=1e-12)
    for name in ("withinss", "totss", "betweenss", "size"):
        assert_allclose(getattr(fit, name), theirs[name], rtol=1e-10)


def test_an_unfinished_run_warns_and_stops_where_r_s_does(r):
    X = blobs(300)
    with pytest.warns(dg.DiglotWarning, match="did not converge in 2 steps"):
        fit = dg.kmeans(X, centers=X[:6], algorithm="lloyd", max_iter=2)

    assert not fit.converged
    assert (report := dg.parity(fit)), report


def test_the_published_values_for_iris_with_centres_matched_by_name(iris):
    fit = dg.kmeans(iris, centers=iris.iloc[[0, 50, 100], ::-1])

    assert fit.tot_withinss == pytest.approx(78.85144143)
    assert fit.size.tolist() == [50, 62, 38]


@pytest.mark.parametrize(
    "name", ["iris[1:4]", "scale(USArrests)", "faithful", "cluster::ruspini", "scale(swiss)"]
)
def test_the_default_is_as_good_as_r_s_best_of_25(r, name):
    X = r(f"unname(as.matrix({name})) + 0")
    for k in (3, 5, 8):
        theirs = r("set.seed(1); kmeans(X, k, 100, 25)$tot.withinss", X=X, k=k)

        assert dg.kmeans(X, k=k, seed=k).tot_withinss <= theirs * (1 + 1e-12)


@pytest.mark.parametrize("rows", [200, 12_000])
def test_no_single_move_helps_and_the_history_falls(rows):
    X = blobs(rows)

    fit = dg.kmeans(X, k=7, n_starts=1, seed=1)

    assert_no_move_helps(X, fit)
    assert (np.diff(fit.history.tot_withinss) <= 1e-12 * fit.totss).all()
    assert fit.history.tot_withinss.iloc[-1] == pytest.approx(fit.tot_withinss)
    assert_allclose(fit.center_history.tail(7).iloc[:, 2:], fit.centers)


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_weights_are_copies_in_any_order(seed, k):
    random = np.random.default_rng(seed)
    X, copies = blobs(30, 2, seed=seed).round(1), random.integers(0, 4, 30)

    weighted = dg.kmeans(X, weights=copies, k=k, n_starts=2, seed=seed)
    repeated = dg.kmeans(random.permutation(X.repeat(copies, axis=0)), k=k, n_starts=2, seed=seed)

    assert_allclose(weighted.centers, repeated.centers, atol=1e-12)
    assert_allclose(weighted.withinss, repeated.withinss, atol=1e-10)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 40), st.sampled_from([0, 1, 8, 30]))
def test_the_float32_screen_never_decides_a_close_call(seed, columns, k, wildness):
    random = np.random.default_rng(seed)
    X = random.integers(-3, 4, (400, columns)) + random.normal(size=(400, columns)) * 1e-9 * (seed % 2)
    X *= 10.0 ** (random.integers(-1, 2, (400, 1)) * wildness * (random.random((400, 1)) < 0.3))
    data, origin = Data(Schema(()), X), np.zeros(columns)
    screened, plain = ScreenedRows(data, origin), rows_of(data, origin)

    for centres in (X[:k], X[-k:].round()):
        assert_array_equal(screened.nearest(centres), plain.nearest(centres))
        assert_array_equal(screened.lloyd_sums(centres).counts, plain.lloyd_sums(centres).counts)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    X, found = blobs(140_000, 2), []
    for threads in "13":
        monkeypatch.setenv("DIGLOT_NUM_THREADS", threads)
        found.append((dg.kmeans(X, k=4, n_starts=2, seed=1).centers, dg.dbscan(X, eps=0.03).cluster))

    for one, other in zip(*found, strict=True):
        assert_array_equal(one, other)


def test_a_weighted_fit_passes_parity(r):
    X = blobs(200)

    assert (report := dg.parity(dg.kmeans(X, weights=np.arange(200) % 4 / 3, k=3, seed=1))), report


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e8), (1e-90, 0), (1e90, 0)])
@pytest.mark.parametrize("rows", [150, 12_000])
def test_origin_and_units_do_not_matter(rows, scale, shift):
    X = blobs(rows)
    fit, other = (dg.kmeans(each, k=4, n_starts=2, seed=1) for each in (X, X * scale + shift))

    assert_array_equal(other.cluster, fit.cluster)
    assert other.tot_withinss == pytest.approx(fit.tot_withinss * scale**2, rel=1e-7)  # 1e8 rounds the data


@pytest.mark.parametrize("algorithm", ["lloyd", "hartigan"])
@pytest.mark.parametrize("rows", [100, 12_000])
def test_empty_clusters_are_mended(rows, algorithm):
    X = blobs(rows)

    fit = dg.kmeans(X, centers=[X[0], X[0], [99, 99, 99], [1e25, 0, 0]], algorithm=algorithm)

    assert fit.size.all()
    assert_array_equal(fit.cluster - 1, squares(X, fit.centers).argmin(axis=1))


def test_a_few_distant_rows_of_many_get_their_own_cluster():
    X = blobs(60_000, groups=1)
    X[[5, 50_000]] += 1e4

    assert sorted(dg.kmeans(X, k=2, n_starts=1, seed=1).size) == [2, 59_998]


@pytest.mark.parametrize(("rows", "algorithm"), [(300, "hartigan"), (300, "lloyd"), (12_000, "hartigan")])
def test_sparse_rows_and_partitions_give_the_dense_fit(rows, algorithm):
    X = blobs(rows, 5).clip(0.5) - 0.5
    X[:, 0] = blobs(rows, 1, seed=1)[:, 0] + 1e7
    options = {"k": 4, "n_starts": 2, "seed": 1, "algorithm": algorithm}
    dense, table = dg.kmeans(X, **options), pd.DataFrame(X, columns=list("abcde"))

    thin, apart = dg.kmeans(sparse.csc_array(X), **options), dg.kmeans(dd.from_pandas(table, 3), **options)

    for other in (thin, apart):
        assert_allclose(other.centers, dense.centers, rtol=1e-12, atol=1e-12)
        assert_allclose(other.withinss, dense.withinss, rtol=1e-10)
    assert_array_equal(thin.predict(), dense.cluster)
    assert_array_equal(apart.predict().compute(), dense.cluster)


def test_new_rows_keep_their_labels_and_gaps(iris):
    fit, new = dg.kmeans(iris, k=3, seed=1), iris.iloc[[0, 60, 120]].set_axis(list("abc"))
    new.iloc[1, 0] = np.nan

    assert fit.predict(new).to_dict() == {"a": 1, "b": None, "c": 3}
    assert_allclose(fit.predict(new, "distance") ** 2, squares(new.to_numpy(), fit.centers))
    assert_allclose(fit.fitted(), fit.centers.iloc[fit.cluster - 1])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [1, 2, 3], "g": ["x", "y", "x"]}, {}, "labels in `g`"),
        ([[1.0], [2], [1], [2]], {"k": 3}, "only 2 distinct rows"),
        (np.resize([0.1, 0.7], 20_000), {"k": 3}, "fewer distinct rows"),
        (np.resize([0.1, 0.7], 20), {"centers": [0, 1, 2], "algorithm": "lloyd"}, "fewer distinct rows"),
        (blobs(9), {"k": 2, "centers": blobs(3)}, "asks for 3 clusters"),
        (blobs(9), {"centers": blobs(3, 2)}, "has 2 columns"),
        (blobs(9), {"centers": pd.DataFrame(blobs(3), columns=list("abc"))}, "has the columns `a`"),
        (blobs(9), {"centers": blobs(3), "n_starts": 5}, "the one start"),
        (blobs(9), {"n_clusters": 3}, "Use `k`"),
        (blobs(9) * 1e200, {}, "too large or too small"),
        (blobs(9) * 1e-200, {}, "too large or too small"),
        (blobs(9) * 1e200, {"centers": blobs(9)[:2] * 1e200, "algorithm": "lloyd"}, "too large or too small"),
        (
            blobs(9) * 1e-200,
            {"centers": blobs(9)[:2] * 1e-200, "algorithm": "lloyd"},
            "too large or too small",
        ),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.kmeans(data, **options)


@pytest.mark.parametrize(("apart", "n_starts", "runs"), [(30, None, 10), (30, 20, 20), (0, None, 148)])
def test_only_the_default_search_ends_early_and_only_on_plain_clusters(monkeypatch, apart, n_starts, runs):
    X, descents = blobs(300, groups=1) + apart * (np.arange(300) % 6)[:, None], []
    monkeypatch.setattr(search, "Descent", lambda *given: descents.append(given) or Descent(*given))

    dg.kmeans(X, k=6, n_starts=n_starts, seed=1)

    assert len(descents) == runs


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_unfinished_run_gives_its_training_rows_their_own_clusters(form):
    X = blobs(300)
    with pytest.warns(dg.DiglotWarning, match="did not converge"):
        fit = dg.kmeans(form(X), centers=X[:6], algorithm="lloyd", max_iter=2)

    assert (fit.predict() != fit.cluster).any()
    assert_allclose(fit.fitted(), fit.centers.iloc[fit.cluster - 1])
    assert_array_equal(fit.silhouette().cluster, fit.cluster)
    assert_array_equal(dg.augment(fit)[".cluster"].astype(int), fit.cluster)
    assert_allclose(fit.fitted(X[::-1]), fit.centers.iloc[fit.predict(X[::-1]) - 1])
