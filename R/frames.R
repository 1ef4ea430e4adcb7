# Model frames, made by R's own model.frame so that any R expression works in a formula.

# A frame of all the rows. `extras` holds the unevaluated `weights` and `offset`, which may name columns.
model_frame <- function(terms, data, extras = list()) {
  arguments <- c(quote(terms), quote(data), extras, list(na.action = NULL))
  frame <- eval(as.call(c(quote(stats::model.frame.default), arguments)))
  long <- names(frame)[setdiff(which(vapply(frame, inherits, NA, "integer64")), which(!is_used(terms)))]
  replace_columns(frame, Map(read_values, .subset(frame, long), long))
}

training_frame <- function(formula, data, extras, na_action, traits) {
  read_training(formula, data, extras, na_action, traits)$frame
}

# The model frame of the rows to fit; their positions (`used`) in the `table` of the formula's variables; and
# the names of those that are `columns` of the data. The "inputs" attribute of its terms says how to read new rows.
read_training <- function(formula, data, extras, na_action, traits) {
  if (is.environment(data)) {
    environment(formula) <- data
    data <- NULL
  }
  if (is_sparse(data)) fail("A formula needs a data frame. Give a sparse matrix first, and then any response.")
  if (is_from_matrix_package(data)) data <- from_matrix_package(data)
  if (is.matrix(data) || is.object(data) && !is.list(data)) data <- as.data.frame(data)
  if (!is.null(data) && !is.list(data)) fail("`data` must be a data frame, but it is of class ", class(data)[1L], ".")
  terms <- training_terms(formula, data, traits)
  env <- environment(terms)
  subset <- extras$subset
  extras$subset <- NULL
  used <- is_used(terms)
  uses <- variables_used(c(as.list(attr(terms, "variables"))[-1L][used], extras))
  given <- given_variables(unique(uses), data, env)
  values <- read_variables(given, uses, data)

  whole <- model_frame(with_poly_state(terms, values), values, extras)
  frame <- without_variables(whole, which(!used))
  is_column <- names(given) %in% names(data)
  table <- given[is_column | vapply(given, NROW, 1) == nrow(frame) & (nrow(frame) > 1L | is.null(data))]
  columns <- names(if (is.null(data)) Filter(is.atomic, table) else given[is_column])
  extras <- extras[paste0("(", names(extras), ")") %in% names(frame)] # one may have been NULL
  check_outside_order(frame, c(as.list(attr(attr(frame, "terms"), "variables"))[-1L], extras), data)
  read <- c(values, table)[names(table)]
  terms <- frozen_terms(frame, read, if (is.null(data)) read[columns] else values, given)
  extras <- frozen_extras(extras, frame, read, names(data), env)

  count <- nrow(frame)
  chosen <- choose_rows(whole, if (!is.null(subset)) eval(subset, data, env), na_action)
  frame <- without_unused_levels(without_variables(chosen$frame, which(!used)), traits)
  attr(terms, "inputs")$dropped_levels <- attr(frame, "dropped_levels")
  attr(terms, "inputs")$extras <- extras
  attr(terms, "inputs")$columns <- prototypes(Filter(is.atomic, read_times(table[columns])), uses, chosen$used)
  attr(terms, "inputs")$removed <- !all(used)
  kept <- names_to_keep(terms, given, table, length(chosen$used) == count)
  attr(terms, "inputs")$constants <- setdiff(kept, names(table))
  environment(terms) <- terms_environment(kept, env)
  frame <- structure(frame, terms = terms, dropped_levels = NULL)
  list(frame = frame, used = chosen$used, all_rows = identical(chosen$used, seq_len(count)), table = table)
}

training_terms <- function(formula, data, traits) {
  if (takes_response(traits) && length(formula) != 3L) fail("The formula needs a response on the left of `~`.")
  if (!takes_response(traits) && length(formula) != 2L) refuse_inputs(traits)
  check_formula(formula, data)
  if ("." %in% all.vars(formula)) check_distinct_columns(names(data), names(data))
  terms <- stats::terms(formula, data = data)
  if (is.null(environment(terms))) environment(terms) <- globalenv()
  response <- rownames(attr(terms, "factors"))[attr(terms, "response")]
  if (!any(response == attr(terms, "term.labels"))) return(terms)
  caution("The response `", response, "` is also on the right of `~`, and was dropped from there.")
  formula[[3L]] <- call("-", formula[[3L]], formula[[2L]])
  training_terms(formula, data, traits)
}

