"""The probe (u, q) is the query [q + u; q]. It yields the score uᵀWq (A, eq. 1).

    y = q·v + α·(u·v),  where α = σ(uᵀWq) is the attention weight of the first token.

Every function takes one probe or arrays of them, which broadcast. So U[:, None] and Q stand for
the table of all probes (u_i, q_j).
"""

from itertools import starmap

import numpy as np

from attention_claims.contract import Array, Oracle

from ..arithmetic import divide, like, logit, paired_batches, unit


def read_v(oracle: Oracle) -> Array:
    """A single token gets all of the attention, so f([e_i]) = v_i."""
    v: Array = oracle(np.eye(oracle.d)[:, None])
    return v


def probe_query(u: Array, q: Array) -> Array:
    """The two tokens [q + u; q]."""
    X = (q + u)[..., None, :].repeat(2, axis=-2)
    X[..., 1, :] = q
    return X


def ask_probes(oracle: Oracle, u: Array, q: Array) -> Array:
    """The answers y."""
    queries = starmap(probe_query, paired_batches(u, q))
    y = np.concatenate([oracle(X.reshape(-1, 2, oracle.d)) for X in queries])
    return y.reshape(np.broadcast(u, q).shape[:-1])


def attention_weight(y: Array, q_dot_v: Array, u_dot_v: Array) -> Array:
    """α = (y − q·v)/(u·v)."""
    alpha: Array = divide(y - q_dot_v, u_dot_v)
    return alpha


def read_weights(oracle: Oracle, u: Array, q: Array, v: Array) -> Array:
    """Ask the probes, and return their α."""
    return attention_weight(ask_probes(oracle, u, q), q @ v, u @ v)


def read_scores(oracle: Oracle, u: Array, q: Array, v: Array) -> Array:
    """Ask the probes, and return their scores uᵀWq = logit(α)."""
    scores: Array = logit(read_weights(oracle, u, q, v))
    return scores


def equal_angle_basis(v: Array) -> Array:
    """Orthonormal rows b_i, each with b_i·v = ‖v‖/√d, however sparse v is."""
    direction, ones = unit(v), unit(like(v, np.ones(len(v))))
    # Two reflections take v to a multiple of (1, …, 1). Use the one whose normal does not cancel.
    sign = 1 if direction @ ones >= 0 else -1
    normal = direction + sign * ones
    return np.asarray(sign * (np.outer(normal, normal) * (2 / (normal @ normal)) - np.eye(len(v))))


def in_basis(oracle: Oracle, P: Array) -> Oracle:
    """The oracle for tokens that are given by their coordinates in the columns of P."""

    def ask(X: Array) -> Array:
        return np.asarray(oracle(np.tensordot(X, P.T, 1)))  # one product; @ makes one a query

    return Oracle(ask, P.shape[1], digits=oracle.digits, tolerance=oracle.tolerance)
