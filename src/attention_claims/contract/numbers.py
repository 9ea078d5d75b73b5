"""Turning what callers hand over into finite real numbers, or saying why that fails."""

from decimal import Decimal
from numbers import Integral, Number
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract.precision import precision as precision
from attention_claims.contract.types import Array, Real

MAX_NUMBERS = 2**27
"""The largest array that is accepted: 1 GiB of float64."""


def as_mpf(values: Any) -> Array:
    """An object array of `mpf`. Floats and integers convert exactly."""
    return np.asarray(np.frompyfunc(mpmath.mp.convert, 1, 1)(values), dtype=object)


def real_array(values: Any, what: str) -> Array:
    """A fresh, finite array: float64 for machine numbers, `mpf` for anything finer."""
    if isinstance(values, mpmath.matrix):
        values = values.tolist()
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} is ragged: its rows differ in length") from error
    if array.size > MAX_NUMBERS:
        raise ValueError(f"{what} holds {array.size:,} numbers; the limit is {MAX_NUMBERS:,}")
    if array.dtype.kind in "biuf":
        array = array.astype(np.float64)
        finite = False not in np.isfinite(array).tobytes()  # quicker than all()
    elif array.dtype.kind == "O":
        array = np.array([_real(x, what) for x in array.flat], dtype=object).reshape(array.shape)
        finite = all(map(mpmath.isfinite, array.flat))
    else:
        found = "complex numbers" if array.dtype.kind == "c" else "text or other data"
        raise ValueError(f"{what} must hold real numbers, not {found}")
    if not finite:
        raise ValueError(f"{what} contains NaN or infinity")
    return array


def _real(value: object, what: str) -> Real:
    if type(value) is mpmath.mpf:
        return value
    if isinstance(value, Number | Decimal) or hasattr(value, "_mpf_"):
        number = mpmath.mp.convert(value)
        if hasattr(number, "_mpf_"):
            return mpmath.mp.make_mpf(number._mpf_)
    found = "None" if value is None else type(value).__name__
    raise ValueError(f"{what} must hold real numbers, not {found}")


def real_number(value: Any, what: str) -> Real:
    """One finite float or `mpf`."""
    if type(value) in (int, float) and abs(value) < 1e300:  # the usual case needs no array
        return float(value)
    array = real_array(value, what)
    if array.ndim:
        raise ValueError(f"{what} must be one number, not an array of shape {array.shape}")
    return array.item()


def positive_number(value: Any, what: str) -> Real:
    """One finite number above 0."""
    number = real_number(value, what)
    if number <= 0:
        raise ValueError(f"{what} must be positive, not {value}")
    return number


def whole_number(value: object, what: str, low: int, high: int) -> int:
    """An integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{what} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)
