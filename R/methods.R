#' What every fit can do
#'
#' A fit is a plain list. It survives [saveRDS()], a restart of R and a parallel worker.
#'
#' `fit$NAME` gives what `fit.NAME` gives in Python; each model's page lists its own. Every fit has `nobs`,
#' `options` (all that it was made with) and `seed`. A component that only R's own fit has, such as rpart's
#' `cptable`, is an error that names diglot's. [update()] works as it does for [lm()].
#'
#' `plot()` of any of diglot's objects takes `main`, `xlab`, `ylab`, `xlim` and `ylim`; `col`, `lty`, `lwd`, `pch`
#' and `cex`, with one value or one for each class or curve; and `add = TRUE`, to draw on the last plot.
#'
#' An argument that a method does not use is an error.
#'
#' @param object,x A fit.
#' @param newdata The rows to predict. Columns are matched by name. By default, the training rows.
#' @param type `"response"` (a number or a label), `"class"`, `"prob"` (a column for each class) or
#'   `"decision"`.
#' @param offset The new rows' offset, for a model that was given one outside its data.
#' @param data Rows to use in place of the training rows, which a fit from [dg_load()] does not hold. For a
#'   fit from `x` and `y`, `list(x, y)`.
#' @param digits The significant digits to print. By default about 4.
#' @param name An attribute of the fit.
#' @param ... Options of the model's own. To predict by least expected loss, a classifier takes `loss`, the
#'   matrix of costs of predicting each class (columns) when each is true (rows), and `reject`: a row whose
#'   least expected loss is above it gets `NA`. With `new_levels = "missing"`, any model treats a level that training
#'   did not have as a missing value; with `"error"`, any model refuses it.
#' @return `predict()` gives one result for each row, `NA` where a needed value is missing. `summary()` gives
#'   a list of the numbers that it prints.
#' @examplesIf dg_available()
#' fit <- dg_lm(mpg ~ wt, mtcars)
#' predict(fit, data.frame(wt = c(2, NA, 4)))
#' fit$r_squared
#' @name dg_fit
NULL

#' @rdname dg_fit
#' @export
predict.dg_fit <- function(object, newdata = NULL, type = NULL, offset = NULL, ...) {
  if ("data" %in% ...names()) fail("Give the rows to predict as `newdata`.")
  call_method(object, "predict", c(given_options(type = type, newdata = newdata, offset = offset), list(...)))
}

#' @rdname dg_fit
#' @export
print.dg_fit <- function(x, digits = NULL, ...) {
  refuse_dots(..., .allowed = print_arguments)
  print_text(description(x, digits))
  invisible(x)
}

description <- function(fit, digits) {
  if (!is.null(digits) && !(is.numeric(digits) && isTRUE(digits %in% 1:22))) fail("`digits` must be from 1 to 22.")
  ask_about(fit, "describe", digits = if (!is.null(digits)) as.integer(digits))
}

#' @rdname dg_fit
#' @export
summary.dg_fit <- function(object, ...) call_method(object, "summary", with_clusters(object, ...))

#' @rdname dg_fit
#' @export
plot.dg_fit <- function(x, data = NULL, ...) {
  given <- engine_names(given_options(...))
  graphical <- names(given) %in% names(formals(draw_figure))[-1L]
  figure <- call_method(x, "figure", c(list(data = data), given[!graphical]))
  figure <- with_row_labels(figure, if (is.null(data)) x[["na.action"]])
  do.call(draw_figure, c(list(figure), given[graphical]), quote = TRUE)
  invisible(x)
}

# Text that labels rows becomes their names; or, if they have none, their numbers before any were `dropped`.
with_row_labels <- function(figure, dropped) {
  labelled <- function(layer) {
    if (is.null(layer[["rows"]])) return(layer)
    rows <- layer$rows[!is.na(layer$rows)] + 1
    replace(layer, "text", list(names(rows) %||% setdiff(seq_len(max(rows) + length(dropped)), dropped)[rows]))
  }
  figure$panels <- lapply(figure$panels, function(panel) replace(panel, "layers", list(lapply(panel$layers, labelled))))
  figure
}

#' @exportS3Method stats::fitted
fitted.dg_fit <- function(object, data = NULL, ...) {
  refuse_dots(...)
  if (is.list(data) && is.null(names(data)) && length(data) == 2L) data <- data[[1L]] # the predictors of a pair
  stats::predict(object, data, type = "response")
}

#' @exportS3Method stats::coef
coef.dg_fit <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  estimates <- .subset2(object, "coefficients") %||% engine_attribute(object, "coef")
  if (complete || !anyNA(estimates)) return(estimates)
  if (is.matrix(estimates)) estimates[, !is.na(estimates[1L, ]), drop = FALSE] else estimates[!is.na(estimates)]
}

#' @exportS3Method stats::nobs
nobs.dg_fit <- function(object, ...) {
  refuse_dots(..., .allowed = "use.fallback") # from step() and drop1()
  engine_attribute(object, "nobs")
}

#' @exportS3Method stats::weights
weights.dg_fit <- function(object, type = "prior", ...) {
  refuse_dots(...)
  if (!identical(completed_choice(type, "prior"), "prior")) fail("This model has only \"prior\" weights.")
  kept <- training_extra(object, stats::model.weights, "weights")
  if (!is.null(kept)) stats::napredict(object[["na.action"]], kept)
}
