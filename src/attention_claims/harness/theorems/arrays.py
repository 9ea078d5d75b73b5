"""Drawing a model's arrays: their entries, from `patterns`, and then their scale and detail."""

import math
from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.checking import distance
from attention_claims.harness.instances.draw import largest_norm
from attention_claims.harness.theorems import patterns
from attention_claims.harness.theorems.dice import Dice, Shape
from attention_claims.harness.theorems.picks import one_of, part, tiny
from attention_claims.harness.theorems.sources import Stage

INSIDE = 1 - 1e-15
"""A norm is scaled to this share of its upper bound, so that rounding leaves it below."""


class Arrays:
    """Draws the arrays of one model. It aims at their bounds, which `Given` then enforces.

    Attributes:
        earlier: The model's arrays so far, to which a new one may be tied.
        targets: The accuracies that the learner is asked for.
    """

    def __init__(self, stage: Stage, rng: Dice) -> None:
        self.earlier: list[Array] = []
        self.targets: list[float] = []
        self._stage, self._rng, self._is_structured = stage, rng, stage.source.is_structured

    def matrix(self, d: int, norm_at_most: float | None) -> Array:
        W = self._entries((d, d), patterns.structured)
        return self._detailed(W * self._scale_of_scores(W, norm_at_most))

    def factors(self, d: int, rank: int, norm_at_most: float | None) -> Array:
        """L and R, for the matrix L·Rᵀ."""
        L, R = self._entries((2, d, rank), patterns.structured_factors)
        L = L * self._scale_of_scores(L @ R.T, norm_at_most)
        return np.array([self._detailed(L), self._detailed(R)])

    def matrices(self, count: int, d: int) -> Array:
        W = self._entries((count, d, d), patterns.structured_stack)
        if count > 1 and (gap := self._stage.dial("gap", 1)) != 1:
            W[1] = W[0] + gap * (W[1] - W[0])
        return self._detailed(W * self._scale_of_scores(W, None))

    def vector(self, d: int, margin: float, least: float, most: float) -> Array:
        """A v that is to have every |v_i| ≥ margin, and least ≤ ‖v‖ ≤ most."""
        rng, v = self._rng, self._values((d,), patterns.structured)
        if not (margin or least or most < math.inf):
            return self._detailed(v * self._any_scale(abs(v).max()))
        if margin and rng.random() < 0.4:
            v[part(rng, (d,))] *= 1e-9
        # Enforcing the bounds moves these extremes to a bound.
        longest = self._just_inside(min(most, 1e9)) / (math.hypot(*v) or 1)
        scales = 1e-9, 1e-9 if least else longest, longest, longest, 0.5
        return self._detailed(v * one_of(rng, scales))

    def vectors(self, shape: Shape) -> Array:
        A = self._values(shape, patterns.structured_stack)
        return self._detailed(A * self._any_scale(abs(A).max()))

    def _entries(self, shape: Shape, structured: Callable[..., Array]) -> Array:
        if self._is_structured:
            return structured(self._rng, shape, self.earlier)
        return self._rng.normals(shape)

    def _values(self, shape: Shape, structured: Callable[..., Array]) -> Array:
        A = self._entries(shape, structured)
        if self._is_structured:
            return A
        # The paper's coordinate probes divide by v_i, so none may be tiny by chance.
        return np.asarray((A + 0.05 * np.sign(A)) / math.sqrt(shape[-1]))

    def _any_scale(self, size: float) -> float:
        """A factor for an array of this size, which keeps its squares far from underflow."""
        rng, decades, power = self._rng, 12 if self._stage.float32 else 20, 0
        # Later arrays are scaled less often, or a model of many would hardly ever be well scaled.
        if self._is_structured and rng.random() <= 0.75 / (2 + len(self.earlier)):
            power = one_of(rng, (-1, -1, 1)) * math.ceil(decades * rng.random() ** 1.5)
        least = -decades - math.floor(math.log10(size / 2 or 1))  # a detail may take a little off
        return float(10.0 ** max(power, least))

    def _just_inside(self, bound: float) -> float:
        is_at_bound = not self._is_structured or self._rng.random() < 0.7
        return bound * (INSIDE if is_at_bound else 1 - tiny(self._rng, 9))

    def _detailed(self, A: Array) -> Array:
        """Sometimes add a second array, just large enough that a result must not lose it.

        Any threshold that is too coarse then shows, whatever its size.
        """
        rng, allowance = self._rng, self._stage.allowance
        if not (self._is_structured and rng.random() < (0.3 if self.targets else 0.12)):
            return A
        accuracy = (self._stage.float32 and allowance.float32) or allowance.float64
        if self._stage.digits or allowance.needs_digits:
            accuracy = 1e-20  # which float64 would lose
        allowed = one_of(rng, self.targets or [distance.norm(A) * accuracy])
        detail = rng.normals(A.shape) if rng.random() < 0.5 else patterns.structured(rng, A.shape)
        return np.asarray(A + detail / (distance.norm(detail) or 1) * allowed * rng.uniform(1.1, 3))

    def _scale_of_scores(self, W: Array, bound: float | None) -> float:
        rng, usual, norm = self._rng, self._stage.allowance.norm, largest_norm(W)
        if not norm:
            return 1.0
        if bound is not None:
            is_at_bound = not self._is_structured or rng.random() < 0.5
            return self._just_inside(bound) / norm if is_at_bound else self._any_scale(norm)
        if self._stage.source.weights == "steep":
            return float(one_of(rng, (20, 20, rng.uniform(5, 20))) / abs(W).max())
        if not self._is_structured:
            return INSIDE * self._stage.dial("norm", usual / 2) / norm
        gentle = float(2.0 ** -max(0, math.ceil(math.log2(norm / usual))))
        return gentle * self._any_scale(gentle * norm)
