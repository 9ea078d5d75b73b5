"""This project's own short procedures. None of them is in the papers."""

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from ..arithmetic import from_bases, like, procedure, random_rotation, solve, unit
from .noisy import clipped_logit, learn_noisy
from .probes import ask_probes, attention_weight, equal_angle_basis, in_basis, read_scores, read_v


@procedure
def learn_noisy_margin_free(oracle: Oracle, *, norm_bound: Real) -> Head:
    """Theorem 6.2 for a sparse v, from 2d + d² queries: the margin depends on the basis."""
    v = read_v(oracle)
    P = equal_angle_basis(v).T
    W, _ = learn_noisy(in_basis(oracle, P), norm_bound=norm_bound)
    return P @ W @ P.T, v


@procedure
def learn_noisy_sharp(oracle: Oracle, *, norm_bound: Real) -> Head:
    """Theorem 6.2 with no margin and with B in place of B², from d + 1 + d² queries."""
    v = read_v(oracle)
    B = like(v, norm_bound)
    U, alpha = read_leaning_weights(oracle, v, B)
    return solve(U, clipped_logit(alpha)) * B, v


def read_leaning_weights(oracle: Oracle, v: Array, B: Real) -> tuple[Array, Array]:
    """Rows u_i that lean towards v, and α̂_ij ≈ σ(u_iᵀ W e_j/B).

    With n = v̂/‖v̂‖ and s_i the sign of v̂_i, u_i = (s_i·e_i + n)/4. So u_i·v is about ‖v‖/4 or
    more. The query [n] measures it within τ/2, where n·v̂ could be off by √d·τ.
    """
    n, s, E = unit(v), np.where(v < 0, -1, 1), like(v, np.eye(oracle.d))
    U, U_dot_v = (np.diag(s) + n) / 4, (s * v + oracle(n[None])) / 4
    return U, attention_weight(ask_probes(oracle, U[:, None], E / B), v / B, U_dot_v[:, None])


@procedure
def learn_low_rank_optimal(
    oracle: Oracle, *, max_rank: int, rng: np.random.Generator | None = None
) -> Head:
    """A head of rank ≤ r from d + r(2d − r) queries: one for each free parameter."""
    v, d, r = read_v(oracle), oracle.d, min(max_rank, oracle.d)
    U, Q = equal_angle_basis(v), like(v, random_rotation(d, np.random.default_rng(rng)))

    # Q is random, so r columns of T = U·W·Qᵀ span the rest, and r rows tell each combination.
    T = read_scores(oracle, U[:, None], Q[:r], v)
    if r < d:
        span, rows, _ = eliminate(T, r)
        T = np.hstack([T, span @ solve(span[rows], read_scores(oracle, U[rows, None], Q[r:], v))])
    return from_bases(U, T, Q), v


def eliminate(C: Array, r: int) -> tuple[Array, Array, Real]:
    """r steps of Gaussian elimination with complete pivoting, which works in any number type.

    It returns vectors that span C, the rows at which they are well conditioned, and the largest
    entry left. The vectors' entries are at most 1 even where the rank is below r: such a one is
    made of rounding error, and gets a coefficient of that size.
    """
    span, rows = np.zeros_like(C[:, :r]), list[int]()
    for k in range(r):
        sizes = abs(C)
        sizes[rows] = -np.inf
        i, j = divmod(int(sizes.argmax()), C.shape[1])
        span[:, k] = C[:, j] / C[i, j] if C[i, j] else np.arange(len(C)) == i
        C = C - np.outer(span[:, k], C[i])
        rows.append(i)
    return span, np.array(rows, dtype=int), abs(C).max()
