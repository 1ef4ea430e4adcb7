#' What every fit can do
#'
#' A fit is a plain list. It survives [saveRDS()], a restart of R and a parallel worker.
#'
#' `fit$NAME` gives what `fit.NAME` gives in Python; each model's page lists its own. Every fit has `nobs`,
#' `options` (all that it was made with) and `seed`. [update()] works as it does for [lm()].
#'
#' @param object,x A fit.
#' @param newdata The rows to predict. Columns are matched by name. By default, the training rows.
#' @param type `"response"` (a number or a label), `"class"`, `"prob"` (a column for each class) or
#'   `"decision"`.
#' @param offset The new rows' offset, for a model that was given one outside its data.
#' @param data Rows to use in place of the training rows, which a fit from [dg_load()] does not hold. For a
#'   fit from `x` and `y`, `list(x, y)`.
#' @param main,xlab,ylab A title and axis labels, in place of the plot's own.
#' @param name An attribute of the fit.
#' @param ... Options of the model's own. To predict by least expected loss, a classifier takes `loss`, the
#'   matrix of costs of predicting each class (columns) when each is true (rows), and `reject`: a row whose
#'   least expected loss is above it gets `NA`.
#' @return `predict()` gives one result for each row, `NA` where a needed value is missing. `summary()` gives
#'   a list of the numbers that it prints.
#' @examples
#' fit <- dg_lm(mpg ~ wt, mtcars)
#' predict(fit, data.frame(wt = c(2, NA, 4)))
#' fit$r_squared
#' @name dg_fit
NULL

#' @rdname dg_fit
#' @export
predict.dg_fit <- function(object, newdata = NULL, type = NULL, offset = NULL, ...) {
  if ("data" %in% ...names()) fail("Give the rows to predict as `newdata`.")
  engine_method(object, "predict", type = type, ..., newdata = newdata, offset = offset)
}

#' @rdname dg_fit
#' @export
print.dg_fit <- function(x, ...) {
  print_text(ask_about(x, "describe"))
  invisible(x)
}

#' @rdname dg_fit
#' @export
summary.dg_fit <- function(object, ...) from_engine(ask_about(object, "summarise"))

#' @rdname dg_fit
#' @export
plot.dg_fit <- function(x, data = NULL, ..., main = NULL, xlab = NULL, ylab = NULL) {
  options <- list(...)
  if (inherits(x, c("dg_lm", "dg_glm"))) {
    if (is.numeric(data) && is.null(dim(data))) { # panels by number, in the place that plot.lm has them
      options$which <- data
      data <- NULL
    }
    if (is.numeric(options[["which"]])) options$which <- numbered_panels(options$which)
  }
  figure <- do.call(engine_method, c(list(x, "figure", data = data), options), quote = TRUE)
  labels <- Filter(length, list(title = main, x_label = xlab, y_label = ylab))
  figure$panels <- lapply(figure$panels, utils::modifyList, labels)
  draw_figure(figure)
  invisible(x)
}

#' @rdname dg_fit
#' @export
`$.dg_fit` <- function(x, name) {
  if (name %in% c(names(x), absent_parts)) return(x[[name]])
  switch(name,
    coefficients = engine_attribute(x, "coef", exposed_only = TRUE),
    fitted.values = stats::fitted(x),
    residuals = stats::residuals(x),
    weights = stats::weights(x),
    engine_attribute(x, chartr(".", "_", name), exposed_only = TRUE)
  )
}

# What R's own functions look for in any fit. Their absence needs no word from the engine.
absent_parts <- c("call", "terms", "model", "na.action", "xlevels", "contrasts", "formula", "x", "y")

#' @exportS3Method utils::.DollarNames
.DollarNames.dg_fit <- function(x, pattern = "") { # nolint: object_name_linter.
  grep(pattern, c(unlist(engine_attribute(x, "exposed")), "nobs", "options", "seed", "call"), value = TRUE)
}

#' @exportS3Method stats::getCall
getCall.dg_fit <- function(x, ...) {
  x[["call"]] %||% fail("This fit came from a file or from tuning, so it has no call to update. Fit the model afresh.")
}

#' @exportS3Method stats::fitted
fitted.dg_fit <- function(object, ...) stats::predict(object, type = "response")

#' @exportS3Method stats::coef
coef.dg_fit <- function(object, ...) engine_attribute(object, "coef")

#' @exportS3Method stats::nobs
nobs.dg_fit <- function(object, ...) engine_attribute(object, "nobs")

#' @exportS3Method stats::weights
weights.dg_fit <- function(object, ...) {
  dropped <- object[["na.action"]]
  given <- object[["given"]]$weights
  kept <- object[["model"]][["(weights)"]] %||% if (length(dropped)) given[-dropped] else given
  if (!is.null(kept)) stats::napredict(dropped, kept)
}

#' @exportS3Method stats::formula
formula.dg_fit <- function(x, ...) {
  if (is.null(x[["terms"]])) fail("This fit has no R formula: it was made from a matrix, or came from a file.")
  stats::formula(x[["terms"]])
}
