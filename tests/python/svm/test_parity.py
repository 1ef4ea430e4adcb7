"""Against e1071::svm, live; and each place where diglot departs from it."""

import numpy as np
import pandas as pd
import pytest

import diglot as dg

# A small gamma keeps the sigmoid's problem near enough to convex to have one minimum.
KERNELS = {"linear": {}, "polynomial": {}, "radial": {}, "sigmoid": {"gamma": 0.005}}
# (tol, cost, allowed difference). Each side may stop `tol` short, and e1071 holds its kernel in single
# precision, which matters more as the cost grows.
ACCURACIES = [(1e-3, 1, 1e-2), (1e-6, 1, 1e-4), (1e-6, 100, 5e-3)]


@pytest.fixture(scope="module")
def pima(r):
    """In level order, in which e1071's classes are diglot's."""
    return r("d <- rbind(MASS::Pima.tr, MASS::Pima.te); data.frame(d[order(d$type), ], row.names = NULL)")


@pytest.fixture(scope="module")
def iris(r):
    return r.data("iris")


def e1071(r, formula, data, value="m$decision.values", tol=1e-6, **options):
    fit = "m <- do.call(e1071::svm, c(list(as.formula(f), d, tolerance = tol), options))"
    return r(f"{fit}; {value}", f=formula, d=data, tol=tol, options=options)


@pytest.mark.parametrize(("tol", "cost", "allowed"), ACCURACIES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("response", ["type", "glu"])
def test_decision_values_agree(r, pima, response, kernel, tol, cost, allowed):
    options = {"kernel": kernel, "cost": cost, "tol": tol, **KERNELS[kernel]}
    rows = pima[::8] if (kernel, cost) == ("polynomial", 100) else pima  # e1071 takes half a minute on all
    expected = e1071(r, f"{response} ~ .", rows, **options)
    actual = dg.svm(f"{response} ~ .", rows, **options).decision_values()
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), atol=allowed)


@pytest.mark.parametrize("kernel", KERNELS)
def test_eleven_classes_agree_on_new_rows(r, shared_data, kernel):
    train, test = (pd.read_csv(shared_data / f"vowel_{part}.csv") for part in ("train", "test"))
    train["y"], options = pd.Categorical(train.y), {"kernel": kernel, **KERNELS[kernel]}
    expected = r(
        """m <- do.call(e1071::svm, c(list(y ~ ., d, tolerance = 1e-7), options))
        p <- predict(m, new, decision.values = TRUE)
        list(labels = as.integer(p), decisions = attr(p, "decision.values"))""",
        d=train,
        new=test,
        options=options,
    )
    fit = dg.svm("y ~ .", train, tol=1e-7, **options)
    decisions = fit.predict(test, type="decision")
    assert list(decisions.columns) == list(expected["decisions"].columns)
    np.testing.assert_allclose(decisions, expected["decisions"], atol=1e-4)
    clear = (decisions.abs() > 1e-4).all(axis=1).to_numpy()
    np.testing.assert_array_equal(np.asarray(fit.predict(test))[clear], expected["labels"][clear])


def test_the_parts_of_a_fit_agree(r, iris):
    rows = iris.drop_duplicates()  # repeated rows may share their coefficients in any way
    expected = e1071(r, "Species ~ .", rows, "m[c('index', 'coefs', 'rho', 'x.scale', 'gamma')]", tol=1e-8)
    fit = dg.svm("Species ~ .", rows, tol=1e-8)
    np.testing.assert_array_equal(fit.support + 1, expected["index"])
    np.testing.assert_allclose(fit.dual_coef, expected["coefs"], atol=1e-4)
    np.testing.assert_allclose(fit.intercept, -expected["rho"], atol=1e-4)
    np.testing.assert_allclose([fit.center, fit.scale], list(expected["x.scale"].values()), rtol=1e-12)
    assert fit.gamma == expected["gamma"]


