"""Step 4: polish the O_h, with no more queries.

What step 3 gets least right is how the span of the O_hᵀw divides among the heads. Two facts mend
that: each O_h has rank r, and they add up to F([w]).
"""

import numpy as np

from attention_claims.contract import Array

from . import guards
from .algebra import leading_svd, least_squares
from .probe import Probe

ROUNDS = 200


def polished(probe: Probe, W: Array, values: Array) -> tuple[Array, Array]:
    """V and out, whose product is the O_h, from tokens (n, d) and their values (n, H, d)."""
    r, totals = probe.layer.head_size, (W @ probe.total)[..., None]
    inverse = probe.linear_map(W, np.eye(len(W)))
    sizes = [leading_svd(inverse @ M, 2 * r + 8, probe.rng)[1] for M in values.swapaxes(0, 1)]
    guards.require_head_size(np.array(sizes), probe.layer)

    misfit = np.inf
    for _ in range(ROUNDS):
        V, out = _low_rank(probe, inverse, values)
        fitted = (W @ V @ out).swapaxes(0, 1)
        before, misfit = misfit, float(np.linalg.norm(fitted - values))
        if not misfit < 0.98 * before:
            break
        nearest = least_squares(values.mT, fitted.mT).mT @ values
        values = nearest * least_squares(nearest.mT, totals)
    return V, out


def _low_rank(probe: Probe, inverse: Array, values: Array) -> tuple[Array, Array]:
    by_head = np.ascontiguousarray(values.swapaxes(0, 1))
    out = np.array([leading_svd(M, probe.layer.head_size, probe.rng)[2] for M in by_head])
    return inverse @ (by_head @ out.mT), out
