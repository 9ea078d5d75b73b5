"""Recovery from answers that are only within τ of the truth (A, v1 Lemma 6.1 and Theorem 6.2)."""

from typing import Any

import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable, Oracle, PrecisionLost, Real
from attention_claims.contract.numbers import positive_number, real_array
from attention_claims.contract.precision import current_precision

from . import textbook
from .arithmetic import cast, like, rounding_unit, short, sigmoid, working_precision
from .probes import read_values
from .textbook.noisy import read_small_weights

ROUNDING_SLACK = 1 + 1e-9
"""Callers work out τ and μ in float64, so a hypothesis met with equality may miss by rounding."""


def clipped_logit(alpha: Any) -> Any:
    """logit(clip(α, c, 1 − c)) with c = σ(−½), for a number or an array."""
    with current_precision():
        return textbook.clipped_logit(real_array(alpha, "alpha"))


def learn_noisy(
    oracle: Oracle,
    *,
    norm_bound: Real,
    margin: Real,
    eps_w: Real,
    eps_v: Real,
    d: int | None = None,
    rng: np.random.Generator | None = None,
) -> Head:
    """Return (Ŵ, v̂) with ‖Ŵ − W‖_F ≤ eps_w and ‖v̂ − v‖ ≤ eps_v, from tokens in the unit ball.

    Assumes ‖W‖_F ≤ norm_bound, ‖v‖ ≤ 1 and every |v_i| ≥ margin. `rng` is not used.

    Raises:
        PrecisionLost: the oracle's tolerance is above the theorem's τ.
        NotIdentifiable: the answers contradict `margin` or `norm_bound`.
    """
    with working_precision(oracle, d) as d:
        B = cast(oracle, max(2, positive_number(norm_bound, "norm_bound")))
        mu = positive_number(margin, "margin")
        eps_w, eps_v = positive_number(eps_w, "eps_w"), positive_number(eps_v, "eps_v")
        allowed = min(mu / 2, eps_v / d**0.5, mu * eps_w / (80 * d) / B / B)
        tau = require_quiet(oracle, allowed, norm_bound)

        v, a, b = read_values(oracle), 0.5, 1 / B
        require_at_least("an |v_i|", abs(v).min(), tau, "margin", margin)
        alpha = read_small_weights(oracle, v, a, b)
        require_small_scores(alpha, (3 * B + 2) * tau / mu, norm_bound)
        return clipped_logit(alpha) / (a * b), v


def require_quiet(oracle: Oracle, allowed: Real, norm_bound: Real) -> Real:
    """Return τ, which includes rounding, if the theorem allows that much."""
    tau = max(oracle.tolerance, 4 * rounding_unit(oracle))
    if tau > allowed * ROUNDING_SLACK:
        raise PrecisionLost(
            f"the answers are good to {short(tau)}, but these targets need {short(allowed)} "
            f"at norm_bound = {short(norm_bound)}"
        )
    return tau


def require_at_least(what: str, reading: Real, error: Real, keyword: str, least: Real) -> None:
    """A reading, which is within `error` of the truth, must not contradict a lower bound."""
    if (reading + error) * ROUNDING_SLACK < least:
        raise NotIdentifiable(
            f"{what} reads {short(least - reading)} below {keyword} = {least}, which is more than "
            "the oracle's tolerance explains"
        )


def require_small_scores(alpha: Array, error: Real, norm_bound: Real) -> None:
    """The proof bounds the `error` in α. Anything well beyond it, the clip would silently hide."""
    edge = sigmoid(like(alpha, 0.5)) + 2 * error
    if not (abs(alpha - 0.5) <= edge - 0.5).all():
        raise NotIdentifiable(f"an entry of W is larger than norm_bound = {norm_bound}")
