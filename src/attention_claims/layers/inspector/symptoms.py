"""Faults that show in the comparisons themselves, with no need for a model of the mistake."""

from dataclasses import replace
from itertools import islice

import numpy as np

from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.conditions import conditions, shrink
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedLayer
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import is_half
from attention_claims.layers.inspector.probes import LARGEST_IN_FLOAT16

OVERFLOW = "The output is not finite at large scores: does the softmax subtract the highest score?"


def split_off_overflow(comparisons: list[Comparison]) -> tuple[list[Finding], list[Comparison]]:
    """A finding if large scores alone are not finite, and the comparisons with smaller scores."""
    broken = [one for one in comparisons if np.isinf(one.errors).any()]
    spared = {one.length for one in comparisons if one.size < ORDINARY}
    spared -= {one.length for one in broken if one.size < ORDINARY}
    # At these lengths small scores are finite, so the length is not the cause.
    large = [one for one in broken if one.length in spared]
    if not large or any(one.size <= ORDINARY and one.length < 16 for one in broken):
        return [], comparisons
    first = min(large, key=lambda one: one.size)
    smaller = [one for one in comparisons if one.size < first.size and one not in broken]
    if np.isinf((shown := shrink(first)).errors).any():
        first = shown
    evidence = f"It is finite with small scores. {first.difference()}"
    return [Finding("overflow", OVERFLOW, evidence, first.X)], smaller


def narrower_type(comparisons: list[Comparison], overflows: bool) -> Finding | None:
    """A function may do one step in a narrower type, as some softmaxes and rotations do."""
    expected, largest = comparisons[0].expected, max(one.size for one in comparisons)
    # float16's tolerance would excuse real faults, so it must also overflow where float16 does.
    narrow = "float16" if overflows and largest >= LARGEST_IN_FLOAT16 else "float32"
    coarse, failing = replace(expected, dtype=narrow), failures(comparisons)
    if UNITS[narrow] <= UNITS[expected.dtype] or not all(c.against(coarse).passed for c in failing):
        return None
    message = (
        f"It agrees to {narrow} accuracy, but not to {expected.dtype}: either a step is done in "
        f'{narrow}, for which pass dtype="{narrow}", or there is a small fault.'
    )
    return Finding("precision", message, failing[0].difference(), failing[0].X)


def coarse_angles(comparisons: list[Comparison]) -> Finding | None:
    """However RoPE's angles were rounded, the error starts from nothing and grows with position."""
    expected, failing = comparisons[0].expected, failures(comparisons)
    if not (isinstance(expected, ExpectedLayer) and expected.variant.layer.rope):
        return None
    first = failing[0]
    if is_half(expected.dtype) and (first.length < 7 or first.is_gross):
        return None
    # A fault at one length or position leaves the other long inputs, or their other tokens, right.
    last = max((one for one in comparisons if one.size <= SHARP), key=lambda one: one.length)
    if first is last or not np.mean(last.excess[:, last.length // 2 :] > 0.5) > 0.5:
        return None
    for narrow in ("float16", "bfloat16"):
        coarse = replace(expected, angle_type=narrow)
        retried = (one.against(coarse, 64) for one in failing)
        if all(one.passed and not (one.errors > one.tolerance * 2).any() for one in retried):
            message = (
                f"The error grows with the position, as it does when RoPE's angles are worked in "
                f"{narrow}. They need float32."
            )
            return Finding("rope", message, first.difference(), first.X)
    return None


def unexplained(comparisons: list[Comparison], smallest: Comparison) -> Finding:
    """With no cause to name, it says what the experiments and the other inputs showed."""
    first, found = failures(comparisons)[0], list(conditions(comparisons, smallest))
    # With larger scores, a token can see another and yet give it no weight.
    observed = islice(first.call.observations(first), int(first.size <= SHARP))
    said = [sentence for _, sentence in found] + list(observed)
    if not np.isfinite(smallest.errors).all():
        said.append("Its output is not finite.")
    if not (found or first.call.code):
        is_lone = any(one.length == 1 for one in failures(comparisons))
        said.append("A lone token already shows it." if is_lone else "A lone token is right.")
    code = first.call.code or (found[0][0] if found else "unknown")
    message = " ".join([*said, "The cause is unknown."])
    return Finding(code, message, f"{smallest.difference()}{smallest.call}", smallest.X)
