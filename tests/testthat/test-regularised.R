test_that("ridge gives the path of lm.ridge", {
  penalties <- c(0.1, 1, 15, 100)
  fit <- dg_ridge(mpg ~ ., mtcars, penalty = penalties)
  expected <- MASS::lm.ridge(mpg ~ ., mtcars, lambda = penalties)
  expect_equal(fit$coef_path, coef(expected), tolerance = 1e-10, ignore_attr = TRUE)
  expect_equal(fit$path$gcv, unname(expected$GCV), tolerance = 1e-10)
  expect_identical(fit$penalty, 15)
  expect_equal(predict(fit, mtcars, path = TRUE)[, "15"], fitted(fit))
  expect_equal(coef(dg_ridge(as.matrix(mtcars[-1]), mtcars$mpg, penalty = 15L)), coef(fit))
  expect_error(dg_ridge(mpg ~ ., mtcars, penalty = numeric()), "has 0 values")
})

test_that("bayes_lm with a known sigma and a vague prior gives normal intervals about lm", {
  plain <- lm(dist ~ speed, cars)
  fit <- dg_bayes_lm(dist ~ speed, cars, penalty = 1e-12, sigma = sigma(plain))
  new <- data.frame(speed = c(5, NA, 30))
  expect_equal(vcov(fit), vcov(plain), tolerance = 1e-10)
  expect_equal(confint(fit), confint.default(plain), tolerance = 1e-10)
  expect_equal(
    predict(fit, new, interval = "prediction"),
    predict(plain, new, interval = "prediction", scale = sigma(plain), df = Inf),
    tolerance = 1e-10
  )
  expect_identical(dg_bayes_lm(dist ~ speed, cars, noise_prior = c(2, 100))$df, 2 * 2 + 49)
})

test_that("lwr is a weighted lm at each point", {
  at <- function(point) coef(lm(dist ~ I(speed - point), cars, weights = dnorm(speed, point, 3)))[[1]]
  fit <- dg_lwr(dist ~ speed, cars, bandwidth = 3)
  expect_equal(unname(predict(fit, data.frame(speed = c(8, NA, 21)))), c(at(8), NA, at(21)), tolerance = 1e-10)
})

test_that("fits with no options print, draw, and survive a model file", {
  withr::local_pdf(NULL)
  path <- withr::local_tempfile()
  for (model in list(dg_ridge, dg_bayes_lm, dg_lwr)) {
    fit <- model(dist ~ speed, cars)
    expect_output(print(summary(fit)), "on 50 rows")
    expect_invisible(plot(fit))
    expect_equal(fitted(fit) + residuals(fit), cars$dist, ignore_attr = TRUE)
    dg_save(fit, path)
    expect_identical(predict(dg_load(path), cars), fitted(fit))
  }
})
