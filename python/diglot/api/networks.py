"""`perceptron` and `mlp`, and their results."""

from ..models.networks.mlp import Network
from ..models.networks.perceptron import Perceptron
from .fitting import fit_function
from .results import Result


class PerceptronResult(Result):
    """A fitted perceptron.

    Attributes: coef, mistakes (in each epoch) and converged (whether the last epoch had none).

    `plot` takes which: "regions" or "mistakes".
    """


class NetworkResult(Result):
    """A fitted neural network.

    Attributes: layers (each one's biases and weights, in the data's units), n_weights, history (of the
    cost and any validation loss), epochs (the one whose weights were kept), decay, solver and converged.

    `plot` takes which: "predictions" or "cost".
    """


perceptron = fit_function("perceptron", Perceptron, PerceptronResult)
mlp = fit_function("mlp", Network, NetworkResult)
