"""Refitting a model on parts of its rows. Every kind of resampling goes through `Resampler.run`."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ..core.data import Data
from ..core.fit import SupervisedFit
from ..core.model import Predictions, SupervisedModel
from ..core.validation import attended, prepare
from ..messages import DiglotError, Progress, collected_warnings, listed, warn
from ..numeric.arrays import Indices, Mask
from ..output.values import Classes, Labels
from ..record.trained import Trained, matrix_schema
from .evaluation import EvaluationSet, ScoreType, in_row_order, predict, refuse_counts
from .folds import Split

# From the positions of training and held-out rows to those rows, encoded as the first alone would have it.
FoldEncoder = Callable[[Indices, Indices], tuple[Data, Data]]
Result = TypeVar("Result")
_MOST_WARNINGS = 5
_FIGURES = re.compile(r"(`[^`]*`)|\d[\d.,e+-]*")  # warnings that differ only in these, names apart, are alike


class Candidates:
    """The models to fit in every fold, in groups that one fit can serve, and what they must predict."""

    def __init__(
        self,
        models: Sequence[SupervisedModel],
        labels: Sequence[str] = ("",),
        scores: ScoreType = None,
        training_too: bool = False,
    ) -> None:
        self.models = [model.for_refits() for model in models]
        self.labels = labels  # for messages: "k = 3"
        self.scores, self.training_too = scores, training_too
        groups: dict[Hashable, list[int]] = {}
        for index, model in enumerate(self.models):
            groups.setdefault(index if (key := model.path_key()) is None else (key,), []).append(index)
        self.groups = list(groups.values())

    def by_group(self, compute: Callable[[list[SupervisedModel], str], Iterable[Result]]) -> list[Result]:
        """Call `compute` with each group's models and label, and list its results by candidate."""
        found: dict[int, Result] = {}
        for members in self.groups:
            label = self.labels[members[0]] if len(members) == 1 else ""
            found.update(zip(members, compute([self.models[i] for i in members], label), strict=True))
        return [found[index] for index in range(len(self.models))]


@dataclass(frozen=True)
class Fold:
    """A split and its rows, which can be pickled. Folds with nothing to learn for themselves share `data`."""

    split: Split
    data: Data | tuple[Data, Data]
    warnings: tuple[str, ...] = ()

    def parts(self) -> tuple[Data, Data]:
        """Give the training and the held-out rows."""
        if isinstance(self.data, tuple):
            return self.data
        return self.data.take(self.split.training(len(self.data))), self.data.take(self.split.held_out)


@dataclass(frozen=True)
class FoldResult:
    """Each candidate's predictions in one fold."""

    rows: Indices  # those held out
    warnings: list[str]
    held_out: Sequence[EvaluationSet]
    training: Sequence[EvaluationSet] = ()


@contextmanager
def _errors_in(place: str) -> Iterator[None]:
    try:
        yield
    except DiglotError as error:
        raise DiglotError(f"In {place}: {error}") from None


def run_fold(candidates: Candidates, rows: int, fold: Fold) -> FoldResult:
    """Fit every candidate to a fold's training rows, and predict. `rows` counts those of all the folds."""
    first, place = candidates.models[0], fold.split.name
    training, held_out = fold.parts()
    if first.pairwise:
        training, held_out = (_against_training_rows(part, fold.split) for part in (training, held_out))
    parts = (held_out, training) if candidates.training_too else (held_out,)
    positions = fold.split.training(rows)

    def of_group(models: list[SupervisedModel], label: str) -> Iterable[tuple[EvaluationSet, ...]]:
        with _errors_in(f"{place}, with {label}" if label else place):
            models = [each.at_rows(positions, rows) for each in models]
            predictor = attended(partial(fit_group, models, prepared, candidates.scores), prepared, models)
            sides = [[EvaluationSet.of(part, each) for each in predictor(part)] for part in parts]
            return zip(*sides, strict=True)

    with collected_warnings() as warnings:
        with _errors_in(place):
            prepared = prepare(first, training)[0]
        found = candidates.by_group(of_group)
    classes = training.schema.classes
    if classes and (absent := _absent(Labels(training.y, classes))):
        warnings.append(f"The training rows have no {listed(absent, last='or')}, so none could be predicted.")
    return FoldResult(fold.split.held_out, [*fold.warnings, *warnings], *zip(*found, strict=True))


def fit_group(
    models: Sequence[SupervisedModel], data: Data, scores: ScoreType
) -> Callable[[Data], list[Predictions]]:
    """Fit models with one `path_key`, and give a function from rows to each one's predictions."""
    path = models[0].solve_path(models, data) if len(models) > 1 else [models[0].solve(data)]
    if isinstance(path, Sequence):
        return lambda rows: [predict(fit, rows, scores) for fit in path]
    return lambda rows: path(Data(data.schema, rows.X, offset=rows.offset), scores is not None)


def _against_training_rows(data: Data, split: Split) -> Data:
    """Keep the columns of precomputed distances or kernels that stand for a fold's training rows."""
    columns = split.training(data.X.shape[1])
    schema = matrix_schema(len(columns), None, target=data.schema.target)
    return replace(data, schema=schema, X=data.X[:, columns])


def _absent(labels: Labels) -> list[str]:
    counts = np.bincount(labels.codes + 1, minlength=len(labels.classes) + 1)[1:]
    return [labels.classes.names[code] for code in np.flatnonzero(counts == 0)]


