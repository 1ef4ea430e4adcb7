#' Bayesian networks
#'
#' `dg_bayes_net()` fits a network with a node for each column, and by default learns its structure, with the
#' answers of the bnlearn package. Factors, text and logical values are discrete nodes. Numbers are linear Gaussian
#' nodes, which cannot be the parents of discrete ones. Rows with missing values are used, by EM.
#' `dg_make_bayes_net()` builds a network by hand. All networks answer the same [queries][dg_query].
#'
#' `plot()` draws the graph in layers. With `marginals = TRUE` or any `evidence`, each node shows its distribution.
#'
#' @inheritParams dg_pca
#' @param structure A model string such as `"[A][B][C|A:B]"`, or a list of each node's parents. By default it is
#'   learned.
#' @param algorithm `"hc"` (hill climbing), `"tabu"` or `"pc"` (PC-stable).
#' @param score What `"hc"` and `"tabu"` maximise: `"bic"`, `"aic"`, `"bde"` (discrete) or `"bge"` (Gaussian).
#' @param required,forbidden Arcs that the structure must or must not have: a matrix or data frame with the columns
#'   `from` and `to`, a list of pairs, or one pair.
#' @param max_parents The most parents that `"hc"` and `"tabu"` give a node.
#' @param test,alpha,max_given For `"pc"`: a test of [dg_independence_test()], its level, and the most nodes given
#'   in one.
#' @param method `"mle"`, or `"bayes"` for the posterior means of discrete nodes under an even Dirichlet prior.
#' @param iss The prior's weight in rows (the imaginary sample size), for `"bayes"`, `"bde"` and `"bge"`.
#' @param max_iter,tol EM stops after this many iterations, or when one gains under `tol` for each row.
#' @param tables A list with each node's distribution. For a discrete node, an array with its own dimension first
#'   and then its parents', or with dimensions that are named for them. For a continuous node, a list of `coef` (the
#'   intercept, then a slope for each continuous parent) and `sd`; with discrete parents, a column and a value for
#'   each configuration, the first parent varying fastest.
#' @param levels A list of the levels of any discrete nodes whose tables do not name them.
#' @return A network with `structure`, `nodes`, `arcs`, `parents`, `levels`, `tables` and `parameters`. One that was
#'   [fitted][dg_fit] also has `log_lik`, `aic`, `bic`, `network_score`, `iterations`, `converged` and `unseen`: the
#'   parents' configurations that had too few rows.
#' @seealso [dg_query()], [dg_d_separated()] and [dg_read_bif()]
#' @examplesIf dg_available()
#' fit <- dg_bayes_net(iris)
#' fit
#' dg_query(fit, "Species", list(Petal.Length = 4.9))
#'
#' lawn <- dg_make_bayes_net("[rain][wet|rain]", list(
#'   rain = c(yes = 0.2, no = 0.8),
#'   wet = list(yes = c(yes = 0.9, no = 0.1), no = c(yes = 0.25, no = 0.75))
#' ))
#' plot(lawn, evidence = c(wet = "yes"))
#' @export
dg_bayes_net <- function(formula, data, subset, na.action, structure = NULL, algorithm = "hc", score = "bic",
                         required = NULL, forbidden = NULL, max_parents = NULL, test = NULL, alpha = 0.05,
                         max_given = NULL, method = "mle", iss = 1, max_iter = 1000, tol = 1e-9, ...) {
  arcs <- given_options(required = arc_pairs(required, "required"), forbidden = arc_pairs(forbidden, "forbidden"))
  fit_model("bayes_net", fit_call(), environment(), c(arcs, list(...)))
}

arc_pairs <- function(arcs, name) {
  if (setequal(tolower(names(arcs)), c("from", "to"))) arcs <- data.frame(as.list(arcs))
  if (length(dim(arcs)) != 2L) return(arcs)
  arcs <- as.matrix(arcs)
  if (ncol(arcs) != 2L) fail("`", name, "` needs two columns, `from` and `to`, but has ", ncol(arcs), ".")
  if (identical(tolower(colnames(arcs)), c("to", "from"))) arcs <- arcs[, 2:1, drop = FALSE]
  lapply(seq_len(nrow(arcs)), function(i) as.character(arcs[i, ]))
}

