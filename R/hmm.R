#' Hidden Markov models
#'
#' `dg_hmm()` fits a hidden Markov model by Baum-Welch. Rows are steps in time, and a missing value keeps its place.
#' States are numbered in the order of their means, unless `start` or `known` numbers or names them.
#'
#' `predict()` takes `type`: `"state"`, the Viterbi path; `"prob"`, each state's probability given the whole sequence;
#' or `"filtered"`, given the sequence so far. It takes `known` and `sequence` too. `plot()` takes `which`: `"states"`,
#' with a `feature`; or `"transitions"`. [dg_sample()] draws `n` steps of each of some `sequences`.
#'
#' @inheritParams dg_pca
#' @param formula A vector, a data frame or a matrix; or a formula with no response, such as `~ log(a) + b`.
#' @param sequence The id of each row's sequence, or a column of them. By default there is one.
#' @param states The number of hidden states. By default as many as `start` or `known` has, or else 2.
#' @param family What a state emits: `"gaussian"`, with a full covariance; `"poisson"`; or `"categorical"`. By default
#'   `"categorical"` for labels and `"gaussian"` for numbers.
#' @param start The only start. A state for each row; or a model from `dg_hmm()` or [dg_hidden_markov()]; or a list of
#'   the latter's arguments.
#' @param known The state of each row where it is known, and `NA` elsewhere: numbers from 1, or names.
#' @param n_starts How many seeded starts to try.
#' @param max_iter The most iterations from one start. With 0, the fit has the parameters of `start`.
#' @param tol Baum-Welch stops when an iteration adds at most this to the log-likelihood, for each observation.
#' @param seed Fixes the starts. By default one is drawn from R's generator.
#' @param fit A model from `dg_hmm()` or [dg_hidden_markov()].
#' @param newdata The observations. By default, a fit's training rows.
#' @param steps How many steps past each sequence's end to forecast.
#' @return A [fit][dg_fit] with `states`, `initial`, `transitions`; `means`, `sds` and `covariances`, or `rates`, or
#'   `probabilities`; `log_lik`, `aic`, `bic`, `history`, `iterations` and `converged`.
#'
#'   `dg_viterbi()` gives the most probable path of states, and `dg_log_likelihood()` the log of the probability of
#'   the observations. `dg_forecast()` gives each state's probability at each step ahead, and what to expect there.
#' @examplesIf dg_available()
#' fit <- dg_hmm(~waiting, faithful, states = 2, seed = 1)
#' fit
#' table(dg_viterbi(fit))
#' dg_forecast(fit, steps = 3)
#' plot(fit)
#' @export
dg_hmm <- function(formula, data, subset, sequence = NULL, states = NULL, family = NULL, start = NULL, known = NULL,
                   n_starts = 10, max_iter = 5000, tol = 1e-10, seed = NULL, ...) {
  call <- fit_call()
  rows <- if (!missing(data)) data else if (!missing(formula)) formula
  if (missing(data) && is_label_vector(rows)) formula <- data.frame(x = rows)
  if (is.list(start) && !is.object(start)) start$covariances <- as_matrix_list(start$covariances)
  options <- given_options(start = label_per_row(start, "start", rows), known = label_per_row(known, "known", rows))
  family <- family_by_name(family)$family %||% family
  fit_model("hmm", call, environment(), c(options, list(...)))
}

#' @rdname dg_hmm
#' @export
dg_viterbi <- function(fit, newdata = NULL, known = NULL, sequence = NULL) {
  sequence_method(fit, "viterbi", newdata, known, sequence)
}

#' @rdname dg_hmm
#' @export
dg_log_likelihood <- function(fit, newdata = NULL, known = NULL, sequence = NULL) {
  sequence_method(fit, "log_likelihood", newdata, known, sequence)
}

