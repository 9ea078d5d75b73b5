"""Our pass rule for paper A's two low-rank results. The paper gives neither C nor a rate."""

import math

from attention_claims.authoring import Setting

RATE = 0.99
"""The success rate that we take a correct solver to have, wherever `outside` has no objection."""


SETTINGS = {
    "d": Setting(20, 3, 128, "the width of a token"),
    "rank": Setting(2, 1, 16, "the bound r on W's rank"),
    "C": Setting(4.0, 0.5, 32, "the oversampling, in m = C·r·2d"),
}

MAX_MEASUREMENTS = 4096


def measurements(settings, rank):
    return math.ceil(settings.C * rank * 2 * settings.d)


def low_rank_sizes(given):
    """(d, r, m). Up to d = 2Cr, linear algebra alone succeeds. Both sides of that are tried."""
    r, C = given.size("rank"), given.real("C")
    # At a higher rank a general solver needs seconds for the wide side, so that is picked less.
    d = given.size("d", least=given.pick([r] * r**2 + [math.floor(2 * C * r) + 1]))
    return d, r, math.ceil(C * r * 2 * d)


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
    # At rank 1 the C that recovery needs grows slowly with d.
    if (least := 4 + max(0, math.log2(settings.d / 32))) > settings.C:
        return f"the paper gives no C, and our pass rule starts at C = {least:.3g} for this d"
    return None


def accuracy(impl):
    """The reference's solver is held to more. Others get the function's allowance."""
    return 1e-7 if impl.is_reference else None
