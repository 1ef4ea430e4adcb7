"""`lm`, and its result."""

from typing import Any

from ..models.linear.model import Linear
from .fitting import fit_function
from .results import Result


class CoefficientResult(Result):
    def vcov(self) -> Any:
        """The covariance matrix of the coefficients."""
        return self._call("vcov")

    def confint(self, level: float = 0.95) -> Any:
        """A confidence interval for each coefficient."""
        return self._call("confint", level=level)


class LinearResult(CoefficientResult):
    """A fitted linear model.

    Attributes: coef, sigma, r_squared, adj_r_squared, deviance, log_lik, aic, bic, nobs, rank,
    df_residual, and for an iterative solver history (of the cost), iterations and converged.

    `predict` also takes interval ("confidence" or "prediction"), level, se_fit, and the new rows' weights.
    `residuals` takes type: "response", "working", "pearson", "deviance", "standardized" or "studentized".
    `plot` takes which: any of "residuals", "qq", "scale", "leverage" and "cost"; or features, a column to
    draw the fitted line along.
    A method with `data` uses the training rows unless it is given others.
    """

    def leverage(self, data: Any = None) -> Any:
        """The diagonal of the hat matrix: R's `hatvalues`."""
        return self._call("leverage", data)

    def cooks_distance(self, data: Any = None) -> Any:
        """How far the fit moves when each row is left out."""
        return self._call("cooks_distance", data)

    def anova(self, *others: Result, **options: Any) -> Any:
        """Test each term after those before it; or, given nested fits, each fit against the one before."""
        fits = tuple(other._trained.fit if isinstance(other, Result) else other for other in others)
        return self._call("anova", others=fits, **options)


lm = fit_function("lm", Linear, LinearResult)
