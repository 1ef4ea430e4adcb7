#' k-means clustering
#'
#' The clusters with the least sum of squared distances from their means. From given `centers`,
#' `algorithm = "lloyd"` gives the answer of [kmeans()]. By default the search is wider than R's: k-means++
#' seeds, Hartigan's moves, and swaps of one centre.
#'
#' The result is also a `kmeans`. `predict()` assigns new rows, or with `type = "distance"` measures to each
#' centre. `plot()` takes two `features`, and `which`: `"clusters"`, `"steps"` or `"history"`.
#'
#' @inheritParams dg_pca
#' @param formula A data frame or a matrix, which may be sparse; or a formula with no response.
#' @param weights A weight for each row.
#' @param k The number of clusters. By default 2, or as many as there are `centers`.
#' @param centers Centres to start from, one in each row, with columns matched by name. One number is `k`.
#' @param algorithm `"hartigan"` moves single rows until no move helps. `"lloyd"` only alternates assigning the
#'   rows and taking their means.
#' @param n_starts How many seedings to try. Unless nearly all end alike, about twice as many swaps of the best run's
#'   centres are tried too. By default 50; or 10 if those all end alike; or down to 3 for a large table.
#' @param max_iter The most steps in a run.
#' @param seed One seed gives one result, in R and in Python. By default it is drawn from R's generator.
#' @param object A fit.
#' @param method Whether each row gets its cluster's centre, or its number.
#' @return A [fit][dg_fit] with the components of [kmeans()]; `history`, the sum of squares after each step;
#'   and `center_history`, the centres at the first steps.
#' @seealso [dg_compare_k()] and [dg_silhouette()]
#' @examplesIf dg_available()
#' fit <- dg_kmeans(iris[1:4], k = 3)
#' table(fit$cluster, iris$Species)
#' plot(dg_kmeans(faithful, k = 3, algorithm = "lloyd", n_starts = 1), which = "steps")
#' @export
dg_kmeans <- function(formula, data, subset, weights, na.action, k = NULL, centers = NULL, algorithm = "hartigan",
                      n_starts = NULL, max_iter = 1000, seed = NULL, ...) {
  if (!missing(data)) refuse_unnamed(data, "k = 3")
  if (!missing(formula)) refuse_distances(formula)
  fit_model("kmeans", fit_call(), environment(), list(...))
}

#' Hierarchical clustering
#'
#' The merges and heights of `hclust(dist(x))`, with every linkage and R's rule for ties. Single linkage, and
#' `"ward.D2"` on Euclidean distance, need memory only in proportion to the rows.
#'
#' The result is also an `hclust`, so [cutree()], [stats::as.dendrogram()], [cophenetic()] and [rect.hclust()] work.
#' `plot()` takes the arguments of [plot.hclust()]. By default labels shrink to fit, and are left out if too many.
#'
#' @inheritParams dg_pca
#' @param formula A data frame, a matrix or a [dist()]; or a formula with no response.
#' @param metric `"euclidean"`, `"manhattan"`, `"chebyshev"`, `"minkowski"`, `"cosine"`, `"mahalanobis"`,
#'   `"hamming"`, `"gower"` for a table with factors, a function of two rows, or `"precomputed"` for a square
#'   matrix of distances. A `dist` needs none.
#' @param p The power of the `"minkowski"` metric, from 0.1 to 30. By default 2.
#' @param covariance The matrix of the `"mahalanobis"` metric. By default the covariance of the columns.
#' @param standardize Whether to centre each column and divide it by its standard deviation first.
#' @param linkage A `method` of [hclust()]: `"complete"`, `"average"`, `"single"`, `"ward.D2"`, `"ward.D"`,
#'   `"mcquitty"`, `"median"` or `"centroid"`.
#' @param k The number of clusters: in `cluster`, the tidy tables and the silhouette; or to cut into, or to box
#'   in the plot.
#' @param h The height at which to cut, in place of `k`.
#' @param fit,x A fit from `dg_hclust()`.
#' @return A [fit][dg_fit] with the components of [hclust()], and `cluster`. `dg_cut()` gives each row's cluster.
#' @examplesIf dg_available()
#' fit <- dg_hclust(USArrests, linkage = "ward.D2", standardize = TRUE)
#' plot(fit, k = 4, hang = -1, cex = 0.6)
#' table(cutree(fit, 4))
#' @export
dg_hclust <- function(formula, data, subset, na.action, metric = "euclidean", p = NULL, covariance = NULL,
                      standardize = FALSE, linkage = "complete", k = 2, ...) {
  if (!missing(data)) refuse_unnamed(data, "linkage = \"average\"")
  fit_model("hclust", fit_call(), environment(), with_distances(environment(), list(...)))
}

