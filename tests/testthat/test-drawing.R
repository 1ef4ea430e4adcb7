# The lines of an uncompressed PDF, in which text and colours can be read.
drawn <- function(code) {
  path <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(path, code, compress = FALSE, useKerning = FALSE)
  readLines(path, warn = FALSE, encoding = "latin1")
}

shows <- function(page, text) any(grepl(paste0("(", text, ") Tj"), page, fixed = TRUE, useBytes = TRUE))

test_that("decision regions have labelled axes, a legend and a note on the other columns", {
  page <- drawn(plot(dg_qda(Species ~ ., iris), features = c("Petal.Width", "Sepal.Length")))

  for (text in c("Petal.Width", "Sepal.Length", "virginica", "95% ellipse")) expect_true(shows(page, text))
  expect_true(shows(page, "Others held at their median or commonest level"))
})

test_that("a factor's axis names its levels", {
  page <- drawn(plot(dg_lda(wool ~ breaks + tension, warpbreaks)))

  for (level in levels(warpbreaks$tension)) expect_true(shows(page, level))
})

test_that("drawing leaves the graphical settings as they were", {
  panel <- engine_method(dg_lm(mpg ~ wt, mtcars), "figure", which = "qq")$panels
  drawn({
    par(mfrow = c(2, 2), mar = c(1, 2, 3, 4), cex = 0.7)
    before <- par("mfrow", "mar", "mgp", "tcl", "cex", "xpd")
    draw_panels(list(panels = c(panel, panel), rows = 1, columns = 2))
    expect_identical(par(names(before)), before)
  })
})

test_that("single panels take their places in the user's layout", {
  drawn({
    par(mfrow = c(1, 2))
    plot(dg_gaussian(0, 1))
    plot(dg_lda(Species ~ Sepal.Width, iris))
    expect_identical(par("mfg"), c(1L, 2L, 1L, 2L))
  })
})

test_that("what is added to a plot lands where its axes say", {
  withr::local_pdf(NULL)
  figure <- engine_method(dg_lda(Species ~ ., iris), "figure")
  place <- function() c(graphics::grconvertX(c(2, 6), to = "inches"), graphics::grconvertY(c(1, 2), to = "inches"))
  draw_figure(figure)
  afterwards <- place()
  draw_panel(figure$panels[[1]], 1)
  expect_equal(afterwards, place())
})

test_that("a narrow panel keeps its width, and has its legend below", {
  labels <- c("versicolor", "Support vectors")
  room <- function(width) withr::with_pdf(NULL, panel_margins(list(title = "", axes = TRUE), labels), width = width)
  expect_false(room(7)$legend_below)
  expect_true(room(3)$legend_below)
  expect_equal(room(3)$margins[4], 1)
})

test_that("polynomials and splines are drawn along their variable", {
  path <- withr::local_tempfile()
  dg_save(dg_lm(Ozone ~ poly(Wind, 3), airquality), path)
  formulas <- c(
    Ozone ~ poly(Wind, 9), Ozone ~ poly(Wind, 2, raw = TRUE), Ozone ~ splines::ns(Wind, 4), Ozone ~ splines::bs(Wind, 6)
  )
  for (fit in c(lapply(formulas, dg_lm, data = airquality), list(dg_load(path)))) {
    panel <- engine_method(fit, "figure", features = "Wind", data = if (is.null(fit$model)) airquality)$panels[[1]]
    curve <- panel$layers[[2]]
    expected <- suppressWarnings(predict(fit, data.frame(Wind = curve$x))) # bs() warns of the margins

    expect_identical(panel$x_label, "Wind")
    # Both are read off a trace of the term, and need only be right to a pixel.
    expect_equal(panel$layers[[1]]$x, airquality$Wind[!is.na(airquality$Ozone)], tolerance = 1e-3)
    expect_equal(curve$y, unname(expected), tolerance = 1e-3)
  }
})

test_that("diagnostics can be chosen by the numbers of plot.lm", {
  fit <- dg_lm(mpg ~ wt, mtcars)

  expect_true(shows(drawn(plot(fit, 2)), "Q-Q residuals"))
  expect_false(shows(drawn(plot(fit, which = c(1, 5))), "Q-Q residuals"))
  expect_error(plot(fit, which = 7), "`which`", class = "diglot_error")
})

test_that("diagnostics label the rows that plot.lm labels", {
  cars <- transform(mtcars, mpg = replace(mpg, c(1, 6), NA))
  labelled <- function(fit, which, names = row.names(cars)) {
    page <- drawn(plot(fit, which = which))
    Filter(function(name) shows(page, name), names)
  }
  for (rule in c(na.omit, na.exclude)) {
    for (which in c(1, 2, 3, 5)) {
      expected <- labelled(lm(mpg ~ wt + hp, cars, na.action = rule), which)
      expect_length(expected, 3)
      expect_identical(labelled(dg_lm(mpg ~ wt + hp, cars, na.action = rule), which), expected)
    }
    y <- replace(1:40, c(3, 17, 23, 31), c(NA, 40, 50, 60))
    expect_identical(labelled(dg_lm(1:40, y, na.action = rule), 1, c(16:18, 22:24, 31:32)), c(17L, 23L, 31L))
  }
})

