"""Step 2: read the values.

On a plateau g is linear in u, and the gradients of neighbouring plateaus differ by ±v_h.
"""

import numpy as np

from attention_claims.contract import Array

from .moves import move_on_plateau
from .probe import NOISE, Probe, basis_from
from .staircase import Staircase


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
    here = probe.steps(u, q)[0]
    step, directions = move_on_plateau(probe, u, q, here, width, rng), basis_from(u, rng)[1:]
    slopes = (probe.steps(u + step * directions, q) - here) / step
    return here * u + slopes @ directions, step  # along u itself, g is known without a step
