by_refitting <- function(data, folds, refit) {
  predictions <- stats::setNames(numeric(nrow(data)), row.names(data))
  for (k in unique(folds)) predictions[folds == k] <- predict(refit(data[folds != k, ]), data[folds == k, ])
  predictions
}

test_that("cross-validation is refitting lm, whatever the formula learns from its rows", {
  folds <- rep_len(1:4, 32)
  formulas <- list(
    mpg ~ wt * factor(am), mpg ~ splines::ns(hp, 3) + ordered(cyl), mpg ~ scale(wt) + offset(log(hp)), mpg ~ 1
  )
  for (formula in formulas) {
    found <- dg_cv(dg_lm(formula, mtcars, weights = gear), folds)
    expected <- by_refitting(mtcars, folds, function(rows) lm(formula, rows, weights = gear))

    expect_equal(found$predictions, expected, tolerance = 1e-10)
    expect_equal(found$score, weighted.mean((mtcars$mpg - expected)^2, mtcars$gear), tolerance = 1e-10)
  }
  expect_error(dg_cv(dg_lm(mpg ~ rank(wt), mtcars)), "depends on other rows", class = "diglot_error")
})

test_that("scaling is learned inside each fold", {
  refit <- function(rows) dg_knn(mpg ~ scale(wt) + I(hp / sd(hp)), rows)
  found <- dg_cv(dg_knn(mpg ~ scale(wt) + I(hp / sd(hp)), mtcars), 4, seed = 1)

  expect_equal(found$predictions, by_refitting(mtcars, found$folds, refit))
})

test_that("subsets, missing values and variables outside the data keep their rows", {
  breeze <- airquality$Wind
  fit <- dg_lm(Ozone ~ splines::ns(breeze, 2), airquality, subset = Month > 5, na.action = na.exclude)
  found <- dg_cv(fit, "loo", groups = "Month")
  summer <- airquality[airquality$Month > 5, ]
  expected <- by_refitting(summer, summer$Month, function(rows) lm(Ozone ~ splines::ns(Wind, 2), na.omit(rows[-2])))

  expect_equal(found$predictions, replace(expected, is.na(summer$Ozone), NA))
  expect_equal(dg_cv(fit, summer$Month)$score, found$score)
})

test_that("a matrix with missing values gives what its formula does", {
  x <- as.matrix(airquality[2:3])
  expected <- dg_cv(dg_lm(Ozone ~ Solar.R + Wind, airquality), seed = 1)$score

  expect_equal(dg_cv(dg_lm(x, airquality$Ozone), seed = 1)$score, expected)
  expect_equal(dg_cv(dg_lm(airquality[2:3], airquality$Ozone), seed = 1)$score, expected)
  expect_equal(dg_cv(dg_lm(x[1:20, ], 1:20), data = list(x, airquality$Ozone), seed = 1)$score, expected)
})

test_that("a fit keeps its own rows, and a loaded one asks for them", {
  rows <- mtcars
  fit <- dg_lm(mpg ~ poly(wt, 2), rows)
  expected <- dg_cv(fit, seed = 1)$score
  rows$wt[1] <- 9
  path <- tempfile()
  dg_save(fit, path)

  expect_equal(dg_cv(fit, seed = 1)$score, expected)
  expect_equal(dg_cv(fit, data = mtcars, seed = 1)$score, expected)
  expect_error(dg_cv(dg_load(path)), "pass `data`", class = "diglot_error")
  expect_equal(dg_cv(dg_load(path), data = mtcars, seed = 1)$score, expected)
})

test_that("a fold that lacks a level or a class gives a right answer or a clear error", {
  warnings <- capture_warnings(found <- dg_cv(dg_lm(mpg ~ wt + factor(carb), mtcars), "loo"))
  reference <- lm(mpg ~ wt + factor(carb), mtcars)

  expect_match(warnings[1], "`factor(carb)` is never `6`", fixed = TRUE)
  expect_equal(found$predictions, replace(mtcars$mpg - rstandard(reference, type = "pred"), mtcars$carb > 4, NA))
  warnings <- capture_warnings(found <- dg_cv(dg_lda(Species ~ scale(Sepal.Width), iris), iris$Species))
  expect_match(warnings[1], "training rows have no `setosa`")
  expect_equal(found$score, 1)
  expect_error(dg_cv(dg_lm(mpg ~ factor(am), mtcars), mtcars$am), "In fold 1: .* only one level")
})