@pytest.mark.parametrize(
    "formula",
    [
        "mpg ~ wt + cyl + gear",
        "mpg ~ am + wt * cyl",
        "mpg ~ cyl + gear",
        "mpg ~ cyl:am + poly(hp, 2)",
        "cyl ~ gear + wt",
    ],
)
def test_factors_are_coded_and_scaled_as_in_e1071(r, formula):
    cars = r("transform(mtcars[order(mtcars$cyl), ], cyl = factor(cyl), gear = ordered(gear), am = am == 1)")
    expected = e1071(
        r, formula, cars, "list(d = m$decision.values, sv = colnames(m$SV))", kernel="polynomial"
    )
    fit = dg.svm(formula, cars, kernel="polynomial", tol=1e-6)
    assert len(fit.scale) == len(expected["sv"])
    np.testing.assert_allclose(np.ravel(fit.decision_values()), np.ravel(expected["d"]), atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs", "cost"), [({"Yes": 3}, "c(Yes = 3)", 1), ("inverse", "'inverse'", 200)]
)
def test_class_weights_agree(r, pima, ours, theirs, cost):
    code = (
        f"e1071::svm(type ~ ., d, cost = {cost}, class.weights = {theirs}, tolerance = 1e-6)$decision.values"
    )
    actual = dg.svm("type ~ .", pima, cost=cost, class_weights=ours, tol=1e-6).decision_values()
    np.testing.assert_allclose(actual, r(code, d=pima), atol=1e-4)


def test_where_a_range_of_intercepts_is_optimal_diglot_takes_its_middle(r, pima):
    """Every row is at its bound. Rounding leaves one of e1071's just short, which pins its intercept."""
    theirs = np.ravel(r("e1071::svm(type ~ ., d, class.weights = 'inverse')$decision.values", d=pima))
    ours = np.ravel(dg.svm("type ~ .", pima, class_weights="inverse").decision_values())
    assert np.ptp(ours - theirs) < 1e-6  # only the intercept may differ
    assert ours[pima.type == "No"].max() == pytest.approx(-ours[pima.type == "Yes"].min())


def test_probabilities_are_as_close_as_two_of_e1071s_own_runs(r, iris):
    code = "set.seed(1); m <- e1071::svm(Species ~ ., d, probability = TRUE)"
    expected = r(f"{code}; attr(predict(m, d, probability = TRUE), 'probabilities')", d=iris)
    actual = dg.svm("Species ~ .", iris, probability=True, seed=1).predict(type="prob")
    np.testing.assert_allclose(actual, expected, atol=0.08)  # each side's folds move it by up to 0.04


def test_e1071_orders_classes_by_row_and_diglot_by_level(r, pima):
    backwards = pima[::-1]
    expected = e1071(r, "type ~ .", backwards)["Yes/No"]
    np.testing.assert_allclose(
        dg.svm("type ~ .", backwards, tol=1e-6).decision_values()["No/Yes"], -expected, atol=1e-4
    )


def test_a_constant_column_stops_e1071_scaling_but_not_diglot(r, pima):
    padded = pima.assign(constant=1.0)
    assert not e1071(r, "type ~ .", padded, "any(m$scaled)")
    actual = dg.svm("type ~ .", padded, gamma=1 / 7, tol=1e-6).decision_values()
    np.testing.assert_allclose(actual, e1071(r, "type ~ .", pima), atol=1e-4)


def test_e1071_drops_rows_with_any_missing_value_and_diglot_keeps_their_places(r, pima):
    new = pima.head(3).assign(glu=[90, np.nan, 90], age=[np.nan, 30, 30])
    assert r("length(predict(e1071::svm(bmi ~ glu, d), new))", d=pima, new=new) < 3
    assert dg.svm("bmi ~ glu", pima).predict(new).isna().tolist() == [False, True, False]


def test_e1071_keeps_its_support_vectors_scaled_and_diglot_in_their_own_units(r, pima):
    fit = dg.svm("type ~ .", pima, tol=1e-7)
    scaled = (fit.support_vectors - fit.center) / fit.scale
    np.testing.assert_allclose(scaled, e1071(r, "type ~ .", pima, "m$SV", tol=1e-7), atol=1e-12)
