"""Models whose answer is random or has no twin in R. They are held to the accuracy of R's nearest model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.sampling import deal_folds
from ..core.validation import prepare, seeded
from ..messages import listed
from ..models.trees.boost.losses import Loss, Squared
from ..numeric.arrays import Array, Vector
from .checks import Check
from .comparison import Comparison, reference

FOLDS = 3
# diglot's error may pass R's by this many standard errors of the difference, and, since the two are not the
# same algorithm, by these shares of R's error and of the error of predicting a constant.
STANDARD_ERRORS, SHARE_OF_ERROR, SHARE_OF_CONSTANT = 3, 0.1, 0.02


@reference
def forest(case: Comparison) -> list[Check]:
    model = case.model
    if model.class_weights is not None:
        return _changed_aim("ranger", ["class_weights"])
    options = {
        "num.trees": model.n_trees,
        "mtry": case.data.X.shape[1] if model.mtry == "all" else model.mtry,
        "max.depth": model.max_depth,
        "min.node.size": model.min_split and max(model.min_split - 1, 1),
        "min.bucket": model.min_bucket,
        "replace": model.replace,
        "sample.fraction": model.sample_fraction,
    }
    return _by_accuracy(case, "ranger", "ranger", options=options)


@reference
def boost(case: Comparison) -> list[Check]:
    model, adaboost = case.model, case.model.algorithm == "adaboost"
    if given := [name for name in ("class_weights", "validation") if getattr(model, name) is not None]:
        return _changed_aim("gbm", given)
    if model.loss == "quantile" and np.ptp(case.weighty().weights):
        return [Check("held-out error above R's", "gbm", note="gbm's quantile loss takes no weights.")]
    leaves = model.max_leaves or 2 ** min(model.max_depth or 5, 6)
    if adaboost and model.max_depth is None:
        leaves = len(case.fit.classes)
    options = {
        "n.trees": case.fit.n_trees,
        "interaction.depth": min(leaves - 1, 49),  # gbm counts splits
        "shrinkage": model.learning_rate or 0.1,
        "n.minobsinnode": model.min_bucket or (1 if adaboost else 10),
        "bag.fraction": model.sample_fraction,
        "var.monotone": np.append(model.directions(case.data.schema), 0),  # R's side adds a column
    }
    loss = case.fit.chosen_loss
    return _by_accuracy(case, "gbm", "gbm", loss, options=options, name=model.loss, level=model.quantile)


def _changed_aim(source: str, options: list[str]) -> list[Check]:
    note = f"A fit with {listed(options)} is not compared, since R's would have another aim."
    return [Check("held-out error above R's", source, note=note)]


@reference
def mlp(case: Comparison) -> list[Check]:
    return _by_accuracy(
        case, "nnet", "nnet::nnet", units=max(case.model.hidden, default=0), decay=case.fit.decay
    )


@reference
def perceptron(case: Comparison) -> list[Check]:
    """R's nearest is logistic regression: a network with no hidden units."""
    checks = _by_accuracy(case, "nnet", "nnet::nnet", units=0, decay=0.01)
    if case.fit.converged or case.model.averaged:
        return checks
    advice = " The perceptron did not converge, so its last weights may be poor ones. Turn on `averaged`."
    return [replace(check, note=check.note + advice * (check.verdict == "differs")) for check in checks]


def by_rpart(case: Comparison, why: str) -> list[Check]:
    fit, model, id3 = case.fit, case.model, case.model.algorithm == "id3"
    control = {
        "cp": fit.cp,
        "minsplit": model.min_split or (2 if id3 else None),
        "minbucket": model.min_bucket,
        "maxdepth": min(model.max_depth, 30),
    }
    case = replace(case, model=replace(model, xval=0))
    return [Check("splits", "rpart", note=why), *_by_accuracy(case, "rpart", "rpart", control=control)]


def _by_accuracy(
    case: Comparison, learner: str, source: str, loss: Loss | None = None, **settings: Any
) -> list[Check]:
    """The fit itself is scored on its own rows. Its options are scored on rows held out from refits.

    Under a `loss` of boosting, both sides predict its scores, and are measured by it.
    """
    case = case.weighty()
    data, rows = case.data, np.arange(len(case.data))
    strata = np.zeros(len(data), np.intp) if data.schema.classes is None else data.y
    folds = deal_folds(strata, FOLDS, np.random.default_rng(0))
    ours, theirs = np.empty((2, len(data)))
    for fold in range(FOLDS):
        train, test = rows[folds != fold], rows[folds == fold]
        refit = seeded(case.model, 0).solve(prepare(case.model, data.take(train))[0])
        ours[test] = _predictions(case, refit, test, loss)
        theirs[test] = case.r("accuracy", learner=learner, train=train, test=test, settings=settings)
    own = case.r("accuracy", learner=learner, train=rows, test=rows, settings=settings)
    return [
        _excess(
            case, "training error above R's", source, _predictions(case, case.fit, rows, loss), own, loss
        ),
        _excess(case, "held-out error above R's", source, ours, theirs, loss),
    ]


def _predictions(case: Comparison, fit: Any, rows: Array, loss: Loss | None) -> Array:
    """Numbers, or positions among all the classes, of which a refit may have lacked some."""
    data, classes = case.data.take(rows), case.data.schema.classes
    if classes is None:
        return fit.decisions(data)[:, 0] if loss else fit.regress(data)
    return np.array([classes.names.index(name) for name in fit.classes.names])[fit.classify(data)]


def _excess(
    case: Comparison, quantity: str, source: str, ours: Vector, theirs: Vector, loss: Loss | None
) -> Check:
    y, shares = case.data.y, case.weights / case.weights.sum()
    if case.data.schema.classes is None:
        loss, offset = loss or Squared(), case.data.offset
        constant = loss.baseline(y, shares, offset) + (0 if offset is None else offset)
        measure, losses = loss.error_name, [loss.errors(guess[None], y) for guess in (ours, theirs, constant)]
    else:
        commonest = np.bincount(y, shares).argmax()
        measure, losses = "error rate", [(guess != y) * 1.0 for guess in (ours, theirs, commonest)]
    mine, other, baseline = (float(shares @ each) for each in losses)
    # A fit's own large errors must not widen its tolerance, so their spread is capped.
    spread = math.sqrt(shares**2 @ (losses[0] - losses[1] - (mine - other)) ** 2)
    spread = min(spread, baseline / math.sqrt(len(y)))
    tolerance = STANDARD_ERRORS * spread + SHARE_OF_ERROR * other + SHARE_OF_CONSTANT * baseline
    measure = measure[0].upper() + measure[1:]
    note = f"{measure}: {mine:.3g} for diglot, {other:.3g} for R and {baseline:.3g} for a constant."
    return Check(quantity, source, mine - other, tolerance, note)
