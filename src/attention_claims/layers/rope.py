"""RoPE's frequencies: the plain ones, and the scalings that stretch them for a longer context."""

import math

import numpy as np

from attention_claims.contract import Array


def plain_frequencies(base: float, pairs: int) -> Array:
    return np.asarray(float(base) ** (-np.arange(pairs) / pairs))


def slowed(plain: Array, factor: float, share: Array) -> Array:
    """Each frequency goes its `share` of the way, from 0 to 1, to being `factor` times lower."""
    return np.asarray(plain * (1 + np.clip(share, 0, 1) * (1 / factor - 1)))


def llama3_share(plain: Array, context: int, low: float, high: float) -> Array:
    """A pair that turns under `low` times in the original context is slowed in full."""
    turns = context * plain / (2 * math.pi)
    return np.asarray((high - turns) / (high - low))


def yarn_share(
    base: float, pairs: int, context: int, slow: float, fast: float, truncate: bool
) -> Array:
    """A ramp from the pair that turns `fast` times in the original context to the `slow` one."""
    first, last = (pairs * math.log(context / (2 * math.pi * n), base) for n in (fast, slow))
    if truncate:
        first, last = math.floor(first), math.ceil(last)
    first, last = max(first, 0), min(last, 2 * pairs - 1)
    return (np.arange(pairs) - first) / (last - first or 0.001)
