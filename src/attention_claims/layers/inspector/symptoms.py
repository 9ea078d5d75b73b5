"""Faults that show in the trials themselves, with no need for a model of the mistake."""

import numpy as np

from attention_claims.layers.forward import Recipe
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.tolerance import excess
from attention_claims.layers.inspector.trials import ORDINARY, Subject, Trial, first_failure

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


def narrower_type(recipe: Recipe, trials: list[Trial]) -> Finding | None:
    """A float64 function may do one step in float32, as some softmaxes and rotations do."""
    if trials[0].dtype != "float64" or not all(trial.fits(recipe, "float32") for trial in trials):
        return None
    failure = first_failure(trials)
    message = (
        "It agrees to float32 accuracy, but not to float64: either a step is done in float32, for "
        'which pass dtype="float32", or there is a very small fault.'
    )
    return Finding("precision", message, failure.difference(), failure.X, certain=False)


def only_some_lengths(trials: list[Trial]) -> list[Finding]:
    ordinary = [trial for trial in trials if trial.size == ORDINARY]
    wrong = sorted({trial.length for trial in trials if not trial.passed})
    right = [trial.length for trial in ordinary if trial.length not in wrong]
    # Most faults need two or three tokens to show, and that alone says nothing about lengths.
    if max(right, default=0) < 7 or all(trial.passed for trial in ordinary):
        return []
    failure = first_failure(ordinary)
    message = (
        f"It is wrong at the lengths {wrong} and right at {right}: look at the edges of tiles, at "
        "padding and at windows."
    )
    # In a half precision a small fault can hide at some lengths by chance.
    return [
        Finding(
            "length", message, failure.difference(), failure.X, not failure.dtype.endswith("16")
        )
    ]
