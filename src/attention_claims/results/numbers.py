"""The numbers in results, and their shortest form for people."""

import re
from decimal import Decimal, InvalidOperation
from functools import lru_cache

Stored = bool | int | float | str
"""A JSON number, or a decimal string for one that float64 cannot hold, such as "1e-990"."""


@lru_cache(typed=True)  # a check sets every figure against the same worst one and the same bound
def decimal(value: Stored) -> Decimal:
    try:
        number = Decimal(value if isinstance(value, int) else str(value))
    except InvalidOperation:
        raise ValueError(f"{value!r:.60} is not a number") from None
    return number or abs(number)  # the cache cannot tell −0.0 from 0.0


def figure(value: Stored, digits: int = 3) -> str:
    """A number for people to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    number = decimal(value)
    if not number.is_finite() or number == 0 or Decimal("0.001") <= abs(number) < 1000:
        return f"{float(number):.{digits}g}"
    if 1000 <= abs(number) < 100_000 and digits <= 3:
        return f"{float(f'{number:.{digits}g}'):,.0f}"
    mantissa, exponent = f"{number:.{digits - 1}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"


def side_by_side(first: Stored, second: Stored, may_tie: bool = False) -> tuple[str, str]:
    """Two figures, with the fewest digits that show which is larger.

    With `may_tie`, numbers that agree to five digits may be shown as equal.
    """
    pairs = [(figure(first, digits), figure(second, digits)) for digits in range(3, 18)]
    order = decimal(first).compare(decimal(second))
    if isinstance(first, bool) or isinstance(second, bool) or order.is_nan():
        return pairs[0]

    def shown_order(pair: tuple[str, str]) -> Decimal:
        left, right = (Decimal(text.replace(",", "")) for text in pair)
        return left.compare(right)

    faithful = [pair for pair in pairs[: 3 if may_tie else None] if shown_order(pair) == order]
    return next(iter(faithful or [p for p in pairs if shown_order(p) in (0, order)]), pairs[-1])


def cell(value: Stored) -> str:
    """A figure, or a word as it is."""
    is_word = isinstance(value, str) and not re.fullmatch(r"-?\d\.\d+e[-+]\d+", value)
    return str(value) if is_word else figure(value)