red <- function(page) any(grepl("^1.000 0.000 0.000 (SCN|scn)$", page, useBytes = TRUE))
pages <- function(page) sum(grepl("/Type /Page ", page, fixed = TRUE, useBytes = TRUE))

test_that("a plot can be added to the last, in a style of its own", {
  fit <- dg_lm(mpg ~ wt, mtcars)
  first <- drawn(plot(fit, features = "wt"))
  both <- drawn({
    plot(fit, features = "wt")
    plot(dg_lm(mpg ~ poly(wt, 2), mtcars), features = "wt", add = TRUE, col = "red", lty = 2, lwd = 4)
  })
  styles <- function(page) c(red(page), "3.00 w" %in% page, any(grepl("^\\[ [0-9. ]+\\] 0 d$", page, useBytes = TRUE)))

  expect_identical(pages(both), 1L)
  expect_identical(styles(first), rep(FALSE, 3))
  expect_identical(styles(both), rep(TRUE, 3))
})

test_that("every kind of figure takes a title, limits and colours", {
  objects <- list(
    dg_lm(mpg ~ wt, mtcars), dg_lda(Species ~ ., iris), dg_ridge(mpg ~ wt + hp, mtcars), dg_gaussian(0, 1),
    dg_tree(Species ~ ., iris), dg_roc(mtcars$am, -mtcars$wt), dg_optimize(function(x) sum(x^2), c(1, 2))
  )
  for (object in objects) {
    page <- drawn(plot(object, main = "Mine", col = "red"))
    expect_true(shows(page, "Mine") && red(page), label = class(object)[1L])
  }
  expect_true(shows(drawn(plot(objects[[1L]], 1, xlim = c(0, 800), ylab = "Misses")), "600"))
  expect_true(red(drawn(plot(objects[[1L]], col = ifelse(mtcars$am == 1, "red", "blue"), pch = mtcars$cyl))))
})

test_that("a graphical argument that cannot be honoured is refused", {
  withr::local_pdf(NULL)
  fit <- dg_lda(Species ~ ., iris)

  expect_error(plot(dg_lm(mpg ~ wt, mtcars), add = TRUE), "one panel", class = "diglot_error")
  expect_error(plot(fit, add = TRUE, xlim = 0:1), "first plot", class = "diglot_error")
  expect_error(plot(fit, xlim = 1), "two finite", class = "diglot_error")
  expect_error(plot(fit, col = iris$Species), "150 values", class = "diglot_error")
  expect_error(plot(fit, las = 2), "`las`", class = "diglot_error")
})

test_that("a sample is called one under any title", {
  x <- seq_len(5000)
  expect_true(shows(drawn(plot(dg_lm(x, sin(x)), 1, main = "Mine")), "Sample of 3,000 of 5,000 rows"))
})

test_that("images, arrows, coloured points and signed bars are drawn from the engine's description", {
  dg_lm(mpg ~ wt, mtcars) # starts the engine
  figure <- from_engine(reticulate::py_run_string(local = TRUE, "
import numpy as np
from _diglot_for_r.gateway.values import to_r
from _diglot_for_r.output.figure import *
x, values = np.array([1.0, 2, 3]), np.array([[-200.0, 0], [np.nan, 100], [200, 200]])
figure = to_r(Figure([
    Panel([Image(x, x[:2], values, scale=ColourScale.spanning(values, 'weight', True))], equal_aspect=True),
    Panel([Points(x, x, values=x, label='rows'), Segments(x, x, x, x + 1, arrows=True), Segments(x, x, x + 1, x)]),
    Panel([Bars(['up', 'down'], np.array([2.0, -1]), np.array([5.0, 7]), [0, '#ff0000'])]),
    Panel([Text(x[:1], x[:1], ['left'], True, align='left')],
          x_names=[f'n{i}' for i in range(3000)], x_limits=(0, 3000)),
]))")$figure)
  page <- drawn(draw_figure(figure))

  for (text in c("weight", "-200", "rows", "down", "left", "n0")) expect_true(shows(page, text), label = text)
  expect_false(shows(page, "n1"))
  expect_true(red(page))
  expect_true("0.941 0.894 0.259 scn" %in% page) # the highest point's yellow
})

test_that("an axis that counts has no fractional ticks", {
  page <- drawn(plot(dg_mixture(faithful, k = 1:3, covariance = "EEE"), which = "bic"))

  expect_true(shows(page, "2"))
  expect_false(shows(page, "1.5"))
})
