# Values on their way to the engine and back. The types that come back are those of output/values.py.

# reticulate makes a scalar of a vector of length one, but never of a list. as.list() would look for a method.
as_list <- function(x) as.vector(x, "list")

# reticulate passes an array without copying it, but turns a plain vector into a list, element by element.
as_engine_numbers <- function(x) {
  if (is.null(x)) return(NULL)
  shape <- dim(x)
  x <- if (is.integer(x) && !anyNA(x)) as.integer(x) else as.double(x)
  dim(x) <- if (is.null(shape)) length(x) else shape
  x
}

engine_text <- function(x) {
  x <- as_utf8(as.character(x))
  if (!all(validUTF8(x))) {
    fail(
      "The text ", encodeString(x[!validUTF8(x)][1L], quote = "`"), " is not valid in this locale. ",
      "Read the file with its own encoding, as in `fileEncoding = \"latin1\"`."
    )
  }
  as_list(x)
}

# Text from the engine, as R's own readers would give it: in a locale such as C, its bytes with no mark.
native_text <- function(x) if (is.character(x) && reads_only_ascii()) `Encoding<-`(x, "unknown") else x

r_levels <- function(names) replace(native_text(names), names == na_level, NA)

engine_classes <- function(x, levels = NULL) {
  list(
    levels = engine_text(if (is.logical(x)) c("FALSE", "TRUE") else named_levels(levels %||% levels(as.factor(x)))),
    kind = if (is.ordered(x)) "ordered" else if (is.factor(x)) "factor" else "plain",
    logical = is.logical(x)
  )
}

is_categorical <- function(x) is.factor(x) || is.character(x) || is.logical(x)

# Positions among the levels, from 0.
level_codes <- function(x) if (is.logical(x)) as.integer(x) else as.integer(as.factor(x)) - 1L

as_engine_labels <- function(x) {
  if (is.character(x)) {
    distinct <- unique(as.vector(x))
    engine_text(distinct) # refuses what cannot be sorted
    levels <- sort(distinct)
    return(replace(as_engine_labels(factor_of(match(x, levels), levels)), "kind", "plain"))
  }
  codes <- level_codes(x)
  if (anyNA(codes)) codes[is.na(codes)] <- -1L
  dim(codes) <- length(codes)
  c(list("@" = "labels", codes = codes), engine_classes(x))
}

# An option. A named vector becomes a dict, a matrix with dimnames a Named, and a data frame a Frame. NA becomes
# NaN, which no option accepts.
to_engine <- function(x) {
  if (inherits(x, "python.builtin.object")) return(x)
  if (is_from_matrix_package(x)) x <- from_matrix_package(x)
  if (is_sparse(x)) return(if (length(unlist(dimnames(x)))) as_engine_named(x) else as_engine_sparse(x))
  if (is.object(x)) x <- as_engine_object(x)
  if (inherits(x, "integer64")) x <- read_values(x, "An option")
  if (is.character(x)) x[] <- as_utf8(x)
  if (is.null(x) || is_plain_scalar(x) || is_converted(x)) return(x)
  if (is.function(x)) return(function(...) do.call(x, lapply(list(...), from_engine)))
  if (inherits(x, "dg_fit")) return(c(list("@" = "fit"), fit_handle(x, whole = TRUE)))
  if (is.factor(x)) return(as_engine_labels(x))
  if (is.data.frame(x)) return(as_engine_frame(x))
  if (is.table(x) && length(dim(x)) > 1L && has_named_dimensions(x)) return(as_engine_crosstab(x))
  if (is.matrix(x) && is.numeric(x) && length(unlist(dimnames(x)))) return(as_engine_named(x))
  if (is.list(x) || !is.null(names(x))) return(with_utf8_names(lapply(as.list(x), to_engine)))
  if (!is.atomic(x)) return(deparse1(x))
  if (length(x) == 1L && length(dim(x)) < 2L) return(if (is.na(x)) NaN else as.vector(x))
  if (is.numeric(x)) as_engine_numbers(x) else lapply(x, to_engine)
}

# A class whose objects stand for something that the engine holds gives that here.
as_engine_object <- function(x) UseMethod("as_engine_object")

#' @export
as_engine_object.default <- function(x) x

is_converted <- function(x) is.list(x) && !is.object(x) && !is.null(x[["@"]])

has_named_dimensions <- function(x) {
  names <- names(dimnames(x))
  length(names) > 0L && all(nzchar(names)) && !anyDuplicated(names) && all(lengths(dimnames(x)) == dim(x))
}

