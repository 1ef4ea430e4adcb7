"""lm against live R. Both sides solve directly, so only rounding differs: 1e-10 on well-conditioned data."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import diglot as dg

same = partial(np.testing.assert_allclose, rtol=1e-10, atol=1e-11)

# (data set, formula, weights)
CASES = {
    "line": ("cars", "dist ~ speed", None),
    "every column": ("mtcars", "mpg ~ .", None),
    "interaction": ("mtcars", "mpg ~ wt * factor(cyl)", None),
    "no intercept": ("mtcars", "mpg ~ factor(cyl) + wt - 1", None),
    "intercept alone": ("mtcars", "mpg ~ 1", None),
    "aliased": ("mtcars", "mpg ~ wt + I(2 * wt) + hp", None),
    "empty cell": ("mtcars", "mpg ~ factor(cyl) * factor(gear)", None),
    "weights": ("mtcars", "mpg ~ wt + hp", "carb"),
    "zero weights": ("mtcars", "mpg ~ wt + hp", "vs"),
    "offset": ("mtcars", "mpg ~ wt + offset(hp / 50)", "gear"),
    "missing values": ("airquality", "log(Ozone) ~ Solar.R + poly(Temp, 2) + factor(Month)", None),
    "ordered factors": ("esoph", "ncases ~ agegp + alcgp", None),
    "logical response": ("iris", "I(Sepal.Length > 6) ~ Petal.Length + Species", None),
}


@pytest.fixture(scope="module", params=CASES.values(), ids=CASES)
def pair(request, r):
    """Our fit, a function that evaluates R code beside R's fit `f`, and the data."""
    name, formula, weights = request.param
    data = r.data(name)
    with warnings.catch_warnings(action="ignore", category=dg.DiglotWarning):
        fit = dg.lm(formula, data, weights=weights)
    theirs = r(
        "d$.w <- if (!is.null(w)) d[[w]]; f <- as.formula(formula);"
        "list2env(list(f = if (is.null(w)) lm(f, d[names(d) != '.w']) else lm(f, d, weights = .w), d = d))",
        d=data,
        formula=formula,
        w=weights,
    )
    return fit, lambda code: r(f"with(env, {code})", env=theirs), data


def test_coefficients_and_their_table(pair):
    fit, in_r, _ = pair
    expected, table = in_r("coef(f)"), in_r("coef(summary(f))")

    assert list(fit.coef.index) == list(expected.index)
    same(fit.coef, expected)
    pd.testing.assert_frame_equal(
        fit.summary().coefficients, table, rtol=1e-9, atol=1e-12
    )  # p magnifies t's error
    same(fit.vcov(), in_r("vcov(f)"))
    pd.testing.assert_frame_equal(fit.confint(0.9), in_r("confint(f, level = 0.9)"), rtol=1e-10, atol=1e-11)


def test_model_statistics(pair):
    fit, in_r, _ = pair
    ours = [
        fit.sigma,
        fit.r_squared,
        fit.adj_r_squared,
        fit.deviance,
        fit.log_lik,
        fit.aic,
        fit.bic,
        fit.nobs,
    ]
    s = "summary(f)"

    same(
        ours,
        in_r(
            f"c(sigma(f), {s}$r.squared, {s}$adj.r.squared, deviance(f), logLik(f), AIC(f), BIC(f), nobs(f))"
        ),
    )
    if fit.rank > 1:
        same(fit.summary().fstatistic, in_r(f"{s}$fstatistic"))


def test_values_for_each_row(pair):
    fit, in_r, _ = pair

    same(fit.fitted(), in_r("fitted(f)"))
    same(fit.residuals(), in_r("residuals(f)"))
    same(fit.residuals("pearson"), in_r("residuals(f, 'pearson')"))
    same(fit.leverage(), in_r("hatvalues(f)"))
    same(fit.residuals("standardized"), in_r("rstandard(f)"))
    same(fit.residuals("studentized"), in_r("rstudent(f)"))
    same(fit.cooks_distance(), in_r("cooks.distance(f)"))


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_intervals_for_new_rows(pair, interval):
    fit, in_r, data = pair
    expected = in_r(f"predict(f, d[9:1, ], interval = '{interval}', level = 0.8, weights = 2, se.fit = TRUE)")

    actual = fit.predict(data.iloc[8::-1], interval=interval, level=0.8, weights=2, se_fit=True)

    same(actual[["fit", "lwr", "upr"]], expected["fit"])
    same(actual["se"], expected["se.fit"])


def test_sequential_anova(pair):
    fit, in_r, _ = pair
    expected = in_r("as.matrix(anova(f))")

    pd.testing.assert_frame_equal(
        fit.anova(), expected, rtol=1e-9, check_dtype=False
    )  # p magnifies F's error


