"""Saying whether an attention function is right, and what it computes if it is not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from attention_claims.contract.numbers import whole_number
from attention_claims.layers.callables import BlackBox
from attention_claims.layers.inspector import symptoms
from attention_claims.layers.inspector.by_recovery import Budget, differing_heads
from attention_claims.layers.inspector.comparison import Inspected, coverage, run_comparisons
from attention_claims.layers.inspector.describe import describe
from attention_claims.layers.inspector.explain import explain
from attention_claims.layers.inspector.findings import Finding, Inspection
from attention_claims.layers.inspector.variant import variant_of
from attention_claims.layers.layer import MAX_WIDTH, AttentionLayer

DEFAULT_BUDGET = 200_000


def inspect_attention(
    fn: Callable[..., Any],
    d: int,
    expected: AttentionLayer | None = None,
    *,
    dtype: object = None,
    max_queries: int = DEFAULT_BUDGET,
    progress: Callable[[int], object] | None = None,
    rng: np.random.Generator | int | None = 0,
) -> Inspection:
    """Compare `fn` with the expected layer, and name the cause of a difference.

    Args:
        fn: Maps (B, N, d) to (B, N, d). A NumPy function, a torch function or a torch module.
        expected: Without it, the result describes `fn` and is "undecided".
        dtype: The type that `fn` works in, if its weights and its outputs do not show that.
        max_queries: The budget for recovering the heads, which is the last resort.
        progress: Called during that recovery with the number of queries so far.

    Raises:
        ValueError: `fn` raised, or returned another shape, or `d` does not fit `expected`.
    """
    d, rng = whole_number(d, "d", 1, MAX_WIDTH), np.random.default_rng(rng)
    budget = Budget(whole_number(max_queries, "max_queries", 0, 2**62), progress)
    if expected is None:
        return describe(Inspected(BlackBox(fn, dtype), d, rng), budget, rng)
    if d != _checked(expected).d:
        raise ValueError(f"d is {d}, but the expected layer has width {expected.d}")
    inspected, variant = Inspected(BlackBox(fn, dtype), d, rng), variant_of(expected)

    comparisons = run_comparisons(inspected, variant, rng)
    covered = coverage(comparisons, variant)
    if unsteady := symptoms.nondeterminism(inspected, comparisons):
        return Inspection("differs", [unsteady], covered)
    if all(comparison.passed for comparison in comparisons):
        return Inspection("matches", [], covered)

    overflow, finite = symptoms.split_off_overflow(comparisons)
    findings: list[Finding] = []
    if not all(comparison.passed for comparison in finite):
        findings = explain(inspected, variant, finite, 1, rng)
        if not findings and (coarse := symptoms.narrower_type(variant, finite, bool(overflow))):
            unsure = [replace(finding, certain=False) for finding in overflow]
            return Inspection("undecided", [coarse, *unsure], covered)
        findings = findings or symptoms.only_some_lengths(finite)
        findings = findings or explain(inspected, variant, finite, 2, rng)
        findings = findings or differing_heads(inspected, variant, finite, budget, rng)
    return Inspection("differs", findings + overflow, covered)


def assert_attention_matches(
    fn: Callable[..., Any], expected: AttentionLayer, **options: Any
) -> None:
    """Raise `AssertionError`, with the findings, unless `inspect_attention` says "matches"."""
    __tracebackhide__ = True
    result = inspect_attention(fn, _checked(expected).d, expected, **options)
    if result.verdict != "matches":
        raise AssertionError(str(result))


def _checked(expected: object) -> AttentionLayer:
    if not isinstance(expected, AttentionLayer):
        raise TypeError(
            f"expected must be an AttentionLayer, not {type(expected).__name__}: see "
            "AttentionLayer.from_torch and AttentionLayer.from_checkpoint"
        )
    return expected