test_that("set.seed fixes the folds, and a function may be the metric", {
  fit <- dg_lda(Species ~ Sepal.Width, iris)
  set.seed(1)
  first <- dg_cv(fit)
  set.seed(1)

  expect_equal(dg_cv(fit, metric = function(truth, predicted) mean(truth != predicted))$score, first$score)
  expect_identical(dg_cv(fit, seed = first$seed)$predictions, first$predictions)
  expect_identical(levels(first$predictions), levels(iris$Species))
  expect_error(dg_cv(fit, metric = function(truth, predicted) stop("mine")), "mine")
})

test_that("tuning returns an ordinary fit", {
  tuned <- dg_tune(dg_knn(Species ~ ., iris), list(k = 1:15), seed = 1)
  direct <- dg_knn(Species ~ ., iris, k = tuned$best$k)

  expect_equal(tuned$table$error_rate[tuned$best$k], min(tuned$table$error_rate))
  expect_equal(tuned$score, dg_cv(direct, seed = 1)$score)
  expect_identical(predict(unserialize(serialize(tuned$fit, NULL))), predict(direct))
  expect_identical(update(tuned$fit, . ~ Sepal.Width)$k, tuned$best$k)
})

test_that("grids may be data frames or hold vectors, and other data is refitted to", {
  tuned <- dg_tune(dg_knn(dist ~ speed, cars[1:9, ]), expand.grid(k = c(1, 20), weighting = "uniform"), data = cars)
  networks <- dg_tune(dg_mlp(dist ~ speed, cars, hidden = 2), list(hidden = list(c(3, 2))), 2)

  expect_identical(c(nobs(tuned$fit), nobs(update(tuned$fit))), c(50L, 50L))
  expect_equal(networks$best, list(hidden = c(3, 2)))
  expect_error(dg_tune(tuned$fit, list()), "`grid` is empty", class = "diglot_error")
  expect_error(dg_tune(tuned$fit, list(k = integer())), "no values for `k`", class = "diglot_error")
  expect_error(dg_tune(lm(dist ~ speed, cars), list(k = 1)), "fitted diglot model", class = "diglot_error")
})

test_that("curves and the decomposition give tables and plots", {
  fit <- dg_knn(dist ~ speed, cars)
  learning <- dg_learning_curve(fit, seed = 1)
  validation <- dg_validation_curve(fit, list(k = c(3, 9)), seed = 1)
  parts <- dg_bias_variance(fit, resamples = 20, truth = 4 * cars$speed - 17, seed = 1)
  pdf(NULL)
  on.exit(dev.off())

  expect_equal(c(learning$table$held_out[5], validation$table$held_out[1]), rep(dg_cv(fit, seed = 1)$score, 2))
  expect_equal(parts$noise, mean((4 * cars$speed - 17 - cars$dist)^2))
  for (found in list(learning, validation, parts, dg_cv(fit))) expect_no_error(plot(found))
})

test_that("a split keeps the classes in proportion, and a fit is scored on the rest", {
  parts <- dg_split(iris, 0.2, stratify = "Species", seed = 1)
  fit <- dg_lda(Species ~ Sepal.Width, parts$train)

  expect_equal(as.vector(table(parts$test$Species)), rep(10, 3))
  expect_setequal(c(row.names(parts$train), row.names(parts$test)), row.names(iris))
  expect_equal(dg_score(fit, parts$test), mean(predict(fit, parts$test) != parts$test$Species))
  expect_identical(dg_split(list(x = iris, y = 1:150), 0.2, "Species", seed = 1)$test$x, parts$test)
})

test_that("test rows are scored with their own weights", {
  fit <- dg_lm(mpg ~ wt, mtcars[1:20, ], weights = mtcars$gear[1:20])
  test <- mtcars[21:32, ]
  squares <- (test$mpg - predict(fit, test))^2

  expect_equal(dg_score(fit, test, weights = "carb"), weighted.mean(squares, test$carb))
  expect_equal(dg_score(fit, test), mean(squares))
  expect_error(dg_score(fit, test, weights = 1:3), "`weights` has 3", class = "diglot_error")
  expect_error(dg_score(fit, weights = 1:20), "go with `data`", class = "diglot_error")
})

