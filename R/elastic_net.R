#' The lasso and the elastic net
#'
#' Minimises glmnet's objective: half the mean deviance, plus
#' \eqn{\lambda \sum f (\alpha |s b| + (1 - \alpha) (s b)^2 / 2c)}, where \eqn{c} is the standard deviation of the
#' response for the gaussian family, and otherwise 1. With no `penalty` it fits glmnet's path and chooses by
#' cross-validation. The predictors may be a sparse matrix.
#'
#' `plot()` draws the path and the cross-validated error. `predict()` also takes `type = "link"`; `penalty`, which is
#' one on the path, `"min"` or `"1se"`; and `path = TRUE`, for a column for each penalty. `coef(penalty =)` gives the
#' exact coefficients at any penalty. Nothing is interpolated.
#'
#' @inheritParams dg_lm
#' @param family `"gaussian"`, `"binomial"`, `"multinomial"` or `"poisson"`. By default the first for numbers, the
#'   second for two classes and the third for more.
#' @param mixture \eqn{\alpha}, from 0 (ridge) to 1 (lasso).
#' @param penalty \eqn{\lambda}: one value, zero or more; or several to choose among. By default, glmnet's path.
#' @param criterion How cross-validation chooses among several penalties: `"1se"` takes the largest whose error is
#'   within a standard error of the least, and `"min"` the least. `"none"` gives the path alone.
#' @param folds Their number, or a number for each row that names its fold.
#' @param standardize Whether \eqn{s} is each column's standard deviation, with divisor \eqn{n}, or is 1.
#'   Coefficients are always in the data's units.
#' @param penalty_factor \eqn{f}, by column name or in order; 1 where a column is not named. 0 leaves a column
#'   unpenalised, and `Inf` leaves it out. The factors are rescaled to have a mean of 1.
#' @param n_penalties The most penalties on the default path, which ends early once the fit stops improving.
#' @param min_ratio Its least penalty, as a share of its largest. By default 1e-4, or 0.01 with more columns than rows.
#' @param tol The violation of the optimality conditions that is allowed, relative to the penalty.
#' @param max_iter The most steps or sweeps at one penalty.
#' @param task `"classification"` reads a response of numbers as classes.
#' @param seed For the folds. By default it is drawn from R's generator.
#' @return A [fit][dg_fit] with `coef`, `penalty`, `df` and `deviance` at the chosen penalty; `penalty_min` and
#'   `penalty_1se`; `path` and `coef_path`; and the chosen penalty as `sklearn_alpha`, `sklearn_l1_ratio` and
#'   `sklearn_c`.
#' @examplesIf dg_available()
#' fit <- dg_lasso(mpg ~ ., mtcars, seed = 1)
#' fit
#' plot(fit)
#' coef(fit, penalty = 1)
#' dg_elastic_net(Species ~ ., iris, mixture = 0, penalty = 0.05)
#' @export
dg_elastic_net <- function(formula, data, subset, weights, na.action, offset, family = NULL, mixture = 0.5,
                           penalty = NULL, criterion = "1se", folds = 10, standardize = TRUE, penalty_factor = NULL,
                           n_penalties = 100, min_ratio = NULL, tol = 1e-8, max_iter = 10000, task = NULL,
                           seed = NULL, ...) {
  fit_model("elastic_net", fit_call(), environment(), c(family_by_name(family), list(...)))
}

#' @rdname dg_elastic_net
#' @export
dg_lasso <- function(formula, data, subset, weights, na.action, offset, family = NULL, penalty = NULL,
                     criterion = "1se", folds = 10, standardize = TRUE, penalty_factor = NULL, n_penalties = 100,
                     min_ratio = NULL, tol = 1e-8, max_iter = 10000, task = NULL, seed = NULL, ...) {
  fit_model("lasso", fit_call(), environment(), c(family_by_name(family), list(...)))
}

# One of glm()'s families stands for its name, if it has the usual link.
family_by_name <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(NULL)
  usual <- c(gaussian = "identity", binomial = "logit", poisson = "log")[family$family]
  if (!is.na(usual) && family$link != usual) {
    fail("This model's ", family$family, " family has only the ", usual, " link.")
  }
  list(family = family$family)
}

#' @export
predict.dg_elastic_net <- function(object, newdata = NULL, type = NULL, path = FALSE, ...) {
  refuse_glmnet_penalty(...)
  check_path(path)
  if ("newx" %in% ...names()) fail("Give the rows to predict as `newdata`.")
  if (!path) return(predict.dg_fit(object, newdata, type, ...))
  engine_method(object, "predict_path", ..., type = type %||% "response", newdata = newdata)
}

#' @export
predict.dg_lasso <- predict.dg_elastic_net

# The penalty comes second, as it does for glmnet.
#' @exportS3Method stats::coef
coef.dg_elastic_net <- function(object, penalty = NULL, ...) {
  refuse_glmnet_penalty(...)
  coef.dg_ridge(object, ..., penalty = penalty)
}

#' @exportS3Method stats::coef
coef.dg_lasso <- coef.dg_elastic_net

refuse_glmnet_penalty <- function(...) {
  if (any(c("s", "lambda") %in% ...names())) fail("Give the penalty as `penalty`.")
}
