"""A function that gives one input different outputs either keeps state, or is random."""

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS, FunctionRaised, rounded
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.expected import ORDINARY
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import Inspected, is_half

NONDETERMINISTIC = "The same input gives different outputs: is dropout still on?"
REPEATS = 12


def unsteadiness(fn: Inspected, name: str = "It") -> Finding | None:
    """The shape stays that of its very first call, as a stale cache demands."""
    (X, Y), dtype, rng = fn.first, fn.dtype, fn.rng
    stateful = f"{name} keeps state between calls: is there a cache that is not reset?"

    def gap(A: Array, B: Array) -> float:
        return float(np.linalg.norm(_finite(A) - _finite(B)) / (np.linalg.norm(_finite(Y)) or 1))

    # Two runs of a parallel kernel may add up in another order, and so round differently.
    noise = UNITS[dtype] * (4 if is_half(dtype) else 1000)
    try:
        other, again = fn(rounded(rng.standard_normal(X.shape), "bfloat16")), fn(X)
        if np.array_equal(other[:, 0], Y[:, 0]) and gap(Y[:1, 0], Y[1:, 0]) > noise:
            evidence = "On another input, the first token's output is still that of the first call."
            return Finding("cache", stateful, evidence, X)
        if gap(again, Y) <= noise:
            return None
        repeats = [fn(X) for _ in range(REPEATS)]
    except FunctionRaised as error:
        return Finding("cache", stateful, f"It took this shape at first, but then {error}.", X)
    # Chance stays as large from call to call, whereas repeats of X crowd the rest out of a cache.
    if 3 * max(map(gap, repeats[-4:], repeats[-5:])) < max(gap(Y, again), gap(Y, repeats[-1])):
        evidence = "Its output for one input depends on earlier calls, and settles on repeating."
        return Finding("cache", stateful, evidence, X)
    evidence = f"Two calls differ by {gap(again, Y):.2g}, relatively, and repeats do not settle."
    return Finding("nondeterministic", NONDETERMINISTIC, evidence, X)


def late_unsteadiness(failing: list[Comparison]) -> Finding | None:
    """Randomness that the first, short input did not show."""
    for one in [one for one in failing if one.size == ORDINARY][-2:]:
        moved = np.linalg.norm(_finite(one.call(one.X)) - _finite(one.output), axis=-1)
        if (worst := np.max(moved / (one.tolerance + np.finfo(float).tiny))) > 1:
            evidence = f"Two calls differ by {worst:.2g} times the tolerance."
            return Finding("nondeterministic", NONDETERMINISTIC, evidence, one.X)
    return None


def _finite(Y: Array) -> Array:
    return np.where(np.isfinite(Y), Y, 0)
