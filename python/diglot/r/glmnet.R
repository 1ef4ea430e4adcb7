# glmnet as the reference for elastic_net and lasso, and its fits as as_diglot() reads them.

# The coefficients of a path: a row for each intercept and slope of each score in turn, and a column for each penalty.
glmnet_coefficients <- function(fit) {
  slopes <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  intercepts <- matrix(fit$a0, ncol = length(fit$lambda))
  do.call(rbind, lapply(seq_along(slopes), function(k) rbind(intercepts[k, ], as.matrix(slopes[[k]]))))
}

# glmnet is run to convergence, which its default stops short of. It refuses one column, so that gets a constant mate.
reference_elastic_net <- function(case, family, mixture, penalties, standardize, factors, folds, grid) {
  columns <- ncol(case$x)
  arguments <- list(
    x = if (columns == 1L) cbind(case$x, 0) else case$x, y = case$y, family = family, alpha = mixture,
    weights = case$weights, offset = case$offset, standardize = standardize, intercept = has_intercept(case),
    penalty.factor = rep_len(factors, max(columns, 2L))
  )
  tight <- list(thresh = 1e-22, maxit = 1e7)
  arguments <- c(arguments, if ("control" %in% names(formals(glmnet::glmnet))) list(control = tight) else tight)
  run <- function(fitter, ...) do.call(fitter, c(Filter(Negate(is.null), arguments), list(...)))
  validated <- if (!is.null(folds)) run(glmnet::cv.glmnet, lambda = penalties, foldid = folds + 1L)
  fit <- validated$glmnet.fit %||% run(glmnet::glmnet, lambda = penalties)
  coef <- glmnet_coefficients(fit)
  list(
    coef = t(coef[rep_len(seq_len(max(columns, 2L) + 1L) <= columns + 1L, nrow(coef)), , drop = FALSE]),
    explained = fit$dev.ratio, errors = validated$cvm, standard_errors = validated$cvsd,
    penalties = if (!is.null(grid)) run(glmnet::glmnet, nlambda = grid[1L], lambda.min.ratio = grid[2L])$lambda
  )
}

# A fit by glmnet keeps its settings only as its call, so they are worked out from that.
read_glmnet <- function(fit) {
  validated <- if (inherits(fit, "cv.glmnet")) fit
  path <- validated$glmnet.fit %||% fit
  family <- c(elnet = "gaussian", lognet = "binomial", multnet = "multinomial", fishnet = "poisson")[class(path)[1L]]
  if (is.na(family)) {
    stop("diglot converts glmnet's fits of the families named \"gaussian\", \"binomial\", \"multinomial\" and ",
         "\"poisson\", but this is of class `", class(path)[1L], "`.")
  }
  call <- match.call(glmnet::glmnet, fit$call)
  foreign <- intersect(names(call), c("lower.limits", "upper.limits", "exclude"))
  if (isTRUE(path$grouped)) foreign <- "type.multinomial"
  if (family == "multinomial" && isTRUE(path$offset)) foreign <- "offset"
  if (length(foreign)) stop("This fit uses glmnet's `", foreign[1L], "`, which diglot's elastic net lacks.")
  # A variable that held one value may be a loop's, and have moved on since. Only the factors are looked up.
  setting <- function(name, default, env = baseenv()) {
    tryCatch(eval(call[[name]], env) %||% default, error = function(error) {
      stop("This fit's `", name, "` is `", deparse1(call[[name]]), "`, whose value at the time is not known. Put ",
           "that in the fit's call, as in `fit$call$", name, " <- value`.")
    })
  }
  coef <- glmnet_coefficients(path)
  columns <- rownames(if (is.list(path$beta)) path$beta[[1L]] else path$beta)
  list(
    family = family, columns = if (!identical(columns, paste0("V", seq_along(columns)))) columns,
    width = length(columns), classes = path$classnames, rows = path$nobs, penalties = path$lambda,
    positions = (which(coef != 0) - 1) %% nrow(coef), values = coef[coef != 0], counts = colSums(coef != 0),
    explained = path$dev.ratio, null_deviance = path$nulldev, offset = path$offset, weighted = !is.null(call$weights),
    mixture = setting("alpha", 1), standardize = setting("standardize", TRUE), intercept = setting("intercept", TRUE),
    factors = setting("penalty.factor", NULL, globalenv()), measure = validated$name, errors = validated$cvm,
    standard_errors = validated$cvsd, validated = match(validated$lambda, path$lambda) - 1L,
    chosen = match(c(validated$lambda.min, validated$lambda.1se), path$lambda) - 1L
  )
}

# What read_native_fit() gives, for a fit by glmnet or cv.glmnet.
read_native_glmnet <- function(fit) {
  numbers <- read_glmnet(fit)
  origin <- list(named = !is.null(numbers$columns), offset = if (isTRUE(numbers$offset)) "")
  list(
    numbers = list(kind = "elastic_net", fit = sendable(numbers), origin = origin, dropped = 0L, schema = NULL),
    parts = list(call = fit$call, origin = origin)
  )
}
