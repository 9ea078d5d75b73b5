"""Seeded models and instances. What a check draws depends on the seed and its own name alone."""

import hashlib
import math
from itertools import count
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from attention_claims.contract import Array
from attention_claims.contract.functions import Function, row_of
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, Model, Transformer
from attention_claims.harness.truth.noise import Channel

LOOSENESS = 1.01, 2.0
"""How many times too large `norm_bound` is, where a theorem has no bound of its own."""


def derived_seed(*parts: object) -> int:
    """A seed that a one-way hash separates from the seeds of all other `parts`."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:16])


def learner_seed(*parts: object) -> int:
    """A derived seed that fits an unsigned 32-bit integer, for programs in any language."""
    return derived_seed("learner", *parts) % 2**32


class Draw:
    """A source of models and instances, named by `key`."""

    def __init__(self, *key: object) -> None:
        self.rng = np.random.default_rng(derived_seed("instances", *key))
        self._key = key
        self._calls = count()

    def normal(self, *shape: int) -> Array:
        """An array of this shape, with standard Gaussian entries."""
        return np.asarray(self.rng.standard_normal(shape))

    def signs(self, *shape: int) -> Array:
        """An array of this shape, whose entries are −1 or 1 with equal chance."""
        # In float32 this draws the same signs as `rng.choice`, in a fraction of the time.
        return np.where(self.rng.random(shape, np.float32) < 0.5, -1.0, 1.0)

    def matrix(self, d: int, norm: float = 2.0, rank: int | None = None) -> Array:
        """A Gaussian matrix, or a product of Gaussian factors, of this Frobenius norm."""
        W = self.normal(d, d) if rank is None else self.normal(d, rank) @ self.normal(rank, d)
        return W * (norm / (largest_norm(W) or 1))

    def vector(self, d: int, norm: float | None = None) -> Array:
        """A random vector. Its norm is between ½ and 2 unless it is given."""
        # The paper's coordinate probes divide by v_i, so none may be tiny by chance.
        v = self.signs(d) * (0.05 + abs(self.normal(d)))
        return np.asarray(v * ((norm or 2 ** self.rng.uniform(-1, 1)) / (math.hypot(*v) or 1)))

    def vector_with_margin(self, d: int, margin: float) -> Array:
        """A unit vector with every |v_i| ≥ margin. For d ≥ 2, one entry is at the margin."""
        spare = self.rng.exponential(size=d)
        if d > 1:
            spare[self.rng.integers(d)] = 0
        squares = margin**2 + max(0.0, 1 - d * margin**2) * spare / spare.sum()
        return np.asarray(self.signs(d) * np.sqrt(squares))

    def head(self, d: int, norm: float = 2.0, rank: int | None = None) -> Attention:
        """A model of one head, with W as from `matrix` and v as from `vector`."""
        return Attention.of([(self.matrix(d, norm, rank), self.vector(d))])

    def heads(self, d: int, count: int) -> Attention:
        """Heads with Gaussian W, scaled so that Gaussian tokens have scores of order 1."""
        if d == 1:  # numbers drawn at random would now and then be too close to tell apart
            spaced = (np.arange(count) + self.rng.uniform(0.25, 0.75, count)) / count * 3 - 1
            return Attention.of(([[w]], self.vector(1)) for w in spaced + np.sign(spaced) / 4)
        return Attention.of((self.normal(d, d) / d, self.vector(d)) for _ in range(count))

    def transformer(self, d: int, heads: int, units: int) -> Transformer:
        """Gaussian weights, drawn until no units are near parallel and no A_h·w is near 0."""
        while True:
            A, w = (
                self.normal(heads, d, units),
                self.signs(units) * self.rng.uniform(0.5, 1.5, units),
            )
            directions = A.reshape(-1, units) / np.linalg.norm(A.reshape(-1, units), axis=0)
            cosines = abs(np.triu(directions.T @ directions, 1))
            if cosines.max() < 0.999 and np.linalg.norm(A @ w, axis=1).min() > 0.3:
                return Transformer(self.heads(d, heads).W, A, w)

    def instance(
        self,
        function: str | Function,
        model: Model,
        label: str = "Gaussian weights",
        *,
        digits: int | None = None,
        noise: Channel | None = None,
        **arguments: Any,
    ) -> Instance:
        """A learner's problem. Unless it is given, `norm_bound` is up to twice too large."""
        row = row_of(function)
        arguments = offered(row, model, self.rng.uniform(*LOOSENESS), arguments)
        if digits is not None and np.asarray(next(iter(model.parts().values()))).dtype != object:
            model = model.at_precision(digits)
        seed = learner_seed(*self._key, next(self._calls))
        return Instance(row, label, arguments, model, None, digits, noise, seed)


def offered(row: Function, model: Model, looseness: float, given: dict[str, Any]) -> dict[str, Any]:
    """A learner's keywords: `d`, those that are given, and else a loose `norm_bound`."""
    if not isinstance(model, Model):
        raise TypeError(
            f"a model must be Attention.of([(W, v)]) or of another subclass of Model, "
            f"not a {type(model).__name__}"
        )
    arguments = {"d": model.d}
    if "norm_bound" in row.arguments and "norm_bound" not in given and hasattr(model, "W"):
        given = {"norm_bound": largest_norm(model.W) * looseness or 1.0, **given}
    return arguments | given


def largest_norm(W: Array) -> float:
    """The largest Frobenius norm in a stack of matrices."""
    return max(norms(W), default=0.0)


def norms(W: Array) -> list[float]:
    """The Frobenius norm of each matrix in a stack."""
    W = np.asarray(W, dtype=np.float64)
    entries, size = W.ravel(), math.prod(W.shape[-2:]) or 1
    return [dnrm2(entries[start : start + size]) for start in range(0, W.size, size)]
