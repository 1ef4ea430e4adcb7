# What a fit keeps of its caller's: its own copy of the variables that it uses, for the rows that it used.

# The names that code takes from outside itself. Each is named by its use: the function that it is an argument
# of, "" if it stands alone, "()" if it is called, or "$k" if only its element `k` is taken.
free_names <- function(code, bound = character(), use = "") {
  if (is.name(code)) {
    name <- as.character(code)
    return(if (nzchar(name) && !name %in% bound) stats::setNames(name, use))
  }
  if (!is.call(code)) return(NULL)
  called <- called_name(code)
  parts <- as.list(code)[-1L]
  within <- function(parts, bound) unlist(unname(lapply(parts, free_names, bound, called)))
  if (called %in% c("::", ":::")) return(NULL)
  if (called == "function") return(within(c(as.list(parts[[1L]]), parts[2L]), c(bound, names(parts[[1L]]))))
  if (called == "for") return(within(parts[-1L], c(bound, as.character(parts[[1L]]))))
  if (called == "{") return(free_names_in_sequence(parts, bound))
  if (!is.null(assigned_name(code))) return(within(parts[2L], bound))
  if (is_element(code)) return(free_names(parts[[1L]], bound, paste0("$", as.character(parts[[2L]]))))
  c(free_names(code[[1L]], bound, "()"), within(if (called == "@") parts[1L] else parts, bound))
}

free_names_in_sequence <- function(statements, bound) {
  found <- NULL
  for (statement in statements) {
    found <- c(found, free_names(statement, bound, "{"))
    bound <- c(bound, assigned_name(statement))
  }
  found
}

assigned_name <- function(code) {
  if (is.call(code) && called_name(code) %in% c("<-", "=") && is.name(code[[2L]])) as.character(code[[2L]])
}

is_element <- function(call) {
  called_name(call) == "$" || (called_name(call) == "[[" && length(call) == 3L && is.character(call[[3L]]))
}

# As free_names(), for a list of expressions.
names_used <- function(expressions) {
  c(stats::setNames(character(), character()), unlist(unname(lapply(expressions, free_names))))
}

variables_used <- function(expressions) {
  uses <- names_used(expressions)
  uses[names(uses) != "()"]
}

# The value that a name has in `env`, or NULL. The search stops short of the environment `beyond`.
value_in <- function(env, name, beyond = emptyenv(), mode = "any") {
  while (!identical(env, beyond) && !identical(env, emptyenv())) {
    if (exists(name, env, inherits = FALSE)) {
      value <- tryCatch(get0(name, env, mode, inherits = FALSE), error = function(error) NULL) # a missing argument
      if (mode == "any" || !is.null(value)) return(list(value))
    }
    env <- parent.env(env)
  }
  NULL
}

# The first environment above `env` that is a package's, and not the user's.
first_package <- function(env) {
  top <- topenv(env, NULL)
  if (identical(top, globalenv())) parent.env(top) else top
}

# Copy into `kept` the user's variables that `uses` names. An environment itself would bring all its variables
# into saveRDS(), and let later changes to them change the fit.
copy_variables <- function(uses, env, kept, seen = list()) {
  beyond <- first_package(env)
  for (name in setdiff(uses, "...")) {
    how <- names(uses)[uses == name]
    found <- value_in(env, name, beyond, if (all(how == "()")) "function" else "any")
    if (is.null(found)) next
    value <- found[[1L]]
    if (all(startsWith(how, "$")) && (is.data.frame(value) || is.list(value) && !is.object(value))) {
      value <- .subset(value, stats::na.omit(pmatch(unique(substring(how, 2L)), names(value))))
    }
    assign(name, detached(value, seen), kept)
  }
  kept
}

# A function or formula, or any in a list or call, with only the variables that it uses. `seen` pairs the
# functions that are being copied with their copies, since they may call each other.
detached <- function(x, seen = list()) {
  if (typeof(x) == "closure") return(detached_function(x, seen))
  if (inherits(x, "formula")) {
    env <- environment(x)
    if (!is.null(env) && !identical(env, topenv(env, NULL))) {
      environment(x) <- copy_variables(free_names(unclass(x)), env, new.env(parent = topenv(env, NULL)), seen)
    }
  } else if (is.call(x) && called_name(x) %in% c("function", "{")) {
    x <- utils::removeSource(call("(", x))[[2L]] # a reference to the source holds its whole file
  } else if ((is.call(x) && called_name(x) != "~") || (is.list(x) && !is.data.frame(x))) {
    class <- oldClass(x)
    x <- unclass(x)
    for (i in seq_along(x)) if (is.recursive(x[[i]])) x[[i]] <- detached(x[[i]], seen)
    oldClass(x) <- class
  }
  x
}

detached_function <- function(fn, seen) {
  env <- environment(fn)
  if (isNamespace(env) || isS4(fn)) return(fn)
  for (pair in seen) if (identical(pair[[1L]], fn)) return(pair[[2L]])
  uses <- free_names(call("function", formals(fn), body(fn)))
  holder <- function(...) environment()
  environment(holder) <- topenv(env, NULL)
  dots <- if ("..." %in% uses) eval(quote(list(...)), env)
  kept <- do.call(holder, detached(as.list(dots), seen), envir = baseenv())
  copy <- utils::removeSource(fn)
  environment(copy) <- kept
  copy_variables(uses, env, kept, c(seen, list(list(fn, copy))))
  copy
}

