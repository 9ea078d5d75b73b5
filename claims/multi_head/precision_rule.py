"""The precision that the multi-head claims give, and the accuracy that they ask for.

Paper B promises exact recovery in exact arithmetic, so these figures are ours. A decoding
typically loses 6 digits a head, and more when two scores happen to fall close together.
"""

from attention_claims.authoring import NotApplicable, ten_to

FLOAT64_HEADS = 2
"""Beyond this, the plain procedure mostly fails in float64."""

FLOAT64_ACCURACY = 1e-3
"""The plain procedure usually beats this at two heads. A mislabelled head is off by about 1."""


def reference_digits_lost(heads):
    return 24 + 7 * heads


def digits_lost(impl, heads):
    """Unscaled Gaussian probes lose more than the reference's, so others get more room."""
    return reference_digits_lost(heads) if impl.is_reference else 24 + 12 * heads


def validate(settings):
    least = 40 + 12 * settings.heads
    if settings.digits < least:
        return f"digits must be at least 40 + 12·heads = {least}, or an error would show nothing"
    if getattr(settings, "d", 1) ** 2 * settings.heads**2 * settings.digits > 2e8:
        return "d² × heads² × digits must be at most 2e8"
    return None


def ample_digits(max_heads):
    """Enough for a learner that trusts only half of its digits when it counts the heads."""
    return 60 + 30 * max_heads


def solve(impl, draw, model, label="Gaussian weights", digits=None, **given):
    """Require the canonical heads, at high precision if the implementation declares it."""
    heads = len(model.W)
    max_heads = given.setdefault("max_heads", heads)
    if impl.is_precise:
        digits = digits or ample_digits(max_heads)
        accuracy = ten_to(digits_lost(impl, heads) - digits)
    elif max_heads <= FLOAT64_HEADS:
        digits, accuracy = None, FLOAT64_ACCURACY
    else:
        raise NotApplicable(f"float64 is too coarse to decode more than {FLOAT64_HEADS} heads")
    instance = draw.instance(impl.function, model, label, digits=digits, **given)
    return impl.solve(instance, accuracy, may_retry=True)
