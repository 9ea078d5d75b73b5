"""Recovering a sublayer as it is served: in float32, behind its norm, with RoPE.

Tokens are bounded and digits are few, so saturation is of no use. But the answer is a vector, and
that tells the heads apart. docs/recovering.md has the method; each step here has a file.
"""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array

from . import guards, verify
from .guards import MAX_HEADS
from .heads import find_marker
from .model import Architecture, Attention
from .polish import polished
from .probe import Probe
from .scores import read_scores
from .values import read_values

__all__ = ["MAX_HEADS", "Architecture", "Attention", "learn_served_layer"]

ATTEMPTS = 3
"""The error varies tenfold with the luck of the probes."""


def learn_served_layer(
    oracle: Callable[[Array], Array],
    layer: Architecture,
    rng: np.random.Generator,
    tolerance: float = 1e-3,
) -> tuple[Attention, float]:
    """The attention behind the norm, and its relative error on fresh sequences.

    Args:
        oracle: From (B, N, d) to every token's output (B, N, d), or to the last one's (B, d).
        tolerance: A larger error is refused.
    """
    probe = Probe(oracle, layer, rng)
    with guards.breakdown_refused():
        length = probe.telling_length()
        noise = guards.measured_noise(probe, length)
        probe.calibrate(length)
        noise = guards.require_norm_undone(probe, length, noise)

        for _ in range(ATTEMPTS):
            marker = find_marker(probe, length, noise)
            V, out = polished(probe, *read_values(probe, marker))
            Q, K = read_scores(probe, V, out, float(np.linalg.norm(marker.u)))
            found = Attention(Q, K, V, out, probe.offset, layer.frequencies, probe.causal)

            errors = verify.fresh_errors(probe, found, length)
            if max(errors.values()) <= tolerance:
                return found, max(errors.values())
    raise verify.refusal(errors, tolerance)
