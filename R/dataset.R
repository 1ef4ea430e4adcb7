#' Data larger than memory
#'
#' `dg_dataset()` names Parquet data, and stands where a data frame would. The rows never enter R: the engine
#' reads them a partition at a time with Dask, and only the columns that the formula uses.
#'
#' [dg_lm()], [dg_glm()], [dg_multinom()], [dg_ridge()], [dg_bayes_lm()], [dg_lda()], [dg_qda()],
#' [dg_naive_bayes()] and [dg_knn()] fit to a dataset, with the answer that they give in memory. The engine
#' reads the formula itself, so its names must be columns and its functions those that a model file can hold
#' (see [dg_save()]). `weights` and `offset` must be columns too, and there is no `subset`.
#'
#' Any fit predicts on a dataset. The result is lazy, as are residuals, leverages and Cook's distances:
#' nothing is read until `dg_collect()` brings it into memory or `dg_write()` writes it to files.
#'
#' A dataset refuses to be read once its files have changed. So does a table with a log, such as Delta Lake's.
#'
#' These functions need the Python packages dask, distributed and pyarrow.
#'
#' @param path For `dg_dataset()`, a Parquet file or a folder of them, in which folders named as `year=2020`
#'   give their files that column. For `dg_write()`, a new or empty folder.
#' @param x A lazy result. `dg_collect()` also takes a dataset.
#' @param rows The most rows to collect, from the start.
#' @return `dg_dataset()` and `dg_write()` give a dataset. `dg_collect()` gives a data frame for a dataset, and
#'   for a lazy result what the same call gives on a data frame, without row names.
#' @seealso [dg_cluster()]
#' @examplesIf dg_available()
#' \dontrun{
#' flights <- dg_dataset("flights")
#' fit <- dg_lm(delay ~ poly(distance, 2) + carrier, flights)
#' dg_collect(predict(fit, flights), rows = 10)
#' dg_write(predict(fit, flights, interval = "prediction"), "predicted")
#' }
#' @export
dg_dataset <- function(path) {
  path <- absolute_path(path)
  require_dask()
  found <- on_partitions("describe", path = path)
  found$columns <- unlist(found$columns)
  structure(c(list(path = path), found), class = "dg_dataset")
}

#' @rdname dg_dataset
#' @export
dg_collect <- function(x, rows = Inf) {
  if (!is.numeric(rows) || !isTRUE(rows >= 0)) fail("`rows` must be one number, zero or more.")
  most <- if (is.finite(rows)) floor(rows)
  if (!is_dataset(x)) return(on_partitions("collect", request = lazy_request(x), rows = most))
  found <- on_partitions("collect_rows", path = x$path, fingerprint = x$fingerprint, rows = most)
  restore <- function(values, unit) {
    switch(unit, days = structure(values, class = "Date"), seconds = .POSIXct(values, "UTC"), values)
  }
  list2DF(stats::setNames(Map(restore, found$values, found$units), unlist(found$names)))
}

#' @rdname dg_dataset
#' @export
dg_write <- function(x, path) {
  on_partitions("write", request = lazy_request(x), path = absolute_path(path))
  invisible(dg_dataset(path))
}

#' Use a Dask cluster
#'
#' After `dg_cluster(address)`, work on a [dataset][dg_dataset] runs on that cluster, as do the folds of
#' [dg_cv()] and [dg_tune()] and the trees of [dg_forest()]. The answers do not change. Without a cluster,
#' this computer's cores do the work.
#'
#' Every worker needs this version of diglot installed by pip, in the version of Python that R uses, and must
#' see a dataset at the path that R does. A cluster runs what it is sent and R reads what it sends back, so
#' connect only to one that you trust.
#'
#' @param address The address of a running scheduler, such as `"tcp://127.0.0.1:8786"`. `NULL` disconnects.
#' @param ... Nothing. To cluster the rows of data, see [dg_kmeans()].
#' @param timeout The seconds to wait for it to answer.
#' @return The number of workers, invisibly.
#' @examplesIf dg_available()
#' \dontrun{
#' dg_cluster("tcp://127.0.0.1:8786")
#' dg_cv(dg_forest(Species ~ ., iris))
#' dg_cluster(NULL)
#' }
#' @export
dg_cluster <- function(address, timeout = 10, ...) {
  if (!is.null(address) && !(is.character(address) && length(address) == 1L)) {
    fail(
      "dg_cluster() connects to a Dask cluster, and takes its address. To cluster the rows of data, use ",
      "dg_kmeans(), dg_hclust(), dg_pam(), dg_dbscan() or dg_mixture()."
    )
  }
  refuse_dots(...)
  require_dask()
  invisible(engine_function("choose_cluster", address = address, timeout = timeout))
}

#' @export
print.dg_dataset <- function(x, ...) {
  refuse_dots(..., .allowed = c(print_arguments, "digits")) # it shows no fractions
  cat(x$text, "\n", sep = "")
  invisible(x)
}

#' @export
print.dg_lazy <- function(x, ...) {
  refuse_dots(..., .allowed = c(print_arguments, "digits")) # it shows no fractions
  cat("The lazy result of ", x$method, " on ", x$path, "\nUse dg_collect() or dg_write() to compute it.\n", sep = "")
  invisible(x)
}

#' @exportS3Method utils::head
head.dg_dataset <- function(x, n = 6L, ...) {
  refuse_dots(...)
  dg_collect(x, n)
}

#' @exportS3Method utils::head
head.dg_lazy <- head.dg_dataset

#' @export
dim.dg_dataset <- function(x) c(x$rows, length(x$columns))

