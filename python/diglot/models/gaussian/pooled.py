"""The pooled covariance, as the principal components of the standardised columns, so that units cancel."""

import operator
from dataclasses import dataclass

import numpy as np

from ...numeric.arrays import Matrix, Vector
from ...numeric.triangles import tall_qr
from ..data import Source
from .discriminant import Method, class_divisors, varying_columns
from .statistics import ClassMoments, class_moments

_WIDE = 500  # with more columns than this, and fewer rows than columns, no p by p matrix is formed


@dataclass(frozen=True)
class WithinClasses:
    moments: ClassMoments
    sds: Vector  # (p,); 0 for a constant column
    variances: Vector  # (m,), after shrinkage
    directions: Matrix  # (p, m), orthonormal
    covariance: Matrix | None  # (p, p), after shrinkage


def within_classes(source: Source, method: Method, shrinkage: float) -> WithinClasses:
    p = len(source.schema.columns)
    wide = p > _WIDE and source.reduce(len, operator.add) < p
    moments = class_moments(source, "diagonal" if wide else "pooled")
    squares = moments.scatter.sum(axis=0) if wide else moments.scatter.diagonal()
    varying = varying_columns(moments, squares, source.schema)
    divisor, lengths = class_divisors(moments.rows, method).sum(), np.sqrt(squares[varying])

    if wide:
        # The rows span at most n directions, and those hold both the scatter and the gaps between classes.
        blocks = source.reduce(lambda block: [block], operator.add)
        X, y = np.concatenate([block.X for block in blocks]), np.concatenate([block.y for block in blocks])
        centre = X.mean(axis=0)
        basis, rows = tall_qr(((X - centre).compress(varying, axis=1) / lengths).T)
        centred = rows.T - ((moments.means - centre)[:, varying] / lengths @ basis)[y]
        correlation, covariance = centred.T @ centred, None
    else:
        correlation = moments.scatter[np.ix_(varying, varying)] / lengths / lengths[:, None]
        covariance = moments.scatter * np.outer(varying, varying) / divisor
        covariance[~np.eye(p, dtype=bool)] *= 1 - shrinkage

    variances, components = np.linalg.eigh(correlation)
    directions = np.zeros((p, len(variances)))
    directions[varying] = basis @ components if wide else components
    sds = np.sqrt(squares * varying / divisor)
    return WithinClasses(moments, sds, (1 - shrinkage) * variances + shrinkage, directions, covariance)
