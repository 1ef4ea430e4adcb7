"""R's contrast matrices: a row for each level of a factor, and a column for each coefficient."""

import numpy as np

from ..messages import DiglotError
from ..numeric.arrays import Matrix
from .limits import MAX_ORDERED_LEVELS, check_design_size

CONTRASTS = ("treatment", "sum", "helmert", "poly", "SAS")


def contrast_coding(kind: str, levels: tuple[str, ...], label: str) -> tuple[Matrix | None, tuple[str, ...]]:
    """The matrix, and its column names. Treatment contrasts need none: they only drop the first level."""
    count = len(levels)
    if kind == "treatment":
        return None, levels[1:]
    check_design_size(count, count, label)
    if kind == "poly":
        if count > MAX_ORDERED_LEVELS:
            raise DiglotError(
                f"The ordered factor `{label}` has {count:,} levels, and polynomial contrasts allow "
                f"{MAX_ORDERED_LEVELS}. Use it as a number, or as a factor without order."
            )
        return _polynomials(count), (".L", ".Q", ".C", *(f"^{power}" for power in range(4, count)))[
            : count - 1
        ]
    matrix = np.eye(count, count - 1)
    if kind == "SAS":
        return matrix, levels[:-1]
    if kind == "sum":
        matrix[-1] = -1
    else:
        for level in range(count - 1):
            matrix[level, level:], matrix[level + 1, level] = -1, level + 1
    return matrix, tuple(map(str, range(1, count)))


def _polynomials(count: int) -> Matrix:
    """Orthonormal over equally spaced points. Each is x times the last, made orthogonal to all before it."""
    x = np.arange(count) - (count - 1) / 2
    basis = np.full((count, count), count**-0.5)
    for degree in range(1, count):
        column, earlier = x * basis[:, degree - 1], basis[:, :degree]
        for _ in range(2):  # the second pass removes what rounding left
            column -= earlier @ (column @ earlier)
        basis[:, degree] = column / np.sqrt(column @ column)
    return basis[:, 1:].copy()
