"""Step 2: read the values.

On a plateau g is linear in u, and the gradients of neighbouring plateaus differ by ±v_h.
"""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array

from .probe import NOISE, Probe, Retry, unit_rows
from .staircase import Staircase

SAFETY = 4
"""A few trial moves stand for thousands of real ones, so the real ones are this much shorter."""


def plateau_gradients(
    probe: Probe, stairs: Staircase, rng: np.random.Generator
) -> tuple[Array, float]:
    """A gradient for each plateau, and a bound on the error in the sum of their differences."""
    edges, gradients, shortest = stairs.edges, [], 1.0
    for middle, width in zip((edges[:-1] + edges[1:]) / 2, np.diff(edges), strict=True):
        gradient, step = _gradient(probe, stairs.u, stairs.q(middle), width, rng)
        gradients.append(gradient)
        shortest = min(shortest, step)
    return np.array(gradients), NOISE * probe.size * np.sqrt(probe.d) / shortest


def _gradient(
    probe: Probe, u: Array, q: Array, width: float, rng: np.random.Generator
) -> tuple[Array, float]:
    here, trials = probe.steps(u, q)[0], unit_rows(rng, trial_count(probe), probe.d)

    def is_linear(step: float) -> bool:
        bend = probe.steps(u + step * trials, q) + probe.steps(u - step * trials, q) - 2 * here
        return bool(abs(bend).max() <= 2 * NOISE * probe.size)

    step = safe_step(is_linear, width / 2)
    directions = np.linalg.qr(np.column_stack([u, rng.standard_normal((probe.d, probe.d - 1))]))[
        0
    ].T[1:]
    slopes = (probe.steps(u + step * directions, q) - here) / step
    return here * u + slopes @ directions, step  # along u itself, g is known without a step


def trial_count(probe: Probe) -> int:
    return int(np.clip(probe.d, 6, 64))


def safe_step(is_safe: Callable[[float], bool], step: float) -> float:
    """Shorten a move until trials show that it takes no other head across its step."""
    while not is_safe(step):
        step /= 3
        if step < 1e-11:
            raise Retry("two steps were too close together")
    return step / SAFETY