#' @rdname dg_hclust
#' @export
dg_cut <- function(fit, k = NULL, h = NULL) engine_method(fit, "cut", k = k, h = h)

#' Partitioning around medoids
#'
#' The `k` rows with the least mean distance to the rest, as `cluster::pam()` finds them. The result is also a
#' `pam`, for `cluster::silhouette()` and `cluster::clusplot()`. `predict()` gives new rows their nearest medoid.
#'
#' @inheritParams dg_hclust
#' @param k The number of clusters.
#' @return A [fit][dg_fit] with `clustering`, `medoids`, `id.med`, `objective`, `clusinfo` and `silinfo`.
#' @examplesIf dg_available()
#' fit <- dg_pam(iris, k = 3, metric = "gower")
#' summary(fit)
#' @export
dg_pam <- function(formula, data, subset, na.action, metric = "euclidean", p = NULL, covariance = NULL,
                   standardize = FALSE, k = 2, ...) {
  if (!missing(data)) refuse_unnamed(data, "k = 3")
  fit_model("pam", fit_call(), environment(), with_distances(environment(), list(...), predicts = TRUE))
}

#' Density-based clustering
#'
#' The clusters of `dbscan::dbscan()`, with 0 for noise. `predict()` gives a new row the cluster of the nearest
#' clustered row within `eps`. `plot()` takes two `features`; or `which = "distances"`, from which to choose `eps`.
#'
#' @inheritParams dg_hclust
#' @param eps The radius. By default it is at the knee of the rows' sorted distances to their `min_points`-th
#'   nearest row.
#' @param min_points How many rows within `eps`, itself included, make a row a core.
#' @return A [fit][dg_fit] with `cluster`, `core`, `size`, `noise` and `eps`.
#' @examplesIf dg_available()
#' fit <- dg_dbscan(iris[1:4], eps = 0.5)
#' table(fit$cluster, iris$Species)
#' plot(fit, which = "distances")
#' @export
dg_dbscan <- function(formula, data, subset, na.action, metric = "euclidean", p = NULL, covariance = NULL,
                      standardize = FALSE, eps = NULL, min_points = 5, ...) {
  if (!missing(data)) refuse_unnamed(data, "eps = 0.5")
  fit_model("dbscan", fit_call(), environment(), with_distances(environment(), list(...), predicts = TRUE))
}

#' Judging a clustering
#'
#' `dg_silhouette()` gives the widths of `cluster::silhouette()`, with no matrix of distances. `dg_compare_k()`
#' clusters the data with each `k`, and scores each by its within-cluster sum of squares and mean silhouette.
#' Both results plot.
#'
#' @inheritParams dg_hclust
#' @param x A data frame, a matrix or a [dist()]. Or a clustering, whose own rows and distance are then used.
#' @param labels Each row's cluster, or the name of a column of them. Noise counts as a cluster.
#' @param data A data frame, a matrix or a [dist()].
#' @param k The numbers of clusters to try. By default from 1 to 10.
#' @param method `"kmeans"`, `"pam"` or `"hclust"`.
#' @param linkage For `"hclust"`. By default `"complete"`.
#' @param seed For `"kmeans"`. By default it is drawn from R's generator.
#' @return A silhouette has `widths`, `mean`, `cluster_means`, `cluster` and `neighbor`; `cluster::silhouette()`
#'   turns it into that package's own. A comparison has `table` and `best_k`.
#' @examplesIf dg_available()
#' dg_silhouette(iris[1:4], iris$Species)
#' plot(dg_silhouette(dg_kmeans(iris[1:4], k = 3)))
#' plot(dg_compare_k(USArrests, standardize = TRUE))
#' @export
dg_silhouette <- function(x, labels, metric = "euclidean", p = NULL, covariance = NULL, standardize = FALSE) {
  if (inherits(x, "dg_fit")) {
    if (nargs() > 1L) fail("A fit has its own clusters and distance, so give it alone.")
    return(engine_method(x, "silhouette"))
  }
  if (missing(labels) || inherits(labels, "dg_fit")) fail("Give each row's cluster as `labels`, or a fit alone.")
  given <- as_distances(x, if (!missing(metric)) metric)
  check_row_order(labels, "labels", row_labels(given$data))
  engine_function("silhouette",
    X = as_plain_rows(given$data), labels = unname(labels), metric = given$metric, p = p,
    covariance = covariance, standardize = standardize
  )
}

