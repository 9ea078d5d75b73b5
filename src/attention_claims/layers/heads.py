"""A layer in the papers' terms: its heads, and an oracle for its last token."""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable
from attention_claims.harness.checking.distance import assignment, head_error, relative_error
from attention_claims.layers.layer import AttentionLayer


def require_plain(layer: AttentionLayer) -> None:
    """Refuse, by name, whatever makes the scores more than a fixed bilinear form for each head."""
    features = {
        "RoPE": layer.rope,
        "QK-norm": layer.q_norm is not None or layer.k_norm is not None,
        "ALiBi": layer.alibi_slopes is not None,
        "sinks": layer.sinks is not None,
        "a soft cap": layer.softcap,
    }
    if present := [name for name, is_there in features.items() if is_there]:
        raise ValueError(
            f"the layer has {' and '.join(present)}, so its scores are not those of fixed heads"
        )


def _by_head(layer: AttentionLayer) -> tuple[Array, Array, Array, Array]:
    """Scaled Q with its bias as a last column, K, V and Oᵀ, each with the head as first axis."""
    require_plain(layer)
    bias = np.zeros(len(layer.q)) if layer.q_bias is None else layer.q_bias
    size = len(layer.q) // layer.num_heads
    Q, K, V, O_t = (
        M.reshape(-1, size, M.shape[1])
        for M in (np.column_stack([layer.q, bias]) * layer.score_scale, layer.k, layer.v, layer.o.T)
    )
    return Q, K[layer.kv_head_of], V[layer.kv_head_of], O_t


def true_heads(layer: AttentionLayer, readout: Array | None = None) -> list[tuple[Array, Array]]:
    """Each head's [W c], with its value-output matrix or with that times `readout`."""
    Q, K, V, O_t = _by_head(layer)
    outputs = O_t if readout is None else O_t @ readout
    return [(K_h.T @ Q_h, V_h.T @ O_h) for Q_h, K_h, V_h, O_h in zip(Q, K, V, outputs, strict=True)]


def last_token_function(layer: AttentionLayer, readout: Array) -> Callable[[Array], Array]:
    """X ↦ readout · (the layer's output at the last token), from (B, N, d) to (B,).

    It is right for any batch that fits the window, and fast when the batch shares its last token.
    A key bias adds the same to all of a query's scores, so it is left out.
    """
    Q, K, V, O_t = _by_head(layer)
    mixes = O_t @ readout
    values = np.einsum("hkd,hk->dh", V, mixes)
    constant = 0.0 if layer.o_bias is None else layer.o_bias @ readout
    if layer.v_bias is not None:
        constant += (layer.v_bias.reshape(-1, V.shape[1])[layer.kv_head_of] * mixes).sum()

    def function(X: Array) -> Array:
        last = X[:1, -1] if (X[:, -1] == X[0, -1]).all() else X[:, -1]
        by_head = np.column_stack([last, np.ones(len(last))]) @ Q.mT @ K
        keys = np.ascontiguousarray(by_head.transpose(1, 2, 0))
        tokens = X.reshape(-1, X.shape[-1])
        scores = (tokens @ keys[0] if len(last) == 1 else X @ keys).reshape(*X.shape[:2], -1)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        terms = weights * (tokens @ values).reshape(weights.shape)
        return np.asarray((terms.sum(axis=1) / weights.sum(axis=1)).sum(axis=1) + constant)

    return function


def matched(truth: list[Array], found: list[Array]) -> list[int]:
    """For each true matrix, the index of the found one that goes with it."""
    return assignment([[relative_error(W, true) for W in found] for true in truth])


def head_errors(
    layer: AttentionLayer, readout: Array, heads: list[Head], biases: list[Array]
) -> list[tuple[int, float]]:
    """For each true head, the found one that goes with it, and its worst error in W, c and v."""
    truth, d = true_heads(layer, readout), len(readout)
    if len(heads) != len(truth):
        raise NotIdentifiable(f"{len(heads)} heads were found, but the layer has {len(truth)}")
    order = matched([W[:, :d] for W, _ in truth], [W for W, _ in heads])
    return [
        (k, max(head_error(heads[k], (W[:, :d], v)), relative_error(biases[k], W[:, d])))
        for k, (W, v) in zip(order, truth, strict=True)
    ]


def free_parameters(d: int, heads: int, rank: int) -> int:
    return heads * (d + min(rank, d) * (2 * d - min(rank, d)))


def query_counts(d: int, heads: int, rank: int) -> dict[str, int]:
    """What each method's formula asks for a layer of this size."""
    return {
        "free parameters": free_parameters(d, heads, rank),
        "paper A, Theorem 4.1, for each head alone": heads * (d + d**2),
        "paper B, which needs far more digits": 4 * heads * d**2 - 2 * heads + 1,
        "Wang et al., IACR ePrint 2026/1678": d + 2 * heads * (1 + d + d**2),
    }
