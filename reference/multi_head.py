"""Recovery of H heads from 4Hd² − 2H + 1 queries (B, v3 Theorems 5.1 and 5.2).

The schedule is our reconstruction. It has the paper's query count exactly.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import mpmath
import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable, Oracle, PrecisionLost, Real
from attention_claims.contract.numbers import as_mpf, whole_number

from .arithmetic import cast, norm, random_rotation, rounding_unit, solve, working_precision
from .bridges import ROOM, label
from .decoding import Decoding, Inconsistent, decode, pivots_above
from .probes import checked_bound

MAX_HEADS = 64

WORST_ERROR = 1e-3
"""Refuse if a score, or a v_h relative to its size, may be further off than this."""

WORST_ERROR_UNBRIDGED = 1e-10
"""At d = 1 no bridge can expose a head that was lost in the noise, so demand a wide gap."""

CLEAR_OF_NOISE = 1e8
"""With pivots this far above the noise, a misfit cannot be blamed on the precision."""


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
        PrecisionLost: there are too few digits for this many heads.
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
    U, Q = _bases(d, checked_bound(norm_bound), np.random.default_rng(rng))

    # Decoding is ill conditioned, so its own rounding must stay far below the answers'.
    with mpmath.workdps((oracle.digits or 16) + 20 + 4 * H0):
        # Step 1: the probes (u_i, q_1) and their bridges (u_1 + u_i, q_1) show how many heads.
        first_base = oracle(Q[:1])
        g, noise = _samples(oracle, np.vstack([U, U[0] + U[1:]]), Q[0], H0, first_base)
        pivots = [pivots_above(row, noise) for row in g]
        H = max(map(len, pivots))
        too_many = H == H0 and all(len(p) == H and p[-1] > CLEAR_OF_NOISE * noise for p in pivots)

        # Step 2: label those decodings. Their residues u_i·v_h give every v_h.
        with _explained(oracle, H0, too_many):
            found = _decoded(g, H, noise, offset=noise)
            first = [found[0], *(label(found[0], found[i], found[d + i - 1]) for i in range(1, d))]
            v = solve(U, np.array([one.residues for one in first]))
            V, V_error = v.sum(axis=1), norm(np.array([one.total_error for one in first]))
            if abs(Q[0] @ V - first_base) > ROOM * (V_error + noise):
                raise Inconsistent("the values do not add up to the one-token answer")
        with _explained(oracle, H0, too_many=False):
            _require_accuracy(first, WORST_ERROR if d > 1 or H == H0 else WORST_ERROR_UNBRIDGED)

            def column(q: Array) -> list[Decoding]:
                g, noise = _samples(oracle, U, q, H0, oracle(q[None]) if stable else q @ V)
                return _decoded(g, H, noise, offset=noise if stable else 2 * V_error)

            # Step 3: for each other q_j, the bridges (u_i, q_1 + q_j) carry the labels over.
            columns = [first]
            for q in Q[1:]:
                columns.append(list(map(label, first, column(q), column(Q[0] + q))))
                _require_accuracy(columns[-1], WORST_ERROR)

        S = np.array([[one.scores for one in column] for column in columns]).T  # S_h = U·W_h·Qᵀ
        heads = [(solve(Q, solve(U, S[h]).T).T, v[:, h]) for h in range(H)]
        error = d * max(one.score_errors.max(initial=0) for column in columns for one in column)
    return [(+cast(oracle, W), +cast(oracle, v_h)) for W, v_h in heads], error


def _bases(d: int, bound: float | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two random, nearly orthogonal bases, scaled so that a typical score is of order 1."""
    length = 1.0 if bound is None else math.sqrt(2 * d / bound)
    grid = 2.0 ** (round(math.log2(length)) - 40)  # on it, sums of probes are exact in float64
    U, Q = random_rotation(d, rng), random_rotation(d, rng)
    return np.round(U * length / grid) * grid, np.round(Q * length / grid) * grid


def _samples(oracle: Oracle, U: Array, q: Array, H: int, base: Real) -> tuple[Array, Real]:
    """g(m) = F([q + u; q × m]) − q·V for m = 1..2H, a row for each u; and the noise in it."""
    answers = []
    for m in range(1, 2 * H + 1):
        X = np.tile(q, (len(U), m + 1, 1))
        X[:, 0] += U
        answers.append(oracle(X))
    y = as_mpf(np.stack(answers, axis=1))
    size = max(abs(y).max(), abs(base))
    return y - base, oracle.tolerance + 4 * size * rounding_unit(oracle)  # several roundings


def _decoded(g: Array, H: int, noise: Real, offset: Real) -> list[Decoding]:
    nothing = np.empty(0, dtype=object)
    if H == 0:  # all that may hide in the noise
        return [Decoding(nothing, nothing, nothing, nothing, 1000 * noise)] * len(g)
    return [decode(row[: 2 * H], noise, offset) for row in g]


def _require_accuracy(column: list[Decoding], limit: float) -> None:
    score_errors = np.array([one.score_errors for one in column])
    sizes = np.array([abs(one.residues) for one in column]).max(axis=0)
    residue_errors = np.array([one.residue_errors for one in column]).max(axis=0)
    if (score_errors > limit).any() or (residue_errors > limit * sizes).any():
        raise Inconsistent("the decoded heads may be too far off")


@contextmanager
def _explained(oracle: Oracle, H: int, too_many: bool) -> Iterator[None]:
    """Turn an inconsistency into the refusal that names its likely cause."""
    try:
        yield
    except Inconsistent as error:
        if too_many:
            raise NotIdentifiable(
                f"{error}: there are more than max_heads = {H} heads, or the function is not "
                "attention to the precision that its oracle declares"
            ) from None
        have = round(-mpmath.log10(oracle.tolerance + rounding_unit(oracle)))
        usual = 10 + 8 * H  # what the claim multi-head-recovery measures, with room
        raise PrecisionLost(
            f"{error}: the answers have about {have} digits, and up to {H} heads need about "
            f"{usual if have < usual else 2 * have} (more if they are close or W is not to scale)"
        ) from None
