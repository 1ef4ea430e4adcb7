#' Metrics
#'
#' How good predictions are, wherever they came from. Rows are paired by position, and labels are matched by
#' name. A row with a missing value is left out, with a warning.
#'
#' `dg_r_squared()` is one minus the mean squared error over the truth's variance, not a squared correlation.
#' `dg_log_loss()` counts a probability of 0 as `.Machine$double.eps`. Of more than two classes, precision,
#' recall, F1 and AUC are plain means over the classes, each against the rest, unless `positive` is given.
#'
#' @param truth The true responses.
#' @param predicted The predicted numbers or classes.
#' @param scores Probabilities, or for the ROC curve any scores: a column for each class, or one for the
#'   positive class of two.
#' @param positive The positive class. Of two it is by default the second, as in [glm()].
#' @param weights A weight for each row.
#' @return A number. `dg_confusion_matrix()` gives a table with a row for each true class, and `dg_roc()` a
#'   list with `table` and `auc`, which can be plotted.
#' @examples
#' fit <- dg_lda(Species ~ Sepal.Width + Sepal.Length, iris)
#' dg_confusion_matrix(iris$Species, predict(fit))
#' dg_recall(iris$Species, predict(fit), positive = "virginica")
#' plot(dg_roc(iris$Species, predict(fit, type = "prob"), positive = "virginica"))
#' dg_rmse(cars$dist, predict(dg_lm(dist ~ speed, cars)))
#' @name dg_metrics
NULL

#' @rdname dg_metrics
#' @export
dg_mse <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_numbers", truth, weights, predicted = engine_rows(predicted), metric = "mse")
}

#' @rdname dg_metrics
#' @export
dg_rmse <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_numbers", truth, weights, predicted = engine_rows(predicted), metric = "rmse")
}

#' @rdname dg_metrics
#' @export
dg_mae <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_numbers", truth, weights, predicted = engine_rows(predicted), metric = "mae")
}

#' @rdname dg_metrics
#' @export
dg_r_squared <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_numbers", truth, weights, predicted = engine_rows(predicted), metric = "r_squared")
}

#' @rdname dg_metrics
#' @export
dg_error_rate <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_labels", truth, weights, predicted = engine_rows(predicted), metric = "error_rate")
}

#' @rdname dg_metrics
#' @export
dg_accuracy <- function(truth, predicted, weights = NULL) {
  compare_vectors("of_labels", truth, weights, predicted = engine_rows(predicted), metric = "accuracy")
}

#' @rdname dg_metrics
#' @export
dg_precision <- function(truth, predicted, positive = NULL, weights = NULL) {
  compare_vectors("of_labels", truth, weights, positive, predicted = engine_rows(predicted), metric = "precision")
}

#' @rdname dg_metrics
#' @export
dg_recall <- function(truth, predicted, positive = NULL, weights = NULL) {
  compare_vectors("of_labels", truth, weights, positive, predicted = engine_rows(predicted), metric = "recall")
}

#' @rdname dg_metrics
#' @export
dg_f1 <- function(truth, predicted, positive = NULL, weights = NULL) {
  compare_vectors("of_labels", truth, weights, positive, predicted = engine_rows(predicted), metric = "f1")
}

#' @rdname dg_metrics
#' @export
dg_confusion_matrix <- function(truth, predicted, weights = NULL) {
  counts <- compare_vectors("confusion_matrix", truth, weights, predicted = engine_rows(predicted))
  names(dimnames(counts)) <- c("truth", "predicted")
  as.table(counts)
}

#' @rdname dg_metrics
#' @export
dg_log_loss <- function(truth, scores, positive = NULL, weights = NULL) {
  compare_vectors("of_scores", truth, weights, positive, scores = engine_scores(scores), metric = "log_loss")
}

#' @rdname dg_metrics
#' @export
dg_auc <- function(truth, scores, positive = NULL, weights = NULL) {
  compare_vectors("of_scores", truth, weights, positive, scores = engine_scores(scores), metric = "auc")
}

#' @rdname dg_metrics
#' @export
dg_roc <- function(truth, scores, positive = NULL, weights = NULL) {
  new_assessment(compare_vectors("roc", truth, weights, positive, scores = engine_scores(scores)))
}

# The vectors in `...` are already as the engine takes them.
compare_vectors <- function(how, truth, weights, positive = NULL, ...) {
  options <- list(truth = engine_rows(truth), weights = engine_rows(weights), ...)
  options$positive <- as_label(positive)
  run_engine(paste0("selection.pairs.", how), options)
}

engine_scores <- function(scores) {
  if (is.null(colnames(scores))) return(engine_rows(scores))
  lapply(as.data.frame(scores), engine_rows)
}
