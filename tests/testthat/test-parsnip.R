skip_if_not_installed("parsnip")

cars <- transform(mtcars, cyl = factor(cyl), am = factor(am, labels = c("auto", "manual")))

specified <- function(type, mode, ...) getExportedValue("parsnip", type)(mode = mode, engine = "diglot", ...)

# Each of parsnip's model types with its arguments, and then the diglot function and options that they mean.
meanings <- list(
  list("linear_reg", list(), dg_lm, list()),
  list(
    "linear_reg", list(penalty = 3, mixture = 0),
    dg_elastic_net, list(family = "gaussian", penalty = 3, mixture = 0)
  ),
  list("logistic_reg", list(), dg_glm, list(family = "binomial")),
  list("poisson_reg", list(), dg_glm, list(family = "poisson")),
  list("multinom_reg", list(), dg_multinom, list()),
  list("discrim_linear", list(), dg_lda, list()),
  list("discrim_quad", list(), dg_qda, list()),
  list("naive_Bayes", list(Laplace = 2), dg_naive_bayes, list(laplace = 2)),
  list(
    "nearest_neighbor", list(neighbors = 4, weight_func = "inv", dist_power = 1.5),
    dg_knn, list(k = 4, weighting = "distance", metric = "minkowski", p = 1.5)
  ),
  list("svm_linear", list(cost = 2, margin = 0.2), dg_svm, list(kernel = "linear", cost = 2, epsilon = 0.2)),
  list("svm_poly", list(degree = 2, scale_factor = 0.3), dg_svm, list(kernel = "polynomial", degree = 2, gamma = 0.3)),
  list("svm_rbf", list(rbf_sigma = 0.7), dg_svm, list(gamma = 0.7)),
  list(
    "decision_tree", list(cost_complexity = 0.001, tree_depth = 2, min_n = 6),
    dg_tree, list(cp = 0.001, max_depth = 2, min_split = 6)
  ),
  list("rand_forest", list(mtry = 2, trees = 9, min_n = 4), dg_forest, list(mtry = 2, n_trees = 9, min_split = 4)),
  list(
    "boost_tree", list(trees = 70, min_n = 3, tree_depth = 2, learn_rate = 0.3, sample_size = 0.8, stop_iter = 4),
    dg_boost,
    list(n_trees = 70, min_bucket = 3, max_depth = 2, learning_rate = 0.3, sample_fraction = 0.8, patience = 4)
  ),
  list(
    "mlp", list(hidden_units = 3, penalty = 0.5, epochs = 300, activation = "tanh"),
    dg_mlp, list(hidden = 3, decay = 0.5, max_iter = 300, activation = "tanh")
  )
)

for (meaning in meanings) {
  engines <- parsnip::show_engines(meaning[[1L]])
  for (mode in engines$mode[engines$engine == "diglot"]) {
    test_that(paste(meaning[[1L]], "for", mode, "predicts in a workflow as diglot's own function does"), {
      skip_if_not_installed("workflows")
      classifies <- mode == "classification"
      formula <- if (classifies) am ~ mpg + hp else carb ~ wt + hp + cyl
      options <- c(meaning[[4L]], if (classifies && startsWith(meaning[[1L]], "svm")) list(probability = TRUE))
      direct <- withr::with_seed(1, do.call(meaning[[3L]], c(list(formula, cars), options)))
      specification <- do.call(specified, c(meaning[[1L]], mode, meaning[[2L]]))
      if (!is.null(direct$seed)) specification <- parsnip::set_args(specification, seed = !!direct$seed)
      flow <- parsnip::fit(workflows::workflow(formula, specification), cars)

      expect_equal(workflows::extract_fit_engine(flow)$options, direct$options)
      if (classifies) {
        expect_identical(predict(flow, cars)$.pred_class, predict(direct, cars, type = "class"))
        shares <- predict(flow, cars, type = "prob")
        expect_named(shares, c(".pred_auto", ".pred_manual"))
        expect_equal(as.matrix(shares), predict(direct, cars, type = "prob"), ignore_attr = TRUE)
      } else {
        expect_equal(predict(flow, cars)$.pred, unname(predict(direct, cars, type = "response")))
      }
    })
  }
}

test_that("every engine is registered, in the modes that diglot has", {
  types <- unique(vapply(meanings, `[[`, "", 1L))
  counts <- vapply(types, function(type) sum(parsnip::show_engines(type)$engine == "diglot"), 1L)
  expect_setequal(types, names(parsnip_engines()))
  expect_equal(unname(counts), rep(1:2, c(7L, 8L)))
})

test_that("intervals and case weights are those of parsnip's engines for lm and glm", {
  weights <- parsnip::importance_weights(cars$carb)
  both <- function(specification, formula, type) {
    lapply(list(parsnip::set_engine(specification, "diglot"), specification), function(each) {
      predict(parsnip::fit(each, formula, cars, case_weights = weights), cars[1:5, ], type = type, level = 0.8)
    })
  }
  linear <- both(parsnip::linear_reg(), mpg ~ wt * cyl, "conf_int")
  expect_equal(as.matrix(linear[[1L]]), as.matrix(linear[[2L]]))

  fit <- parsnip::fit(specified("linear_reg", "regression"), mpg ~ wt, cars)
  expected <- predict(lm(mpg ~ wt, cars), cars, interval = "prediction")[, -1L]
  expect_equal(as.matrix(predict(fit, cars, type = "pred_int")), expected, ignore_attr = TRUE)

  logistic <- both(parsnip::logistic_reg(), am ~ mpg, "conf_int")
  expect_named(logistic[[1L]], names(logistic[[2L]]))
  expect_equal(logistic[[1L]]$.pred_lower_auto, 1 - logistic[[1L]]$.pred_upper_manual)
  # parsnip takes its quantile from t, where diglot takes a binomial model's from the normal.
  expect_equal(as.matrix(logistic[[1L]]), as.matrix(logistic[[2L]]), tolerance = 0.02)
})

