"""Checking a head on fresh queries. The one-head learners' counts leave none to spare for that."""

import math
from typing import Any

import numpy as np

from attention_claims.contract import Array, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import positive_number

from .arithmetic import cast, norm, rounding_unit, short, working_precision
from .model import attention, checked_head

ROUNDS = 3

NOT_ONE_HEAD = (
    "the function is not one head, to the precision that its oracle declares: are there several "
    "heads, a bias or a skip connection?"
)


def verify_head(
    oracle: Oracle,
    head: tuple[Any, Any],
    *,
    eps: Real | None = None,
    rng: np.random.Generator | int | None = None,
) -> None:
    """Test that the oracle's function is this head (W, v), on about 36 random queries.

    A mismatch in the last half of the digits passes, as does one within the oracle's tolerance.

    Args:
        eps: The error that the head was learned to: `eps_w` under noise, or `eps` from labels.

    Raises:
        NotIdentifiable: the function is not one head, or it is another one.
    """
    with working_precision(oracle, None) as d:
        check, rng = _Check(oracle, head, eps), np.random.default_rng(rng)
        # Unit tokens keep W's error out of the way. The others score about 2, where heads differ.
        for length in (1.0, math.sqrt(2 * d / max(float(norm(check.W)), 1e-12))):
            for _ in range(ROUNDS):
                X = rng.standard_normal((5, d))
                X *= length / np.linalg.norm(X, axis=1, keepdims=True)
                if abs(first := oracle(X[:1])) == 1 and abs(oracle(X[:1] / 3)) == 1:
                    check.labels(X, first)
                else:
                    check.values(X, first)


class _Check:
    """A head, with the errors that it and the answers are allowed."""

    def __init__(self, oracle: Oracle, head: tuple[Any, Any], eps: Real | None) -> None:
        W, v = checked_head(head, oracle.d)
        self.oracle, self.W, self.v = oracle, cast(oracle, W), cast(oracle, v)
        self.eps = None if eps is None else positive_number(eps, "eps")
        self.half_digits = max(rounding_unit(oracle), 0 if W.dtype == object else 2.0**-52) ** 0.5
        # What the exact learners may be off by: half of the digits, or a multiple of the noise.
        noise = self.half_digits**2 + oracle.tolerance / (abs(self.v).max() or 1)
        size = norm(self.W)
        self.eps_w = self.eps or 4 * size * noise**0.5 + 50 * oracle.d * noise * max(size, 1)
        self.eps_v = oracle.tolerance * oracle.d**0.5 + self.half_digits * norm(self.v)

    def values(self, X: Array, a: Real) -> None:
        """`a` is the answer to [x_0]. The query that ends in 0 shows a bias whatever W's error."""
        queries = [X[:1], X[[1]], X[[0, 1]], X[[0, 1, 1]], X[2:], X[2:4] * [[1], [0]]]
        answers = [a, *map(self.oracle, queries[1:])]
        b, once, twice = answers[1:4]
        length = float(norm(X[0]))
        noise = self.oracle.tolerance * max(1, length) + self.half_digits * norm(self.v) * length

        # For any one head, a second copy of x_1 halves x_0's odds. This test needs no W.
        misfit = (once - b) * (a - twice) - 2 * (twice - b) * (a - once)
        factors = abs(once - b) + abs(a - twice) + 2 * abs(twice - b) + 2 * abs(a - once)
        if abs(misfit) > 2 * noise * factors + 12 * noise**2:
            raise NotIdentifiable(NOT_ONE_HEAD)

        for query, y in zip(queries, answers, strict=True):
            miss, allowed = abs(y - self._predicted(query)), noise + self._error(query, self.eps_v)
            if miss > allowed:
                raise NotIdentifiable(
                    f"the head misses a fresh answer by {short(miss)}, where {short(allowed)} is "
                    f"allowed. Either it is further off than eps = {short(self.eps_w)}, or "
                    + NOT_ONE_HEAD
                )

    def labels(self, X: Array, label: Real) -> None:
        """Most labels are easy to guess, so ask for those just beside the head's own boundary."""
        if self.eps is None:
            raise ValueError("the oracle answers with labels: pass the eps of learn_from_labels")

        def is_clearly_positive(query: Array) -> bool:
            return bool(self._predicted(query) > self._error(query, self.eps + self.eps_v))

        for inside, outside in ((X[:1], X[1:2]), (X[:2], X[2:4]), (X[:3], X[2:]), (X[3:], X[:2])):
            inside = inside * math.copysign(1, self._predicted(inside))  # a head is odd
            outside = outside * -math.copysign(1, self._predicted(outside))
            for _ in range(40):
                middle = (inside + outside) / 2
                inside, outside = (
                    (middle, outside) if is_clearly_positive(middle) else (inside, middle)
                )
            # `label` is a coin toss, which picks the side.
            if is_clearly_positive(inside) and self.oracle(inside * float(label)) != label:
                raise NotIdentifiable(
                    f"the head gets a fresh label wrong. Either it is further off than eps = "
                    f"{short(self.eps)}, or {NOT_ONE_HEAD}"
                )

    def _predicted(self, X: Array) -> Real:
        return attention(cast(self.oracle, X), [(self.W, self.v)])

    def _error(self, X: Array, eps_v: Real) -> Real:
        """The most that errors of eps_w and eps_v can move the prediction."""
        longest, values = float(np.linalg.norm(X, axis=1).max()), X @ self.v
        # The answer moves by at most ¼ of the values' range times that of the scores' errors.
        through_w = (values.max() - values.min()) * self.eps_w * longest * norm(X[-1]) / 2
        return eps_v * longest + through_w
