test_that("every method minimises an R function as optim does", {
  loss <- function(p) if (p[["sd"]] > 0) -sum(dnorm(precip, p[["mean"]], p[["sd"]], log = TRUE)) else NA
  start <- c(mean = 30, sd = 10)
  theirs <- optim(start, loss, method = "BFGS", control = list(reltol = 1e-15, ndeps = c(1e-5, 1e-5)))
  for (method in c("gd", "newton", "cg", "bfgs", "nelder_mead")) {
    ours <- dg_optimize(loss, start, method = method)
    # Values alone locate a minimum to the square root of their rounding, on both sides.
    expect_equal(ours$par, theirs$par, tolerance = 1e-6)
    expect_identical(ours$path[1L, ], start)
    expect_true(ours$converged)
  }
})

test_that("derivatives are used, and fixed steps are the textbook's", {
  bowl <- function(p) p[1]^2 + 2 * p[2]^2
  slope <- function(p) c(2, 4) * p
  descent <- dg_optimize(bowl, c(-3, 3), slope, method = "gd", step = 0.05)
  expect_equal(descent$path[37L, ], c(-3 * 0.9^36, 3 * 0.8^36), tolerance = 1e-13)
  expect_identical(dg_optimize(bowl, c(-3, 3), slope, function(p) diag(c(2, 4)), "newton")$iterations, 1L)
  withr::local_pdf(NULL)
  expect_identical(plot(descent), descent)
  expect_s3_class(plot(dg_optimize(function(x) (x - 1)^2, 5)), "dg_minimum")
})

test_that("an error in the user's function reaches the user with no Python traceback", {
  error <- expect_error(dg_optimize(function(p) stop("out of cheese"), 1), "out of cheese")
  expect_false(grepl("Traceback|py_last_error|RuntimeError", conditionMessage(error)))
})
