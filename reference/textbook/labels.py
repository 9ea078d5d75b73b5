"""One head from the sign of f alone (A, v2 appendix B; the procedure is our reconstruction)."""

import math
from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real

from ..arithmetic import cast, exp, log, procedure, sigmoid, sqrt, unit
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

    def ratio_is_above(log_rho: Array) -> Array:
        return np.asarray(oracle((E[1:] - np.outer(exp(log_rho), E[0]))[:, None]) > 0)

    log_ratios = bisect(ratio_is_above, (oracle.d - 1,), reach, width)
    return unit(signs * exp(np.concatenate([[0 * reach], log_ratios])))


def find_scores(oracle: Oracle, U: Array, Q: Array, width: Real) -> Array:
    """T_ij = −u_iᵀ W q_j, for rows u_i and q_j that all have the same positive product with v.

    The probe (u_i/s, −s·q_j) has the score T_ij for every s > 0, and the label of σ(T_ij) − s².
    So with s² = σ(t), the label flips at t = T_ij.
    """

    def score_is_above(t: Array) -> Array:
        s = sqrt(sigmoid(t))[..., None]
        return np.asarray(ask_probes(oracle, U[:, None] / s, -s * Q) > 0)

    return bisect(score_is_above, (len(U), len(Q)), cast(oracle, SCORE_REACH), width)


def bisect(
    is_above: Callable[[Array], Array], shape: tuple[int, ...], reach: Real, width: Real
) -> Array:
    """Find an array of numbers in (−reach, reach) at once, each to within width/2."""
    middle, half = np.full(shape, 0 * reach), reach
    while middle.size and 2 * half > width:
        half = half / 2
        middle = middle + np.where(is_above(middle), half, -half)
    return middle
