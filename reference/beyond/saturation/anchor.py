"""Step 3: find each head's anchor.

At the middle of its step, and with u shorter, one head is a smooth sigmoid while the others are
still saturated. Near there, one query reads that head's score alone.
"""

from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array

from .probe import HUGE, Probe, Retry
from .staircase import RESOLUTION, Staircase

SATURATED = 80
"""The score of the other heads at an anchor. Half of it still rounds a sigmoid to 0 or 1."""

READABLE = 1e-4
"""A weight nearer than this to 0 or 1 has too few digits to invert."""

OFFSET = 256 * RESOLUTION
"""An angle that is clearly beside a step, and nearer than any other step that we can handle."""


class Saturated(Retry):
    """A score was too large to read."""


class SharedStep(Retry):
    """A step is not the sigmoid of one head."""


@dataclass(frozen=True)
class Anchor:
    """Unit vectors with uᵀWq = 0 for one head, around which g = u·others + (u·v)·σ(uᵀWq).

    Attributes:
        slope: The size of this head's score for unit vectors, as the circle shows it.
        least_length: The shortest u that keeps the other heads saturated.
        gap: The angle to the nearest other step.
    """

    probe: Probe
    u: Array
    q: Array
    v: Array
    others: Array
    slope: float
    least_length: float
    gap: float

    def scores(self, U: Array, Q: Array, length: float) -> Array:
        """uᵀWq for rows near the anchor, measured with u at this length."""
        weights = (self.probe(length * U, Q) / length - U @ self.others) / (U @ self.v)
        return _logit(weights) / length


def steepest(probe: Probe, circles: list[Staircase]) -> tuple[Staircase, Array]:
    """The circle on which the heads keep furthest from each other's steps, and their slopes.

    Well spaced steps are not enough: a head that barely changes along the circle is near its own
    step everywhere.
    """
    measured = [
        (stairs, np.array([_signed_slope(probe, stairs, angle) for angle in stairs.angles]))
        for stairs in circles
    ]

    def least_gap(stairs: Staircase, slopes: Array) -> float:
        usual = np.median(abs(slopes)) if len(slopes) else 1
        return float(
            np.minimum(_clearances(stairs, slopes) / usual, stairs.gaps).min(initial=np.inf)
        )

    return max(measured, key=lambda pair: least_gap(*pair))


def anchors(probe: Probe, stairs: Staircase, slopes: Array, gradients: Array) -> list[Anchor]:
    found, least = [], SATURATED / _clearances(stairs, slopes)
    for h, q in enumerate(stairs.q(stairs.angles)):
        off, on = gradients[h : h + 2] if slopes[h] > 0 else gradients[h : h + 2][::-1]
        found.append(
            Anchor(probe, stairs.u, q, on - off, off, abs(slopes[h]), least[h], stairs.gaps[h])
        )
    return found


def _clearances(stairs: Staircase, slopes: Array) -> Array:
    """At each step, the smallest score that another head has, for unit vectors."""
    scores = abs(slopes * np.sin(np.subtract.outer(stairs.angles, stairs.angles)))
    np.fill_diagonal(scores, np.inf)
    return np.asarray(scores.min(axis=1, initial=np.inf))


def has_shared_step(probe: Probe, stairs: Staircase) -> bool:
    """Two sigmoids look like one near their middle, so test each step far into its tails."""
    try:
        for angle in stairs.angles:
            slope = abs(_signed_slope(probe, stairs, angle))
            _signed_slope(probe, stairs, angle, length=6 / (slope * OFFSET))
    except SharedStep:
        return True
    return False


def _signed_slope(probe: Probe, stairs: Staircase, angle: float, length: float = 0) -> float:
    """How fast the head's score grows with the angle, for a unit u."""

    def weights(lengths: Array | float, offsets: Array, copies: int = 1) -> Array:
        """How far g is through the step, from 0 before it to 1 after it."""
        lengths = np.concatenate([[HUGE, HUGE], lengths * np.ones_like(offsets)])
        Q = stairs.q(angle + np.concatenate([[-OFFSET, OFFSET], offsets]))
        before, after, *g = probe(np.outer(lengths, stairs.u), Q, copies) / lengths
        if before == after:
            raise SharedStep("two steps cancelled")
        return np.asarray((np.array(g) - before) / (after - before))

    # Shorten u until the step is smooth.
    lengths = HUGE / 8.0 ** np.arange(1, 36)
    smooth = weights(lengths, np.full(len(lengths), OFFSET)) < 1 - 10 * READABLE
    length = length or lengths[smooth.argmax()]

    # One head's logit is a straight line in the angle.
    offsets = OFFSET * np.array([-1, -0.4, 0, 0.7, 1])
    try:
        line = _logit(weights(length, offsets))
    except Saturated:
        raise SharedStep("a step is not a sigmoid") from None
    slope, middle = np.polyfit(offsets, line, 1)
    if not slope > 0 or abs(slope * offsets + middle - line).max() > 1e-3:
        raise SharedStep("a step is not a sigmoid")

    # (W, v) and (−W, −v) make the same step. A second copy of q lowers the true score by ln 2.
    lowered = weights(length, np.array([-middle / slope]), copies=2)[0] < 0.5
    return float(slope / length * (1 if lowered else -1))


def _logit(weights: Array) -> Array:
    if not (abs(weights - 0.5) < 0.5 - READABLE).all():
        raise Saturated("a score near an anchor was too large to read")
    return np.asarray(np.log(weights / (1 - weights)))
