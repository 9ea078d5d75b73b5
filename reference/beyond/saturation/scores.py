"""Step 4: read one head's W at its anchor (u, q).

The score at (u + p, q + e) is p·Wq + e·Wᵀu + pᵀWe, and the last term is an entry of W. The first
two would saturate the sigmoid long before that term stood clear of rounding. So we measure Wq and
Wᵀu first, and then move at right angles to them, where long moves cost nothing.
"""

import numpy as np

from attention_claims.contract import Array

from ...arithmetic import random_rotation
from ..skeleton import read_skeleton
from .anchor import Anchor, Saturated
from .plateaus import safe_step, trial_count
from .probe import EPS, NOISE, unit_rows

ENTRY_SCORE = 0.03
"""The most that a typical entry is to score. Some entries are far above the typical one."""

SPARE_COLUMNS = 8


def read_matrix(anchor: Anchor, max_rank: int | None, rng: np.random.Generator) -> Array:
    linear = _linear_terms(anchor, rng)
    reach = _reach(anchor, rng)
    for _ in range(3):
        try:
            return _read(anchor, *linear, reach, max_rank, rng)
        except Saturated:
            reach /= 4
    raise Saturated("a head's scores stayed too large to read")


def _linear_terms(anchor: Anchor, rng: np.random.Generator) -> tuple[Array, Array]:
    """Wq and Wᵀu, from moves that are short enough to read directly."""
    u, q, length = anchor.u, anchor.q, max(anchor.least_length, 1e4 / anchor.slope)
    P, E = random_rotation(len(u), rng), random_rotation(len(q), rng)
    here = anchor.scores(u, q, length)
    for step in 0.3 / (length * anchor.slope) / 30.0 ** np.arange(4):
        try:
            by_u, by_q = (
                anchor.scores(u + step * P, q, length),
                anchor.scores(u, q + step * E, length),
            )
        except Saturated:
            continue
        return (by_u - here) @ P / step, (by_q - here) @ E / step
    raise Saturated("a head's score changes too fast around its anchor")


def _reach(anchor: Anchor, rng: np.random.Generator) -> float:
    """How far u and q may move before another head leaves its plateau."""
    probe = anchor.probe
    P, E = (unit_rows(rng, 2 * trial_count(probe), n) for n in (probe.d, probe.width))

    def others_stay(step: float) -> bool:
        U = anchor.u + step * P
        own = probe.steps(U, anchor.q + step * E) - U @ anchor.others
        return bool(np.minimum(abs(own), abs(own - U @ anchor.v)).max() < 100 * NOISE * probe.size)

    return safe_step(others_stay, min(anchor.room, 0.3))


def _read(
    anchor: Anchor,
    Wq: Array,
    Wu: Array,
    reach: float,
    max_rank: int | None,
    rng: np.random.Generator,
) -> Array:
    u, q, d = anchor.u, anchor.q, len(anchor.u)
    pull_u, pull_q = float(np.linalg.norm(Wq)), float(np.linalg.norm(Wu))
    typical = max(pull_u, pull_q) / np.sqrt(d)
    # A longer u helps until the rounding of the scores outweighs that of the values and of q/z.
    faintness = anchor.probe.size / abs(u @ anchor.v)
    enough = max(10 * faintness / typical, 2 / q[-1] ** 2 if len(q) > d else 0)
    length = max(anchor.least_length, min(enough, ENTRY_SCORE / (typical * reach**2)))
    reach = min(reach, np.sqrt(3 * ENTRY_SCORE / (typical * length)))

    # The first direction of each basis is that of the linear term, so its move must be short.
    P, E = _basis_from(Wq, rng), _basis_from(Wu, rng)
    steps_u, steps_q = np.full(len(P), reach), np.full(len(E), reach)
    steps_u[0], steps_q[0] = (reach / max(1, length * pull * reach) for pull in (pull_u, pull_q))
    U, Q = u + steps_u[:, None] * P, q + steps_q[:, None] * E
    here = anchor.scores(u, q, length)[0]
    by_u, by_q = anchor.scores(U, q, length) - here, anchor.scores(u, Q, length) - here

    def entries(rows: Array, j: int) -> Array:
        cross = anchor.scores(U[rows], Q[j], length) - here - by_u[rows] - by_q[j]
        return np.asarray(cross / (steps_u[rows] * steps_q[j]))

    T = np.empty((len(P), len(E)))  # T = P·W·Eᵀ
    T[1:, 0] = entries(np.arange(1, d), 0)
    T[0, 1:] = (anchor.scores(U[0], Q[1:], length) - here - by_u[0] - by_q[1:]) / (
        steps_u[0] * reach
    )

    # For the corner, two short moves would give nothing. Two longer ones can cancel each other.
    shift = reach / np.sqrt(d) * min(pull_u, pull_q)
    p, e = max(steps_u[0], shift / (pull_u or 1)), -max(steps_q[0], shift / (pull_q or 1))
    linear = p * by_u[0] / steps_u[0] + e * by_q[0] / steps_q[0]
    T[0, 0] = (anchor.scores(u + p * P[0], q + e * E[0], length)[0] - here - linear) / (p * e)

    rank = d if max_rank is None else max_rank + len(q) - d  # a query bias may add one
    rounding = EPS * (typical + faintness / length) / reach**2
    floor = max(1e5 * rounding, 1e-5 * typical)  # a smaller excess of rank is left to `verify`

    def inner(rows: Array, j: int) -> Array:
        return entries(rows + 1, j + 1)

    T[1:, 1:] = read_skeleton(inner, T[1:, 1:].shape, rank, SPARE_COLUMNS, floor)
    return np.asarray(P.T @ T @ E)


def _basis_from(first: Array, rng: np.random.Generator) -> Array:
    """Random orthonormal rows, of which the first points along `first`."""
    basis = np.linalg.qr(
        np.column_stack([first, rng.standard_normal((len(first), len(first) - 1))])
    )[0].T
    return np.asarray(-basis if basis[0] @ first < 0 else basis)
