import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import diglot as dg

# Both sides are at the optimum, so coefficients differ by rounding. diglot's standard errors, and all that
# follows from them, are taken one step of at most 1e-7 standard errors before it.
EXACT, LAGGED = 1e-9, 1e-6

LINKS = {
    ("gaussian", "size"): ["identity", "log", "inverse"],
    ("binomial", "hit"): ["logit", "probit", "cauchit", "log", "cloglog"],
    ("binomial", "cbind(wins, losses)"): ["logit", "probit", "cauchit", "log", "cloglog"],
    ("quasibinomial", "cbind(wins, losses)"): ["logit", "probit", "cauchit", "log", "cloglog"],
    ("poisson", "count"): ["log", "identity", "sqrt"],
    ("quasipoisson", "count"): ["log", "identity", "sqrt"],
    ("Gamma", "size"): ["inverse", "identity", "log"],
    ("inverse.gaussian", "size"): ["1/mu^2", "inverse", "identity", "log"],
}
CASES = [(family, response, link) for (family, response), links in LINKS.items() for link in links]
START = ", mustart = rep(mean(y), 150)"  # from its own start, R leaves the range of some links
WEIGHTED = {"weights": "w", "offset": "o"}
KINDS = [
    ("binomial", "hit", "logit"),
    ("binomial", "cbind(wins, losses)", "probit"),
    ("quasipoisson", "count", "sqrt"),
    ("Gamma", "size", "inverse"),
    ("gaussian", "size", "log"),
]


@pytest.fixture(params=KINDS, ids=lambda kind: f"{kind[0]}-{kind[2]}")
def pair(request, frame, r_glm):
    """diglot's weighted fit, and a function that asks R's."""
    family, response, link = request.param
    formula = f"{response} ~ x + g + z"
    fit = dg.glm(formula, frame, family=family, link=link, **WEIGHTED)
    arguments = formula, frame, f"{family}('{link}')", ", weights = w, offset = o"
    return fit, lambda code, **values: r_glm(code, *arguments, **values)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("family", "response", "link"), CASES)
def test_every_family_and_link_agrees_with_glm(frame, r_glm, family, response, link, weighted):
    formula = f"{response} ~ x * g + z"
    fit = dg.glm(formula, frame, family=family, link=link, **WEIGHTED if weighted else {})
    extra = ", weights = w, offset = o" * weighted + START
    expected = r_glm(
        """list(table = coef(summary(m)), dispersion = summary(m)$dispersion,
                exact = c(m$deviance, m$null.deviance, AIC(m), BIC(m), m$df.residual, m$df.null))""",
        *(formula, frame, f"{family}('{link}')", extra),
        y=frame.get(response, frame.hit),
    )

    table = fit.summary().coefficients
    pd.testing.assert_frame_equal(table, expected["table"], rtol=100 * LAGGED, atol=0)  # tails magnify
    assert_allclose(fit.coef, expected["table"]["Estimate"], rtol=EXACT)
    assert_allclose(table["Std. Error"], expected["table"]["Std. Error"], rtol=LAGGED)
    assert_allclose(fit.dispersion, expected["dispersion"], rtol=LAGGED)
    ours = fit.deviance, fit.null_deviance, fit.aic, fit.bic, fit.df_residual, fit.df_null
    assert_allclose(ours, expected["exact"], rtol=EXACT)


@pytest.mark.parametrize(
    ("response", "variance", "link", "in_r"),
    [
        ("size", "constant", "sqrt", "'sqrt'"),
        ("hit", "mu(1-mu)", "logit", "'logit'"),
        ("count", "mu", 1 / 3, "power(1 / 3)"),
        ("size", "mu^2", "log", "'log'"),
        ("size", "mu^3", "inverse", "'inverse'"),
    ],
)
def test_quasi_agrees_with_glm(frame, r_glm, response, variance, link, in_r):
    fit = dg.glm(f"{response} ~ x + z", frame, family="quasi", variance=variance, link=link)
    expected = r_glm(
        "list(coef(m), vcov(m), deviance(m))",
        f"{response} ~ x + z",
        frame,
        f"quasi({in_r}, '{variance}')",
        START,
        y=frame[response],
    )

    assert_allclose(fit.coef, expected[0], rtol=EXACT)
    assert_allclose(fit.vcov(), expected[1], rtol=LAGGED)
    assert_allclose(fit.deviance, expected[2], rtol=EXACT)
    assert np.isnan(fit.aic)