#' @rdname dg_bayes_net
#' @export
dg_make_bayes_net <- function(structure, tables, levels = NULL) {
  engine_function("make_bayes_net", structure = structure, tables = given_tables(tables), levels = levels)
}

# Arrays cross with the names of their dimensions and levels.
given_tables <- function(tables) {
  if (!is.list(tables) || is.data.frame(tables)) return(tables)
  lapply(tables, function(table) {
    if (!is.array(table)) return(table)
    if (has_named_dimensions(table)) return(as_engine_crosstab(table))
    if (length(dim(table)) > 2L && length(unlist(dimnames(table)))) as_engine_crosstab(table) # refuses it
    if (is.matrix(table) && nrow(table) == 1L && is.null(rownames(table))) table[1L, ] else table
  })
}

#' @export
with_r_parts.dg_bayes_network <- function(fit) { # nolint: object_name_linter.
  `class<-`(fit, c("dg_bayes_net", "dg_fit"))
}

#' Read and write BIF files
#'
#' Discrete Bayesian networks in the Bayesian Interchange Format, in UTF-8. Probabilities that sum to within 0.01 of
#' 1 are rescaled. A fault in a file is reported with its line.
#'
#' @param path The file.
#' @param network A [Bayesian network][dg_bayes_net] of discrete nodes.
#' @return `dg_read_bif()` gives a network, and `dg_write_bif()` its `network`, invisibly.
#' @examplesIf dg_available()
#' path <- tempfile(fileext = ".bif")
#' dg_write_bif(dg_bayes_net(warpbreaks[-1], structure = "[wool][tension|wool]"), path)
#' dg_read_bif(path)
#' @export
dg_read_bif <- function(path) engine_function("read_bif", path = absolute_path(path))

#' @rdname dg_read_bif
#' @export
dg_write_bif <- function(network, path) {
  engine_function("write_bif", network = network, path = absolute_path(path))
  invisible(network)
}

#' Query a Bayesian network or a Markov random field
#'
#' All but `dg_approximate()` are exact, by a junction tree. Evidence that is impossible is an error; in a data frame,
#' such rows get `NA` and a warning. [dg_sample()] also takes `evidence`.
#'
#' @param x,object A [Bayesian network][dg_bayes_net] or a [Markov random field][dg_markov_field].
#' @param variable The name of a variable. `dg_query()` and `dg_approximate()` take several.
#' @param evidence Known values, as a named list or vector. `dg_query()`, `dg_probability()` and
#'   `dg_most_probable()` also take a data frame, and answer each row.
#' @param log Whether to give the logarithm.
#' @param newdata A data frame. Columns may be absent, and values missing.
#' @param type `"prob"` gives the probability of each level.
#' @param method `"likelihood_weighting"` (the default for a network), `"gibbs"` (for a field) or `"loopy"`.
#' @param n The number of draws or of Gibbs sweeps: 10,000.
#' @param seed One seed gives one result, in R and in Python. By default it is drawn from R's generator.
#' @param max_iter,tol,damping Loopy propagation stops after 200 sweeps, or when no message would change by 1e-8 of
#'   itself. A message keeps the share `damping`, by default 0, of its old value.
#' @param ... Nothing: an unknown option is refused by name.
#' @return `dg_query()` gives the probability of each level, or a continuous variable's mean and sd. For several
#'   variables it gives a table, a [Gaussian][dg_gaussian], or for a mixture a data frame. `dg_marginals()` gives
#'   every `variable`, `level` and `estimate`. `dg_probability()` gives the probability or density of the evidence, and
#'   `dg_most_probable()` the likeliest values of all variables together. `predict()` gives the likeliest level or the
#'   mean of `variable` from whatever else each row has; or with none named, the data with every gap filled.
#'   `dg_approximate()` gives a report with a `table` of marginals, any Monte Carlo `error`, and diagnostics.
#' @examplesIf dg_available()
#' fit <- dg_bayes_net(iris)
#' dg_query(fit, "Sepal.Width", c(Species = "setosa"))
#' dg_most_probable(fit, list(Petal.Width = 2))
#' predict(fit, data.frame(Petal.Length = c(1.5, NA), Petal.Width = c(NA, 2)), variable = "Species")
#' dg_approximate(fit, "Species", list(Petal.Length = 4.9), seed = 1)
#' @export
dg_query <- function(x, variable, evidence = NULL) {
  by_rows_of(evidence, engine_method(x, "query", variable = unname(variable), evidence = evidence))
}

