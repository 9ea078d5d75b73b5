"""Our pass rule for paper A's two low-rank results. The paper gives neither C nor a rate."""

import math

from attention_claims.authoring import Setting

RATE = 0.99
"""The success rate that we take a correct solver to have at C = 4."""

SETTINGS = {
    "d": Setting(20, 3, 128, "the width of a token"),
    "rank": Setting(2, 1, 16, "the bound r on W's rank"),
    "C": Setting(4.0, 0.5, 32, "the oversampling, in m = C·r·2d"),
}

MAX_MEASUREMENTS = 4096


def measurements(settings, rank):
    return math.ceil(settings.C * rank * 2 * settings.d)


def validate(settings):
    m = measurements(settings, settings.rank)
    if m >= settings.d**2:
        return (
            f"m = C·rank·2d = {m} must be below d² = {settings.d**2}, or linear algebra alone "
            "would succeed: raise d, or lower rank or C"
        )
    if m > MAX_MEASUREMENTS:
        return f"m = C·rank·2d = {m} is above the limit of {MAX_MEASUREMENTS}"
    return None


def accuracy(impl):
    """cvxpy's default solver is good to about 1e-5, and a failed recovery is off by about 0.1."""
    return 1e-7 if impl.is_reference else 1e-3