#' @export
dimnames.dg_dataset <- function(x) list(NULL, x$columns)

#' @export
as.data.frame.dg_dataset <- function(x, ...) refuse_dataset()

#' @export
summary.dg_dataset_fit <- function(object, ...) {
  if (!inherits(try(require_dask(), silent = TRUE), "try-error")) {
    files <- object[["dataset"]]
    handle <- fit_handle(object, whole = TRUE)
    on_partitions("complete_summary", fit = handle, path = files$path, fingerprint = files$fingerprint)
  }
  NextMethod()
}

#' @exportS3Method stats::formula
formula.dg_dataset_fit <- function(x, ...) {
  refuse_dots(...)
  x[["formula"]]
}

is_dataset <- function(x) inherits(x, "dg_dataset")

refuse_dataset <- function() {
  fail("This needs its rows in memory, but was given a dataset. Collect them, or the first few, with dg_collect().")
}

on_partitions <- function(.name, ...) run_engine(paste0("dataset_", .name), list(...))

dask_libraries <- c("dask[dataframe,distributed]>=2025.5", "pyarrow")

require_dask <- function() {
  if (isTRUE(engine$has_dask)) return(invisible())
  # This has an effect only where reticulate manages the environment. Elsewhere the user is told what to run.
  if ("py_require" %in% getNamespaceExports("reticulate")) {
    try(suppressWarnings(getExportedValue("reticulate", "py_require")(dask_libraries)), silent = TRUE)
  }
  found <- engine_function("lacking_libraries")
  if (length(found$libraries)) {
    fail(
      "This needs the Python packages ", toString(found$libraries), ". Run this in a terminal, then restart R:\n  ",
      shQuote(found$python), " -m pip install ", paste(shQuote(dask_libraries), collapse = " ")
    )
  }
  engine$has_dask <- TRUE
}

fit_dataset <- function(kind, call, formula, data, extras, na_action, options) {
  if (is_dataset(formula) && is.null(data) && !takes_response(model_traits(kind))) {
    data <- formula
    formula <- ~.
  }
  if (!inherits(formula, "formula") || !is_dataset(data)) fail("With a dataset, give a formula and then the dataset.")
  if (!is.null(extras$subset)) fail("`subset` does not work on a dataset. Write those rows to files of their own.")
  require_dask()
  environment(formula) <- globalenv() # its own would be saved with the fit, and is never used
  recipe <- list(
    name = kind, options = to_engine(options), formula = formula_text(formula), path = data$path,
    weights = column_name(extras$weights, "weights"), offset = column_name(extras$offset, "offset"),
    na_action = rule_name(na_action), fingerprint = data$fingerprint
  )
  reply <- ask_engine("fit_dataset", recipe)
  fit <- new_fit(reply, c(reply[c("inputs", "origin")], list(
    call = call, formula = formula, functions = options[vapply(options, is.function, NA)],
    dataset = recipe[c("path", "fingerprint", "na_action")],
    recipe = if (!length(reply$record)) recipe
  )))
  class(fit) <- append(class(fit), "dg_dataset_fit", after = 1L)
  fit
}

# R prints 15 digits. A number that needs more gets them, so that the engine reads what was written.
formula_text <- function(formula) {
  attributes(formula) <- NULL
  paste(trimws(deparse(formula, 500L, control = "digits17")), collapse = " ")
}

column_name <- function(given, argument) {
  if (is.null(given)) return(NULL)
  if (!is.name(given) && !(is.character(given) && length(given) == 1L)) {
    fail("With a dataset, `", argument, "` must be the name of one of its columns, but it is `", deparse1(given), "`.")
  }
  as.character(given)
}

rule_name <- function(na_action) {
  rules <- list(omit = stats::na.omit, exclude = stats::na.exclude, fail = stats::na.fail)
  if (is.null(na_action)) return("omit")
  found <- names(Filter(function(rule) identical(rule, match.fun(na_action)), rules))
  if (!length(found)) fail("With a dataset, `na.action` must be na.omit, na.exclude or na.fail.")
  found
}

# A method's lazy result, if it works row by row and its rows are a dataset's. Otherwise NULL.
lazy_result <- function(fit, method, options, data, newdata, offset) {
  given <- newdata %||% data
  if (!is.null(given) && !is_dataset(given)) return(NULL)
  require_dask()
  if (!is.null(options[["cluster"]]) || any(startsWith(as.character(options[["type"]]), "HC"))) {
    files <- given %||% fit[["dataset"]]
    return(on_partitions("call",
      fit = fit_handle(fit, whole = TRUE), description = portable_design(fit), method = method, options = options,
      path = files$path, fingerprint = files$fingerprint
    ))
  }
  if (!on_partitions("is_lazy", model = fit[["kind"]], method = method)) return(NULL)
  if (!is.null(offset) && !is.character(offset)) fail("With a dataset, `offset` must be the name of a column.")
  files <- given %||% fit[["dataset"]]
  result <- structure(class = "dg_lazy", list(
    fit = fit, method = method, options = options, path = files$path, fingerprint = files$fingerprint,
    offset = offset, training = if (is.null(newdata)) fit[["dataset"]]$na_action %||% "omit"
  ))
  on_partitions("check", request = lazy_request(result))
  result
}

lazy_request <- function(x) {
  if (!inherits(x, "dg_lazy")) fail("`x` must be a lazy result, such as predict() gives on a dataset.")
  require_dask()
  c(unclass(x)[-1L], list(fit = fit_handle(x$fit, whole = TRUE), description = portable_design(x$fit)))
}
