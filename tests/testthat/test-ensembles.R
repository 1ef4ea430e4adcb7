test_that("a forest predicts labels and probabilities, out of bag too", {
  fit <- dg_forest(Species ~ ., iris, n_trees = 100, importance = "permutation", seed = 1)
  out_of_bag <- dg_oob_predict(fit)

  expect_identical(levels(out_of_bag), levels(iris$Species))
  expect_equal(fit$oob_error, mean(out_of_bag != iris$Species))
  expect_lt(fit$oob_error, 0.08)
  expect_identical(dimnames(dg_oob_predict(fit, "prob")), list(rownames(iris), levels(iris$Species)))
  expect_equal(unname(rowSums(predict(fit, iris, type = "prob"))), rep(1, 150))
  expect_setequal(names(fit$permutation_importance)[1:2], c("Petal.Length", "Petal.Width"))
  expect_output(print(summary(fit)), "Out-of-bag error rate.*permutation")
})

test_that("only rows with a missing response are dropped", {
  fit <- dg_forest(Ozone ~ ., airquality, n_trees = 50, mtry = "all", seed = 1)

  expect_identical(names(dg_oob_predict(fit)), rownames(airquality)[!is.na(airquality$Ozone)])
  expect_false(anyNA(predict(fit, airquality)))
  padded <- dg_oob_predict(update(fit, . ~ Wind + Temp, na.action = na.exclude))
  expect_identical(unname(is.na(padded)), is.na(airquality$Ozone))
})

test_that("set.seed fixes a forest, and plain boosting draws nothing", {
  grow <- function(seed) withr::with_seed(seed, dg_forest(mpg ~ ., mtcars, n_trees = 10)$oob_errors)
  expect_identical(grow(1), grow(1))
  expect_false(identical(grow(1), grow(2)))
  expect_null(dg_boost(mpg ~ ., mtcars)$seed)
})

test_that("weighted boosting gives gbm's fitted values", {
  skip_if_not_installed("gbm")
  d <- transform(ChickWeight, w = 1 + Time %% 3)
  theirs <- gbm::gbm(weight ~ Time + Diet, "gaussian", d, w, interaction.depth = 3, bag.fraction = 1)
  ours <- dg_boost(weight ~ Time + Diet, d, weights = w, max_leaves = 4, penalty = 0)

  expect_equal(unname(fitted(ours)), theirs$fit, tolerance = 1e-10)
})

test_that("stages agree with shorter fits", {
  fit <- dg_boost(mpg ~ ., mtcars, n_trees = 20)
  staged <- dg_staged_predict(fit, mtcars, n_trees = c(5, 20))

  expect_identical(colnames(staged), c("5", "20"))
  expect_equal(staged[, "5"], predict(update(fit, n_trees = 5), mtcars))
  expect_equal(staged[, "5"], predict(fit, mtcars, n_trees = 5))
  expect_equal(dg_staged_errors(fit, mtcars), fit$train_errors)

  votes <- dg_boost(Species ~ ., iris, algorithm = "adaboost", n_trees = 8)
  expect_identical(dg_staged_predict(votes, iris)[["8"]], unname(predict(votes, iris)))
})

test_that("early stopping reports its round, or that it ran out", {
  fit <- dg_boost(Ozone ~ ., airquality, n_trees = 1000, patience = 10, seed = 1)

  expect_equal(fit$n_trees, which.min(fit$validation_errors))
  expect_warning(update(fit, n_trees = 2), "limit of 2 rounds")
})

test_that("fits survive saveRDS and a model file, and plot", {
  withr::local_pdf(NULL)
  for (fit in list(dg_forest(Species ~ ., iris, n_trees = 10), dg_boost(Species ~ ., iris, n_trees = 10))) {
    path <- withr::local_tempfile()
    dg_save(fit, path)
    for (copy in list(dg_load(path), unserialize(serialize(fit, NULL)))) {
      expect_identical(predict(copy, iris, type = "prob"), predict(fit, iris, type = "prob"))
      expect_no_error(plot(copy))
    }
    expect_no_error(plot(fit, which = "predictions"))
  }
})

test_that("errors name the cause", {
  expect_error(dg_forest(mpg ~ wt, mtcars, mtry = 2), "`mtry` is 2, but the model has 1 predictor")
  expect_error(dg_boost(Species ~ ., iris[1:50, ]), "only one class")
  expect_error(dg_oob_predict(dg_boost(mpg ~ wt, mtcars)), "has no `oob_predict`")
})

test_that("an unseen level is missing, with one warning", {
  rows <- data.frame(Species = c("new", NA, "setosa"), Petal.Width = 1)
  for (fitter in list(dg_tree, dg_forest, dg_boost)) {
    fit <- fitter(Sepal.Length ~ Species + Petal.Width, iris)
    expect_length(capture_warnings(predicted <- predict(fit, rows)), 1L)
    expect_identical(predicted[[1L]], predicted[[2L]])
  }
})

test_that("an offset scales a poisson prediction, in the formula or as an argument", {
  d <- transform(warpbreaks, hours = rep(1:3, 18))
  inside <- dg_boost(breaks ~ wool + tension + offset(log(hours)), d, loss = "poisson")
  outside <- dg_boost(breaks ~ wool + tension, d, offset = log(hours), loss = "poisson")
  expect_identical(predict(outside, d), predict(inside, d))
  expect_equal(predict(outside, transform(d, hours = 2 * hours)), 2 * predict(inside, d))
  exposure <- log(d$hours)
  loose <- update(outside, offset = exposure)
  expect_equal(dg_staged_predict(loose, d, offset = exposure)[, "100"], predict(inside, d))
  expect_equal(dg_staged_errors(loose, d, offset = exposure), inside$train_errors)
})

test_that("class weights and constraints are matched by name, and weights are reported", {
  heavy <- ifelse(iris$Species == "virginica", 4, 1)
  weighted <- dg_boost(Species ~ Sepal.Width, iris, weights = heavy)
  by_class <- dg_boost(Species ~ Sepal.Width, iris, class_weights = c(virginica = 4))
  expect_equal(predict(by_class, type = "prob"), predict(weighted, type = "prob"))
  expect_output(print(weighted), "150 rows, with weights")
  falling <- dg_boost(Ozone ~ Temp + Wind, airquality, monotone = c(Wind = -1))
  expect_identical(max(diff(predict(falling, data.frame(Temp = 80, Wind = 1:21)))), 0)
})

test_that("early stopping takes its rows from an expression, a column or a vector", {
  d <- transform(airquality, late = Month == 9)
  fit <- dg_boost(Ozone ~ Temp + Wind, d, validation = Month == 9, patience = 5, n_trees = 2000)
  expect_equal(fit$validation_errors[seq_len(fit$n_trees)], dg_staged_errors(fit, d[d$late, ]))
  for (marks in list("late", d$late)) {
    expect_identical(update(fit, validation = marks)$validation_errors, fit$validation_errors)
  }
  expect_error(update(fit, validation = "early"), "names the column `early`")
})
