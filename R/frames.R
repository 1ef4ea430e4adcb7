# Model frames, made by R's own model.frame so that any R expression works in a formula.

# `extras` holds the unevaluated `subset`, `weights` and `offset`, which model.frame looks for in the data.
training_frame <- function(formula, data, extras, na_action, traits) {
  if (length(formula) != 3L) fail("The formula needs a response on the left of `~`.")
  if (is.matrix(data)) data <- as.data.frame(data)
  check_formula(formula, data)
  when_needed <- function(frame) {
    if (!anyNA(frame)) return(frame) # na.omit copies the frame even when it drops nothing
    kept <- na_action(frame)
    if (nrow(kept) == 0L) {
      empty <- names(frame)[vapply(frame, function(x) all(is.na(x)), NA)]
      engine_function("models.training.refuse_no_rows", dropped = nrow(frame), empty = as.list(empty))
    }
    kept
  }
  call <- c(quote(stats::model.frame.default), quote(formula), quote(data), extras)
  if (!is.null(extras$subset)) call$subset <- as.call(list(checked_subset, extras$subset))
  frame <- eval(as.call(c(call, na.action = when_needed)))
  if (traits$encoding != "codes") frame <- without_unused_levels(frame)
  terms <- freeze_terms(attr(frame, "terms"), data)
  if (any(rownames(attr(terms, "factors"))[1L] == attr(terms, "term.labels"))) {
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
  for (i in which(vapply(unclass(frame), is.factor, NA))) {
    x <- .subset2(frame, i)
    if (all(tabulate(x, nlevels(x)) > 0L)) next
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
  wanted <- setdiff(c(all.names(terms), unlist(lapply(extras, all.vars))), columns)
  while (!identical(local, parent.env(kept)) && !identical(local, emptyenv())) {
    here <- intersect(wanted, names(local))
    for (name in here) tryCatch(assign(name, get(name, local), kept), error = identity) # a missing argument
    wanted <- setdiff(wanted, here)
    local <- parent.env(local)
  }
  kept
}

# The frame's columns that some term uses, as opposed to the response, offsets and weights.
predictor_names <- function(terms, frame) {
  factors <- attr(terms, "factors")
  if (length(factors)) names(frame)[which(.rowSums(factors, nrow(factors), ncol(factors)) > 0)] else character()
}

# The levels of each factor or text column, after refusing those that make no sense as predictors.
training_levels <- function(frame, terms, traits) {
  columns <- .subset(frame, predictor_names(terms, frame))
  columns <- columns[vapply(columns, function(x) is.factor(x) || is.character(x), NA)]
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
  extras <- as.list(fit[["extras"]])[intersect(c("offset", if (response) "weights"), names(fit[["extras"]]))]
  needed <- c(all.vars(attr(terms, "predvars")), unlist(lapply(extras, all.vars)))
  # R would take an absent column from the workspace, where the training values may still be.
  is_column <- function(name) name %in% fit[["columns"]] || has_rows(get0(name, environment(terms)), fit[["model"]])
  absent <- Filter(is_column, unique(needed[!needed %in% names(newdata)]))
  if (length(absent)) fail("The data has no column ", paste0("`", absent, "`", collapse = " or "), ".")
  fitted <- attr(terms, "inputs")$columns
  for (name in intersect(names(fitted)[vapply(fitted, is_time, NA)], needed)) {
    newdata[[name]] <- in_units_of(fitted[[name]], newdata[[name]], name)
  }
  call <- c(quote(stats::model.frame.default), quote(terms), quote(newdata), extras)
  frame <- eval(as.call(c(call, na.action = stats::na.pass)))
  fitted_as <- attr(fit[["terms"]], "dataClasses")
  for (name in predictor_names(terms, frame)) {
    x <- .subset2(frame, name)
    if (fitted_as[[name]] == "numeric" && is.numeric(x)) next
    frame[[name]] <- conformed(x, name, fitted_as[[name]], fit[["xlevels"]][[name]], model_traits(fit[["kind"]]))
  }
  frame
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
  structure(codes, levels = levels, class = c(if (fitted_as == "ordered") "ordered", "factor"))
}
