awkward <- data.frame(
  y = c(1.5, NA, 3, 4), count = 1:4, flag = c(TRUE, NA, FALSE, TRUE), text = c("b", "a", NA, "b"),
  group = factor(c("u", "v", "u", "v"), c("v", "w", "u")), rank = ordered(c(1, 2, 2, 3)), kept = I(4:1),
  `two words` = 4:1 / 2, log = 1:4, `log(count)` = 4:1, day = as.Date("2020-01-01") + 0:3,
  check.names = FALSE
)
awkward$block <- cbind(a = 1:4, b = c(2, 0, 1, 1))

test_that("a formula of plain columns gets the very frame that model.frame makes", {
  formulas <- c(y ~ count, y ~ 1, y ~ flag * text + group:rank, `two words` ~ kept + block + log + `log(count)`)
  for (data in list(awkward, awkward[c(4, 2), ], `row.names<-`(awkward, letters[1:4]), awkward[0, ])) {
    for (formula in formulas) {
      terms <- stats::terms(formula, data = data)
      expect_identical(frame_of_columns(terms, data), stats::model.frame(terms, data, na.action = NULL))
    }
  }
})

test_that("any other formula is left to model.frame, even if a column is named like its term", {
  for (formula in c(y ~ log(count), y ~ log(2), y ~ count + offset(log), y ~ day, y ~ elsewhere)) {
    expect_null(frame_of_columns(stats::terms(formula), awkward))
  }
})

test_that("text keeps its fitted order of levels when the collation changes", {
  data <- data.frame(y = c(1, 5, 9, 2, 6, 11), text = c("a", "B", "c"))
  fit <- withr::with_collate("C", dg_lm(y ~ text, data))
  fit$xlevels$text <- c("a", "B", "c") # as most other locales would have sorted them
  rows <- withr::with_collate("C", training_rows(unclass(fit))$rows)

  expect_equal(rows$x, cbind(data$text == "B", data$text == "c") + 0)
})

test_that("poly() gives equal values equal rows, so that tied neighbours all vote", {
  fit <- dg_knn(mpg ~ poly(cyl, 2), mtcars, k = 1)

  expect_equal(unname(predict(fit, mtcars)), stats::ave(mtcars$mpg, mtcars$cyl))
  expect_true(all(dg_parity(fit)$passed))
})
