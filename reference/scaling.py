"""`norm_bound`: it scales the probes, and one that is far too large shrinks W into the noise."""

import math

from attention_claims.contract import Array, Oracle, PrecisionLost, Real
from attention_claims.contract.numbers import positive_number

from .arithmetic import cast, rounding_unit, short

HARMLESS_LOOSENESS = 16
"""A bound within this factor of ‖W‖_F is never blamed."""

LARGEST_BOUND_ON_ZERO = 100
"""Every bound is loose for W = 0. Up to this one, a W that is lost in the noise is taken for 0.

That is an eighth of float64's digits. Finer answers allow an eighth of their own.
"""


def checked_bound(norm_bound: Real | None) -> float | None:
    if norm_bound is not None and not 1e-100 <= positive_number(norm_bound, "norm_bound") <= 1e100:
        raise ValueError(f"norm_bound must be between 1e-100 and 1e100, not {norm_bound}")
    return None if norm_bound is None else float(norm_bound)


def probe_lengths(oracle: Oracle, bound: float | None, reach: float) -> tuple[Real, Real]:
    """Factors for u and q with a product near reach/bound; (1, 1) without a bound.

    They are powers of two, so scaling is exact. u is never the shorter one: the signal u·v must
    not drown in the rounding of q·v.
    """
    exponent = 0 if bound is None else round(math.log2(reach / bound))
    return cast(oracle, 2.0 ** max(exponent, 0)), cast(oracle, 2.0 ** min(exponent, 0))


def relative_noise(oracle: Oracle, v: Array) -> Real:
    """The error of an answer, as a share of v's largest entry."""
    return rounding_unit(oracle) + oracle.tolerance / abs(v).max()


def require_tight_bound(
    bound: float | None, size: Real, noise: Real, gain: Real, power: int = 1
) -> Real:
    """Refuse if the bound has cost half of the digits. Otherwise return its looseness.

    Args:
        size: The norm of the W that was read.
        noise: The relative error of the answers.
        gain: W's error is about gain·noise·bound.
        power: That of the looseness, bound/‖W‖_F, in W's relative error.
    """
    if bound is None:
        return 1
    error = gain * noise * bound
    is_lost = size <= 8 * error  # 8, as `gain` is an estimate
    if is_lost and (bound <= LARGEST_BOUND_ON_ZERO or bound * noise**0.125 <= 1):
        looseness = bound  # the error is then absolute
    else:
        looseness = bound / (size - error) if size > error else math.inf
    if looseness > HARMLESS_LOOSENESS and gain * looseness**power * noise**0.5 > 1:
        raise PrecisionLost(
            f"norm_bound = {bound:g} is too loose: probes that are scaled for it keep under half "
            f"of the answers' digits, and suggest that ‖W‖_F is below {short(size + error)}. "
            "Pass a tighter norm_bound, or use finer answers"
        )
    return looseness
