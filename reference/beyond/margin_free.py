"""Paper A's recovery under noise, without its margin: ‖v‖ ≥ ν is enough, so v may be sparse."""

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.contract.numbers import positive_number

from ..arithmetic import cast, norm, solve, working_precision
from ..noisy import (
    clipped_logit,
    learn_noisy,
    require_at_least,
    require_quiet,
    require_small_scores,
)
from ..probes import read_values
from ..textbook.beyond import read_leaning_weights
from ..textbook.probes import equal_angle_basis, in_basis


def learn_noisy_margin_free(
    oracle: Oracle,
    *,
    norm_bound: Real,
    min_norm: Real,
    eps_w: Real,
    eps_v: Real,
    d: int | None = None,
    rng: np.random.Generator | None = None,
) -> Head:
    """Return (Ŵ, v̂) within `eps_w` and `eps_v`, from 2d + d² queries in the unit ball.

    Assumes ‖W‖_F ≤ norm_bound and min_norm ≤ ‖v‖ ≤ 1. It refuses as `learn_noisy` does.
    """
    with working_precision(oracle, d) as d:
        nu = positive_number(min_norm, "min_norm")
        v = _read_long_values(oracle, nu)

        # In this basis every entry of v̂ is ‖v̂‖/√d, so those of v are above ν/(2√d).
        P = equal_angle_basis(v).T
        targets = {"norm_bound": norm_bound, "eps_w": eps_w, "eps_v": eps_v}
        W, _ = learn_noisy(in_basis(oracle, P), margin=nu / (2 * d**0.5), **targets)
        return P @ W @ P.T, v


def learn_noisy_sharp(
    oracle: Oracle,
    *,
    norm_bound: Real,
    min_norm: Real,
    eps_w: Real,
    eps_v: Real,
    d: int | None = None,
    rng: np.random.Generator | None = None,
) -> Head:
    """As `learn_noisy_margin_free`, from d + 1 + d² queries, with B in place of B² in τ."""
    with working_precision(oracle, d) as d:
        B = cast(oracle, max(2, positive_number(norm_bound, "norm_bound")))
        nu = positive_number(min_norm, "min_norm")
        eps_w, eps_v = positive_number(eps_w, "eps_w"), positive_number(eps_v, "eps_v")
        # The first term keeps each u_i·v above ν/5. For eps_w < 1 the last one implies it.
        allowed = min(nu / (15 * d**0.5), eps_v / d**0.5, nu * eps_w / (400 * d) / B)
        tau = require_quiet(oracle, allowed, norm_bound)

        v = _read_long_values(oracle, nu)
        U, alpha = read_leaning_weights(oracle, v, B)
        require_small_scores(alpha, 10 * tau / nu, norm_bound)
        return solve(U, clipped_logit(alpha)) * B, v


def _read_long_values(oracle: Oracle, nu: Real) -> Array:
    v = read_values(oracle)
    require_at_least("‖v‖", norm(v), oracle.tolerance * oracle.d**0.5, "min_norm", nu)
    return v
