"""How far a result is from the truth."""

from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Array, Head, Real
from attention_claims.contract.numbers import as_mpf, precision
from attention_claims.harness.functions import FUNCTIONS
from attention_claims.harness.instance import Instance

RELATIVE = "relative error"
IN_W = "error in W"
IN_V = "error in v"


def ten_to(exponent: float) -> Real:
    """A bound that may be far below what float64 can hold."""
    return mpmath.mpf(10) ** exponent


def norm(x: Any) -> Real:
    """The Euclidean or Frobenius norm, safe from overflow."""
    x = np.asarray(x).ravel()
    if x.dtype == object:
        return mpmath.sqrt(mpmath.fsum(x, squared=True))
    return float(np.hypot.reduce(abs(x), initial=0.0))


def relative_error(found: Array, true: Array) -> Real:
    """‖found − true‖/‖true‖, or the absolute error where the truth is 0."""
    return norm(found - true) / (norm(true) or 1)


def head_error(found: Head, true: Head) -> Real:
    """The worse of the relative errors in W and in v."""
    return max(relative_error(found[0], true[0]), relative_error(found[1], true[1]))


def errors(instance: Instance, result: Any) -> dict[str, Real]:
    """Every measure of a well-formed result's error, by name."""
    with precision(instance.digits and instance.digits + 10):
        return _MEASURES[FUNCTIONS[instance.function].returns](instance, result)


def _number(instance: Instance, result: Real) -> dict[str, Real]:
    error = abs(result - instance.expected)
    if instance.function != "attention":
        return {"error": error}
    # F is a sum that may cancel, so rounding is relative to its terms.
    X, heads = abs(as_mpf(instance.arguments["X"])), instance.arguments["heads"]
    return {RELATIVE: error / (sum((X @ abs(v)).max() for _, v in heads) or 1)}


def _matrix(instance: Instance, result: Array) -> dict[str, Real]:
    return {RELATIVE: relative_error(result, instance.expected)}


def _head(instance: Instance, result: Head) -> dict[str, Real]:
    assert instance.model is not None
    (true,) = instance.model.heads
    return {
        RELATIVE: head_error(result, true),
        IN_W: norm(result[0] - true[0]),
        IN_V: norm(result[1] - true[1]),
    }


_MEASURES = {"number": _number, "matrix": _matrix, "head": _head}
