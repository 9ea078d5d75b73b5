"""An attention layer's forward pass in float64, one method to a step."""

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.parameters import Parameters

SCORES_AT_ONCE = 2**19
"""Queries go in blocks of about this many scores, so memory grows linearly with the length."""


class ForwardPass:
    """Heads have shape (B, heads, N, head size). `i` and `j` are positions of queries and keys."""

    def __init__(self, layer: Parameters) -> None:
        self.layer = layer

    def __call__(self, X: Array, rows: Array | None = None) -> Array:
        """The outputs of all tokens, or of those at the positions `rows`."""
        Q, K, V = self.queries(X), self.share(self.keys(X)), self.share(self.values(X))
        blocks = self.blocks(np.arange(K.shape[2]) if rows is None else rows, K)
        heads = np.concatenate([self.attend(Q, K, V, i) for i in blocks], axis=2)
        return self.project(self.merge(heads), self.layer.o, self.layer.o_bias)

    def queries(self, X: Array) -> Array:
        Q = self.split(self.project(X, self.layer.q, self.layer.q_bias))
        return self.rotate(self.normalise(Q, self.layer.q_norm))

    def keys(self, X: Array) -> Array:
        K = self.split(self.project(X, self.layer.k, self.layer.k_bias))
        return self.rotate(self.normalise(K, self.layer.k_norm))

    def values(self, X: Array) -> Array:
        return self.split(self.project(X, self.layer.v, self.layer.v_bias))

    def attend(self, Q: Array, K: Array, V: Array, i: Array) -> Array:
        span = self.span(i, K.shape[2])
        j = np.arange(K.shape[2])[span]
        scores = self.alibi(self.cap(self.scores(Q[:, :, i], K[:, :, span])), i, j)
        return np.asarray(self.softmax(self.mask(scores, self.visible(i, j))) @ V[:, :, span])

    def project(self, X: Array, M: Array, bias: Array | None) -> Array:
        Y = (X.reshape(-1, X.shape[-1]) @ M.T).reshape(*X.shape[:-1], -1)
        return np.asarray(Y if bias is None else Y + bias)

    def split(self, Y: Array) -> Array:
        return Y.reshape(*Y.shape[:2], -1, self.layer.head_size).swapaxes(1, 2)

    def merge(self, heads: Array) -> Array:
        return heads.swapaxes(1, 2).reshape(len(heads), heads.shape[2], -1)

    def share(self, Y: Array) -> Array:
        """A key-value head for each query head."""
        return Y if Y.shape[1] == self.layer.num_heads else Y[:, self.layer.kv_head_of]

    def normalise(self, Y: Array, gains: Array | None) -> Array:
        if gains is None:
            return Y
        mean_square = (Y**2).mean(axis=-1, keepdims=True)
        return np.asarray(Y / np.sqrt(mean_square + self.layer.norm_eps) * gains)

    def angles(self, positions: Array, frequencies: Array) -> Array:
        return np.outer(positions, frequencies)

    def rotate(self, Y: Array) -> Array:
        if (frequencies := self.layer.frequencies) is None:
            return Y
        n, angles = len(frequencies), self.angles(np.arange(Y.shape[2]), frequencies)
        if self.layer.rope == "half":
            a, b = np.s_[..., :n:1], np.s_[..., n : 2 * n : 1]
        else:
            a, b = np.s_[..., : 2 * n : 2], np.s_[..., 1 : 2 * n : 2]
        cos, sin, rotated = np.cos(angles), np.sin(angles), Y.copy()
        rotated[a], rotated[b] = Y[a] * cos - Y[b] * sin, Y[a] * sin + Y[b] * cos
        return rotated

    def blocks(self, rows: Array, K: Array) -> list[Array]:
        step = max(16, SCORES_AT_ONCE // K[..., 0].size)
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def span(self, i: Array, length: int) -> slice:
        """Outside these keys, the mask hides everything from the queries."""
        reach = self.layer.window or length
        return slice(max(0, i[0] - reach + 1), i[-1] + (1 if self.layer.causal else reach))

    def scores(self, Q: Array, K: Array) -> Array:
        return np.asarray(Q * self.layer.score_scale @ K.mT)

    def cap(self, scores: Array) -> Array:
        cap = self.layer.softcap
        return np.asarray(cap * np.tanh(scores / cap)) if cap else scores

    def alibi(self, scores: Array, i: Array, j: Array) -> Array:
        if (slopes := self.layer.alibi_slopes) is None:
            return scores
        return np.asarray(scores - slopes[:, None, None] * abs(i[:, None] - j))

    def visible(self, i: Array, j: Array) -> Array:
        behind = i[:, None] - j
        near = abs(behind) < (self.layer.window or np.inf)
        return np.asarray(near & (behind >= 0) if self.layer.causal else near)

    def mask(self, scores: Array, visible: Array) -> Array:
        return np.where(visible, scores, -np.inf)

    def softmax(self, scores: Array) -> Array:
        sinks = -np.inf if self.layer.sinks is None else self.layer.sinks[:, None, None]
        top = np.maximum(scores.max(axis=-1, keepdims=True), sinks)
        weights = np.exp(scores - top)
        weights /= weights.sum(axis=-1, keepdims=True) + np.exp(sinks - top)
        return np.asarray(weights)
