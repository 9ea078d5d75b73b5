"""One head from the sign of f alone (A, v2 appendix B; the procedure is our reconstruction)."""

import math
from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from ..arithmetic import cast, exp, like, log, procedure, sigmoid, sqrt, unit
from .probes import ask_probes, equal_angle_basis, read_v

SCORE_REACH = 1.5
"""The scores lie in [−1, 1]. The search reaches further, so that none is at its end."""


@procedure
def learn_from_labels(oracle: Oracle, *, norm_bound: Real, margin: Real, eps: Real) -> Head:
    """Return (Ŵ, v̂), within `eps` of W and of v/‖v‖, if every |v_i| ≥ margin·‖v‖."""
    B, mu = cast(oracle, norm_bound), cast(oracle, margin)
    ratio_width, score_width = search_widths(oracle.d, B, eps)
    v = find_direction(oracle, 1 - log(mu), ratio_width)
    basis = equal_angle_basis(v)
    U = basis / sqrt(B)
    T = find_scores(oracle, U, U, score_width)
    return -(basis.T @ T @ basis) * B, v


def search_widths(d: int, B: Real, eps: Real) -> tuple[Real, Real]:
    """How finely to find each log|v_i/v_1|, and each score.

    d² scores make up W/B, and an error δ in v̂ moves a score by up to 10·√d·δ.
    """
    score_width = eps / (2 * B * d)
    return min(eps, score_width / (10 * math.sqrt(d))), score_width


def find_direction(oracle: Oracle, reach: Real, width: Real) -> Array:
    """v/‖v‖. With s_i the sign of v_i, [s_i·e_i − ρ·s_1·e_1] flips its label at ρ = |v_i/v_1|."""
    signs = read_v(oracle)
    E = np.diag(signs)

    def labels_at(log_rho: Array) -> Array:
        return np.asarray(oracle((E[1:] - np.outer(exp(log_rho), E[0]))[:, None]))

    log_ratios = bisect(labels_at, (oracle.d - 1,), reach, width)
    return unit(signs * np.append(1, exp(log_ratios)))


def find_scores(oracle: Oracle, U: Array, Q: Array, width: Real) -> Array:
    """T_ij = −u_iᵀ W q_j, for rows u_i and q_j that all have the same positive product with v.

    The probe (u_i/s, −s·q_j) has the score T_ij for every s > 0, and the label of σ(T_ij) − s².
    So with s² = σ(t), the label flips at t = T_ij.
    """

    def labels_at(t: Array) -> Array:
        s = sqrt(sigmoid(t))[..., None]
        return ask_probes(oracle, U[:, None] / s, -s * Q)

    return bisect(labels_at, (len(U), len(Q)), cast(oracle, SCORE_REACH), width)


def bisect(f: Callable[[Array], Array], shape: tuple[int, ...], reach: Real, width: Real) -> Array:
    """Where each entry of f turns from positive to negative in (−reach, reach), within width/2."""
    middle, half = like(reach, np.zeros(shape)), reach
    while middle.size and 2 * half > width:
        half = half / 2
        middle = middle + half * np.sign(f(middle))
    return middle
