"""The true models that the oracles hide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Number
from typing import Any, Self

import mpmath
import numpy as np
from flint import arb

from attention_claims.contract import Array, Head, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.contract.precision import ball_precision
from attention_claims.harness.truth import definition
from attention_claims.harness.truth.precise import PreciseHeads
from attention_claims.harness.truth.record import Record

BatchFunction = Callable[[Array], Array]

LARGE_BATCH = 256
"""With fewer numbers in its last tokens, a batch costs less to answer than to examine."""


class _Width:
    """The first array's last axis. A field named d takes its place, and sees no default in it."""

    def __get__(self, model: Record | None, owner: type) -> int:
        for part in model.parts().values() if model else ():
            if shape := np.shape(part):
                return int(shape[-1])
        raise AttributeError(f"{owner.__name__} has no array, so give it a field d: the width")


class Model(Record):
    """What an oracle hides. A subclass annotates its parameters as fields, and defines `answer`.

    Attributes:
        d: The width of a token. Unless you define it, it is the first array's last axis.
    """

    d = _Width()

    def answer(self, X: Array) -> Array:
        """The true answers to a batch of shape (B, N, d): B numbers, or B vectors."""
        raise NotImplementedError(f"{type(self).__name__} must define answer(self, X)")

    def parameters(self) -> dict[str, Any]:
        """What a learner that returns "parameters" must find, by name and in order.

        These are the fields that hold numbers, apart from d. Override this to leave out a field
        that the learner is told, or cannot identify.
        """
        parts = self.parts().items()
        return {name: part for name, part in parts if name != "d" and _is_numeric(part)}

    def function(self, digits: int | None = None) -> BatchFunction:
        """The batch function that an oracle runs. With `digits`, `answer` gets `mpf` tokens."""
        return (lambda X: self.answer(as_mpf(X))) if digits else self.answer

    def at_precision(self, digits: int) -> Self:
        """The model, with parameters that need all of `digits` to write down."""
        reals = {name: part for name, part in self.parameters().items() if not _is_whole(part)}
        return self.with_parameters({k: with_all_digits(part, digits) for k, part in reals.items()})

    def with_parameters(self, parameters: dict[str, Any]) -> Self:
        """A copy with these fields replaced. A whole number stays whole, since it may be a size."""
        numbers = {
            name: round(float(part)) if _is_whole(getattr(self, name)) else np.asarray(part)[()]
            for name, part in parameters.items()
        }
        return replace(self, **numbers)  # type: ignore[type-var]

    def size_of_terms(self, X: Array) -> Array:
        """For each query, the size that the rounding of its answer is relative to."""
        return np.full(len(X), float(abs(self.answer(X)).max()))


@dataclass(frozen=True, eq=False)
class Attention(Model):
    """A sum of H heads: W has shape (H, d, d) and v has shape (H, d)."""

    W: Array
    v: Array

    @classmethod
    def of(cls, heads: Iterable[tuple[Any, Any]]) -> Self:
        """The model with these heads (W, v), in float64. One head is `Attention.of([(W, v)])`."""
        W, v = zip(*heads, strict=True)
        return cls(np.array(W, dtype=np.float64), np.array(v, dtype=np.float64))

    @property
    def heads(self) -> list[Head]:
        """The heads, as a list of (W, v)."""
        return [(self.W[h], self.v[h]) for h in range(len(self.W))]

    def answer(self, X: Array) -> Array:
        return _outputs(self.W, self.v[:, :, None], X)[:, 0]

    def function(self, digits: int | None = None) -> BatchFunction:
        if digits is None or type(self).answer is not Attention.answer:
            return super().function(digits)
        outputs = PreciseHeads(self.W, self.v[:, :, None], digits)
        return lambda X: outputs(X)[:, 0]

    def size_of_terms(self, X: Array) -> Array:
        """‖x‖·Σ‖v_h‖, and more at large scores, whose own rounding moves the weights."""
        X, W, v = (abs(np.asarray(part, dtype=np.float64)) for part in (X, self.W, self.v))
        values = np.hypot.reduce(X, axis=2).max(axis=1) * np.hypot.reduce(v, axis=1).sum()
        return np.asarray(values * np.maximum(1, _scores(W, X).max(axis=(0, 2)) / 100))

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

    filled_to = Model.at_precision  # its name in release 0.1

    def restricted(self, coordinates: list[int]) -> "Attention":
        """The model on these coordinates of a token alone."""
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
class Transformer(Model):
    """One layer with no biases: W has shape (H, d, d), A has (H, d, m) and w has (m,)."""

    W: Array
    A: Array
    w: Array

    def answer(self, X: Array) -> Array:
        return np.asarray(np.maximum(_outputs(self.W, self.A, X), 0) @ self.w.astype(np.float64))

    def function(self, digits: int | None = None) -> BatchFunction:
        if digits is None or type(self).answer is not Transformer.answer:
            return super().function(digits)
        outputs = PreciseHeads(self.W, self.A, digits)
        return lambda X: np.maximum(outputs(X), 0) @ self.w

    def by_definition(self, X: Array) -> Real:
        """TF(X) from the plain definition, at mpmath's current precision."""
        heads = zip(as_mpf(self.W), as_mpf(self.A), strict=True)
        return definition.transformer(as_mpf(X), heads, as_mpf(self.w))

    def at_precision(self, digits: int) -> Self:
        return replace(super().at_precision(digits), w=as_mpf(self.w))  # A·w is then filled once

    filled_to = at_precision  # its name in release 0.1


def _is_numeric(part: Any) -> bool:
    return all(isinstance(x, Number | np.bool_) for x in np.asarray(part).flat[:1])


def _is_whole(part: Any) -> bool:
    return isinstance(part, Integral)


def with_all_digits(values: Array, digits: int) -> Array:
    """Scale by 1000/1001, so that the values need all of `digits` to write down.

    A learner that rounds to float64 would otherwise return float64 weights exactly. One exact
    factor for all entries keeps every zero, tie and cancellation.
    """
    with mpmath.workdps(digits):
        factor = mpmath.mpf(1000) / 1001
    scale = np.frompyfunc(lambda x: mpmath.fmul(x, factor, exact=True), 1, 1)
    return np.asarray(scale(values), dtype=object)


def _scores(W: Array, X: Array) -> Array:
    """x_iᵀ W_h x_N, of shape (H, B, N)."""
    last = X[:, -1]
    # Probes often share their last token. In a large batch, finding that out saves a factor of d.
    is_shared = last.size > LARGE_BATCH and (last == last[0]).all()
    keys = (last[:1] if is_shared else last) @ W.mT
    return np.asarray(np.vecdot(X, keys[:, :, None]))


def _outputs(W: Array, A: Array, X: Array) -> Array:
    """Σ_h A_hᵀ Xᵀ softmax(X W_h x_N) in float64, from shape (B, N, d) to (B, m)."""
    values = X.reshape(-1, X.shape[-1]) @ np.asarray(A, dtype=np.float64)
    if X.shape[1] == 1:  # a lone token gets all of the attention
        return np.asarray(values.sum(axis=0))
    scores = _scores(np.asarray(W, dtype=np.float64), X)
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    weights /= weights.sum(axis=2, keepdims=True)
    values = values.reshape(*weights.shape, A.shape[-1])
    return np.asarray(np.einsum("hbn,hbnm->hbm", weights, values).sum(axis=0))
