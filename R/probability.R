#' The multivariate Gaussian
#'
#' `dg_gaussian()` makes one from its parameters, and `dg_fit_gaussian()` from the complete rows of some
#' data. `dg_product()`, also written `x * y`, multiplies two densities and scales the result to integrate
#' to 1. `plot()` draws the density of one variable, or the ellipses of two.
#'
#' @param mean A vector.
#' @param covariance A positive definite matrix; for one variable, its variance.
#' @param names The variables' names. By default those of `mean` or `covariance`, or else `x1`, `x2`, ...
#' @param data A numeric matrix or data frame.
#' @param method `"moment"` divides by n - 1, as [cov()] does; `"mle"` divides by n.
#' @param x,y Gaussians.
#' @param points One point, or a matrix or data frame of them. Names are matched to the variables.
#' @param log Whether to give the logarithm of the density.
#' @param n The number of draws.
#' @param seed One seed gives one result, in R and in Python. By default it is drawn from R's generator.
#' @param variables The one or two variables to draw. By default, the first two.
#' @param ... Not used.
#' @return A Gaussian is a list of `mean` and `covariance`. `dg_density()` gives a vector, and `dg_sample()`
#'   a matrix with the attribute `seed`.
#' @seealso [dg_marginal()] and [dg_conditional()]
#' @examples
#' flowers <- dg_fit_gaussian(iris[1:50, 1:4])
#' dg_density(flowers, iris[1:3, ])
#' dg_sample(flowers, 3, seed = 1)
#' plot(flowers)
#'
#' dg_gaussian(0, 4) * dg_gaussian(3, 1)
#' @export
dg_gaussian <- function(mean, covariance, names = NULL) {
  new_gaussian(engine_function("models.probability.normal.normal",
    mean = mean, covariance = numbers_of(covariance, "covariance"),
    names = names, covariance_names = colnames(covariance)
  ))
}

#' @rdname dg_gaussian
#' @export
dg_fit_gaussian <- function(data, method = "moment") {
  new_gaussian(engine_function("models.probability.normal.fit_normal",
    data = numbers_of(data, "data"), names = colnames(data), method = method
  ))
}

#' @rdname dg_gaussian
#' @export
dg_density <- function(x, points, log = FALSE) {
  variables <- gaussian_parts(x)$names
  wanted <- names(points) %in% variables
  if (is.data.frame(points) && any(wanted)) points <- points[wanted]
  columns <- colnames(points) %||% if (length(variables) > 1L) names(points)
  on_gaussian(x, "density", points = numbers_of(points, "points"), columns = columns, log = log)
}

#' @rdname dg_gaussian
#' @export
dg_sample <- function(x, n, seed = NULL) {
  seed <- seed %||% sample.int(.Machine$integer.max, 1L)
  structure(on_gaussian(x, "sample", n = n, seed = seed), seed = seed)
}

#' @rdname dg_gaussian
#' @export
dg_product <- function(x, y) new_gaussian(on_gaussian(x, "product", other = gaussian_parts(y)))

#' @export
`*.dg_gaussian` <- function(e1, e2) dg_product(e1, e2)

#' @rdname dg_gaussian
#' @export
plot.dg_gaussian <- function(x, variables = NULL, ...) {
  draw_figure(on_gaussian(x, "figure", variables = variables))
  invisible(x)
}

#' @export
print.dg_gaussian <- function(x, ...) {
  print(on_gaussian(x, "describe"))
  invisible(x)
}

new_gaussian <- function(parts) {
  names <- unlist(parts$names)
  structure(
    list(mean = with_names(parts$mean, names), covariance = with_names(parts$covariance, names, names)),
    class = "dg_gaussian"
  )
}

gaussian_parts <- function(x) {
  if (!inherits(x, "dg_gaussian")) fail("This needs a Gaussian, from dg_gaussian() or dg_fit_gaussian().")
  list(mean = unname(x$mean), covariance = x$covariance, names = names(x$mean))
}

on_gaussian <- function(x, method, ...) {
  arguments <- list(method = method, arguments = if (...length()) list(...))
  do.call(engine_function, c("models.probability.calls.on_normal", gaussian_parts(x), arguments))
}

numbers_of <- function(x, name) {
  if (is.data.frame(x)) {
    others <- names(x)[!vapply(x, is.numeric, NA)]
    if (length(others)) fail("`", name, "` must hold only numbers. Leave out `", others[1L], "`.")
    x <- data.matrix(x)
  }
  unname(x)
}

