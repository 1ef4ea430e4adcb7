"""Principal component analysis: its options, and the three routes to its components."""

from dataclasses import dataclass
from operator import add
from typing import ClassVar

import numpy as np

from ...core.data import Data, Source, require_room
from ...core.model import Model
from ...core.options import require_range
from ...core.schema import Schema
from ...core.validation import refuse_factors
from ...messages import DiglotError, counted, listed
from ...numeric.arrays import EPSILON, Matrix, Vector
from ...numeric.decompositions import axis_signs, principal_axes
from ...numeric.lanczos import leading_eigenpairs
from ...numeric.matrix import DataMatrix
from ...numeric.sparse import is_sparse
from ...numeric.threads import serial_blas, workers
from ...tags import stored
from .fit import PCAFit

# Cross-products square the ratio of the largest standard deviation to the smallest. Below this share of the
# largest, that would cost over six digits.
_REFINE_BELOW = 1e-3
_LARGE = 500  # rows and columns, past which a few components are found by iteration
_MOST_FOR_NARROW = 20  # components; for more, wide blocks pay
_FEW = "Ask for `n_components` of at most a tenth of the rows and of the columns."
_CHUNK_CELLS = 1 << 16  # stays in a core's own cache between two products


@stored("pca")
@dataclass(frozen=True, kw_only=True)
class PCA(Model):
    """Principal component analysis, with the answers of R's `prcomp`.

    Each component's largest loading is positive.

    n_components: How many components to keep. By default all. When there are over 500 rows and 500
        columns, and this is at most a tenth of each, no others are computed.
    center: Whether to subtract each column's mean.
    scale: Whether to divide each column by its standard deviation, or uncentred, by its root mean square.
    """

    n_components: int | None = None
    center: bool = True
    scale: bool = False

    takes_sparse = True
    estimator = "PCA"
    synonyms: ClassVar[dict[str, str]] = {
        "rank.": "n_components", "k": "n_components", "n": "n_components", "scale.": "scale", "cor": "scale",
        "tol": "n_components", "retx": "", "whiten": "", "svd_solver": "",
    }  # fmt: skip

    def check(self) -> None:
        require_range("n_components", self.n_components, at_least=1)

    @property
    def out_of_core(self) -> bool:
        return True

    def solve(self, data: Source) -> PCAFit:
        refuse_factors(data.schema, "PCA", None)
        with serial_blas, np.errstate(over="ignore", invalid="ignore"):  # LAPACK rounds by its threads
            if isinstance(data, Data) and (len(data) <= data.X.shape[1] or self._wants_few(*data.X.shape)):
                return self._by_rows(data)
            return self._by_cross_products(data)

    def _wants_few(self, rows: int, columns: int) -> bool:
        side = min(rows, columns)
        return self.n_components is not None and side > _LARGE and 10 * self.n_components <= side

    def _by_cross_products(self, data: Source) -> PCAFit:
        """Decompose the covariance in one pass, and if that loses the small components, refine in another."""
        if isinstance(data, Data) and is_sparse(data.X):
            require_room(data.X.shape[1], data.X.shape[1], _FEW)
        found = data.reduce(lambda block: DataMatrix.of(block.X).moments(), add)
        centre = found.mean * self.center
        offset = found.mean - centre
        products = found.scatter + found.rows * np.outer(offset, offset)
        spread = self._spread(data.schema, found.rows, centre, products.diagonal())
        products /= np.outer(spread, spread)
        squares, axes = principal_axes(products)
        lengths = np.sqrt(np.maximum(squares, 0))
        if lengths[-1] < _REFINE_BELOW * lengths[0]:
            lengths, axes = _refined(data, centre, spread, lengths, axes)
        return self._fit(data.schema, found.rows, centre, spread, lengths, axes, products.trace())

    def _by_rows(self, data: Data) -> PCAFit:
        """Decompose the standardised rows: a few components by Lanczos's method, and all by the SVD."""
        X, rows = DataMatrix.of(data.X), len(data)
        Z, centre = X.centred() if self.center else (X, np.zeros(X.shape[1]))
        squares = Z.column_squares()
        spread = self._spread(data.schema, rows, centre, squares)
        Z = Z.standardised(np.zeros(len(spread)), spread, Z.layout) if self.scale else Z
        found = _leading(Z, self.n_components or 0) if self._wants_few(*Z.shape) else None
        if found is None:
            if is_sparse(data.X):  # the loadings of all the components are as large as the dense matrix
                require_room(*Z.shape, _FEW)
            axes, lengths, _ = np.linalg.svd(Z.dense().T, full_matrices=False)
            found = lengths, axes
        return self._fit(data.schema, rows, centre, spread, *found, float((squares / spread**2).sum()))

    def _spread(self, schema: Schema, rows: int, centre: Vector, squares: Vector) -> Vector:
        """Check the data, given each column's sum of squares about `centre`, and choose the divisors."""
        if (self.n_components or 1) > min(rows, len(centre)):
            raise DiglotError(
                f"`n_components` is {self.n_components:,}, but {counted(rows, 'row')} of "
                f"{counted(len(centre), 'column')} have at most {min(rows, len(centre)):,}."
            )
        if not np.isfinite(squares.sum()) or 0 < squares.max() < 1e-280:
            raise DiglotError("The values are too large or too small to square. Change their units.")
        spread = np.sqrt(squares / max(rows - 1, 1))
        if not self.scale:
            return np.ones(len(centre))
        if (constant := np.flatnonzero(spread <= EPSILON * np.abs(centre))).size:
            raise DiglotError(
                f"A constant column cannot be scaled: {listed(schema.columns[j] for j in constant)}. "
                "Leave it out, or turn `scale` off."
            )
        return spread

    def _fit(
        self,
        schema: Schema,
        rows: int,
        centre: Vector,
        spread: Vector,
        lengths: Vector,
        axes: Matrix,
        total: float,
    ) -> PCAFit:
        """`lengths` are the singular values of the standardised rows, and `total` the sum of all squares."""
        available, divisor = min(rows, len(centre)), max(rows - 1, 1)
        axes = axes[:, : self.n_components or available]
        shown = self.n_components if self._wants_few(rows, len(centre)) else available
        return PCAFit(
            schema=schema,
            means=centre if self.center else None,
            divisors=spread if self.scale else None,
            deviations=lengths[:shown] / np.sqrt(divisor),
            loadings=axes * axis_signs(axes) + 0.0,
            total_variance=float(total / divisor),
        )