test_that("a level with no rows keeps its column, and a row with a gap its place", {
  fit <- parsnip::fit_xy(specified("discrim_linear", "classification"), iris[51:150, 1:4], iris$Species[51:150])
  new <- iris[c(60, 140), ]
  new$Petal.Width[2L] <- NA

  expect_identical(predict(fit, new)$.pred_class, factor(c("versicolor", NA), levels(iris$Species)))
  expect_identical(predict(fit, new, type = "prob")$.pred_setosa, c(0, NA))
})

test_that("an argument that diglot has no use for is refused, not dropped", {
  fitted <- function(...) parsnip::fit(specified(...), am ~ mpg, cars)
  cosine <- parsnip::set_engine(parsnip::nearest_neighbor("regression", dist_power = 1), "diglot", metric = "cosine")
  expect_error(parsnip::fit(cosine, mpg ~ wt + hp, cars), "`dist_power` or `metric`")
  expect_error(fitted("mlp", "classification", dropout = 0.1), "dropout")
  expect_error(fitted("nearest_neighbor", "classification", weight_func = "cos"), "\"rectangular\" or \"inv\"")
})

test_that("mtry counts the columns, in a fit by formula too", {
  options <- function(type, mtry, ...) {
    specification <- parsnip::set_args(specified(type, "regression"), mtry = !!mtry, trees = 2, ...)
    parsnip::fit(specification, mpg ~ poly(wt, 2) + hp + cyl, cars)$fit$options
  }
  expect_equal(options("rand_forest", 3)$mtry, 3)
  expect_equal(options("boost_tree", 3)$column_fraction, 0.75)
  expect_warning(expect_equal(options("boost_tree", 9)$column_fraction, 1), "9 columns")
  expect_error(options("boost_tree", 3, column_fraction = 1), "not both")
})

test_that("the engine is there whichever package is loaded first, and Python is left unstarted", {
  skip_if_not_installed("callr")
  for (order in list(c("parsnip", "diglot"), c("diglot", "parsnip"))) {
    found <- callr::r(args = list(order, getNamespaceInfo("diglot", "path")), function(order, path) {
      for (name in order) {
        from_source <- name == "diglot" && !dir.exists(file.path(path, "Meta"))
        if (from_source) getExportedValue("pkgload", "load_all")(path, quiet = TRUE) else loadNamespace(name)
      }
      c("diglot" %in% parsnip::show_engines("svm_rbf")$engine, reticulate::py_available())
    })
    expect_identical(found, c(TRUE, FALSE))
  }
})

test_that("tuning is offered only the choices that diglot has", {
  offered <- function(model, name) {
    arguments <- parsnip::get_from_env(paste0(model, "_args"))
    arguments$func[[which(arguments$engine == "diglot" & arguments$parsnip == name)]]$values
  }
  for (choice in offered("mlp", "activation")) {
    specification <- parsnip::mlp("regression", "diglot", hidden_units = 1, penalty = 1, activation = choice)
    expect_identical(parsnip::fit(specification, mpg ~ wt, mtcars)$fit$options$activation, choice)
  }
  expect_length(offered("mlp", "activation"), 3L)
  expect_identical(offered("nearest_neighbor", "weight_func"), c("rectangular", "inv"))
})

test_that("std_error gives R's standard errors", {
  errors <- function(specification, formula, type) {
    predict(parsnip::fit(specification, formula, cars), cars[1:5, ], type = type, std_error = TRUE)$.std_error
  }
  linear <- parsnip::linear_reg(engine = "diglot")
  theirs <- predict(lm(mpg ~ wt, cars), cars[1:5, ], se.fit = TRUE)
  expect_equal(errors(linear, mpg ~ wt, "conf_int"), unname(theirs$se.fit))
  expect_equal(errors(linear, mpg ~ wt, "pred_int"), unname(sqrt(theirs$se.fit^2 + theirs$residual.scale^2)))
  expected <- unname(errors(parsnip::logistic_reg(), am ~ mpg, "conf_int"))
  # glm's standard errors are from the step before its last.
  expect_equal(errors(parsnip::logistic_reg(engine = "diglot"), am ~ mpg, "conf_int"), expected, tolerance = 1e-3)
})

test_that("tuning searches ranges that suit diglot's models", {
  skip_if_not_installed("tune")
  for (model in names(tuning_ranges)) {
    for (name in names(tuning_ranges[[model]])) {
      arguments <- c(list(mode = "regression", engine = "diglot"), stats::setNames(list(quote(tune::tune())), name))
      found <- tune::extract_parameter_set_dials(do.call(getExportedValue("parsnip", model), arguments))$object[[1L]]
      expect_equal(unlist(found$range, use.names = FALSE), tuning_ranges[[model]][[name]])
    }
  }
})
