"""A fitted principal component analysis: scores, reconstruction, tables and plots."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ...core.data import Data, require_room
from ...core.fit import Fit
from ...core.objects import public
from ...core.options import checked_options, require_range
from ...messages import DiglotError, counted
from ...numeric.arrays import Matrix, Vector
from ...numeric.matrix import DataMatrix
from ...numeric.sparse import is_sparse
from ...output.figure import Figure
from ...output.report import Report, grid
from ...output.values import Named, NamedMatrix, NamedVector, PerRow, Table
from ...tags import stored
from .plots import biplot, scree_plot

_MOST_PRINTED = 20  # components, and columns


@stored("pca_fit")
@dataclass(frozen=True, kw_only=True)
class PCAFit(Fit):
    """Principal components.

    Attributes: sdev (of each component), rotation (the loadings), explained (each component's share of the
    variance), total_variance, center and scale.
    """

    means: Vector | None  # (p,)
    divisors: Vector | None  # (p,)
    deviations: Vector  # of every component that was computed, which may be more than were kept
    loadings: Matrix  # (p, components)
    total_variance: float

    title = "Principal components"
    exposed = ("sdev", "rotation", "explained", "total_variance", "center", "scale")
    synonyms: ClassVar[dict[str, str]] = {
        "x": "predict(fit)",
        "loadings": "rotation",
        "scores": "predict(fit)",
    }

    def validate(self) -> None:
        p = len(self.schema.columns)
        shapes = {values.shape for values in (self.means, self.divisors) if values is not None}
        kept = self.loadings.shape[1] if self.loadings.ndim == 2 and len(self.loadings) == p else 0
        if shapes - {(p,)} or self.deviations.ndim != 1 or not 1 <= kept <= len(self.deviations):
            raise DiglotError("Its components do not match its columns.")

    @property
    def sdev(self) -> Vector:
        """The standard deviation of each component."""
        return self.deviations

    @property
    def rotation(self) -> NamedMatrix:
        """The loadings, with a column for each component."""
        return Named(self.loadings, self.schema.columns, _names(self.loadings.shape[1]))

    @property
    def explained(self) -> NamedVector:
        """Each component's share of the total variance."""
        return Named(self.deviations**2 / (self.total_variance or np.nan), _names(len(self.deviations)))

    @property
    def center(self) -> NamedVector | None:
        return None if self.means is None else Named(self.means, self.schema.columns)

    @property
    def scale(self) -> NamedVector | None:
        return None if self.divisors is None else Named(self.divisors, self.schema.columns)

    def transform(self, data: Data) -> Named:
        weights = self.loadings if self.divisors is None else self.loadings / self.divisors[:, None]

        def scores(block: Data) -> Matrix:
            X = DataMatrix.of(block.X)
            return (X if self.means is None else X.standardised(self.means, None)).times(weights)

        names = _names(weights.shape[1])
        return Named(self.per_row(data, lambda rows: rows.by_block(scores), len(names)), columns=names)

    def inverse_transform(self, scores: Matrix) -> Matrix:
        X = scores @ self.loadings[:, : scores.shape[1]].T
        return X * (1 if self.divisors is None else self.divisors) + (0 if self.means is None else self.means)

    @public(rows="new", by_row=True)
    def predict(self, data: Data) -> PerRow:
        """The scores of `new`, or of the training rows, with a column for each component."""
        return PerRow(self.transform(data))

    @public(rows="new", by_row=True)
    def reconstruct(self, data: Data, n_components: int | None = None) -> PerRow:
        """The rows as the first `n_components` describe them, in the data's units. By default all kept."""
        require_range("n_components", n_components, at_least=1, at_most=self.loadings.shape[1])
        if is_sparse(data.X):
            require_room(len(data), data.X.shape[1], "Reconstruct fewer rows at a time.")
        scores = self.transform(data).values[:, :n_components]
        return PerRow(Named(self.inverse_transform(scores), columns=self.schema.columns))

    @public(listed=False)
    def flipped(self, directions: Vector) -> Self:
        """Reverse the components whose direction is negative, for R's users, who assign to `rotation`."""
        return replace(self, loadings=np.where(directions < 0, -self.loadings, self.loadings))

    def describe(self) -> Report:
        p, kept = self.loadings.shape
        few = slice(_MOST_PRINTED)
        deviations = Named(self.deviations[few], _names(len(self.deviations))[few])
        loadings = Named(self.loadings[few, few], self.schema.columns[few], _names(kept)[few])
        cut = f" (the first {_MOST_PRINTED})"
        return Report(
            [
                grid(f"Standard deviations{cut * (len(self.deviations) > _MOST_PRINTED)}:", deviations),
                grid(f"Rotation, {p:,} x {kept:,}{cut * (max(p, kept) > _MOST_PRINTED)}:", loadings),
            ]
        )

    def summary(self) -> Report:
        shares = self.explained.values
        table = np.array([self.deviations, shares.round(5), shares.cumsum().round(5)])  # rounded as R's are
        rows, names = (
            ("Standard deviation", "Proportion of Variance", "Cumulative Proportion"),
            _names(len(shares)),
        )
        kept = self.loadings.shape[1]
        title = f"Importance of {'the first ' * (kept < len(shares))}{counted(kept, 'component')}:"
        values = {name: getattr(self, name) for name in ("sdev", "rotation", "center", "scale")}
        printed = grid(title, Named(table[:, :kept], rows, names[:kept]))
        return Report([printed], {"importance": Named(table, rows, names), **values})

    def tidy(self, matrix: Literal["eigenvalues", "loadings"] = "eigenvalues") -> Table:
        """A row for each component, with its share of the variance; or for each of the "loadings"."""
        if matrix == "eigenvalues":
            shares = self.explained.values
            numbers = np.arange(1, len(shares) + 1)
            return Table(
                {"PC": numbers, "std.dev": self.sdev, "percent": shares, "cumulative": shares.cumsum()}
            )
        p, kept = self.loadings.shape
        columns = [name for name in self.schema.columns for _ in range(kept)]
        return Table(
            {"column": columns, "PC": np.tile(np.arange(1, kept + 1), p), "value": self.loadings.ravel()}
        )

    def statistics(self) -> dict[str, Any]:
        kept = self.loadings.shape[1]
        return {"n.components": kept, "explained": self.explained.values[:kept].sum()}

    @public(rows="new", listed=False)
    def augment(self, data: Data, training: bool = False, options: dict[str, Any] | None = None) -> PerRow:
        checked_options(self.predict, options or {})
        scores = self.transform(data)
        names = (f".fitted{name}" for name in scores.columns or ())
        return PerRow(Table(dict(zip(names, scores.values.T, strict=True))))

    @public
    def figure(
        self,
        data: Data | None,
        which: Literal["scree", "biplot"] | None = None,
        components: tuple[int, int] | None = None,
    ) -> Figure:
        """Draw each component's share of the variance; or a "biplot" of two `components`: 1 and 2."""
        if which == "scree" and components is not None:
            raise DiglotError('`components` goes with `which` "biplot".')
        if which != "biplot" and components is None:
            return scree_plot(self.explained.values)
        if data is None:
            raise DiglotError("This fit does not hold its training rows, so pass the data.")
        for number in components or (1, 2):
            require_range("components", number, at_least=1, at_most=self.loadings.shape[1])
        chosen = [number - 1 for number in components or (1, 2)]
        labels = [f"PC{k + 1} ({self.explained.values[k]:.0%})" for k in chosen]
        arrows = Named(self.loadings[:, chosen] * self.deviations[chosen], self.schema.columns)
        return biplot(data, lambda rows: self.transform(rows).values[:, chosen], arrows, labels)


def _names(count: int) -> tuple[str, ...]:
    return tuple(f"PC{number}" for number in range(1, count + 1))
