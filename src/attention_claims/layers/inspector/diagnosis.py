"""From failed comparisons to findings: the most specific account that the outputs bear out."""

from dataclasses import replace

import numpy as np

from attention_claims.layers.inspector import symptoms
from attention_claims.layers.inspector.comparison import SHARP, Comparison, failures
from attention_claims.layers.inspector.conditions import conditions, shrink
from attention_claims.layers.inspector.expected import ExpectedLayer
from attention_claims.layers.inspector.explain import Explainer
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.matrices import MatrixFits
from attention_claims.layers.inspector.probes import Probing
from attention_claims.layers.inspector.state import late_unsteadiness


def diagnose(probing: Probing, comparisons: list[Comparison]) -> list[Finding]:
    first = failures(comparisons)[0]
    if unsteady := late_unsteadiness(failures(comparisons)):
        return [unsteady]
    if first.call.code:
        return [_by_the_plain_call(comparisons) or symptoms.unexplained(comparisons, shrink(first))]
    overflow, finite = symptoms.split_off_overflow(comparisons)
    return (_of_finite(probing, finite, bool(overflow)) if failures(finite) else []) + overflow


def _of_finite(probing: Probing, comparisons: list[Comparison], overflows: bool) -> list[Finding]:
    expected, explainer = probing.expected, None
    if isinstance(expected, ExpectedLayer):
        fits = MatrixFits(expected, comparisons, probing.progress)
        explainer = Explainer(probing, comparisons, fits)
    if explainer and (findings := explainer.by_one_mistake()):
        return findings
    if coarse := symptoms.narrower_type(comparisons, overflows):
        return [coarse]

    smallest = shrink(failures(comparisons)[0])
    symptom = symptoms.unexplained(comparisons, smallest)
    # Wrong values, unlike a gross fault of some inputs alone, would set in gradually.
    if not explainer or (symptom.code != "unknown" and smallest.is_gross):
        return [symptom]
    if findings := explainer.by_other_values():
        return findings
    if (angles := symptoms.coarse_angles(comparisons)) or symptom.code != "unknown":
        return [angles or symptom]
    if findings := explainer.by_two_mistakes():
        return findings
    # A known mistake may hide behind a second fault, of long inputs or of large scores.
    short = [one for one in comparisons if one.length <= 33 and one.size <= SHARP]
    if failures(short) and (findings := Explainer(probing, short, fits).by_one_mistake()):
        said = "That accounts for short inputs only. Longer ones or larger scores have more wrong."
        X = max(failures(comparisons), key=lambda one: one.length).X
        rest = Finding("unknown", said, "Mend the rest, and inspect it again.", X)
        return [*(replace(finding, certain=False) for finding in findings), rest]
    return explainer.by_other_weights() or [symptom]


def _by_the_plain_call(comparisons: list[Comparison]) -> Finding | None:
    """A cause that reproduces a padded or chunked call from plain ones, on a fresh input too."""
    first, *others = failures(comparisons)
    X = first.expected.tokens(len(first.X), first.length, first.size, first.rng)
    fresh = first.call.compare(first.expected, X, first.size, first.rng)

    def reproduces(cause: str, failure: Comparison) -> bool:
        retried = failure.call.causes()[cause](failure)
        return retried.passed and not np.isnan(retried.excess[failure.excess > 1]).all()

    shown = [first, fresh, *(one for one in others if one.is_gross and one.length < 100)]
    # Large scores make unlike causes look alike, such as a finite fill and no mask at all.
    for cause in first.call.causes() if first.is_ordinary else ():
        if all(reproduces(cause, one) for one in shown if one.is_ordinary):
            where = [sentence for _, sentence in conditions(comparisons, shrink(first))]
            evidence = f"{first.difference()}{first.call} That reproduces a fresh input too."
            return Finding(first.call.code, " ".join([cause, *where]), evidence, first.X, True)
    return None
