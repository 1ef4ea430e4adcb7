"""hclust, pam, dbscan, silhouettes and Gower's distance, against R's."""

import tracemalloc
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

import diglot as dg
from diglot.models.cluster.dbscan import search
from diglot.models.cluster.hclust import linkage as linking
from diglot.models.cluster.hclust.fit import Linkage

LINKAGES = get_args(Linkage)
METRICS = [
    {"metric": "manhattan", "standardize": True},
    {"metric": "chebyshev"},
    {"metric": "minkowski", "p": 3},
    {"metric": "cosine"},
    {"metric": "mahalanobis"},
    {"metric": lambda a, b: np.abs(a - b).sum() ** 0.5},
]


def normal(rows, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def gridded(rows, seed, width=5):
    return np.random.default_rng(seed).integers(0, width, (rows, 2 + seed % 2)) + 0.0


def mixed(rows=60):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "same": 1.0,
            "g": pd.Categorical(random.choice(list("abc"), rows)),
            "grade": pd.Categorical(
                random.choice(["lo", "hi", "top"], rows), ["lo", "mid", "hi", "top"], True
            ),
            "flag": random.random(rows) < 0.4,
        }
    )


def assert_agrees(fit):
    report = dg.parity(fit)
    assert set(report.table.verdict) == {"agrees"}, report


@pytest.fixture(scope="module")
def iris(r):
    return r.data("iris")


@pytest.mark.parametrize("linkage", LINKAGES)
def test_every_linkage_is_r_s_with_and_without_ties(r, iris, linkage):
    for X in [iris.iloc[:, :4].to_numpy(), normal(300), *(gridded(40, seed) for seed in range(25))]:
        theirs = r("unclass(hclust(dist(X), linkage))[1:3]", X=X, linkage=linkage)

        fit = dg.hclust(X, linkage=linkage)

        assert_array_equal(fit.merge, theirs["merge"])
        assert_array_equal(fit.order + 1, theirs["order"])
        assert_allclose(fit.height, theirs["height"], rtol=1e-13)


@pytest.mark.parametrize("linkage", ["single", "ward.D2"])
def test_the_methods_with_no_matrix_give_the_same_tree(monkeypatch, linkage):
    X = normal(400)
    X[350:] = X[:50]
    expected = dg.hclust(X, linkage=linkage)
    monkeypatch.setattr(linking, "MATRIX_ROWS", 0)

    for shift in (0, 1e8):
        fit = dg.hclust(X + shift, linkage=linkage)
        assert_array_equal(fit.merge, expected.merge)
        assert_allclose(fit.height, expected.height, atol=1e-12 + 1e-15 * shift)


@given(st.integers(0, 10**6))
def test_single_linkage_with_no_matrix_merges_the_lowest_tied_pair(seed):
    X = gridded(25, seed, 6)
    D, pairs = cdist(X, X) + np.diag(np.full(25, np.inf)), []
    for _ in range(24):
        pairs.append(pair := divmod(D.argmin(), 25))
        D[pair[0]] = D[:, pair[0]] = D[list(pair)].min(axis=0)
        D[pair[1]] = D[:, pair[1]] = D[pair[0], pair[0]] = np.inf

    assert_array_equal(linking.single_linkage(dg.hclust(X)._record.fit.space, X)[0], pairs)


def test_ward_single_and_silhouette_hold_no_matrix():
    X = normal(5000, 2)
    for work in (dg.hclust, dg.silhouette):  # compiles
        work(X[:9], *[[1] * 4 + [2] * 5] * (work is dg.silhouette))
    tracemalloc.start()
    dg.silhouette(X, dg.hclust(X, linkage="ward.D2").cluster)
    dg.hclust(X, linkage="single")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 8 * 5000**2 / 4


@pytest.mark.parametrize("fitter", [dg.hclust, dg.pam, dg.gower])
def test_too_many_rows_are_refused_with_the_memory_needed(fitter):
    with pytest.raises(dg.DiglotError, match=r"3,000,000 rows needs (36|72),000.0 GB"):
        fitter(np.arange(3e6))


