"""Which kernel a machine uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ...numeric.arrays import Matrix, Vector
from ...output.numbers import format_number

if TYPE_CHECKING:
    from .spaces import Space

KernelName = Literal["linear", "polynomial", "radial", "sigmoid", "precomputed"]
MOST_DEGREE = 63
PARAMETERS = {"polynomial": ("degree", "gamma", "coef0"), "radial": ("gamma",), "sigmoid": ("gamma", "coef0")}


@dataclass(frozen=True)
class SvmKernel:
    form: KernelName | Callable[..., Any]
    gamma: float
    degree: int
    coef0: float

    @property
    def name(self) -> str:
        return self.form if isinstance(self.form, str) else "function"

    def space(self, X: Matrix, origin: Vector | None = None) -> "Space":
        """Scaled rows as this kernel sees them. Spaces that meet must share an `origin` near their rows."""
        from .spaces import BuiltIn, Custom, Stored

        if not isinstance(self.form, str):
            return Custom(self.form, X)
        if self.form == "precomputed":
            return Stored.of(X)
        origin = X.mean(axis=0) if origin is None else origin
        return BuiltIn.of(X, self.form, self.gamma, self.degree, self.coef0, origin)

    def __str__(self) -> str:
        used = [f"{name} {format_number(getattr(self, name), 4)}" for name in PARAMETERS.get(self.name, ())]
        return ", ".join([self.name, *used])
