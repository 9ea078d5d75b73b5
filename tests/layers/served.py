"""Small sublayers as people write them, apart from any code under test."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Sublayer:
    """x ↦ [x +] attention(norm(x)) with random weights, whose scores are about `steepness`."""

    d: int = 16
    heads: int = 2
    size: int = 8
    kv_heads: int | None = None
    norm: str | None = "rms"
    eps: float = 1e-5
    skip: bool = True
    biases: bool = False
    rotated: int = 0
    pairing: str = "half"
    base: float = 10_000.0
    causal: bool = True
    last_only: bool = False
    dtype: type = np.float32
    steepness: float = 1.5
    seed: int = 0
    cap: float | None = None
    qk_norm: bool = False
    window: int | None = None
    alibi: float = 0.0

    def __post_init__(self):
        def normal(*shape, scale=1.0):
            return (scale * rng.standard_normal(shape)).astype(self.dtype)

        rng, shared = np.random.default_rng(self.seed), self.kv_heads or self.heads
        self.q, self.k, self.v = (
            normal(n * self.size, self.d, scale=self.d**-0.5) for n in (self.heads, shared, shared)
        )
        self.o = normal(self.d, len(self.q), scale=len(self.q) ** -0.5)
        self.bias = {n: normal(len(getattr(self, n)), scale=0.3 * self.biases) for n in "qkvo"}
        self.gain = 1 + normal(self.d, scale=0.2)
        self.shift = normal(self.d, scale=0.2 * (self.norm == "layer"))

    @property
    def frequencies(self):
        return self.base ** -(np.arange(self.rotated) / self.rotated) if self.rotated else None

    @property
    def config(self):
        """What `recover_layer` is told."""
        return {
            "d": self.d,
            "head_size": self.size,
            "norm": self.norm,
            "norm_eps": self.eps if self.norm else None,
            "skip": self.skip,
            "rope_frequencies": self.frequencies,
        }

    def __call__(self, X):
        X = X.astype(self.dtype)
        Y = self.attend(X) + X if self.skip else self.attend(X)
        return Y[:, -1] if self.last_only else Y

    def attend(self, X):
        Z, (B, N, _) = X - X.mean(-1, keepdims=True) if self.norm == "layer" else X, X.shape
        if self.norm:
            Z = Z / np.sqrt((Z * Z).mean(-1, keepdims=True) + self.eps) * self.gain + self.shift
        Q, K, V = (
            (Z @ getattr(self, n).T + self.bias[n]).reshape(B, N, -1, self.size).swapaxes(1, 2)
            for n in "qkv"
        )
        if self.qk_norm:
            Q, K = (M / np.sqrt((M * M).mean(-1, keepdims=True) + 1e-6) for M in (Q, K))
        K, V = (M.repeat(self.heads // M.shape[1], axis=1) for M in (K, V))
        scores = self.turned(Q) @ self.turned(K).mT * (self.steepness / self.size**0.5)
        if self.cap:
            scores = self.cap * np.tanh(scores / self.cap)
        back = np.arange(N)[:, None] - np.arange(N)
        seen = ((back >= 0) | (not self.causal)) & (abs(back) < (self.window or N))
        scores += np.where(seen, -self.alibi * abs(back), -np.inf).astype(X.dtype)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        heads = weights / weights.sum(-1, keepdims=True) @ V
        return heads.swapaxes(1, 2).reshape(B, N, -1) @ self.o.T + self.bias["o"]

    def turned(self, M):
        if not (n := self.rotated):
            return M
        angles = np.arange(M.shape[2], dtype=M.dtype)[:, None] * self.frequencies.astype(M.dtype)
        a, b = np.s_[:n, n : 2 * n] if self.pairing == "half" else np.s_[: 2 * n : 2, 1 : 2 * n : 2]
        turned = M.copy()
        turned[..., a] = M[..., a] * np.cos(angles) - M[..., b] * np.sin(angles)
        turned[..., b] = M[..., a] * np.sin(angles) + M[..., b] * np.cos(angles)
        return turned

    def error_of(self, found, length=40):
        """Against float64 on fresh tokens, relative to the attention's output alone."""
        X = np.random.default_rng(99).standard_normal((6, length, self.d))
        X *= 3 if self.norm else (2 / self.steepness) ** 0.5 if self.steepness else 1
        truth, X_out = (Y[:, -1] if self.last_only else Y for Y in (self.attend(X), X))
        return np.linalg.norm(found(X) - self.skip * X_out - truth) / np.linalg.norm(truth)
