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
#' @param ... Options of the plot, or of the object's own sampling, such as a [network's][dg_query] `evidence`.
#' @return A Gaussian is a list of `mean` and `covariance`. `dg_density()` gives a vector, and `dg_sample()`
#'   a matrix with the attribute `seed`.
#' @seealso [dg_marginal()] and [dg_conditional()]
#' @examplesIf dg_available()
#' flowers <- dg_fit_gaussian(iris[1:50, 1:4])
#' dg_density(flowers, iris[1:3, ])
#' dg_sample(flowers, 3, seed = 1)
#' plot(flowers)
#'
#' dg_gaussian(0, 4) * dg_gaussian(3, 1)
#' @export
dg_gaussian <- function(mean, covariance, names = NULL) {
  engine_function("gaussian", mean = mean, covariance = covariance, names = names)
}

#' @rdname dg_gaussian
#' @export
dg_fit_gaussian <- function(data, method = "moment") engine_function("fit_gaussian", data = data, method = method)

#' @rdname dg_gaussian
#' @export
dg_density <- function(x, points, log = FALSE) engine_method(as_object(x), "density", points = points, log = log)

#' @rdname dg_gaussian
#' @export
dg_sample <- function(x, n, seed = NULL, ...) engine_method(as_object(x), "sample", n = n, seed = seed, ...)

#' @rdname dg_gaussian
#' @export
dg_product <- function(x, y) {
  if (!inherits(x, "dg_gaussian") || !inherits(y, "dg_gaussian")) {
    fail("A product needs a Gaussian on each side, from dg_gaussian() or dg_fit_gaussian().")
  }
  engine_method(as_object(x), "product", other = as_object(y))
}

#' @export
`*.dg_gaussian` <- function(e1, e2) dg_product(e1, e2)

#' @rdname dg_gaussian
#' @export
plot.dg_gaussian <- function(x, variables = NULL, ...) {
  plot(as_object(x), variables = variables, ...)
  invisible(x)
}

#' @export
print.dg_gaussian <- function(x, ...) {
  print(as_object(x), ...)
  invisible(x)
}

# R users hold a distribution as plain values that they can edit: a list, or a table.
#' @export
with_r_parts.dg_gaussian <- function(fit) { # nolint: object_name_linter.
  structure(sapply(c("mean", "covariance"), engine_attribute, fit = fit, simplify = FALSE), class = "dg_gaussian")
}

#' @export
with_r_parts.dg_joint_table <- function(fit) engine_attribute(fit, "probabilities") # nolint: object_name_linter.

#' @export
as_engine_object.dg_gaussian <- function(x) as_object(x) # nolint: object_name_linter.

# The engine's object for a distribution that R holds as plain values.
as_object <- function(x) {
  if (inherits(x, "dg_fit")) return(x)
  held <- if (inherits(x, "dg_gaussian")) {
    ask_engine("run", list(name = "gaussian", options = to_engine(unclass(x))))
  } else if (is.array(x)) {
    ask_engine("run", list(name = "joint_table", options = list(table = as_engine_crosstab(x))))
  } else {
    fail("This needs one of diglot's objects or a table, but was given one of class ", class(x)[1L], ".")
  }
  structure(list(kind = held$model, record = held$record, key = held$key), class = "dg_fit")
}

#' A joint table of discrete variables
#'
#' @param table A data frame with a row for each observation; or a table or array of counts or probabilities,
#'   with a dimension for each variable.
#' @param levels A list of each variable's levels, by name. By default, the table's `dimnames`. Names
#'   that the table has too are matched.
#' @return A [table][base::table] of probabilities that sum to 1.
#' @seealso [dg_marginal()], [dg_conditional()] and [dg_bayes_rule()]
#' @examplesIf dg_available()
#' cars <- dg_joint_table(mtcars[c("cyl", "am")])
#' dg_conditional(cars, list(am = 1))
#' @export
dg_joint_table <- function(table, levels = NULL) {
  if (is.null(levels)) {
    return(engine_function("joint_table", table = if (is.array(table)) as_engine_crosstab(table) else table))
  }
  levels <- lapply(levels, as.character)
  table <- as_engine_numbers(in_level_order(table, levels))
  engine_function("joint_table", table = table, levels = lapply(levels, as.list))
}

# Match a table's variables and levels by name where it has the same ones. Other names are new ones, by position.
in_level_order <- function(table, levels) {
  if (!is.atomic(table) || length(dimnames(as.array(table))) != length(levels)) return(table)
  table <- as.array(table)
  same_variables <- has_named_dimensions(table) && setequal(names(dimnames(table)), names(levels))
  if (same_variables) table <- aperm(table, names(levels))
  places <- function(own, wanted) if (setequal(own, wanted)) order(match(own, wanted)) else TRUE
  do.call(`[`, c(list(table), unname(Map(places, dimnames(table), levels)), drop = FALSE))
}

#' Marginal and conditional distributions
#'
#' @param x A [Gaussian][dg_gaussian], a [joint table][dg_joint_table], or any table of counts whose
#'   dimensions have names.
#' @param variables The names of the variables to keep.
#' @param given The known values or levels, as a named list or vector.
#' @return A distribution of the same kind.
#' @examplesIf dg_available()
#' flowers <- dg_fit_gaussian(iris[1:4])
#' dg_conditional(flowers, c(Petal.Length = 5, Petal.Width = 2))
#'
#' dg_marginal(dg_conditional(Titanic, list(Survived = "Yes")), "Sex")
#' @export
dg_marginal <- function(x, variables) engine_method(as_object(x), "marginal", variables = unname(variables))

#' @rdname dg_marginal
#' @export
dg_conditional <- function(x, given) {
  values <- lapply(given, function(value) if (is.factor(value)) as.character(value) else unname(value))
  engine_method(as_object(x), "conditional", given = values)
}

#' Bayes' rule
#'
#' @param prior The probability of each hypothesis, or odds, which are scaled to sum to 1.
#' @param likelihood The probability, or density, of the evidence under each. Names are matched.
#' @return A data frame of each hypothesis's `prior`, `likelihood`, `joint` probability and `posterior`.
#' @examplesIf dg_available()
#' dg_bayes_rule(c(ill = 0.01, well = 0.99), c(ill = 0.9, well = 0.05))
#' @export
dg_bayes_rule <- function(prior, likelihood) {
  engine_function("bayes_rule", prior = prior, likelihood = likelihood)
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
#' @examplesIf dg_available()
#' dg_edge_length(0.01, c(1, 2, 10, 100))
#' dg_distance_concentration(points = 100, seed = 1)
#' @export
dg_edge_length <- function(fraction, dimensions) {
  engine_function("edge_length",
    fraction = unname(fraction), dimensions = unname(dimensions)
  )
}

#' @rdname dg_edge_length
#' @export
dg_distance_concentration <- function(dimensions = c(1, 2, 5, 10, 20, 50, 100, 1000), points = 500,
                                      seed = NULL) {
  engine_function("distance_concentration", dimensions = unname(dimensions), points = points, seed = seed)
}