by_rows_of <- function(rows, value) {
  if (!is.data.frame(rows) || NROW(value) != nrow(rows) || inherits(value, "dg_gaussian")) return(value)
  with_row_names(list(type = "PerRow", value = value), list(names = row.names(rows)))
}

#' @rdname dg_query
#' @export
dg_marginals <- function(x, evidence = NULL) engine_method(x, "marginals", evidence = evidence)

#' @rdname dg_query
#' @export
dg_probability <- function(x, evidence, log = FALSE) {
  by_rows_of(evidence, engine_method(x, "probability", evidence = evidence, log = log))
}

#' @rdname dg_query
#' @export
dg_most_probable <- function(x, evidence = NULL) {
  best <- engine_method(x, "most_probable", evidence = evidence)
  if (is.data.frame(best)) by_rows_of(evidence, best) else best
}

#' @rdname dg_query
#' @export
predict.dg_bayes_net <- function(object, newdata, variable = NULL, type = NULL, ...) {
  refuse_dots(...)
  if (missing(newdata) || is.null(newdata)) fail("Give the rows to predict as `newdata`.")
  if (is.atomic(newdata) && is.null(dim(newdata))) newdata <- as.list(newdata)
  if (!is.matrix(newdata) || !is.null(colnames(newdata))) newdata <- as_table(newdata)
  by_rows_of(newdata, engine_method(object, "predict", new = newdata, variable = variable, type = type))
}

#' @rdname dg_query
#' @export
predict.dg_markov_field <- predict.dg_bayes_net

#' @rdname dg_query
#' @export
dg_approximate <- function(x, variable = NULL, evidence = NULL, method = NULL, n = NULL, seed = NULL, max_iter = NULL,
                           tol = NULL, damping = NULL) {
  engine_method(x, "approximate",
    variable = unname(variable), evidence = evidence, method = method, n = n, seed = seed, max_iter = max_iter,
    tol = tol, damping = damping
  )
}

#' Conditional independence
#'
#' `dg_d_separated()`, `dg_markov_blanket()` and `dg_equivalence_class()` read independence from a graph.
#' `dg_independence_test()` tests it on the complete rows of some columns, as bnlearn's `ci.test` does.
#'
#' @param network A [Bayesian network][dg_bayes_net]; for `dg_markov_blanket()`, also a [field][dg_markov_field].
#' @param x,y,given The names of nodes or of columns. A test takes one `x` and one `y`.
#' @param variable The name of one node.
#' @param data A data frame. Factors, text and logical values are discrete, and numbers continuous.
#' @param test `"mi"`, the likelihood ratio, is the default if any column is discrete. `"x2"` is Pearson's, for discrete
#'   columns. `"cor"`, the default for continuous ones, has the partial correlation as its statistic.
#' @return `dg_d_separated()` gives `TRUE` or `FALSE`, and `dg_markov_blanket()` names. `dg_equivalence_class()` gives
#'   the arcs, with whether each is `directed` the same way in every equivalent graph. A test has `statistic`, `df`,
#'   `p.value` and `nobs`.
#' @examplesIf dg_available()
#' fit <- dg_bayes_net(swiss)
#' dg_markov_blanket(fit, "Catholic")
#' dg_d_separated(fit, "Agriculture", "Infant.Mortality", given = c("Fertility", "Education"))
#' dg_independence_test(swiss, "Fertility", "Examination", given = "Education")
#' @export
dg_d_separated <- function(network, x, y, given = NULL) {
  engine_method(network, "d_separated", x = unname(x), y = unname(y), given = as_list(unname(given)))
}

#' @rdname dg_d_separated
#' @export
dg_markov_blanket <- function(network, variable) {
  as.character(engine_method(network, "markov_blanket", variable = variable))
}

#' @rdname dg_d_separated
#' @export
dg_equivalence_class <- function(network) engine_method(network, "equivalence_class")

#' @rdname dg_d_separated
#' @export
dg_independence_test <- function(data, x, y, given = NULL, test = NULL) {
  engine_function("independence_test", data = data, x = x, y = y, given = as_list(unname(given)), test = test)
}
