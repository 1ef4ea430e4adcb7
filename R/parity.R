#' Check a fit against R's reference
#'
#' Fits the same model to the same rows with R's own function, such as [lm()] or [rpart::rpart()], and compares
#' the two. A model that R lacks is compared with its closed form, and a random one with the accuracy of R's
#' nearest model. Your random number generator is left as it was.
#'
#' @param fit A fit.
#' @param data The rows that `fit` was trained on, or `list(x, y)`. By default those that the fit holds.
#' @param reference A fit that someone made in R, or the path of its `.rds` file. Nothing is then refitted: the
#'   report says where the two fits part, in the rows used, the coding of factors, the values or the estimates.
#' @return A data frame with a row for each `quantity`: its `reference`, the largest `difference`, the
#'   `tolerance`, the `verdict`, whether it `passed`, and a `note`. The verdict is `"agrees"`, `"departs"` (for
#'   a documented reason, which the note gives), `"skipped"` or `"differs"`, which alone does not pass.
#' @examplesIf dg_available()
#' report <- dg_parity(dg_lm(mpg ~ wt * factor(cyl), mtcars))
#' report
#' stopifnot(report$passed)
#' @export
dg_parity <- function(fit, data = NULL, reference = NULL) {
  if (!inherits(fit, "dg_fit")) fail("`dg_parity` takes a diglot fit and then its data. See also `as_diglot`.")
  if (!is.null(reference)) return(parity_with_saved(fit, data, reference))
  from_rows <- !is.null(fit[["terms"]] %||% fit[["origin"]]) # any other object holds its own data, or has none
  if (from_rows && is.null(data) && is.null(fit[["model"]]) && is.null(fit[["given"]])) {
    fail("This fit does not hold its training rows, so pass the data.")
  }
  frame <- if (!is.null(fit[["terms"]])) parity_frame(fit, data)
  rows <- if (!is.null(frame)) frame_rows(fit, conformed_frame(fit, frame))$rows
  rows <- rows %||% if (from_rows) parity_rows(fit, data) else if (!is.null(data)) TRUE
  session <- reference_session(if (!is.null(frame)) with_contrasts(frame, fit[["contrasts"]]))
  # reticulate writes back the generator's state after the session has restored it.
  report <- from_engine(with_own_seed(ask_engine("run", list(
    name = "parity",
    options = list(fit = fit_handle(fit, whole = TRUE), rows = rows, session = session)
  ))))
  as_parity(report)
}

as_parity <- function(report) structure(report$table, report = report, class = c("dg_parity", "data.frame"))

parity_with_saved <- function(fit, data, reference) {
  encoding <- model_traits(fit[["kind"]])$encoding
  saved <- tryCatch(read_saved_fit(reference, encoding), error = function(error) fail(conditionMessage(error)))
  rows <- if (is.null(data)) training_rows(fit) else given_rows(fit, data, NULL, response = TRUE)
  options <- list(fit = fit_handle(fit, whole = TRUE), rows = rows[["rows"]], saved = saved)
  as_parity(from_engine(ask_engine("run", list(name = "parity_with_saved", options = options))))
}

# The model frame that the fit's own call would make of `data`.
parity_frame <- function(fit, data) {
  if (is.null(data)) return(fit[["model"]])
  extras <- c(fit[["extras"]], as.list(fit[["call"]])[intersect("subset", names(fit[["call"]]))])
  traits <- model_traits(fit[["kind"]])
  if (!is.null(fit[["origin"]]) && takes_response(traits)) {
    if (is.data.frame(data) || !is.list(data) || length(data) != 2L) {
      fail("The model was fitted to x and y, so pass the data as list(x, y).")
    }
    response <- all.vars(stats::formula(fit))[1L]
    data <- `[[<-`(as.data.frame(data[[1L]]), response, value = data[[2L]])
    extras <- loose_extras(fit, nrow(data))
  }
  na_action <- if (traits$keeps_missing) omit_missing_response else stats::na.omit
  training_frame(stats::formula(fit), data, extras, na_action, traits)
}

# The weights and offset of a fit from x and y, with gaps for the rows that it dropped.
loose_extras <- function(fit, count) {
  held <- list(weights = fit[["model"]][["(weights)"]], offset = fit[["model"]][["(offset)"]])
  lapply(Filter(length, fit[["given"]][names(held)] %||% held), function(values) {
    if (length(values) == count) return(values)
    kept <- setdiff(seq_len(count), fit[["na.action"]])
    if (length(values) != length(kept)) fail("The data must have the rows that the fit's weights or offset had.")
    replace(rep(NA_real_, count), kept, values)
  })
}

conformed_frame <- function(fit, frame) {
  fitted_as <- attr(fit[["terms"]], "dataClasses")
  for (name in predictor_names(fit[["terms"]], frame)) {
    levels <- fit[["xlevels"]][[name]]
    frame[[name]] <- conformed(frame[[name]], name, fitted_as[[name]], levels, model_traits(fit[["kind"]]))
  }
  frame
}

# For a fit with no R terms, the engine has R make the frame.
parity_rows <- function(fit, data) {
  if (is.null(data)) return(matrix_rows(fit[["given"]]))
  if (is.null(fit[["given"]])) return(given_rows(fit, data, NULL, response = TRUE)$rows)
  loose <- fit
  loose[["origin"]][c("weights", "offset")] <- NULL
  rows <- given_rows(loose, data, NULL, response = TRUE)$rows
  c(rows, lapply(loose_extras(fit, NROW(rows$x)), as_engine_numbers))
}

# A table that has been cut, joined or edited is no longer the report, so it prints as a data frame.
#' @export
print.dg_parity <- function(x, ...) {
  refuse_dots(..., .allowed = c(print_arguments, "digits", "row.names"))
  report <- attr(x, "report")
  restyled <- any(c("digits", "row.names") %in% ...names())
  if (identical(c(x), c(report$table)) && !restyled) print(report) else NextMethod()
  invisible(x)
}
