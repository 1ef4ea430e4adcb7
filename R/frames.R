# Model frames, made by R's own model.frame so that any R expression works in a formula.

# `extras` holds the unevaluated `subset`, `weights` and `offset`, which model.frame looks for in the data.
model_frame <- function(terms, data, extras, na_action = NULL) {
  frame <- if (!length(extras) && is.data.frame(data)) frame_of_columns(terms, data)
  if (!is.null(frame) && (is.null(na_action) || !has_missing(frame))) return(frame)
  eval(as.call(c(quote(stats::model.frame.default), quote(terms), quote(data), extras, list(na.action = na_action))))
}

# What model.frame gives for a formula that only names columns, in a fifth of its time. NULL for any other.
frame_of_columns <- function(terms, data) {
  variables <- attr(terms, "predvars") %||% attr(terms, "variables")
  names <- all.vars(variables)
  if (length(names) != length(variables) - 1L || length(names) != length(all.names(variables)) - 1L) return(NULL)
  frame <- .subset(data, names)
  classes <- character(length(frame))
  for (i in seq_along(frame)) {
    x <- frame[[i]]
    classes[i] <- if (is.double(x) && is.null(attributes(x))) "numeric" else stats::.MFclass(x)
  }
  if (any(classes == "other")) return(NULL) # a column that is absent, or that model.frame may refuse
  attr(terms, "predvars") <- variables
  attr(terms, "dataClasses") <- `names<-`(classes, names) # nolint: object_name_linter.
  `attributes<-`(frame, list(names = names, terms = terms, row.names = .row_names_info(data, 0L), class = "data.frame"))
}

has_missing <- function(frame) anyNA(unclass(frame), recursive = TRUE)

row_count <- function(frame) .row_names_info(frame, 2L) # nrow() is five calls

training_frame <- function(formula, data, extras, na_action, traits) {
  if (length(formula) != 3L) fail("The formula needs a response on the left of `~`.")
  if (is.matrix(data)) data <- as.data.frame(data)
  check_formula(formula, data)
  when_needed <- function(frame) {
    if (!has_missing(frame)) return(frame) # na.omit copies the frame even when it drops nothing
    kept <- na_action(frame)
    if (nrow(kept) == 0L) {
      empty <- names(frame)[vapply(frame, function(x) all(is.na(x)), NA)]
      engine_function("models.training.refuse_no_rows", dropped = nrow(frame), empty = as.list(empty))
    }
    kept
  }
  picked <- extras
  if (!is.null(extras$subset)) picked$subset <- as.call(list(checked_subset, extras$subset))
  frame <- model_frame(with_poly_state(stats::terms(formula, data = data), data), data, picked, when_needed)
  if (traits$encoding != "codes") frame <- without_unused_levels(frame)
  terms <- freeze_terms(attr(frame, "terms"), data)
  if (any(dimnames(attr(terms, "factors"))[[1L]][1L] == attr(terms, "term.labels"))) {
    caution("The response `", names(frame)[1L], "` is also on the right of `~`, and was dropped from there.")
    formula[[3L]] <- call("-", formula[[3L]], formula[[2L]])
    return(training_frame(formula, data, extras, na_action, traits))
  }
  environment(terms) <- needed_environment(terms, extras, names(data))
  attr(frame, "terms") <- terms
  frame
}

# `subset` comes third, where other packages have a family or a count.
checked_subset <- function(rows) {
  one <- length(rows) == 1L && (is.character(rows) || (is.numeric(rows) && isTRUE(rows > 0)))
  if (one || is.function(rows) || is.list(rows)) {
    fail("`subset`, the third argument, must pick the rows to fit. Give the model's options by name.")
  }
  rows
}

# model.frame can do this, but it searches every row of every factor for distinct values.
without_unused_levels <- function(frame) {
  classes <- attr(attr(frame, "terms"), "dataClasses")
  for (i in seq_along(classes)[classes == "factor" | classes == "ordered"]) {
    x <- .subset2(frame, i)
    if (all(tabulate(x, length(attr(x, "levels"))) > 0L)) next
    if (!is.null(attr(x, "contrasts"))) {
      caution("`", names(frame)[i], "` has levels that no row uses, so its own contrasts were dropped.")
    }
    frame[[i]] <- x[, drop = TRUE]
  }
  frame
}

missing_value_rule <- function(given, traits) {
  if (!is.null(given)) return(match.fun(given))
  if (traits$keeps_missing) omit_missing_response else match.fun(getOption("na.action", "na.omit"))
}

omit_missing_response <- function(frame) {
  required <- c(1L, attr(attr(frame, "terms"), "offset"), which(names(frame) %in% c("(weights)", "(offset)")))
  dropped <- attr(stats::na.omit(frame[required]), "na.action")
  if (is.null(dropped)) frame else structure(frame[-dropped, , drop = FALSE], na.action = dropped)
}

