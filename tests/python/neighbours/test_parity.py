import numpy as np
import pandas as pd
import pytest

import diglot as dg
from neighbours.oracle import all_distances

CLASSIFIED = [
    ("iris", "datasets", "Species ~ ."),
    ("fgl", "MASS", "type ~ ."),
    ("crabs", "MASS", "sp ~ sex + FL + RW + CL"),
    ("biopsy", "MASS", "class ~ V1 + V2 + V3 + V6"),  # whole numbers, many copies, missing values
    ("Pima.tr2", "MASS", "type ~ ."),
    ("warpbreaks", "datasets", "tension ~ wool + breaks"),
]
ENCODE = """
frame <- model.frame(as.formula(formula), d)
every_level <- lapply(Filter(is.factor, frame[-1]), contrasts, contrasts = FALSE)
x <- model.matrix(terms(frame), frame, if (length(every_level)) every_level)
list(x = unname(x[, -1]), y = frame[[1]])
"""


def encoded(r, formula, data):
    parts = r(ENCODE, formula=formula, d=data)
    return parts["x"], parts["y"]


# class::knn lets a near-tie vote only while its list of candidates has room, which depends on the rows that
# came before. Far copies at the head of the training rows make that room, and never vote.
WITH_ROOM = "x <- rbind(matrix(1e6, 200, ncol(x)), x); y <- c(rep(y[1], 200), y); "
VOTES = "; list(label = factor(tail(v, rows)), share = tail(attr(v, 'prob'), rows))"


def assert_same_votes(r, code, shares, labels, **values):
    expected = r(WITH_ROOM + code + VOTES, rows=len(shares), **values)
    as_given = r(code + VOTES, rows=len(shares), **values)
    labels, theirs = np.asarray(labels), np.asarray(expected["label"])
    top = shares.eq(shares.max(axis=1), axis=0)
    single = top.sum(axis=1).to_numpy() == 1

    np.testing.assert_array_equal(shares.max(axis=1), expected["share"])
    assert (shares.max(axis=1) != as_given["share"]).sum() <= 1
    np.testing.assert_array_equal(labels[single], theirs[single])
    for chosen in (labels, theirs):  # R draws among the tied classes
        assert top.to_numpy()[np.arange(len(top)), top.columns.get_indexer(chosen)].all()


@pytest.mark.parametrize("k", [1, 2, 5, 15])
@pytest.mark.parametrize(("name", "package", "formula"), CLASSIFIED)
def test_votes_agree_with_class_knn(r, name, package, formula, k):
    data = r.data(name, package)
    train, test = data.iloc[::2], data.iloc[1::2]
    (X, y), (new, _) = encoded(r, formula, train), encoded(r, formula, test)
    fit = dg.knn(formula, train, k=k)

    shares, labels = fit.predict(test, "prob").dropna(), fit.predict(test).dropna()

    assert_same_votes(r, "v <- class::knn(x, new, y, k, prob = TRUE)", shares, labels, x=X, new=new, y=y, k=k)


@pytest.mark.parametrize("k", [1, 4, 11])
@pytest.mark.parametrize(("name", "package", "formula"), CLASSIFIED)
def test_leaving_out_agrees_with_knn_cv(r, name, package, formula, k):
    data = r.data(name, package)
    X, y = encoded(r, formula, data)
    fit = dg.knn(formula, data, k=k)

    shares, labels = fit.leave_one_out("prob"), fit.leave_one_out()

    assert_same_votes(r, "v <- class::knn.cv(x, y, k, prob = TRUE)", shares, labels, x=X, y=y, k=k)


@pytest.mark.parametrize("k", [None, 1, 8])
@pytest.mark.parametrize(
    ("name", "package", "formula"),
    [
        ("Boston", "MASS", "medv ~ ."),
        ("airquality", "datasets", "Ozone ~ ."),
        ("quakes", "datasets", "mag ~ lat + long"),
    ],
)
def test_means_agree_with_knn_reg_wherever_it_has_one_answer(r, name, package, formula, k):
    data = r.data(name, package)
    X, y = encoded(r, formula, data)
    code = "do.call(FNN::knn.reg, c(list(x, test, unname(y)), k = k))$pred"
    fit = dg.knn(formula, data, k=k)

    for ours, test, own in ((fit.fitted(), X, 0), (fit.leave_one_out(), None, 1)):
        distances = np.sort(all_distances(X, X))
        clear = (distances[:, fit.k + own] > distances[:, fit.k + own - 1] * (1 + 1e-9)) & (
            distances[:, 1] > 0
        )
        assert clear.mean() > 0.9
        # The same few responses, summed in another order.
        np.testing.assert_allclose(ours[clear], r(code, x=X, test=test, y=y, k=k)[clear], rtol=1e-14)


def test_leaving_out_a_copied_row_leaves_out_that_row(r):
    X, y = np.array([[0.0], [0], [5]]), np.array([1.0, 2, 9])

    assert r("FNN::knn.reg(x, y = y, k = 1)$pred", x=X, y=y)[0] == y[0]  # FNN lets the row predict itself
    np.testing.assert_array_equal(dg.knn(X, y, k=1).leave_one_out(), [2, 1, 1.5])


def test_neighbours_agree_with_get_knnx(r):
    boston = r.data("Boston", "MASS")
    X = boston.drop(columns="medv").to_numpy(float)
    expected = r("x <- scale(x); FNN::get.knnx(x, x, 6)", x=X)

    found = dg.knn("medv ~ .", boston, k=6, standardize=True).neighbours()

    np.testing.assert_array_equal(found.rows + 1, expected["nn.index"])
    np.testing.assert_allclose(found.distances, expected["nn.dist"], rtol=1e-12)  # each side's own scaling


def test_one_neighbour_gets_the_published_260_vowels_right(shared_data):
    train, test = (pd.read_csv(shared_data / f"vowel_{part}.csv") for part in ("train", "test"))

    assert (dg.knn("y ~ .", train, task="classification").predict(test) == test.y).sum() == 260