as_engine_crosstab <- function(x) {
  if (!has_named_dimensions(x)) {
    fail("Each dimension of the table needs a name of its own, as from table(box = ..., fruit = ...).")
  }
  list("@" = "crosstab", values = as_engine_numbers(x), levels = lapply(dimnames(x), engine_text))
}

as_engine_named <- function(x) {
  names <- lapply(dimnames(x), function(names) if (!is.null(names)) engine_text(names))
  values <- if (is_sparse(x)) as_engine_sparse(x) else as_engine_numbers(x)
  list("@" = "named", values = values, rows = names[[1L]], columns = names[[2L]])
}

# A data frame of numbers may stand for a matrix, whose rows go by name.
as_engine_frame <- function(x) {
  named <- is.character(attr(x, "row.names")) && all(vapply(x, is.numeric, NA))
  c(list("@" = "frame", row_names = if (named) engine_text(row.names(x))), frame_columns(x, names(x)))
}

# A dict would keep only the last value of a repeated name.
with_utf8_names <- function(x) {
  if (is.null(names(x))) return(x)
  if (twice <- anyDuplicated(names(x), incomparables = "")) fail("The name `", names(x)[twice], "` is given twice.")
  stats::setNames(x, as_utf8(names(x)))
}

# A logical array, or a table, as an array of numbers with the same names.
as_plain_numbers <- function(x) {
  if (is.array(x) && is.logical(x)) storage.mode(x) <- "integer"
  if (is.table(x)) unclass(x) else x
}

without_row_names <- function(x) if (is.matrix(x)) `rownames<-`(x, NULL) else x

is_plain_scalar <- function(x) is.atomic(x) && is.null(attributes(x)) && length(x) == 1L && !is.na(x)

from_engine <- function(x) {
  if (!is.list(x)) {
    if (length(dim(x)) == 1L) dim(x) <- NULL
    if (is.double(x) && anyNA(x)) x[is.na(x)] <- NA
    return(x)
  }
  type <- x[["type"]]
  for (i in seq_along(x)) {
    if (is.list(x[[i]]) || is.double(x[[i]]) || is.array(x[[i]])) x[[i]] <- from_engine(x[[i]])
  }
  switch(if (is.character(type) && length(type) == 1L) type else "",
    Named = with_names(x$values, x$rows, x$columns),
    Labels = from_labels(x$codes, x$classes),
    Crosstab = as.table(array(x$values, unname(lengths(x$levels)), lapply(x$levels, unlist))),
    Sparse = Matrix::sparseMatrix(x$rows, p = x$starts, x = x$values, dims = x$shape, index1 = FALSE),
    Seeded = structure(x$value, seed = x$seed),
    Trained = new_fit(x, x[intersect(c("inputs", "origin"), names(x))]),
    Positions = replace(`storage.mode<-`(x$values, "integer") + 1L, x$values < 0L, NA),
    Table = from_table(x$columns, x$rows),
    Anova = structure(
      as.data.frame(x$table),
      heading = x$heading, class = c("anova", "data.frame")
    ),
    Report = from_report(x$text, x$values),
    x
  )
}

with_names <- function(values, rows, columns) {
  if (is.list(values)) values <- native_text(unlist(values))
  rows <- native_text(unlist(rows))
  if (length(dim(values)) == 2L) dimnames(values) <- list(rows, native_text(unlist(columns))) else names(values) <- rows
  values
}

from_labels <- function(codes, classes) {
  if (classes$kind == "plain") return(native_text(unlist(classes$values))[codes])
  factor_of(codes, r_levels(unlist(classes$names)), classes$kind == "ordered")
}

factor_of <- function(codes, levels, ordered = FALSE) {
  attr(codes, "levels") <- levels
  class(codes) <- c(if (ordered) "ordered", "factor")
  codes
}

from_table <- function(columns, rows) {
  table <- list2DF(lapply(columns, function(column) if (is.list(column)) as.character(column) else column))
  if (length(rows)) row.names(table) <- make.unique(rows)
  table
}

from_report <- function(text, values) {
  names(values) <- chartr("_", ".", names(values))
  structure(values, text = text, class = "dg_report")
}

#' @export
print.dg_report <- function(x, ...) {
  if ("digits" %in% ...names()) fail("This text is already written. Print one of its elements to other `digits`.")
  refuse_dots(..., .allowed = print_arguments)
  print_text(attr(x, "text"))
  invisible(x)
}

print_text <- function(text) cat("\n", text, "\n\n", sep = "")

# R spells options with dots, as in `se.fit`.
engine_names <- function(options) {
  if (length(options) && !all(nzchar(names(options) %||% ""))) fail("Give each option by its name.")
  names(options) <- chartr(".", "_", names(options))
  options
}
