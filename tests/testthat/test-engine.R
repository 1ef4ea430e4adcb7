test_that("a fit still works after the engine has forgotten it", {
  fit <- dg_lm(mpg ~ wt, mtcars)
  expected <- predict(fit, mtcars)
  for (rows in 10:30) dg_lm(mpg ~ wt, mtcars[seq_len(rows), ])
  expect_identical(predict(fit, mtcars), expected)
})
