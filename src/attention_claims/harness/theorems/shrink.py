"""Making a counterexample readable: smaller sizes, more zeros and rounder numbers.

It edits the choices and runs the theorem's body again, so every candidate meets the hypotheses.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Choices, Given, Unmet
from attention_claims.harness.theorems.sources import SHRUNK, Stage
from attention_claims.harness.theorems.trial import Attempt, Trials

SECONDS = 4
"""A failing implementation may be slow, and a smaller counterexample is only a convenience."""

READABLE = 200
"""A larger array is not edited entry by entry."""


def shrunk(trials: Trials, stage: Stage, failed: Attempt) -> Attempt:
    """The simplest attempt found that fails in the same way."""
    stage, deadline = replace(stage, source=SHRUNK), time.monotonic() + SECONDS
    seen = set()
    candidates = _simpler(failed.choices)
    while time.monotonic() < deadline and (changes := next(candidates, None)):
        choices = failed.choices | changes
        if (key := repr([np.asarray(value).tolist() for value in choices.values()])) in seen:
            continue
        seen.add(key)
        try:
            other = trials.decide(Given(stage, Dice(0), choices))[-1]
        except Unmet:
            continue
        except Outcome:  # a breach or a dead process is another failure, and a costly one
            break
        is_alike = not other.holds and type(other.failure) is type(failed.failure)
        if is_alike and _length(other.choices) < _length(failed.choices):
            failed, candidates = other, _simpler(other.choices)
    return failed


def _length(choices: Choices) -> tuple[int, int, int]:
    """How much there is to read: first the sizes, then the numbers, then their digits."""
    values = [value for name, value in choices.items() if name != "seed"]
    numbers = np.concatenate([[], *(np.ravel(x) for x in values if not isinstance(x, int))])
    wholes = sum(value for value in values if isinstance(value, int))
    shown = numbers[numbers != 0]
    return wholes + len(numbers), len(shown), sum(len(f"{x:.14g}") + (x != 1) for x in shown)


def _simpler(choices: Choices) -> Iterator[Choices]:
    """Changes to try, the boldest first."""
    arrays = {name: A for name, A in choices.items() if isinstance(A, np.ndarray)}
    for name, size in choices.items():
        if isinstance(size, int) and name != "seed":
            lower = {0, 1, 2, 3, size // 2, size // 2 + 1, size - 2, size - 1}
            yield from ({name: n} for n in sorted(lower) if 0 <= n < size)
            for k in range(size - 1) if size < 12 and " " not in name else ():
                yield {name: size - 1} | {key: _moved_last(A, size, k) for key, A in arrays.items()}
    for name, A in arrays.items():
        if A.any():
            unit = A / abs(A).max()
            wholes = (0 * A, np.sign(A), np.ones_like(A), np.round(unit), np.round(2 * unit) / 2)
            yield from ({name: B + 0.0} for B in (*wholes, _rounded(A, 1), _rounded(A, 2), unit))
    for name, x in choices.items():
        if isinstance(x, float):
            yield from ({name: y} for y in (0.0, 1.0, *(float(f"{x:.{n}g}") for n in (1, 2, 4, 8))))
    for name, A in arrays.items():
        # Equal entries change together first, since a tie may be what shows the mistake.
        for x in np.unique(abs(A[A != 0])) if A.size <= READABLE else ():
            for y in (0, 1, _rounded(x, 1), _rounded(x, 3)):
                yield {name: np.where(abs(A) == x, y * np.sign(A), A) + 0.0}
        for place in np.flatnonzero(A) if A.size <= READABLE else ():
            for y in (0, 1, 2):
                yield {name: np.where(np.arange(A.size).reshape(A.shape) == place, y, A)}


def _moved_last(A: Array, size: int, k: int) -> Array:
    """With index k last on every axis of this size, so that cutting the size short removes it."""
    order = [*range(k), *range(k + 1, size), k]
    for axis in np.flatnonzero(np.array(A.shape) == size):
        A = A.take(order, axis=axis)
    return A


def _rounded(A: Array, digits: int) -> Array:
    return np.asarray(np.vectorize(lambda x: float(f"{x:.{digits}g}"))(A))
