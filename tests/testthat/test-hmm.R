test_that("a hidden Markov model is fitted to a vector, from parameters or from states", {
  fit <- dg_hmm(faithful$waiting, start = list(means = c(50, 80), sds = c(10, 10)))
  expect_equal(c(logLik(fit)), -997.2188157)
  expect_equal(AIC(fit), 2008.4376, tolerance = 1e-7)
  expect_equal(dg_hmm(~waiting, faithful, start = faithful$waiting > 65)$log_lik, fit$log_lik)
  expect_equal(dg_hmm(faithful$waiting, start = fit)$log_lik, fit$log_lik)
  expect_identical(unname(dg_viterbi(fit, c(90, 50, NA))), c(2L, 1L, 2L))
  expect_identical(dim(predict(fit, type = "filtered")), c(272L, 2L))
  expect_identical(dg_forecast(fit, steps = 2)$step, 1:2)
  expect_true(all(dg_parity(fit)$passed))
  expect_error(dg_viterbi(lm(mpg ~ wt, mtcars)), "hidden Markov", class = "diglot_error")
})

test_that("a time series and one of R's families are understood", {
  fit <- dg_hmm(discoveries, family = poisson(), seed = 1)
  expect_equal(fit$rates, dg_hmm(c(discoveries), family = "poisson", seed = 1)$rates)
  expect_equal(dg_log_likelihood(fit, discoveries), fit$log_lik)
})

test_that("a model given by hand keeps the names of states and levels", {
  weather <- dg_hidden_markov(
    transitions = rbind(rain = c(0.7, 0.3), dry = c(0.3, 0.7)),
    probabilities = rbind(dry = c(no = 0.8, yes = 0.2), rain = c(0.1, 0.9))
  )
  seen <- c("yes", "yes", "no", "yes", "yes")
  expect_identical(dg_viterbi(weather, seen), factor(c("rain", "rain", "dry", "rain", "rain"), c("rain", "dry")))
  expect_equal(dg_log_likelihood(weather, c(seen, NA, seen), sequence = rep(1:2, 6:5)), 2 * -3.3725020443)
  expect_equal(predict(weather, "yes", type = "prob")[[1L, "rain"]], 9 / 11)
  expect_identical(as.character(dg_viterbi(weather, seen, known = c("dry", NA, NA, NA, NA))[1L]), "dry")
  fit <- dg_hmm(seen, start = weather, max_iter = 0)
  expect_equal(unname(predict(fit, seen[1:3], type = "prob")), unname(predict(weather, seen[1:3], type = "prob")))

  stacked <- array(c(2, 1, 1, 2, 1, 0, 0, 3), c(2L, 2L, 2L))
  planes <- dg_hidden_markov(means = cbind(a = 0:1, b = 2:3), covariances = stacked)
  expect_equal(unname(planes$covariances[[2L]]), diag(c(1, 3)))
  expect_equal(dg_log_likelihood(planes, cbind(b = 2, a = 0)), dg_log_likelihood(planes, data.frame(a = 0, b = 2)))
})

test_that("sequences and missing values survive a file, a refit and tidying", {
  rows <- dg_sample(dg_hidden_markov(rbind(c(0.9, 0.1), c(0.2, 0.8)), rates = c(1, 8)), 30L, seed = 1, sequences = 4)
  rows$x[c(2L, 50L)] <- NA
  fit <- dg_hmm(~x, rows, sequence = sequence, family = "poisson", seed = 1)
  expect_identical(c(nobs(fit), length(predict(fit))), c(118L, 120L))
  expect_equal(dg_log_likelihood(fit, rows), fit$log_lik)
  expect_identical(dg_forecast(fit)$sequence, 1:4)
  expect_true(all(dg_parity(fit)$passed))
  expect_equal(generics::augment(fit, newdata = rows)$.pred_1, generics::augment(fit)$.pred_1)

  dg_save(fit, path <- tempfile())
  expect_equal(predict(dg_load(path), rows, type = "prob"), predict(fit, type = "prob"))
  expect_equal(update(dg_load(path), data = rows)$log_lik, fit$log_lik)
  ids <- letters[rows$sequence]
  expect_equal(update(dg_load(path), data = rows["x"], sequence = ids)$log_lik, fit$log_lik)
  dg_save(dg_hmm(rows[c("x", "sequence")], sequence = sequence, family = "poisson", seed = 1), path)
  expect_equal(update(dg_load(path), data = rows[c("x", "sequence")])$log_lik, fit$log_lik)
  expect_equal(update(fit, known = replace(rows$state, -1L, NA))$rates, fit$rates, tolerance = 0.05)
})

