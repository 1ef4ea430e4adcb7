# Both sides are closed forms, so only rounding differs.
rounding <- 1e-10

test_that("posteriors, labels and leaving one out agree with MASS", {
  skip_if_not_installed("MASS")
  formula <- sp ~ sex + log(FL) + poly(RW, 2) + CW
  for (pair in list(c(dg_lda, MASS::lda), c(dg_qda, MASS::qda))) {
    fit <- pair[[1]](formula, MASS::crabs, subset = index > 5, prior = c(0.3, 0.7))
    theirs <- pair[[2]](formula, MASS::crabs, subset = index > 5, prior = c(0.3, 0.7))
    left_out <- pair[[2]](formula, MASS::crabs, subset = index > 5, prior = c(0.3, 0.7), CV = TRUE)
    expected <- predict(theirs, MASS::crabs)

    expect_equal(predict(fit, MASS::crabs, type = "prob"), expected$posterior, tolerance = rounding)
    expect_identical(predict(fit, MASS::crabs), expected$class)
    expect_equal(dg_leave_one_out(fit, type = "prob"), left_out$posterior, tolerance = rounding)
    expect_equal(fit$means, theirs$means, tolerance = rounding)
    expect_equal(fit$counts, theirs$counts)
  }
})

test_that("axes and scores agree with MASS up to sign", {
  skip_if_not_installed("MASS")
  fit <- dg_lda(as.matrix(iris[1:4]), iris$Species)
  theirs <- MASS::lda(as.matrix(iris[1:4]), iris$Species)

  expect_equal(abs(coef(fit)), abs(coef(theirs)), tolerance = rounding)
  expect_equal(abs(dg_scores(fit)), abs(predict(theirs)$x), tolerance = rounding)
  expect_equal(dg_scores(fit, as.matrix(iris[1:2, 4:1])), dg_scores(fit)[1:2, ], ignore_attr = TRUE)
  expect_output(print(fit), "Proportion of trace:\\s+LD1\\s+LD2\\s+0.9912 0.0088")
})

test_that("naive Bayes agrees with e1071 on mixed columns with missing values", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("e1071")
  data <- transform(MASS::survey, tall = Height > 175)
  for (laplace in c(0, 2)) {
    expected <- predict(e1071::naiveBayes(Exer ~ ., data, laplace = laplace), data, type = "raw")
    actual <- predict(dg_naive_bayes(Exer ~ ., data, laplace = laplace), data, type = "prob")

    expect_equal(unname(actual), unname(expected), tolerance = rounding)
  }
})

test_that("naive Bayes skips a level that it has not seen", {
  fit <- dg_naive_bayes(factor(am) ~ factor(cyl), mtcars)

  expect_warning(posterior <- predict(fit, data.frame(cyl = 5), type = "prob"), class = "diglot_warning")
  expect_equal(posterior[1, ], fit$prior)
})

test_that("plotting rows with NA prints nothing from Python", {
  data <- iris
  data$Sepal.Length[1] <- data$Petal.Width[2] <- NA
  fit <- dg_naive_bayes(Species ~ ., data)

  expect_identical(trimws(reticulate::py_capture_output(withr::with_pdf(NULL, plot(fit)))), "")
})

test_that("a named prior is matched to the classes", {
  fit <- dg_qda(Species ~ ., iris, prior = c(virginica = 0.5, setosa = 0.2, versicolor = 0.3))

  expect_equal(fit$prior, c(setosa = 0.2, versicolor = 0.3, virginica = 0.5))
  expect_equal(fit$covariances$setosa, cov(iris[1:50, 1:4]))
})

test_that("problems arrive as R conditions that name their cause", {
  expect_warning(dg_lda(Species ~ ., cbind(iris, one = 1)), "`one`", class = "diglot_warning")
  expect_error(dg_qda(Species ~ ., iris[1:103, ]), "`virginica` has 3 rows", class = "diglot_error")
  expect_error(dg_naive_bayes(Species ~ ., iris[1:50, ]), "only one class", class = "diglot_error")
  expect_error(dg_scores(dg_qda(Species ~ ., iris)), "dg_lda", class = "diglot_error")
})