@pytest.mark.parametrize(
    ("formula", "data", "family"),
    [
        ("type ~ .", ("Pima.tr", "MASS"), "binomial"),
        ("cbind(ncases, ncontrols) ~ agegp + tobgp + alcgp", ("esoph",), "binomial"),
        ("Claims ~ District + Group + Age + offset(log(Holders))", ("Insurance", "MASS"), "poisson"),
        ("breaks ~ 0 + wool * tension", ("warpbreaks",), "poisson"),
        ("breaks ~ 1", ("warpbreaks",), "poisson"),
        ("medv ~ .", ("Boston", "MASS"), "Gamma"),
        ("Employed ~ .", ("longley",), "gaussian"),
    ],
)
def test_real_data_agrees_with_one_run_of_glm(r, formula, data, family):
    data = r.data(*data)
    fit = dg.glm(formula, data, family=family)
    expected = r(
        f"m <- glm({formula}, {family}, d, epsilon = 1e-14); list(coef(m), vcov(m), m$null.deviance)", d=data
    )

    assert list(fit.coef.index) == list(expected[0].index)
    assert_allclose(fit.coef, expected[0], rtol=EXACT)
    assert_allclose(np.diag(fit.vcov()) ** 0.5, np.diag(expected[1]) ** 0.5, rtol=LAGGED)
    assert_allclose(fit.null_deviance, expected[2], rtol=EXACT)


def test_default_glm_stops_short_of_the_optimum(r):
    pima = r.data("Pima.tr", "MASS")
    fit = dg.glm("type ~ .", pima, family="binomial", link="probit")
    default = r("m <- glm(type ~ ., binomial('probit'), d); list(coef(m), deviance(m))", d=pima)

    assert fit.deviance < default[1]
    assert 1e-6 < np.abs(fit.coef / default[0] - 1).max() < 1e-2


def test_residuals_and_influence_agree(pair):
    fit, ask = pair
    types = ["deviance", "pearson", "working", "response"]
    expected = ask(
        """cbind(sapply(types, residuals, object = m),
                 rstandard(m), rstudent(m), hatvalues(m), cooks.distance(m))""",
        types=types,
    )
    ours = [fit.residuals(type) for type in [*types, "standardized", "studentized"]]

    assert_allclose(np.column_stack([*ours, fit.leverage(), fit.cooks_distance()]), expected, rtol=LAGGED)
    assert fit.residuals().equals(ours[0])


@pytest.mark.parametrize("type", ["link", "response"])
def test_predictions_and_their_errors_agree(pair, frame, type):
    fit, ask = pair
    new = frame.head(20).assign(x=lambda d: d.x.mask(d.index == 3) * 1.1)
    expected = ask("p <- predict(m, new, type, se.fit = TRUE); cbind(p$fit, p$se.fit)", new=new, type=type)
    predicted = fit.predict(new, type, se_fit=True, interval="confidence")

    assert_allclose(predicted[["fit", "se"]], expected, rtol=LAGGED)
    assert_allclose(fit.predict(new, type), predicted["fit"], rtol=1e-14)
    assert predicted.dropna().eval("lwr < fit < upr").all()
    assert fit.predict(new).equals(fit.predict(new, "link"))


def test_row_scores_are_those_that_sandwich_uses(pair):
    fit, ask = pair
    expected = ask("residuals(m, 'working') * weights(m, 'working') / summary(m)$dispersion")
    assert_allclose(fit._call("row_scores"), expected, rtol=LAGGED)


def test_anova_of_the_terms_agrees(pair):
    fit, ask = pair
    pd.testing.assert_frame_equal(fit.anova(), ask("as.matrix(anova(m))"), rtol=100 * LAGGED, atol=0)
    assert_allclose(fit.anova(test="Chisq"), ask("as.matrix(anova(m, test = 'Chisq'))"), rtol=100 * LAGGED)