def _refined(
    data: Source, centre: Vector, spread: Vector, lengths: Vector, axes: Matrix
) -> tuple[Vector, Matrix]:
    """Correct a rough decomposition to the accuracy of an SVD of the rows.

    Whitened by the rough components, the rows have cross-products near the identity, which lose no digits.
    """
    floor = np.maximum(lengths, 1e-7 * lengths[0])  # below this the rough lengths are only rounding
    whitening = axes / spread[:, None] / floor

    def products(block: Data) -> Matrix:
        pieces = (DataMatrix.of(rows.X) for rows in block.pieces(_CHUNK_CELLS, len(centre), least=512))
        return sum(Z.T @ Z for Z in (X.standardised(centre, None).times(whitening) for X in pieces))  # type: ignore[return-value]

    squares, turn = np.linalg.eigh(data.reduce(products, add))
    _, lengths, correction = np.linalg.svd(np.sqrt(np.maximum(squares, 0))[:, None] * turn.T * floor)
    return lengths, axes @ correction.T


def _leading(Z: DataMatrix, count: int) -> tuple[Vector, Matrix] | None:
    """Find the largest singular values of Z and their axes. None if the last are too small to trust."""
    tall, narrow = Z.layout == "rows", Z.cheap_width if count <= _MOST_FOR_NARROW else 0
    with workers():
        squares, vectors = leading_eigenpairs(
            Z.gram_times if tall else Z.row_gram_times, Z.shape[tall], count, narrow
        )
    if not squares[-1] > _REFINE_BELOW**2 * squares[0]:
        return None
    lengths = np.sqrt(squares)
    return lengths, vectors if tall else Z.transpose_times(vectors) / lengths
