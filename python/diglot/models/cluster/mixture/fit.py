"""A fitted Gaussian mixture: posteriors, densities, draws, tables and plots."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ....core.data import Data
from ....core.likelihood import FittedByEM
from ....core.objects import public
from ....core.options import require_range
from ....core.seeds import chosen_seed
from ....messages import DiglotError, counted
from ....numeric.arrays import Array, Indices, Matrix, Vector
from ....numeric.special import softmax
from ....output.arrays import Seeded
from ....output.figure import Figure
from ....output.report import Report, grid
from ....output.values import Named, NamedMatrix, NamedVector, PerRow, Table
from ....tags import stored
from ..fit import MOST_PRINTED, Clustering
from ..plots import view_of
from .covariances import NAMES, in_words, parameter_count
from .plots import bic_panel, components_panel


@stored("mixture_fit")
@dataclass(frozen=True, kw_only=True)
class MixtureFit(FittedByEM, Clustering):
    """A mixture of Gaussians.

    Attributes: k, covariance (the model's name), proportions, means, covariances, cluster (of each row),
    log_lik, parameters, aic, bic, bic_table (of every model tried), history, iterations and converged.
    """

    covariance: str
    shares: Vector  # (k,)
    mu: Matrix  # (k, p)
    sigma: Array  # (k, p, p), or (k, p, 1) for their diagonals
    tried_k: tuple[int, ...]
    tried_covariances: tuple[str, ...]
    bics: Matrix  # NaN where a model collapsed

    title = "Gaussian mixture"
    exposed = (
        "k", "covariance", "proportions", "means", "covariances", "cluster", "log_lik", "parameters", "aic",
        "bic", "bic_table", "history", "iterations", "converged",
    )  # fmt: skip
    synonyms: ClassVar[dict[str, str]] = {
        "G": "k", "modelName": "covariance", "classification": "cluster", "loglik": "log_lik",
        "df": "parameters", "BIC": "bic_table", "centers": "means", "pro": "proportions",
        "z": 'predict(fit, type = "prob")', "density": 'predict(fit, type = "density")',
        "uncertainty": "augment(fit)", "icl": "",
    }  # fmt: skip

    def validate(self) -> None:
        k, p = self.shares.size, len(self.schema.columns)
        if not (
            self.covariance in (NAMES if p > 1 else ("E", "V"))
            and (self.shares.shape, self.mu.shape) == ((k,), (k, p))
            and self.sigma.shape in ((k, p, p), (k, p, 1))
            and self.bics.shape == (len(self.tried_k), len(self.tried_covariances))
            and self.mu.size
            and (self.shares > 0).all()
        ):
            raise DiglotError("Its components do not match its columns.")
        self.validate_history()
        super().validate()

    @property
    def k(self) -> int:
        return len(self.shares)

    @property
    def parameters(self) -> int:
        return parameter_count(self.covariance, *self.mu.shape)

    @property
    def proportions(self) -> NamedVector:
        return Named(self.shares, self.cluster_names)

    @property
    def means(self) -> NamedMatrix:
        """The means, with a row for each component."""
        return Named(self.mu, self.cluster_names, self.schema.columns)

    @property
    def covariances(self) -> dict[int, NamedMatrix]:
        """Each component's covariance matrix, by its number."""
        columns = self.schema.columns
        return {c + 1: Named(self.matrix(c), columns, columns) for c in range(self.k)}

    def matrix(self, component: int) -> Matrix:
        own = self.sigma[component]
        return np.diag(own[:, 0]) if own.shape[1] == 1 else own

    @property
    def bic_table(self) -> NamedMatrix:
        """The BIC of each k (rows) and covariance model. Lower is better. Missing where it collapsed."""
        return Named(self.bics, tuple(map(str, self.tried_k)), self.tried_covariances)

    def _log_joint(self, data: Data) -> Matrix:
        """Give the log of each component's proportion times its density, (n, k)."""
        from ....numeric.gaussians import SingularError
        from .steps import weighted_gaussians

        try:
            logs = weighted_gaussians(self.shares, self.mu, self.sigma).log_densities(data.X).T
        except SingularError:
            raise DiglotError("This mixture is damaged: a covariance is singular.") from None
        if not np.isfinite(logs.max(axis=1)).all():
            raise DiglotError("Some values are too far from every component to square. Check their units.")
        return logs

    def assign(self, data: Data) -> Indices:
        return data.by_block(lambda block: self._log_joint(block).argmax(axis=1))

    def posteriors(self, data: Data) -> Matrix:
        return self.per_row(data, lambda rows: rows.by_block(lambda b: softmax(self._log_joint(b))), self.k)

    def log_density(self, data: Data) -> Vector:
        def of_block(block: Data) -> Vector:
            return np.logaddexp.reduce(self._log_joint(block), axis=1)

        return self.per_row(data, lambda rows: rows.by_block(of_block))

    def predict(
        self, data: Data, type: Literal["class", "response", "prob", "density", "log_density"] | None = None
    ) -> PerRow:
        """The most probable component of each row of `new`, or of the training data.

        type: "class", the default; "prob", each component's posterior; or the "density" or "log_density".
        """
        if type == "prob":
            return PerRow(Named(self.posteriors(data), columns=self.cluster_names))
        if type in ("density", "log_density"):
            logs = self.log_density(data)
            return PerRow(np.exp(logs) if type == "density" else logs)
        return super().predict(data)

    def augment(self, data: Data, training: bool = False, options: dict[str, Any] | None = None) -> PerRow:
        table = super().augment(data, training, options).value
        assert isinstance(table, Table)
        return PerRow(Table(table.columns | {".uncertainty": 1 - self.posteriors(data).max(axis=1)}))

    @public
    def sample(self, n: int, seed: int | None = None) -> Seeded:
        """A table of `n` draws, with the `component` of each. The seed is among its attributes."""
        columns = self.schema.columns
        require_range("n", n, at_least=0, at_most=2**31 // len(columns))
        random = np.random.default_rng(seed := chosen_seed(seed))
        components = random.choice(self.k, n, p=self.shares / self.shares.sum())
        X = random.standard_normal((n, len(columns)))
        for c, sigma in enumerate(self.sigma):
            Z = X[rows := components == c]
            spread = Z * np.sqrt(sigma.T) if sigma.shape[1] == 1 else Z @ np.linalg.cholesky(sigma).T
            X[rows] = self.mu[c] + spread
        table = dict(zip(columns, X.T, strict=True))
        return Seeded(Table({**table, "." * ("component" in table) + "component": components + 1}), seed)

    def describe(self) -> Report:
        few = slice(MOST_PRINTED)
        cut = f" (the first {MOST_PRINTED} columns)" * (self.mu.shape[1] > MOST_PRINTED)
        chosen = f"\nChosen by BIC among {self.bics.size:,} models" * (self.bics.size > 1)
        if collapsed := int(np.isnan(self.bics).sum()):
            chosen += f", of which {collapsed:,} collapsed"
        return Report(
            [
                f"{counted(self.k, 'component')}, {self.covariance}: {in_words(self.covariance)}{chosen}",
                grid("Proportions:", self.proportions),
                grid(f"Means{cut}:", Named(self.mu[:, few], self.cluster_names, self.schema.columns[few])),
                self.likelihood_text(),
            ]
        )

    def summary(self) -> Report:
        blocks, few = list(self.describe().blocks), slice(MOST_PRINTED)
        columns = self.schema.columns[few]
        for c in range(1 if "V" not in self.covariance else self.k):
            title = f"Covariance of component {c + 1}:" if "V" in self.covariance else "Covariance:"
            blocks.append(grid(title, Named(self.matrix(c)[few, few], columns, columns)))
        if self.bics.size > 1:
            models, best = self.tidy("models").columns, np.argsort(self.bics.ravel(), kind="stable")[:3]
            leaders = Table({name: np.asarray(column)[best] for name, column in models.items()})
            blocks.append(grid("The best models:", leaders, digits=7))
        values = {name: getattr(self, name) for name in ("k", "covariance", "proportions", "means")}
        return Report(blocks, values | self.likelihood_values())

    def tidy(self, matrix: Literal["components", "models"] = "components") -> Table:
        """A row for each component, with its proportion and means; or for each of the "models" tried."""
        if matrix == "models":
            ks, names = self.tried_k, self.tried_covariances
            return Table(
                {"k": np.repeat(ks, len(names)), "covariance": names * len(ks), "BIC": self.bics.ravel()}
            )
        means = {f"mean.{name}": own for name, own in zip(self.schema.columns, self.mu.T, strict=True)}
        return Table({"component": np.arange(1, self.k + 1), "proportion": self.shares, **means})

    def statistics(self) -> dict[str, Any]:
        return {"model": self.covariance, "G": self.k} | super().statistics()

    def figure(
        self,
        data: Data | None,
        features: tuple[str, ...] | None = None,
        which: Literal["clusters", "bic"] = "clusters",
    ) -> Figure:
        """Draw the "clusters" with their 95% ellipses, along two `features` or else the first two principal
        components; or along one feature, with their densities. Or draw the "bic" of every model tried.
        """
        if which == "bic":
            if features is not None:
                raise DiglotError('`features` goes with `which` "clusters".')
            return Figure([bic_panel(self.tried_k, self.tried_covariances, self.bics)])
        if data is None:
            raise DiglotError("This fit does not hold its training rows, so pass the data.")
        view = view_of(data, features)
        covariances = [view.axes.T @ self.matrix(c) @ view.axes for c in range(self.k)]
        clusters, title = self.clusters_of(view.shown).codes, f"{self.title}, {self.covariance}"
        return Figure([components_panel(view, clusters, title, self.shares, self.mu, covariances)])
