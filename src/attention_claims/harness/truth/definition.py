"""The model, exactly as the papers define it, for any kind of number.

The symbolic proofs run this code on SymPy symbols. The claim two-token-identity ties the oracles
to it. It has no guard against overflow, so evaluate it in mpmath.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mpmath

from attention_claims.contract import Array

Exp = Callable[[Any], Any]


def scores(X: Array, W: Array) -> Any:
    """x_iᵀ W x_N for each token x_i."""
    return X @ (W @ X[-1])


def average(scores: Sequence[Any], values: Sequence[Any], exp: Exp = mpmath.exp) -> Any:
    """Σ_i softmax(scores)_i · values_i."""
    weights = [exp(score) for score in scores]
    total = sum(weights)
    return sum(value * (weight / total) for weight, value in zip(weights, values, strict=True))


def attention(X: Array, heads: Iterable[tuple[Array, Array]], exp: Exp = mpmath.exp) -> Any:
    """F(X) = Σ_h softmax(X W_h x_N) · (X v_h). With a matrix for v_h, the result is a vector."""
    return sum(average(scores(X, W), list(X @ v), exp) for W, v in heads)


def transformer(
    X: Array,
    heads: Iterable[tuple[Array, Array]],
    w: Array,
    exp: Exp = mpmath.exp,
    relu: Callable[[Any], Any] = lambda t: max(t, 0),
) -> Any:
    """TF(X) = w · ReLU(Σ_h A_hᵀ z_h), for heads (W_h, A_h)."""
    return sum(w_k * relu(t) for w_k, t in zip(w, attention(X, heads, exp), strict=True))
