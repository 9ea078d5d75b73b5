"""The forward pass in float64, with a switch for each way in which a port is known to go wrong."""

from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Recipe:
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
    tile: int = 1
    """Keys are padded with unmasked zeros to a multiple of this."""

    def __call__(self, X: Array) -> Array:
        if self.across_batch:
            return self.output(*self.projections(X.swapaxes(0, 1))).swapaxes(0, 1)
        return self.output(*self.projections(X))

    def projections(self, X: Array) -> tuple[Array, Array, Array]:
        """Queries, keys and values, each of shape (B, heads, N, head size)."""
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
        scores = Q @ K.mT * self.scale
        return np.asarray(self.softcap * np.tanh(scores / self.softcap) if self.softcap else scores)

    def weights(self, scores: Array) -> Array:
        """A row that the mask leaves empty comes out as NaN."""
        allowed = self.allowed(*scores.shape[-2:])
        forbidden = self.mask_fill if self.fill_replaces else scores + self.mask_fill
        scores = np.where(allowed, scores + self.mask_bonus, forbidden)
        with np.errstate(invalid="ignore"):
            weights = np.exp(scores - scores.max(axis=self.softmax_axis, keepdims=True))
            return np.asarray(weights / weights.sum(axis=self.softmax_axis, keepdims=True))

    def allowed(self, queries: int, keys: int) -> Array:
        ahead = np.arange(keys) - np.arange(queries)[:, None]
        allowed = ahead <= (self.lookahead if self.causal else keys)
        if self.window:
            allowed &= abs(ahead) < self.window
        return np.asarray(allowed != self.inverted_mask)

    def output(self, Q: Array, K: Array, V: Array) -> Array:
        if padding := -K.shape[2] % self.tile:
            K, V = (np.pad(M, ((0, 0), (0, 0), (0, padding), (0, 0))) for M in (K, V))
        return linear(self.merged(self.weights(self.scores(Q, K)) @ V), self.o, self.o_bias)

    def merged(self, heads: Array) -> Array:
        B, _, N, _ = heads.shape
        return (heads if self.bare_merge else heads.swapaxes(1, 2)).reshape(B, N, -1)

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
        a, b = (
            (np.s_[..., :half], np.s_[..., half:])
            if self.rope == "half"
            else (np.s_[..., ::2], np.s_[..., 1::2])
        )
        rotated = np.empty_like(Y)
        rotated[a] = Y[a] * np.cos(angles) - Y[b] * np.sin(angles)
        rotated[b] = Y[a] * np.sin(angles) + Y[b] * np.cos(angles)
        return rotated


def linear(X: Array, M: Array, bias: Array | None) -> Array:
    Y = (X.reshape(-1, X.shape[-1]) @ M.T).reshape(*X.shape[:-1], -1)
    return np.asarray(Y if bias is None else Y + bias)
