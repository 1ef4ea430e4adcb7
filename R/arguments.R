# Refusing the arguments that R would otherwise ignore, or take for others.

# What `print()` of a list passes on to the methods of its elements, but for `digits`. R's own fits ignore them too.
print_arguments <- c("quote", "na.print", "print.gap", "right", "max", "width", "useSource")

# Stop if a method was given arguments that it does not use. `.allowed` are those that R's own callers pass.
refuse_dots <- function(..., .allowed = character()) {
  given <- ...names() %||% character(...length())
  unused <- given[!given %in% .allowed]
  if (!length(unused)) return(invisible())
  if (!all(nzchar(unused))) fail("This was given an argument with no name, and has no use for it.")
  fail("This has no use for ", toString(paste0("`", unused, "`")), ".")
}

# A fit function's `match.call()`. Its options must be spelled out, since R would take rpart's `x = TRUE` for
# `xval`, or `weight = w` for `weighting`. Those in its dots go to the engine, whose error names the right one.
fit_call <- function() {
  fitter <- sys.function(sys.parent())
  typed <- match.call(function(...) NULL, sys.call(sys.parent()), envir = parent.frame(2L))
  call <- match.call(fitter, typed)
  for (name in setdiff(names(typed), c("", names(call)))) {
    taken <- setdiff(names(call), c(names(typed), data_arguments))
    taken <- taken[startsWith(taken, name)]
    if (length(taken)) fail("There is no option `", name, "`. If you mean `", taken[1L], "`, spell it out.")
  }
  if (!all(nzchar(names(call)[-1L]))) fail("Give each option by its name.")
  lacking <- setdiff(intersect(names(call), data_arguments), names(formals(fitter)))
  if (length(lacking)) fail("This model takes no `", lacking[1L], "`.")
  call
}

# The arguments that are not NULL, so that the engine's defaults hold for the rest.
given_options <- function(...) Filter(Negate(is.null), list(...))

# `engine_method()` with its options in a list.
call_method <- function(fit, method, options) do.call(engine_method, c(list(fit, method), options), quote = TRUE)

# An abbreviated choice in full, as R's own methods allow. Any other is left for the engine to refuse.
completed_choice <- function(value, choices) {
  found <- if (is.character(value) && length(value) == 1L) pmatch(value, choices) else NA
  if (is.na(found)) value else choices[found]
}
