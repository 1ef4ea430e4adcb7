# The classes and components by which R's own functions know a clustering.

with_parts <- function(fit, classes, parts) {
  own <- class(fit)
  fit <- unclass(fit)
  fit[names(parts)] <- parts
  structure(fit, class = c(own, classes))
}

engine_parts <- function(fit, names) lapply(stats::setNames(nm = names), engine_attribute, fit = fit)

holds_rows <- function(fit) !is.null(fit[["model"]] %||% fit[["given"]])

# The names of the rows that were used, if the fit holds them. Where some were dropped, numbers serve.
used_names <- function(fit) {
  if (!is.null(fit[["model"]])) return(given_names(fit[["model"]]))
  x <- fit[["given"]]$x
  if (is.null(x) || !length(fit[["na.action"]])) return(row_labels(x))
  (row_labels(x) %||% as.character(seq_len(nrow(x))))[-fit[["na.action"]]]
}

named_clusters <- function(fit) stats::setNames(engine_attribute(fit, "cluster"), used_names(fit))

# nolint start: object_name_linter. lintr does not know these for methods.

#' @export
with_r_parts.dg_kmeans <- function(fit) {
  parts <- engine_parts(fit, c("centers", "totss", "withinss", "tot.withinss", "betweenss", "size", "iter"))
  parts$ifault <- if (engine_attribute(fit, "converged")) 0L else 2L
  if (holds_rows(fit)) parts$cluster <- named_clusters(fit)
  with_parts(fit, "kmeans", parts)
}

#' @rdname dg_kmeans
#' @exportS3Method stats::fitted
fitted.dg_kmeans <- function(object, method = c("centers", "classes"), data = NULL, ...) {
  refuse_dots(...)
  if (match.arg(method) == "classes") stats::predict(object, data) else engine_method(object, "fitted", data = data)
}

#' @export
with_r_parts.dg_hclust <- function(fit) {
  parts <- engine_parts(fit, c("merge", "height", "order"))
  metric <- engine_attribute(fit, "metric")
  with_parts(fit, "hclust", c(parts, list(
    labels = used_names(fit), method = engine_attribute(fit, "linkage"),
    dist.method = if (metric != "precomputed") metric, cluster = named_clusters(fit)
  )))
}

#' @exportS3Method stats::as.hclust
as.hclust.dg_hclust <- function(x, ...) {
  refuse_dots(...)
  parts <- c("merge", "height", "order", "labels", "method", "call", "dist.method")
  structure(lapply(stats::setNames(nm = parts), function(name) x[[name]]), class = "hclust")
}

#' @rdname dg_hclust
#' @export
plot.dg_hclust <- function(x, k = NULL, h = NULL, ...) {
  own <- c("labels", "hang", "check", "axes", "frame.plot", "main", "sub", "xlab", "ylab")
  refuse_dots(..., .allowed = c(own, names(graphics::par())))
  count <- if (length(c(k, h))) max(dg_cut(x, k, h), na.rm = TRUE) else 1L
  tree <- replace(stats::as.hclust(x), "call", list(NULL))
  fitting <- graphics::par("pin")[1L] / graphics::par("csi") / (0.9 * length(tree$order)) # the size of labels
  draw <- function(..., xlab = "", sub = "", main = paste("Dendrogram,", tree$method, "linkage"),
                   cex = min(max(fitting, 0.3), 1), labels = if (missing(cex) && fitting < 0.3) FALSE) {
    plot(tree, ..., xlab = xlab, sub = sub, main = main, cex = cex, labels = labels)
  }
  draw(...)
  if (count > 1L && count < length(tree$order)) stats::rect.hclust(tree, count, border = 1L + seq_len(count))
  invisible(x)
}

#' @export
with_r_parts.dg_pam <- function(fit) {
  parts <- engine_parts(fit, c("medoids", "id.med", "objective", "clusinfo"))
  parts$cluster <- parts$clustering <- named_clusters(fit)
  names <- if (!is.null(used_names(fit))) training_row_labels(fit)[parts$id.med]
  if (!length(parts$medoids)) {
    parts$medoids <- names %||% parts$id.med
  } else {
    if (all(vapply(parts$medoids, is.numeric, NA))) parts$medoids <- as.matrix(parts$medoids)
    rownames(parts$medoids) <- names
  }
  with_parts(fit, c("pam", "partition"), parts)
}

#' @export
component.dg_pam <- function(fit, name) {
  given_distances <- function() engine_attribute(fit, "metric") == "precomputed"
  switch(name,
    silinfo = silhouette_info(fit),
    data = if (!given_distances()) training_extra(fit, data.matrix, "x"),
    diss = if (given_distances() && !is.null(fit[["given"]])) stats::as.dist(fit[["given"]]$x),
    NextMethod()
  )
}

#' @export
with_r_parts.dg_dbscan <- function(fit) {
  parts <- c(engine_parts(fit, c("cluster", "eps", "metric")), minPts = engine_attribute(fit, "min_points"))
  with_parts(fit, c("dbscan_fast", "dbscan"), c(parts, borderPoints = TRUE))
}

#' @export
predict.dg_dbscan <- function(object, newdata = NULL, type = NULL, ...) {
  refuse_dots(...)
  engine_method(object, if (is.null(newdata)) "fitted" else "predict", type = type, newdata = newdata)
}

#' @exportS3Method cluster::silhouette
silhouette.dg_fit <- function(x, ...) {
  refuse_dots(...)
  as_silhouette(dg_silhouette(x), used_names(x))
}

#' @exportS3Method cluster::silhouette
silhouette.dg_pam <- function(x, ...) {
  refuse_dots(...)
  structure(x$silinfo$widths, Ordered = TRUE, class = "silhouette")
}

#' @exportS3Method cluster::silhouette
silhouette.dg_silhouette <- function(x, ...) {
  refuse_dots(...)
  as_silhouette(x, NULL)
}

# nolint end

# With two indices, it is the matrix of cluster's own silhouette.
#' @export
`[.dg_silhouette` <- function(x, i, j, drop = TRUE) {
  if (nargs() < 3L) NextMethod() else unclass(as_silhouette(x, NULL))[i, j, drop = drop]
}

as_silhouette <- function(found, names) {
  numbered <- function(labels) if (is.numeric(labels)) labels else match(labels, names(found$size))
  widths <- cbind(cluster = numbered(found$cluster), neighbor = numbered(found$neighbor), sil_width = found$widths)
  rownames(widths) <- names
  structure(widths[!is.na(found$widths), , drop = FALSE], Ordered = FALSE, class = "silhouette")
}

# As in `pam`, the rows are sorted by cluster and then by width.
silhouette_info <- function(fit) {
  if (!nrow(fit$clusinfo) %in% setdiff(seq_along(fit$clustering)[-1L], length(fit$clustering))) return(NULL)
  found <- dg_silhouette(fit)
  widths <- as_silhouette(found, used_names(fit) %||% seq_along(found$widths))
  list(
    widths = widths[order(widths[, "cluster"], -widths[, "sil_width"]), , drop = FALSE],
    clus.avg.widths = unname(found$cluster_means), avg.width = found$mean
  )
}