def supervised(trained: Trained) -> tuple[SupervisedModel, SupervisedFit]:
    """Give the model and its fit, or refuse them if they predict no response."""
    if not (isinstance(trained.model, SupervisedModel) and isinstance(trained.fit, SupervisedFit)):
        raise DiglotError(
            f"`{trained.name}` has no response, so there are no predictions to score. This needs a "
            "regression or a classifier."
        )
    return trained.model, trained.fit


@dataclass(frozen=True)
class Resampler:
    """A model and its rows, with what it takes to encode each fold without leaks."""

    name: str  # in the table of models
    model: SupervisedModel
    data: Data  # the usable rows, encoded all together
    dropped: Mask | None = None  # among all the rows given
    encode: FoldEncoder | None = None  # None for a matrix
    learns: bool = False  # whether the formula has a transform that learns from the rows, as scale() does
    factors: dict[str, Labels] = field(default_factory=dict)
    map: Callable[[Callable[[Fold], FoldResult], Iterable[Fold]], Iterable[FoldResult]] = map

    @classmethod
    def of(cls, trained: Trained, data: Data, dropped: Mask | None) -> "Resampler":
        """Start from a fit, which may have read numbers as classes, as a logistic model does 0 and 1."""
        model, fit = supervised(trained)
        data = data.with_classes() if fit.schema.classes else data
        refuse_counts(data)
        return cls(trained.name, model, data, dropped)

    @property
    def classes(self) -> Classes | None:
        return self.data.schema.classes

    def run(
        self, candidates: Candidates, splits: Iterable[Split], total: int, use: Callable[[FoldResult], None]
    ) -> None:
        """Pass each split's result to `use`, in order. Each kind of warning is given once, at the end."""
        counts: Counter[str] = Counter()
        examples: dict[str, str] = {}
        if self.dropped is not None:
            kept = ~self.dropped
            models = [each.for_rows(kept) for each in candidates.models]
            candidates = Candidates(models, candidates.labels, candidates.scores, candidates.training_too)
        with Progress("Refitting", total) as progress:
            refit = partial(run_fold, candidates, len(self.data))
            for result in self.map(refit, map(self._fold, splits)):
                kinds = {_FIGURES.sub(r"\1", message): message for message in result.warnings}
                examples = kinds | examples
                counts.update(kinds.keys())
                progress.advance()
                use(result)
        for kind, count in counts.most_common(_MOST_WARNINGS):
            warn(f"In {count:,} of {total:,} refits: {examples[kind]}")

    def leave_one_out(self, candidates: Candidates) -> list[EvaluationSet]:
        """Predict each row from the others, by each candidate. Rows that no shortcut settles are refitted."""
        rows, quick = np.arange(len(self.data)), self._without_refits(candidates)
        settled = np.zeros(len(rows), np.bool_)
        if quick:
            settled = np.logical_and.reduce([each.known for each in quick]) & ~self._alone_in_a_level()
            if settled.all():
                return quick
        splits = [Split(f"fold {row + 1:,}", rows[row : row + 1]) for row in rows[~settled]]
        parts: list[Sequence[EvaluationSet]] = []
        self.run(candidates, splits, len(rows), lambda result: parts.append(result.held_out))
        if quick:
            parts.append([each.take(settled) for each in quick])
        return [in_row_order(each, [rows[~settled], rows[settled]]) for each in zip(*parts, strict=True)]

    def _without_refits(self, candidates: Candidates) -> list[EvaluationSet]:
        """Apply the models' own shortcuts for leave-one-out. Empty unless every candidate has one."""

        def of_group(models: list[SupervisedModel], _: str) -> Sequence[Predictions | None]:
            work = partial(models[0].leave_one_out, models, self.data, candidates.scores is not None)
            found = attended(work, self.data, models)
            return [None] * len(models) if found is None else found

        with collected_warnings():  # they were given at the fit
            found = [] if self.learns else candidates.by_group(of_group)
        return [EvaluationSet.of(self.data, each) for each in found if each] if all(found) else []

    def _alone_in_a_level(self) -> Mask:
        alone = np.zeros(len(self.data), np.bool_)
        for codes in [*(each.codes for each in self.factors.values()), *[self.data.y] * bool(self.classes)]:
            alone |= np.bincount(codes + 1)[codes + 1] == 1
        return alone

    def _fold(self, split: Split) -> Fold:
        if self.encode is None or not (self.learns or self.factors):
            return Fold(split, self.data)
        training, warnings = split.training(len(self.data)), []
        for name, labels in self.factors.items():
            lacking = set(_absent(Labels(labels.codes[training], labels.classes))) - set(_absent(labels))
            if lacking:
                levels = listed(sorted(lacking), last="or")
                warnings.append(
                    f"`{name}` is never {levels} in the training rows, so that counts as missing."
                )
        if not (self.learns or warnings):
            return Fold(split, self.data)
        with _errors_in(split.name), collected_warnings():
            first, second = (
                part.relabelled(part.schema.with_target(classes=self.classes))
                for part in self.encode(training, split.held_out)
            )
        if self.classes and (first.y < 0).any():
            raise DiglotError(
                f"The classes of `{first.schema.response}` depend on which rows are used, so the folds "
                "cannot be compared. Make the response a column of the data first."
            )
        return Fold(split, (first, second), tuple(warnings))
