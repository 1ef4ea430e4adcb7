test_that("a fitted Gaussian has R's moments, density and regression", {
  fit <- dg_fit_gaussian(trees)
  logs <- -(mahalanobis(trees, colMeans(trees), cov(trees)) + log(det(2 * pi * cov(trees)))) / 2
  given <- list(Height = 70, Girth = 12)

  expect_equal(unclass(fit), list(mean = colMeans(trees), covariance = cov(trees)))
  expect_equal(dg_density(fit, cbind(rev(trees), note = "x"), log = TRUE), unname(logs))
  expect_equal(dg_density(fit, rev(unlist(trees[1, ])), log = TRUE), logs[[1]])
  expect_equal(dg_conditional(fit, given)$mean[["Volume"]], predict(lm(Volume ~ ., trees), given)[[1]])
  expect_equal(dg_marginal(fit, c("Volume", "Girth")), dg_fit_gaussian(trees[c(3, 1)]))
  expect_output(print(fit), "Gaussian distribution of 3 variables")
})

test_that("one variable behaves as dnorm does, and products add precisions", {
  expect_equal(dg_density(dg_gaussian(1, 4), c(0, NA, 3)), dnorm(c(0, NA, 3), 1, 2))
  expect_equal(dg_gaussian(0, 4) * dg_gaussian(3, 1), dg_gaussian(2.4, 0.8))
})

test_that("draws follow set.seed and record their seed", {
  x <- dg_gaussian(c(a = 0, b = 1), diag(2))
  drawn <- withr::with_seed(1, dg_sample(x, 3))

  expect_identical(withr::with_seed(1, dg_sample(x, 3)), drawn)
  expect_identical(dg_sample(x, 3, attr(drawn, "seed")), drawn)
  expect_identical(colnames(drawn), c("a", "b"))
})

test_that("tables agree with marginSums and proportions", {
  expect_equal(dg_marginal(Titanic, c("Sex", "Class")), proportions(marginSums(Titanic, c("Sex", "Class"))))
  expect_equal(dg_conditional(Titanic, c(Age = "Adult")), proportions(Titanic[, , "Adult", ]))
  expect_equal(
    dg_conditional(dg_joint_table(mtcars[c("cyl", "am")]), list(am = 1)),
    proportions(table(cyl = mtcars$cyl[mtcars$am == 1]))
  )
  expect_equal(c(dg_joint_table(c(1, 3), list(coin = c("heads", "tails")))), c(heads = 0.25, tails = 0.75))
})

test_that("Bayes' rule matches hypotheses by name", {
  table <- dg_bayes_rule(c(red = 0.4, blue = 0.6), c(blue = 1 / 4, red = 3 / 4))

  expect_equal(table["red", "posterior"], 2 / 3)
})

test_that("the curse of dimensionality shows", {
  expect_equal(dg_edge_length(0.01, c(1, 2)), c(0.01, 0.1))
  expect_false(is.unsorted(dg_distance_concentration(points = 50, seed = 1)$ratio))
})

test_that("errors name their cause", {
  expect_error(dg_fit_gaussian(iris), "`Species`", class = "diglot_error")
  expect_error(dg_gaussian(1:2, matrix(1, 2, 2)), "not positive definite", class = "diglot_error")
  expect_error(dg_gaussian(0, 1) * 2, "needs a Gaussian", class = "diglot_error")
  expect_error(dg_marginal(diag(2), "a"), "needs a name", class = "diglot_error")
  expect_error(dg_conditional(Titanic, list(Age = "Old")), "no level `Old`", class = "diglot_error")
  expect_error(dg_conditional(Titanic, "Adult"), "named values", class = "diglot_error")
})

test_that("a table's own names are matched to `levels`", {
  counts <- table(am = mtcars$am, cyl = mtcars$cyl)
  expect_equal(dg_joint_table(counts, list(cyl = c(6, 8, 4), am = 1:0)), t(proportions(counts))[c(2, 3, 1), 2:1])
  expect_equal(c(dg_joint_table(c(b = 1, a = 3), list(x = c("a", "b")))), c(a = 0.75, b = 0.25))
  expect_equal(c(dg_joint_table(counts, list(gear = c("auto", "manual"), size = 1:3))), c(proportions(counts)))
})