# A formula made in a function would carry all of that function's variables into saveRDS().
needed_environment <- function(terms, extras, columns) {
  local <- environment(terms)
  if (is.null(local) || identical(local, topenv(local))) return(local)
  kept <- new.env(parent = topenv(local))
  wanted <- c(all.names(terms, unique = TRUE), unlist(lapply(extras, all.vars)))
  wanted <- wanted[!wanted %in% columns]
  while (!identical(local, parent.env(kept)) && !identical(local, emptyenv())) {
    here <- wanted %in% names(local)
    for (name in wanted[here]) tryCatch(assign(name, get(name, local), kept), error = identity) # a missing argument
    wanted <- wanted[!here]
    local <- parent.env(local)
  }
  kept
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
      engine_function("formula.limits.check_text_column", name = name, levels = texts, rows = length(x))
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

# New data, with the types and levels of the training data. No row is dropped.
new_frame <- function(fit, newdata, response) {
  terms <- if (response) fit[["terms"]] else stats::delete.response(fit[["terms"]])
  if (is.matrix(newdata)) {
    newdata <- as.data.frame(`colnames<-`(newdata, colnames(newdata) %||% fit[["columns"]]))
  }
  if (!is.list(newdata)) fail("The data must be a data frame, but it is of class ", class(newdata)[1L], ".")
  extras <- fit[["extras"]]
  if (length(extras)) extras <- extras[names(extras) %in% c("offset", if (response) "weights")]
  needed <- c(all.vars(attr(terms, "predvars")), if (length(extras)) unlist(lapply(extras, all.vars)))
  found <- match(needed, names(newdata))
  if (anyNA(found)) refuse_absent_columns(fit, unique(needed[is.na(found)]))
  fitted <- attr(terms, "inputs")$columns
  for (name in needed) {
    if (is.object(fitted[[name]]) && is_time(fitted[[name]])) {
      newdata[[name]] <- in_units_of(fitted[[name]], newdata[[name]], name)
    }
  }
  for (variable in as.list(attr(terms, "predvars"))[-1L]) {
    if (!is.call(variable)) next
    for (name in all.vars(variable)) {
      if (!is.null(fitted[[name]])) newdata[[name]] <- as_calculated(fitted[[name]], newdata[[name]], name, variable)
    }
  }
  frame <- model_frame(terms, newdata, extras)
  names <- predictor_names(terms, frame)
  fitted_as <- attr(fit[["terms"]], "dataClasses")[names]
  for (name in names[fitted_as != "numeric" | attr(attr(frame, "terms"), "dataClasses")[names] != "numeric"]) {
    x <- .subset2(frame, name)
    if (fitted_as[[name]] == "numeric" && is.numeric(x)) next
    frame[[name]] <- conformed(x, name, fitted_as[[name]], fit[["xlevels"]][[name]], model_traits(fit[["kind"]]))
  }
  frame
}

# R would take an absent column from the workspace, where the training values may still be.
refuse_absent_columns <- function(fit, names) {
  workspace <- environment(fit[["terms"]])
  is_column <- function(name) name %in% fit[["columns"]] || has_rows(get0(name, workspace), fit[["model"]])
  absent <- Filter(is_column, names)
  if (length(absent)) fail("The data has no column ", paste0("`", absent, "`", collapse = " or "), ".")
}

# A calculation such as `as.numeric(f)` or `x > 5` would silently mean something else for another type, or
# another order of levels.
as_calculated <- function(fitted, x, name, variable) {
  if (is.factor(fitted)) {
    if (identical(class(x), class(fitted)) && identical(levels(x), levels(fitted))) return(x)
    return(factor(x, union(levels(fitted), levels(factor(x))), ordered = is.ordered(fitted)))
  }
  if (is.character(fitted) && is.factor(x)) return(as.character(x))
  if (!is.numeric(fitted) || is.object(fitted)) return(x)
  if (any(all.names(variable) %in% c("factor", "as.factor", "ordered", "as.ordered", "as.character"))) {
    # As a level, the integer 100000 is "100000" and the double is "1e+05".
    whole <- is.numeric(x) && !is.object(x) && all(x == round(x) & abs(x) < 2^31, na.rm = TRUE)
    if (whole) storage.mode(x) <- storage.mode(fitted)
  } else if ((is.character(x) || is.factor(x)) && !all(is.na(x))) {
    fail("`", name, "` was numeric in the training data, but here it is ", class(x)[1L], ".")
  }
  x
}

is_time <- function(x) inherits(x, c("Date", "POSIXt", "difftime"))

# A model sees dates as days, date-times as seconds, and durations in their own units.
in_units_of <- function(fitted, x, name) {
  duration <- inherits(fitted, "difftime")
  if (!(is_time(x) && duration == inherits(x, "difftime"))) {
    if (all(is.na(x))) return(fitted[rep(NA_integer_, length(x))])
    held <- if (duration) "durations" else "dates or times"
    fail("`", name, "` held ", held, " when the model was fitted. Convert it to those.")
  }
  if (duration) return(`units<-`(x, units(fitted)))
  if (inherits(x, "Date") == inherits(fitted, "Date")) return(x)
  if (inherits(x, "Date")) .POSIXct(86400 * as.double(x), "UTC") else .Date(as.double(x) / 86400)
}

has_rows <- function(x, frame) (is.atomic(x) || is.data.frame(x)) && NROW(x) >= max(nrow(frame), 2L)

conformed <- function(x, name, fitted_as, levels, traits) {
  if (is.null(levels)) {
    given_as <- stats::.MFclass(x)
    if (given_as == fitted_as) return(x)
    if (all(is.na(x))) return(if (fitted_as == "logical") as.logical(x) else as.double(x))
    if (given_as == "other") given_as <- paste("of class", class(x)[1L])
    fail("`", name, "` was ", fitted_as, " in the training data, but here it is ", given_as, ".")
  }
  codes <- if (is.factor(x)) match(levels(x), levels)[x] else match(as.character(x), levels)
  unseen <- unique(as.character(x[is.na(codes) & !is.na(x)]))
  if (length(unseen)) {
    (if (traits$skips_unseen_levels) caution else fail)(
      "`", name, "` has levels that the training data did not have: ",
      toString(paste0("`", utils::head(unseen, 8L), "`")),
      if (traits$skips_unseen_levels) ". They count as missing." else ". Recode them, or set them to NA."
    )
  }
  factor_of(codes, levels, fitted_as == "ordered")
}
