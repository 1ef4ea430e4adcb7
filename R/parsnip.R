#' The parsnip engine "diglot"
#'
#' With diglot and parsnip both loaded, in either order, `set_engine("diglot")` works for these model types.
#' Any other option of the function goes to `set_engine()`. An argument left out has diglot's default, and one
#' that diglot has no use for is an error.
#'
#' | Model type | Function | Arguments |
#' |---|---|---|
#' | `linear_reg()` | [dg_lm()] | With `penalty` or `mixture`, [dg_elastic_net()], as the engine "glmnet" |
#' | `logistic_reg()`, `poisson_reg()` | [dg_glm()] | The same |
#' | `multinom_reg()` | [dg_multinom()] | The same |
#' | `discrim_linear()`, `discrim_quad()` | [dg_lda()], [dg_qda()] | |
#' | `naive_Bayes()` | [dg_naive_bayes()] | `Laplace` |
#' | `nearest_neighbor()` | [dg_knn()] | `neighbors`, `dist_power`, `weight_func` (`"rectangular"` or `"inv"`) |
#' | `svm_linear()`, `svm_poly()`, `svm_rbf()` | [dg_svm()] | All; `scale_factor` and `rbf_sigma` are `gamma` |
#' | `decision_tree()` | [dg_tree()] | All |
#' | `rand_forest()` | [dg_forest()] | All |
#' | `boost_tree()` | [dg_boost()] | All but `loss_reduction` |
#' | `mlp()` | [dg_mlp()] | All but `dropout` |
#'
#' parsnip calls `parsnip_lm()` and the other functions here, which translate its arguments. Users need not.
#'
#' @inheritParams dg_lm
#' @param penalty,mixture,weight_func,dist_power parsnip's arguments.
#' @param n_columns parsnip's `mtry`.
#' @param ... Options of the model.
#' @return A [fit][dg_fit].
#' @examplesIf dg_available() && requireNamespace("parsnip", quietly = TRUE)
#' specification <- parsnip::decision_tree(mode = "classification", engine = "diglot", tree_depth = 3)
#' fit <- parsnip::fit(specification, Species ~ ., iris)
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#' @name dg_parsnip
NULL

#' @rdname dg_parsnip
#' @export
parsnip_lm <- function(formula, data, weights, penalty = NULL, mixture = NULL, ...) {
  eval(penalised_call(match.call(), quote(diglot::dg_lm), "gaussian", penalty, mixture), parent.frame())
}

#' @rdname dg_parsnip
#' @export
parsnip_glm <- function(formula, data, weights, penalty = NULL, mixture = NULL, ...) {
  call <- match.call()
  eval(penalised_call(call, quote(diglot::dg_glm), call$family, penalty, mixture), parent.frame())
}

#' @rdname dg_parsnip
#' @export
parsnip_multinom <- function(formula, data, weights, penalty = NULL, mixture = NULL, ...) {
  eval(penalised_call(match.call(), quote(diglot::dg_multinom), "multinomial", penalty, mixture), parent.frame())
}

# With a `penalty` or a `mixture` the model is the one that the engine "glmnet" fits, which by default is the lasso.
penalised_call <- function(call, unpenalised, family, penalty, mixture) {
  call <- call[!names(call) %in% c("penalty", "mixture")]
  if (is.null(penalty) && is.null(mixture)) return(`[[<-`(call, 1L, unpenalised))
  call[[1L]] <- quote(diglot::dg_elastic_net)
  settings <- list(family = call$family %||% family, mixture = mixture %||% 1)
  settings$penalty <- penalty
  call[names(settings)] <- settings
  call
}

#' @rdname dg_parsnip
#' @export
parsnip_knn <- function(formula, data, weight_func = NULL, dist_power = NULL, ...) {
  call <- match.call()
  call[c("weight_func", "dist_power")] <- NULL
  if (!is.null(weight_func)) {
    if (!weight_func %in% names(parsnip_weightings)) fail("`weight_func` must be \"rectangular\" or \"inv\" here.")
    refuse_beside("weight_func", "weighting", call)
    call$weighting <- parsnip_weightings[[weight_func]]
  }
  if (!is.null(dist_power)) {
    refuse_beside("dist_power", c("metric", "p"), call)
    call[c("metric", "p")] <- list("minkowski", dist_power)
  }
  call[[1L]] <- quote(diglot::dg_knn)
  eval(call, parent.frame())
}