def test_the_summary_prints_what_r_prints(pair):
    fit, in_r, _ = pair
    printed = in_r("{ options(useFancyQuotes = FALSE); capture.output(summary(f)) }")

    def words(lines):
        body = " ".join(line for line in lines if "missingness" not in line)
        return body[body.index("Residuals:") :].replace("<2e", "< 2e").split()

    assert words(str(fit.summary()).splitlines()) == words(printed)


def test_anova_of_nested_fits(r):
    formulas = ["mpg ~ wt", "mpg ~ wt + hp + qsec", "mpg ~ wt + hp"]
    first, *others = (dg.lm(formula, r.data("mtcars")) for formula in formulas)

    expected = r("as.matrix(do.call(anova, unname(lapply(f, lm, mtcars))))", f=formulas)

    pd.testing.assert_frame_equal(first.anova(*others), expected, rtol=1e-9)


def test_na_exclude_keeps_the_places_of_dropped_rows(r):
    fit = dg.lm("Ozone ~ Solar.R", r.data("airquality"), na_action="exclude")
    expected = r(
        "f <- lm(Ozone ~ Solar.R, airquality, na.action = na.exclude);"
        "cbind(resid(f), fitted(f), hatvalues(f))"
    )

    same(np.column_stack([fit.residuals(), fit.fitted(), fit.leverage()]), expected)
    assert "42 observations deleted due to missingness" in str(fit)


def test_update_changes_the_formula_the_data_or_an_option(r):
    cars = r.data("mtcars")
    fit = dg.lm("mpg ~ wt + hp", cars, weights="carb")

    changed = fit.update("log(.) ~ . - hp + qsec", cars[:20], solver="qr")

    same(changed.coef, r("coef(lm(log(mpg) ~ wt + qsec, mtcars[1:20, ], weights = carb))"))
    assert changed.options["solver"] == "qr"


@pytest.mark.filterwarnings("ignore::diglot.DiglotWarning")
@pytest.mark.parametrize("solver", ["auto", "normal", "qr"])
@pytest.mark.parametrize("unit", [1, 1e-12])
@pytest.mark.parametrize("share", [0.9e-7, 1.1e-7])
def test_aliasing_has_r_s_threshold(r, share, unit, solver):
    basis = np.linalg.qr(np.column_stack([np.ones(30), np.random.default_rng(0).normal(size=(30, 3))]))[0]
    X, y = np.column_stack([basis[:, 1], unit * (basis[:, 1] + share * basis[:, 2])]), basis[:, 3]

    aliased = dg.lm(X, y, solver=solver).coef.isna()

    assert list(aliased) == list(r("is.na(coef(lm(y ~ X)))", X=X, y=y)) == [False, False, share < 1e-7]


@pytest.mark.filterwarnings("ignore::diglot.DiglotWarning")
@pytest.mark.parametrize("rows, columns", [(5, 12), (12, 12), (13, 12), (40, 12), (300_000, 12)])
def test_dependent_columns_anywhere_in_any_shape(r, rows, columns):
    random = np.random.default_rng(rows)
    X, y = random.normal(size=(rows, columns)), random.normal(size=rows)
    X[:, 0], X[:, 3], X[:, 4], X[:, 8] = 0, X[:, 1] - X[:, 2], 7, X[:, 5] + 1

    same(dg.lm(X, y).coef, r("coef(lm(y ~ X))", X=X, y=y))


def test_aliased_columns_are_named_and_so_are_rows_that_break_the_aliasing(r):
    cars = r.data("mtcars").assign(w2=lambda d: 2 * d.wt)
    with pytest.warns(dg.DiglotWarning, match="Aliased columns: `w2`"):
        fit = dg.lm("mpg ~ wt + w2", cars)

    fit.predict({"wt": [3, 0], "w2": [6, 0]})
    with pytest.warns(dg.DiglotWarning, match="1 row, where the aliasing of `w2`"):
        fit.predict({"wt": [3, 3], "w2": [6, 1]})


@pytest.mark.filterwarnings("ignore::diglot.DiglotWarning")
@pytest.mark.parametrize("rows", [4, 40])
def test_pinv_gives_the_solution_of_least_norm(r, rows):
    random = np.random.default_rng(1)
    X, y = random.normal(size=(rows, 3)) @ random.normal(size=(3, 6)), random.normal(size=rows)

    same(dg.lm(X, y, solver="pinv").coef, r("drop(MASS::ginv(cbind(1, X)) %*% y)", X=X, y=y))


def test_a_model_with_no_coefficients(r):
    fit = dg.lm("mpg ~ 0 + offset(wt)", r.data("mtcars"))

    same(fit.sigma, r("sigma(lm(mpg ~ 0 + offset(wt), mtcars))"))
    assert "No coefficients" in str(fit.summary())
