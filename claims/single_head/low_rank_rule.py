"""Our pass rule for paper A's two low-rank results. The paper gives neither C nor a rate."""

import math

from attention_claims.authoring import Setting

RATE = 0.99
"""The success rate that we take a correct solver to have, from `least_oversampling` on."""

SETTINGS = {
    "d": Setting(20, 3, 128, "the width of a token"),
    "rank": Setting(2, 1, 16, "the bound r on W's rank"),
    "C": Setting(4.0, 0.5, 32, "the oversampling, in m = C·r·2d"),
}

MAX_MEASUREMENTS = 4096


def measurements(settings, rank):
    return math.ceil(settings.C * rank * 2 * settings.d)


def least_oversampling(d):
    """At rank 1 the C that recovery needs grows slowly with d."""
    return 4 + max(0, math.log2(d / 32))


def validate(settings):
    if settings.rank > settings.d:
        return "rank must be at most d"
    if (m := measurements(settings, settings.rank)) > MAX_MEASUREMENTS:
        return f"m = C·rank·2d = {m} is above the limit of {MAX_MEASUREMENTS}"
    return None


def outside(settings):
    if (m := measurements(settings, settings.rank)) >= settings.d**2:
        return (
            f"m = C·rank·2d = {m} must be below d² = {settings.d**2} to show anything, or linear "
            "algebra alone succeeds"
        )
    if (least := least_oversampling(settings.d)) > settings.C:
        return f"the paper gives no C, and our pass rule starts at C = {least:.3g} for this d"
    return None


def accuracy(impl):
    """cvxpy's default solver is good to about 1e-5, and a failed recovery is off by about 0.1.

    In float32, probes that lose 4 of its 7 digits leave the solver data that are good to 1e-3.
    """
    return 1e-7 if impl.is_reference else impl.by_type(1e-3, 1e-2)
