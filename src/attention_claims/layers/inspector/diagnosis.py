"""From failed comparisons to findings: the most specific account that the outputs bear out."""

from dataclasses import replace

import numpy as np

from attention_claims.layers.inspector import symptoms
from attention_claims.layers.inspector.by_recovery import Budget, differing_heads
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.expected import ExpectedLayer
from attention_claims.layers.inspector.explain import Explainer
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import Inspected, is_half
from attention_claims.layers.inspector.position_mistakes import narrow_angles
from attention_claims.layers.inspector.probes import SHORT, Probe, Probing
from attention_claims.layers.inspector.shrinking import shrink
from attention_claims.layers.inspector.state import late_unsteadiness


def with_stored_frequencies(comparisons: list[Comparison]) -> ExpectedLayer | None:
    """The expected layer with RoPE's frequencies in the function's type, if that fits far better.

    `module.to(dtype)` rounds them as it rounds the weights, and then they are the model's own.
    """
    expected = comparisons[0].expected
    if not (isinstance(expected, ExpectedLayer) and expected.variant.layer.rope):
        return None
    if not is_half(expected.dtype):
        return None
    angles = narrow_angles(expected.dtype, positions=False, frequencies=True, products=False)
    stored = replace(expected, variant=expected.variant.wrapping(angles=angles))
    usual = [one for one in comparisons if one.size <= SHARP]
    for one in {usual[-1], *(one for one in usual if one.length in (63, SHORT[-1]))}:
        errors = replace(one, expected=stored, rows=one.rows[-32:]).errors
        if np.median(errors) < 0.8 * np.median(one.errors[:, -32:]):  # chance gives a few percent
            return stored
    return None


def diagnose(
    inspected: Inspected, probing: Probing, comparisons: list[Comparison], budget: Budget
) -> list[Finding]:
    if unsteady := late_unsteadiness(inspected, failures(comparisons)):
        return [unsteady]
    overflow, finite = symptoms.split_off_overflow(comparisons, inspected)
    if not failures(finite):
        return overflow

    explainer = _explainer(probing, finite)
    if explainer and (findings := explainer.by_one_mistake()):
        return findings + overflow
    if coarse := symptoms.narrower_type(finite, bool(overflow)):
        return [coarse, *(replace(finding, certain=False) for finding in overflow)]
    if explainer and (findings := explainer.by_other_values() or explainer.by_two_mistakes()):
        return findings + overflow

    smallest = shrink(failures(finite)[0], inspected)
    if symptom := symptoms.coarse_angles(finite) or symptoms.where_they_part(finite, smallest):
        return [symptom, *overflow]
    if not isinstance(probing.expected, ExpectedLayer):
        return [symptoms.unknown(finite, smallest), *overflow]
    findings = _of_short_inputs(probing, finite)
    layer = probing.expected.variant.layer
    return (findings or differing_heads(inspected, layer, finite, smallest, budget)) + overflow


def _explainer(probing: Probing, comparisons: list[Comparison]) -> Explainer | None:
    """The fresh inputs are the short ones again, and one like the first that failed."""
    if not isinstance(probing.expected, ExpectedLayer):
        return None
    again = {failures(comparisons)[0], *(one for one in comparisons if one.length <= 65)}
    probes = sorted(Probe(one.length, one.size, len(one.X)) for one in again)
    return Explainer(probing.expected, comparisons, lambda: probing.run(probes), probing.progress)


def _of_short_inputs(probing: Probing, comparisons: list[Comparison]) -> list[Finding]:
    """A known mistake may hide behind a second fault, of long inputs or of large scores."""
    short = [one for one in comparisons if one.length <= 33 and one.size <= SHARP]
    explainer = _explainer(probing, short) if failures(short) else None
    if not (explainer and (findings := explainer.by_one_mistake())):
        return []
    longest = max(failures(comparisons), key=lambda one: one.length)
    message = "That accounts for short inputs only. Longer ones, or larger scores, have more wrong."
    rest = Finding("unknown", message, "Mend the rest, and inspect it again.", longest.X)
    return [*(replace(finding, certain=False) for finding in findings), rest]
