"""Exact recovery of one head from d + d² queries (A, Theorem 4.1)."""

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from .arithmetic import cast, norm, working_precision
from .probes import in_groups, read_scores, read_values
from .scaling import checked_bound, probe_lengths, relative_noise, require_tight_bound


def learn_single_head(
    oracle: Oracle,
    *,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> Head:
    """Return (W, v). The probes are fixed, so `rng` is not used.

    `norm_bound` ≥ ‖W‖_F scales the probes. Without it, float64 reads entries up to about 8.
    No query is left to check that the function is one head: `verify_head` does that.

    Raises:
        NotIdentifiable: v = 0.
        PrecisionLost: a score saturates the sigmoid, or `norm_bound` is far too loose.
    """
    with working_precision(oracle, d) as d:
        bound = checked_bound(norm_bound)
        v = read_values(oracle)
        noise, W = relative_noise(oracle, v), read_matrix(oracle, v, bound)
        require_tight_bound(bound, norm(W), noise, gain=4 * d)
        return W, v


def read_matrix(oracle: Oracle, v: Array, bound: float | None) -> Array:
    """W, from d² probes."""
    d, (a, b) = oracle.d, probe_lengths(oracle, bound, reach=2)

    # The paper adds e_p to e_i only where v_i = 0. Adding it everywhere, with p the largest
    # entry and signs that agree with v, keeps every u·v ≥ |v_p|, so a tiny v_i costs nothing.
    p = abs(v).argmax()
    signs = np.where(v < 0, -1.0, 1.0)
    U = np.diag(signs)
    U[:, p] = signs[p]
    U, Q = cast(oracle, U) * a, cast(oracle, np.eye(d)) * b

    # Column j of T is U·W·e_j. Undo U by subtracting row p from the others.
    T = np.concatenate([read_scores(oracle, U, q[:, None], v) for q in in_groups(Q)]).T / (a * b)
    T[:p] -= T[p]
    T[p + 1 :] -= T[p]
    return np.asarray(signs[:, None] * T)