test_that("a loaded fit is updated from the parameters that it started at", {
  start <- list(means = c(long = 80, short = 50), sds = 10)
  fit <- dg_hmm(~waiting, faithful, start = start)
  expect_equal(fit$options$start$means[, 1L], start$means)
  expect_equal(update(reloaded(fit), data = faithful)$means, fit$means)
  fit <- dg_hmm(faithful$waiting, start = start)
  expect_equal(update(reloaded(fit), data = faithful$waiting)$means, fit$means)
})

test_that("a family's link is not ignored", {
  expect_identical(dg_hmm(~waiting, faithful, family = poisson, n_starts = 1)$options$family, "poisson")
  expect_error(dg_hmm(~waiting, faithful, family = gaussian("log")), "identity link", class = "diglot_error")
})

test_that("a model given by hand keeps the names of the rows", {
  rows <- data.frame(x = c(0, 9), row.names = c("b", "a"))
  model <- dg_hidden_markov(means = c(0, 9), sds = 1)
  expect_identical(dg_viterbi(model, rows), c(b = 1L, a = 2L))
  expect_identical(rownames(predict(model, rows, type = "prob")), c("b", "a"))
})

test_that("a matrix of labels is not read as one long sequence", {
  coin <- dg_hidden_markov(probabilities = cbind(heads = 0.75, tails = 0.25))
  expect_equal(dg_log_likelihood(coin, cbind(c("heads", "tails"))), log(0.75 * 0.25))
  expect_error(dg_log_likelihood(coin, matrix("heads", 2L, 2L)), "have 2 columns, but the model has 1")
})

test_that("a forecast keeps the ids of its sequences", {
  for (ids in list(c("b", "a"), c(20L, 10L), as.Date("2024-03-01") - 0:1, factor(c("b", "a")))) {
    rows <- data.frame(x = faithful$waiting, id = ids)
    fit <- dg_hmm(~x, rows, sequence = id, start = list(means = c(50, 80), sds = 10))
    inlined <- do.call(dg_hmm, list(~x, rows, sequence = "id", n_starts = 1, seed = 1))
    for (each in list(fit, update(reloaded(fit), data = rows), update(inlined))) {
      expect_identical(dg_forecast(each, steps = 2)$sequence, rep(ids, each = 2L))
    }
    expect_identical(dg_forecast(reloaded(fit), rows[-1L, ])$sequence, rev(ids))
    expect_identical(dg_forecast(dg_hidden_markov(means = 1, sds = 1), rows, sequence = "id")$sequence, ids)
  }
})

test_that("known states follow their rows through `subset`", {
  long <- 1 + (faithful$waiting > 70)
  fit <- dg_hmm(~waiting, faithful, subset = 272:1, known = long)
  expect_equal(c(fit$means), c(tapply(faithful$waiting, long, mean), use.names = FALSE))
  expect_error(update(reloaded(fit), data = faithful), "`known`", class = "diglot_error")
})

test_that("a stored fit that lacks the ids of its sequences counts them under another name", {
  fit <- dg_hmm(~x, data.frame(x = faithful$waiting, id = 2:1), sequence = id, n_starts = 1, seed = 1)
  fit <- structure(modifyList(unclass(fit), list(sequence_ids = list(ids = NULL))), class = class(fit))
  expect_identical(dg_forecast(fit)[1L], data.frame(nth_sequence = 1:2))
})
