"""The order of an inspection's checks, and the verdict that they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from attention_claims.layers.callables import Arguments, BlackBox
from attention_claims.layers.inspector import probes
from attention_claims.layers.inspector.cache import Chunked, in_chunks
from attention_claims.layers.inspector.comparison import Call, Comparison, failures
from attention_claims.layers.inspector.conditions import shrink
from attention_claims.layers.inspector.describe import describe
from attention_claims.layers.inspector.diagnosis import diagnose
from attention_claims.layers.inspector.expected import Expected, expected_function, expected_layer
from attention_claims.layers.inspector.findings import Finding, Inspection
from attention_claims.layers.inspector.habits import with_habit
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, narrowest
from attention_claims.layers.inspector.padding import Padded, nan_at_padding, with_mask
from attention_claims.layers.inspector.probes import Probing, is_enough
from attention_claims.layers.inspector.progress import Progress
from attention_claims.layers.inspector.state import unsteadiness
from attention_claims.layers.layer import AttentionLayer

Given = Callable[..., Any] | None


@dataclass
class Inspector:
    """`faults` make the verdict "differs", `remarks` "undecided", and `notes` leave it alone."""

    inspected: Inspected
    max_length: int | None
    max_score: float
    max_queries: int
    progress: Progress
    faults: list[Finding] = field(default_factory=list)
    remarks: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    coverage: list[str] = field(default_factory=list)

    def run(self, expected: Given, padded: Given, chunked: Given) -> Inspection:
        fn, longest = self.inspected, self.max_length or probes.DEFAULT_LENGTH
        if unsteady := unsteadiness(fn):
            is_judged = any(given is not None for given in (expected, padded, chunked))
            covered = f"Nothing was compared, since calls in {fn.dtype} do not repeat."
            return Inspection("differs" if is_judged else "undecided", [unsteady], covered)

        if expected is None:
            self.remarks, covered = describe(fn, longest, self.max_queries, self.progress)
            self.coverage.append(covered)
        else:
            longest = self._compare_with(expected)
        if padded is not None:
            whole = with_mask(np.ones(FIRST_SHAPE, dtype=bool))
            self._check(Padded, BlackBox(padded, fn.dtype, "padded"), whole, min(longest, 300))
        if chunked is not None:
            self._check(Chunked, BlackBox(chunked, fn.dtype, "chunked"), in_chunks([0]), longest)

        found = self.faults + self.remarks + self.notes, " ".join(filter(None, self.coverage))
        if self.faults:
            return Inspection("differs", *found)
        return Inspection("undecided" if self.remarks else "matches", *found)

    def _compare_with(self, given: Callable[..., Any]) -> int:
        """Returns the length of the longest input."""
        fn, (expected, types) = self.inspected, self._expected(given)
        probing = Probing(lambda batch, length: [Call(fn, ())], expected, fn.rng, self.progress)
        plan = probes.plan(expected, self.max_length, self.max_score, types)
        comparisons, note = probing.run(plan), ""
        if habit := with_habit(comparisons):
            probing.expected, note = habit
            comparisons = [one.against(probing.expected) for one in comparisons]
        self._judge(probing, comparisons, "the expected layer")
        self.coverage += [probing.coverage(comparisons), note]
        return max(one.length for one in comparisons)

    def _expected(self, given: Callable[..., Any]) -> tuple[Expected, set[str]]:
        """And the number types that are in play."""
        fn, rng = self.inspected, self.inspected.rng
        if isinstance(given, AttentionLayer):
            return expected_layer(given, fn.dtype), {fn.dtype}
        other = Inspected(BlackBox(given, name="expected"), fn.d, rng)
        if unsteady := unsteadiness(other):
            raise ValueError(f"expected cannot serve for comparison. {unsteady.message}")
        types = {fn.dtype, other.dtype}
        return expected_function(other, fn.d, narrowest(*types), rng), types

    def _check(
        self, kind: type[Padded | Chunked], box: BlackBox, simplest: Arguments, longest: int
    ) -> None:
        """Compare another way of calling the layer with the plain call."""
        fn, rng, name = self.inspected, self.inspected.rng, box.name
        other = Inspected(box, fn.d, rng, simplest)
        if unsteady := unsteadiness(other, name):
            self.faults.append(replace(unsteady, evidence=f"In {name}: {unsteady.evidence}"))
            return
        plain = expected_function(fn, fn.d, other.dtype, rng)
        probing = Probing(partial(kind.calls, other, plain), plain, rng, self.progress)
        types = {fn.dtype, other.dtype}
        comparisons = probing.run(probes.short_plan(longest, self.max_score, types))
        if self._judge(probing, comparisons, name):
            self.notes += islice(nan_at_padding(comparisons), 1)
            passed = [one for one in comparisons if one.size <= self.max_score and one.is_evidence]
            self.coverage += [
                f"{name} agrees with the plain call, up to {max(one.length for one in passed)} "
                f"tokens and {plain.sized(max(one.size for one in passed))}.",
                str(probing.limit or ""),
            ]

    def _judge(self, probing: Probing, comparisons: list[Comparison], what: str) -> bool:
        """Whether the comparisons with scores up to `max_score` amount to a match."""
        expected = probing.expected
        failing = failures(self.progress.over(comparisons, "inputs compared"))
        if failing and failing[0].size > self.max_score:  # It may show at smaller scores too.
            comparisons = [*comparisons, shrink(failing[0])]
        near = [one for one in comparisons if one.size <= self.max_score]
        if is_wrong := bool(failures(near)):
            findings = diagnose(probing, near)
            (self.remarks if findings[0].code == "precision" else self.faults).extend(findings)
        elif not is_enough(near):
            self.remarks.append(_too_coarse(near, what))

        if probing.expected is not expected:  # A cause was named, and is now expected.
            comparisons = [one.against(probing.expected) for one in comparisons if one.length < 64]
        past = f" It shows only past max_score = {self.max_score:g}, so the verdict ignores it."
        is_new = not any(past in one.evidence for one in self.notes)  # One fill shows in all calls.
        if is_new and min((one.size for one in failures(comparisons)), default=0) > self.max_score:
            findings = diagnose(probing, comparisons)
            self.notes += [replace(one, evidence=one.evidence + past) for one in findings]
        return not is_wrong and is_enough(near)


def _too_coarse(comparisons: list[Comparison], what: str) -> Finding:
    useless = [one for one in comparisons if not one.is_evidence]
    message = (
        f"Too few inputs are evidence: in {useless[0].expected.dtype}, rounding could hide a wrong "
        "output. Inspect the same code in a wider type."
    )
    evidence = (
        f"No difference from {what} was found, but on {len(useless)} of {len(comparisons)} inputs "
        "the tolerance was over a quarter of what the tokens add to the output."
    )
    return Finding("precision", message, evidence, useless[0].X)
