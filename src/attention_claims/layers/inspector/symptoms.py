"""Faults that show in the comparisons themselves, with no need for a model of the mistake."""

from dataclasses import replace

import numpy as np

from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedLayer, Function
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import is_half
from attention_claims.layers.inspector.probes import LARGEST_IN_FLOAT16, SHORT
from attention_claims.layers.inspector.shrinking import shrink

OVERFLOW = "The output is not finite at large scores: does the softmax subtract the highest score?"


def split_off_overflow(
    comparisons: list[Comparison], fn: Function
) -> tuple[list[Finding], list[Comparison]]:
    """A finding if large scores alone are not finite, and the comparisons with smaller scores."""
    broken = [one for one in comparisons if np.isinf(one.errors).any()]
    spared = {one.length for one in comparisons if one.size < ORDINARY} - {
        one.length for one in broken if one.size < ORDINARY
    }
    # At these lengths small scores are finite, so the length is not the cause.
    large = [one for one in broken if one.length in spared]
    if not large or any(one.size <= ORDINARY and one.length < 16 for one in broken):
        return [], comparisons
    first = min(large, key=lambda one: one.size)
    evidence = f"It is finite with small scores. {first.difference()}"
    smaller = [one for one in comparisons if one.size < first.size and one not in broken]
    shown = shrink(first, fn)
    if np.isinf(shown.errors).any():
        first, evidence = shown, f"It is finite with small scores. {shown.difference()}"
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
    return Finding("precision", message, failing[0].difference(), failing[0].X, certain=False)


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
            return Finding("rope", message, first.difference(), first.X, certain=False)
    return None


def where_they_part(comparisons: list[Comparison], smallest: Comparison) -> Finding | None:
    """A fault that only some batches, lengths or sizes of scores have."""
    failing = failures(comparisons)
    first, evidence = failing[0], smallest.difference()
    # In a half precision a small fault shows here and hides there, by chance.
    if is_half(first.expected.dtype) and not any(one.is_gross for one in failing):
        return None
    if len(smallest.X) > 1 and first.is_gross:
        message = (
            f"Batch row {smallest.first_wrong[0]} is right alone, and wrong in a batch of "
            f"{len(smallest.X)}."
        )
        return Finding("batch", message, evidence, smallest.X)
    if len(first.X) == 1 and first.length <= SHORT[-1] and all(len(c.X) == 1 for c in failing):
        return Finding("batch", "It is wrong only for a batch of one.", evidence, smallest.X)
    if all(one.size >= 30 for one in failing) and first.expected.scores_grow:
        message = (
            f"It is wrong only from {first.expected.sized(smallest.size)} on: does the softmax's "
            "running maximum start at −∞, are the scores clamped, or is a mask's fill finite?"
        )
        return Finding("overflow", message, evidence, smallest.X)

    usual = [one for one in comparisons if ORDINARY <= one.size <= SHARP]
    wrong = sorted({one.length for one in usual if not one.passed})
    right = sorted({one.length for one in usual if one.is_evidence} - set(wrong))
    # Most faults need two or three tokens to show, and that alone says nothing about lengths.
    if not wrong or max(right, default=0) < 5:
        return None
    message = (
        f"It is wrong at the lengths {wrong} and right at {right}. It first goes wrong with "
        f"{smallest.length} tokens, at token {smallest.first_wrong[1]}: look at the edges of "
        "tiles, at padding, at windows and at positions."
    )
    return Finding("length", message, evidence, smallest.X)


def unknown(comparisons: list[Comparison], smallest: Comparison, more: str = "") -> Finding:
    if smallest.length == 1:
        where = "One token already shows it, so look at the value and output path."
    elif all(one.passed for one in comparisons if one.size <= SHARP):
        where = "Only large scores show it."
    else:
        where = "One token is right, so look at the scores, the mask and the positions."
    evidence = f"{smallest.difference()} {more}".strip()
    return Finding("unknown", f"The cause is unknown. {where}", evidence, smallest.X)
