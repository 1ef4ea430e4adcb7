# A fit's formula, and fitting it again. For a fit from a file the engine does both, so that R runs none of its text.

#' @exportS3Method stats::formula
formula.dg_fit <- function(x, ...) {
  refuse_dots(..., .allowed = "env") # from as.formula()
  if (!is.null(x[["terms"]])) return(stats::formula(stats::terms(x)))
  if (is.null(x[["origin"]]$formula)) fail("This fit was made without a formula, so it has none.")
  text <- engine_function("checked_formula", record = x)
  structure(str2lang(native_text(text)), class = "formula", .Environment = globalenv())
}

#' @exportS3Method stats::getCall
getCall.dg_fit <- function(x, ...) {
  refuse_dots(...)
  if (is.null(x[["call"]] %||% x[["origin"]] %||% x[["terms"]])) {
    fail("This holds no call to update. Call the function that made it again.")
  }
  x[["call"]] %||% fail("This fit came from a file or from tuning, so it has no call. Use update() with `data`.")
}

#' @exportS3Method stats::update
update.dg_fit <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  if (!is.null(object[["call"]])) return(NextMethod())
  if (!evaluate || is.null(object[["origin"]]) && is.null(object[["terms"]])) stats::getCall(object)
  changes <- as.list(substitute(list(...)))[-1L]
  if (!all(nzchar(names(changes) %||% rep("", length(changes))))) fail("Give each change by its name.")
  if (!is.null(object[["origin"]]$formula)) {
    return(refit_in_engine(object, if (!missing(formula.)) formula., changes, parent.frame()))
  }
  if (!"data" %in% names(changes)) fail("This fit has no call that names its rows, so pass `data`.")
  call <- call_to_refit(object, changes)
  if (!missing(formula.)) call$formula <- stats::update(stats::formula(object), formula.)
  eval(call, parent.frame())
}

# The call that fits the same model to `changes$data`. It holds the options' values, and no text to evaluate.
call_to_refit <- function(fit, changes) {
  origin <- fit[["origin"]]
  arguments <- c(Filter(Negate(is.null), engine_attribute(fit, "options")), fit[["functions"]], fit[["extras"]])
  refuse_loose(setdiff(options_by_row(model_traits(fit[["kind"]]), arguments), names(changes)))
  arguments[names(changes)] <- changes
  if (is.null(origin)) {
    arguments$formula <- stats::formula(fit)
  } else {
    refuse_loose(setdiff(names(Filter(length, origin[c("weights", "offset")])), names(changes)))
    if (!"sequence" %in% names(changes)) {
      refuse_loose(if (identical(origin$sequence, "")) "sequence")
      arguments$sequence <- origin$sequence
    }
    paired <- takes_response(model_traits(fit[["kind"]]))
    arguments$formula <- if (paired) as.call(list(part_of_pair, changes$data, 1L)) else changes$data
    arguments$data <- if (paired) as.call(list(part_of_pair, changes$data, 2L))
  }
  as.call(c(call("::", quote(diglot), as.name(paste0("dg_", fit[["kind"]]))), arguments))
}

part_of_pair <- function(data, position) {
  if (is.data.frame(data) || !is.list(data) || length(data) != 2L) {
    fail("The model was fitted to x and y, so pass the data as list(x, y).")
  }
  data[[position]]
}

refuse_loose <- function(names) {
  if (length(names)) fail("The fit's `", names[1L], "` belonged to its training rows, so pass `", names[1L], "` too.")
}

refit_in_engine <- function(fit, formula, changes, caller) {
  if (is.null(changes$data)) fail("A fit from a file has no training rows, so pass `data`.")
  data <- eval(changes$data, caller)
  if (is_dataset(data)) refuse_dataset()
  data <- as_table(data)
  extras <- changes[intersect(c("weights", "offset", "sequence"), names(changes))]
  refuse_loose(setdiff(names(Filter(function(text) identical(text, ""), fit[["origin"]])), names(extras)))
  rows <- if (is.null(changes$subset)) seq_len(nrow(data)) else checked_subset(eval(changes$subset, data, caller))
  extras <- Map(extras, names(extras), f = function(code, name) {
    if (is.name(code) && as.character(code) %in% names(data)) return(as.character(code))
    values <- eval(code, data, caller)
    if (name == "sequence") {
      ids <- read_sequence(NULL, values, data)
      return(if (isTRUE(nzchar(ids$column))) ids$column else if (length(ids)) sequence_codes(ids$ids, nrow(data), rows))
    }
    values <- as_engine_amounts(values, name, row_labels(data))
    if (!is.null(changes$subset) && length(values) == nrow(data)) as.array(values[rows]) else values
  })
  if (!is.null(changes$subset)) data <- data[rows, , drop = FALSE]
  options <- lapply(changes[!names(changes) %in% data_arguments], eval, caller)
  reply <- ask_engine("run", list(name = "refitted", options = to_engine(list(
    record = fit, frame = data, formula = if (!is.null(formula)) formula_text(stats::as.formula(formula)),
    extras = extras, options = options, na_action = rule_name(eval(changes$na.action, caller))
  ))))
  parts <- reply[c("inputs", "origin")]
  dropped <- as.integer(reply$dropped)
  if (length(dropped)) parts$na.action <- structure(dropped, class = reply$na_action)
  if (!any(unlist(reply$origin[c("weights", "offset", "sequence")]) == "")) {
    table <- data[setdiff(seq_len(nrow(data)), dropped), as_utf8(names(data)) %in% unlist(reply$used), drop = FALSE]
    factors <- lapply(Filter(is.factor, table), function(x) with_levels(x, used_levels(x)))
    parts$held_rows <- replace_columns(table, factors)
  }
  parts$functions <- detached(options[vapply(options, is.function, NA)])
  new_fit(reply, parts)
}

# The `columns` and `xlevels` of a fit that has no R terms to tell them.
described_inputs <- function(parts) {
  found <- engine_function("described_inputs", record = structure(parts, class = "dg_fit"))
  Filter(length, list(columns = unlist(found$columns), xlevels = lapply(found$levels, \(own) r_levels(unlist(own)))))
}