def test_anova_of_nested_fits_agrees(pair):
    fit, ask = pair
    expected = ask("as.matrix(anova(update(m, . ~ x, start = NULL), m))")
    table = fit.update(". ~ x").anova(fit)

    assert list(table.columns) == list(expected.columns)
    assert_allclose(table, expected, rtol=100 * LAGGED)


def test_intervals_agree(pair):
    fit, ask = pair
    wald, profile = ask("list(confint.default(m, level = 0.9), suppressMessages(confint(m, level = 0.9)))")
    errors = np.diag(fit.vcov())[:, None] ** 0.5

    pd.testing.assert_frame_equal(fit.confint(0.9, "wald"), wald, rtol=LAGGED)
    # R interpolates a spline through a few points of the profile.
    assert np.abs((fit.confint(0.9) - profile) / errors).max(axis=None) < 2e-3


def test_profile_limits_are_exactly_where_the_deviance_has_risen(r, frame):
    fit = dg.glm("hit ~ x + z", frame, family="binomial")
    rises = r(
        "sapply(b, function(b) deviance(glm(hit ~ z + offset(b * x), binomial, d, epsilon = 1e-14)))",
        b=fit.confint().loc["x"].to_numpy(),
        d=frame,
    )
    assert_allclose(rises - fit.deviance, r("qchisq(0.95, 1)"), rtol=1e-7)  # the root is sought to 1e-8


def test_aliased_columns_get_no_coefficient(r, frame):
    formula = "count ~ x + I(2 * x) + g + z"
    with pytest.warns(dg.DiglotWarning, match=r"Aliased columns: `I\(2 \* x\)`"):
        fit = dg.glm(formula, frame, family="poisson")
    # R's test of aliasing tightens with epsilon, so here it keeps its default.
    expected = r(f"m <- glm({formula}, poisson, d); list(coef(m), fitted(m), as.matrix(anova(m)))", d=frame)

    assert_allclose(fit.coef, expected[0], rtol=1e-7)
    assert_allclose(fit.fitted(), expected[1], rtol=1e-7)
    assert_allclose(fit.anova(), expected[2], rtol=1e-6)


def test_rows_with_no_weight_or_no_trials_leave_the_fit(frame, r_glm):
    data = frame.assign(w=frame.w.mask(frame.index < 5, 0))
    data.loc[7, ["wins", "losses"]] = 0
    formula = "cbind(wins, losses) ~ x"
    fit = dg.glm(formula, data, family="binomial", weights="w")
    expected = r_glm(
        "list(c(coef(m), AIC(m), nobs(m), m$df.null), residuals(m), hatvalues(m))",
        *(formula, data, "binomial", ", weights = w"),
    )

    assert_allclose([*fit.coef, fit.aic, fit.nobs, fit.df_null], expected[0], rtol=EXACT)
    assert_allclose(fit.residuals(), expected[1], rtol=EXACT)
    assert_allclose(fit.leverage(), expected[2], rtol=LAGGED)


def test_a_gaussian_fit_with_zero_weights_has_the_aic_of_lm(r, frame):
    data = frame.assign(w=frame.w - 1)
    from_glm, from_lm = r(
        "c(AIC(glm(size ~ x, data = d, weights = w)), AIC(lm(size ~ x, d, weights = w)))", d=data
    )

    assert from_glm == np.inf
    assert_allclose(dg.glm("size ~ x", data, weights="w").aic, from_lm, rtol=EXACT)


def test_the_summary_prints_the_lines_of_r(r, frame):
    ours = str(dg.glm("count ~ x + g", frame, family="quasipoisson").summary()).splitlines()
    theirs = r("capture.output(summary(glm(count ~ x + g, quasipoisson, d, epsilon = 1e-14)))", d=frame)
    wanted = [
        line.split()
        for line in theirs
        if line.lstrip().startswith(("x ", "g", "(Disp", "Null", "Resid", "AIC"))
    ]

    assert len(wanted) == 8
    assert [line for line in wanted[1:] if line not in [each.split() for each in ours]] == []
