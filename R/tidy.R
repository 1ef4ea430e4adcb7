#' A fit as tidy tables
#'
#' Methods for `tidy()`, `glance()` and `augment()` from the generics package, which broom and tidymodels
#' re-export. The columns have broom's names.
#'
#' `tidy()` has a row for each term: its coefficient, with a test where the model has one; its importance in a
#' tree or an ensemble; its distribution in each class for [dg_lda()], [dg_qda()] and [dg_naive_bayes()]; or
#' its bandwidth. [dg_knn()], [dg_mlp()] and a kernel [dg_svm()] have no such table.
#'
#' `glance()` has one row of statistics of the whole fit.
#'
#' `augment()` adds to each row `.fitted`, a regression's `.resid`, and a classifier's `.pred_` and then each
#' class. The training rows of [dg_lm()] and [dg_glm()] also get `.hat`, `.sigma`, `.cooksd` and `.std.resid`.
#'
#' @param x A fit.
#' @param conf.int Whether to add the ends of each coefficient's interval, from [confint()].
#' @param conf.level The level of the intervals.
#' @param exponentiate Whether to give exp of the estimates and intervals, such as odds ratios.
#' @param data The training data, to keep all its columns. By default, the model frame.
#' @param newdata Other rows to predict.
#' @param type.predict For [dg_glm()], `"link"` or `"response"`.
#' @param type.residuals For [dg_glm()], `"deviance"` or `"pearson"`.
#' @param ... For `augment()`, options of `predict()`: `se_fit` adds `.se.fit`, and `interval` adds `.lower`
#'   and `.upper`. For `tidy()` of [dg_lm()] and [dg_glm()], `type` and `cluster`, for robust errors.
#' @return A tibble; or a data frame, if tibble is not installed.
#' @examplesIf dg_available() && requireNamespace("generics", quietly = TRUE)
#' fit <- dg_lm(mpg ~ wt + hp, mtcars)
#' generics::tidy(fit, conf.int = TRUE)
#' generics::glance(fit)
#' generics::augment(fit, interval = "confidence")
#' @name dg_tidiers
NULL

# nolint start: object_name_linter. The generics are not imported, so lintr does not know these for methods.

#' @rdname dg_tidiers
#' @exportS3Method generics::tidy
tidy.dg_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...) {
  if (is.character(conf.int)) fail("Give each option by its name, as in `matrix = \"", conf.int[1L], "\"`.")
  wanted <- c(if (conf.int) list(conf_int = TRUE, conf_level = conf.level), if (exponentiate) list(exponentiate = TRUE))
  as_tidy(call_method(x, "tidy", c(wanted, with_clusters(x, ...))))
}

#' @rdname dg_tidiers
#' @exportS3Method generics::glance
glance.dg_fit <- function(x, ...) as_tidy(engine_method(x, "glance", ...))

#' @rdname dg_tidiers
#' @exportS3Method generics::augment
augment.dg_fit <- function(x, data = NULL, newdata = NULL, type.predict = NULL, type.residuals = NULL,
                           conf.level = NULL, ...) {
  options <- c(engine_names(list(...)), type = type.predict, residuals = type.residuals, level = conf.level)
  offset <- options$offset
  options$offset <- NULL
  added <- function(fit, ...) engine_method(fit, "augment", options = if (length(options)) options, ...)
  if (!is.null(newdata)) {
    columns <- added(x, newdata = newdata, offset = offset)
    means <- if (identical(options$type, "link")) NULL else columns$.fitted
    columns$.resid <- new_residuals(x, newdata, means)
    return(joined(newdata, columns))
  }
  dropped <- x[["na.action"]]
  x <- without_padding(x)
  own <- x[["model"]] %||% if (!is.null(x[["given"]])) given_table(x[["given"]])
  columns <- added(x, training = TRUE, data = if (is.null(own)) data) # a fit from a file holds no rows
  data <- shown_columns(data %||% own)
  places <- training_places(data, columns, dropped)
  if (inherits(dropped, "exclude")) {
    joined(data, columns[match(seq_len(nrow(data)), places), , drop = FALSE])
  } else {
    joined(data[places, , drop = FALSE], columns)
  }
}

# nolint end

# Where in `data` each row of `columns` belongs. The rows left out may be those of a `subset`, known only by name.
training_places <- function(data, columns, dropped) {
  if (nrow(data) %in% (nrow(columns) + c(0L, length(dropped)))) {
    places <- setdiff(seq_len(nrow(data)), if (nrow(data) > nrow(columns)) dropped)
    if (.row_names_info(columns) > 0L) check_row_order(data[places, 0L], "data", row.names(columns))
    return(places)
  }
  places <- match(row.names(columns), row.names(data))
  if (.row_names_info(columns) < 0L || anyNA(places)) {
    fail("`data` does not hold the rows that the model was fitted to. Pass other rows as `newdata`.")
  }
  places
}

# As in broom, new rows get residuals if they hold the response, unless the model is a glm.
new_residuals <- function(fit, newdata, fitted) UseMethod("new_residuals")

#' @export
new_residuals.dg_glm <- function(fit, newdata, fitted) NULL

#' @export
new_residuals.dg_fit <- function(fit, newdata, fitted) {
  terms <- fit[["terms"]]
  if (is.null(terms) || !attr(terms, "response") || !is.numeric(fitted)) return(NULL)
  response <- attr(terms, "predvars")[[2L]]
  classes <- engine_attribute(fit, "schema")$target$classes
  if (!all(all.vars(response) %in% names(newdata)) || !is.null(classes)) return(NULL)
  as.vector(eval(response, newdata, environment(terms))) - fitted
}

given_table <- function(given) {
  table <- if (is_sparse(given$x)) shown_columns(given$x) else data.frame(given$x)
  if (is.null(given$y)) table else data.frame(table, y = given$y)
}

# A sparse matrix gives only its rows' names: as a data frame it might not fit in memory.
shown_columns <- function(data) {
  if (is_from_matrix_package(data)) data <- from_matrix_package(data)
  as_table(if (is_sparse(data)) matrix(0, nrow(data), 0L, dimnames = list(rownames(data), NULL)) else data)
}

joined <- function(data, columns) {
  data <- shown_columns(data)
  attr(data, "terms") <- attr(data, "na.action") <- NULL
  named <- !identical(row.names(data), as.character(seq_len(nrow(data))))
  data[names(columns)] <- columns
  if (named) data <- cbind(.rownames = row.names(data), data)
  as_tidy(`row.names<-`(data, NULL))
}

as_tidy <- function(table) if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(table) else table
