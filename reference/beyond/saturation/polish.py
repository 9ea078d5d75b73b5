"""Step 5: Gauss–Newton on fresh probes, which takes a small model down to rounding error."""

import numpy as np
import scipy

from attention_claims.contract import Array, Head

from .probe import Probe, Retry, unit_rows

MAX_PARAMETERS = 2500
"""The Jacobian is dense, and then takes 100 MB."""

PROBES_PER_PARAMETER = 2
ITERATIONS = 4


def on_the_slope(W: Array, sizes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Probes at which a random score would have these sizes, but W's own is of order 1."""
    U, Q = unit_rows(rng, len(sizes), len(W)), unit_rows(rng, len(sizes), W.shape[1])
    U *= (sizes * len(W) / np.linalg.norm(W))[:, None]
    keys = Q @ W.T
    excess = (U * keys).sum(axis=1) - rng.uniform(-2, 2, len(sizes))
    return U - keys * (excess / (keys**2).sum(axis=1))[:, None], Q


def predicted(heads: list[Head], U: Array, Q: Array) -> tuple[Array, Array, Array]:
    """Each head's weight and value at each probe, and the size of g's rounding, in roundings."""
    W, v = (np.array(part) for part in zip(*heads, strict=True))
    weights, values = (
        scipy.special.expit(np.stack([((U @ W_h) * Q).sum(axis=1) for W_h in W], axis=1)),
        U @ v.T,
    )
    lengths = np.linalg.norm(U, axis=1) / np.sqrt(U.shape[1])
    score_sizes = np.outer(lengths, np.linalg.norm(W, axis=(1, 2)) / np.sqrt(Q.shape[1]))
    through_scores = (abs(values) * weights * (1 - weights) * score_sizes).sum(axis=1)
    return weights, values, lengths * np.linalg.norm(v, axis=1).sum() + through_scores


def polished(probe: Probe, heads: list[Head], rng: np.random.Generator) -> list[Head]:
    each = probe.d * (probe.width + 1)
    moving = [h for h, (W, _) in enumerate(heads) if W.any()]
    if not moving or each * len(heads) > MAX_PARAMETERS:
        return heads

    # Small scores fix a head's scale. Large ones tell it from a head that is close to it.
    sizes = np.geomspace(2, 10_000, PROBES_PER_PARAMETER * each + 20)
    U, Q = map(
        np.vstack, zip(*(on_the_slope(heads[h][0], sizes, rng) for h in moving), strict=True)
    )
    g, outer = probe(U, Q), (U[:, :, None] * Q[:, None]).reshape(len(U), -1)

    for _ in range(ITERATIONS):
        weights, values, rounding = predicted(heads, U, Q)
        by_v = [U * weights[:, [h]] for h in range(len(heads))]
        by_W = [outer * (values * weights * (1 - weights))[:, [h]] for h in moving]
        misfit = g - (weights * values).sum(axis=1)
        change = _least_squares(np.hstack(by_v + by_W) / rounding[:, None], misfit / rounding)
        in_v, in_W = np.split(change, [probe.d * len(heads)])
        in_each_W = dict(zip(moving, in_W.reshape(-1, probe.d, probe.width), strict=True))
        heads = [
            (W + in_each_W.get(h, 0), v + in_v.reshape(-1, probe.d)[h])
            for h, (W, v) in enumerate(heads)
        ]
    return heads


def _least_squares(J: Array, misfit: Array) -> Array:
    """The normal equations suffice, because the next iteration corrects their rounding."""
    try:
        return np.asarray(scipy.linalg.cho_solve(scipy.linalg.cho_factor(J.T @ J), J.T @ misfit))
    except (np.linalg.LinAlgError, ValueError):
        raise Retry("the heads that were found do not determine their own weights") from None
