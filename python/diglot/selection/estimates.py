"""From the folds' outcomes to each metric's estimate and standard error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..messages import DiglotError, counted, listed, warn
from ..numeric.arrays import Array, Matrix
from .folds import Folds
from .metrics import Metric
from .outcomes import Outcomes, in_row_order
from .study import Job, Study, Trial


@dataclass(frozen=True)
class Estimates:
    score: Matrix  # (candidates, metrics)
    std_error: Matrix


@dataclass
class Tally:
    """Scores by fold. Outcomes are scored as they come, since all of them together could fill memory."""

    metrics: Sequence[Metric]
    scores: list[list[list[float]]] = field(default_factory=list)  # (folds, candidates, metrics)
    weights: list[list[float]] = field(default_factory=list)  # (folds, candidates)
    unscored: int = 0

    def add(self, by_candidate: Iterable[Outcomes]) -> None:
        scores, weights, unscored = [], [], 0
        for outcomes in by_candidate:
            known = outcomes.complete()
            scores.append([metric.of(known) if len(known) else np.nan for metric in self.metrics])
            weights.append(float(known.weights.sum()))
            unscored = max(unscored, len(outcomes) - len(known))
        self.scores.append(scores)
        self.weights.append(weights)
        self.unscored += unscored

    def estimates(self, quiet: bool = False) -> Estimates:
        scores, weights = np.array(self.scores), np.array(self.weights)[:, :, None]
        undefined = (np.isnan(scores) & (weights > 0)).any(axis=1).sum(axis=0)
        for metric, count in zip(self.metrics, undefined, strict=True):
            if count and not quiet:
                warn(
                    f"`{metric.name}` is undefined in {count:,} of {len(scores):,} folds, which are left "
                    "out of its mean. They may lack a class or be too small: use fewer folds."
                )
        warn_of_unscored(0 if quiet else self.unscored)
        return Estimates(*_mean_and_error(scores, weights))


def warn_of_unscored(count: int) -> None:
    if count:
        warn(f"Left out of the scores for want of a prediction or a true value: {counted(count, 'row')}.")


def _mean_and_error(scores: Array, weights: Array) -> tuple[Array, Array]:
    """Over the first axis, with each fold weighted by its rows, as in cv.glmnet."""
    weights = np.where(np.isnan(scores), 0, weights)
    scores, total = np.where(weights > 0, scores, 0), weights.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = (weights * scores).sum(axis=0) / total
        variance = (weights * (scores - mean) ** 2).sum(axis=0) / total
        folds = np.count_nonzero(weights, axis=0)
        return mean, np.sqrt(variance / np.where(folds > 1, folds - 1, np.nan))


def _row_by_row(by_candidate: Sequence[Outcomes], metrics: Sequence[Metric]) -> Estimates:
    """One row has no AUC or R², so such a metric is taken over all rows at once, with no standard error."""

    def estimate(metric: Metric, known: Outcomes) -> tuple[Array | float, Array | float]:
        if metric.per_row is None:
            return metric.of(known), np.nan
        return _mean_and_error(metric.per_row(known).astype(np.float64), known.weights)

    warn_of_unscored(max(int((~outcomes.known).sum()) for outcomes in by_candidate))
    found = [
        [estimate(metric, known) for metric in metrics] for known in map(Outcomes.complete, by_candidate)
    ]
    return Estimates(*np.moveaxis(np.array(found), 2, 0))


def cross_validate(
    study: Study, job: Job, folds: Folds, metrics: Sequence[Metric]
) -> tuple[Estimates, Outcomes, Matrix | None]:
    """The estimates; and of the first candidate, every row's outcome and any scores by fold."""
    if folds.leave_one_out:
        by_candidate = study.leave_one_out(job)
        return require_defined(_row_by_row(by_candidate, metrics), metrics), by_candidate[0], None
    tally, splits, first = Tally(metrics), folds.splits(), []

    def use(trial: Trial) -> None:
        tally.add(trial.held_out)
        first.append(trial.held_out[0])

    study.run(job, splits, folds.count, use)
    outcomes = in_row_order(first, [split.held_out for split in splits])
    return require_defined(tally.estimates(), metrics), outcomes, np.array(tally.scores)[:, 0]


def require_defined(estimates: Estimates, metrics: Sequence[Metric]) -> Estimates:
    if np.isnan(estimates.score[:, 0]).all():
        raise DiglotError(
            f"No fold has a value of {listed([metrics[0].name])}: their rows are too few or too alike, or "
            "could not be predicted. Use fewer folds, or another `metric`."
        )
    return estimates
