# New data, with the types, units and levels of the training data.

# No row is dropped.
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
  for (name in names(fitted)[vapply(fitted, is.object, NA)]) {
    if (is_time(fitted[[name]]) && name %in% needed) {
      newdata[[name]] <- in_units_of(fitted[[name]], newdata[[name]], name)
    }
  }
  for (variable in as_list(attr(terms, "predvars"))[-1L]) {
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
