"""What `glm` and `multinom` fits share: the statistics of a maximised likelihood."""

import math
from abc import abstractmethod
from dataclasses import dataclass

from ...numeric.arrays import Vector
from ..base import Fit
from ..linear.fit import Descent
from ..options import require_range


@dataclass(frozen=True, kw_only=True)
class LikelihoodFit(Fit):
    deviance: float
    null_deviance: float
    log_lik: float  # NaN for a quasi family
    nobs: int  # rows with a weight above zero
    descent: Descent
    separated: tuple[str, ...]  # the coefficients with no finite estimate

    @property
    @abstractmethod
    def parameters(self) -> int:
        """What AIC and BIC count."""

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def estimates_dispersion(self) -> bool:
        return False

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_lik

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * self.parameters - 2 * self.log_lik

    @property
    def history(self) -> Vector:
        return self.descent.history

    @property
    def converged(self) -> bool:
        return self.descent.converged


def critical_z(level: float) -> float:
    from scipy.special import ndtri

    require_range("level", level, above=0, below=1)
    return -float(ndtri((1 - level) / 2))
