"""Instances for the functions that are called directly, with their right results."""

import mpmath
import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.contract.numbers import as_mpf
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention

EXTRA_DIGITS = 30
"""The right result is worked out with this many digits more than the implementation has."""


def truth_precision(digits: int | None) -> int:
    return (digits or 16) + EXTRA_DIGITS


def attention_call(
    X: Array, model: Attention, label: str = "", digits: int | None = None
) -> Instance:
    """`attention(X, heads)`, whose right result is the definition's."""
    if digits:
        X, model = as_mpf(X), model if model.W.dtype == object else model.at_precision(digits)
    with mpmath.workdps(truth_precision(digits)):
        expected = model.by_definition(X)
    arguments = {"X": X, "heads": model.heads}
    return Instance(FUNCTIONS["attention"], label, arguments, expected=expected, digits=digits)


def clipped_logit_call(alpha: Real, label: str = "", digits: int | None = None) -> Instance:
    """`clipped_logit(alpha)`, with its right result."""
    alpha = as_mpf(alpha).item() if digits else alpha
    with mpmath.workdps(truth_precision(digits)):
        inside = 0 < alpha < 1
        score = mpmath.log(alpha / (1 - mpmath.mpf(alpha))) if inside else mpmath.sign(alpha - 0.5)
        expected = mpmath.mpf(min(max(score, -0.5), 0.5))
    return Instance(
        FUNCTIONS["clipped_logit"], label, {"alpha": alpha}, expected=expected, digits=digits
    )


def sensing_call(draw: Draw, W: Array, m: int, label: str = "Gaussian measurements") -> Instance:
    """m rank-one measurements of W. Whether W is the program's solution is for the check to say."""
    a, b = draw.normal(2, m, len(W))
    arguments = {"a": a, "b": b, "t": np.einsum("ki,ij,kj->k", a, W, b)}
    return Instance(FUNCTIONS["min_nuclear_norm"], label, arguments, expected=W)
