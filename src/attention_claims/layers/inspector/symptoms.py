"""Faults that show in the trials themselves, with no need for a model of the mistake."""

import numpy as np

from attention_claims.layers.callables import UNITS
from attention_claims.layers.forward import Recipe
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.tolerance import excess
from attention_claims.layers.inspector.trials import (
    LARGEST_IN_FLOAT16,
    ORDINARY,
    Subject,
    Trial,
    first_failure,
)

NONDETERMINISTIC = "The same input gives different outputs: is dropout still on?"
OVERFLOW = "The output is not finite at large scores: does the softmax subtract the highest score?"


def nondeterminism(subject: Subject, trials: list[Trial]) -> Finding | None:
    for trial in (t for t in trials if t.size == ORDINARY and t.length in (7, 65)):
        again = np.nan_to_num(subject(trial.X))
        # Two runs of a parallel kernel may round differently, but by a small part of the tolerance.
        if (worst := excess(again, np.nan_to_num(trial.observed), trial.allowed).max()) > 0.25:
            evidence = f"Two calls differ by {worst:.2g} times the tolerance."
            return Finding("nondeterministic", NONDETERMINISTIC, evidence, trial.X)
    return None


def split_off_overflow(trials: list[Trial]) -> tuple[list[Finding], list[Trial]]:
    """A finding if large scores alone are not finite, and the trials with smaller scores."""
    broken = [trial for trial in trials if not np.isfinite(trial.observed).all()]
    first = min(broken, key=lambda trial: trial.size, default=None)
    if first is None or first.size <= ORDINARY:
        return [], trials
    evidence = f"It is finite with smaller scores, and not with scores of about {first.size:g}."
    return [Finding("overflow", OVERFLOW, evidence, first.X)], [
        t for t in trials if t.size < first.size
    ]


def narrower_type(recipe: Recipe, trials: list[Trial], overflows: bool) -> Finding | None:
    """A function may do one step in a narrower type, as some softmaxes and rotations do."""
    own, largest = trials[0].dtype, max(trial.size for trial in trials)
    # float16's tolerance would excuse real faults, so it must also overflow where float16 does.
    narrow = "float16" if overflows and largest >= LARGEST_IN_FLOAT16 else "float32"
    if UNITS[narrow] <= UNITS[own] or not all(trial.fits(recipe, narrow) for trial in trials):
        return None
    failure = first_failure(trials)
    message = (
        f"It agrees to {narrow} accuracy, but not to {own}: either a step is done in {narrow}, for "
        f'which pass dtype="{narrow}", or there is a small fault.'
    )
    return Finding("precision", message, failure.difference(), failure.X, certain=False)


def only_some_lengths(trials: list[Trial]) -> list[Finding]:
    ordinary = [trial for trial in trials if trial.size == ORDINARY]
    wrong = sorted({trial.length for trial in trials if not trial.passed})
    right = [trial.length for trial in ordinary if trial.length not in wrong]
    # Most faults need two or three tokens to show, and that alone says nothing about lengths.
    if max(right, default=0) < 7 or all(trial.passed for trial in ordinary):
        return []
    if trials[0].dtype.endswith("16"):  # there a small fault hides at some lengths by chance
        return []
    failure = first_failure(ordinary)
    message = (
        f"It is wrong at the lengths {wrong} and right at {right}: look at the edges of tiles, at "
        "padding and at windows."
    )
    return [Finding("length", message, failure.difference(), failure.X)]
