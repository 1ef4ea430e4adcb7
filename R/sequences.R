# The `sequence` argument of a model whose rows are the steps of sequences.

# The `column` that `sequence` names, or "" for a vector; and each row's `ids`. `code` is the argument as it was
# written, so that a column's name needs no quotes.
read_sequence <- function(code, value, table) {
  columns <- if (is.data.frame(table)) names(table)
  if (is.name(code) && as.character(code) %in% columns) value <- as.character(code)
  if (is.null(value)) return(NULL)
  if (!is.character(value) || length(value) != 1L) {
    check_row_order(value, "sequence", row_labels(table))
    return(list(column = "", ids = value))
  }
  if (!value %in% columns) fail("The data has no column `", value, "`.")
  list(column = value, ids = table[[value]])
}

# Number each row's sequence from 0, in order of first appearance.
sequence_codes <- function(ids, count, rows = seq_len(count)) {
  if (length(ids) != count || anyNA(ids)) fail("`sequence` needs an id for each of the ", count, " rows.")
  ids <- if (inherits(ids, "integer64")) exact_labels(ids)[rows] else ids[rows]
  as.array(match(ids, unique(ids)) - 1L)
}

# The column of ids is no predictor.
without_sequence <- function(table, sequence) {
  if (is.null(sequence) || !nzchar(sequence$column)) table else as.data.frame(table)[names(table) != sequence$column]
}

# Add the sequences to what formula_inputs() or xy_inputs() gave.
with_sequence <- function(inputs, sequence, count) {
  if (is.null(sequence)) return(inputs)
  inputs$rows$sequence <- sequence_codes(sequence$ids, count, inputs$used)
  ids <- distinct_ids(sequence$ids[inputs$used])
  inputs$fit$sequence_ids <- list(column = sequence$column, codes = inputs$rows$sequence, ids = ids)
  inputs$origin$sequence <- sequence$column
  inputs
}

# New rows use the fit's column if they have it, and are otherwise one sequence.
new_sequence_ids <- function(fit, data, given) {
  column <- fit[["sequence_ids"]]$column %||% fit[["origin"]]$sequence
  read_sequence(NULL, given %||% if (isTRUE(column %in% names(data))) column, data)$ids
}

new_sequence <- function(fit, data, given) {
  ids <- new_sequence_ids(fit, data, given)
  if (!is.null(ids)) sequence_codes(ids, NROW(data))
}

# In order of first appearance, and with no levels of other rows.
distinct_ids <- function(ids) unname(if (is.factor(ids)) droplevels(unique(ids)) else ids[!duplicated(ids)])

refuse_gaps <- function(frame) fail("There are missing values, and a sequence cannot skip a step.")
