"""The true models that the oracles hide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import mpmath
import numpy as np
from flint import arb

from attention_claims.contract import Array, Head, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.contract.precision import ball_precision
from attention_claims.harness.truth import definition
from attention_claims.harness.truth.precise import PreciseHeads

BatchFunction = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Attention:
    """A sum of H heads: W has shape (H, d, d) and v has shape (H, d)."""

    W: Array
    v: Array

    @classmethod
    def of(cls, heads: Iterable[tuple[Any, Any]]) -> Self:
        W, v = zip(*heads, strict=True)
        return cls(np.array(W, dtype=np.float64), np.array(v, dtype=np.float64))

    @property
    def d(self) -> int:
        return int(self.W.shape[-1])

    @property
    def heads(self) -> list[Head]:
        return list(zip(self.W, self.v, strict=True))

    def function(self, digits: int | None = None) -> BatchFunction:
        """The batch function that an oracle runs."""
        outputs = _heads_function(self.W, self.v[:, :, None], digits)
        return lambda X: outputs(X)[:, 0]

    def by_definition(self, X: Array) -> Real:
        """F(X) from the plain definition, at mpmath's current precision."""
        heads = zip(as_mpf(self.W), as_mpf(self.v), strict=True)
        return definition.attention(as_mpf(X), heads)

    def enclosure(self, X: Array) -> Any:
        """A ball that surely holds F(X), for float64 weights and tokens, good to 60 digits."""
        balls = np.frompyfunc(arb, 1, 1)
        with ball_precision(256):
            heads = zip(balls(self.W), balls(self.v), strict=True)
            return definition.attention(balls(X), heads, arb.exp)

    def at_precision(self, digits: int) -> "Attention":
        return Attention(with_all_digits(self.W, digits), with_all_digits(self.v, digits))

    filled_to = at_precision  # its name in release 0.1

    def restricted(self, coordinates: list[int]) -> "Attention":
        return Attention(self.W[:, coordinates][:, :, coordinates], self.v[:, coordinates])

    def canonical(self) -> "Attention":
        """The same function, with heads of equal W merged and heads with v = 0 dropped."""
        merged: dict[tuple[Real, ...], Head] = {}
        add = np.frompyfunc(lambda x, y: mpmath.fadd(x, y, exact=True), 2, 1)
        for W, v in self.heads:
            _, total = merged.get(key := tuple(W.flat), (W, 0 * v))
            merged[key] = W, add(total, v).astype(v.dtype)
        kept = [(W, v) for W, v in merged.values() if (v != 0).any()]
        return (
            Attention(*map(np.array, zip(*kept, strict=True)))
            if kept
            else Attention(self.W[:0], self.v[:0])
        )


@dataclass(frozen=True, eq=False)
class Transformer:
    """One layer with no biases: W has shape (H, d, d), A has (H, d, m) and w has (m,)."""

    W: Array
    A: Array
    w: Array

    @property
    def d(self) -> int:
        return int(self.W.shape[-1])

    def function(self, digits: int | None = None) -> BatchFunction:
        """The batch function that an oracle runs."""
        outputs = _heads_function(self.W, self.A, digits)
        w = self.w.astype(np.float64) if digits is None else self.w
        return lambda X: np.maximum(outputs(X), 0) @ w

    def by_definition(self, X: Array) -> Real:
        """TF(X) from the plain definition, at mpmath's current precision."""
        heads = zip(as_mpf(self.W), as_mpf(self.A), strict=True)
        return definition.transformer(as_mpf(X), heads, as_mpf(self.w))

    def at_precision(self, digits: int) -> "Transformer":
        return Transformer(
            with_all_digits(self.W, digits), with_all_digits(self.A, digits), as_mpf(self.w)
        )

    filled_to = at_precision  # its name in release 0.1


Model = Attention | Transformer


def with_all_digits(values: Array, digits: int) -> Array:
    """Scale by 1000/1001, so that the values need all of `digits` to write down.

    A learner that rounds to float64 would otherwise return float64 weights exactly. One exact
    factor for all entries keeps every zero, tie and cancellation.
    """
    with mpmath.workdps(digits):
        factor = mpmath.mpf(1000) / 1001
    scale = np.frompyfunc(lambda x: mpmath.fmul(x, factor, exact=True), 1, 1)
    return np.asarray(scale(values), dtype=object)


def _heads_function(W: Array, A: Array, digits: int | None) -> BatchFunction:
    """X ↦ Σ_h A_hᵀ Xᵀ softmax(X W_h x_N), from shape (B, N, d) to (B, m)."""
    if digits is not None:
        return PreciseHeads(W, A, digits)
    W, A = np.asarray(W, dtype=np.float64), np.asarray(A, dtype=np.float64)

    def outputs(X: Array) -> Array:
        scores = np.einsum("bnd,hbd->hbn", X, X[:, -1] @ W.mT)
        weights = np.exp(scores - scores.max(axis=2, keepdims=True))
        weights /= weights.sum(axis=2, keepdims=True)
        values = (X.reshape(-1, X.shape[-1]) @ A).reshape(*weights.shape, A.shape[-1])
        return np.asarray(np.einsum("hbn,hbnm->hbm", weights, values).sum(axis=0))

    return outputs
