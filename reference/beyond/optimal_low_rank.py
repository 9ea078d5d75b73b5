"""A head of rank ≤ r from d + r(2d − r) queries: one for each free parameter."""

from functools import partial

import numpy as np

from attention_claims.contract import Array, Head, Oracle, PrecisionLost, Real
from attention_claims.contract.numbers import whole_number

from ..arithmetic import (
    cast,
    from_bases,
    norm,
    random_rotation,
    rounding_unit,
    short,
    sigmoid,
    working_precision,
)
from ..probes import read_scores, read_values
from ..scaling import checked_bound, probe_lengths, relative_noise, require_tight_bound
from ..textbook.probes import equal_angle_basis
from .skeleton import read_skeleton

TYPICAL_SCORE = 0.25


def learn_low_rank_optimal(
    oracle: Oracle,
    *,
    max_rank: int,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
    check_columns: int = 0,
) -> Head:
    """Return (W, v), if rank W ≤ `max_rank`.

    The count leaves no query to check the rank, so a higher one gives a wrong W. Each of
    `check_columns` costs d − r more queries, and one is enough to refuse such a W.

    Raises:
        NotIdentifiable: v = 0, or a check column shows a higher rank.
        PrecisionLost: a score saturates the sigmoid, `norm_bound` is far too loose, or the
            answers are too noisy for a check column to show anything.
    """
    with working_precision(oracle, d) as d:
        r, rng = whole_number(max_rank, "max_rank", 1, 2**31), np.random.default_rng(rng)
        spare = whole_number(check_columns, "check_columns", 0, d)
        # Random unit probes score about ‖W‖_F/d. Scaling for the worst case would cost digits.
        bound = checked_bound(norm_bound)
        a, b = probe_lengths(oracle, bound, reach=d * TYPICAL_SCORE)
        v = read_values(oracle)

        # Both bases are random, and every u makes the same angle with v.
        turn, Q = random_rotation(d, rng), random_rotation(d, rng)
        U = equal_angle_basis(turn @ (v / abs(v).max()).astype(float)) @ turn
        U, Q = cast(oracle, U) * a, cast(oracle, Q) * b

        def read(rows: Array, j: int) -> Array:
            return read_scores(oracle, U[rows], Q[j], v)

        T = read_skeleton(read, (d, d), r, spare, partial(_noise_floor, oracle, v, r))  # U·W·Qᵀ
        W = from_bases(U, T, Q)
        # u·v is ‖v‖/√d. The logit, the scale of the probes and the skeleton each cost about 4.
        require_tight_bound(bound, norm(W), relative_noise(oracle, v), gain=64 * d**0.5)
        return W, v


def _noise_floor(oracle: Oracle, v: Array, r: int, scores: Array) -> Real:
    """What noise may leave of a check column: each entry mixes the errors of about r + 1 scores."""
    in_weight = (1000 * rounding_unit(oracle) + oracle.tolerance / norm(v)) * len(v) ** 0.5
    steepest = abs(scores).max()
    floor = 8 * (r + 1) ** 0.5 * in_weight / (sigmoid(steepest) * sigmoid(-steepest))
    if floor > TYPICAL_SCORE / 2:
        raise PrecisionLost(
            f"the answers are too noisy for check_columns: noise may move a score by {short(floor)}"
        )
    return floor
