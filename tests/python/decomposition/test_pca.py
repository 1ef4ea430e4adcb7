"""`pca` against prcomp, and against decompositions whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import diglot as dg
import diglot.sklearn as estimators
from diglot.core.data import Data
from diglot.core.schema import Schema
from diglot.models.decomposition.pca import PCA
from diglot.numeric.lanczos import leading_eigenpairs
from partitioned import Partitioned


def with_spectrum(rows, columns, sdev, seed=0):
    """Centred rows whose components have exactly these standard deviations, and the components."""
    random = np.random.default_rng(seed)
    left = random.normal(size=(rows, len(sdev)))
    left, right = (
        np.linalg.qr(left - left.mean(axis=0))[0],
        np.linalg.qr(random.normal(size=(columns, len(sdev))))[0],
    )
    return left * sdev * np.sqrt(rows - 1) @ right.T, right


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"center": False}, {"center": False, "scale": True}]
)
@pytest.mark.parametrize("rows", [50, 3])
def test_it_agrees_with_prcomp(r, options, rows):
    data = r.data("USArrests").head(rows)
    expected = r(
        "unclass(do.call(prcomp, c(list(as.matrix(d)), o)))[c('sdev', 'rotation', 'x')]", d=data, o=options
    )
    fit, real = dg.pca(data, **options), slice(min(rows - 1, 4))

    signs = np.sign((fit.rotation.to_numpy() * np.asarray(expected["rotation"])).sum(axis=0))[real]
    # Both sides solve directly, so only rounding differs.
    assert_allclose(fit.sdev, expected["sdev"], rtol=1e-10, atol=1e-12)
    assert_allclose(fit.predict().to_numpy()[:, real] * signs, np.asarray(expected["x"])[:, real], atol=1e-9)
    assert list(fit.predict().index) == list(data.index)
    assert (fit.rotation.max() == fit.rotation.abs().max()).all()


def test_the_summary_has_prcomp_s_importance_and_keeps_every_sdev(r):
    data = r.data("USArrests")
    fit = dg.pca(data, n_components=2, scale=True)

    expected = r("summary(prcomp(d, scale. = TRUE, rank. = 2))$importance", d=data)
    assert_allclose(fit.summary().importance, expected, rtol=1e-10)
    assert fit.rotation.shape == (4, 2)


@pytest.mark.parametrize("partitions", [1, 4])
def test_small_components_keep_their_digits(partitions):
    sdev = np.array([1, 1e-2, 1e-4, 1e-6, 1e-8])
    data = Data(Schema(tuple("abcde")), with_spectrum(500, 5, sdev)[0])

    fit = PCA().solve(data if partitions == 1 else Partitioned(data, partitions))

    assert_allclose(fit.sdev, sdev, rtol=1e-7)  # the data itself is rounded to 1e-16 of the largest


@given(seed=st.integers(0, 999), rows=st.integers(2, 30), columns=st.integers(1, 8))
def test_a_shift_and_the_order_of_rows_change_nothing(seed, rows, columns):
    random = np.random.default_rng(seed)
    X = random.integers(-999, 999, (rows, columns)) / 8  # exact after the shift
    fit, other = dg.pca(X), dg.pca(random.permutation(X) + 1e8)

    assert_allclose(other.sdev, fit.sdev, atol=1e-7)  # the mean is rounded to 1e-8
    assert_allclose(fit.reconstruct(X), X, atol=1e-10)
    assert_allclose(fit.explained.sum(), 1)


@pytest.mark.parametrize("shape", [(900, 520), (520, 900)])
@pytest.mark.parametrize(
    "sdev", [np.linspace(2, 1, 500), [3, 3, 3, 2, 2, 1], [1, 1e-2, 1e-4, 1e-6, 1e-7, 1e-8]]
)
def test_a_few_components_of_a_large_matrix_converge_fully(shape, sdev):
    X, _ = with_spectrum(*shape, np.array(sdev))

    fit = dg.pca(X + 5, n_components=5)

    assert_allclose(fit.sdev, sdev[:5], rtol=1e-7)  # as for small components
    assert_allclose(np.cov(fit.predict().T), np.diag(fit.sdev**2), atol=1e-9)
    assert_allclose(fit.total_variance, np.sum(np.square(sdev)))


def test_lanczos_ends_on_a_matrix_of_low_rank():
    vector = np.arange(40.0)

    values, vectors = leading_eigenpairs(lambda V: np.outer(vector, vector @ V), 40, 3)

    assert_allclose(values, [vector @ vector, 0, 0], atol=1e-9)
    assert_allclose(vectors.T @ vectors, np.eye(3), atol=1e-12)


def test_new_rows_are_matched_by_name_and_keep_their_gaps():
    data = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (20, 3)), columns=list("abc"))
    fit = dg.pca("~ log(a) + b + c", data, scale=True)
    new = data[list("cba")].head(3).assign(b=[np.nan, *data.b[1:3]])

    scores = fit.predict(new)

    assert scores.iloc[0].isna().all()
    assert_allclose(scores[1:], fit.predict()[1:3])
    assert fit.update("~ . - c").rotation.shape == (2, 2)
    assert fit.plot(which="biplot", components=(1, 3)).axes[0].get_ylabel().startswith("PC3")


@pytest.mark.parametrize(
    "data, options, message",
    [
        ({"a": [1, 2, 4], "g": ["x", "y", "x"]}, {}, "labels in `g`"),
        ({"a": [1, 2, 4], "c": [0.1, 0.1, 0.1]}, {"scale": True}, "constant column cannot be scaled: `c`"),
        ({"a": [1, 2, 4], "b": [1, 0, 1]}, {"n_components": 3}, "at most 2"),
        ({"a": [1e200, 2, 4], "b": [1, 0, 1]}, {}, "too large"),
        ({"a": [1, 2, 4]}, {"rank.": 1}, "Use `n_components`"),
    ],
)
def test_errors_name_the_cause(data, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.pca(data, **options)


def test_partitions_give_the_fit_that_memory_gives(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
    data.to_parquet(tmp_path / "rows.parquet", row_group_size=70)
    parts, expected = dg.dataset(tmp_path / "rows.parquet"), dg.pca(data, scale=True)

    for fit in (dg.pca(parts, scale=True), dg.pca("~ a + b + c", parts, scale=True)):
        assert_allclose(fit.rotation, expected.rotation, atol=1e-12)
        assert_allclose(fit.predict(parts).compute(), expected.predict(), atol=1e-12)


def test_the_estimator_matches_named_scores_by_name():
    X = np.random.default_rng(0).normal(size=(20, 3))
    estimator = estimators.PCA().set_output(transform="pandas").fit(X)

    assert_allclose(estimator.inverse_transform(estimator.transform(X).iloc[:, ::-1]), X)
