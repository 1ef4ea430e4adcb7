lawn <- function() {
  answers <- c("yes", "no")
  levels <- list(wet = answers, rain = answers, tap = c("on", "off"))
  wet <- array(c(0.99, 0.01, 0.9, 0.1, 0.8, 0.2, 0, 1), c(2, 2, 2), levels)
  tables <- list(rain = c(yes = 0.2, no = 0.8), tap = c(off = 0.7, on = 0.3), wet = wet)
  dg_make_bayes_net("[rain][tap][wet|tap:rain]", tables)
}

test_that("a network by hand matches its tables by name, and answers as R's own values", {
  net <- lawn()
  joint <- c(yes = 0.2 * (0.3 * 0.99 + 0.7 * 0.8), no = 0.8 * 0.3 * 0.9)

  expect_equal(dg_query(net, "rain", c(wet = "yes")), proportions(joint))
  expect_equal(dg_probability(net, list(wet = factor("yes"))), sum(joint))
  expect_equal(dg_most_probable(net, c(wet = "yes")), list(rain = "no", tap = "on", wet = "yes"))
  expect_equal(dg_query(net, c("rain", "wet"))[, "yes"], joint)
  expect_equal(dg_marginals(net)$estimate[5], sum(joint))
  expect_error(dg_query(net, "tap", c(wet = "yes", rain = "no", tap = "off")), "impossible", class = "diglot_error")
  expect_true(dg_d_separated(net, "rain", "tap"))
  expect_false(dg_d_separated(net, "rain", "tap", "wet"))
  expect_identical(dg_markov_blanket(net, "rain"), c("tap", "wet"))
  expect_identical(net$nodes, c("rain", "tap", "wet"))
  expect_identical(dg_equivalence_class(net)$directed, c(TRUE, TRUE))
  expect_error(dg_parity(net), "not fitted to data")
})

test_that("a network survives BIF, and its draws follow set.seed", {
  dg_write_bif(lawn(), path <- tempfile())
  draw <- function(net) {
    set.seed(1)
    list(dg_sample(net, 50, evidence = c(wet = "yes")), dg_approximate(net, "rain", c(wet = "yes"))$estimate)
  }

  expect_identical(draw(dg_read_bif(path)), draw(lawn()))
  expect_identical(levels(draw(lawn())[[1]]$tap), c("off", "on"))
})

test_that("rows keep their names, and a fit answers as its tables do", {
  fit <- dg_bayes_net(iris, required = data.frame(to = "Sepal.Length", from = "Species"))
  rows <- iris[c(60, 120), c("Petal.Length", "Sepal.Width")]
  rows[1, 2] <- NA
  copy <- dg_make_bayes_net(fit$parents, fit$tables)

  shares <- predict(fit, rows, "Species", type = "prob")

  expect_true("Species" %in% fit$parents$Sepal.Length)
  expect_identical(dimnames(shares), list(c("60", "120"), levels(iris$Species)))
  expect_equal(shares, dg_query(copy, "Species", rows))
  expect_identical(predict(copy, rows, "Species"), iris$Species[c(60, 120)])
  expect_identical(row.names(predict(fit, rows)), c("60", "120"))
  expect_equal(as.double(logLik(fit)), sum(dg_probability(copy, iris, log = TRUE)))
  expect_equal(BIC(fit), fit$bic)
  expect_identical(nobs(dg_bayes_net(airquality[1:4])), 153L)
})

test_that("fits agree with bnlearn", {
  skip_if_not_installed("bnlearn")
  rows <- bnlearn::clgaussian.test

  fit <- dg_bayes_net(rows)

  expect_identical(fit$structure, bnlearn::modelstring(bnlearn::hc(rows)))
  expect_true(all(dg_parity(fit)$passed))
  theirs <- bnlearn::ci.test("A", "B", "C", rows)
  expect_equal(dg_independence_test(rows, "A", "B", "C")$p.value, unname(theirs$p.value))
})

test_that("a field is a converged loglin, or the product of its factors", {
  fit <- dg_markov_field(HairEyeColor, list("Hair:Eye", c("Hair", "Sex"), "Eye:Sex"))
  theirs <- loglin(HairEyeColor, list(1:2, c(1, 3), 2:3), fit = TRUE, eps = 1e-10, iter = 100, print = FALSE)
  uneven <- matrix(c(1, 2, 3, 4, 5, 6), 2)

  expect_equal(fit$expected, theirs$fit, ignore_attr = "class")
  expect_true(all(dg_parity(fit)$passed))
  expect_equal(dg_query(dg_markov_field(fit$factors), "Sex"), proportions(apply(HairEyeColor, 3, sum)))
  expect_identical(as.character(predict(fit, data.frame(Hair = "Blond"), "Eye")), "Blue")
  expect_equal(dg_partition_function(dg_markov_field(list("A:B" = uneven, B = 1:3))), sum(uneven %*% 1:3))
})

test_that("an image keeps its shape", {
  clean <- matrix(rep(0:1, each = 60), 10)
  noisy <- replace(clean, c(15, 95), 1:0)

  expect_equal(dg_denoise(dg_grid_field(noisy)), clean)
  expect_equal(dg_most_probable(dg_grid_field(noisy == 1)), clean)
  expect_identical(dim(dg_denoise(dg_grid_field(noisy), "gibbs", "prob")), c(10L, 12L, 2L))
})

test_that("the ends of arcs are matched by name in any case", {
  fit <- dg_bayes_net(warpbreaks[-1], required = data.frame(To = "wool", From = "tension"))
  expect_identical(fit$structure, "[tension][wool|tension]")
})
