"""One-layer Transformers, TF(X) = w · ReLU(Σ_h A_hᵀ z_h) (A, §4.1; B, v3 Theorem 5.3)."""

import numpy as np

from attention_claims.contract import Oracle, Weights

from ..arithmetic import procedure
from .feed_forward import learn_feed_forward
from .multi_head import learn_multi_head
from .single_head import learn_single_head


def odd_part(oracle: Oracle) -> Oracle:
    """X ↦ TF(X) − TF(−X), which is the attention model with v_h = A_h·w.

    −X has the same attention weights as X, and ReLU(t) − ReLU(−t) = t.
    """
    return Oracle(lambda X: oracle(X) - oracle(-X), oracle.d, digits=oracle.digits)


@procedure
def learn_transformer(
    oracle: Oracle, *, max_units: int, rng: np.random.Generator | None = None
) -> Weights:
    """Return (W, A, w) that compute the same function, if A·w ≠ 0.

    The probes are Gaussian, since the difference turns a v_i that is 0 into a rounding error.
    """
    W, _ = learn_single_head(odd_part(oracle), gaussian=True, rng=rng)
    A, w = learn_feed_forward(oracle, [W], max_units, rng)
    return W, A, w


@procedure
def learn_multi_head_transformer(
    oracle: Oracle, *, max_heads: int, max_units: int, rng: np.random.Generator | None = None
) -> Weights:
    """Return (W, A, w) that compute the same function, if the W_h differ and no A_h·w is 0."""
    Ws = [W for W, _ in learn_multi_head(odd_part(oracle), max_heads=max_heads, rng=rng)]
    Ws = Ws or [np.full((oracle.d, oracle.d), np.nan)]  # the odd part is 0, and hides every W_h
    A, w = learn_feed_forward(oracle, Ws, max_units, rng)
    return np.array(Ws), A.reshape(len(Ws), oracle.d, -1), w
