skip_if_not_installed("glmnet")

x <- as.matrix(mtcars[-1L])
tight <- list(thresh = 1e-22, maxit = 1e7)

test_that("the path, its choice and other penalties are glmnet's", {
  folds <- rep_len(1:4, 32L)
  fit <- dg_lasso(mpg ~ ., mtcars, folds = folds)
  path <- glmnet::glmnet(x, mtcars$mpg, control = tight)
  expected <- glmnet::cv.glmnet(x, mtcars$mpg, lambda = path$lambda, foldid = folds, control = tight)

  expect_equal(fit$path$penalty, path$lambda)
  expect_equal(fit$path$cv_error, expected$cvm, tolerance = 1e-6)
  expect_equal(coef(fit), coef(expected)[, 1L], tolerance = 1e-6)
  expect_equal(coef(fit, penalty = "min"), coef(expected, s = "lambda.min")[, 1L], tolerance = 1e-6)
  expect_equal(predict(fit, mtcars, path = TRUE), predict(path, x), tolerance = 1e-6, ignore_attr = TRUE)
  expect_equal(coef(fit, penalty = 0), coef(lm(mpg ~ ., mtcars)))
  expect_equal(deviance(fit), deviance(path)[expected$index["1se", ]], tolerance = 1e-6)
  expect_equal(coef(fit, path$lambda[40L]), coef(path, path$lambda[40L])[, 1L], tolerance = 1e-6)
  expect_error(predict(fit, mtcars, "link", 0.1), "`path` must be TRUE or FALSE")
  expect_true(all(dg_parity(fit)$verdict == "agrees"))
  expect_error(predict(fit, mtcars, penalty = 0.123), "path has no")
  expect_error(coef(fit, s = 1), "`penalty`")
})

test_that("a family is a name or one of glm's, and a sparse matrix gives the dense answer", {
  expected <- dg_lasso(x, mtcars$mpg > 20, penalty = 0.05)
  fit <- dg_lasso(Matrix::Matrix(x, sparse = TRUE), mtcars$mpg > 20, family = binomial, penalty = 0.05)

  expect_equal(coef(fit), coef(expected), tolerance = 1e-6)
  expect_error(dg_lasso(am ~ wt, mtcars, family = binomial("probit")), "only the logit link")
})

test_that("fits by glmnet convert", {
  native <- glmnet::glmnet(as.matrix(iris[1:4]), iris$Species, "multinomial", alpha = 0.5, lambda = c(0.1, 0.02))
  fit <- as_diglot(native)

  expected <- predict(native, as.matrix(iris[1:4]), s = 0.02, type = "response")[, , 1L]
  expect_equal(predict(fit, iris[4:1], type = "prob", penalty = 0.02), expected, ignore_attr = TRUE)
  expect_error(predict(fit, iris), "no penalty was chosen")
  expect_error(as_diglot(glmnet::glmnet(x, mtcars$mpg, lower.limits = 0)), "lower.limits")
})

test_that("a setting that a loop has changed since is not read from the workspace", {
  assign("share", 0, globalenv())
  withr::defer(rm("share", envir = globalenv()))
  native <- glmnet::cv.glmnet(x, mtcars$mpg, alpha = share, nfolds = 3)
  assign("share", 1, globalenv())

  expect_error(as_diglot(native), "`alpha` is `share`")
  native$call$alpha <- 0
  expect_identical(as_diglot(native)$options$mixture, 0)
})

test_that("changing parsnip's engine from glmnet changes no answer", {
  skip_if_not_installed("parsnip")
  cars <- transform(mtcars, am = factor(am), gear = factor(gear), cyl = factor(cyl))
  same <- function(specification, formula, type) {
    theirs <- parsnip::set_engine(specification, "glmnet", path_values = c(0.2, 0.05), control = !!tight)
    both <- lapply(list(parsnip::set_engine(specification, "diglot"), theirs), function(each) {
      predict(parsnip::fit(each, formula, cars), cars, type = type)
    })
    expect_equal(both[[1L]], both[[2L]], tolerance = 1e-6)
  }
  same(parsnip::linear_reg(penalty = 0.05), mpg ~ wt + hp + cyl, "numeric")
  same(parsnip::logistic_reg(penalty = 0.05, mixture = 0), am ~ wt + hp + cyl, "prob")
  suppressWarnings(same(parsnip::multinom_reg(penalty = 0.05, mixture = 0.5), gear ~ wt + hp, "prob")) # a small class

  counts <- parsnip::fit(parsnip::poisson_reg(engine = "diglot", penalty = 0.05), carb ~ wt + hp, cars)
  expected <- glmnet::glmnet(x[, c("wt", "hp")], cars$carb, "poisson", lambda = 0.05, control = tight)
  expect_equal(coef(counts$fit), coef(expected)[, 1L], tolerance = 1e-6)
})
