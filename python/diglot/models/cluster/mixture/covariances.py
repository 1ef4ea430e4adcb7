"""The 14 covariance models of Celeux and Govaert (1995), and the M step of each.

A component's covariance is its volume, times its shape (a diagonal matrix of determinant 1), turned to its
orientation. A model's three letters say whether each of those is Equal, Varies, or is the Identity. Five
models have no closed form. They take one cycle of conditional maximisation (Meng and Rubin, 1993) in each
step, which never lowers the likelihood.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from ....numeric.arrays import EPSILON, Array, Matrix, Vector

Covariance = Literal[
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV", "E", "V"
]
NAMES: tuple[str, ...] = get_args(Covariance)[:14]
_FIRST_CYCLES = 10  # with no earlier step to go on from


class Estimate(NamedTuple):
    """Covariances, with what the next cycle goes on from."""

    matrices: Array  # (k, p, p), or (k, p, 1) for their diagonals
    volumes: Vector | None = None  # up to a common factor
    axes: Matrix | None = None  # the common orientation


def simplest(name: str, k: int, p: int) -> str:
    """Name the first model that is the same as this one, given `k` components and `p` columns."""
    name = name[0] + "II" if p == 1 else name
    return name.replace("V", "E") if k == 1 else name


def is_diagonal(name: str) -> bool:
    return name[2] == "I"


def in_words(name: str) -> str:
    if len(name) == 1:
        return {"E": "equal variances", "V": "varying variances"}[name]
    form = "spherical" if name[1] == "I" else "diagonal" if is_diagonal(name) else "ellipsoidal"
    parts = zip(name, ("volume", "shape", "orientation"), strict=True)
    return ", ".join(
        [form, *(f"{'equal' if n == 'E' else 'varying'} {part}" for n, part in parts if n != "I")]
    )


def parameter_count(name: str, k: int, p: int) -> int:
    """Count a mixture's free parameters: its proportions, means and covariances."""
    copies = ({"I": 0, "E": 1, "V": k}[letter] for letter in simplest(name, k, p))
    sizes = (1, p - 1, p * (p - 1) // 2)
    return k - 1 + k * p + sum(count * size for count, size in zip(copies, sizes, strict=True))


def estimate(name: str, weights: Vector, scatters: Array, last: Estimate | None) -> Estimate:
    """Maximise the expected likelihood, given each component's weight and scatter about its mean.

    Singular scatters give NaN, singular covariances or LinAlgError.
    """
    iterative = name in ("VEI", "VEE", "VEV", "EVE", "VVE")
    found = last or Estimate(scatters, np.ones(len(weights)))
    with np.errstate(all="ignore"):
        for _ in range(_FIRST_CYCLES if iterative and last is None else 1):
            found = _cycle(name, weights, scatters, found)
    return found


def _cycle(name: str, weights: Vector, scatters: Array, last: Estimate) -> Estimate:
    p, each = scatters.shape[1], weights[:, None, None]
    if is_diagonal(name):
        variances, volumes = _along_axes(name, weights, scatters[:, :, 0], last.volumes)
        return Estimate(variances[:, :, None], volumes)
    if name == "VVV":
        return Estimate(scatters / each)
    if name == "EEE":
        return Estimate(scatters.sum(axis=0) / np.full(each.shape, weights.sum()))
    if name == "EVV":
        sizes = np.exp(np.linalg.slogdet(scatters)[1] / p)
        return Estimate(scatters * (sizes.sum() / weights.sum() / sizes)[:, None, None])
    if name == "VEE":
        assert last.volumes is not None
        common = (scatters / last.volumes[:, None, None]).sum(axis=0) / weights.sum()
        volumes = scatters.reshape(len(weights), -1) @ np.linalg.inv(common).ravel() / (p * weights)
        return Estimate(volumes[:, None, None] * common, volumes)
    if name[2] == "V":
        squares, axes = np.linalg.eigh(scatters)
    else:
        squares, axes = _common_axes(name, weights, scatters, last.axes)
    rounding = p * EPSILON * squares.max(axis=1, keepdims=True)  # which would hide a collapse
    squares = np.where(squares < rounding, 0, squares)
    variances, volumes = _along_axes(name, weights, squares, last.volumes)
    return Estimate((axes * variances[:, None, :]) @ axes.swapaxes(-1, -2), volumes, axes)


def _along_axes(
    name: str, weights: Vector, squares: Matrix, volumes: Vector | None
) -> tuple[Matrix, Vector | None]:
    """Estimate each component's variance along each of its axes, from its sum of squares along it."""
    p, total = squares.shape[1], weights.sum()
    match name[:2]:
        case "EI":
            return np.full(squares.shape, squares.sum() / (p * total)), None
        case "VI":
            return (squares.sum(axis=1) / (p * weights))[:, None].repeat(p, axis=1), None
        case "EE":
            return (squares.sum(axis=0) / total)[None].repeat(len(weights), axis=0), None
        case "VE":
            assert volumes is not None
            shape = 1 / volumes @ squares / total
            volumes = squares @ (1 / shape) / (p * weights)
            return volumes[:, None] * shape, volumes
        case "EV":
            sizes = np.exp(np.log(squares).sum(axis=1) / p)
            return squares * (sizes.sum() / total / sizes)[:, None], None
    return squares / weights[:, None], None


def _common_axes(name: str, weights: Vector, scatters: Array, axes: Matrix | None) -> tuple[Matrix, Matrix]:
    """Improve the orientation that all components share. Gives their sums of squares along it too."""
    from .rotations import rotate_pairs

    axes = np.linalg.eigh(scatters.sum(axis=0))[1] if axes is None else axes.copy()
    turned = axes.T @ scatters @ axes
    squares = turned.diagonal(axis1=1, axis2=2)  # a view, which follows the rotations
    rotate_pairs(turned, _along_axes(name, weights, squares.copy(), None)[0], axes)
    return squares, axes