#' @rdname dg_silhouette
#' @export
dg_compare_k <- function(data, k = NULL, method = "kmeans", metric = "euclidean", p = NULL, standardize = FALSE,
                         linkage = NULL, seed = NULL) {
  given <- as_distances(data, if (!missing(metric)) metric)
  engine_function("compare_k",
    data = as_plain_rows(given$data), k = k, method = method, metric = given$metric, p = p,
    standardize = standardize, linkage = linkage, seed = seed
  )
}

#' Gower's distance
#'
#' The distances of `cluster::daisy(metric = "gower")`, for a table of mixed types, which may have missing
#' values. Each is the mean over the columns of a difference from 0 to 1: for numbers and ordered factors, the
#' gap over the column's range; for other labels, whether they differ. A column is left out for a pair if
#' either value is missing, or if it is logical and both are `FALSE`.
#'
#' @param data A data frame or a matrix.
#' @return A [dist()].
#' @examplesIf dg_available()
#' dg_pam(dg_gower(airquality), k = 2)$id.med
#' @export
dg_gower <- function(data) {
  refuse_distances(data, "Use them as they are.")
  distances <- stats::as.dist(engine_function("gower", data = as_plain_rows(data)))
  structure(distances, Labels = given_names(data), method = "gower", call = match.call())
}

# R's own functions take an option second, where these take the data of a formula.
refuse_unnamed <- function(second, example) {
  if (is.atomic(second) && length(second) == 1L) fail("Give each option by its name, as in `", example, "`.")
}

refuse_distances <- function(x, instead = "For distances, use dg_pam().") {
  if (inherits(x, "dist")) fail("This needs rows, and was given their distances. ", instead)
}

# A `dist` goes to the engine as the square matrix of the metric "precomputed".
as_distances <- function(x, metric) {
  if (!inherits(x, "dist")) return(list(data = x, metric = metric %||% "euclidean"))
  if (!is.null(metric) && !identical(metric, "precomputed")) fail("These are distances, so leave out `metric`.")
  square <- engine_function("square_distances", lower = as.array(as.double(x)))
  rownames(square) <- attr(x, "Labels")
  list(data = square, metric = "precomputed")
}

# Add to a fit's `options` if its data is a `dist`, which is replaced among its `arguments`.
# A model that `predicts` keeps the labels, by which it matches the columns of new distances.
with_distances <- function(arguments, options, predicts = FALSE) {
  if (eval(quote(missing(formula)), arguments) || !inherits(arguments$formula, "dist")) return(options)
  given <- as_distances(arguments$formula, if (!eval(quote(missing(metric)), arguments)) arguments$metric)
  labels <- rownames(given$data)
  if (predicts && !anyDuplicated(labels) && !anyNA(labels)) colnames(given$data) <- labels
  arguments$formula <- given$data
  c(options, given["metric"])
}

as_plain_rows <- function(x) {
  if (is.matrix(x)) return(`rownames<-`(read_matrix(x), NULL))
  if (is.atomic(x)) unname(x) else x
}

# The rows' names, unless they are only their numbers.
given_names <- function(x) {
  if (!is.data.frame(x) || !identical(attr(x, "row.names"), seq_len(nrow(x)))) row_labels(x)
}
