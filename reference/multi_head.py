"""Recovery of H heads from 4Hd² − 2H + 1 queries (B, v3 Theorems 5.1 and 5.2).

This is the schedule of `textbook.multi_head`, with scaled probes and the faster `decoding`.
Whatever bounds an error or refuses is in `multi_head_guard`.
"""

import math

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.contract.numbers import whole_number
from attention_claims.contract.precision import precision

from .arithmetic import cast, from_bases, random_rotation, solve, working_precision
from .decoding import Decoding
from .multi_head_guard import Guard, label
from .scaling import checked_bound
from .textbook.multi_head import ask_repeated

MAX_HEADS = 64


def learn_multi_head(
    oracle: Oracle,
    *,
    max_heads: int,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> list[Head]:
    """Return the canonical heads, from 4Hd² − 2H + 1 queries with H = `max_heads`.

    `norm_bound` ≥ every ‖W_h‖_F scales the probes. Without it, W's entries should be of order 1.

    Raises:
        PrecisionLost: there are too few digits for this many heads, or `norm_bound` is too loose.
        NotIdentifiable: there are more heads than `max_heads`.
    """
    with working_precision(oracle, d):
        return recover_heads(oracle, max_heads, norm_bound, rng, stable=False)[0]


def learn_multi_head_stable(
    oracle: Oracle,
    *,
    max_heads: int,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> list[Head]:
    """As `learn_multi_head`, but 2d − 2 more queries measure each q·V instead of inferring it."""
    with working_precision(oracle, d):
        return recover_heads(oracle, max_heads, norm_bound, rng, stable=True)[0]


def recover_heads(
    oracle: Oracle,
    max_heads: int,
    norm_bound: Real | None,
    rng: np.random.Generator | None,
    stable: bool,
) -> tuple[list[Head], Real]:
    """The heads, and a bound on the error in any score of order 1."""
    d, H0 = oracle.d, whole_number(max_heads, "max_heads", 1, MAX_HEADS)
    bound = checked_bound(norm_bound)
    (U, Q), guard = _bases(d, bound, np.random.default_rng(rng)), Guard(oracle, H0, bound)

    # Decoding is ill conditioned, so its own rounding must stay far below the answers'.
    with precision((oracle.digits or 16) + 20 + 4 * H0), guard.refusals():
        # Step 1: query [q_1], the probes (u_i, q_1) and their bridges (u_1 + u_i, q_1).
        base = oracle(Q[:1])
        y = ask_repeated(oracle, np.vstack([U, U[0] + U[1:]]), Q[0], H0)
        H = guard.count_heads(y, base)

        # Step 2: decode and label them. The residues u_i·v_h give every v_h, and so V.
        found = guard.decode(y, base, measured=True)
        first = [found[0], *(label(found[0], found[i], found[d + i - 1]) for i in range(1, d))]
        v = solve(U, np.array([one.residues for one in first]))
        V = v.sum(axis=1)
        guard.require_values_add_up(first, misfit=Q[0] @ V - base)

        def column(q: Array) -> list[Decoding]:
            base = oracle(q[None]) if stable else q @ V
            return guard.decode(ask_repeated(oracle, U, q, H0), base, measured=stable)

        # Step 3: for each other q_j, the bridges (u_i, q_1 + q_j) carry the labels over.
        columns = [first]
        for q in Q[1:]:
            columns.append(list(map(label, first, column(q), column(Q[0] + q))))
            guard.require_accuracy(columns[-1])

        S = np.array([[one.scores for one in column] for column in columns]).T  # S_h = U·W_h·Qᵀ
        heads = [(from_bases(U, S[h], Q), v[:, h]) for h in range(H)]
        guard.require_tight_bound([W for W, _ in heads])
    return [(+cast(oracle, W), +cast(oracle, v_h)) for W, v_h in heads], guard.score_error


def _bases(d: int, bound: float | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two random, nearly orthogonal bases, scaled so that a typical score is of order 1.

    The lengths differ too. Orthonormal probes are not in general position: if one head is another
    turned by a right angle, their scores cross a bridge in two ways.
    """
    length = 1.0 if bound is None else math.sqrt(2 * d / bound)
    grid = 2.0 ** (round(math.log2(length)) - 40)  # on it, sums of probes are exact in float64
    U, Q = (random_rotation(d, rng) * rng.uniform(0.8, 1.2, (d, 1)) for _ in range(2))
    return np.round(U * length / grid) * grid, np.round(Q * length / grid) * grid
