"""Gaussian mixtures against mclust, closed forms, and their own invariances."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

import diglot as dg
from diglot.models.cluster.mixture.covariances import NAMES
from diglot.sklearn import Mixture

CONVERGED = """
control <- mclust::emControl(tol = c(1e-14, 1e-14), itmax = c(20000L, 2000L))
fit <- getExportedValue("mclust", paste0("me", name))(x, mclust::unmap(start), control = control)
list(log_lik = fit$loglik, z = unname(fit$z), means = unname(t(fit$parameters$mean)),
     df = mclust::nMclustParams(name, NCOL(x), ncol(fit$z)))
"""
SEARCH = "-max(mclust::mclustBIC(x, verbose = FALSE), na.rm = TRUE)"


@pytest.fixture(scope="module")
def iris(r):
    flowers = r.data("iris")
    return flowers.iloc[:, :4], flowers["Species"]


def blobs(rows=300, seed=0):
    random = np.random.default_rng(seed)
    groups = np.arange(rows) % 3
    X = np.einsum("nij,nj->ni", random.normal(size=(3, 3, 3))[groups], random.normal(size=(rows, 3)))
    return X + 4 * np.eye(3)[groups], groups


@pytest.mark.parametrize("name", [*(name for name in NAMES if name != "VVE"), "E", "V"])
def test_from_the_same_start_it_equals_a_converged_mclust(r, iris, name):
    X, species = iris[0].iloc[:, 2:3] if len(name) == 1 else iris[0], iris[1]
    theirs = r(CONVERGED, x=X.squeeze(), start=species, name=name)

    fit = dg.mixture(X, covariance=name, start=species, tol=1e-14)

    assert fit.parameters == theirs["df"]
    assert fit.log_lik == pytest.approx(theirs["log_lik"], abs=1e-7)
    # The likelihood is flat at its top, so parameters agree to the root of its error.
    assert_allclose(fit.means.squeeze(), np.squeeze(theirs["means"]), atol=1e-4)
    assert_allclose(fit.predict(type="prob"), theirs["z"], atol=1e-4)


def test_vve_reaches_a_maximum_that_mclust_falls_short_of(r, iris):
    X, species = iris
    fit = dg.mixture(X, covariance="VVE", start=species)
    first, second, third = (own.to_numpy() for own in fit.covariances.values())

    assert fit.log_lik > r(CONVERGED, x=X, start=species, name="VVE")["log_lik"] + 0.5
    # Matrices with the same axes commute.
    assert_allclose([first @ second, first @ third], [second @ first, third @ first], atol=1e-14)
    assert dg.parity(fit)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("table", ["iris[1:4]", "faithful", "faithful['waiting']"])
def test_the_search_is_as_good_as_mclust_s(r, table, seed):
    X = r(table)

    fit = dg.mixture(X, seed=seed)

    assert fit.bic <= r(SEARCH, x=X) + 1e-6
    assert (
        fit.bic
        == pytest.approx(fit.bic_table.loc[str(fit.k), fit.covariance])
        == fit.bic_table.min(axis=None)
    )
    assert fit.means.iloc[:, 0].is_monotonic_increasing


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(NAMES), st.integers(0, 1000))
def test_the_likelihood_rises_to_convergence_from_any_start(name, seed):
    X, _ = blobs(150, seed)

    fit = dg.mixture(X, covariance=name, start=np.random.default_rng(seed).integers(2, size=150))

    assert fit.converged and (np.diff(fit.history) >= 0).all()
    parts = zip(fit.proportions, fit.means.to_numpy(), fit.covariances.values(), strict=True)
    density = sum(share * multivariate_normal(mean, own).pdf(X) for share, mean, own in parts)
    assert_allclose(fit.predict(X, "density"), density, rtol=1e-9)
    assert fit.log_lik == pytest.approx(np.log(density).sum(), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "units", "shift"),
    [("VVV", [1e-7, 1, 1e7], 0), ("VEE", [1e-7, 1, 1e7], 0), ("EVE", 1e-7, 0), ("VEV", 1, 1e8)],
)
def test_units_and_origin_do_not_matter(name, units, shift):
    X, _ = blobs()
    plain, moved = (dg.mixture(each, k=(2, 3), covariance=name, seed=1) for each in (X, X * units + shift))

    assert_allclose(moved.predict(type="prob"), plain.predict(type="prob"), atol=1e-5)  # 1e8 leaves 8 digits


def test_weights_are_copies_and_row_order_does_not_matter():
    X, _ = blobs()
    random = np.random.default_rng(1)
    copies, options = (
        random.integers(4, size=len(X)),
        {"k": (2, 3, 4), "covariance": ("VVI", "EEV"), "seed": 1},
    )

    weighted = dg.mixture(X, weights=copies, **options)
    repeated = dg.mixture(random.permutation(X.repeat(copies, axis=0)), **options)

    assert_allclose(weighted.bic_table, repeated.bic_table, rtol=1e-10)
    assert_allclose(weighted.means, repeated.means, atol=1e-8)
    assert dg.parity(weighted)


@pytest.mark.parametrize("labelled", [False, True])
def test_partitions_give_the_fit_of_memory(labelled):
    X, groups = blobs(12_000)  # more than the starts are made from
    table = pd.DataFrame(3 * np.eye(3)[groups] + X, columns=list("abc"))
    options = {"k": 3, "covariance": "VVV"} | ({"start": groups} if labelled else {"seed": 1, "n_starts": 2})

    whole, parts = (dg.mixture(each, **options) for each in (table, dd.from_pandas(table, npartitions=3)))

    assert_allclose(parts.history, whole.history, rtol=1e-12)
    assert_array_equal(parts.predict(table), whole.cluster)


def test_a_few_weighted_rows_among_many_are_all_seen():
    X, _ = blobs(60_000)
    options = {"k": 3, "covariance": "EEE", "seed": 1}

    weighted = dg.mixture(X, weights=1.0 * (np.arange(len(X)) < 30), **options)

    assert_allclose(weighted.means, dg.mixture(X[:30], **options).means)


def test_a_start_follows_its_rows(iris, tmp_path):
    X, species = iris
    gappy = X.mask(np.arange(600).reshape(150, 4) % 97 == 0)
    kept = gappy.notna().all(axis=1)

    fit = dg.mixture(gappy, covariance="EEE", start=species)
    dg.save(fit, tmp_path / "fit")

    assert fit.log_lik == dg.mixture(X[kept], covariance="EEE", start=species[kept]).log_lik
    assert fit.update(tol=1e-10).log_lik == dg.load(tmp_path / "fit").log_lik == fit.log_lik
    assert_array_equal(fit.predict(gappy).isna(), ~kept)
    with pytest.raises(dg.DiglotError, match="order"):
        dg.mixture(X, start=species[::-1])


def test_a_collapsing_component_is_named_or_passed_over():
    X, groups = blobs()
    X[groups == 1] = 9

    with pytest.raises(dg.DiglotError, match=r'"VEV" with 3 components, component 2 has collapsed'):
        dg.mixture(X, covariance="VEV", start=groups)
    fit = dg.mixture(X, covariance=("VVV", "EEE"), start=groups)
    assert fit.covariance == "EEE" and np.isnan(fit.bic_table.loc["3", "VVV"]) and "1 collapsed" in repr(fit)


def test_draws_have_the_mixture_s_parameters():
    X, groups = blobs()
    for name in ("VVV", "VVI"):
        fit = dg.mixture(X, covariance=name, start=groups)
        draws = fit.sample(60_000, seed=1).groupby("component")

        # Four standard errors, with 20,000 draws of variances up to 8.
        assert_allclose(draws.size() / 60_000, fit.proportions, atol=0.01)
        assert_allclose(draws.mean(), fit.means, atol=0.08)
        assert_allclose(draws.cov(), np.vstack([*fit.covariances.values()]), atol=0.32)


def test_the_estimator_counts_from_zero_and_scores_by_density():
    X, _ = blobs()
    estimator = Mixture(k=3, covariance="VVV", random_state=1).fit(X)

    assert_array_equal(estimator.predict_proba(X).argmax(axis=1), estimator.labels_)
    assert estimator.score(X) == pytest.approx(estimator.fit_.log_lik / len(X))
    assert estimator.covariances_.shape == (3, 3, 3)


def test_plots_show_ellipses_densities_and_bic(iris):
    fit = dg.mixture(iris[0], k=(1, 2), covariance=("EII", "VVV"), seed=1)

    assert fit.plot().axes[0].get_xlabel().startswith("PC1")
    assert fit.plot(features="Petal.Width").axes[0].get_ylabel() == "Density"
    assert fit.plot(which="bic").axes[0].get_title() == "Best: VVV, 2"


def test_stopping_early_and_dependent_columns_are_reported():
    X, groups = blobs()
    with pytest.warns(dg.DiglotWarning, match="after 1 iteration without converging"):
        assert not dg.mixture(X, covariance="VVV", start=groups, max_iter=1).converged
    with pytest.warns(dg.DiglotWarning, match="combination of others"):
        assert dg.mixture(np.column_stack([X, X.sum(axis=1)]), start=groups).covariance.endswith("I")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(g=list("uv") * 150), {}, "labels in `g`"),
        (lambda d: d.assign(b=2.0), {}, "one value of `b`"),
        (lambda d: d * 1e200, {}, "too large"),
        (lambda d: d.head(3), {"k": 4}, "only 3 distinct rows"),
        (lambda d: d, {"covariance": "V"}, "for one column"),
        (lambda d: d, {"covariance": "full"}, "must be one of"),
        (lambda d: d, {"k": (0, 1)}, "at least 1"),
        (lambda d: d, {"start": [1, 2]}, "2 labels, but there are 300 rows"),
        (lambda d: d, {"start": [1, 2] * 150, "k": 3}, "2 distinct labels"),
        (lambda d: d, {"weights": np.full(300, 1 / 300)}, "number of copies"),
        (lambda d: np.zeros((3, 5000)), {}, "diagonal `covariance`"),
        (lambda d: d, {"start": [1, 2] * 150, "n_starts": 3}, "only start"),
        (lambda d: d, {"G": 2}, "Use `k`"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.mixture(change(pd.DataFrame(blobs()[0], columns=list("abc"))), **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["EEV", "VEV", "EVE", "VVE"])
def test_rounding_does_not_hide_a_collapse_on_tied_values(iris, name, seed):
    fit = dg.mixture(iris[0].round(), k=range(1, 6), covariance=name, seed=seed)

    assert fit.converged
    assert min(np.linalg.eigvalsh(each)[0] for each in fit.covariances.values()) > 1e-8  # rounding is 1e-16
