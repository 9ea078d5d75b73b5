"""Step 1: count the heads.

With u huge, each sigmoid is a step. As q goes half way round a circle every score changes sign
once, so g is a staircase with one step for each head.
"""

from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array, NotIdentifiable

from .probe import NOISE, Probe, unit_rows

MAX_HEADS = 128
GRID = 32

RESOLUTION = 2.0**-40
"""The angle to within which a step is located."""


@dataclass(frozen=True)
class Staircase:
    """For a unit vector u, the angles in (0, π) at which g steps, and by how much."""

    u: Array
    plane: Array
    angles: Array
    jumps: Array

    def q(self, angle: Array | float) -> Array:
        return np.asarray(np.stack([np.cos(angle), np.sin(angle)], axis=-1) @ self.plane)

    @property
    def edges(self) -> Array:
        """The ends of the H + 1 plateaus. Half a turn on, the same steps come again."""
        return np.concatenate([self.angles[-1:] - np.pi, self.angles, self.angles[:1] + np.pi])

    @property
    def gaps(self) -> Array:
        """The angle from each step to the next one, and less where a query bias's z is small."""
        widths = np.diff(self.edges)
        gaps = np.minimum(widths[:-1], widths[1:])
        if self.plane.shape[1] > len(self.u):  # the token q/z blows up as z goes to 0
            gaps = np.minimum(gaps, abs(self.q(self.angles)[:, -1]) * np.sqrt(len(self.u)) / 3)
        return np.asarray(gaps)

    @property
    def quality(self) -> tuple[int, float]:
        """The most steps; then the least error, which falls with a step's height and its gap."""
        return len(self.angles), float(np.min(abs(self.jumps) * self.gaps**2, initial=np.inf))


def best_staircases(probe: Probe, rng: np.random.Generator) -> list[Staircase]:
    """The best few circles. One costs about 35 queries a head, so a wide model can try many."""
    circles = int(np.clip(probe.d // 8, 3, 48))
    ranked = sorted(_staircases(probe, circles, rng), key=lambda one: one.quality)
    best = ranked[::-1][: max(1, circles // 4)]
    return [stairs for stairs in best if len(stairs.angles) == len(best[0].angles)]


def _staircases(probe: Probe, count: int, rng: np.random.Generator) -> list[Staircase]:
    """All circles are bisected together, since a call of the oracle costs more than a query."""
    circles = [_circle(probe, rng) for _ in range(count)]
    U, planes = map(np.array, zip(*circles, strict=True))

    def measured(which: Array, angles: Array) -> Array:
        turns = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        return probe.steps(U[which], np.einsum("ki,kij->kj", turns, planes[which]))

    which = np.repeat(np.arange(count), GRID + 1)
    angles = np.tile(np.linspace(0, np.pi, GRID + 1), count)
    heights = measured(which, angles)
    while True:
        jumps = np.diff(heights)
        (steps,) = np.nonzero((abs(jumps) > NOISE * probe.size) & (np.diff(which) == 0))
        if np.bincount(which[steps], minlength=1).max() > MAX_HEADS:
            raise NotIdentifiable(
                f"huge scores do not make a staircase of at most {MAX_HEADS} steps, so this is "
                "not softmax attention in float64: is there a soft cap, or a narrower type?"
            )
        middles, owners = (angles[steps] + angles[steps + 1]) / 2, which[steps]
        if np.diff(angles)[steps].max(initial=0) < RESOLUTION:
            return [
                Staircase(u, plane, middles[owners == k], jumps[steps[owners == k]])
                for k, (u, plane) in enumerate(circles)
            ]
        heights = np.insert(heights, steps + 1, measured(owners, middles))
        angles, which = np.insert(angles, steps + 1, middles), np.insert(which, steps + 1, owners)


def _circle(probe: Probe, rng: np.random.Generator) -> tuple[Array, Array]:
    """A unit vector u, and a plane for q to go round in."""
    plane = np.linalg.qr(rng.standard_normal((probe.width, 2)))[0].T
    if probe.width > probe.d:  # by chance, z could be small all the way round
        plane[:, -1] *= 1.5 / np.sqrt(probe.d) / np.hypot(*plane[:, -1])
    return unit_rows(rng, 1, probe.d)[0], plane
