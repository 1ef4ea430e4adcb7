"""Penguins' body mass by three solvers, from Python, beside R's lm and optim."""

import pandas as pd
from rpy2.robjects import r

import diglot as dg

r.source("examples/references.R")
penguins, in_r = dg.rbridge.from_r(r("penguins")), dg.rbridge.from_r(r("references"))

FORMULA = "body_mass ~ flipper_len + bill_dep + species + sex"
fits = {solver: dg.lm(FORMULA, penguins, solver=solver, seed=1) for solver in ("normal", "gd", "sgd")}
ours = pd.DataFrame({solver: fit.coef for solver, fit in fits.items()})
gaps = pd.DataFrame({f"from {name}": (ours.div(in_r[name], axis=0) - 1).abs().max() for name in in_r}).T

print("== From Python: dg.lm()", fits["sgd"].summary(), in_r.join(ours).to_string(), sep="\n\n")
print("\nLargest relative difference:", gaps.to_string(float_format="{:.1e}".format), sep="\n")
assert (gaps.loc["from lm"] < 1e-9).all()
