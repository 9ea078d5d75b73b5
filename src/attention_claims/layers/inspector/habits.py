"""Habits of `transformers` that cost digits, and are allowed for where they show."""

from dataclasses import replace

import numpy as np

from attention_claims.layers.inspector.comparison import SHARP, Comparison
from attention_claims.layers.inspector.expected import ORDINARY, Expected, ExpectedLayer
from attention_claims.layers.inspector.inspected import is_half
from attention_claims.layers.inspector.position_mistakes import narrow_angles
from attention_claims.layers.inspector.probes import SHORT


def with_habit(comparisons: list[Comparison]) -> tuple[Expected, str] | None:
    """The expected layer with the function's habit, and a sentence for the coverage."""
    expected = comparisons[0].expected
    if not isinstance(expected, ExpectedLayer):
        return None
    if is_half(expected.dtype) and expected.variant.layer.rope:
        return _stored_frequencies(expected, comparisons)
    if expected.dtype == "float64" and not expected.upcasts:
        return _float32_softmax(expected, comparisons)
    return None


def _stored_frequencies(
    expected: ExpectedLayer, comparisons: list[Comparison]
) -> tuple[Expected, str] | None:
    """`module.to(dtype)` rounds RoPE's frequencies as it rounds the weights."""
    angles = narrow_angles(expected.dtype, positions=False, frequencies=True, products=False)
    stored = replace(expected, variant=expected.variant.wrapping(angles=angles))
    usual = [one for one in comparisons if one.size <= SHARP]
    for one in (usual[-1], *(one for one in usual if one.length in (63, SHORT[-1]))):
        errors = replace(one, expected=stored, rows=one.rows[-32:]).errors
        if np.median(errors) < 0.8 * np.median(one.errors[:, -32:]):  # chance gives a few percent
            return stored, (
                f"Its RoPE frequencies are rounded to {expected.dtype}, as module.to() leaves "
                "them, and so were the expected ones. That costs accuracy on long inputs."
            )
    return None


def _float32_softmax(
    expected: ExpectedLayer, comparisons: list[Comparison]
) -> tuple[Expected, str] | None:
    """A softmax keeps its rounding as the scores shrink, whereas an error in the scores shrinks."""
    flat = max((one for one in comparisons if one.size < ORDINARY), key=lambda one: one.length)
    if flat.passed:
        return None
    retried = flat.against(upcasting := replace(expected, upcasts=True))
    # Such a softmax uses about a tenth of this tolerance, and float32 scores below a hundredth.
    if retried.passed and np.nanmedian(retried.excess) > 0.03:
        return upcasting, "Its softmax has only the digits of float32, which was allowed for."
    return None
