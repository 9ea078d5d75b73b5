"""The model: F(X) = Σ_h softmax(X W_h x_N) · (X v_h)."""

from collections.abc import Iterable

from attention_claims.contract import Array, Head, Real

from ..arithmetic import exp


def attention(X: Array, heads: Iterable[Head]) -> Real:
    """F(X), for an (N, d) array of tokens."""
    return sum((pooled(X, W) @ v for W, v in heads), 0 * X[0, 0])


def pooled(X: Array, W: Array) -> Array:
    """z = Xᵀ softmax(X W x_N): the tokens, averaged by their weights. X may be a batch."""
    scores = X @ (W @ X[..., -1, :, None])
    weights = exp(scores - scores.max(axis=-2, keepdims=True))  # so that exp cannot overflow
    z: Array = (weights.mT @ X)[..., 0, :] / weights.sum(axis=-2)
    return z
