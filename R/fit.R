# The funnel from every fit function to the engine.

data_arguments <- c("formula", "data", "subset", "weights", "offset", "na.action", "sequence")

# `arguments` is the fit function's own environment. Only options that the user gave are sent, so that the
# engine's defaults are the only ones that count. `options` holds any that the function has worked out.
fit_model <- function(kind, call, arguments, options = list()) {
  given <- names(call)[-1L]
  traits <- model_traits(kind)
  if (!"formula" %in% given) refuse_inputs(traits)
  if (length(foreign <- intersect(names(options), data_arguments))) fail("This model takes no `", foreign[1L], "`.")
  options <- c(options, mget(given[!given %in% c(data_arguments, "contrasts", names(options))], arguments))
  contrasts <- if ("contrasts" %in% given) arguments[["contrasts"]]
  traits <- with_options(traits, kind, options)
  rule <- if ("na.action" %in% given) arguments$na.action
  na_action <- missing_value_rule(rule, traits)
  first <- arguments$formula
  if (is.character(first) && length(first) == 1L) first <- stats::as.formula(first, parent.frame(2L))
  second <- if ("data" %in% given) arguments$data
  extras <- as_list(call)[given[given %in% c("subset", "weights", "offset")]]
  if (is_dataset(second) || is_dataset(first)) {
    if (length(contrasts)) fail("With a dataset, set `contrasts` in the formula, as in `C(g, sum)`.")
    return(fit_dataset(kind, detached(call), first, second, extras, rule, detached(options)))
  }
  table <- if (inherits(first, "formula")) second else first
  sequence <- if ("sequence" %in% given) read_sequence(call$sequence, arguments$sequence, table)
  table <- without_sequence(table, sequence)
  by_row <- options_by_row(traits, options)
  for (name in by_row) {
    check_row_order(options[[name]], name, row_labels(table))
    options[name] <- list(unname(options[[name]]))
  }
  inputs <- if (inherits(first, "formula")) {
    formula <- with_callers_variables(first, extras, parent.frame(2L))
    formula_inputs(formula, table, extras, na_action, traits, contrasts)
  } else {
    xy_inputs(table, second, mget(as.character(names(extras)), arguments), na_action, traits, contrasts)
  }
  options[by_row] <- inputs$by_row <- lapply(options[by_row], of_rows_used, inputs, table)
  inputs <- with_sequence(inputs, sequence, if (is.null(table)) length(inputs$used) else NROW(table))
  reply <- ask_engine("fit", list(
    name = kind, options = to_engine(options), rows = inputs$rows, origin = inputs$origin,
    dropped = if (length(inputs$fit$na.action)) as.array(as.integer(inputs$fit$na.action))
  ))
  if (!is.null(reply$missing)) {
    inputs$fit <- without_late_omissions(inputs$fit, as.integer(reply$missing), na_action)
    inputs$used <- inputs$used[-reply$missing]
  }
  functions <- detached(options[vapply(options, is.function, NA)])
  new_fit(reply, c(list(call = stored_call(call, inputs), functions = functions), inputs$fit))
}

options_by_row <- function(traits, options) {
  intersect(unlist(traits$row_options), names(Filter(function(x) is.atomic(x) && length(x) > 1L, options)))
}

# An option with a value for each row of the data follows `subset` and `na.action`.
of_rows_used <- function(values, inputs, table) {
  count <- NROW(if (length(inputs$table)) inputs$table[[1L]] else table)
  if (length(values) == count) values[inputs$used] else values
}

# Add the trait that depends on a model's options. The engine is asked only if it matters.
with_options <- function(traits, kind, options) {
  traits$keeps_unused_levels <- function() {
    engine_function("keeps_unused_levels", name = kind, options = options)
  }
  traits
}

takes_response <- function(traits) !identical(traits$tasks, list())

refuse_inputs <- function(traits) {
  if (takes_response(traits)) fail("Give a formula and then a data frame, or the predictors and then the response.")
  fail("This model has no response. Give a data frame or a matrix alone, or a formula such as `~ a + b` and its data.")
}

new_fit <- function(held, parts) {
  parts[c("kind", "record", "key")] <- held[c("model", "record", "key")]
  if (!is.null(parts[["origin"]]) && is.null(parts[["terms"]]) && is.null(parts[["columns"]])) {
    parts <- c(parts, described_inputs(parts))
  }
  class(parts) <- c(paste0("dg_", held$model), "dg_fit")
  with_r_parts(parts)
}

# A model adds R's own classes and components here, such as those of prcomp.
with_r_parts <- function(fit) UseMethod("with_r_parts")

#' @export
with_r_parts.default <- function(fit) fit

# The parts of a `fit`, its `rows` and `origin` for the engine, and the positions of the rows `used`.
formula_inputs <- function(formula, data, extras, na_action, traits, contrasts = NULL) {
  read <- read_training(formula, data, extras, na_action, traits)
  frame <- read$frame
  terms <- attr(frame, "terms")
  if (nrow(frame) == 0L) engine_function("refuse_no_rows", dropped = 0L)
  xlevels <- training_levels(frame, terms, traits)
  rows <- encode_frame(frame, traits, xlevels, checked_contrasts(contrasts, frame))
  if (read$all_rows) frame <- own_frame(frame, stats::setNames(rows$layout$values, predictor_names(terms, frame)))
  attr(frame, "variables") <- variables_for_folds(read)
  extras <- with_unused_rows_blank(extras[paste0("(", names(extras), ")") %in% names(frame)], read$used)
  predictors <- as.list(attr(terms, "predvars"))[-1L][seq_along(is_used(terms)) != attr(terms, "response")]
  fit <- list(
    terms = terms, xlevels = xlevels, contrasts = rows$contrasts, na.action = attr(frame, "na.action"), model = frame,
    columns = intersect(variables_used(predictors), names(read$table)), extras = extras
  )
  rows$contrasts <- NULL
  origin <- list(
    formula = exact_text(formula, control = NULL),
    weights = origin_of("weights", extras, terms), offset = origin_of("offset", extras, terms)
  )
  list(fit = fit, rows = rows, origin = origin, used = read$used, table = read$table)
}

