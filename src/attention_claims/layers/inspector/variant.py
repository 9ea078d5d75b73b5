"""The forward pass in float64, with a switch for each way in which a port is known to go wrong."""

from dataclasses import dataclass, fields

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.layer import AttentionLayer


@dataclass(frozen=True, kw_only=True, eq=False)
class Variant:
    """The fields of `AttentionLayer`, and then the switches, which default to what is right."""

    q: Array
    k: Array
    v: Array
    o: Array
    q_bias: Array | None
    k_bias: Array | None
    v_bias: Array | None
    o_bias: Array | None
    num_heads: int
    num_kv_heads: int
    scale: float
    causal: bool
    window: int | None
    rope: str | None
    rope_base: float
    softcap: float | None

    bare_split: bool = False
    bare_merge: bool = False
    tiled_groups: bool = False
    across_batch: bool = False
    softmax_axis: int = -1
    lookahead: int = 0
    inverted_mask: bool = False
    mask_bonus: float = 0
    """Added to the scores that the mask allows."""
    mask_fill: float = -np.inf
    """Added to the scores that it forbids, or put in their place."""
    fill_replaces: bool = False

    def __call__(self, X: Array) -> Array:
        Q, K, V = self.projections(X)
        return self.output(np.exp(self.log_weights(self.capped(self.scores(Q, K)))) @ V)

    def projections(self, X: Array) -> tuple[Array, Array, Array]:
        """Queries, keys and values, each of shape (B, heads, N, head size)."""
        X = X.swapaxes(0, 1) if self.across_batch else X
        Q = self._rotated(self._split(linear(X, self.q, self.q_bias), self.num_heads))
        K = self._rotated(self._split(linear(X, self.k, self.k_bias), self.num_kv_heads))
        V = self._split(linear(X, self.v, self.v_bias), self.num_kv_heads)
        return Q, K[:, self.groups], V[:, self.groups]

    @property
    def groups(self) -> Array:
        """The key-value head of each query head."""
        heads, shared = np.arange(self.num_heads), self.num_kv_heads
        return heads % shared if self.tiled_groups else heads // (self.num_heads // shared)

    def scores(self, Q: Array, K: Array) -> Array:
        return np.asarray(Q @ K.mT * self.scale)

    def capped(self, scores: Array) -> Array:
        return np.asarray(self.softcap * np.tanh(scores / self.softcap) if self.softcap else scores)

    def masked(self, scores: Array) -> Array:
        forbidden = self.mask_fill if self.fill_replaces else scores + self.mask_fill
        return np.where(self.allowed(scores.shape[-1]), scores + self.mask_bonus, forbidden)

    def log_weights(self, scores: Array) -> Array:
        """A token that the mask lets see nothing gets NaN."""
        scores, axis = self.masked(scores), self.softmax_axis
        with np.errstate(invalid="ignore"):
            scores = scores - scores.max(axis=axis, keepdims=True)
            logs = scores - np.log(np.exp(scores).sum(axis=axis, keepdims=True))
        return np.where(self.allowed(scores.shape[-1]).any(axis=1, keepdims=True), logs, np.nan)

    def allowed(self, length: int) -> Array:
        ahead = np.arange(length) - np.arange(length)[:, None]
        allowed = ahead <= (self.lookahead if self.causal else length)
        if self.window:
            allowed &= abs(ahead) < self.window
        return np.asarray(allowed != self.inverted_mask)

    def merged(self, heads: Array) -> Array:
        """From (B, heads, N, head size) to (B, N, width)."""
        B, _, N, _ = heads.shape
        merged = (heads if self.bare_merge else heads.swapaxes(1, 2)).reshape(B, N, -1)
        return merged.swapaxes(0, 1) if self.across_batch else merged

    def output(self, heads: Array) -> Array:
        return linear(self.merged(heads), self.o, self.o_bias)

    def _split(self, Y: Array, heads: int) -> Array:
        B, N, _ = Y.shape
        return (
            Y.reshape(B, heads, N, -1)
            if self.bare_split
            else Y.reshape(B, N, heads, -1).swapaxes(1, 2)
        )

    def _rotated(self, Y: Array) -> Array:
        if not self.rope:
            return Y
        half = Y.shape[-1] // 2
        angles = np.outer(np.arange(Y.shape[2]), self.rope_base ** (-np.arange(half) / half))
        first = np.arange(half) * (1 if self.rope == "half" else 2)
        a, b = np.s_[..., first], np.s_[..., first + (half if self.rope == "half" else 1)]
        rotated = Y.copy()
        rotated[a] = Y[a] * np.cos(angles) - Y[b] * np.sin(angles)
        rotated[b] = Y[a] * np.sin(angles) + Y[b] * np.cos(angles)
        return rotated


def linear(X: Array, M: Array, bias: Array | None) -> Array:
    Y = (X.reshape(-1, X.shape[-1]) @ M.T).reshape(*X.shape[:-1], -1)
    return np.asarray(Y if bias is None else Y + bias)


def variant_of(layer: AttentionLayer) -> Variant:
    """The layer with no mistake."""
    known = {field.name for field in fields(Variant)}
    for name, value in vars(layer).items():
        if name not in known and isinstance(value, np.ndarray):
            raise ValueError(f"the inspector does not cover a layer with {name}")
    options = {name: value for name, value in vars(layer).items() if name in known}
    options |= {"num_kv_heads": layer.kv_heads, "scale": layer.score_scale}
    return Variant(**options)
