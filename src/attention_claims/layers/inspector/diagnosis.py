"""From failed comparisons to findings: the most specific account that the outputs bear out."""

from dataclasses import replace

from attention_claims.layers.inspector import symptoms
from attention_claims.layers.inspector.by_recovery import Budget, differing_heads
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.expected import ExpectedLayer
from attention_claims.layers.inspector.explain import Explainer
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import Inspected
from attention_claims.layers.inspector.probes import Probe, Probing
from attention_claims.layers.inspector.shrinking import shrink
from attention_claims.layers.inspector.state import late_unsteadiness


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

    smallest = shrink(failures(finite)[0], inspected)
    symptom = symptoms.where_they_part(finite, smallest)
    if symptom and smallest.is_gross:  # wrong values, unlike this, would set in gradually
        return [symptom, *overflow]
    if explainer and (findings := explainer.by_other_values()):
        return findings + overflow
    if symptom := symptoms.coarse_angles(finite) or symptom:
        return [symptom, *overflow]
    if explainer and (findings := explainer.by_two_mistakes()):
        return findings + overflow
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
