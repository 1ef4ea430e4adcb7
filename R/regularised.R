#' Ridge regression
#'
#' Minimises \eqn{\sum w (y - a - x'b)^2 + \lambda \sum (s b)^2}, as `MASS::lm.ridge()` does, for a whole path of
#' penalties \eqn{\lambda} from one decomposition. `plot()` draws the path. `predict(path = TRUE)` gives a column
#' for each penalty, and `coef(penalty =)` the coefficients at any one.
#'
#' @inheritParams dg_lm
#' @param penalty One value, zero or more; or several to choose among. By default, 100 that span the data's scale.
#' @param criterion What chooses: `"gcv"` (generalised cross-validation) or `"loo"` (exact leave-one-out error).
#' @param standardize Whether \eqn{s} is each column's standard deviation, with divisor \eqn{n}, or is 1.
#'   Coefficients are always in the data's units.
#' @return A [fit][dg_fit] with `coef`, `penalty` and `df` at the chosen penalty; `path` and `coef_path`; and the
#'   chosen penalty as `glmnet_lambda` and `sklearn_alpha`.
#' @examplesIf dg_available()
#' fit <- dg_ridge(mpg ~ ., mtcars)
#' fit
#' plot(fit)
#' @export
dg_ridge <- function(formula, data, subset, weights, na.action, offset, penalty = NULL, criterion = "gcv",
                     standardize = TRUE, ...) {
  fit_model("ridge", fit_call(), environment(), list(...))
}

#' @export
predict.dg_ridge <- function(object, newdata = NULL, type = NULL, path = FALSE, ...) {
  check_path(path)
  if (!path) return(predict.dg_fit(object, newdata, type, ...))
  if (!is.null(type) && !identical(type, "response")) fail("Along the path, `type` can only be \"response\".")
  engine_method(object, "predict_path", ..., newdata = newdata)
}

check_path <- function(path) {
  if (!isTRUE(path) && !isFALSE(path)) fail("`path` must be TRUE or FALSE. Give a penalty as `penalty`.")
}

#' @exportS3Method stats::coef
coef.dg_ridge <- function(object, penalty = NULL, ...) {
  if (is.null(penalty)) coef.dg_fit(object, ...) else engine_method(object, "coef_at", penalty = penalty, ...)
}

#' Bayesian linear regression
#'
#' Regression with a conjugate prior. The posterior mean is the fit of [dg_ridge()] at the same penalty.
#'
#' [vcov()] gives the posterior covariance, and [confint()] credible intervals. `predict()` takes `interval`
#' (`"confidence"` for the mean, or `"prediction"`), `level`, and the new rows' `weights`.
#'
#' @inheritParams dg_ridge
#' @param penalty The prior's precision, relative to the noise's: each slope is normal with standard deviation
#'   `sigma / (sqrt(penalty) * s)`. By default, the value of greatest evidence. The intercept's prior is flat.
#' @param prior_mean The prior mean of the slopes: one for all, or one for each, by name or in order.
#' @param sigma The standard deviation of the noise, if it is known.
#' @param noise_prior Otherwise, the shape and the rate of a gamma prior on `1 / sigma^2`. By default the prior is
#'   flat in `log(sigma)`.
#' @return A [fit][dg_fit] with `coef` (the posterior mean), `penalty`, `sigma`, `df` (of the posterior's t
#'   distribution) and `log_evidence`.
#' @examplesIf dg_available()
#' fit <- dg_bayes_lm(dist ~ speed + I(speed^2), cars)
#' summary(fit)
#' predict(fit, data.frame(speed = 20), interval = "prediction")
#' plot(fit)
#' @export
dg_bayes_lm <- function(formula, data, subset, weights, na.action, offset, penalty = NULL, prior_mean = 0,
                        sigma = NULL, noise_prior = NULL, standardize = TRUE, ...) {
  fit_model("bayes_lm", fit_call(), environment(), list(...))
}

#' Locally weighted regression
#'
#' At each point `x` that is predicted, the fit of [lm()] with weights `exp(-sum(((x_i - x) / bandwidth)^2) / 2)`.
#'
#' @inheritParams dg_lm
#' @param bandwidth In the columns' own units: one for all, or one for each, by name or in order. By default,
#'   the multiple of their standard deviations that leave-one-out cross-validation finds best.
#' @param degree 1 fits a local line or plane, and 0 a local mean.
#' @return A [fit][dg_fit] with `bandwidth`, `degree` and `loo_error`.
#' @examplesIf dg_available()
#' fit <- dg_lwr(dist ~ speed, cars, bandwidth = 3)
#' predict(fit, data.frame(speed = c(10, 20)))
#' plot(fit)
#' @export
dg_lwr <- function(formula, data, subset, weights, na.action, bandwidth = NULL, degree = 1, ...) {
  fit_model("lwr", fit_call(), environment(), list(...))
}
