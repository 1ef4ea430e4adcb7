"""Numbers as text, the way R prints them."""

import math
from collections.abc import Iterable
from contextvars import ContextVar

from ..numeric.arrays import EPSILON

# The user's choice of significant digits for a printout, in place of each number's own.
chosen_digits: ContextVar[int | None] = ContextVar("chosen_digits", default=None)


def _special(value: float) -> str:
    return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One notation for all, showing each to `digits` significant digits; fixed unless that is wider."""
    return _formatted(values, chosen_digits.get() or digits)


def _formatted(values: Iterable[float], digits: int) -> list[str]:
    numbers = [float(value) + 0.0 for value in values]  # adding zero turns -0.0 into 0.0
    finite = list(filter(math.isfinite, numbers)) or [0.0]
    rounded, decimals, scientific_decimals, others = f".{digits - 1}e", 0, 0, 0
    for value in finite:
        mantissa, _, exponent = format(abs(value), rounded).partition("e")
        needed = len(mantissa[2:].rstrip("0"))
        decimals, scientific_decimals = (
            max(decimals, needed - int(exponent)),
            max(scientific_decimals, needed),
        )
        others = max(others, (value < 0) + len("1e") + len(exponent))
    style = f".{decimals}f"
    fixed_width = max(len(format(min(finite), style)), len(format(max(finite), style)))
    if fixed_width > others + scientific_decimals + (scientific_decimals > 0):
        style = f".{scientific_decimals}e"
    return [format(value, style) if math.isfinite(value) else _special(value) for value in numbers]


def format_number(value: float, digits: int = 7) -> str:
    return format_numbers([value], digits)[0]


def format_p_values(values: Iterable[float], digits: int = 3) -> list[str]:
    """Those down to 1e-4 share a notation, smaller ones share another, and rounding noise is a bound."""
    numbers = [float(value) for value in values]
    plain = iter(format_numbers([p for p in numbers if not p < 1e-4], digits))
    small = iter(format_numbers([p for p in numbers if EPSILON <= p < 1e-4], digits))
    bound = f"< {EPSILON:.{max(digits - 3, 0)}e}"
    return [bound if p < EPSILON else next(small) if p < 1e-4 else next(plain) for p in numbers]


def significance_stars(p: float) -> str:
    marks = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
    return next((mark for limit, mark in marks if p <= limit), "").ljust(3)


def number_name(number: float) -> str:
    """A number as R's as.character writes it."""
    if number.is_integer() and abs(number) < 1e5:
        return str(int(number))
    return _formatted([number], 15)[0]
