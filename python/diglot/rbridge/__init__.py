"""Data frames and fits, between Python and an R embedded by rpy2."""

from .crossing import as_diglot, from_r, to_r

__all__ = ["as_diglot", "from_r", "to_r"]
