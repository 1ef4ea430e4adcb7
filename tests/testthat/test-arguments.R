test_that("every method refuses an argument that it does not use", {
  withr::local_pdf(NULL)
  local_mocked_bindings(on_partitions = function(...) NULL) # the stand-in for a fit to a dataset has no files
  linear <- dg_lm(mpg ~ wt, mtcars)
  guess <- dg_pomdp(list(diag(2)), list(diag(2)), 1:2, 0.5)
  examples <- list(
    dg_tune(dg_ridge(mpg ~ wt + hp, mtcars), list(penalty = 1:2), seed = 1),
    linear, dg_glm(am ~ wt, mtcars, family = binomial), dg_ridge(mpg ~ wt + hp, mtcars), dg_tree(mpg ~ wt, mtcars),
    summary(linear), dg_gaussian(0, 1), dg_roc(mtcars$am, -mtcars$wt), dg_optimize(function(x) sum(x^2), c(1, 2)),
    dg_pca(USArrests), dg_value_iteration(dg_grid_world("SG")), dg_itemsets(list(1)), dg_association_rules(list(1)),
    guess, dg_solve_pomdp(guess), dg_q_learning(dg_grid_world("SG"), 1, seed = 1)
  )
  registered <- getNamespaceInfo("diglot", "S3methods")
  expect_gt(nrow(registered), 40)
  for (row in seq_len(nrow(registered))) {
    generic <- registered[[row, 1L]]
    class <- registered[[row, 2L]]
    package <- registered[[row, 4L]]
    if (!"..." %in% names(formals(get(paste0(generic, ".", class), asNamespace("diglot"))))) next
    if (!is.na(package) && !requireNamespace(package, quietly = TRUE)) next
    if (generic == "as.data.frame") next # it refuses everything
    if (package %in% c("car", "emmeans", "insight", "marginaleffects")) next # the arguments are for their own methods
    call <- if (is.na(package)) match.fun(generic) else getExportedValue(package, generic)
    # Where no example is at hand, the refusal must come before the object is read.
    object <- Find(function(each) inherits(each, class), examples) %||%
      structure(unclass(linear), class = c(class, if (endsWith(class, "_fit")) "dg_fit"))
    refusal <- tryCatch(call(object, nonsense = 1), diglot_error = conditionMessage)
    expect_true(is.character(refusal) && grepl("`nonsense`", refusal[1L]), label = paste0(generic, ".", class))
  }
})

test_that("options of R's own methods are honoured or refused", {
  counts <- dg_glm(carb ~ wt, mtcars, family = poisson)
  expect_error(rstandard(counts, type = "pearson", data = mtcars), "`data`", class = "diglot_error")
  expect_error(weights(counts, type = "other"), "prior", class = "diglot_error")
  expect_error(confint(counts, "hp"), "`hp`", class = "diglot_error")
  expect_error(logLik(counts, REML = TRUE), "`REML`", class = "diglot_error")
  expect_error(nobs(counts, 1), "no name", class = "diglot_error")
  expect_error(predict(counts, type = "other"), "link", class = "diglot_error")

  formula <- mpg ~ poly(wt, 2) + factor(cyl)
  rows <- mtcars[1:3, ]
  expect_equal(model.matrix(dg_lm(formula, mtcars), data = rows), model.matrix(lm(formula, mtcars), data = rows))
  ridge <- function(...) dg_ridge(mpg ~ wt + hp, mtcars, ...)
  expect_equal(coef(ridge(), penalty = 5000), coef(ridge(penalty = 5000)))
  expect_equal(coef(ridge(), 5000), coef(ridge(penalty = 5000)))
  expect_error(predict(ridge(), mtcars, "response", 5000), "`path` must be")
  aliased <- suppressWarnings(dg_lm(mpg ~ wt + I(2 * wt), mtcars))
  expect_equal(coef(aliased, complete = FALSE), coef(lm(mpg ~ wt, mtcars)))
})

test_that("what R's own callers pass is accepted", {
  fit <- dg_lm(mpg ~ wt + qsec + drat, mtcars)
  expect_output(print(list(fit), digits = 3), "qsec")
  expect_identical(as.formula(fit), formula(fit))
  expect_output(chosen <- step(fit, test = "Chisq"))
  expect_equal(coef(chosen), coef(step(lm(mpg ~ wt + qsec + drat, mtcars), trace = 0)))
})

test_that("a fit from a file has a formula, and fitted values for given rows", {
  fit <- dg_lm(mpg ~ log(wt), mtcars)
  path <- withr::local_tempfile()
  dg_save(fit, path)
  expect_equal(formula(dg_load(path)), mpg ~ log(wt), ignore_formula_env = TRUE)
  expect_equal(fitted(dg_load(path), data = mtcars), fitted(fit))
  dg_save(update(fit, weights = carb), path)
  expect_error(dg_load(path)$weights, "training rows", class = "diglot_error")
})

test_that("the reference's option is an error that names diglot's", {
  refused <- function(code, ours) expect_error(code, ours, class = "diglot_error")
  refused(dg_tree(mpg ~ wt, mtcars, minsplit = 5), "`min_split`")
  refused(dg_forest(mpg ~ wt, mtcars, ntree = 5), "`n_trees`")
  refused(dg_forest(mpg ~ wt, mtcars, num.trees = 5), "`n_trees`")
  refused(dg_ridge(mpg ~ wt, mtcars, lambda = 5), "`penalty`")
  refused(dg_mlp(mpg ~ wt, mtcars, size = 5), "`hidden`")
  refused(predict(dg_lda(Species ~ ., iris), type = "probs"), "\"prob\"")
  refused(dg_knn(mpg ~ wt, mtcars, weights = carb), "takes no `weights`")
})

test_that("an abbreviation never picks an option", {
  through <- function(...) dg_tree(mpg ~ wt, mtcars, ...)
  expect_error(through(x = TRUE), "no option `x`", class = "diglot_error")
  expect_error(dg_bayes_lm(mpg ~ wt, mtcars, prior = 2), "no option `prior`", class = "diglot_error")
  expect_identical(through(max_depth = 1)$options$max_depth, 1L)
  expect_equal(coef(dg_lm(mpg ~ wt, dat = mtcars, weight = carb)), coef(lm(mpg ~ wt, mtcars, weights = carb)))
})

test_that("errors spell constants as R does, and leave the user's words alone", {
  expect_error(dg_lm(mpg ~ wt, mtcars, standardize = NULL), "TRUE.*NULL", class = "diglot_error")
  expect_identical(in_r_words("Give True, or None (`scale=False`)."), "Give TRUE, or NULL (`scale=FALSE`).")
  own <- "None is left. True labels of `a True b`, 'x None' and \"not False\" fit; None of the rest."
  expect_identical(in_r_words(own), own)
})

test_that("print() honours `digits`, or refuses it", {
  fit <- dg_lm(mpg ~ wt, mtcars)
  expect_output(print(fit, digits = 2), "37.3 +-5.3\n")
  expect_output(print(fit, 9), "37.28512617 +-5.34447157\n")
  expect_output(print(fit), "37.285 +-5.344\n")
  expect_output(print(dg_lda(Species ~ ., iris), digits = 7), "0.3333333 ")
  expect_error(print(fit, digits = 0), "from 1 to 22", class = "diglot_error")
  expect_error(print(summary(dg_lda(Species ~ ., iris)), digits = 2), "already written", class = "diglot_error")
})