parsnip_weightings <- c(rectangular = "uniform", inv = "distance")

#' @rdname dg_parsnip
#' @export
parsnip_forest <- function(formula, data, weights, n_columns = NULL, ...) {
  call <- ensemble_call(match.call(), quote(diglot::dg_forest), "mtry", \(tried, all) tried, formula, data, n_columns)
  eval(call, parent.frame())
}

#' @rdname dg_parsnip
#' @export
parsnip_boost <- function(formula, data, weights, n_columns = NULL, ...) {
  call <- ensemble_call(match.call(), quote(diglot::dg_boost), "column_fraction", `/`, formula, data, n_columns)
  eval(call, parent.frame())
}

# parsnip's `mtry` comes as `n_columns`: under its own name, parsnip limits it by a variable `x` that a fit by formula
# lacks. `value` turns the columns to try, and the count of all, into the `option`.
ensemble_call <- function(call, fitter, option, value, formula, data, n_columns) {
  call <- `[[<-`(call[names(call) != "n_columns"], 1L, fitter)
  if (is.null(n_columns)) return(call)
  refuse_beside("mtry", option, call)
  columns <- single_columns(stats::model.frame(formula, data, na.action = NULL))
  `[[<-`(call, option, value(parsnip::min_cols(n_columns, columns), length(columns)))
}

refuse_beside <- function(argument, options, call) {
  if (length(both <- intersect(options, names(call)))) fail("Give `", argument, "` or `", both[1L], "`, but not both.")
}

# For each of parsnip's model types: the function, the options that its arguments become, and fixed options.
# `intervals` are those that it predicts. `dummies` is for models that R users expect to code factors as lm does.
parsnip_engines <- function() {
  entry <- function(fun, arguments = NULL, fixed = list(), intervals = NULL, dummies = FALSE) as.list(environment())
  svm <- function(kernel, ...) entry("dg_svm", c(cost = "cost", margin = "epsilon", ...), list(kernel = kernel))
  glm <- function(family) entry("parsnip_glm", NULL, list(family = family), intervals = "conf_int", dummies = TRUE)
  list(
    linear_reg = entry("parsnip_lm", intervals = c("conf_int", "pred_int"), dummies = TRUE),
    logistic_reg = glm("binomial"),
    poisson_reg = glm("poisson"),
    multinom_reg = entry("parsnip_multinom", dummies = TRUE),
    discrim_linear = entry("dg_lda", dummies = TRUE),
    discrim_quad = entry("dg_qda", dummies = TRUE),
    naive_Bayes = entry("dg_naive_bayes", c(Laplace = "laplace")),
    nearest_neighbor = entry("parsnip_knn", c(neighbors = "k")),
    svm_linear = svm("linear"),
    svm_poly = svm("polynomial", scale_factor = "gamma"),
    svm_rbf = svm("radial", rbf_sigma = "gamma"),
    decision_tree = entry("dg_tree", c(cost_complexity = "cp", tree_depth = "max_depth", min_n = "min_split")),
    rand_forest = entry("parsnip_forest", c(mtry = "n_columns", trees = "n_trees", min_n = "min_split")),
    boost_tree = entry("parsnip_boost", c(
      trees = "n_trees", min_n = "min_bucket", tree_depth = "max_depth", learn_rate = "learning_rate",
      sample_size = "sample_fraction", stop_iter = "patience", mtry = "n_columns"
    )),
    mlp = entry("dg_mlp", c(hidden_units = "hidden", penalty = "decay", epochs = "max_iter", learn_rate = "step"))
  )
}

register_parsnip <- function(...) {
  engines <- parsnip_engines()
  for (model in intersect(names(engines), parsnip::get_from_env("models"))) {
    if ("diglot" %in% parsnip::get_from_env(model)$engine) next # diglot has been loaded before
    modes <- intersect(parsnip::get_from_env(paste0(model, "_modes")), c("regression", "classification"))
    for (mode in modes) register_mode(model, mode, engines[[model]])
    register_arguments(model, engines[[model]]$arguments)
  }
}

