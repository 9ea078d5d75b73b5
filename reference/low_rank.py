"""Recovery of a head of rank ≤ r from d + m queries (A, v1 Theorem 5.2)."""

import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import whole_number

from .arithmetic import cast, norm, working_precision
from .nuclear_norm import MAX_MEASUREMENTS, solve_to
from .probes import read_scores, read_values
from .scaling import checked_bound, probe_lengths, relative_noise, require_tight_bound

DEFAULT_OVERSAMPLING = 4
"""C in m = C·r·2d. The paper gives no value; the claim rop-recovery measures where it suffices."""

RANK_CUTOFF = 1e-6
"""Smaller singular values, relative to the largest, are the solver's error."""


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
        PrecisionLost: a score saturates the sigmoid, or `norm_bound` is far too loose.
        NotConverged: the solver ran out of iterations.
    """
    with working_precision(oracle, d) as d:
        r = min(d, whole_number(max_rank, "max_rank", 0, 2**31))
        m = DEFAULT_OVERSAMPLING * max(r, 1) * 2 * d if measurements is None else measurements
        m = whole_number(m, "measurements", 1, MAX_MEASUREMENTS)
        # aᵀWb has standard deviation ‖W‖_F and heavy tails, hence the short reach.
        bound = checked_bound(norm_bound)
        scale_a, scale_b = probe_lengths(oracle, bound, reach=0.5)
        a, b = np.random.default_rng(rng).standard_normal((2, m, d))

        v = read_values(oracle)
        scores = read_scores(oracle, cast(oracle, a) * scale_a, cast(oracle, b) * scale_b, v)

        # A score's error is 4·noise·‖v‖/|a·v|. Both are averaged in the square.
        noise, gain = relative_noise(oracle, v), 4 * norm(norm(v) / (a @ v)) / m**0.5
        size, error = float(norm(scores)) / m**0.5, float(gain * noise)
        require_tight_bound(bound, size / (scale_a * scale_b), noise, 2 * gain)
        W = solve_to(a, b, scores.astype(np.float64), 3 * error / max(size, error, 1e-300))
        _require_confirmed_rank(W, error, m, max_rank)
        return W / float(scale_a * scale_b), v


def _require_confirmed_rank(W: Array, error: float, m: int, max_rank: int) -> None:
    """A solution with fewer free parameters than measurements does not fit them by chance."""
    d, singular = len(W), np.linalg.svd(W, compute_uv=False)
    rank = int((singular > max(RANK_CUTOFF * singular[0], 3 * error)).sum())
    if m < d * d and (rank > max_rank or m <= rank * (2 * d - rank)):
        raise NotIdentifiable(
            f"the solution has rank {rank}, which {m} measurements do not confirm for "
            f"max_rank = {max_rank}: W's rank is higher, or more measurements are needed"
        )
