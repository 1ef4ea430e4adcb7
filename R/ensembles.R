#' Random forests and bagging
#'
#' The average of deep trees, each grown on a random sample of the rows. The defaults are those of ranger.
#'
#' Factors are split into subsets of their levels, and each split learns a side for missing values, so only
#' rows with a missing response are dropped. `predict()` uses every tree, even for a training row;
#' `dg_oob_predict()` uses only the trees that did not see it. `plot()` takes `which`: any of `"error"`,
#' `"importance"` and `"predictions"`.
#'
#' @inheritParams dg_lm
#' @param weights Each row's relative chance of being drawn. It is looked for in `data` first.
#' @param n_trees The number of trees.
#' @param mtry How many columns, drawn at random, each split chooses among. By default the square root of their
#'   number, rounded down. `"all"` gives bagging.
#' @param max_depth The greatest depth of a node. The root is at depth 0. By default there is no limit.
#' @param min_split The fewest rows in a node that is split. By default 2 for classification and 6 for
#'   regression.
#' @param min_bucket The fewest rows in a leaf.
#' @param replace Whether rows are drawn with replacement.
#' @param sample_fraction The size of each tree's sample, as a share of the rows. By default 1, or 0.632 without
#'   replacement.
#' @param importance `"permutation"` measures permutation importance as well as impurity importance.
#' @param class_weights Multiply the rows' weights by class: numbers named by class (others get 1) or in level
#'   order, or `"balanced"` for equal totals.
#' @param task `"classification"` reads a numeric response as labels.
#' @return A [fit][dg_fit] with `n_trees`, `mtry`, `oob_error` (mean squared error or error rate), `oob_errors`
#'   (after each tree), `oob_r_squared`, `importance` and `permutation_importance`. `dg_oob_predict()` gives one
#'   result for each training row, `NA` if every tree saw it.
#' @examplesIf dg_available()
#' fit <- dg_forest(Species ~ ., iris, importance = "permutation", seed = 1)
#' summary(fit)
#' table(iris$Species, dg_oob_predict(fit))
#' plot(fit)
#' @export
dg_forest <- function(formula, data, subset, weights, na.action, n_trees = 500, mtry = NULL, max_depth = NULL,
                      min_split = NULL, min_bucket = 1, replace = TRUE, sample_fraction = NULL,
                      importance = "impurity", task = NULL, seed = NULL, class_weights = NULL, ...) {
  fit_model("forest", fit_call(), environment(), list(...))
}

#' @rdname dg_forest
#' @param fit A fit from `dg_forest()`.
#' @param type `"response"` (a number or a label), `"class"` or `"prob"`.
#' @export
dg_oob_predict <- function(fit, type = "response") engine_method(fit, "oob_predict", type = type)

