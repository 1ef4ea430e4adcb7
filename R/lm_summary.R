# Printing a linear or generalised linear fit, and its summary.

#' @export
print.dg_lm <- function(x, digits = NULL, ...) {
  refuse_dots(..., .allowed = print_arguments)
  print_text(with_r_call(description(x, digits), x))
  invisible(x)
}

#' @export
print.dg_glm <- print.dg_lm

#' @export
print.dg_multinom <- print.dg_lm

# The engine knows the formula and the options, but not what R's call names as `data` and `subset`.
with_r_call <- function(text, fit) {
  if (is.null(fit[["call"]])) return(text)
  paste0("Call:\n", paste(deparse(shown_call(fit)), collapse = "\n"), sub("^Call:\n[^\n]*", "", text))
}

# do.call() puts the data itself in the call, and a function in place of its name.
shown_call <- function(fit) {
  call <- fit[["call"]]
  if (is.function(call[[1L]])) call[[1L]] <- as.name(paste0("dg_", fit[["kind"]]))
  rows <- names(call) %in% data_arguments & vapply(call, is_inlined, NA)
  call[rows] <- list(quote(...))
  if (inherits(call[["family"]], "family")) call$family <- call(call$family$family, link = call$family$link)
  call
}

#' @export
summary.dg_lm <- function(object, ...) {
  if (is_for_r("summary", object, ...) || has_changed_coefficients(object)) return(by_r("summary", object, ...))
  report <- NextMethod()
  if (!inherits(object, "lm")) return(structure(report, text = with_r_call(attr(report, "text"), object)))
  # The engine's NaN arrives as NA, and R's summary has NaN for what is undefined.
  report[] <- lapply(report, function(x) if (is.double(x)) replace(x, is.na(x), NaN) else x)
  estimates <- engine_attribute(object, "estimates")
  names <- rownames(report$coefficients)
  unscaled <- `dimnames<-`(tcrossprod(estimates$root[estimates$kept + 1L, , drop = FALSE]), list(names, names))
  parts <- (if (inherits(object, "glm")) glm_summary else lm_summary)(object, report, unscaled)
  classes <- if (inherits(object, "glm")) setdiff(r_classes(object), "lm") else "lm"
  structure(
    c(list(call = shown_call(object), terms = object[["terms"]]), parts),
    notes = unlist(report$notes), fit = object, class = c("dg_summary", paste0("summary.", classes))
  )
}

#' @export
summary.dg_glm <- summary.dg_lm

lm_summary <- function(fit, report, unscaled) {
  c(
    given_options(weights = fit[["weights"]]), list(residuals = NULL),
    report[c("coefficients", "aliased", "sigma", "df", "r.squared", "adj.r.squared")],
    given_options(
      fstatistic = report[["fstatistic"]], cov.unscaled = unscaled, na.action = fit[["na.action"]],
      p.value = report[["p.value"]]
    )
  )
}

glm_summary <- function(fit, report, unscaled) {
  held <- c("family", "deviance", "aic", "contrasts", "df.residual", "null.deviance", "df.null", "iter", "na.action")
  c(
    fit[intersect(held, names(fit))],
    list(deviance.resid = NULL),
    report[c("coefficients", "aliased", "dispersion")],
    list(
      df = c(fit[["rank"]], fit[["df.residual"]], length(report$aliased)),
      cov.unscaled = unscaled, cov.scaled = report$dispersion * unscaled
    ),
    fit[intersect(negbin_parts, names(fit))]
  )
}

# A summary's residuals take as long as the fit itself, so they too are made when asked for.
#' @export
`[[.dg_summary` <- function(x, i, exact = TRUE) {
  value <- .subset2(x, i, exact = exact)
  if (!is.null(value)) return(value)
  fit <- attr(x, "fit")
  name <- if (is.character(i)) names(x)[if (isTRUE(exact)) match(i, names(x)) else pmatch(i, names(x))] else names(x)[i]
  switch(name,
    residuals = fit[["residuals"]] * sqrt(fit[["weights"]] %||% 1),
    deviance.resid = stats::residuals(fit)
  )
}

#' @export
`$.dg_summary` <- function(x, name) x[[name, exact = FALSE]]

#' @export
`[.dg_summary` <- `[.dg_lm`

#' @export
print.dg_summary <- function(x, ...) {
  of_summaries <- c("", "digits", "symbolic.cor", "signif.stars", "signif.legend", "show.residuals")
  refuse_dots(..., .allowed = c(print_arguments, of_summaries))
  NextMethod()
  for (note in attr(x, "notes")) cat(note, "\n\n", sep = "")
  invisible(x)
}
