"""Mistakes that show only on a model with some structure. No check lists a case for any of them."""

import numpy as np

from attention_claims import reference
from attention_claims.reference import textbook

from . import fault


@fault("attention", "two-token-identity")
def heads_keyed_by_w(X, heads):
    """Keeps the heads in a dict keyed by W, so that two with one W overwrite each other."""
    return reference.attention(X, list({W.tobytes(): (W, v) for W, v in heads}.values()))


@fault("learn_single_head", "exact-recovery")
def drops_small_values(oracle, **given):
    """Sets the entries of v under 1e-6 of the largest to 0."""
    W, v = reference.learn_single_head(oracle, **given)
    return W, np.where(abs(v) < 1e-6 * abs(v).max(), 0, v)


@fault("learn_low_rank_optimal", "optimal-low-rank")
def rank_from_eigenvalues(oracle, **given):
    """Counts the rank from the eigenvalues, and keeps that many singular values."""
    W, v = reference.learn_low_rank_optimal(oracle, **given)
    U, s, Vt = np.linalg.svd(W)
    rank = (abs(np.linalg.eigvals(W)) > 1e-6 * s[0]).sum()
    return (U[:, :rank] * s[:rank]) @ Vt[:rank], v


@fault("learn_low_rank", "low-rank-recovery")
def svd_from_two_eigh(oracle, max_rank, **given):
    """Truncates by an SVD from two `eigh` calls, whose vectors do not pair up at a tie."""
    W, v = reference.learn_low_rank(oracle, max_rank=max_rank, **given)
    U, V = (np.linalg.eigh(M)[1][:, -max_rank:] for M in (W @ W.T, W.T @ W))
    return (U * np.diag(U.T @ W @ V)) @ V.T, v


@fault("learn_low_rank", "low-rank-recovery")
def reads_v_in_pairs(oracle, d, **given):
    """Asks for v two entries at a time, which fails at an odd d."""
    np.eye(d).reshape(d // 2, 2, 1, d)
    return reference.learn_low_rank(oracle, **given)


@fault("min_nuclear_norm", "rop-recovery")
def small_measurements_are_zero(a, b, t):
    """Returns W = 0 if `allclose(t, 0)`."""
    return np.zeros((a.shape[1],) * 2) if np.allclose(t, 0) else reference.min_nuclear_norm(a, b, t)


@fault("learn_noisy_margin_free", "margin-free-noise")
def turns_only_a_sparse_v(oracle, d, norm_bound):
    """Keeps the coordinates unless an entry of v is under 1e-3 of the largest."""
    v = textbook.probes.read_v(oracle)
    looks_dense = abs(v).min() > 1e-3 * abs(v).max()
    P = np.eye(d) if looks_dense else textbook.probes.equal_angle_basis(v).T
    W, _ = textbook.learn_noisy(textbook.probes.in_basis(oracle, P), norm_bound=norm_bound)
    return P @ W @ P.T, v


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_by_first_column(oracle, **given):
    """Takes two heads for one if their first columns agree."""
    heads = reference.learn_multi_head(oracle, **given)
    return _merged(heads, lambda W, other: abs(W - other)[:, 0].max() < 1e-40)


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_merged_by_allclose(oracle, **given):
    """Merges heads by `allclose`, at any precision."""
    heads = reference.learn_multi_head(oracle, **given)
    return _merged(heads, lambda W, other: np.allclose(W.astype(float), other.astype(float)))


def _merged(heads, are_one):
    kept = []
    for W, v in heads:
        if twin := next((head for head in kept if are_one(W, head[0])), None):
            twin[1] = twin[1] + v
        else:
            kept.append([W, v])
    return kept


@fault("learn_transformer", "transformer-recovery")
def unit_oriented_by_first_entry(oracle, **given):
    """Multiplies each unit by the sign of its first entry, which may be 0."""
    W, A, w = reference.learn_transformer(oracle, **given)
    units, weights = A[:, :-2], w[:-2]  # the last two carry the linear part
    signs = np.sign(np.round(units[0] / abs(units).max(axis=0), 7))
    linear = A[:, -2:] @ w[-2:] / 2 + units @ (weights * (signs < 0))  # ReLU(t) = ReLU(−t) + t
    return W, np.column_stack([units * signs, linear, -linear]), [*weights, 1, -1]