#' A joint table of discrete variables
#'
#' @param table A data frame with a row for each observation; or a table or array of counts or probabilities,
#'   with a dimension for each variable.
#' @param levels A list of each variable's levels, by name. By default, the table's `dimnames`.
#' @return A [table] of probabilities that sum to 1.
#' @seealso [dg_marginal()], [dg_conditional()] and [dg_bayes_rule()]
#' @examples
#' cars <- dg_joint_table(mtcars[c("cyl", "am")])
#' dg_conditional(cars, list(am = 1))
#' @export
dg_joint_table <- function(table, levels = NULL) {
  if (is.data.frame(table)) {
    factors <- lapply(table, as.factor)
    engine_function("models.probability.discrete.require_cells", shape = unname(vapply(factors, nlevels, 1L)))
    dropped <- sum(!stats::complete.cases(table))
    if (dropped) caution("Dropped ", dropped, ngettext(dropped, " row", " rows"), " with missing values.")
    table <- base::table(factors)
  }
  new_joint(do.call(engine_function, c("models.probability.discrete.joint", joint_parts(table, levels))))
}

joint_parts <- function(x, levels = NULL) {
  levels <- levels %||% dimnames(x)
  if (!length(names(levels)) || !all(nzchar(names(levels))) || anyDuplicated(names(levels))) {
    fail("Each dimension of the table needs a name of its own, as from table(box = ..., fruit = ...).")
  }
  levels <- lapply(levels, function(own) as.list(as.character(own)))
  list(table = array(x, dim(x) %||% length(x)), levels = levels)
}

new_joint <- function(parts) {
  levels <- lapply(parts$levels, unlist)
  as.table(array(parts$probabilities, unname(lengths(levels)), levels))
}

#' Marginal and conditional distributions
#'
#' @param x A [Gaussian][dg_gaussian], a [joint table][dg_joint_table], or any table of counts whose
#'   dimensions have names.
#' @param variables The names of the variables to keep.
#' @param given The known values or levels, as a named list or vector.
#' @return A distribution of the same kind.
#' @examples
#' flowers <- dg_fit_gaussian(iris[1:4])
#' dg_conditional(flowers, c(Petal.Length = 5, Petal.Width = 2))
#'
#' dg_marginal(dg_conditional(Titanic, list(Survived = "Yes")), "Sex")
#' @export
dg_marginal <- function(x, variables) derived_distribution(x, "marginal", variables = unname(variables))

#' @rdname dg_marginal
#' @export
dg_conditional <- function(x, given) {
  values <- lapply(given, function(value) if (is.factor(value)) as.character(value) else unname(value))
  derived_distribution(x, "conditional", given = values)
}

derived_distribution <- function(x, method, ...) {
  if (inherits(x, "dg_gaussian")) return(new_gaussian(on_gaussian(x, method, ...)))
  if (!is.array(x)) fail("`x` must be a Gaussian or a table.")
  arguments <- c(joint_parts(x), list(method = method, arguments = list(...)))
  new_joint(do.call(engine_function, c("models.probability.calls.on_joint", arguments)))
}

#' Bayes' rule
#'
#' @param prior The probability of each hypothesis, or odds, which are scaled to sum to 1.
#' @param likelihood The probability, or density, of the evidence under each. Names are matched.
#' @return A data frame of each hypothesis's `prior`, `likelihood`, `joint` probability and `posterior`.
#' @examples
#' dg_bayes_rule(c(ill = 0.01, well = 0.99), c(ill = 0.9, well = 0.05))
#' @export
dg_bayes_rule <- function(prior, likelihood) {
  engine_function("models.probability.discrete.bayes_rule", prior = prior, likelihood = likelihood)
}

#' The curse of dimensionality
#'
#' `dg_edge_length()` is the edge of the sub-cube that holds a fraction of the unit cube.
#' `dg_distance_concentration()` simulates how distances among uniform points in that cube grow alike.
#'
#' @inheritParams dg_gaussian
#' @param fraction The share of the volume, from 0 to 1.
#' @param dimensions Numbers of dimensions.
#' @param points The number of points to simulate, at most 5,000.
#' @return `dg_edge_length()` gives `fraction^(1 / dimensions)`. `dg_distance_concentration()` gives a data
#'   frame, with the attribute `seed`, of the mean distance from a point to its `nearest` and its `farthest`,
#'   their `ratio`, and the `mean` and `sd` of all distances.
#' @examples
#' dg_edge_length(0.01, c(1, 2, 10, 100))
#' dg_distance_concentration(points = 100, seed = 1)
#' @export
dg_edge_length <- function(fraction, dimensions) {
  engine_function("models.probability.dimensionality.edge_length",
    fraction = unname(fraction), dimensions = unname(dimensions)
  )
}

#' @rdname dg_edge_length
#' @export
dg_distance_concentration <- function(dimensions = c(1, 2, 5, 10, 20, 50, 100, 1000), points = 500,
                                      seed = NULL) {
  seed <- seed %||% sample.int(.Machine$integer.max, 1L)
  table <- engine_function("models.probability.dimensionality.distance_concentration",
    dimensions = unname(dimensions), points = points, seed = seed
  )
  structure(table, seed = seed)
}
