# Penguins' body mass by three solvers, from R, beside lm and optim.
library(diglot)

source("examples/references.R")

fits <- sapply(c("normal", "gd", "sgd"), simplify = FALSE, function(solver) {
  dg_lm(formula, penguins, solver = solver, seed = 1)
})
ours <- sapply(fits, coef)
gaps <- function(theirs) apply(abs(ours / theirs - 1), 2L, max)

cat("\n== From R: dg_lm()\n\n")
print(cbind(references, ours), digits = 9)
cat("\nLargest relative difference:\n")
print(rbind("from lm" = gaps(references$lm), "from optim" = gaps(references$optim)), digits = 2)
stopifnot(gaps(references$lm) < 1e-9)
