#' Cross-validation
#'
#' `dg_cv()` estimates how well a fit predicts new rows, by refitting it without each fold in turn. Transforms,
#' levels and scaling are learned inside each fold. `dg_score()` scores the fit itself, such as on test rows.
#'
#' The score is the mean of the folds' scores, each weighted by its rows, as in `glmnet::cv.glmnet()`.
#'
#' @param fit A [fit][dg_fit].
#' @param folds Their number, `"loo"` to leave out one row at a time, or the fold of each row.
#' @param metric The name of one of the [metrics][dg_metrics], such as `"rmse"`; what [dg_metric()] makes of a
#'   function; or several of those. A bare function of the truth and the predictions is a loss. By default
#'   `"mse"` or `"error_rate"`.
#' @param data Rows to use in place of the training rows: a data frame, or `list(x, y)`.
#' @param stratify Whether every fold has the same mix of responses. By default only a classifier's do.
#' @param groups A label for each row, or the name of a column of them, in the data that [update()] would find.
#'   A group is never split.
#' @param positive The class that a metric such as `"recall"` or `"pr_auc"` is about. By default the
#'   second of two, or the mean over more.
#' @param seed One seed gives the same rows in R and in Python. By default it is drawn from R's generator.
#' @param weights,offset Values for the rows of `data`, or names of its columns. By default any columns that the
#'   fit took them from.
#' @return `dg_cv()` gives a list, which can be plotted, of `score`, `std.error`, `table` (every metric),
#'   `by.fold`, `predictions` (each row's, when it was held out), `folds` and `seed`. `dg_score()` gives a
#'   number for each metric.
#' @examplesIf dg_available()
#' fit <- dg_lm(mpg ~ poly(hp, 2) + wt, mtcars)
#' dg_cv(fit, folds = 5, metric = c("rmse", "mae"), seed = 1)
#' dg_cv(dg_lda(Species ~ ., iris), folds = "loo")
#' @export
dg_cv <- function(fit, folds = 10, metric = NULL, data = NULL, stratify = NULL, groups = NULL,
                  positive = NULL, seed = NULL) {
  assess("cv", environment(), parent.frame())
}

#' @rdname dg_cv
#' @export
dg_score <- function(fit, data = NULL, metric = NULL, positive = NULL, weights = NULL, offset = NULL) {
  require_fit(fit)
  if (is.null(data) && !is.null(weights %||% offset)) {
    fail("`weights` and `offset` go with `data`. The training rows have their own.")
  }
  column <- function(given) if (is_name(given)) column_named(given, data) else given
  source <- if (is.null(data)) training_rows(fit) else given_rows(fit, data, column(offset), response = TRUE)
  if (is.null(source$rows)) fail("This fit does not hold its training rows, so pass `data`.")
  run_engine("score", list(
    fit = to_engine(fit), rows = source$rows, metric = engine_metrics(metric),
    positive = as_label(positive), training = is.null(data),
    weights = as_engine_amounts(column(weights), "weights", source$names)
  ))
}

#' Tune a model's options
#'
#' Cross-validates every candidate in `grid` on the same folds, and refits the chosen one to all the rows.
#'
#' @inheritParams dg_cv
#' @param grid A named list of options and the values to try, in every combination; or a data frame with a
#'   row for each candidate.
#' @param rule `"best"` takes the best score of the first metric, and `"1se"` the simplest candidate within
#'   one standard error of it.
#' @return A list, which can be plotted, of `fit`, `best` (its options), `score`, `std.error`, `table`, `folds`
#'   and `seed`.
#' @examplesIf dg_available()
#' tuned <- dg_tune(dg_knn(Species ~ ., iris), list(k = 1:15), rule = "1se", seed = 1)
#' tuned$best
#' plot(tuned)
#' predict(tuned$fit, iris[c(1, 51, 101), ])
#' @export
dg_tune <- function(fit, grid, folds = 10, metric = NULL, rule = "best", data = NULL, stratify = NULL,
                    groups = NULL, positive = NULL, seed = NULL) {
  tuned <- assess("tune", environment(), parent.frame())
  tuned$best <- lapply(tuned$best, function(value) if (is.list(value)) c(integer(), unlist(value)) else value)
  call <- fit[["call"]]
  if (!is.null(call)) {
    call[names(tuned$best)] <- tuned$best
    given <- substitute(data)
    if (!is.null(data)) call[c("data", "subset")] <- list(given, NULL)
    if (!is.null(data) && !is.data.frame(data) && !is.null(fit[["origin"]])) {
      call[c("formula", "data")] <- list(call("[[", given, 1L), call("[[", given, 2L))
    }
    # do.call() puts the data itself in the call, where it would be stored with all its columns.
    if (is_inlined(given)) call <- if (!is.null(tuned$inputs)) stored_call(call, tuned$inputs)
    tuned$fit[["call"]] <- call
  }
  tuned$inputs <- NULL
  tuned
}