#' Gradient boosting and AdaBoost
#'
#' A sum of small trees, each fitted to the mistakes of those before it.
#'
#' Gradient boosting takes Newton steps on the squared loss for numbers, the logistic loss for two classes, and
#' the multinomial loss for more. Factors are split into subsets of their levels, and each split learns a side
#' for missing values. `predict()` takes `n_trees`, to use only the first rounds. `plot()` takes `which`: any of
#' `"error"`, `"importance"` and `"predictions"`.
#'
#' @inheritParams dg_lm
#' @inheritParams dg_forest
#' @param offset Added to each row's score: the response, its log under the poisson and gamma losses, or the
#'   log-odds of two classes. It can also be an `offset()` term in the formula.
#' @param algorithm `"gradient"`, or `"adaboost"` for Freund and Schapire's classifier (SAMME, with more than
#'   two classes).
#' @param n_trees The number of rounds. Under the multinomial loss, a round grows a tree for each class.
#' @param learning_rate The share of each tree's step that is taken. By default 0.1, or 1 for AdaBoost.
#' @param max_leaves The most leaves in a tree of gradient boosting, which makes the best splits first. By
#'   default 31, unless `max_depth` is given.
#' @param max_depth The greatest depth of a node; 1 gives stumps. AdaBoost's default is just enough to give each
#'   class a leaf.
#' @param min_bucket The fewest rows in a leaf. By default 10, or 1 for AdaBoost; fewer if there are under 40
#'   rows.
#' @param penalty Gradient boosting's ridge penalty on the values of the leaves. By default 1.
#' @param sample_fraction The share of the rows, drawn afresh in each round, that its trees are grown on.
#' @param patience Turns on early stopping: stop once this many rounds have not lowered the error on held-out
#'   rows, and keep the best round.
#' @param validation_fraction The share of the rows, or of each class, that early stopping holds out.
#' @param validation The rows that early stopping holds out, in place of a random share: `TRUE` or `FALSE` for
#'   each row of the data, or the name of such a column. It is looked for in `data` first.
#' @param loss For numbers: `"squared"` (the default), `"poisson"` for counts, `"gamma"` for positive amounts,
#'   `"quantile"` or `"huber"`.
#' @param quantile The quantile that the quantile loss predicts. By default the median, 0.5.
#' @param huber_delta The size of residual beyond which the Huber loss is linear. By default 1.345 robust standard
#'   deviations of the response.
#' @param column_fraction The share of the columns, drawn afresh for each split, that it chooses among. By
#'   default half, but at least 4 columns; or all of them with 10,000 training rows or more.
#' @param monotone 1 for a column with which the prediction may only rise, -1 only fall, or 0: by name (others
#'   get 0) or in column order. For two classes, the prediction is the probability of the second.
#' @return A [fit][dg_fit] with `n_trees` (the rounds kept), `loss`, `train_errors` and `validation_errors`
#'   (after each round) and `importance`.
#' @seealso [dg_staged_predict()]
#' @examplesIf dg_available()
#' ozone <- dg_boost(Ozone ~ ., airquality, n_trees = 1000, patience = 20, seed = 1)
#' ozone
#' plot(ozone)
#'
#' dg_boost(Ozone ~ Temp + Wind, airquality, loss = "gamma", monotone = c(Temp = 1, Wind = -1))
#'
#' species <- dg_boost(Species ~ ., iris, algorithm = "adaboost", n_trees = 20)
#' predict(species, iris[c(1, 51, 101), ], type = "prob")
#' @export
dg_boost <- function(formula, data, subset, weights, na.action, algorithm = "gradient", n_trees = 100,
                     learning_rate = NULL, max_leaves = NULL, max_depth = NULL, min_bucket = NULL, penalty = NULL,
                     sample_fraction = 1, patience = NULL, validation_fraction = 0.1, task = NULL, seed = NULL, offset,
                     validation = NULL, loss = NULL, quantile = NULL, huber_delta = NULL, class_weights = NULL,
                     column_fraction = NULL, monotone = NULL, ...) {
  if (!missing(validation)) {
    table <- if (!missing(data) && !is.data.frame(formula)) data else formula
    validation <- validation_marks(substitute(validation), validation, table, parent.frame())
  }
  fit_model("boost", fit_call(), environment(), list(...))
}

# `value` is forced only where `code` uses no column of the table.
validation_marks <- function(code, value, table, caller) {
  columns <- if (is.list(table)) names(table)
  marks <- if (any(all.vars(code) %in% columns)) eval(code, table, caller) else value
  if (is.character(marks) && length(marks) == 1L) {
    if (!marks %in% columns) fail("`validation` names the column `", marks, "`, which the data does not have.")
    marks <- table[[marks]]
  }
  if (is.logical(marks)) marks + 0 else marks
}

#' A boosting model after each round
#'
#' @inheritParams dg_fit
#' @param fit A fit from [dg_boost()].
#' @param n_trees The rounds to report. By default, all.
#' @param data Rows with the response; for a fit from `x` and `y`, `list(x, y)`. By default, the training rows.
#' @return `dg_staged_predict()` gives a column for each round, or for each round and class.
#'   `dg_staged_errors()` gives the error after each round, measured as `train_errors` is but for any `class_weights`.
#' @examplesIf dg_available()
#' fit <- dg_boost(mpg ~ ., mtcars[1:24, ])
#' dg_staged_predict(fit, mtcars[25:28, ], n_trees = c(1, 10, 100))
#' which.min(dg_staged_errors(fit, mtcars[25:32, ]))
#' @export
dg_staged_predict <- function(fit, newdata = NULL, type = "response", n_trees = NULL, offset = NULL) {
  engine_method(fit, "staged_predict", type = type, n_trees = n_trees, newdata = newdata, offset = offset)
}

#' @rdname dg_staged_predict
#' @export
dg_staged_errors <- function(fit, data = NULL, offset = NULL) {
  engine_method(fit, "staged_errors", data = data, offset = offset)
}
