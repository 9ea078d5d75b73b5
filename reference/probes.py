"""The steps of `textbook.probes`, refusing where rounding or noise would spoil them."""

import numpy as np

from attention_claims.contract import Array, NotIdentifiable, Oracle, PrecisionLost

from .arithmetic import logit, rounding_unit
from .textbook.probes import ask_probes, attention_weight, read_v

SMALL_BATCH = 1024
"""Below this many numbers, a call of the oracle costs more than the work that it asks for."""


def in_groups(Q: Array) -> list[Array]:
    """The d last tokens of d² probes. Each is a group of its own, unless d is small."""
    groups = min(len(Q), 1 + len(Q) ** 3 // SMALL_BATCH)
    return np.array_split(Q, groups) if groups > 1 else [Q]


def read_values(oracle: Oracle) -> Array:
    """v, which must not be 0."""
    v = read_v(oracle)
    if abs(v).max() <= oracle.tolerance:
        raise NotIdentifiable("v = 0, as far as the answers show: the output is then 0 for every W")
    return v


def read_scores(oracle: Oracle, U: Array, Q: Array, v: Array) -> Array:
    """uᵀWq for each probe. The rows of U and Q are broadcast against each other."""
    base, gain = Q @ v, U @ v
    _require_gain(gain)
    alpha = attention_weight(ask_probes(oracle, U, Q), base, gain)
    _require_unsaturated(oracle, alpha, base, gain)
    scores: Array = logit(alpha)
    return scores


def _require_gain(gain: Array) -> None:
    if not gain.all():
        raise PrecisionLost("a probe is orthogonal to v, so its answer holds no score")


def _require_unsaturated(oracle: Oracle, alpha: Array, base: Array, gain: Array) -> None:
    """An error δ in α becomes δ/(α(1 − α)) in the score. Stop once half of the digits are gone."""
    delta = ((abs(base) + abs(gain)) * rounding_unit(oracle) + oracle.tolerance) / abs(gain)
    slope = alpha * (1 - alpha)
    if not ((slope > 0) & (slope**2 > delta)).all():
        raise PrecisionLost(
            "an attention weight is too near 0 or 1 to invert at this precision: pass a "
            "norm_bound ≥ ‖W‖_F, use finer answers, or check that the function is one head"
        )
