#' Principal component analysis
#'
#' Principal components with the answers of [prcomp()]. Each component's largest loading is positive.
#'
#' The result is also a `prcomp`, so [biplot()] and [screeplot()] work. `predict()` gives the scores. `plot()`
#' takes `which`: `"scree"` or `"biplot"`; and for the latter, two `components`.
#'
#' @inheritParams dg_lm
#' @param formula A data frame or a matrix; or a formula with no response, such as `~ log(a) + b`.
#' @param data After a formula, a data frame.
#' @param n_components How many components to keep. By default all. When there are over 500 rows and 500
#'   columns, and this is at most a tenth of each, no others are computed.
#' @param center Whether to subtract each column's mean.
#' @param scale Whether to divide each column by its standard deviation, or uncentred, by its root mean square.
#' @param ... Nothing: an unknown option is refused by name.
#' @param fit A fit from `dg_pca()`.
#' @param newdata The rows to reconstruct. By default, the training rows.
#' @return A [fit][dg_fit] with `sdev`, `rotation`, `explained`, `total_variance`, `center`, `scale` and the
#'   scores `x`. `dg_reconstruct()` gives the rows as the first `n_components` describe them.
#' @examplesIf dg_available()
#' fit <- dg_pca(USArrests, scale = TRUE)
#' summary(fit)
#' plot(fit, which = "biplot")
#' head(dg_reconstruct(fit, n_components = 2))
#' @export
dg_pca <- function(formula, data, subset, na.action, n_components = NULL, center = TRUE, scale = FALSE, ...) {
  if (!missing(formula)) refuse_distances(formula, "For distances, use cmdscale().")
  fit_model("pca", fit_call(), environment(), list(...))
}

#' @rdname dg_pca
#' @export
dg_reconstruct <- function(fit, newdata = NULL, n_components = NULL) {
  engine_method(fit, "reconstruct", n_components = n_components, newdata = newdata)
}

#' @export
with_r_parts.dg_pca <- function(fit) { # nolint: object_name_linter.
  parts <- engine_parts(fit, c("sdev", "rotation", "center", "scale"))
  with_parts(fit, "prcomp", lapply(parts, `%||%`, FALSE))
}

# The scores are as large as the data, so they are made when asked for.
#' @export
component.dg_pca <- function(fit, name) { # nolint: object_name_linter.
  if (name == "x") predict.dg_fit(fit) else NextMethod()
}

# Users flip a component by changing its signs in `rotation`, which the engine's fit then follows, and in `x`.
#' @export
`[[<-.dg_pca` <- function(x, i, value) {
  parts <- unclass(x)
  if (identical(i, "rotation") && is.numeric(value) && identical(dim(value), dim(own <- engine_attribute(x, i)))) {
    if (holds_rows(x)) parts$x <- x$x
    flipped <- engine_method(x, "flipped", directions = as.array(unname(colSums(in_rows_of(own, value) * own))))
    parts[c("record", "key")] <- flipped[c("record", "key")]
  }
  parts[[i]] <- value
  `class<-`(parts, class(x))
}

#' @export
`$<-.dg_pca` <- function(x, name, value) `[[<-`(x, name, value = value) # nolint: object_name_linter.

in_rows_of <- function(fitted, rotation) {
  if (setequal(rownames(rotation), rownames(fitted))) rotation[rownames(fitted), , drop = FALSE] else rotation
}

# As with prcomp(), new scores follow any other change to `rotation` too.
#' @export
predict.dg_pca <- function(object, ...) {
  scores <- NextMethod()
  fitted <- engine_attribute(object, "rotation")
  rotation <- in_rows_of(fitted, object[["rotation"]])
  if (identical(rotation, fitted)) return(scores)
  turn <- crossprod(fitted, rotation)
  if (!is.matrix(scores) || !isTRUE(all.equal(fitted %*% turn, rotation, check.attributes = FALSE))) {
    fail("The fit's `rotation` was changed. Only rows in memory can be scored, on combinations of its components.")
  }
  scores %*% turn
}

#' @export
summary.dg_pca <- function(object, ...) {
  report <- NextMethod()
  report[c("rotation", "center", "scale")] <- object[c("rotation", "center", "scale")]
  if (holds_rows(object)) report$x <- object$x
  report
}

#' @exportS3Method stats::fitted
fitted.dg_pca <- function(object, ...) {
  refuse_dots(...)
  fail("Use predict() for the scores, or dg_reconstruct() for the rows.")
}
