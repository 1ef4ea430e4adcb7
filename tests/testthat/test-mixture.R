test_that("a mixture takes a factor, text or named clusters as its start", {
  fit <- dg_mixture(iris[1:4], covariance = "VVV", start = iris$Species)
  expect_equal(fit$log_lik, -180.1854771)
  expect_equal(BIC(fit), fit$bic)
  expect_identical(unname(predict(fit)), fit$cluster)
  expect_equal(sum(predict(fit, iris, type = "log_density")), c(logLik(fit)))
  expect_identical(dimnames(fit$covariances[[2L]]), rep(list(names(iris)[1:4]), 2L))
  expect_equal(update(fit, start = as.character(iris$Species))$means, fit$means)
  expect_true(all(dg_parity(fit)$passed))

  groups <- cutree(hclust(dist(USArrests)), 2L)
  expect_identical(dg_mixture(USArrests, covariance = "EII", start = groups)$k, 2L)
  expect_error(dg_mixture(USArrests, start = rev(groups)), "another order", class = "diglot_error")
  expect_error(dg_mixture(iris), "Species", class = "diglot_error")
})

test_that("a start loses the rows that na.action drops", {
  flowers <- iris
  flowers$Sepal.Width[c(3L, 70L)] <- NA
  fit <- dg_mixture(~ . - Species, flowers, na.action = na.exclude, covariance = "EEE", start = flowers$Species)
  expect_equal(fit$means, dg_mixture(iris[-c(3L, 70L), 1:4], covariance = "EEE", start = iris$Species[-c(3, 70)])$means)
  expect_identical(which(is.na(unname(predict(fit)))), c(3L, 70L))
})

test_that("weights count as rows, and a search repeats after set.seed", {
  counts <- as.data.frame(table(waiting = faithful$waiting), stringsAsFactors = FALSE)
  set.seed(1L)
  weighted <- dg_mixture(~ as.numeric(waiting), counts, weights = Freq, k = 1:3)
  set.seed(1L)
  fit <- dg_mixture(faithful$waiting, k = 1:3)
  expect_equal(weighted$bic_table, fit$bic_table)
  expect_equal(BIC(weighted), BIC(fit))
  expect_identical(list(fit$k, fit$covariance), list(2L, "E"))
  expect_named(dg_sample(fit, 3L), c("x", "component"))
  expect_identical(generics::tidy(fit, matrix = "models")$covariance, rep(c("E", "V"), 3L))
})

test_that("a start follows its rows through `subset`", {
  fit <- dg_mixture(iris[1:4], subset = 150:1, start = iris$Species, covariance = "VVV", max_iter = 1) |>
    suppressWarnings(classes = "diglot_warning")
  expect_equal(sort(fit$means[, "Petal.Length"])[[1L]], mean(iris$Petal.Length[1:50]))
  expect_equal(which.min(fit$means[, "Petal.Length"]), 1L, ignore_attr = TRUE)
})
