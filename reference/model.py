"""The model of `textbook.model`, for any array-like input, which is checked."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from attention_claims.contract import Array, PrecisionLost, Real
from attention_claims.contract.numbers import as_mpf, real_array, real_number
from attention_claims.contract.precision import current_precision

from . import textbook


def attention(X: Any, heads: Iterable[tuple[Any, Any]]) -> Real:
    """F(X) for one (N, d) sequence. `mpf` input is worked at mpmath's current precision."""
    with current_precision(), np.errstate(over="ignore", invalid="ignore"):
        X = real_array(X, "X")
        if X.ndim != 2 or X.size == 0:
            raise ValueError(f"X must have shape (N, d) with N, d ≥ 1, not {X.shape}")
        pairs = [checked_head(head, X.shape[1]) for head in heads]
        if any(part.dtype == object for pair in pairs for part in pair):
            X = as_mpf(X)
        total = textbook.attention(X, pairs)
    try:
        return real_number(total, "F(X)")
    except ValueError as error:
        raise PrecisionLost("the scores or the values overflow float64") from error


def checked_head(head: tuple[Any, Any], d: int) -> tuple[Array, Array]:
    if len(head) != 2:
        raise ValueError("heads must be a list of (W, v) pairs")
    W, v = real_array(head[0], "W"), real_array(head[1], "v")
    if W.shape != (d, d) or v.shape != (d,):
        raise ValueError(
            f"heads must be a list of (W, v) pairs of shapes ({d}, {d}) and ({d},) to fit X, "
            f"not {W.shape} and {v.shape}"
        )
    return W, v
