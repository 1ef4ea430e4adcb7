# What both halves of the demo compare with: R's own answers for a model with factors and missing values.
formula <- body_mass ~ flipper_len + bill_dep + species + sex
by_lm <- lm(formula, penguins)

design <- model.matrix(by_lm)
errors <- function(coef) drop(design %*% coef) - model.response(model.frame(by_lm))
by_optim <- optim(
  0 * coef(by_lm), function(coef) sum(errors(coef)^2) / 2, function(coef) drop(errors(coef) %*% design),
  method = "BFGS", control = list(reltol = 1e-14, maxit = 1000)
)

references <- data.frame(lm = coef(by_lm), optim = by_optim$par)
