"""Step 7: compare the model with the oracle on fresh sequences."""

import numpy as np
from numpy.linalg import norm

from attention_claims.contract import Array, NotConverged

from .model import Attention
from .probe import Probe

HIGH_SCORE = 60
"""Trained layers reach tens on real text, where random tokens of the same length score 1 to 10."""
SHORT = 8
SUSPECTS = {
    ("short", "random"): "too few digits, wrong rope_frequencies or another kind of layer",
    ("short", "high-scoring"): "a soft cap, QK-norm, wrong rope_frequencies or too few digits",
    ("long", "random"): "wrong rope_frequencies, a window or too few digits",
    ("long", "high-scoring"): "wrong rope_frequencies, a window, a soft cap or too few digits",
}


def fresh_errors(probe: Probe, found: Attention, length: float) -> dict[tuple[str, str], float]:
    """The relative error on each kind of sequence, in the output less its skip and offset."""
    layer, (keys, queries, steepest) = probe.layer, _top_directions(found)
    # A norm gives every real token the same length. Without one, the scores set the scale:
    # random tokens of the given length score about 1.
    high = np.sqrt(np.divide(HIGH_SCORE, steepest))
    length = layer.radius if layer.norm else np.clip(high, 2 * length, 10 * length)
    errors = {}
    for extent, kind in SUSPECTS:
        N = SHORT if extent == "short" else layer.max_length
        count = 4 * len(keys) + 16 if extent == "short" else 2 if probe.every_token else 16
        Z = probe.directions(count, N)
        if kind == "high-scoring":
            # Short sequences each test one head, with keys that compete. Long ones mix the heads.
            shape = (count, 1 if extent == "short" else N)
            heads = probe.rng.permutation(np.prod(shape)).reshape(shape) % len(keys)
            is_query = (np.arange(N)[::-1] % 2 == 0)[:, None]
            share = min(0.9, high / length)
            Z = share * np.where(is_query, queries[heads], keys[heads]) + np.sqrt(1 - share**2) * Z
        errors[extent, kind] = _error(probe, found, length * Z)

    return errors


def refusal(errors: dict[tuple[str, str], float], tolerance: float) -> NotConverged:
    extent, kind = max(errors, key=errors.__getitem__)
    return NotConverged(
        f"the recovered layer is off by {errors[extent, kind]:.1e} on {extent} sequences of {kind} "
        f"tokens, above the tolerance of {tolerance:g}: suspect {SUSPECTS[extent, kind]}"
    )


def _error(probe: Probe, found: Attention, X: Array) -> float:
    truth = probe.served(X)
    Z = probe.layer.normalised(X)
    batches = np.array_split(Z, len(Z) if Z.shape[1] > SHORT else 1)
    predicted = np.concatenate([found(batch)[:, -truth.shape[1] :] for batch in batches])
    return float(np.nan_to_num(norm(predicted - truth) / norm(truth - probe.offset), nan=np.inf))


def _top_directions(found: Attention) -> tuple[Array, Array, float]:
    """Each head's unit key and query with the highest score, and the highest of those scores."""
    keys, queries = np.linalg.qr(found.K[:, :-1]), np.linalg.qr(found.Q[:, :-1])
    U, sizes, Vt = np.linalg.svd(keys.R @ queries.R.mT)
    return (keys.Q @ U)[..., 0], (queries.Q @ Vt.mT)[..., 0], float(sizes.max())
