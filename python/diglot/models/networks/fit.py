"""A fitted multilayer perceptron."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from ...core.data import Data
from ...core.fit import SupervisedFit
from ...core.schema import Schema
from ...messages import DiglotError, counted
from ...numeric.arrays import Matrix, Vector
from ...numeric.special import softmax
from ...numeric.threads import parallel, serial_blas
from ...output.figure import GREY, Figure, Layer, Line, Panel, Rule
from ...output.numbers import format_number
from ...output.report import Report, facts, grid
from ...output.values import Named, Table
from ...tags import stored
from .layers import Activation, Architecture


def architecture_for(schema: Schema, hidden: tuple[int, ...], activation: Activation) -> Architecture:
    """Size the layers for these columns. Two classes need one output: the log odds of the second."""
    classes = len(schema.classes or ())
    return Architecture((len(schema.columns), *hidden, classes if classes > 2 else 1), activation)


@stored("mlp_fit")
@dataclass(frozen=True, kw_only=True)
class MultilayerPerceptronFit(SupervisedFit):
    """A fitted neural network.

    Attributes: layers (each one's biases and weights, in the data's units), n_weights, history (of the
    cost and any validation loss), epochs (the one whose weights were kept), decay, solver and converged.
    """

    hidden: tuple[int, ...]
    activation: Activation
    parameters: Vector  # as Architecture.layers reads them: for standardised columns, to the response's units
    center: Vector  # (p,)
    scale: Vector  # (p,)
    decay: float
    solver: Literal["adam", "lbfgs"]
    costs: Vector  # by epoch
    validation_losses: Vector  # by epoch; empty without early stopping
    converged: bool

    title = "Neural network"
    exposed = ("layers", "n_weights", "history", "epochs", "decay", "solver", "converged")
    synonyms: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("wts", "n", "nunits", "nconn", "conn", "nsunits", "coefnames", "lev"), "layers"),
        "value": "history", "convergence": "converged", "fitted.values": "fitted(fit)",
        "residuals": "residuals(fit)", "call": "getCall(fit)", "terms": "terms(fit)",
        **dict.fromkeys(("entropy", "softmax", "censored", "xlevels", "contrasts", "na.action"), ""),
    }  # fmt: skip

    def validate(self) -> None:
        width = (len(self.schema.columns),)
        if not (
            min(self.architecture.sizes) > 0
            and self.parameters.shape == (self.n_weights,)
            and self.center.shape == self.scale.shape == width
            and self.costs.shape == (self.costs.size or 1,)
            and self.validation_losses.shape in ((0,), self.costs.shape)
        ):
            raise DiglotError("Its weights do not match its layers and columns.")

    @cached_property
    def architecture(self) -> Architecture:
        return architecture_for(self.schema, self.hidden, self.activation)

    @property
    def n_weights(self) -> int:
        """The number of weights and biases."""
        return sum(self.architecture.counts)

    @property
    def epochs(self) -> int:
        """The epoch whose weights were kept."""
        return int(self.validation_losses.argmin()) + 1 if self.validation_losses.size else len(self.costs)

    @property
    def history(self) -> Table:
        """The cost, and any validation loss, by epoch."""
        validation = {"validation": self.validation_losses} if self.validation_losses.size else {}
        return Table({"epoch": np.arange(1, len(self.costs) + 1), "cost": self.costs, **validation})

    @property
    def layers(self) -> dict[str, Named]:
        """Biases and weights in the data's units, with a row for each input and a column for each unit."""
        classes, layers, inputs = self.schema.classes, {}, self.schema.columns
        for number, layer in enumerate(self.architecture.layers(self.parameters), 1):
            weights, biases = layer[:, :-1], layer[:, -1]
            if number == 1:
                weights = weights / self.scale
                biases = biases - weights @ self.center
            if number <= len(self.hidden):
                name, units = f"hidden{number}", tuple(f"h{number}.{i + 1}" for i in range(len(layer)))
            else:
                name, units = "output", classes.names[-len(layer) :] if classes else (self.schema.response,)
            layers[name] = Named(np.vstack([biases, weights.T]), ("(Bias)", *inputs), units)
            inputs = units
        return layers

    def _scores(self, data: Data) -> Matrix:
        """Compute the last layer's outputs, (outputs, rows)."""
        from . import backpropagation  # noqa: F401 (loads the BLAS whose threads are about to be limited)

        parameters = np.require(self.parameters, np.float64, ["C", "A", "W"])

        def of_rows(rows: slice) -> Matrix:
            X = np.subtract(data.X[rows], self.center, order="C")
            X /= self.scale
            return self.architecture.scores(parameters, X)

        with serial_blas:
            return np.hstack(parallel(of_rows, self.architecture.tasks(len(data))))

    def regress(self, data: Data) -> Vector:
        return self._scores(data)[0]

    def decisions(self, data: Data) -> Matrix:
        """Compute log probabilities, up to a constant for each row."""
        scores = self._scores(data)
        return (scores if len(scores) > 1 else np.vstack([-scores, scores]) / 2).T

    def probabilities(self, data: Data) -> Matrix:
        return softmax(self.decisions(data))

    def step_count(self) -> int:
        return len(self.costs)

    def statistics(self) -> dict[str, Any]:
        return {"n.weights": self.n_weights, "epochs": self.epochs}

    def describe(self) -> Report:
        shape = "-".join(map(str, self.architecture.sizes))
        method = "Adam" if self.solver == "adam" else "L-BFGS"
        ending = "" if self.converged else ", stopped by `max_iter`"
        lines: dict[str, float | str] = {
            "layers": f"{shape}, with {counted(self.n_weights, 'weight')}"
            + f" and {self.activation} units" * bool(self.hidden),
            "training": f"{counted(len(self.costs), 'epoch')} of {method}{ending}",
            "decay": float(self.decay),
            "cost": float(self.costs[self.epochs - 1]),
        }
        if self.validation_losses.size:
            lines["validation_loss"] = (
                f"{format_number(self.validation_losses.min(), 4)} at epoch {self.epochs:,}, the one kept"
            )
        return Report([facts(**lines)])

    def summary(self) -> Report:
        layers = self.layers
        table = Table(
            {
                "units": np.array(self.architecture.sizes[1:]),
                "weights": np.array(self.architecture.counts),
                "largest": np.array([np.abs(layer.values[1:]).max() for layer in layers.values()]),
            },
            list(layers),
        )
        values = {name: getattr(self, name) for name in self.exposed}
        return Report([*self.describe().blocks, grid("Layers:", table)], values)

    def figure(
        self,
        data: Data,
        features: tuple[str, ...] | None = None,
        which: Literal["predictions", "cost"] = "predictions",
    ) -> Figure:
        """The predictions over `features`, or with `which` "cost", the cost by epoch."""
        if which == "predictions":
            return super().figure(data, features)
        epochs = np.arange(1.0, len(self.costs) + 1)
        layers: list[Layer] = [Line(epochs, self.costs, label="training cost")]
        if self.validation_losses.size:
            layers.append(Line(epochs, self.validation_losses, colour=1, label="validation loss"))
            layers.append(Rule("x", self.epochs, colour=GREY, label="epoch kept"))
        return Figure([Panel(layers, "Epoch", "Cost", log_y=True)])
