"""Faults that show in the comparisons themselves, with no need for a model of the mistake."""

import numpy as np

from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector.comparison import (
    LARGEST_IN_FLOAT16,
    ORDINARY,
    Comparison,
    Inspected,
    first_failure,
)
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.tolerance import excess
from attention_claims.layers.inspector.variant import Variant

NONDETERMINISTIC = "The same input gives different outputs: is dropout still on?"
OVERFLOW = "The output is not finite at large scores: does the softmax subtract the highest score?"


def nondeterminism(inspected: Inspected, comparisons: list[Comparison]) -> Finding | None:
    for comparison in (t for t in comparisons if t.size == ORDINARY and t.length in (7, 65)):
        again = np.nan_to_num(inspected(comparison.X))
        # Two runs of a parallel kernel may round differently, but by a small part of the tolerance.
        if (
            worst := excess(again, np.nan_to_num(comparison.observed), comparison.allowed).max()
        ) > 0.25:
            evidence = f"Two calls differ by {worst:.2g} times the tolerance."
            return Finding("nondeterministic", NONDETERMINISTIC, evidence, comparison.X)
    return None


def split_off_overflow(comparisons: list[Comparison]) -> tuple[list[Finding], list[Comparison]]:
    """A finding if large scores alone are not finite, and the comparisons with smaller scores."""
    broken = [
        comparison for comparison in comparisons if not np.isfinite(comparison.observed).all()
    ]
    first = min(broken, key=lambda comparison: comparison.size, default=None)
    if first is None or first.size <= ORDINARY:
        return [], comparisons
    evidence = f"It is finite with smaller scores, and not with scores of about {first.size:g}."
    return [Finding("overflow", OVERFLOW, evidence, first.X)], [
        t for t in comparisons if t.size < first.size
    ]


def narrower_type(
    variant: Variant, comparisons: list[Comparison], overflows: bool
) -> Finding | None:
    """A function may do one step in a narrower type, as some softmaxes and rotations do."""
    own, largest = comparisons[0].dtype, max(comparison.size for comparison in comparisons)
    # float16's tolerance would excuse real faults, so it must also overflow where float16 does.
    narrow = "float16" if overflows and largest >= LARGEST_IN_FLOAT16 else "float32"
    if UNITS[narrow] <= UNITS[own] or not all(
        comparison.fits(variant, narrow) for comparison in comparisons
    ):
        return None
    failure = first_failure(comparisons)
    message = (
        f"It agrees to {narrow} accuracy, but not to {own}: either a step is done in {narrow}, for "
        f'which pass dtype="{narrow}", or there is a small fault.'
    )
    return Finding("precision", message, failure.difference(), failure.X, certain=False)


def only_some_lengths(comparisons: list[Comparison]) -> list[Finding]:
    ordinary = [comparison for comparison in comparisons if comparison.size == ORDINARY]
    wrong = sorted({comparison.length for comparison in comparisons if not comparison.passed})
    right = [comparison.length for comparison in ordinary if comparison.length not in wrong]
    # Most faults need two or three tokens to show, and that alone says nothing about lengths.
    if max(right, default=0) < 7 or all(comparison.passed for comparison in ordinary):
        return []
    if comparisons[0].dtype.endswith("16"):  # there a small fault hides at some lengths by chance
        return []
    failure = first_failure(ordinary)
    message = (
        f"It is wrong at the lengths {wrong} and right at {right}: look at the edges of tiles, at "
        "padding and at windows."
    )
    return [Finding("length", message, failure.difference(), failure.X)]