def test_cuts_are_cutree_s_and_keep_the_rows_labels(r):
    table = pd.DataFrame(gridded(30, 1), [f"row {i}" for i in range(30)], list("abc"))
    table.iloc[4, 0] = np.nan
    fit, complete = dg.hclust(table, linkage="average"), table.dropna()

    for name, value in [("k", 1), ("k", 7), ("k", 29), ("h", fit.height[20]), ("h", -1)]:
        theirs = r(f"unname(cutree(hclust(dist(d), 'average'), {name} = value))", d=complete, value=value)
        assert fit.cut(**{name: value}).to_dict() == dict(zip(complete.index, theirs, strict=True))
    assert hierarchy.leaves_list(fit.linkage_matrix).tolist() == fit.order.tolist()
    assert [tick.get_text() for tick in fit.plot(k=3).axes[0].get_yticklabels()] == list(
        complete.index[fit.order]
    )[::-1]
    with pytest.raises(dg.DiglotError, match="lower than earlier"):
        dg.hclust(normal(30), linkage="centroid").cut(h=1)


def test_pam_has_the_published_values_for_iris(iris):
    fit = dg.pam(iris.iloc[:, :4], k=3)

    assert (fit.id_med + 1).tolist() == [8, 79, 113]
    assert_allclose(fit.objective, [0.6709390884, 0.6542076992])
    assert_array_equal(fit.predict(), fit.cluster)
    assert_agrees(fit)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_pam_settles_ties_as_r_does(r, metric):
    for seed in range(30):
        X, k = gridded(30, seed, 7) if seed % 3 else normal(30, seed=seed), 2 + seed % 7
        theirs = r("cluster::pam(X, k, metric = metric)[2:3]", X=X, k=k, metric=metric)

        fit = dg.pam(X, k=k, metric=metric)

        assert_array_equal(fit.id_med + 1, theirs["id.med"])
        assert_array_equal(fit.cluster, theirs["clustering"])


def test_a_medoid_s_position_counts_the_dropped_rows():
    table = mixed()
    table.loc[:9, "x"] = np.nan

    fit = dg.pam(table, k=3, metric="gower")

    assert fit.medoids.to_numpy().tolist() == table.iloc[fit.id_med].to_numpy().tolist()


@pytest.mark.parametrize("options", METRICS)
def test_every_metric_agrees_with_r(r, options):
    X = normal(40)
    eps = 0.05 if options["metric"] == "cosine" else 1.1

    for fit in (
        dg.hclust(X, **options),
        dg.pam(X, k=3, **options),
        dg.dbscan(X, eps=eps, min_points=3, **options),
    ):
        assert_agrees(fit)


def test_mixed_tables_and_given_distances_agree_with_r(r):
    table, D = mixed(), cdist(normal(40), normal(40))

    assert_agrees(dg.hclust(table, metric="gower", linkage="average"))
    assert_agrees(dg.pam(table, metric="gower", k=3))
    assert_agrees(dg.dbscan(table, metric="gower", eps=0.05, min_points=3))
    assert_agrees(dg.hclust(table.iloc[:, 2:], metric="hamming"))
    for fitter, options in [(dg.hclust, {}), (dg.pam, {"k": 3}), (dg.dbscan, {"eps": 1})]:
        assert_agrees(fit := fitter(D, metric="precomputed", **options))
        assert fit.silhouette().mean == pytest.approx(dg.silhouette(normal(40), fit.cluster).mean)
        if fitter is not dg.hclust:
            new = normal(20, seed=1)
            assert_array_equal(
                fit.predict(cdist(new, normal(40))), fitter(normal(40), **options).predict(new)
            )


def test_gower_is_daisy_s_with_missing_values(r):
    table = mixed()
    table.loc[::7, "x"] = table.loc[::5, "g"] = table.loc[::9, "grade"] = np.nan

    theirs = r("unname(as.matrix(suppressWarnings(cluster::daisy(d, 'gower'))))", d=table)

    assert_allclose(dg.gower(table), theirs, atol=1e-15)


def test_dbscan_has_the_published_values_for_iris(iris):
    fit = dg.dbscan(iris.iloc[:, :4], eps=0.5)

    assert (fit.noise, fit.size.tolist(), fit.core.sum()) == (17, [49, 84], 117)
    assert_array_equal(fit.predict(), fit.cluster)


