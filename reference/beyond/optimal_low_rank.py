"""A head of rank ≤ r from d + r(2d − r) queries: one for each free parameter."""

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.contract.numbers import whole_number

from ..arithmetic import cast, random_rotation, rounding_unit, solve, working_precision
from ..probes import checked_bound, equal_angle_basis, probe_lengths, read_scores, read_values
from .skeleton import read_skeleton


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
        PrecisionLost: a score saturates the sigmoid.
    """
    with working_precision(oracle, d) as d:
        r, rng = whole_number(max_rank, "max_rank", 1, 2**31), np.random.default_rng(rng)
        spare = whole_number(check_columns, "check_columns", 0, d)
        # Random unit probes score about ‖W‖_F/d. Scaling for the worst case would cost digits.
        a, b = probe_lengths(oracle, checked_bound(norm_bound), reach=d / 4)
        v = read_values(oracle)

        # Both bases are random, and every u makes the same angle with v.
        turn, Q = random_rotation(d, rng), random_rotation(d, rng)
        U = equal_angle_basis(turn @ (v / abs(v).max()).astype(float)) @ turn
        U, Q = cast(oracle, U) * a, cast(oracle, Q) * b

        def read(rows: Array, j: int) -> Array:
            return read_scores(oracle, U[rows], Q[j], v)

        # Scores are of order 1, and keep at least half of their digits.
        floor = (rounding_unit(oracle) + oracle.tolerance / abs(U[0] @ v)) ** 0.5
        T = read_skeleton(read, (d, d), r, spare, floor)  # T = U·W·Qᵀ
        return solve(Q, solve(U, T).T).T, v
