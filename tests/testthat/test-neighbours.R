train <- iris[c(TRUE, FALSE), ]
test <- iris[c(FALSE, TRUE), ]
winning_share <- function(shares) unname(apply(shares, 1L, max))

test_that("votes agree with class::knn", {
  for (k in c(1, 5, 15)) {
    fit <- dg_knn(Species ~ ., train, k = k)
    expected <- class::knn(train[1:4], test[1:4], train$Species, k, prob = TRUE)
    clear <- attr(expected, "prob") > 0.5

    expect_identical(winning_share(predict(fit, test, type = "prob")), attr(expected, "prob"))
    expect_identical(predict(fit, test)[clear], expected[clear])
  }
})

test_that("leaving one out agrees with class::knn.cv, for one k and for all", {
  fit <- dg_knn(iris[1:4], iris$Species, k = 7)
  expected <- class::knn.cv(iris[1:4], iris$Species, 7, prob = TRUE)
  errors <- dg_error_by_k(fit, max_k = 9)

  expect_identical(winning_share(dg_leave_one_out(fit, "prob")), attr(expected, "prob"))
  expect_identical(errors$k, 1:9)
  expect_equal(errors$error[7], mean(dg_leave_one_out(fit) != iris$Species))
})

test_that("means and neighbours agree with FNN", {
  x <- as.matrix(MASS::Boston[-14])
  y <- MASS::Boston$medv
  fit <- dg_knn(x, y)
  near <- dg_neighbours(fit, x[1:50, ] + 0.5, k = 4)
  expected <- FNN::get.knnx(x, x[1:50, ] + 0.5, 4)

  # The same few numbers, summed in another order.
  expect_equal(unname(dg_leave_one_out(fit)), FNN::knn.reg(x, y = y)$pred, tolerance = 1e-14)
  expect_equal(near$distances, expected$nn.dist, tolerance = 1e-14)
  expect_identical(near$rows, expected$nn.index)
})

test_that("neighbours are numbered as in the data given, and a row with a gap has none", {
  near <- dg_neighbours(dg_knn(Ozone ~ Solar.R + Wind, airquality), airquality[c(7, 5, 40), ], k = 1)

  expect_identical(near$rows, cbind(c(7L, NA, 40L)))
  expect_identical(near$distances, cbind(c(0, NA, 0)))
})

test_that("na.exclude keeps the places of dropped rows", {
  fit <- dg_knn(Ozone ~ Wind + Temp, airquality, na.action = na.exclude)

  expect_identical(unname(is.na(dg_leave_one_out(fit))), is.na(airquality$Ozone))
})

test_that("an R function, a matrix of distances and a named metric give the same model", {
  x <- as.matrix(mtcars[c("wt", "qsec", "drat")])
  expected <- dg_leave_one_out(dg_knn(x, mtcars$mpg, metric = "manhattan"))

  expect_equal(dg_leave_one_out(dg_knn(x, mtcars$mpg, metric = function(a, b) sum(abs(a - b)))), expected)
  expect_equal(dg_leave_one_out(dg_knn(as.matrix(dist(x, "manhattan")), mtcars$mpg, metric = "precomputed")), expected)
})

test_that("Mahalanobis and Hamming distances are R's", {
  x <- as.matrix(iris[1:4])
  near <- dg_neighbours(dg_knn(x, iris$Species, metric = "mahalanobis", covariance = cor(x)), x[1L, ], k = 9)
  expect_equal(drop(near$distances), sqrt(sort(mahalanobis(x, x[1L, ], cor(x)))[1:9]))

  near <- dg_neighbours(dg_knn(breaks ~ ., warpbreaks, metric = "hamming"), warpbreaks[1L, ], k = 54)
  expect_identical(drop(near$distances), with(warpbreaks, sort((wool != "A") + (tension != "L")) / 2))
})

test_that("a fit survives saveRDS and a model file", {
  fit <- dg_knn(Species ~ ., train, k = 4, weighting = "distance", standardize = TRUE)
  path <- withr::local_tempfile()
  dg_save(fit, path)

  for (copy in list(unserialize(serialize(fit, NULL)), dg_load(path))) {
    expect_identical(predict(copy, test, type = "prob"), predict(fit, test, type = "prob"))
    expect_identical(dg_error_by_k(copy), dg_error_by_k(fit))
  }
})

test_that("fitting and predicting leave R's random numbers alone", {
  withr::local_seed(1)
  before <- .Random.seed
  predict(dg_knn(Species ~ ., train, k = 2), test)

  expect_identical(.Random.seed, before)
})

test_that("both plots draw", {
  withr::local_pdf(NULL)
  fit <- dg_knn(Species ~ ., iris, k = 5)

  plot(fit, features = c("Petal.Length", "Petal.Width"))
  expect_lt(par("usr")[2L], 10)
  plot(fit, which = "error", max_k = 30)
  expect_gte(par("usr")[2L], 30)
})

test_that("errors are R's own, and say what to do", {
  expect_error(dg_knn(Species ~ ., iris, k = 151), "Choose `k` from 1 to 150", class = "diglot_error")
  expect_error(dg_knn(Species ~ ., iris[1:50, ]), "only one class", class = "diglot_error")
  expect_error(dg_knn(Species ~ ., iris, metric = "hamming"), "mismatches between categories", class = "diglot_error")
  expect_error(predict(dg_knn(mpg ~ wt, mtcars, metric = function(a, b) NA)), "finite number", class = "diglot_error")
  expect_error(predict(dg_knn(mpg ~ wt, mtcars, metric = function(a, b) stop("my own words"))), "my own words")
})
