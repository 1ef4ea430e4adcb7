# Extracted from test-arguments.R:97

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "diglot", path = "..")
attach(test_env, warn.conflicts = FALSE)

# test -------------------------------------------------------------------------
fit <- dg_lm(mpg ~ wt, mtcars)
expect_output(print(fit, digits = 2), "37 +-5.3\n")
expect_output(print(fit, 9), "37.2851262 +-5.34447157\n")