test_that("values that are named by the rows, in another order, are refused", {
  fit <- dg_lm(mpg ~ wt, mtcars)
  cylinders <- rev(stats::setNames(mtcars$cyl, row.names(mtcars)))
  refused <- function(code) expect_error(code, "in another order", class = "diglot_error")

  refused(dg_cv(fit, cylinders))
  refused(dg_cv(fit, 3, groups = cylinders))
  refused(dg_split(mtcars, stratify = cylinders))
  refused(dg_split(list(mtcars, cylinders)))
  refused(dg_rmse(cylinders, predict(fit)))
})

test_that("a tuned fit keeps no unused column of data that do.call() put in its call", {
  rows <- transform(cars, secret = "marked value")
  fit <- dg_knn(stats::as.formula("dist ~ speed", globalenv()), cars[1:9, ])
  tuned <- do.call(dg_tune, list(fit, list(k = 1:2), data = rows, seed = 1))

  expect_length(grepRaw("marked value", serialize(tuned$fit, NULL), fixed = TRUE), 0)
  expect_identical(nobs(update(tuned$fit)), 50L)
})

test_that("what is asked of a result by another name is given or pointed to, and is not NULL", {
  tuned <- dg_tune(dg_ridge(mpg ~ wt + hp, mtcars), list(penalty = c(1, 10)), folds = 3, seed = 1)

  expect_error(tuned$best.model, "no `best.model`. Use `fit`")
  expect_error(tuned[["bestTune"]], "Use `best`")
  expect_identical(tuned$std_error, unclass(tuned)$std.error)
  for (generic in list(coef, fitted, residuals)) expect_identical(generic(tuned), generic(tuned$fit))
  expect_error(residuals(dg_cv(tuned$fit, 3)), "only the result of dg_tune")
})

test_that("an option with a value for each row follows subset, missing values and names", {
  rows <- withr::with_seed(1, sample(153L))
  d <- airquality
  for (subset in list(rows, rows[1:100])) {
    same <- function(fitter, option, values, part, ...) {
      fit <- function(values, ...) do.call(fitter, c(list(...), stats::setNames(list(values), option)))[[part]]
      expected <- fit(values[subset], Ozone ~ Temp, d[subset, ], ...)
      expect_equal(fit(values, Ozone ~ Temp, d, subset = subset, ...), expected)
      expect_equal(fit(values, cbind(Temp = d$Temp), d$Ozone, subset = subset, ...), expected)
    }
    same(dg_boost, "validation", d$Month == 9, "validation_errors", patience = 3)
    same(dg_lasso, "folds", d$Month, "path")
    same(dg_tree, "xval", d$Month, "cp_table")
  }

  inlined <- do.call(dg_lasso, list(Ozone ~ Temp, d, subset = rows, folds = d$Month))
  expect_equal(update(inlined)$path, inlined$path)

  reversed <- rev(stats::setNames(mtcars$hp > 200, row.names(mtcars)))
  expect_error(dg_boost(mpg ~ wt, mtcars, validation = reversed, patience = 3), "in another order")
  fit <- dg_elastic_net(Ozone ~ Temp + Wind, d, folds = d$Month)
  expect_equal(dg_tune(fit, list(mixture = 0.5), folds = 2)$fit$path, fit$path)
  expect_error(dg_cv(fit, data = d[rows, ]), "belongs to its training rows")
  path <- withr::local_tempfile()
  dg_save(fit, path)
  expect_error(update(dg_load(path), data = d[rows, ]), "belongs to its training rows")
  expect_equal(update(dg_load(path), data = d[rows, ], folds = d$Month[rows])$path, fit$path)
  dg_save(dg_lasso(as.matrix(mtcars[-1L]), mtcars$mpg, folds = mtcars$cyl), path)
  expect_error(update(dg_load(path), data = list(mtcars[32:1, -1L], rev(mtcars$mpg))), "pass `folds` too")
})
