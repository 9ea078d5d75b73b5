"""How far steps 2 and 4 may move: far enough to beat rounding, and never across another step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array

from .anchor import Anchor
from .probe import EPS, NOISE, Probe, Retry, unit_rows

SAFETY_FACTOR = 4
"""A few trial moves stand for thousands of real ones, so the real ones are this much shorter."""

ENTRY_SCORE = 0.03
"""The most that a typical entry is to score. Some entries are far above the typical one."""


def move_on_plateau(
    probe: Probe, u: Array, q: Array, here: float, width: float, rng: np.random.Generator
) -> float:
    """How far u may move while g, which is `here` at (u, q), stays linear."""
    trials = unit_rows(rng, _trial_count(probe), probe.d)

    def is_linear(step: float) -> bool:
        bend = probe.steps(u + step * trials, q) + probe.steps(u - step * trials, q) - 2 * here
        return bool(abs(bend).max() <= 2 * NOISE * probe.size)

    return _shortened(is_linear, width / 2)


def move_from_anchor(anchor: Anchor, rng: np.random.Generator) -> float:
    """How far u and q may move before another head leaves its plateau."""
    probe = anchor.probe
    P, E = (unit_rows(rng, 2 * _trial_count(probe), n) for n in (probe.d, probe.width))

    def others_stay(step: float) -> bool:
        U = anchor.u + step * P
        own = probe.steps(U, anchor.q + step * E) - U @ anchor.others
        return bool(np.minimum(abs(own), abs(own - U @ anchor.v)).max() < 100 * NOISE * probe.size)

    return _shortened(others_stay, min(anchor.gap, 0.3))


@dataclass(frozen=True)
class Moves:
    """The lengths with which a head's W is read, in bases that start along Wq and Wᵀu.

    Attributes:
        length: That of u.
        of_u, of_q: The move along each vector of the basis.
        corner: The moves of u and q for the entry that pairs the two first vectors.
        rank_floor: What rounding may leave of an entry, once the rank is used up.
    """

    length: float
    of_u: Array
    of_q: Array
    corner: tuple[float, float]
    rank_floor: float


def plan_moves(anchor: Anchor, Wq: Array, Wu: Array, reach: float) -> Moves:
    """Moves of at most `reach` that keep the head's own sigmoid readable."""
    u, q, d = anchor.u, anchor.q, len(anchor.u)
    slope_u, slope_q = float(np.linalg.norm(Wq)), float(np.linalg.norm(Wu))
    typical = max(slope_u, slope_q) / np.sqrt(d)
    # A longer u helps until the rounding of the scores outweighs that of the values and of q/z.
    faintness = anchor.probe.size / abs(u @ anchor.v)
    enough = max(10 * faintness / typical, 2 / q[-1] ** 2 if len(q) > d else 0)
    length = max(anchor.least_length, min(enough, ENTRY_SCORE / (typical * reach**2)))
    reach = min(reach, np.sqrt(3 * ENTRY_SCORE / (typical * length)))

    # The first direction of each basis is that of the linear term, so its move must be short.
    of_u, of_q = np.full(d, reach), np.full(len(q), reach)
    of_u[0], of_q[0] = (reach / max(1, length * slope * reach) for slope in (slope_u, slope_q))

    # For the corner, two short moves would give nothing. Two longer ones can cancel each other.
    shift = reach / np.sqrt(d) * min(slope_u, slope_q)
    corner = max(of_u[0], shift / (slope_u or 1)), -max(of_q[0], shift / (slope_q or 1))

    rounding = EPS * (typical + faintness / length) / reach**2
    floor = max(1e5 * rounding, 1e-5 * typical)  # a smaller excess of rank is left to `verify`
    return Moves(length, of_u, of_q, corner, floor)


def _trial_count(probe: Probe) -> int:
    return int(np.clip(probe.d, 6, 64))


def _shortened(is_safe: Callable[[float], bool], step: float) -> float:
    """Shorten a move until trials show that it takes no other head across its step."""
    while not is_safe(step):
        step /= 3
        if step < 1e-11:
            raise Retry("two steps were too close together")
    return step / SAFETY_FACTOR