# Where dials' own range would spend most of a search on values that learn nothing, or that diglot refuses. Each is on
# dials' scale: powers of ten for all but `sample_size` and `dist_power`.
tuning_ranges <- list(
  boost_tree = list(learn_rate = c(-2.5, -0.5), sample_size = c(0.5, 1)),
  mlp = list(learn_rate = c(-3.5, -1), penalty = c(-5, 0)),
  nearest_neighbor = list(dist_power = c(1, 2)),
  svm_poly = list(scale_factor = c(-3, 0)),
  svm_rbf = list(rbf_sigma = c(-3, 0.5))
)

# parsnip silently drops an argument that is not registered. So all are, and the function refuses those it lacks.
register_arguments <- function(model, renamed) {
  dials <- c(margin = "svm_margin", sample_size = "sample_prop", degree = "degree_int")
  # dials would otherwise try values that diglot lacks.
  choices <- list(weight_func = names(parsnip_weightings), activation = c("relu", "tanh", "logistic"))
  for (name in setdiff(names(formals(getExportedValue("parsnip", model))), c("mode", "engine"))) {
    parameter <- list(pkg = "dials", fun = unname(c(dials[names(dials) == name], name)[1L]))
    parameter$values <- choices[[name]]
    parameter$range <- tuning_ranges[[model]][[name]]
    parsnip::set_model_arg(model, "diglot",
      parsnip = name, original = unname(c(renamed[names(renamed) == name], name)[1L]),
      func = parameter, has_submodel = FALSE
    )
  }
}

register_mode <- function(model, mode, entry) {
  parsnip::set_model_engine(model, mode, "diglot")
  parsnip::set_dependency(model, "diglot", "diglot", mode)
  parsnip::set_fit(model, mode, "diglot", list(
    interface = "formula",
    protect = intersect(c("formula", "data", "weights"), names(formals(get(entry$fun)))),
    func = c(pkg = "diglot", fun = entry$fun),
    defaults = c(entry$fixed, if (entry$fun == "dg_svm" && mode == "classification") list(probability = TRUE))
  ))
  parsnip::set_encoding(model, mode, "diglot", list(
    predictor_indicators = if (entry$dummies) "traditional" else "none",
    compute_intercept = entry$dummies, remove_intercept = entry$dummies, allow_sparse_x = FALSE
  ))
  predicts <- function(kind, post, ...) {
    arguments <- list(object = quote(object$fit), newdata = quote(new_data), ...)
    value <- list(pre = NULL, post = post, func = c(fun = "predict"), args = arguments)
    parsnip::set_pred(model, mode, "diglot", kind, value)
  }
  predicts("raw", NULL)
  if (mode == "regression") {
    predicts("numeric", NULL, type = "response")
  } else {
    predicts("class", NULL, type = "class")
    predicts("prob", parsnip_probabilities, type = "prob")
  }
  for (kind in entry$intervals) {
    interval <- c(conf_int = "confidence", pred_int = "prediction")[[kind]]
    scale <- if (entry$fun == "parsnip_glm") "link" else "response"
    predicts(kind, parsnip_interval(kind), type = scale, interval = interval, level = quote(level), se.fit = TRUE)
  }
}

# A level with no training rows is not a class of the fit, but parsnip wants its column.
parsnip_probabilities <- function(result, object) {
  full <- matrix(0 * result[, 1L], nrow(result), length(object$lvl), dimnames = list(NULL, object$lvl))
  full[, colnames(result)] <- result
  tibble::as_tibble(full)
}

# As with parsnip's own engines, a glm's standard error is that of its linear predictor.
parsnip_interval <- function(kind) {
  force(kind)
  function(result, object) {
    to_mean <- if (inherits(object$fit, "dg_glm")) stats::family(object$fit)$linkinv else identity
    ends <- list(to_mean(unname(result$fit[, "lwr"])), to_mean(unname(result$fit[, "upr"])))
    lower <- do.call(pmin, ends)
    upper <- do.call(pmax, ends)
    columns <- list(.pred_lower = lower, .pred_upper = upper)
    if (!is.null(object$lvl)) {
      names <- paste0(names(columns), "_", rep(object$lvl[1:2], each = 2L))
      columns <- stats::setNames(list(1 - upper, 1 - lower, lower, upper), names)
    }
    if (isTRUE(object$spec$method$pred[[kind]]$extras$std_error)) {
      columns$.std_error <- sqrt(unname(result$se.fit)^2 + if (kind == "pred_int") result$residual.scale^2 else 0)
    }
    tibble::as_tibble(columns)
  }
}
