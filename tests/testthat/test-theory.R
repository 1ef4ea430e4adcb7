test_that("the bounds follow their formulas", {
  n <- c(100, 1e5)

  expect_equal(dg_hoeffding_bound(n, hypotheses = 10, delta = 0.1), sqrt(log(200) / (2 * n)))
  expect_equal(dg_vc_bound(n, 3), sqrt(8 * log(4 * (2 * exp(1) * n / 3)^3 / 0.05) / n))
  expect_equal(dg_hoeffding_sample_size(1e-5), ceiling(log(40) / 2e-10))
  expect_identical(dg_vc_bound(dg_vc_sample_size(0.1, 3) - 0:1, 3) <= 0.1, c(TRUE, FALSE))
  expect_error(dg_vc_bound(10, 3, delta = 1), "`delta` must be below 1", class = "diglot_error")
})

test_that("a classifier predicts by least expected loss, and rejects", {
  fit <- dg_lda(Species ~ Sepal.Width, iris)
  loss <- rbind(c(0, 1, 9), c(2, 0, 1), c(7, 3, 0))
  risks <- unname(predict(fit, type = "prob") %*% loss)
  expected <- factor(levels(iris$Species)[max.col(-risks, "first")], levels(iris$Species))

  expect_identical(predict(fit, loss = loss), expected)
  expect_identical(predict(fit, iris, loss = loss, reject = 1.2), replace(expected, apply(risks, 1, min) > 1.2, NA))
  expect_error(predict(fit, loss = diag(2)), "3 by 3 matrix", class = "diglot_error")
})