# The environment for a fit's terms: the user's variables that `uses` names.
terms_environment <- function(uses, env) {
  top <- topenv(env, NULL)
  kept <- copy_variables(uses, env, new.env(parent = top))
  if (identical(env, top) && !length(kept)) return(top)
  structure(kept, copied_from = if (identical(env, top)) "top" else "function")
}

# update() hands back a fit's formula, whose environment has only what that fit used. The caller's own variables
# stand in for those of the place where the formula was written.
with_callers_variables <- function(formula, extras, caller) {
  source <- attr(environment(formula), "copied_from")
  if (is.null(source)) return(formula)
  beyond <- if (source == "top") first_package(caller) else topenv(caller, NULL)
  env <- new.env(parent = environment(formula))
  for (name in unique(c(all.names(formula), unlist(lapply(extras, all.names))))) {
    if (length(found <- value_in(caller, name, beyond))) assign(name, found[[1L]], env)
  }
  environment(formula) <- env
  formula
}

# Whether an argument holds data itself, as under do.call(), and not just the code that finds it.
is_inlined <- function(argument) {
  if (!is.call(argument)) return(is.list(argument) || is.environment(argument) || length(argument) > 1L)
  called_name(argument) != "~" && called_name(argument) != "function" && any(vapply(argument, is_inlined, NA))
}

# The call that a fit keeps for update(). `inputs` is from formula_inputs() or xy_inputs().
stored_call <- function(call, inputs) {
  arguments <- as.list(call)
  if (is_inlined(arguments[["formula"]]) || is_inlined(arguments[["data"]])) {
    arguments[c("subset", "weights", "offset")] <- NULL
    own <- c(used_arguments(inputs), inputs$by_row)
    arguments[names(own)] <- own
    arguments$sequence <- inputs$fit$sequence_ids$ids[c(inputs$fit$sequence_ids$codes) + 1L]
  } else {
    arguments <- with_unused_rows_blank(arguments, inputs$used)
  }
  if (inherits(arguments[["formula"]], "formula")) environment(arguments$formula) <- environment(inputs$fit$terms)
  others <- names(arguments) != "formula" & vapply(arguments, is.recursive, NA)
  arguments[others] <- detached(arguments[others])
  as.call(arguments)
}

# The data arguments that give the same fit from only what it used.
used_arguments <- function(inputs) {
  fit <- inputs$fit
  if (!is.null(fit$given)) return(Filter(length, stats::setNames(fit$given, c("formula", "data", "weights", "offset"))))
  frame <- fit$model
  terms <- fit$terms
  extras <- Filter(length, list(weights = frame[["(weights)"]], offset = frame[["(offset)"]]))
  table <- used_rows(Filter(is.atomic, read_times(inputs$table)), inputs$used, terms)
  table <- structure(table, class = "data.frame", row.names = attr(frame, "row.names"))
  if (!is.null(fit$origin)) {
    return(c(list(formula = table[fit$columns]), if (attr(terms, "response")) list(data = frame[[1L]]), extras))
  }
  in_data <- names(attr(terms, "inputs")$extras)
  extras[in_data] <- fit$extras[in_data]
  offsets <- vapply(as.list(attr(terms, "variables"))[attr(terms, "offset") + 1L], deparse1, "")
  labels <- c(attr(terms, "term.labels"), offsets, if (!length(attr(terms, "term.labels"))) "1")
  response <- if (attr(terms, "response")) terms[[2L]]
  formula <- stats::formula(terms)
  if (attr(terms, "inputs")$removed) formula <- stats::reformulate(labels, response, attr(terms, "intercept") == 1L)
  c(list(formula = formula, data = table), extras)
}

with_unused_rows_blank <- function(arguments, used) {
  for (name in intersect(c("weights", "offset"), names(arguments))) {
    x <- arguments[[name]]
    if (is.atomic(x) && length(x) > 1L) arguments[[name]] <- blank_rows(unname(x), setdiff(seq_along(x), used))
  }
  arguments
}

# A copy with NA in some rows, and without the levels and names that only those rows had.
blank_rows <- function(x, rows, keep_names = FALSE) {
  if (is_sparse(x)) return(blank_sparse_rows(x, rows, keep_names))
  if (is.matrix(x)) x[rows, ] <- NA else is.na(x) <- rows
  if (!keep_names && !is.null(row_labels(x))) if (is.matrix(x)) rownames(x)[rows] <- NA else names(x)[rows] <- NA
  if (is.factor(x)) with_levels(x, used_levels(x)) else x
}

# data.table writes into the vectors of any data frame, so a fit must not share its caller's.
own_copy <- function(x) if (!is.null(x)) `attributes<-`(.subset(x, seq_along(x)), attributes(x))

# `sent` has the copies of numeric columns that were made for the engine. Giving one other attributes does not
# copy it again.
own_frame <- function(frame, sent) {
  sent <- sent[match(names(frame), names(sent))]
  columns <- Map(unclass(frame), sent, f = function(x, copy) {
    reusable <- is.double(x) && is.null(attributes(x)) && is.double(copy)
    if (reusable) `attributes<-`(copy, list(names = NULL)) else own_copy(x)
  })
  `attributes<-`(columns, attributes(frame))
}
