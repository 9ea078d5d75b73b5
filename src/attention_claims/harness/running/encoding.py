"""Numbers and arrays in JSON. An `mpf` is a decimal string; a float64 is a JSON number."""

import decimal
from collections.abc import Mapping
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Real

MAX_EXPONENT = 100_000
"""Reading a number takes time and memory in proportion to its exponent and its length."""


def encode(value: Any, digits: int | None = None) -> Any:
    """`value` for `json.dumps`. An `mpf` is rounded to `digits`, or else written out exactly."""
    if isinstance(value, Mapping):
        return {key: encode(item, digits) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype != object else encode(value.tolist(), digits)
    if isinstance(value, list | tuple):
        return [encode(item, digits) for item in value]
    if isinstance(value, mpmath.mpf):
        sign, mantissa, exponent, bits = value._mpf_
        exact = decimal.Context(prec=bits + abs(exponent) + 1)
        number = exact.multiply((-1) ** sign * int(mantissa), exact.power(2, exponent))
        return str(decimal.Context(prec=digits).plus(number) if digits else number)
    return value


def decode(value: Any) -> Any:
    """Nested lists with each decimal string as an `mpf` that keeps all of its digits."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        return {name: decode(item) for name, item in value.items()}
    return _number(value) if isinstance(value, str) else value


def _number(text: str) -> Real:
    try:
        number = decimal.Decimal(text)
    except decimal.InvalidOperation:
        raise ValueError(f"{text[:40]!r} is not a decimal number") from None
    if not number.is_finite():
        return mpmath.nan
    if max(abs(number.adjusted()), len(text)) > MAX_EXPONENT:
        raise ValueError(f"{text[:40]!r} has an exponent or a length above {MAX_EXPONENT:,}")
    bits = max(mpmath.mp.prec, 4 * len(text)) + 64
    return mpmath.mp.make_mpf(mpmath.libmp.from_rational(*number.as_integer_ratio(), bits, "n"))
