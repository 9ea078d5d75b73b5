"""What the claims about decoding share. Paper B assumes exact arithmetic, so these are ours."""

from itertools import combinations

import numpy as np

from attention_claims.authoring import Setting

GAP = Setting(1.0, 1e-15, 1, "the distance between two heads, relative to a Gaussian pair's")


def reference_digits_lost(heads):
    """A decoding typically loses 6 digits a head, and more if two scores fall close together."""
    return 24 + 7 * heads


def validate(settings):
    least = 40 + 12 * settings.heads
    if settings.digits < least:
        return f"digits must be at least 40 + 12·heads = {least}, or an error would show nothing"
    if getattr(settings, "d", 1) ** 2 * settings.heads**2 * settings.digits > 2e8:
        return "d² × heads² × digits must be at most 2e8"
    return None


def outside(settings):
    if settings.gap < 1:
        return "our bounds on rounding are for heads as far apart as Gaussian ones, at gap = 1"
    return None


def are_parallel(arrays):
    """Whether one of them is a multiple of another."""
    return any(
        np.linalg.matrix_rank([a.ravel(), b.ravel()]) < 2 for a, b in combinations(arrays, 2)
    )
