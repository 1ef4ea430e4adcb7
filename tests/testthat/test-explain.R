test_that("a linear model's SHAP values are its centred terms, whatever functions make them", {
  bent <- function(x, at) pmax(x - at, 0)
  knot <- 3
  formula <- mpg ~ poly(hp, 2) + bent(wt, knot) + factor(cyl)
  shap <- dg_shap_values(dg_lm(formula, mtcars))
  expect_identical(dimnames(shap$values), list(rownames(mtcars), c("hp", "wt", "cyl")))
  expect_equal(shap$values, predict(lm(formula, mtcars), type = "terms"), ignore_attr = TRUE)
  fit <- dg_glm(carb ~ bent(wt, knot) * factor(am) + offset(log(hp)), mtcars, family = poisson, offset = drat / 9)
  shap <- dg_shap_values(fit, mtcars[1:3, ])
  expect_identical(colnames(shap$values), c("wt", "am", "hp", "(offset)"))
  expect_equal(shap$predictions, predict(fit, mtcars[1:3, ]))
})

test_that("a fit gives the same explanations by formula, from x and y, and from a file", {
  explanations <- function(fit, x, data) {
    list(
      dg_shap_values(fit, x[c(1, 60, 120), ], background = x, samples = 10, seed = 1)$values,
      dg_partial_dependence(fit, "Petal.Width", x, resolution = 4)$table,
      dg_permutation_importance(fit, data, "brier", repeats = 2, seed = 1)$table
    )
  }
  fit <- dg_lda(Species ~ ., iris)
  expected <- explanations(fit, iris, iris)
  path <- withr::local_tempfile()
  dg_save(fit, path)
  expect_equal(explanations(dg_load(path), iris, iris), expected)
  for (x in list(iris[1:4], `rownames<-`(as.matrix(iris[1:4]), 1:150))) {
    expect_equal(explanations(dg_lda(x, iris$Species), x, list(x, iris$Species)), expected)
  }
  expect_error(dg_shap_values(dg_load(path), iris), "`background`", class = "diglot_error")
})

test_that("trees with gaps add up, tuned or not, and their explanations plot", {
  withr::local_pdf(NULL)
  rows <- transform(airquality, Month = month.abb[Month])
  fit <- dg_tune(dg_tree(Temp ~ ., rows), list(cp = c(0.01, 0.1)), folds = 2, seed = 1)$fit
  shap <- dg_shap_values(fit)
  expect_equal(shap$baseline + rowSums(shap$values), predict(fit))
  expect_no_error({
    plot(shap)
    plot(shap, row = 153)
    plot(dg_partial_dependence(fit, c("Ozone", "Month")))
    plot(dg_permutation_importance(fit, rows, repeats = 2))
  })
  expect_error(plot(shap, row = 0), "`row`", class = "diglot_error")
})

test_that("partial dependence is the mean prediction, with dates, logical values and dropped rows", {
  rows <- transform(airquality, day = as.Date("1973-05-01") + seq_along(Day), calm = Wind < 8)
  fit <- dg_lm(Ozone ~ log(Temp) * calm + day, rows, na.action = na.exclude)
  used <- rows[!is.na(rows$Ozone), ]
  found <- dg_partial_dependence(fit, "Temp", grid = list(Temp = c(60, 90)), individual = TRUE)
  curves <- sapply(c(`60` = 60, `90` = 90), function(value) predict(fit, transform(used, Temp = value)))
  expect_equal(found$individual, curves)
  expect_equal(found$table$.pred, unname(colMeans(curves)))
  first <- dg_partial_dependence(fit, "day", grid = list(day = rows$day[1L]))$table$.pred
  expect_equal(first, mean(predict(fit, transform(used, day = rows$day[1L]))))
})

test_that("set.seed fixes what is sampled", {
  fit <- dg_qda(Species ~ ., iris)
  sampled <- function() withr::with_seed(1, dg_shap_values(fit, iris[51, ], samples = 5, positive = "virginica"))
  expect_identical(sampled()$values, sampled()$values)
  expect_equal(sampled()$predictions, predict(fit, iris[51, ], type = "prob")[, "virginica"], ignore_attr = TRUE)
})

test_that("scores of probabilities are yardstick's", {
  skip_if_not_installed("yardstick")
  chances <- predict(dg_lda(Species ~ Sepal.Width, iris), type = "prob")
  expect_equal(dg_brier(iris$Species, chances), yardstick::brier_class_vec(iris$Species, chances))
  expect_equal(dg_pr_auc(iris$Species, chances), yardstick::pr_auc_vec(iris$Species, chances))
  expect_equal(dg_average_precision(iris$Species, chances), yardstick::average_precision_vec(iris$Species, chances))
  curve <- dg_calibration_curve(iris$Species, chances, positive = "setosa", bins = 4)
  bins <- cut(chances[, "setosa"], 0:4 / 4)
  expect_equal(curve$table$observed, as.vector(tapply(iris$Species == "setosa", bins, mean)))
})

test_that("a matrix in a formula is one feature, and a column reached by `$` is refused", {
  rows <- mtcars[c("mpg", "hp")]
  rows$m <- as.matrix(mtcars[c("drat", "wt")])
  fit <- dg_lm(mpg ~ hp * m, rows)
  shap <- dg_shap_values(fit, rows[1:2, ])
  expect_identical(colnames(shap$values), c("hp", "m"))
  expect_equal(shap$predictions, predict(fit, rows[1:2, ]))
  expect_error(dg_shap_values(dg_lm(mtcars$mpg ~ mtcars$wt)), "formula of columns", class = "diglot_error")
})

test_that("a grid's mistyped level is refused by a model that would read it as missing", {
  fit <- dg_boost(Sepal.Length ~ Species + Petal.Width, iris, n_trees = 2)
  expect_error(dg_partial_dependence(fit, "Species", grid = list(Species = "Setosa")), "new level")
  expect_equal(
    dg_partial_dependence(fit, "Species", grid = list(Species = "setosa"))$table$.pred,
    mean(predict(fit, transform(iris, Species = "setosa")))
  )
})
