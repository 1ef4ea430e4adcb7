skip_if_not_installed("e1071")

# At tolerance 1e-6 and cost 1, e1071's single-precision kernel leaves it within 1e-4 of the optimum.
expect_close <- function(actual, expected) expect_lt(max(abs(actual - expected)), 1e-4)

test_that("classification agrees with e1071 for each kernel", {
  for (kernel in c("linear", "polynomial", "radial", "sigmoid")) {
    gamma <- if (kernel == "sigmoid") 0.02 else 0.25 # small enough for the sigmoid to have one minimum
    fit <- dg_svm(Species ~ ., iris, kernel = kernel, gamma = gamma, tol = 1e-6)
    reference <- e1071::svm(Species ~ ., iris, kernel = kernel, gamma = gamma, tolerance = 1e-6)
    expect_identical(dimnames(fit$decision_values), dimnames(reference$decision.values))
    expect_close(fit$decision_values, reference$decision.values)
    expect_close(fit$intercept, -reference$rho)
    expect_identical(predict(fit), unname(fitted(reference)))
  }
})

test_that("a regression with factors agrees with e1071", {
  cars <- transform(mtcars, cyl = factor(cyl), gear = ordered(gear), am = am == 1)
  formula <- mpg ~ wt * cyl + gear + am + log(hp)
  fit <- dg_svm(formula, cars, tol = 1e-6)
  reference <- e1071::svm(formula, cars, tolerance = 1e-6)
  expect_close(predict(fit, cars) / sd(cars$mpg), predict(reference, cars) / sd(cars$mpg))
  expect_identical(unname(fit$scale != 1), reference$scaled)
  expect_identical(fit$support, reference$index)
  expect_close(fit$dual_coef, reference$coefs)
})

test_that("the linear kernel has e1071's coefficients", {
  two <- droplevels(iris[51:150, ])
  weights <- c(virginica = 2)
  fit <- dg_svm(Species ~ ., two, kernel = "linear", class_weights = weights, tol = 1e-6)
  expected <- coef(e1071::svm(Species ~ ., two, kernel = "linear", class.weights = weights, tolerance = 1e-6))
  expect_named(coef(fit), names(expected))
  expect_close(coef(fit), expected)
  expect_close(fit$margin, 2 / sqrt(sum(expected[-1]^2)))
  expect_equal(unname(fit$support_vectors), unname(as.matrix(two[fit$support, 1:4])))
  expect_identical(fit$support_classes, two$Species[fit$support])
})

test_that("an R function and a Gram matrix serve as kernels, also after saveRDS", {
  quadratic <- function(a, b) (1 + tcrossprod(a, b) / 4)^2
  built_in <- dg_svm(Species ~ ., iris, kernel = "polynomial", degree = 2, coef0 = 1, tol = 1e-8)
  expected <- built_in$decision_values
  file <- withr::local_tempfile()
  saveRDS(dg_svm(Species ~ ., iris, kernel = quadratic, tol = 1e-8), file)
  expect_close(predict(readRDS(file), iris, type = "decision"), expected)

  x <- scale(iris[1:4])
  fit <- dg_svm(quadratic(x, x), iris$Species, kernel = "precomputed", tol = 1e-8)
  expect_close(predict(fit, quadratic(x[1:5, ], x), type = "decision"), expected[1:5, ])
  expect_error(dg_svm(x, iris$Species, kernel = "precomputed"), "square matrix")
  expect_error(dg_svm(x, iris$Species, kernel = function(a, b) stop("out of order")), "out of order")
})

test_that("probabilities follow set.seed, and a fit without them says how to get them", {
  chances <- function(seed) {
    withr::with_seed(seed, predict(dg_svm(Species ~ ., iris, probability = TRUE), type = "prob"))
  }
  expect_identical(chances(1), chances(1))
  expect_false(identical(chances(1), chances(2)))
  expect_identical(colnames(chances(1)), levels(iris$Species))
  expect_error(predict(dg_svm(Species ~ ., iris), type = "prob"), "`probability` true")
})

test_that("subset, weights and a scale for each column work as in R", {
  kept <- mtcars$cyl > 4
  scale <- c(TRUE, FALSE)
  expected <- predict(e1071::svm(mpg ~ hp + wt, mtcars[kept, ], scale = scale, tolerance = 1e-7), mtcars)
  expect_close(predict(dg_svm(mpg ~ hp + wt, mtcars, cyl > 4, scale = scale, tol = 1e-7), mtcars), expected)
  weighted <- dg_svm(mpg ~ hp + wt, mtcars, weights = as.numeric(cyl > 4), scale = scale, tol = 1e-7)
  expect_close(predict(weighted, mtcars), expected)
})

test_that("a fit that stops short warns", {
  expect_warning(fit <- dg_svm(Species ~ ., iris, max_iter = 2), "did not converge for 3 of 3 pairs")
  expect_false(fit$converged)
})

test_that("each kind of fit draws", {
  withr::local_pdf(NULL)
  expect_no_condition(plot(dg_svm(Species ~ ., iris), features = c("Petal.Length", "Petal.Width")))
  expect_no_condition(plot(dg_svm(dist ~ speed, cars)))
  expect_no_condition(plot(dg_svm(mpg ~ ., mtcars)))
})
