"""Every model on 150 rows, from R

Each entry is the ratio against R's reference on iris, with a formula, repeated for 0.1 seconds. At this size
the time is all overhead: the model frame, the call into Python, and writing the fit as plain data. The target
is 1, or 0.5 for `lm`. A summary is also printed; where the reference has none, both sides print the fit.
Loading is against `readRDS`, and ends by predicting one row. diglot's error on these rows may be at most a
tenth, plus 0.03, above the reference's. `lm.ridge` predicts by a bare product.
"""

import re
from typing import NamedTuple

import numpy as np

from harness import ratio_cell, timed_in_r

SIZE = "Sepal.Length ~ Sepal.Width + Petal.Length + Petal.Width, iris"
KIND = "Species ~ Sepal.Length + Sepal.Width, iris"
YES_NO = "Species == 'versicolor' ~ Sepal.Length + Sepal.Width, data = iris, family = 'binomial'"
TRUTH = {SIZE: "iris$Sepal.Length", KIND: "iris$Species", YES_NO: "iris$Species == 'versicolor'"}


class Reference(NamedTuple):
    problem: str
    fit: str  # {} stands for the problem
    predict: str = "predict(theirs, iris)"
    summary: str = "summary(theirs)"
    options: str = ""  # diglot's


REFERENCES = {
    "lm": Reference(SIZE, "lm({})"),
    "ridge": Reference(
        SIZE, "MASS::lm.ridge({}, lambda = 1)", "cbind(1, as.matrix(iris[2:4])) %*% coef(theirs)", "theirs",
        ", penalty = 1",
    ),
    "glm": Reference(YES_NO, "glm({})", "predict(theirs, iris, 'response')"),
    "multinom": Reference(KIND, "nnet::multinom({}, trace = FALSE, Hess = TRUE)"),
    "lda": Reference(KIND, "MASS::lda({})", "predict(theirs, iris)$class", "theirs"),
    "qda": Reference(KIND, "MASS::qda({})", "predict(theirs, iris)$class", "theirs"),
    "naive_bayes": Reference(KIND, "e1071::naiveBayes({})", summary="theirs"),
    "svm": Reference(KIND, "e1071::svm({})"),
    "tree": Reference(KIND, "rpart::rpart({})", "predict(theirs, iris, 'class')"),
    "forest": Reference(KIND, "ranger::ranger({})", "predict(theirs, iris)$predictions", "theirs"),
    "boost": Reference(
        SIZE, "gbm::gbm({}, distribution = 'gaussian', bag.fraction = 1)", "predict(theirs, iris, 100)",
        "summary(theirs, plotit = FALSE)", ", max_depth = 1",
    ),
    "mlp": Reference(
        KIND, "nnet::nnet({}, size = 5, trace = FALSE)",
        "factor(predict(theirs, iris, 'class'), levels(iris$Species))",
        options=", hidden = 5, max_iter = 100",
    ),
}  # fmt: skip


def error(predicted, truth, problem):
    return np.mean(predicted != truth) if problem == KIND else np.mean((predicted - truth) ** 2) / truth.var()


def cells(name, reference):
    problem, target = reference.problem, 0.5 if name == "lm" else 1
    fits = [f"dg_{name}({problem}{reference.options})", reference.fit.format(problem)]
    predictions = ["predict(ours, iris, type = 'response')", reference.predict]
    singly = [re.sub(r"iris\b(?!\$)", "row", code) for code in predictions]
    contests = {
        "Fit": [f"{fit}; 0" for fit in fits],
        "Predict": predictions,
        "One row": singly,
        "Summary": [
            f"length(capture.output(print({code})))"
            for code in (reference.summary.replace("theirs", "ours"), reference.summary)
        ],
        "Load": [f"ours <- dg_load(files[1]); {singly[0]}", f"theirs <- readRDS(files[2]); {singly[1]}"],
    }
    setup = f"""
        options(warn = -1); set.seed(1); ours <- {fits[0]}; theirs <- {fits[1]}; row <- iris[1, ]
        files <- tempfile(c("ours", "theirs")); dg_save(ours, files[1]); saveRDS(theirs, files[2])
    """
    codes = [code for pair in contests.values() for code in pair]
    *results, (_, truth) = timed_in_r(setup, [*codes, f"as.double({TRUTH[problem]})"], seconds=0.1)
    ours, theirs = (error(predicted, truth, problem) for _, predicted in results[2:4])
    assert ours <= 1.1 * theirs + 0.03, f"{name}: diglot's error is {ours}, and the reference's {theirs}"
    for column, (ours, _), (theirs, _) in zip(contests, results[::2], results[1::2], strict=True):
        yield ratio_cell(name, column, theirs / ours, target)


def races():
    for name, reference in REFERENCES.items():
        yield from cells(name, reference)
