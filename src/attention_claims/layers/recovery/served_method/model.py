"""What the learner is told, and what it returns."""

from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Architecture:
    """What a config file says of a sublayer, x ↦ skip·x + attention(norm(x)).

    Attributes:
        norm: "rms", "layer" or None. Its gain and shift count as part of the weights.
        frequencies: RoPE's angle for each position, of each rotated pair. Empty without RoPE.
        max_length: The longest sequence that may be asked for.
    """

    d: int
    head_size: int
    norm: str | None
    norm_eps: float
    skip: bool
    frequencies: Array
    max_length: int

    @property
    def radius(self) -> float:
        """The norm maps all tokens onto the open ball of this radius."""
        return float(np.sqrt(self.d)) if self.norm else np.inf

    @property
    def dimension(self) -> int:
        """The ball's. LayerNorm leaves only tokens whose mean is 0."""
        return self.d - (self.norm == "layer")

    def centred(self, X: Array) -> Array:
        return X - X.mean(axis=-1, keepdims=True) if self.norm == "layer" else X

    def normalised(self, X: Array) -> Array:
        X = self.centred(X)
        return X / np.sqrt(_mean_square(X) + self.norm_eps) if self.norm else X

    def preimage(self, Z: Array) -> Array:
        """The tokens that the norm sends to these points of the ball."""
        return Z * np.sqrt(self.norm_eps / (1 - _mean_square(Z))) if self.norm else Z


@dataclass(frozen=True, eq=False)
class Attention:
    """Attention on normalised tokens, with H heads of size r. Scores have no further scale.

    Attributes:
        Q, K: (H, d + 1, r). The last row is the bias. RoPE pairs channel 2i with 2i + 1.
        V, out: (H, d, r) and (H, r, d). Their product is each head's value-output matrix O_h.
        offset: What the value and output biases add.
    """

    Q: Array
    K: Array
    V: Array
    out: Array
    offset: Array
    frequencies: Array
    causal: bool

    def scores(self, Z: Array) -> Array:
        """From (B, N, d) to (B, H, N, N), with a row for each query."""
        positions = np.arange(Z.shape[1])
        queries, keys = (
            rotated(by_head(Z, M[:, :-1]) + M[:, -1:], positions, self.frequencies)
            for M in (self.Q, self.K)
        )
        visible = positions <= positions[:, None] if self.causal else True
        return np.where(visible, queries @ keys.mT, -np.inf)

    def __call__(self, Z: Array) -> Array:
        scores = self.scores(Z)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        heads = weights @ by_head(Z, self.V) / weights.sum(axis=-1, keepdims=True)
        return np.asarray(np.tensordot(heads, self.out, ([1, 3], [0, 1])) + self.offset)


def by_head(Z: Array, M: Array) -> Array:
    """Tokens (..., N, d) times each head's matrix (H, d, r), as (..., H, N, r)."""
    return np.tensordot(Z, M, (-1, 1)).swapaxes(-2, -3)


def rotated(Y: Array, positions: Array | int, frequencies: Array) -> Array:
    """RoPE on the rows of Y, each at its position."""
    turned = np.array(Y, order="C")
    planes(turned, frequencies)[...] *= np.exp(1j * np.multiply.outer(positions, frequencies))
    return turned


def planes(Y: Array, frequencies: Array) -> Array:
    """A view of the rotated pairs of channels as complex numbers."""
    return Y[..., : 2 * len(frequencies)].view(complex)


def _mean_square(X: Array) -> Array:
    return np.asarray(np.vecdot(X, X)[..., None] / X.shape[-1])
