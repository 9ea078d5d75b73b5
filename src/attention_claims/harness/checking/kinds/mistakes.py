"""Mistakes that several kinds of result can show."""

import math
from collections.abc import Iterator

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.checking.distance import relative_error
from attention_claims.harness.instances.instance import Instance

PLAINLY_WRONG = 1e-3
"""A larger relative error is a matter of logic, and a smaller one of digits."""


def in_array(name: str, found: Array, true: Array, tolerance: float) -> Iterator[str]:
    """A transposition, a sign or a constant factor. The first axis counts the heads."""
    d = true.shape[-1]
    if np.count_nonzero(true) < 2:  # any wrong number is a multiple of the right one
        if true.any() and relative_error(-found, true) < tolerance:
            yield f"{name} has the wrong sign"
        return
    is_square = found.shape[1:] == (d, d)
    candidates = {"": found} | ({"transposed": found.mT} if is_square else {})
    for form, values in candidates.items():
        factor = float((values * true).sum() / (true * true).sum())
        if not factor or not relative_error(values / factor, true) < tolerance:
            continue
        parts = ["is transposed: token i scores x_iᵀ W x_N, so W = KᵀQ"] if form else []
        if abs(factor + 1) < tolerance:
            parts.insert(0, "has the wrong sign")
        elif abs(factor - 1) > max(tolerance, PLAINLY_WRONG):
            parts.insert(
                0, f"is off by the constant factor {factor:.6g}{_named(factor, d, tolerance)}"
            )
        if parts:
            yield f"{name} {' and '.join(parts)}"


def _named(factor: float, d: int, tolerance: float) -> str:
    for name, power in (("√d", 0.5), ("1/√d", -0.5)):
        if math.isclose(abs(factor), d**power, rel_tol=tolerance):
            return f", which is {'−' * (factor < 0)}{name} (the model has no 1/√d)"
    return ""


def miscount(instance: Instance, returned: int, true: int) -> str:
    told = f"it returned {returned} heads, but the model has {true}"
    if returned != instance.arguments.get("max_heads"):
        return told
    return f"{told}: max_heads is only a bound; merge heads of equal W and drop those with v = 0"
