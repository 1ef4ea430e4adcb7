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
  panel <- on_gaussian(dg_gaussian(0, 1), "figure")$panels
  drawn({
    par(mfrow = c(2, 2), mar = c(1, 2, 3, 4), cex = 0.7)
    before <- par("mfrow", "mar", "mgp", "tcl", "cex", "xpd")
    draw_figure(list(panels = c(panel, panel), rows = 1, columns = 2))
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
  expect_error(plot(fit, which = 4), "1, 2, 3 or 5", class = "diglot_error")
})