# The vectors and tables that `names` stand for: columns of the data, or else variables of `env`.
given_variables <- function(names, data, env) {
  own <- names %in% names(data)
  check_distinct_columns(names[own], names(data))
  outside <- sapply(names[!own], function(name) value_in(env, name)[[1L]], simplify = FALSE)
  is_values <- function(x) !is.null(x) && is.atomic(x) || inherits(x, c("data.frame", "POSIXlt"))
  c(unclass(data)[names[own]], Filter(is_values, outside))
}

# The data as a list, in which the variables that need converting are converted.
read_variables <- function(given, uses, data) {
  values <- if (is.null(data)) list() else unclass(data)
  labelled <- names(given) %in% uses[names(uses) %in% label_makers]
  for (name in names(given)[labelled | vapply(given, inherits, NA, c("integer64", "POSIXlt"))]) {
    read <- read_column(given[[name]], name, names(uses)[uses == name])
    if (!identical(class(read), class(given[[name]]))) values[[name]] <- read
  }
  values
}

read_times <- function(table) lapply(table, function(x) if (inherits(x, "POSIXlt")) as.POSIXct(x) else x)

# The columns of a data frame are in step, whatever their names. What comes from outside it may not be.
check_outside_order <- function(frame, expressions, data) {
  columns <- if (is.data.frame(data)) names(data)
  is_outside <- function(i) {
    !is.null(row_labels(.subset2(frame, i))) && !any(variables_used(expressions[i]) %in% columns)
  }
  outside <- .subset(frame, Filter(is_outside, seq_along(frame)))
  check_same_order(stats::setNames(outside, sub("^\\((.*)\\)$", "\\1", names(outside))), row_labels(data))
}

# The weights and offset that can be computed from the columns of new data, frozen as terms are.
frozen_extras <- function(extras, frame, table, columns, env) {
  frozen <- list()
  for (name in names(extras)) {
    used <- intersect(variables_used(extras[name]), names(table))
    if (!length(used) || !all(used %in% columns)) next
    code <- freeze_summaries(call("(", extras[[name]]), table, env, nrow(frame))
    code <- freeze_arguments(code, table, env, used)[[2L]]
    if (!depends_on_rows(code, frame[[paste0("(", name, ")")]], table, env)) frozen[[name]] <- code
  }
  frozen
}

# Apply `subset` and then `na_action`, as model.frame does, but also tell which rows are left.
choose_rows <- function(frame, subset, na_action) {
  used <- seq_len(nrow(frame))
  # na.omit copies the frame even when it drops nothing.
  if (is.null(subset) && !has_missing(frame)) return(list(frame = frame, used = used))
  check_row_order(subset, "subset", row.names(frame))
  frame[["(position)"]] <- used
  if (!is.null(subset)) frame <- frame[checked_subset(subset), , drop = FALSE]
  kept <- if (has_missing(frame)) na_action(frame) else frame
  if (nrow(kept) == 0L) {
    empty <- names(frame)[vapply(frame, function(x) all(is.na(x)), NA)]
    engine_function("refuse_no_rows", dropped = nrow(frame), empty = as.list(empty))
  }
  used <- kept[["(position)"]]
  kept[["(position)"]] <- NULL
  # The names of dropped rows may identify them, and only na.exclude shows them.
  dropped <- attr(kept, "na.action")
  private <- inherits(dropped, "omit") && is.character(attr(frame, "row.names"))
  if (private) kept <- `attr<-`(kept, "na.action", unname(dropped))
  list(frame = kept, used = used)
}

# On long columns, BLAS's sum of squares finds NA six times as fast as anyNA(). A BLAS may drop NA only where it is
# multiplied by zero, which a square never is.
has_missing <- function(frame) {
  if (nrow(frame) < 1e4) return(anyNA(unclass(frame), recursive = TRUE))
  before <- options(matprod = "blas")
  on.exit(options(before))
  any(vapply(frame, function(x) if (is.double(x) && is.null(attributes(x))) is.na(x %*% x) else anyNA(x, TRUE), NA))
}

# `subset` comes third, where other packages have a family or a count.
checked_subset <- function(rows) {
  one <- length(rows) == 1L && (is.character(rows) || (is.numeric(rows) && isTRUE(rows > 0)))
  if (one || is.function(rows) || is.list(rows)) {
    fail("`subset`, the third argument, must pick the rows to fit. Give the model's options by name.")
  }
  read_values(rows, "subset")
}

