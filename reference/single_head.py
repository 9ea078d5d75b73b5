"""Exact recovery of one head from d + d² queries (A, Theorem 4.1)."""

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from .arithmetic import cast, working_precision
from .probes import checked_bound, probe_lengths, read_scores, read_values


def learn_single_head(
    oracle: Oracle,
    *,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> Head:
    """Return (W, v). The probes are fixed, so `rng` is not used.

    `norm_bound` ≥ ‖W‖_F scales the probes. Without it, float64 reads entries up to about 8.

    Raises:
        NotIdentifiable: v = 0.
        PrecisionLost: a score saturates the sigmoid.
    """
    with working_precision(oracle, d):
        bound = checked_bound(norm_bound)
        v = read_values(oracle)
        return read_matrix(oracle, v, bound), v


def read_matrix(oracle: Oracle, v: Array, bound: float | None) -> Array:
    """W, from d² probes."""
    d, (a, b) = oracle.d, probe_lengths(oracle, bound, reach=2)

    # The paper adds e_p to e_i only where v_i = 0. Adding it everywhere, with p the largest
    # entry and signs that agree with v, keeps every u·v ≥ |v_p|, so a tiny v_i costs nothing.
    p = int(np.argmax(abs(v)))
    signs = np.where(v < 0, -1.0, 1.0)
    U = np.diag(signs)
    U[:, p] = signs[p]
    U, Q = cast(oracle, U) * a, cast(oracle, np.eye(d)) * b

    # Column j of T is U·W·e_j. Undo U by subtracting row p from the others.
    T = np.stack([read_scores(oracle, U, q, v) for q in Q], axis=1) / (a * b)
    T[np.arange(d) != p] -= T[p]
    return np.asarray(signs[:, None] * T)
