"""Step 2: count the heads and tell them apart, along one direction u.

As q varies, G(u, q) = Σ_h a_h·O_hᵀu spans H dimensions, and the cubic finds the O_hᵀu among them.
It needs scores near 1 in every head, so most of the work here is to choose the queries.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.linalg import norm
from scipy.special import logit

from attention_claims.contract import Array

from . import guards
from .cubic import MULTIPLES, separate
from .probe import Probe

SPREAD = 1.5
"""Of the scores that we aim for: enough to bend the sigmoid, too little to saturate it."""
COPIES = 3
"""Of q, after q + u. They put a flat head's weight at ¼, where the sigmoid bends, and not at ½."""
TRIES = 5
POOL = 200
"""The queries from which step 3 chooses its own."""


@dataclass(frozen=True)
class Marker:
    """A token u whose values O_hᵀu are known, so that an answer shows each head's weight on it.

    Attributes:
        values: (H, d).
        queries, weights: Tokens q, and each head's weight on q + u in [q + u; q].
    """

    u: Array
    values: Array
    queries: Array
    weights: Array


def find_marker(probe: Probe, length: float, noise: float) -> Marker:
    """Separate the heads with random queries, and again with queries aimed at every head."""
    for tries_left in reversed(range(TRIES)):
        u = length * probe.directions()
        Q, scores = _random_scores(probe, u, noise)
        steepest = np.sqrt((scores**2).mean(axis=0).max())
        if steepest > 1.5 * SPREAD and tries_left:
            length *= np.sqrt(SPREAD / steepest)
            continue
        Q = _aimed(probe, u, Q, scores)
        H = scores.shape[1]
        values, _, misfit = separate(_gains(probe, u, Q), u @ probe.total, H, probe.rng)
        if guards.fits_cubic(misfit, values, noise):
            return Marker(u, values, Q[:POOL], probe.gain(u, Q[:POOL]) @ np.linalg.pinv(values))
    raise guards.not_bilinear(misfit)


def _random_scores(probe: Probe, u: Array, noise: float) -> tuple[Array, Array]:
    """Queries q in every direction, and each head's score of u for each of them."""
    Q = _across(u, norm(u) * probe.basis())
    gains = _gains(probe, u, Q)
    H = guards.counted_heads(probe, u, np.concatenate(gains[:, :64]), noise)
    if len(Q) < _samples(H):
        more = _across(u, norm(u) * probe.directions(_samples(H) - len(Q)))
        Q, gains = np.vstack([Q, more]), np.hstack([gains, _gains(probe, u, more)])
    first, _, last = logit(separate(gains, u @ probe.total, H, probe.rng)[1].clip(1e-5, 1 - 1e-5))
    return Q, (first - last) / (MULTIPLES[0] - MULTIPLES[-1])


def _aimed(probe: Probe, u: Array, Q: Array, scores: Array) -> Array:
    """Queries along the scores' gradients, where a flat head scores √d times as much."""
    H = scores.shape[1]
    gradients = Q.T @ (scores - scores.mean(axis=0)) * probe.layer.dimension / norm(Q) ** 2
    axes, slopes, _ = np.linalg.svd(gradients, full_matrices=False)
    reach = np.minimum(SPREAD / slopes, norm(u) / np.sqrt(H))
    aimed = _across(u, probe.layer.centred(probe.rng.normal(0, reach, (_samples(H), H)) @ axes.T))
    return np.asarray(aimed / np.maximum(1, norm(aimed, axis=1, keepdims=True) / norm(u)))


def _gains(probe: Probe, u: Array, Q: Array) -> Array:
    return np.array([probe.gain(t * u, Q, COPIES) / t for t in MULTIPLES])


def _samples(H: int) -> int:
    """A quarter more than the cubic has coefficients, and some for when that is few."""
    return 5 * (comb(H + 2, 3) + comb(H + 1, 2)) // 4 + 100


def _across(u: Array, Q: Array) -> Array:
    """At right angles to u, so that q + u stays in the ball."""
    return np.asarray(Q - np.outer(Q @ u, u) / (u @ u))
