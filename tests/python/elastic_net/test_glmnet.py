"""The elastic net against glmnet, run to convergence, and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.preprocessing import StandardScaler

import diglot as dg
from elastic_net.penalised import FAMILIES, problem, tables

TIGHT = "control = list(thresh = 1e-22, maxit = 1e7)"
COEFFICIENTS = "t(as.matrix(if (is.list(coef(f))) do.call(rbind, coef(f)) else coef(f)))"
RANDOM = np.random.default_rng(5)
WEIGHTS, OFFSET = RANDOM.uniform(0.2, 3, 120), RANDOM.normal(0, 0.3, 120)
FACTORS = np.array([0, 2, 1, 0.5, np.inf, 1, 3, 1])
SETTINGS = {
    "lasso": ({"mixture": 1}, ""),
    "weights": ({"mixture": 0.4, "weights": WEIGHTS}, "alpha = 0.4, weights = w"),
    "offset": ({"mixture": 0.7, "offset": OFFSET}, "alpha = 0.7, offset = o"),
    "unstandardised": ({"mixture": 0.5, "standardize": False}, "alpha = 0.5, standardize = FALSE"),
    "factors": ({"mixture": 0.5, "penalty_factor": FACTORS}, "alpha = 0.5, penalty.factor = pf"),
}


def glmnet(r, X, y, family, arguments, function="glmnet", value=None, **others):
    value = value or f"list(lambda = f$lambda, coef = {COEFFICIENTS}, ratio = f$dev.ratio, null = f$nulldev)"
    call = ", ".join(filter(None, ["x, y, family = family", arguments, TIGHT]))
    code = f"library(Matrix); f <- glmnet::{function}({call}); {value}"
    return r(code, x=X, y=y, family=family, w=WEIGHTS, o=OFFSET, pf=FACTORS, **others)


def assert_same_path(fit, theirs):
    ours = tables(fit).reshape(len(fit.path), -1)
    assert_allclose(fit.path["penalty"], theirs["lambda"], rtol=1e-7)
    # Both stop on the optimality conditions, glmnet's at about the root of its threshold.
    assert_allclose(ours, theirs["coef"], atol=1e-6, rtol=0)
    assert_allclose(fit.path["deviance_ratio"], theirs["ratio"], atol=1e-7)
    assert_allclose(fit.null_deviance, theirs["null"], rtol=1e-8)


@pytest.mark.parametrize(
    ("family", "setting"),
    [
        (family, each)
        for family in FAMILIES
        for each in SETTINGS
        if (family, each) != ("multinomial", "offset")
    ],
)
def test_the_default_path_is_glmnets(r, family, setting):
    (X, y), (options, arguments) = problem(family), SETTINGS[setting]

    fit = dg.elastic_net(X, y, family=family, criterion="none", **options)

    assert_same_path(fit, glmnet(r, X, y, family, arguments))


@pytest.mark.parametrize("family", FAMILIES)
def test_with_more_columns_than_rows(r, family):
    X, y = problem(family, 40, 110)

    fit = dg.elastic_net(X, y, family=family, mixture=0.8, criterion="none", n_penalties=12, min_ratio=0.05)

    assert_same_path(fit, glmnet(r, X, y, family, "alpha = 0.8, nlambda = 12, lambda.min.ratio = 0.05"))


@pytest.mark.parametrize("family", FAMILIES)
def test_ridge_and_no_intercept_at_given_penalties(r, family):
    X, y = problem(family)
    frame, penalties = {"y": y, **{f"x{j}": column for j, column in enumerate(X.T)}}, [2, 0.3, 0.01]

    fit = dg.elastic_net("y ~ 0 + .", frame, family=family, mixture=0, penalty=penalties, criterion="none")

    theirs = glmnet(r, X, y, family, "alpha = 0, intercept = FALSE, lambda = at", at=penalties)
    assert_allclose(tables(fit), np.reshape(theirs["coef"], (3, -1, 9))[:, :, 1:], atol=1e-6, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_cross_validation_is_cv_glmnets_at_the_same_folds_and_penalties(r, family):
    (X, y), folds = problem(family), np.arange(120) % 5 + 1

    fit = dg.elastic_net(X, y, family=family, folds=folds, weights=WEIGHTS, n_penalties=20)

    arguments = "alpha = 0.5, weights = w, foldid = folds, lambda = at"
    value = 'f[c("cvm", "cvsd", "lambda.min", "lambda.1se")]'
    theirs = glmnet(r, X, y, family, arguments, "cv.glmnet", value, folds=folds, at=fit.path["penalty"])
    assert_allclose(fit.path["cv_error"], theirs["cvm"], rtol=1e-6)
    assert_allclose(fit.path["cv_se"], theirs["cvsd"], rtol=1e-5)
    assert_allclose([fit.penalty_min, fit.penalty], [theirs["lambda.min"], theirs["lambda.1se"]])
    assert fit.update(criterion="min").penalty == fit.penalty_min


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ .", {}),
        ("mpg ~ wt", {"penalty": 0.5}),
        ("carb ~ wt * factor(cyl) + offset(log(gear))", {"family": "poisson", "weights": "drat"}),
        ("factor(gear) ~ mpg + hp", {"penalty": (0.1, 0.03), "folds": 4}),
    ],
)
def test_parity_agrees(r, formula, options):
    report = dg.parity(dg.lasso(formula, r.data("mtcars"), seed=1, **options))

    assert set(report.table["verdict"]) == {"agrees"}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_by_cv_glmnet_converts(r, family, tmp_path):
    from rpy2 import robjects

    from live_r import to_r

    X, y = problem(family)
    native = robjects.r(
        f"function(x, y) glmnet::cv.glmnet(x, y, family = '{family}', alpha = 0.6, nfolds = 3)"
    )(to_r(X), to_r(y))

    dg.save(dg.rbridge.as_diglot(native), tmp_path / "converted.diglot")
    fit = dg.load(tmp_path / "converted.diglot")

    assert fit.options["mixture"] == 0.6
    for ours, theirs in ((None, "lambda.1se"), ("min", "lambda.min")):
        expected = r("drop(predict(f, x, s = s))", f=native, x=X, s=theirs)
        assert_allclose(fit.predict(X, "link", penalty=ours), expected, atol=1e-10)


def test_the_stated_options_give_scikit_learns_elastic_net():
    X, y = problem("gaussian")
    Z, fit = StandardScaler().fit_transform(X), dg.elastic_net(X, y, mixture=0.3, penalty=0.4)

    theirs = ElasticNet(fit.sklearn_alpha, l1_ratio=fit.sklearn_l1_ratio, tol=1e-13).fit(Z, y)

    assert_allclose(fit.predict(X), theirs.predict(Z), rtol=1e-8)


@pytest.mark.filterwarnings("ignore:.C. was deprecated")  # for alpha, which is its inverse
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_the_stated_options_give_scikit_learns_logistic_regression(family):
    X, y = problem(family)
    fit = dg.elastic_net(X, y, family=family, penalty=0.03, weights=WEIGHTS)
    Z = StandardScaler().fit(X, sample_weight=WEIGHTS).transform(X)

    theirs = LogisticRegression(
        C=fit.sklearn_c,
        l1_ratio=fit.sklearn_l1_ratio,
        solver="saga",
        tol=1e-10,
        max_iter=10_000,
        random_state=0,
    ).fit(Z, y, sample_weight=WEIGHTS)

    assert_allclose(fit.predict(X, "prob"), theirs.predict_proba(Z), atol=1e-6)


def test_parity_follows_folds_past_rows_that_were_dropped(r):
    X, y = problem("gaussian")
    y[::7] = np.nan
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)

    for given in ((X, y), ("y ~ .", table)):
        assert dg.parity(dg.lasso(*given, folds=np.arange(120) % 4, n_penalties=10))
