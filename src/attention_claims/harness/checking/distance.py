"""How far a result is from the truth."""

from typing import Any

import mpmath
import numpy as np
from scipy.linalg.blas import dnrm2

from attention_claims.contract import Array, Head, Real

# The names under which errors are bounded, recorded and shown.
ABSOLUTE = "error"
RELATIVE = "relative error"
IN_W = "error in W"
IN_V = "error in v"
MISCOUNT = "heads too many or too few"
FRESH = "error on fresh inputs"


def ten_to(exponent: float) -> Real:
    """A bound that may be far below what float64 can hold."""
    return mpmath.mpf(10) ** exponent


def norm(x: Any) -> Real:
    """The Euclidean or Frobenius norm, safe from overflow."""
    x = np.asarray(x).ravel()
    if x.dtype == object:
        return mpmath.sqrt(mpmath.fsum(x, squared=True))
    return float(dnrm2(abs(x) if x.dtype.kind == "c" else x)) if x.size else 0.0


def relative_error(found: Array, true: Array) -> Real:
    """‖found − true‖/‖true‖, or the absolute error where the truth is 0."""
    return norm(found - true) / (norm(true) or 1)


def head_error(found: Head, true: Head) -> Real:
    """The worse of the relative errors in W and in v."""
    return max(relative_error(found[0], true[0]), relative_error(found[1], true[1]))


def assignment(costs: list[list[Real]]) -> list[int]:
    """For each row, its column in the cheapest one-to-one matching."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    # Logarithms keep errors apart that float64 would round to 0.
    logarithms = [[float(max(mpmath.log(min(cost, 1e9)), -1e6)) for cost in row] for row in costs]
    return list(linear_sum_assignment(logarithms)[1]) if costs else []