@pytest.mark.parametrize(
    ("X", "eps", "min_points"),
    [
        (normal(300, 2), 0.2, 5),
        (normal(6000, 2), 0.05, 6),
        (normal(6000, 2), 0.5, 150),
        (normal(3000, 10), 1.8, 4),
        (normal(3000, 2), 0.02, 1),
        (gridded(3000, 0, 70) / 10, 0.1, 5),
        (gridded(3000, 0, 9), 0, 37),
    ],
)
def test_dbscan_and_its_predictions_are_r_s(r, X, eps, min_points):
    new = normal(200, X.shape[1], 1)
    theirs = r(
        "f <- dbscan::dbscan(X, eps, m); list(own = f$cluster, new = predict(f, new, X))",
        X=X, eps=eps, m=min_points, new=new,
    )  # fmt: skip

    fit = dg.dbscan(X, eps=eps, min_points=min_points)

    assert_array_equal(fit.cluster, theirs["own"])
    assert_array_equal(fit.predict(), theirs["own"])
    assert_array_equal(fit.predict(new), theirs["new"])


@pytest.mark.parametrize("options", [*METRICS[:5], {"metric": "hamming"}])
def test_dbscan_s_index_changes_nothing(monkeypatch, options):
    X = (normal(1200, 6) * 1.5).round() if options["metric"] == "hamming" else normal(1200)
    options = {
        "eps": {"cosine": 0.004, "hamming": 1 / 6}.get(options["metric"], 0.3),
        "min_points": 4,
    } | options
    indexed = dg.dbscan(X, **options)
    monkeypatch.setattr(search, "INDEXED_ROWS", np.inf)

    assert indexed.k > 1
    assert_array_equal(dg.dbscan(X, **options).cluster, indexed.cluster)


def test_the_default_radius_finds_clear_clusters_in_any_units():
    X = np.vstack([normal(100, 2), normal(100, 2, 1) + 12, [[40, -40]]])

    for each in (X, X * 1e-6, X + 1e8):
        assert dg.dbscan(each).cluster[[0, 100, 200]].tolist() == [1, 2, 0]


@pytest.mark.parametrize("X", [normal(1500), gridded(60, 0, 3), normal(50) + 1e8])
def test_silhouettes_are_r_s(r, X):
    labels = np.append(np.random.default_rng(0).integers(0, 4, len(X) - 1), 9)
    theirs = np.asarray(r("unclass(cluster::silhouette(labels, dist(X)))[, ]", X=X, labels=labels))

    found = dg.silhouette(X, labels)

    assert_allclose(found.widths, theirs[:, 2], atol=1e-13)
    assert_array_equal(found.neighbor, theirs[:, 1])


def test_a_silhouette_takes_a_column_of_labels_and_skips_gaps(iris):
    gappy = iris.copy()
    gappy.iloc[3, 0] = gappy.iloc[70, 4] = np.nan

    assert dg.silhouette(iris, "Species").mean == pytest.approx(0.5034774407)
    assert_allclose(
        np.delete(dg.silhouette(gappy, "Species").widths, [3, 70]),
        dg.silhouette(gappy.dropna(), "Species").widths,
    )
    with pytest.raises(dg.DiglotError, match="another order"):
        dg.silhouette(iris.iloc[:, :4], iris.Species[::-1])


