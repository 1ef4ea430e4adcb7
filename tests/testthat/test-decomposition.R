signed_like <- function(ours, theirs) sweep(ours, 2L, sign(colSums(ours * theirs)), "*")

test_that("a fit has prcomp's components, and works where prcomp's does", {
  fit <- dg_pca(USArrests, scale = TRUE)
  expected <- prcomp(USArrests, scale. = TRUE)

  expect_equal(fit[c("sdev", "center", "scale")], expected[c("sdev", "center", "scale")])
  expect_equal(signed_like(fit$rotation, expected$rotation), expected$rotation)
  expect_equal(signed_like(fit$x, expected$x), expected$x)
  expect_equal(summary(fit)$importance, summary(expected)$importance)
  expect_equal(dg_reconstruct(fit), as.matrix(USArrests))
  expect_false(dg_pca(USArrests)$scale)
  withr::local_pdf(NULL)
  expect_no_error(biplot(fit))
  expect_no_error(screeplot(fit))
  expect_no_error(plot(fit, which = "biplot"))
})

test_that("a formula drops incomplete rows as prcomp's does, and a saved fit scores new ones", {
  fit <- dg_pca(~ log(Ozone) + Wind + Temp, airquality, na.action = na.exclude)
  expected <- prcomp(~ log(Ozone) + Wind + Temp, airquality, na.action = na.exclude)
  path <- withr::local_tempfile()
  dg_save(fit, path)

  expect_equal(abs(predict(fit)), abs(expected$x))
  expect_equal(predict(dg_load(path), airquality[1:6, ]), predict(fit)[1:6, ])
})

test_that("factors, a response and prcomp's options are refused by name", {
  expect_error(dg_pca(iris), "labels in `Species`", class = "diglot_error")
  expect_error(dg_pca(mpg ~ wt, mtcars), "no response", class = "diglot_error")
  expect_error(dg_pca(USArrests, rank. = 2), "Use `n_components`", class = "diglot_error")
})

test_that("a summary has prcomp's components", {
  fit <- dg_pca(USArrests)
  found <- summary(fit)

  expect_setequal(names(found), names(summary(prcomp(USArrests))))
  expect_identical(found[c("x", "scale")], list(x = fit$x, scale = FALSE))
  expect_output(print(found), "Importance of 4 components")
})

test_that("everything follows a flipped component", {
  fit <- flipped <- dg_pca(USArrests, scale = TRUE)
  flipped$rotation[, 2] <- -flipped$rotation[, 2]
  flipped$x[, 2] <- -flipped$x[, 2]
  scores <- sweep(fit$x, 2L, c(1, -1, 1, 1), "*")
  path <- withr::local_tempfile()
  dg_save(flipped, path)

  expect_equal(flipped$x, scores)
  expect_equal(predict(flipped, USArrests), scores)
  expect_equal(predict(dg_load(path), USArrests), scores)
  expect_equal(generics::augment(flipped)$.fittedPC2, unname(scores[, 2]))
  expect_equal(generics::tidy(flipped, matrix = "loadings")$value, c(t(flipped$rotation)))
  expect_equal(dg_reconstruct(flipped), as.matrix(USArrests))
  flipped$rotation <- flipped$rotation[4:1, ]
  expect_equal(predict(flipped, USArrests), scores)
})
