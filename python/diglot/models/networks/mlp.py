"""The options of the multilayer perceptron."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from ...core.data import Data
from ...core.model import SupervisedModel
from ...core.options import require_range
from ...core.sampling import VALIDATION_FRACTION, validation_rows
from ...core.scaling import choose_scaling
from ...core.schema import Task
from ...messages import DiglotError, Progress, counted, warn
from ...numeric.threads import workers
from ...tags import stored
from .fit import MultilayerPerceptronFit, architecture_for
from .layers import Activation, Architecture, NetworkLoss

_MOST_WEIGHTS, _MOST_UNITS, _MOST_LAYERS = 20_000_000, 100_000, 100
_MOST_BATCH_CELLS = 1 << 27
_LBFGS_ROWS, _LBFGS_WEIGHTS = 2000, 200_000


@stored("mlp")
@dataclass(frozen=True, kw_only=True)
class MultilayerPerceptron(SupervisedModel):
    """A neural network with any number of fully connected hidden layers, for regression or classification.

    It minimises nnet's criterion: the sum of squared errors, or the negative log likelihood, plus `decay`
    times the sum of the squared weights. Biases are not penalised.

    hidden: the number of units in each hidden layer. With no layers this is linear or logistic regression.
    activation: "relu", "tanh" or "logistic", for the hidden units.
    decay: the weight decay. By default 0.25 for classes, and for numbers the root of the number of columns.
    solver: "lbfgs", "adam", or "auto" for L-BFGS up to 2,000 rows and 200,000 weights, and Adam beyond.
    step: Adam's step. By default 0.001.
    batch_size: the rows in each of Adam's updates. By default 200.
    max_iter: the most epochs, or steps of L-BFGS. By default 1000.
    tol: training stops when ten epochs lower the cost per row by less than this.
    patience: stop early, once the loss on held-out rows has not improved for this many epochs, and keep
        the best epoch's weights.
    validation_fraction: the share of the rows that `patience` holds out.
    standardize: whether to centre and scale the numeric columns, and a numeric response, for training.
    task: "classification" reads a numeric response as labels.
    seed: fixes the first weights, the batches and the held-out rows.
    """

    hidden: tuple[int, ...] = (100,)
    activation: Activation = "relu"
    decay: float | None = None
    solver: Literal["auto", "adam", "lbfgs"] = "auto"
    step: float | None = None
    batch_size: int | None = None
    max_iter: int = 1000
    tol: float = 1e-4
    patience: int | None = None
    validation_fraction: float = VALIDATION_FRACTION
    standardize: bool = True
    task: Task | None = None
    seed: int | None = None

    encoding = "indicators"
    takes_weights = True
    regularisers = ("decay",)
    estimator = "MLP"
    synonyms: ClassVar[dict[str, str]] = {
        "size": "hidden", "maxit": "max_iter", "reltol": "tol", "abstol": "tol", "linout": "task",
        "hidden_layer_sizes": "hidden", "alpha": "decay", "learning_rate_init": "step",
        "early_stopping": "patience", "n_iter_no_change": "patience", "random_state": "seed",
    }  # fmt: skip

    def check(self) -> None:
        if len(self.hidden) > _MOST_LAYERS:
            raise DiglotError(f"`hidden` has {len(self.hidden):,} layers, but the limit is {_MOST_LAYERS}.")
        require_range("hidden", min(self.hidden, default=1), at_least=1)
        if sum(self.hidden) > _MOST_UNITS:
            raise DiglotError(f"`hidden` has {sum(self.hidden):,} units, but the limit is {_MOST_UNITS:,}.")
        for name in ("batch_size", "max_iter", "patience"):
            require_range(name, getattr(self, name), at_least=1, below=2**31)
        require_range("decay", self.decay, at_least=0)
        require_range("tol", self.tol, at_least=0)
        require_range("step", self.step, above=0)
        require_range("validation_fraction", self.validation_fraction, above=0, below=1)
        if self.solver == "lbfgs" and (self.step or self.batch_size):
            raise DiglotError(
                '`step` and `batch_size` belong to `solver` "adam". Choose that, or leave them out.'
            )

    def solve(self, data: Data) -> MultilayerPerceptronFit:
        from ...numeric.losses import best_constant
        from .solvers import TrainingRun, adam, lbfgs

        if (unweighted := data.unweighted_rows()) is not None:
            data = data.take(~unweighted)
        architecture = architecture_for(data.schema, self.hidden, self.activation)
        self._check_size(architecture, len(data))
        scaling, random = choose_scaling(data, self.standardize), np.random.default_rng(self.seed)
        y_center, y_scale = scaling.y_center, scaling.y_scale
        weights = np.ones(len(data)) if data.weights is None else data.weights.copy()
        classes = len(data.schema.classes or ())
        objective = NetworkLoss(
            architecture, scaling.apply(data.X), (data.y - y_center) / y_scale, weights, classes
        )
        start = architecture.initial(best_constant(objective.y, classes, weights), random)
        held_out = validation_rows(data, self.validation_fraction, self.patience, random)
        rows = np.flatnonzero(~held_out), np.flatnonzero(held_out)
        solver = self._solver(len(data), len(start))
        decay = (0.25 if classes else data.X.shape[1] ** 0.5) if self.decay is None else self.decay
        with workers(), Progress("Training epochs") as progress:
            run = TrainingRun(objective, *rows, decay, self.tol, self.patience, progress, start)
            if solver == "adam":
                converged = adam(run, self.max_iter, self.step or 0.001, self.batch_size or 200, random)
            else:
                converged = lbfgs(run, self.max_iter)
        if not converged and (self.tol or self.patience):
            warn(
                f"The network was still improving at its limit of {counted(self.max_iter, 'epoch')}. "
                "Raise `max_iter` or `decay`."
            )
        output = architecture.layers(run.kept)[-1]
        output *= y_scale
        output[:, -1] += y_center
        return MultilayerPerceptronFit(
            schema=data.schema,
            hidden=self.hidden,
            activation=self.activation,
            parameters=run.kept,
            center=scaling.center,
            scale=scaling.scale,
            decay=decay,
            solver=solver,
            costs=np.array(run.costs),
            validation_losses=np.array(run.validation_losses),
            converged=converged,
        )

    def _solver(self, rows: int, weights: int) -> Literal["adam", "lbfgs"]:
        if self.solver != "auto":
            return self.solver
        small = rows <= _LBFGS_ROWS and weights <= _LBFGS_WEIGHTS
        return "lbfgs" if small and not (self.step or self.batch_size) else "adam"

    def _check_size(self, architecture: Architecture, rows: int) -> None:
        if (count := sum(architecture.counts)) > _MOST_WEIGHTS:
            raise DiglotError(
                f"This network has {count:,} weights, but the limit is {_MOST_WEIGHTS:,}. Reduce `hidden`."
            )
        if min(self.batch_size or 1, rows) > (most := _MOST_BATCH_CELLS // sum(architecture.sizes)):
            raise DiglotError(f"`batch_size` is {self.batch_size:,}, but this network has room for {most:,}.")