# As codes, unused levels stay if they have a place on a scale, or if they change the fit.
without_unused_levels <- function(frame, traits) {
  terms <- attr(frame, "terms")
  classes <- attr(terms, "dataClasses")
  coded <- traits$encoding == "codes"
  for (i in which(classes == "factor" | classes == "ordered")) {
    x <- .subset2(frame, i)
    if (all(kept <- used_levels(x))) next
    if (coded && i != attr(terms, "response")) {
      if (is.ordered(x) || !any(kept) || is.function(traits$keeps_unused_levels) && traits$keeps_unused_levels()) next
      attr(frame, "dropped_levels") <- c(attr(frame, "dropped_levels"), names(frame)[i])
    } else if (!is.null(attr(x, "contrasts"))) {
      caution("`", names(frame)[i], "` has levels that no row uses, so its own contrasts were dropped.")
    }
    frame[[i]] <- with_levels(x, kept)
  }
  frame
}

# Each column with no rows, and with only the levels that the model needs.
prototypes <- function(columns, uses, used) {
  empty <- lapply(columns, function(x) if (is.null(attributes(x))) x[0L] else without_rows(x))
  for (name in names(columns)[vapply(columns, is.factor, NA)]) {
    if (!reads_positions(name, uses)) empty[[name]] <- with_levels(empty[[name]], used_levels(columns[[name]][used]))
  }
  empty
}

# The functions and constants that the terms take from the workspace. Vectors of rows are kept, for update(), only
# if every row was used and they will otherwise vanish with the function that made them.
names_to_keep <- function(terms, given, table, all_rows) {
  variables <- as.list(attr(terms, "variables"))[-1L]
  dependent <- names(attr(terms, "dataClasses"))[seq_along(variables)] %in% attr(terms, "inputs")$dependent
  uses <- names_used(c(variables[!dependent], attr(terms, "inputs")$extras))
  env <- environment(terms)
  local <- all_rows && !identical(env, topenv(env, NULL))
  loose <- if (local) Filter(function(name) identical(value_in(env, name)[[1L]], table[[name]]), names(table))
  loose <- intersect(loose, vapply(Filter(is.name, variables), as.character, ""))
  others <- given[!names(given) %in% c(names(table), all.vars(attr(terms, "predvars")))]
  rows <- max(vapply(table, NROW, 1), 2)
  summarised <- names(Filter(function(x) is.data.frame(x) || length(x) > rows, others))
  uses[names(uses) == "()" | !uses %in% c(setdiff(names(table), loose), summarised)]
}

missing_value_rule <- function(given, traits) {
  if (identical(traits$input, "sequences")) return(if (traits$keeps_missing) stats::na.pass else refuse_gaps)
  if (!is.null(given)) return(match.fun(given))
  if (traits$keeps_missing) omit_missing_response else match.fun(getOption("na.action", "na.omit"))
}

omit_missing_response <- function(frame) {
  terms <- attr(frame, "terms")
  extras <- which(names(frame) %in% c("(weights)", "(offset)"))
  dropped <- attr(stats::na.omit(frame[c(attr(terms, "response"), attr(terms, "offset"), extras)]), "na.action")
  if (is.null(dropped)) frame else structure(frame[-dropped, , drop = FALSE], na.action = dropped)
}

# The frame's columns that some term uses, as opposed to the response, offsets and weights.
predictor_names <- function(terms, frame) {
  factors <- attr(terms, "factors")
  if (!length(factors)) return(character())
  size <- dim(factors)
  attr(frame, "names")[seq_len(size[1L])][.rowSums(factors, size[1L], size[2L]) > 0]
}

# The levels of each factor or text column, after refusing those that make no sense as predictors.
training_levels <- function(frame, terms, traits) {
  names <- predictor_names(terms, frame)
  columns <- .subset(frame, names[attr(terms, "dataClasses")[names] %in% c("factor", "ordered", "character")])
  for (name in names(columns)) {
    x <- columns[[name]]
    if (is.character(x)) {
      distinct <- unique(x[!is.na(x)])
      texts <- engine_text(distinct)
      engine_function("check_text_column", name = name, levels = texts, rows = length(x))
      x <- factor(distinct)
    }
    if (nlevels(x) == 1L && traits$encoding != "codes") {
      fail(
        "`", name, "` has only one level, `", levels(x), "`, in the rows used, so it has no effect to estimate. ",
        "Remove it from the formula."
      )
    }
    columns[[name]] <- as.character(levels(x))
  }
  columns
}
