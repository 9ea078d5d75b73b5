"""The precision that the multi-head claims give, and the accuracy that they ask for.

Paper B promises exact recovery in exact arithmetic, so these figures are ours. A decoding
typically loses 6 digits a head, and more when two scores happen to fall close together.
"""

from attention_claims.authoring import NotApplicable, Setting, luck, ten_to

FLOAT64_HEADS = 2
"""Beyond this, the plain procedure mostly fails in float64."""

FLOAT64_ACCURACY = 1e-3
"""The plain procedure usually beats this at two heads. A mislabelled head is off by about 1."""


GAP = Setting(1.0, 1e-15, 1, "the distance between two heads, relative to a Gaussian pair's")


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


def outside(settings):
    if settings.gap < 1:
        return "our bounds on rounding are for heads as far apart as Gaussian ones, at gap = 1"
    return None


def heads_with_gap(draw, settings):
    """Gaussian heads, with the second W moved towards the first."""
    model = draw.heads(settings.d, settings.heads)
    if settings.gap != 1 and settings.heads > 1:
        model.W[1] = model.W[0] + settings.gap * (model.W[1] - model.W[0])
    return model


def terms(impl, heads, max_heads, digits=None):
    """The digits to give, the accuracy to ask for and the luck to allow."""
    if impl.is_precise:
        digits = digits or ample_digits(max_heads)
        return digits, ten_to(digits_lost(impl, heads) - digits), luck.with_rounding
    impl.require_float64("a decoding loses about 6 digits a head")
    if max_heads > FLOAT64_HEADS:
        raise NotApplicable(f"float64 is too coarse to decode more than {FLOAT64_HEADS} heads")
    return None, FLOAT64_ACCURACY, luck.with_decoding if max_heads > 1 else luck.with_rounding


def recover(impl, draw, model, label="Gaussian weights", digits=None, **given):
    """Require the canonical heads, at high precision if the implementation declares it."""
    max_heads = given.setdefault("max_heads", len(model.W))
    digits, accuracy, forgive = terms(impl, len(model.W), max_heads, digits)
    instance = draw.instance(impl.function, model, label, digits=digits, **given)
    return impl.solve(instance, accuracy, forgive=forgive)


def require_reliable(impl, draw):
    """On two heads. In float64, paper B itself reports one failure in 100 for those."""
    digits, accuracy, forgive = terms(impl, 2, 2)
    impl.is_reliable(
        lambda: draw.instance(impl.function, draw.heads(2, 2), digits=digits, max_heads=2),
        accuracy,
        forgive=forgive,
        rate=0.999 if digits else 0.95,
    )
