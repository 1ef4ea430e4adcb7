"""Numbers as text, the way R prints them."""

import math
from collections.abc import Iterable

from ..numeric.arrays import EPSILON


def _special(value: float) -> str:
    return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def _needed(value: float, digits: int) -> tuple[int, int]:
    """The significant digits that `value` needs, up to `digits`, and its power of ten."""
    mantissa, power = f"{abs(value):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(power)


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One notation for all, showing each to `digits` significant digits; fixed unless that is wider."""
    numbers = [float(value) + 0.0 for value in values]  # adding zero turns -0.0 into 0.0
    finite = [value for value in numbers if math.isfinite(value)] or [0.0]
    needs = [_needed(value, digits) for value in finite]
    fixed = f".{max(max(count - power - 1 for count, power in needs), 0)}f"
    scientific = f".{max(count for count, _ in needs) - 1}e"
    style = min(fixed, scientific, key=lambda style: max(len(format(value, style)) for value in finite))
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
