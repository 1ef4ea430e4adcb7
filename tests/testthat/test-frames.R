test_that("text keeps its fitted order of levels when the collation changes", {
  data <- data.frame(y = c(1, 5, 9, 2, 6, 11), text = c("a", "B", "c"))
  fit <- withr::with_collate("C", dg_lm(y ~ text, data))
  fit$xlevels$text <- c("a", "B", "c") # as most other locales would have sorted them
  rows <- withr::with_collate("C", training_rows(unclass(fit))$rows)

  expect_equal(c(rows$layout$values[[1L]]$codes), c(0:2, 0:2))
})

test_that("poly() gives equal values equal rows, so that tied neighbours all vote", {
  fit <- dg_knn(mpg ~ poly(cyl, 2), mtcars, k = 1)

  expect_equal(unname(predict(fit, mtcars)), stats::ave(mtcars$mpg, mtcars$cyl))
  expect_true(all(dg_parity(fit)$passed))
})

test_that("subset and na.action choose the rows that lm does", {
  data <- transform(airquality, Month = factor(Month))
  for (rows in list(quote(Temp > 70), quote(-(1:40)), quote(c(1:30, 1:9, 100:140)), quote(Ozone > 20))) {
    arguments <- list(Ozone ~ Month + log(Wind) + offset(Day / 9) - Solar.R, quote(data), rows, quote(Temp), na.exclude)
    expect_equal(residuals(do.call(dg_lm, arguments)), residuals(do.call(lm, arguments)), tolerance = 1e-10)
  }
})

test_that("sequences are numbered as they first appear, from a column or a vector", {
  data <- data.frame(x = 1:4, id = c("b", "b", "a", "a"))
  traits <- list(input = "sequences", tasks = list(), encoding = "contrasts", keeps_missing = FALSE)
  read <- function(data, code, value = code) {
    sequence <- read_sequence(code, value, data)
    inputs <- xy_inputs(without_sequence(data, sequence), NULL, list(), missing_value_rule(NULL, traits), traits)
    with_sequence(inputs, sequence, nrow(data))
  }
  for (inputs in list(read(data, quote(id), stop("not evaluated")), read(data, "id"), read(data[1L], data$id))) {
    expect_identical(list(inputs$rows$columns, c(inputs$rows$sequence)), list(list("x"), c(0L, 0L, 1L, 1L)))
  }
  expect_identical(c(new_sequence(read(data, "id")$fit, data[2:3, ], NULL)), 0:1)
  expect_null(new_sequence(read(data, "id")$fit, data[1L], NULL))
  expect_error(read(replace(data, "x", c(1, NA, 3, 4)), "id"), "cannot skip", class = "diglot_error")
  expect_error(predict(dg_lm(mpg ~ wt, mtcars), mtcars, sequence = "cyl"), "no `sequence`", class = "diglot_error")
})

test_that("a long frame drops the rows that lm drops, whatever is missing and wherever", {
  set.seed(1)
  whole <- data.frame(y = rnorm(10001), x = rnorm(10001), zero = 0, k = rpois(10001, 3), g = gl(2, 1, 10001))
  before <- getOption("matprod")
  for (name in names(whole)) {
    for (row in c(1, 10001)) {
      d <- whole
      d[row, name] <- if (is.double(d[[name]]) && row == 1) NaN else NA
      fit <- suppressWarnings(dg_lm(y ~ ., d), classes = "diglot_warning") # `zero` is aliased
      expect_identical(na.action(fit), na.action(lm(y ~ ., d)))
    }
  }
  expect_identical(getOption("matprod"), before)
})
