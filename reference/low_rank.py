"""Recovery of a head of rank ≤ r from d + m queries (A, v1 Theorem 5.2)."""

import numpy as np

from attention_claims.contract import Head, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import whole_number

from .arithmetic import cast, working_precision
from .nuclear_norm import MAX_MEASUREMENTS, min_nuclear_norm
from .probes import checked_bound, probe_lengths, read_scores, read_values

DEFAULT_OVERSAMPLING = 4
"""C in m = C·r·2d. The paper gives no value; the claim rop-recovery measures where it suffices."""

RANK_CUTOFF = 1e-6
"""Smaller singular values, relative to the largest or to a score of 1, are the solver's error."""


def learn_low_rank(
    oracle: Oracle,
    *,
    max_rank: int,
    measurements: int | None = None,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> Head:
    """Return (W, v). The program is solved in float64, so W is float64 for every oracle.

    `norm_bound` ≥ ‖W‖_F scales the probes. Without it, float64 needs ‖W‖_F of about 1 or less.

    Raises:
        NotIdentifiable: v = 0, or the solution's rank shows that it is not W.
        PrecisionLost: a score saturates the sigmoid.
        NotConverged: the solver ran out of iterations.
    """
    with working_precision(oracle, d) as d:
        r = min(d, whole_number(max_rank, "max_rank", 0, 2**31))
        m = DEFAULT_OVERSAMPLING * max(r, 1) * 2 * d if measurements is None else measurements
        m = whole_number(m, "measurements", 1, MAX_MEASUREMENTS)
        # aᵀWb has standard deviation ‖W‖_F and heavy tails, hence the short reach.
        scale_a, scale_b = probe_lengths(oracle, checked_bound(norm_bound), reach=0.5)
        a, b = np.random.default_rng(rng).standard_normal((2, m, d))

        v = read_values(oracle)
        scores = read_scores(oracle, cast(oracle, a) * scale_a, cast(oracle, b) * scale_b, v)
        W = min_nuclear_norm(a, b, scores.astype(np.float64))

        # A solution with fewer free parameters than measurements does not fit them by chance.
        singular = np.linalg.svd(W, compute_uv=False)
        cutoff = max(RANK_CUTOFF, float(oracle.tolerance / abs(v).max()) ** 0.5)
        rank = int((singular > cutoff * max(singular[0], cutoff)).sum())
        if m < d * d and (rank > r or m <= rank * (2 * d - rank)):
            raise NotIdentifiable(
                f"the solution has rank {rank}, which {m} measurements do not confirm for "
                f"max_rank = {max_rank}: W's rank is higher, or more measurements are needed"
            )
        return W / float(scale_a * scale_b), v
