# R's nearest models to those that are matched by accuracy. Each returns numbers, or a score for each class.

reference_accuracy <- function(case, learner, train, test, settings) {
  training <- case_rows(case, train + 1L)
  if (is.factor(case$y)) training$y <- droplevels(training$y)
  learn <- switch(learner, ranger = learn_ranger, gbm = learn_gbm, nnet = learn_nnet, rpart = learn_rpart)
  scores <- do.call(learn, c(list(training, case_rows(case, test + 1L)), settings))
  if (!is.factor(case$y)) return(as.vector(scores))
  if (NCOL(scores) == 1L) scores <- cbind(0.5, scores)
  match(levels(training$y), levels(case$y))[max.col(scores, "first")] - 1L
}

plainly_named <- function(case) {
  x <- single_columns(case$frame)
  stats::setNames(x, paste0("x", seq_along(x)))
}

learn_ranger <- function(training, new, options) {
  x <- plainly_named(training)
  fit <- do.call(ranger::ranger, c(Filter(length, options), list(
    x = x, y = training$y, case.weights = training$weights, verbose = FALSE, seed = 1L, oob.error = FALSE,
    respect.unordered.factors = if (anyNA(x)) "ignore" else "order"
  )))
  predicted <- stats::predict(fit, plainly_named(new), seed = 1L, verbose = FALSE)$predictions
  if (is.factor(predicted)) outer(as.character(predicted), levels(training$y), "==") + 0 else predicted
}

learn_gbm <- function(training, new, options, name = NULL, level = NULL) {
  classes <- nlevels(training$y)
  rows <- length(training$y) * options$bag.fraction
  options$n.minobsinnode <- max(min(options$n.minobsinnode, floor(rows / 4)), 1)
  # With three classes or more, gbm loses the dimensions of a single column.
  padded <- function(case) cbind(plainly_named(case), constant = 0)
  name <- name %||% if (classes > 2L) "multinomial" else if (classes) "bernoulli" else "squared"
  problem <- gbm_problem(training$y, case_weights(training), training$offset, name, level %||% 0.5)
  fit <- do.call(gbm::gbm.fit, c(options, problem, list(x = padded(training), verbose = FALSE, keep.data = FALSE)))
  scores <- matrix(stats::predict(fit, padded(new), options$n.trees), nrow(new$x))
  scores <- (if (name == "gamma") -scores else scores) + (new$offset %||% 0)
  if (classes == 2L) stats::plogis(scores) else scores
}

# gbm's arguments for a loss. Its poisson loss takes only whole counts, so the rest of a count goes into the weight and
# the offset. It has no gamma loss, which is the poisson loss of a count of 1 in an exposure of y, at the negated score.
# Its nearest to the Huber loss is the absolute one.
gbm_problem <- function(y, w, offset, name, level) {
  problem <- function(distribution, y, w, offset) Filter(length, as.list(environment()))
  share <- if (name == "poisson") ifelse(y > 0, y / ceiling(y), 1)
  switch(name,
    poisson = problem(name, ceiling(y), w * share, (offset %||% 0) - log(share)),
    gamma = problem("poisson", y^0, w, log(y) - (offset %||% 0)),
    quantile = problem(list(name = name, alpha = level), y, w, offset),
    bernoulli = problem(name, as.integer(y) - 1L, w, offset),
    problem(switch(name, squared = "gaussian", huber = "laplace", name), y, w, offset)
  )
}

# nnet's time grows as the square of its weights, so it gets at most about a thousand, in one layer.
learn_nnet <- function(training, new, units, decay) {
  sds <- apply(training$x, 2L, stats::sd)
  standardised <- function(x) scale(x, colMeans(training$x), ifelse(sds > 0, sds, 1))
  classes <- nlevels(training$y)
  y <- if (classes > 2L) nnet::class.ind(training$y) else if (classes) as.integer(training$y) - 1L else training$y
  spread <- if (classes || !stats::sd(y)) 1 else stats::sd(y)
  centre <- if (classes) 0 else mean(y)
  size <- min(units, 20L, max(1000L %/% (ncol(training$x) + classes + 1L), 1L))
  output <- stats::setNames(list(TRUE), if (classes > 2L) "softmax" else if (classes) "entropy" else "linout")
  fit <- do.call(nnet::nnet, c(output, list(
    x = standardised(training$x), y = (y - centre) / spread, weights = case_weights(training), size = size,
    skip = size == 0L, decay = decay, maxit = 500L, MaxNWts = 1e7, trace = FALSE
  )))
  stats::predict(fit, standardised(new$x)) * spread + centre
}

# rpart tries every subset of a factor's levels, so one with many is given as ordered.
learn_rpart <- function(training, new, control) {
  columns <- function(case) list2DF(lapply(plainly_named(case), function(x) if (nlevels(x) > 12L) as.ordered(x) else x))
  control <- do.call(rpart::rpart.control, c(Filter(length, control), xval = 0L, maxcompete = 0L))
  data <- cbind(columns(training), y = training$y)
  stats::predict(do.call(rpart::rpart, list(y ~ ., data, training$weights, control = control)), columns(new))
}
