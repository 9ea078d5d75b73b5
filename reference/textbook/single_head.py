"""One head from d + d² exact answers (A, Theorem 4.1), and heads in orthogonal subspaces (§7)."""

from collections.abc import Iterable

import numpy as np

from attention_claims.contract import Array, Head, Oracle

from ..arithmetic import like, procedure, solve
from .probes import in_basis, read_scores, read_v


@procedure
def learn_single_head(
    oracle: Oracle, *, gaussian: bool = False, rng: np.random.Generator | None = None
) -> Head:
    """Return (W, v), if v ≠ 0. The paper offers coordinate probes or `gaussian` ones."""
    v = read_v(oracle)
    U = gaussian_probes(v, rng) if gaussian else coordinate_probes(v)
    E = like(v, np.eye(oracle.d))
    T = read_scores(oracle, U[:, None], E, v)  # T_ij = u_iᵀ W e_j, so T = U·W
    return solve(U, T), v


def coordinate_probes(v: Array) -> Array:
    """Independent rows with u_i·v ≠ 0: u_i = e_i, or e_i + e_p where v_i = 0, for a v_p ≠ 0."""
    U, p = np.eye(len(v)), abs(v).argmax()
    U[v == 0, p] = 1
    return like(v, U)


def gaussian_probes(v: Array, rng: np.random.Generator | None) -> Array:
    """Rows that are independent, and have u_i·v ≠ 0, with probability 1."""
    return like(v, np.random.default_rng(rng).standard_normal((len(v), len(v))))


@procedure
def learn_orthogonal_heads(
    oracle: Oracle, *, bases: Iterable[Array], rng: np.random.Generator | None = None
) -> list[Head]:
    """Return one head for each basis P, whose orthonormal columns span that head's subspace.

    A token in one subspace has the value 0 for every other head, which silences them. The probes
    are Gaussian, since a change of basis turns a v_i that is 0 into a rounding error.
    """
    heads = []
    for P in bases:
        W, v = learn_single_head(in_basis(oracle, P), gaussian=True, rng=rng)
        heads.append((P @ W @ P.T, P @ v))
    return heads
