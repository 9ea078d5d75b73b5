"""One head from answers that are within τ of the truth (A, v1 Lemma 6.1 and Theorem 6.2)."""

from typing import Any

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from ..arithmetic import like, logit, procedure, sigmoid
from .probes import read_v, read_weights


def clipped_logit(alpha: Any) -> Any:
    """logit(clip(α, c, 1 − c)) with c = σ(−½), for a number or an array."""
    c = sigmoid(like(alpha, -0.5))
    return logit(np.minimum(np.maximum(alpha, c), 1 - c))


@procedure
def learn_noisy(
    oracle: Oracle, *, norm_bound: Real, a: Real | None = None, b: Real | None = None
) -> Head:
    """Return (Ŵ, v̂), from the probes (b·e_i, a·e_j). The theorem assumes B = norm_bound ≥ 2.

    The paper takes a = ½ and b = 1/B. With the two swapped, τ may be B times as large.
    """
    v = read_v(oracle)
    a = like(v, 0.5 if a is None else a)
    b = 1 / like(v, norm_bound) if b is None else like(v, b)
    return clipped_logit(read_small_weights(oracle, v, a, b)) / (a * b), v


def read_small_weights(oracle: Oracle, v: Array, a: Real, b: Real) -> Array:
    """α̂_ij ≈ σ(ab·W_ij). With ab = 1/(2B) every score lies in [−½, ½], where logit is gentle."""
    E = like(v, np.eye(oracle.d))
    return read_weights(oracle, E[:, None] * b, E * a, v)
