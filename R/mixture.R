#' Gaussian mixtures
#'
#' A mixture of Gaussians, fitted by EM in the 14 covariance models of mclust. The model and the number of components
#' are chosen by BIC unless they are given. As in [BIC()], lower is better.
#'
#' `predict()` takes `type`: `"class"`, `"prob"`, `"density"` or `"log_density"`. `plot()` takes `which`: `"clusters"`,
#' with one or two `features`; or `"bic"`. [dg_sample()] draws rows.
#'
#' @inheritParams dg_pca
#' @param weights How many copies of its row each counts as.
#' @param k The number of components, or several to choose among. By default 1 to 9.
#' @param covariance A model, or several to choose among. By default all 14. The letters say whether the components'
#'   volume, shape and orientation are Equal, Vary, or are the Identity: `"EII"`, `"VII"`, `"EEI"`, `"VEI"`, `"EVI"`,
#'   `"VVI"`, `"EEE"`, `"VEE"`, `"EVE"`, `"VVE"`, `"EEV"`, `"VEV"`, `"EVV"`, `"VVV"`. One column has `"E"` and `"V"`.
#' @param start A label for each row, whose groups are the only start. Components keep the labels' order.
#' @param n_starts How many starts, from k-means, each of the leading models gets.
#' @param max_iter The most iterations of EM from one start.
#' @param tol EM stops when an iteration adds at most this to the log-likelihood, for each row.
#' @param seed Fixes the starts. By default one is drawn from R's generator.
#' @return A [fit][dg_fit] with `k`, `covariance`, `proportions`, `means` (a row for each component), `covariances`,
#'   `cluster`, `log_lik`, `aic`, `bic`, `bic_table`, `history`, `iterations` and `converged`.
#' @examplesIf dg_available()
#' fit <- dg_mixture(faithful, seed = 1)
#' summary(fit)
#' head(predict(fit, type = "prob"))
#' plot(fit, which = "bic")
#' @export
dg_mixture <- function(formula, data, subset, weights, na.action, k = NULL, covariance = NULL, start = NULL,
                       n_starts = 10, max_iter = 5000, tol = 1e-10, seed = NULL, ...) {
  call <- fit_call()
  rows <- if (!missing(data)) data else if (!missing(formula)) formula
  refuse_distances(rows)
  fit_model("mixture", call, environment(), c(given_options(start = label_per_row(start, "start", rows)), list(...)))
}

# BIC() counts the rows by their weights, as the fit's own choice did.
#' @export
logLik.dg_mixture <- function(object, ...) {
  refuse_dots(...)
  structure(NextMethod(), nobs = engine_attribute(object, "weight"))
}

# An option with a label for each of `rows`, for the engine. Any other value passes as it is.
label_per_row <- function(labels, name, rows) {
  if (is.null(labels) || !is.atomic(labels)) return(labels)
  if (!is_dataset(rows)) check_row_order(labels, name, row_labels(rows))
  if (is.character(labels) || is.logical(labels)) factor(labels) else unname(labels)
}
