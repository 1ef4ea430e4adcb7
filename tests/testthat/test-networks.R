test_that("the perceptron separates what a line can, and says so when it cannot", {
  fit <- dg_perceptron(Species == "setosa" ~ Petal.Length + Petal.Width, iris, seed = 1)
  scores <- drop(model.matrix(~ Petal.Length + Petal.Width, iris) %*% coef(fit))

  expect_identical(predict(fit), iris$Species == "setosa")
  expect_equal(predict(fit, type = "decision")[, "TRUE"], scores)
  expect_identical(tail(fit$mistakes, 1), 0L)
  expect_warning(dg_perceptron(Species ~ ., iris, max_iter = 3), "last of 3 epochs", class = "diglot_warning")
  expect_no_warning(dg_perceptron(Species ~ ., iris, averaged = TRUE))
})

test_that("a network's layers give its predictions", {
  fit <- dg_mlp(mpg ~ wt + hp, mtcars, hidden = c(4, 3), activation = "tanh", decay = 0.1, seed = 1)
  layers <- fit$layers
  first <- tanh(model.matrix(~ wt + hp, mtcars) %*% layers$hidden1)

  expect_equal(predict(fit), drop(cbind(1, tanh(cbind(1, first) %*% layers$hidden2)) %*% layers$output))
  expect_identical(fit$n_weights, sum(lengths(layers)))
})

test_that("a network with no hidden layer or decay is glm", {
  fit <- dg_mlp(factor(am) ~ wt, mtcars, weights = gear, hidden = integer(), decay = 0, tol = 0)

  # L-BFGS stops when the cost no longer falls, which leaves the root of the rounding in the weights.
  expect_equal(
    predict(fit, type = "prob")[, "1"], fitted(glm(am ~ wt, binomial, mtcars, weights = gear)),
    tolerance = 1e-6
  )
})

test_that("set.seed fixes a network, and its plots draw", {
  fits <- replicate(2, simplify = FALSE, {
    set.seed(1)
    dg_mlp(Species ~ ., iris, hidden = 3, patience = 5)
  })
  pdf(NULL)
  on.exit(dev.off())

  expect_identical(fits[[1]]$layers, fits[[2]]$layers)
  expect_named(fits[[1]]$history, c("epoch", "cost", "validation"))
  expect_no_error(plot(fits[[1]], which = "cost"))
  expect_no_error(plot(dg_perceptron(Species ~ ., iris, averaged = TRUE), which = "mistakes"))
})