@pytest.mark.parametrize("method", ["kmeans", "pam", "hclust"])
def test_a_comparison_scores_each_k_as_separate_fits_would(method):
    X = normal(90, 2) + 9 * (np.arange(90) % 3)[:, None]
    seed = {"seed": 1} if method == "kmeans" else {}

    found = dg.compare_k(X, range(1, 6), method, **seed)

    assert found.best_k == 3
    for k, within, width in found.table.itertuples(index=False):
        labels = getattr(dg, method)(X, k=k, **seed).cluster
        assert within == pytest.approx(
            sum(X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels))
        )
        assert np.isnan(width) if k == 1 else width == pytest.approx(dg.silhouette(X, labels).mean)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dg.pam(mixed()), 'labels in `g` and `grade`.*"gower"'),
        (lambda: dg.silhouette(mixed(), "g"), "labels in `grade`"),
        (lambda: dg.hclust(normal(5), method="ward"), "Use `linkage`"),
        (lambda: dg.hclust(normal(1)), "at least 2 rows"),
        (lambda: dg.hclust(normal(5)).cut(k=2, h=1), "not both"),
        (lambda: dg.pam(normal(5), k=6), "only 5 rows"),
        (lambda: dg.pam(normal(5), metric="precomputed"), "square matrix"),
        (lambda: dg.pam(np.ones((4, 4)), metric="precomputed"), "diagonal is not zero"),
        (lambda: dg.hclust(np.triu(np.ones((4, 4)), 1), metric="precomputed"), "not symmetric"),
        (lambda: dg.dbscan(np.eye(4) - 1, metric="precomputed"), "negative"),
        (lambda: dg.dbscan(normal(5), metric="gower", standardize=True), "does not apply"),
        (lambda: dg.silhouette(normal(5), [1] * 5), "at least 2 clusters"),
        (lambda: dg.silhouette(normal(5), [1, 2]), "2 values, for 5 rows"),
        (lambda: dg.compare_k(normal(9), linkage="single"), "does not go with"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(dg.DiglotError, match=message):
        call()


def test_distances_that_are_read_as_rows_bring_a_warning():
    with pytest.warns(dg.DiglotWarning, match="precomputed"):
        dg.hclust(cdist(normal(9), normal(9)))


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("options", [*METRICS, {"metric": "gower"}, {"metric": "precomputed"}])
def test_a_hierarchy_knows_its_rows_from_others(linkage, options):
    X, other = normal(30) * 1e-9, normal(30)[::-1] * 1e-9
    if options["metric"] == "precomputed":
        X, other = cdist(X, X), cdist(other, other)
    fit = dg.hclust(X, linkage=linkage, **options)

    assert_array_equal(fit.cut(data=X.copy()), fit.cluster)
    for method in (fit.cut, fit.silhouette, fit.plot):
        with pytest.raises(dg.DiglotError, match="training rows in their own order"):
            method(data=other)


def test_leaves_have_the_rows_labels_or_else_their_positions():
    X = normal(6)
    gappy = np.vstack([X, [np.nan] * 3])

    def leaves(rows):
        return [tick.get_text() for tick in dg.hclust(rows).plot().axes[0].get_yticklabels()][::-1]

    order = dg.hclust(X).order
    assert leaves(X) == leaves(gappy) == leaves(pd.DataFrame(X)) == list(map(str, order))
    assert leaves(pd.DataFrame(X, list("abcdef"))) == ["abcdef"[row] for row in order]
    assert leaves(pd.Series(X[:, 0], list("abcdef"))) == ["abcdef"[row] for row in dg.hclust(X[:, 0]).order]


@pytest.mark.parametrize(
    "call",
    [
        lambda D, **given: dg.hclust(D, **given),
        lambda D, **given: dg.dbscan(D, eps=1, **given),
        lambda D, **given: dg.dbscan(D.toarray(), eps=1, **given).predict(D),
        lambda D, **given: dg.pam(D.toarray(), **given).predict(D),
        lambda D, **given: dg.silhouette(D, np.arange(20) % 2, **given),
        lambda D, **given: dg.compare_k(D, method="pam", **given),
    ],
)
def test_a_sparse_graph_of_neighbours_is_not_read_as_distances_of_zero(call):
    D = cdist(normal(20), normal(20))

    with pytest.raises(dg.DiglotError, match="sparse matrix leaves out"):
        call(sparse.csr_array(D * (D < 1)), metric="precomputed")


@pytest.mark.parametrize("method", ["kmeans", "pam", "hclust"])
def test_a_comparison_goes_as_far_as_a_cluster_for_each_repeated_row(method):
    assert dg.compare_k(np.eye(3).repeat(3, axis=0), method=method).best_k == 3
    assert dg.compare_k(normal(4), method=method).table["k"].tolist() == [1, 2, 3]
