"""The options of `boost`, and its fitting."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from ....core.data import Data
from ....core.options import Labelled, per_column, require_range
from ....core.sampling import VALIDATION_FRACTION, validation_rows
from ....core.schema import Schema, Task
from ....messages import DiglotError, Progress, counted, listed, warn
from ....numeric.arrays import Indices, Mask, Vector
from ....numeric.threads import workers
from ....tables.columns import is_logical
from ....tags import stored
from ..ensemble import ClassWeights, Ensemble, require_room, response_and_weights, with_class_weights
from .fit import BoostFit, require_usable_offset
from .losses import Gamma, Huber, Loss, Poisson, Quantile, Targets, canonical_loss

if TYPE_CHECKING:
    from .boosters import Booster, BoostingSetup

_MOST_LEAVES = 4096
_MANY_ROWS, _FEWEST_TRIED = 10_000, 4
_GRADIENT_ONLY = ("max_leaves", "penalty", "loss", "column_fraction", "monotone")


@stored("boost")
@dataclass(frozen=True, kw_only=True)
class Boost(Ensemble):
    """Boosting: a sum of small trees, each fitted to the mistakes of those before it.

    Gradient boosting takes Newton steps on the squared loss for numbers, the logistic loss for two
    classes, and the multinomial loss for more. Factors are split into subsets of their levels, and
    each split learns a side for missing values. An offset is added to the scores: the response, its log
    under the poisson and gamma losses, or the log-odds of two classes.

    Parameters
    ----------
    algorithm
        "gradient", or "adaboost" for Freund and Schapire's classifier (SAMME, with more than two classes).
    n_trees
        The number of rounds. Under the multinomial loss, a round grows a tree for each class.
    learning_rate
        The share of each tree's step that is taken. By default 0.1, or 1 for AdaBoost.
    max_leaves
        The most leaves in a tree of gradient boosting, which makes the best splits first. By default 31,
        unless `max_depth` is given.
    max_depth
        The greatest depth of a node; 1 gives stumps. AdaBoost's default is just enough to give each class
        a leaf.
    min_bucket
        The fewest rows in a leaf. By default 10, or 1 for AdaBoost; fewer if there are under 40 rows.
    penalty
        Gradient boosting's ridge penalty on the values of the leaves. By default 1.
    sample_fraction
        The share of the rows, drawn afresh in each round, that its trees are grown on.
    patience
        Turns on early stopping: stop once this many rounds have not lowered the error on held-out rows,
        and keep the best round.
    validation_fraction
        The share of the rows, or of each class, that early stopping holds out.
    validation
        The rows that early stopping holds out, in place of a random share: true or false for each row of
        the data, or the name of such a column.
    loss
        For numbers: "squared" (the default), "poisson" for counts, "gamma" for positive amounts, "quantile"
        or "huber".
    quantile
        The quantile that the quantile loss predicts. By default the median, 0.5.
    huber_delta
        The size of residual beyond which the Huber loss is linear. By default 1.345 robust standard
        deviations of the response.
    class_weights
        Multiply the rows' weights by class: numbers named by class (others get 1) or in level order, or
        "balanced" for equal totals.
    column_fraction
        The share of the columns, drawn afresh for each split, that it chooses among. By default half, but
        at least 4 columns; or all of them with 10,000 training rows or more.
    monotone
        1 for a column with which the prediction may only rise, -1 only fall, or 0: by name (others get 0)
        or in column order. For two classes, the prediction is the probability of the second.
    task
        "classification" reads a numeric response as labels.
    seed
        Fixes the samples and the held-out rows. Columns are drawn as under seed 0 unless one is given, so
        without those a fit always gives the same result.
    """

    algorithm: Literal["gradient", "adaboost"] = "gradient"
    n_trees: int = 100
    learning_rate: float | None = None
    max_leaves: int | None = None
    max_depth: int | None = None
    min_bucket: int | None = None
    penalty: float | None = None
    sample_fraction: float = 1.0
    patience: int | None = None
    validation_fraction: float = VALIDATION_FRACTION
    validation: Vector | None = None
    loss: Literal["squared", "poisson", "gamma", "quantile", "huber"] | None = None
    quantile: float | None = None
    huber_delta: float | None = None
    class_weights: ClassWeights = None
    column_fraction: float | None = None
    monotone: Labelled | None = None
    task: Task | None = None
    seed: int | None = None

    estimator = "Boost"
    takes_offset = True
    row_options: ClassVar = ("validation",)
    unused_options: ClassVar = {
        "regression": ("algorithm", "class_weights"),
        "classification": ("loss", "quantile", "huber_delta"),
    }
    regularisers = ("penalty", "min_bucket")
    synonyms: ClassVar = {
        "n.trees": "n_trees", "nrounds": "n_trees", "n_estimators": "n_trees", "max_iter": "n_trees",
        "num_iterations": "n_trees", "mfinal": "n_trees", "shrinkage": "learning_rate",
        "eta": "learning_rate", "num_leaves": "max_leaves", "max_leaf_nodes": "max_leaves",
        "interaction.depth": "max_leaves", "n.minobsinnode": "min_bucket", "min_samples_leaf": "min_bucket",
        "min_data_in_leaf": "min_bucket", "lambda": "penalty", "lambda_l2": "penalty",
        "reg_lambda": "penalty", "l2_regularization": "penalty", "bag.fraction": "sample_fraction",
        "subsample": "sample_fraction", "distribution": "loss", "early_stopping_rounds": "patience",
        "n_iter_no_change": "patience", "early_stopping": "patience", "train.fraction": "validation_fraction",
        "random_state": "seed", "objective": "loss", "family": "loss", "alpha": "quantile", "tau": "quantile",
        "delta": "huber_delta", "huber_slope": "huber_delta", "class_weight": "class_weights",
        "scale_pos_weight": "class_weights", "is_unbalance": "class_weights", "mtry": "column_fraction",
        "colsample_bynode": "column_fraction", "colsample_bytree": "column_fraction",
        "feature_fraction": "column_fraction", "max_features": "column_fraction", "var.monotone": "monotone",
        "monotone_constraints": "monotone", "monotonic_cst": "monotone", "eval_set": "validation",
        "valids": "validation", "evals": "validation", "watchlist": "validation", "base_margin": "offset",
        "init_score": "offset",
    }  # fmt: skip

    def check(self) -> None:
        super().check()
        require_range("learning_rate", self.learning_rate, above=0, at_most=1)
        require_range("max_leaves", self.max_leaves, at_least=2, at_most=_MOST_LEAVES)
        require_range("max_depth", self.max_depth, at_least=1, at_most=_MOST_LEAVES)
        require_range("penalty", self.penalty, at_least=0, at_most=1e50)
        require_range("patience", self.patience, at_least=1)
        require_range("validation_fraction", self.validation_fraction, above=0, below=1)
        require_range("quantile", self.quantile, above=0, below=1)
        require_range("huber_delta", self.huber_delta, above=0)
        require_range("column_fraction", self.column_fraction, above=0, at_most=1)
        if self.algorithm == "adaboost" and self.task == "regression":
            raise DiglotError('AdaBoost only classifies. For regression, use algorithm "gradient".')
        for name in _GRADIENT_ONLY:
            if self.algorithm == "adaboost" and getattr(self, name) is not None:
                raise DiglotError(f'AdaBoost has no `{name}`. Leave it out, or use algorithm "gradient".')
        for name, loss in (("quantile", "quantile"), ("huber_delta", "huber")):
            if getattr(self, name) is not None and self.loss != loss:
                raise DiglotError(f'`{name}` is for `loss` "{loss}". Choose that, or leave it out.')
        if self.loss and self.task == "classification":
            raise DiglotError(
                f'The {self.loss} loss is for numbers, so it does not go with "classification".'
            )
        if self.validation is not None:
            self._check_validation(self.validation)

    def _check_validation(self, marks: Vector) -> None:
        if marks.ndim != 1 or not np.isin(marks, (0, 1)).all():
            raise DiglotError("`validation` must be true or false for each row, with none missing.")
        if self.patience is None:
            raise DiglotError("`validation` marks the rows for early stopping. Turn that on with `patience`.")
        if self.validation_fraction != Boost.validation_fraction:
            raise DiglotError("Give `validation` or `validation_fraction`, but not both.")

    @property
    def needs_seed(self) -> bool:
        draws_held_out = self.patience is not None and self.validation is None
        return self.seed is None and (self.sample_fraction < 1 or draws_held_out)

    def task_for(self, schema: Schema) -> Task:
        if self.algorithm == "adaboost":
            return "classification"
        return "regression" if self.loss else super().task_for(schema)

    def solve(self, data: Data) -> BoostFit:
        from .boosters import AdaBooster, GradientBooster

        if self.validation is not None and len(self.validation) != len(data):
            raise DiglotError(
                f"`validation` has {counted(len(self.validation), 'value')}, but this fit has "
                f"{counted(len(data), 'row')}. Give one for each row of the data."
            )
        data = with_class_weights(data, self.class_weights)
        if (unweighted := data.unweighted_rows()) is not None:
            return replace(self.for_rows(~unweighted), class_weights=None).solve(data.take(~unweighted))
        random = np.random.default_rng(self.seed or 0)
        targets = Targets(*response_and_weights(data), self._held_out(data, random))
        training = np.flatnonzero(~targets.held_out).astype(np.uint32)
        chosen_loss = self._chosen_loss(data, targets)
        loss = chosen_loss or canonical_loss(len(data.schema.classes or ()))
        loss.check(targets.y, data.schema.response)
        with workers():
            setup = self._setup(data, targets, training, loss)
            booster = (
                AdaBooster(setup)
                if self.algorithm == "adaboost"
                else GradientBooster(setup, loss, random.spawn(1)[0])
            )
            errors, rounds = self._run(booster, training, random)
        nodes, gains = booster.trees(rounds)
        train_errors, validation_errors = np.array(errors).T.copy()
        return BoostFit(
            schema=data.schema,
            algorithm=self.algorithm,
            nodes=nodes,
            gains=gains,
            baseline=booster.baseline,
            n_trees=rounds,
            train_errors=train_errors,
            validation_errors=None if self.patience is None else validation_errors,
            chosen_loss=chosen_loss,
        )

    def _held_out(self, data: Data, random: np.random.Generator) -> Mask:
        if self.validation is None:
            return validation_rows(data, self.validation_fraction, self.patience, random)
        if self.validation.all() or not self.validation.any():
            raise DiglotError(
                f"`validation` marks {'all' if self.validation.any() else 'none'} of the "
                f"{counted(len(data), 'usable row')}. Mark only those that early stopping should hold out."
            )
        return self.validation == 1

    def _chosen_loss(self, data: Data, targets: Targets) -> Loss | None:
        if self.loss == "huber" and self.huber_delta is None:
            values, training = targets.y - (0 if data.offset is None else data.offset), ~targets.held_out
            return Huber.scaled_to(values[training], targets.weights[training])
        losses = Poisson(), Gamma(), Quantile(self.quantile or 0.5), Huber(self.huber_delta or 1.0)
        return next((loss for loss in losses if loss.name == self.loss), None)

    def _draws(self, training: Indices) -> int:
        return max(round(self.sample_fraction * len(training)), 1)

    def _setup(self, data: Data, targets: Targets, training: Indices, loss: Loss) -> "BoostingSetup":
        """Bin the columns, and settle the options that were left to their defaults."""
        from ..histogram.bins import bin_columns
        from ..histogram.gradient_grower import TreeOptions
        from .boosters import BoostingSetup

        adaboost, classes = self.algorithm == "adaboost", len(data.schema.classes or ())
        require_usable_offset(data, self.algorithm)
        tree = TreeOptions(
            max_depth=self.max_depth or (math.ceil(math.log2(classes)) if adaboost else _MOST_LEAVES),
            max_leaves=self.max_leaves or (len(data) if self.max_depth else 31),
            min_bucket=self.min_bucket or (1 if adaboost else max(min(self._draws(training) // 4, 10), 1)),
            penalty=1.0 if self.penalty is None else self.penalty,
            tried_columns=self._tried_columns(len(training), data.X.shape[1]),
            directions=self.directions(data.schema),
            max_step=loss.max_step,
        )
        return BoostingSetup(
            columns=bin_columns(data, training if len(training) < len(data) else None, tree.directions != 0),
            targets=targets,
            offset=data.offset,
            classes=classes,
            learning_rate=self.learning_rate or (1.0 if adaboost else 0.1),
            tree=tree,
        )

    def _tried_columns(self, rows: int, columns: int) -> int:
        if self.column_fraction is not None:
            return max(math.ceil(round(self.column_fraction * columns, 9)), 1)
        # Sampling lowers the variance that a small table suffers from, but slows learning from a large one.
        return columns if rows >= _MANY_ROWS else min(max(math.ceil(columns / 2), _FEWEST_TRIED), columns)

    def directions(self, schema: Schema) -> Vector:
        """Give each column's monotone constraint."""
        if self.monotone is None:
            return np.zeros(len(schema.columns))
        directions = np.array(per_column("monotone", self.monotone, schema.columns, default=0))
        if not np.isin(directions, (-1, 0, 1)).all():
            raise DiglotError("`monotone` must be 1 (rising), -1 (falling) or 0 (free) for each column.")
        if directions.any() and len(schema.classes or ()) > 2:
            raise DiglotError(f"`monotone` needs numbers or two classes, but `{schema.response}` has more.")
        levels = {schema.columns[j]: schema.levels_of(j) for j in np.flatnonzero(directions).tolist()}
        if unordered := [
            name for name, own in levels.items() if own and own.kind != "ordered" and not is_logical(own)
        ]:
            raise DiglotError(
                f"`monotone` constrains {listed(unordered)}, whose levels have no order. Use numbers or an "
                "ordered factor."
            )
        return directions

    def _run(
        self, booster: "Booster", training: Indices, random: np.random.Generator
    ) -> tuple[list[tuple[float, float]], int]:
        """Add rounds. Gives the training and held-out errors after each, and how many to keep."""
        errors, best, sample, draws = [], 0, training, self._draws(training)
        with Progress("Boosting rounds", self.n_trees) as progress:
            for index in range(self.n_trees):
                if draws < len(training):
                    sample = np.sort(
                        training[random.choice(len(training), draws, replace=False, shuffle=False)]
                    )
                errors.append(booster.add_round(sample))
                if index == 0:
                    require_room(sum(tree.cells for tree, _ in booster.rounds[0]) * self.n_trees)
                if self.patience is None or errors[index][1] < errors[best][1]:
                    best = index
                if booster.is_finished or index - best == self.patience:
                    break
                progress.advance()
            else:
                self._warn_if_cut_short()
        return errors, best + 1

    def path_key(self) -> Hashable | None:
        return self.key_without("n_trees") if self.patience is None else None

    @classmethod
    def solve_path(cls, models: Sequence[Self], data: Data) -> list[BoostFit]:
        """Run the most rounds, of which the first make each shorter fit."""
        longest = max(models, key=lambda model: model.n_trees).solve(data)
        return [replace(longest, n_trees=min(model.n_trees, longest.n_trees)) for model in models]

    def _warn_if_cut_short(self) -> None:
        if self.patience is not None:
            warn(
                f"Boosting reached its limit of {counted(self.n_trees, 'round')} before early stopping ended "
                "it, so more might do better. Raise `n_trees` or `learning_rate`."
            )
