"""The order of an inspection's checks, and the verdict that they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from attention_claims.layers.callables import Arguments, BlackBox
from attention_claims.layers.inspector.by_recovery import Budget
from attention_claims.layers.inspector.cache import CacheCheck, in_chunks
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.describe import describe
from attention_claims.layers.inspector.diagnosis import diagnose
from attention_claims.layers.inspector.expected import Expected, expected_function, expected_layer
from attention_claims.layers.inspector.findings import Finding, Inspection
from attention_claims.layers.inspector.habits import with_habit
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, narrowest
from attention_claims.layers.inspector.padding import PaddingCheck, with_mask
from attention_claims.layers.inspector.probes import DEFAULT_LENGTH, Probing, is_enough, plan
from attention_claims.layers.inspector.state import unsteadiness
from attention_claims.layers.layer import AttentionLayer

Given = Callable[..., Any] | None


@dataclass
class Inspector:
    """`faults` make the verdict "differs". `remarks` only keep it from being "matches"."""

    inspected: Inspected
    max_length: int | None
    budget: Budget
    faults: list[Finding] = field(default_factory=list)
    remarks: list[Finding] = field(default_factory=list)
    coverage: list[str] = field(default_factory=list)

    def run(self, expected: Given, padded: Given, chunked: Given) -> Inspection:
        fn, rng, longest = self.inspected, self.budget.rng, self.max_length or DEFAULT_LENGTH
        if unsteady := unsteadiness(fn, fn.first, fn.dtype, rng):
            is_judged = any(given is not None for given in (expected, padded, chunked))
            covered = f"Nothing was compared, since calls in {fn.dtype} do not repeat."
            return Inspection("differs" if is_judged else "undecided", [unsteady], covered)

        if expected is None:
            self.remarks, covered = describe(fn, longest, self.budget)
            self.coverage.append(covered)
        else:
            longest = self._compare_with(expected)
        if padded is not None:
            whole = with_mask(np.ones(FIRST_SHAPE, dtype=bool))
            self._check(PaddingCheck, padded, "padded", whole, longest)
        if chunked is not None:
            self._check(CacheCheck, chunked, "chunked", in_chunks([FIRST_SHAPE[1]]), longest)

        findings, covered = self.faults + self.remarks, " ".join(filter(None, self.coverage))
        if self.faults:
            return Inspection("differs", findings, covered)
        return Inspection("undecided" if self.remarks else "matches", findings, covered)

    def _compare_with(self, given: Callable[..., Any]) -> int:
        """Returns the length of the longest input."""
        fn, rng, progress = self.inspected, self.budget.rng, self.budget.progress
        expected, types = self._expected(given)
        probing = Probing(fn, expected, rng, progress)
        comparisons, note = probing.run(plan(expected, self.max_length, "float16" in types)), ""
        if habit := with_habit(comparisons):
            probing.expected, note = habit
            comparisons = [one.against(probing.expected) for one in comparisons]

        failing = [one for one in progress.over(comparisons, "inputs compared") if not one.passed]
        if failing:
            findings = diagnose(fn, probing, comparisons, self.budget)
            (self.remarks if findings[0].code == "precision" else self.faults).extend(findings)
        elif not is_enough(comparisons):
            self.remarks.append(_too_coarse(comparisons, "the expected layer"))
        self.coverage += [probing.coverage(comparisons), note]
        return max(one.length for one in comparisons)

    def _expected(self, given: Callable[..., Any]) -> tuple[Expected, set[str]]:
        """And the number types that are in play."""
        fn, rng = self.inspected, self.budget.rng
        if isinstance(given, AttentionLayer):
            return expected_layer(given, fn.dtype), {fn.dtype}
        other = Inspected(BlackBox(given, name="expected"), fn.d, rng)
        if unsteady := unsteadiness(other, other.first, other.dtype, rng):
            raise ValueError(f"expected cannot serve for comparison. {unsteady.message}")
        types = {fn.dtype, other.dtype}
        return expected_function(other, fn.d, narrowest(*types), rng), types

    def _check(
        self,
        kind: type[PaddingCheck | CacheCheck],
        given: Callable[..., Any],
        name: str,
        simplest: Arguments,
        longest: int,
    ) -> None:
        """Compare another way of calling the layer with the plain call."""
        fn, rng = self.inspected, self.budget.rng
        other = Inspected(BlackBox(given, fn.dtype, name), fn.d, rng, simplest)
        if unsteady := unsteadiness(
            lambda X: other(X, simplest), other.first, other.dtype, rng, name
        ):
            self.faults.append(replace(unsteady, evidence=f"In {name}: {unsteady.evidence}"))
            return
        plain = expected_function(fn, fn.d, other.dtype, rng)
        findings, comparisons, covered = kind(other, plain, rng).run(longest, self.budget.progress)
        self.faults += findings
        if findings or is_enough(comparisons):
            self.coverage.append(covered)
        else:
            self.remarks.append(_too_coarse(comparisons, name))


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
    return Finding("precision", message, evidence, useless[0].X, certain=False)
