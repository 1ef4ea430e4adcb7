# Encoding one fold as if its training rows were all the data there is.

# Functions whose value for a row depends on that row alone. Any other may learn from the rest.
rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "<", ">", "<=", ">=", "==", "!=", "&", "|", "!", "I", "offset",
  "log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "sin", "cos", "tan", "tanh",
  "round", "floor", "ceiling", "pmin", "pmax", "ifelse", "is.na", "cbind", "factor", "as.factor", "$", "[", "[["
)

learns_from_rows <- function(terms) {
  is_rowwise <- function(x) {
    !is.call(x) || (called_name(x) %in% rowwise_functions && all(vapply(as.list(x)[-1L], is_rowwise, NA)))
  }
  !all(vapply(as.list(attr(terms, "variables"))[-1L], is_rowwise, NA))
}

# A function of the positions of training and held-out rows. It gives both encoded, or the text of an error.
# With `table`, the formula is evaluated afresh; without, only the levels are learned again.
fold_encoder <- function(frame, table, traits) {
  force(table)
  traits$skips_unseen_levels <- TRUE
  encode <- function(training, held_out) {
    own <- fold_frame(frame, table, training, stats::formula(attr(frame, "terms")))
    if (traits$encoding != "codes") own <- without_unused_levels(own)
    terms <- attr(own, "terms")
    other <- fold_frame(frame, table, held_out, terms)
    xlevels <- training_levels(own, terms, traits)
    for (name in names(xlevels)) {
      other[[name]] <- conformed(other[[name]], name, attr(terms, "dataClasses")[[name]], xlevels[[name]], traits)
    }
    first <- encode_frame(own, traits, xlevels)
    list(first, encode_frame(other, traits, xlevels, first$contrasts))
  }
  function(training, held_out) tryCatch(suppressWarnings(encode(training, held_out)), error = conditionMessage)
}

# `formula` is a plain formula for training rows, and the terms that they gave for held-out rows.
fold_frame <- function(frame, table, rows, formula) {
  if (is.null(table)) return(frame[rows, , drop = FALSE])
  table <- table[rows, , drop = FALSE]
  part <- model_frame(with_poly_state(stats::terms(formula), table), table, list())
  if (nrow(part) != length(rows)) fail("The formula's variables must be columns of `data` for it to be refitted.")
  if (!inherits(formula, "terms")) attr(part, "terms") <- freeze_terms(attr(part, "terms"), table)
  for (name in intersect(c("(weights)", "(offset)"), names(frame))) part[[name]] <- frame[[name]][rows]
  part
}

# The rows of the user's data that a model frame was made from, with any variables from outside it added.
original_rows <- function(frame, data, call, caller) {
  terms <- attr(frame, "terms")
  from <- function(env) {
    table <- data %||% eval(call$data, env)
    if (is.matrix(table)) table <- as.data.frame(table)
    whole <- suppressWarnings(stats::model.frame.default(terms, table, na.action = stats::na.pass))
    rows <- match(attr(frame, "row.names"), attr(whole, "row.names"))
    values <- function(x) lapply(x[names(whole)], as.vector)
    stopifnot(isTRUE(all.equal(values(whole[rows, , drop = FALSE]), values(frame))))
    others <- setdiff(all.vars(terms), names(table))
    outside <- mget(others, environment(terms), inherits = TRUE, ifnotfound = list(NULL))
    outside <- Filter(function(x) (is.atomic(x) || is.data.frame(x)) && NROW(x) == nrow(whole), outside)
    columns <- lapply(c(as.list(table), outside), take_rows, rows)
    structure(columns, class = "data.frame", row.names = seq_along(rows))
  }
  for (env in list(caller, environment(terms))) {
    if (!is.null(found <- tryCatch(from(env), error = function(error) NULL))) return(found)
  }
  fail("This needs the data that the model was fitted to, which has changed or cannot be found. Pass `data`.")
}
