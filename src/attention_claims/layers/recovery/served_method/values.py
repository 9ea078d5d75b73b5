"""Step 3: each head's value-output matrix O_h, a direction w at a time.

Ask for [q + w; q + u; q] with a few q, where u is the marker. Less F([q]), the answer is

    Σ_h β_h·O_hᵀw + α_h·O_hᵀu = Σ_h β_h·O_hᵀ(w − u) + (α_h + β_h)·O_hᵀu.

The first two tokens alone show the span of the O_hᵀ(w − u), so regression gives α + β. The marker
takes the same share a of what w leaves as it took without w: α = a·(1 − β). That gives β, and then
the O_hᵀw solve a linear system.
"""

import numpy as np
from numpy.linalg import norm

from attention_claims.contract import Array

from .algebra import least_squares, solved
from .heads import Marker
from .probe import TOKENS_A_CALL, Probe

SPARE_QUERIES = 5
"""For each direction, beyond one for each head."""


def read_values(probe: Probe, marker: Marker) -> tuple[Array, Array]:
    """Tokens (n, d) that span the space, and their values (n, H, d), scaled by their accuracy."""
    chosen = _most_varied(marker.weights, len(marker.values) + SPARE_QUERIES)
    Q, a = marker.queries[chosen], marker.weights[chosen]

    def measure(W: Array) -> tuple[Array, Array, Array]:
        W = _within_ball(W, Q, 0.98 * probe.layer.radius)
        blocks = np.array_split(W, -(-len(W) * 3 * len(Q) // TOKENS_A_CALL))
        found = zip(*(_values(probe, marker, Q, a, block) for block in blocks), strict=True)
        values, errors = map(np.concatenate, found)
        return W, values, errors

    W, values, errors = measure(norm(marker.u) * probe.basis())
    for factor in (-1, -0.5):  # A direction that saturated a head gets another try.
        if (poor := errors > 4 * np.median(errors)).any():
            again = measure(factor * W[poor])
            W, values, errors = map(np.concatenate, zip((W, values, errors), again, strict=True))

    # The marker is in every row, and its own values come from far more queries.
    trust = np.append(np.fmin(1, np.median(errors) / errors), np.sqrt(len(W)))[:, None]
    tokens, values = np.vstack([W - marker.u, marker.u]), np.vstack([values, marker.values[None]])
    return trust * tokens, trust[..., None] * values


def _values(probe: Probe, marker: Marker, Q: Array, a: Array, W: Array) -> tuple[Array, Array]:
    """O_hᵀ(w − u) for each w, as (len(W), H, d), and an estimate of each w's error."""
    (H, d), total = marker.values.shape, (W - marker.u)[:, None] @ probe.total
    Z = np.stack(np.broadcast_arrays(Q + W[:, None], Q + marker.u, Q), axis=2)
    two, three = (Y.reshape(len(W), len(Q), d) for Y in probe.last_two(Z.reshape(-1, 3, d)))
    two, three = two - (Q + marker.u) @ probe.total, three - Q @ probe.total

    span = np.linalg.svd(np.hstack([two, total]), full_matrices=False).Vh[:, :H]
    known = np.hstack([np.broadcast_to(marker.values, span.shape), norm(marker.values) * span])
    both = least_squares(known.mT, three.mT)[:, :H].mT
    beta, rest = (both - a) / (1 - a), three - both @ marker.values
    inverse = np.linalg.pinv(beta)
    values = inverse @ rest @ span.mT @ span

    misfit = norm(rest - beta @ values, axis=(1, 2)) * norm(inverse, axis=(1, 2))
    return values, misfit + norm(values.sum(axis=1) - total[:, 0], axis=1)


def _most_varied(weights: Array, count: int) -> list[int]:
    """Greedily, the queries whose weights differ most, among those that leave w some weight."""
    highest = weights.max(axis=1)
    rows = (1 - weights) * (highest <= max(0.9, np.quantile(highest, 0.3)))[:, None]
    chosen: list[int] = []
    for _ in range(count):
        gram = rows[chosen].T @ rows[chosen] + 1e-8 * np.eye(rows.shape[1])
        novelty = np.vecdot(rows, solved(gram, rows.T).T)
        novelty[chosen] = -1
        chosen.append(int(novelty.argmax()))
    return chosen


def _within_ball(W: Array, Q: Array, radius: float) -> Array:
    """Each w, shortened until every q + w is in the ball."""
    along, squares = W @ Q.T, np.vecdot(W, W)[:, None]
    room = (np.sqrt(along**2 + squares * (radius**2 - np.vecdot(Q, Q))) - along) / squares
    return np.asarray(W * room.min(axis=1, keepdims=True).clip(max=1))
