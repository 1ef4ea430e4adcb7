"""rpart's fit to the same data, and random data with every awkward feature."""

import numpy as np
import pandas as pd

RPART = """
arguments <- c(list(as.formula(formula), d, maxcompete = 0), control)
f <- do.call(rpart::rpart, c(arguments, Filter(length, list(weights = weights, parms = parms))))
inner <- f$frame$var != "<leaf>"
first <- cumsum(c(1, (1 + f$frame$nsurrogate)[inner]))[seq_len(sum(inner))]
gain <- replace(rep(NA, length(inner)), inner, f$splits[first, "improve"])
frame <- data.frame(
  f$frame[c("n", "wt", "dev")], complexity = ifelse(inner, f$frame$complexity, NA),
  split = labels(f, digits = 7, minlength = 0),
  gain = if (f$method == "anova") gain * f$frame$dev else gain, row.names = row.names(f$frame)
)
list(
  frame = frame, cp_table = as.data.frame(f$cptable), importance = f$variable.importance,
  text = trimws(capture.output(print(f))[-(1:2)], "right"), response = predict(f, new),
  class = if (f$method == "class") as.character(predict(f, new, type = "class"))
)
"""


def rpart(r, formula, data, new=None, weights=None, criterion=None, prior=None, loss=None, **options):
    """Takes diglot's names for the options."""
    control = {"xval": 0} | {name.replace("_", ""): value for name, value in options.items()}
    parms = {"split": criterion and criterion.replace("entropy", "information"), "prior": prior, "loss": loss}
    parms = {name: value for name, value in parms.items() if value is not None}
    new = data if new is None else new
    result = r(RPART, formula=formula, d=data, new=new, weights=weights, control=control, parms=parms or None)
    result["frame"].index = result["frame"].index.astype(str)
    return result


def with_gaps(data, response, share, seed=0):
    random = np.random.default_rng(seed)
    gaps = {name: data[name].mask(random.random(len(data)) < share) for name in data if name != response}
    return data.assign(**gaps)


def mixed_data(seed, classes, rows=300, gaps=0.0):
    """Correlated columns: continuous, heavily tied, unordered and ordered."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, 6)) + random.normal(size=(rows, 1))
    y = z @ random.normal(size=6) + random.normal(size=rows)

    def levels(values, count, ordered=False):
        codes = random.permutation(count) if not ordered else np.arange(count)
        codes = codes[pd.qcut(values, count, labels=False)]
        return pd.Categorical.from_codes(codes, list("abcdefghij")[:count], ordered)

    columns = {"u": z[:, 0], "tied": z[:, 1].round(), "v": z[:, 2], "f": levels(z[:, 3], 6)}
    columns |= {"g": levels(z[:, 4], 3), "o": levels(z[:, 5], 5, True)}
    return with_gaps(pd.DataFrame(columns).assign(y=levels(y, classes) if classes else y), "y", gaps, seed)