checked_contrasts <- function(contrasts, frame) {
  if (!length(contrasts)) return(NULL)
  if (!is.list(contrasts) || is.null(names(contrasts))) fail("`contrasts` must be a list, named by factors.")
  factors <- names(Filter(is_categorical, .subset(frame, predictor_names(attr(frame, "terms"), frame))))
  if (length(other <- setdiff(names(contrasts), factors))) { # only a warning, as in lm(), since step() drops terms
    caution("`contrasts` names `", other[1L], "`, which is not a factor of the model, so it has no effect.")
  }
  contrasts[names(contrasts) %in% factors]
}

# What a model file says of an extra: its column, or its expression in the columns; or "" if it came from outside.
origin_of <- function(name, extras, terms) {
  if (is.null(extras[[name]])) return(NULL)
  inputs <- attr(terms, "inputs")
  code <- inputs$extras[[name]]
  if (is.null(code)) return("")
  if (is.name(code)) return(as_utf8(as.character(code)))
  only_here <- length(outside_names(code, environment(terms), names(inputs$columns))) > 0L
  exact_text(if (only_here) as.name(deparse1(code)) else code) # as a name, no data will have it
}

xy_inputs <- function(x, y, extras, na_action, traits, contrasts = NULL) {
  if (is.null(y) == takes_response(traits) || inherits(y, "formula")) refuse_inputs(traits)
  if (!is.null(y) && NROW(y) != NROW(x)) {
    fail("The response has ", NROW(y), " values, but the predictors have ", NROW(x), " rows.")
  }
  check_same_order(c(list(y = y), extras), row_labels(x))
  y <- read_values(y, "y")
  if (is.data.frame(y)) y <- if (length(y) == 1L) y[[1L]] else as.matrix(y)
  if (length(contrasts) && !is.data.frame(x)) fail("`contrasts` is for factors, and a matrix has none.")
  inputs <- if (is.data.frame(x)) {
    table_inputs(x, y, extras, na_action, traits, contrasts)
  } else {
    matrix_inputs(x, y, extras)
  }
  inputs$fit$origin <- inputs$origin
  inputs
}

table_inputs <- function(x, y, extras, na_action, traits, contrasts) {
  response <- if (!is.null(y)) make.unique(c(names(x), "y"))[length(x) + 1L]
  if (!is.null(y)) x <- replace_columns(x, stats::setNames(list(y), response))
  formula <- stats::reformulate(".", response, env = baseenv())
  inputs <- formula_inputs(formula, x, extras, na_action, traits, contrasts)
  inputs$rows$columns <- lapply(inputs$rows$columns, sub, pattern = "^`(.*)`", replacement = "\\1")
  inputs$origin$formula <- inputs$fit$extras <- NULL
  inputs
}

matrix_inputs <- function(x, y, extras) {
  x <- read_matrix(x)
  given <- list(x = if (length(dim(x)) < 2L) `rownames<-`(matrix(x), names(x)) else x, y = y)
  given[c("weights", "offset")] <- Map(read_values, extras[c("weights", "offset")], c("weights", "offset"))
  used <- seq_len(NROW(x))
  if (!is.null(extras$subset)) {
    uneven <- Filter(function(values) !is.null(values) && NROW(values) != NROW(x), given)
    if (length(uneven)) fail("`", names(uneven)[1L], "` must have a value for each of the ", NROW(x), " rows.")
    used <- unname(stats::setNames(used, row_labels(x))[checked_subset(extras$subset)])
    given <- lapply(given, take_rows, used)
  }
  if (is.factor(y)) given$y <- with_levels(given$y, used_levels(given$y))
  rows <- matrix_rows(given)
  given[-1L] <- lapply(given[-1L], own_copy)
  loose <- lapply(given[c("weights", "offset")], function(extra) if (!is.null(extra)) "")
  list(fit = list(given = given), rows = rows, origin = c(loose, named = !is.null(rows$columns)), used = used)
}

# The engine finds the missing values in a matrix. The user's rule for them is applied afterwards.
without_late_omissions <- function(fit, positions, na_action) {
  if (is.null(fit$given)) fail("The data has missing values that `na.action` did not remove.")
  marks <- replace(numeric(NROW(fit$given$x)), positions, NA)
  fit$na.action <- attr(na_action(data.frame(marks)), "na.action") %||% structure(positions, class = "omit")
  shown <- inherits(fit$na.action, "exclude")
  if (shown && !is.null(labels <- row_labels(fit$given$x))) names(fit$na.action) <- labels[positions]
  fit$given <- lapply(fit$given, function(x) if (!is.null(x)) blank_rows(x, positions, keep_names = shown))
  fit
}