#' Learning and validation curves
#'
#' Training and held-out scores, as the training rows grow in number or as one option varies.
#'
#' @inheritParams dg_cv
#' @param sizes Up to 1, shares of the rows that a fold can train on; above 1, numbers of rows.
#' @param grid A list of one option and its values.
#' @return A list, which can be plotted, of `table` and `seed`.
#' @examplesIf dg_available()
#' plot(dg_learning_curve(dg_lda(Species ~ ., iris), seed = 1))
#' plot(dg_validation_curve(dg_knn(Species ~ ., iris), list(k = c(1, 5, 15, 45)), seed = 1))
#' @export
dg_learning_curve <- function(fit, sizes = c(0.2, 0.4, 0.6, 0.8, 1), folds = 10, metric = NULL, data = NULL,
                              stratify = NULL, groups = NULL, positive = NULL, seed = NULL) {
  assess("learning_curve", environment(), parent.frame())
}

#' @rdname dg_learning_curve
#' @export
dg_validation_curve <- function(fit, grid, folds = 10, metric = NULL, data = NULL, stratify = NULL,
                                groups = NULL, positive = NULL, seed = NULL) {
  assess("validation_curve", environment(), parent.frame())
}

#' Bias and variance
#'
#' Splits the error into bias and variance, from each row's predictions by the bootstrap fits that did not see
#' it. For a classifier, bias is the error of the commonest prediction, and variance is departure from that.
#'
#' @inheritParams dg_cv
#' @param grid As for [dg_tune()], to see how the parts trade off.
#' @param resamples The number of bootstrap fits.
#' @param truth In a simulation, each row's response without its noise, or the name of a column of them.
#'   Without it, bias and noise cannot be told apart.
#' @return A list, which can be plotted, of `table` and `seed`.
#' @examplesIf dg_available()
#' plot(dg_bias_variance(dg_knn(dist ~ speed, cars), list(k = c(1, 3, 9, 27)), seed = 1))
#' @export
dg_bias_variance <- function(fit, grid = NULL, resamples = 100, truth = NULL, data = NULL, seed = NULL) {
  assess("bias_variance", environment(), parent.frame())
}

#' Split rows for training and testing
#'
#' @inheritParams dg_cv
#' @param data A data frame, a matrix, a vector, or a list of them such as `list(x, y)`.
#' @param test The share of the rows, or of the groups, to test on.
#' @param stratify A value for each row, or the name of a column, whose mix both parts keep.
#' @return A list of `train` and `test`, each in its original order, and `seed`.
#' @examplesIf dg_available()
#' parts <- dg_split(iris, stratify = "Species", seed = 1)
#' dg_score(dg_lda(Species ~ ., parts$train), parts$test)
#' @export
dg_split <- function(data, test = 0.25, stratify = NULL, groups = NULL, seed = NULL) {
  if (is_dataset(data)) refuse_dataset()
  several <- is.list(data) && !is.data.frame(data)
  tables <- if (several) data else list(data)
  rows <- unique(vapply(tables, NROW, 1))
  if (length(rows) != 1L) fail("The parts of `data` must all have the same number of rows.")
  named <- if (several && !is.data.frame(data[[1L]])) data else tables[[1L]]
  check_same_order(stats::setNames(tables, paste0("data[[", seq_along(tables), "]]")))
  labels <- Find(Negate(is.null), lapply(tables, row_labels))
  values <- function(given, name) {
    as_engine_column(if (is_name(given)) column_named(given, named) else given, name, labels, ids = TRUE)
  }
  found <- run_engine("split_rows", list(
    rows = rows, test = to_engine(test), stratify = values(stratify, "stratify"), groups = values(groups, "groups"),
    seed = seed_or_drawn(seed)
  ))
  part <- function(rows) if (several) lapply(data, take_rows, rows) else take_rows(data, rows)
  list(train = part(found$train), test = part(found$test), seed = found$seed)
}

#' @export
plot.dg_assessment <- function(x, ...) {
  draw_figure(attr(x, "figure"), ...)
  invisible(x)
}

#' @export
summary.dg_assessment <- function(object, ...) {
  refuse_dots(...)
  object
}

#' @export
predict.dg_assessment <- function(object, ...) stats::predict(tuned_fit(object), ...)

#' @exportS3Method stats::coef
coef.dg_assessment <- function(object, ...) stats::coef(tuned_fit(object), ...)

#' @exportS3Method stats::fitted
fitted.dg_assessment <- function(object, ...) stats::fitted(tuned_fit(object), ...)

#' @exportS3Method stats::residuals
residuals.dg_assessment <- function(object, ...) stats::residuals(tuned_fit(object), ...)

tuned_fit <- function(object) object[["fit"]] %||% fail("This needs a fit, which only the result of dg_tune() holds.")

# Our names for what e1071's tune(), caret's train(), boot's cv.glm() and pdp's partial() give.
foreign_results <- c(
  best.model = "fit", best.parameters = "best", best.performance = "score", performances = "table",
  finalModel = "fit", bestTune = "best", results = "table", resample = "by.fold", delta = "score", yhat = "table"
)

#' @export
`$.dg_assessment` <- function(x, name) x[[name, exact = FALSE]]

# As for a fit, Python's spelling works too.
#' @export
`[[.dg_assessment` <- function(x, i, exact = TRUE) {
  if (!is_name(i)) return(.subset2(x, i))
  ours <- foreign_results[i]
  if (ours %in% names(x)) fail("This result has no `", i, "`. Use `", ours, "`.")
  .subset2(x, chartr("_", ".", i), exact = exact)
}
