"""Rows drawn by cluster, on a plane through their columns."""

from dataclasses import dataclass

import numpy as np

from ...core.data import Data
from ...core.features import unquoted
from ...core.regions import class_points, random_rows, sample_note
from ...messages import DiglotError, listed
from ...numeric.arrays import Indices, Matrix, Vector
from ...numeric.decompositions import axis_signs
from ...numeric.matrix import DataMatrix
from ...numeric.sparse import as_dense
from ...output.figure import BLACK, Layer, Panel, Points
from ...output.values import Classes

_MOST_COLUMNS = 200  # from which the plane is found


@dataclass(frozen=True)
class View:
    """A linear map of the columns to a plane, and a sample of rows to draw on it."""

    shown: Data
    rows: Indices  # their positions in the data
    origin: Vector  # (p,)
    axes: Matrix  # (p, 2). A covariance S is seen as axes.T @ S @ axes.
    names: tuple[str, str]
    note: str  # lines for the title, if rows or columns are left out

    def project(self, X: Matrix) -> tuple[Vector, Vector]:
        x, y = (X @ self.axes - self.origin @ self.axes).T
        return x, y


def view_of(data: Data, features: tuple[str, ...] | None = None) -> View:
    """Choose the plane of the named columns, or of the only ones, or of the first principal components."""
    rows, columns = random_rows(len(data)), data.schema.columns
    shown, p = data.take(rows), len(columns)
    note = sample_note(len(rows), len(data))
    if features is not None and not (1 <= len(set(features)) == len(features) <= 2):
        raise DiglotError(f"`features` must name one column or two different ones, not {listed(features)}.")
    axes = np.zeros((p, 2))
    if features is not None or p <= 2:
        names = columns if features is None else tuple(map(unquoted, features))
        axes[[data.schema.position(name) for name in names], range(len(names))] = 1
        return View(shown, rows, np.zeros(p), axes, (names[0], names[1] if len(names) > 1 else ""), note)
    origin, spread = DataMatrix.of(shown.X).mean_and_sd()
    kept = np.sort(np.argsort(-spread, kind="stable")[:_MOST_COLUMNS])
    note += f"\nThe {len(kept)} most varied of {p:,} columns" * (len(kept) < p)
    _, lengths, found = np.linalg.svd(as_dense(shown.X[:, kept]) - origin[kept], full_matrices=False)
    axes[kept, : len(found[:2])] = found[:2].T * axis_signs(found[:2].T)
    shares = np.append((lengths / (np.linalg.norm(lengths) or 1)) ** 2, 0)
    return View(shown, rows, origin, axes, (f"PC1 ({shares[0]:.0%})", f"PC2 ({shares[1]:.0%})"), note)


def cluster_panel(view: View, clusters: Indices, title: str, *extra: Layer) -> Panel:
    """Draw the view's rows, with cluster c in colour c - 1 and noise in grey, and `extra` on top."""
    names = tuple(str(number + 1) for number in range(clusters.max(initial=0)))
    schema = view.shown.schema.with_target(classes=Classes(names, names, "plain"))
    x, y = view.project(view.shown.X)
    if not view.names[1]:  # spread out, or they would hide each other
        y = np.random.default_rng(0).uniform(-0.35, 0.35, len(x))
    points = class_points(x, y, Data(schema, view.shown.X, clusters - 1))
    return Panel([*points, *extra], *view.names, title + view.note, y_names=None if view.names[1] else ())


def centre_marks(view: View, centres: Matrix) -> list[Layer]:
    """Mark centres in black, on white so that they stand out among many rows."""
    x, y = view.project(centres)
    return [Points(x, y, size=2.8, colour="#ffffff"), Points(x, y, size=2, colour=BLACK)]