#' @rdname dg_hmm
#' @export
dg_forecast <- function(fit, newdata = NULL, steps = 1, known = NULL, sequence = NULL) {
  ahead <- sequence_method(fit, "forecast", newdata, known, sequence, list(steps = steps))
  rows <- newdata %||% fit[["held_rows"]]
  ids <- if (is.null(rows)) fit[["sequence_ids"]]$ids else new_sequence_ids(fit, rows, sequence)
  # An `.rds` may hold a fit that only counted its sequences, and the count must not pass for their ids.
  if (is.null(ids)) return(stats::setNames(ahead, sub("^sequence$", "nth_sequence", names(ahead))))
  replace(ahead, "sequence", list(rep(distinct_ids(ids), each = steps))) # R's own, which keep their class
}

#' @export
predict.dg_hmm <- function(object, newdata = NULL, type = NULL, known = NULL, sequence = NULL, ...) {
  if ("data" %in% ...names()) fail("Give the rows to predict as `newdata`.")
  refuse_dots(...)
  sequence_method(object, "predict", newdata, known, sequence, given_options(type = type))
}

#' @export
predict.dg_hidden_markov <- predict.dg_hmm

#' A hidden Markov model from its parameters
#'
#' Each parameter has a value, or a row, for each state. Names on any of them name the states, and are matched.
#' Otherwise states are numbered from 1. The model answers the same functions as one from [dg_hmm()].
#'
#' @param transitions The probability of a move from each state (rows) to each (columns). By default all equal.
#' @param initial The probability of each state at the first step. By default all equal.
#' @param means,sds,covariances For Gaussian emissions: the means, and either standard deviations or a list of
#'   covariance matrices.
#' @param rates For Poisson emissions.
#' @param probabilities For categorical emissions, with a column for each level.
#' @param levels The names of those columns, if they have none. By default 1, 2 and so on.
#' @return An object with `states`, `family` and these parameters.
#' @examplesIf dg_available()
#' weather <- dg_hidden_markov(
#'   transitions = rbind(rain = c(0.7, 0.3), dry = c(0.3, 0.7)),
#'   probabilities = cbind(yes = c(0.9, 0.2), no = c(0.1, 0.8))
#' )
#' predict(weather, c("yes", "yes", "no", "yes", "yes"), type = "prob")
#' dg_sample(weather, 5, seed = 1)
#' @export
dg_hidden_markov <- function(transitions = NULL, initial = NULL, means = NULL, sds = NULL, covariances = NULL,
                             rates = NULL, probabilities = NULL, levels = NULL) {
  engine_function("hidden_markov",
    transitions = transitions, initial = initial, means = means, sds = sds, covariances = as_matrix_list(covariances),
    rates = rates, probabilities = probabilities, levels = levels
  )
}

# R stacks matrices along an array's last dimension.
as_matrix_list <- function(x) if (length(dim(x)) == 3L) apply(x, 3L, identity, simplify = FALSE) else x

is_label_vector <- function(x) is.null(dim(x)) && is_categorical(x) && !(is.character(x) && length(x) == 1L)

# A fit encodes observations as it did its training rows. A model given by hand reads them in the engine.
sequence_method <- function(fit, method, newdata, known, sequence, options = list()) {
  if (!inherits(fit, c("dg_hmm", "dg_hidden_markov"))) fail("This needs a hidden Markov model.")
  options$known <- label_per_row(known, "known", newdata %||% fit[["model"]])
  if (inherits(fit, "dg_hmm")) {
    if (is.null(dim(newdata)) && is.atomic(newdata) && length(newdata) && length(fit[["columns"]]) == 1L) {
      newdata <- stats::setNames(data.frame(c(newdata)), fit[["columns"]])
    }
    return(call_method(fit, method, c(options, given_options(newdata = newdata, sequence = sequence))))
  }
  if (is.null(newdata)) fail("A model given by hand has no rows of its own, so give `newdata`.")
  if (!is.character(sequence) || length(sequence) > 1L) sequence <- label_per_row(sequence, "sequence", newdata)
  if (is.matrix(newdata) && !is.numeric(newdata)) newdata <- as_table(newdata)
  if (is.null(dim(newdata))) newdata <- label_per_row(newdata, "newdata", NULL)
  options <- to_engine(c(options, given_options(new = newdata, sequence = sequence)))
  value <- from_engine(ask_about(fit, "call", method = method, options = options)$value)
  with_row_names(value, list(names = if (is.data.frame(newdata)) row.names(newdata)))
}
