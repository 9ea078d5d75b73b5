"""Checking a head on fresh queries. The one-head learners' counts leave none to spare for that."""

import math
from typing import Any

import numpy as np

from attention_claims.contract import Array, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import positive_number, whole_number

from .arithmetic import cast, norm, rounding_unit, short, working_precision
from .model import attention, checked_head

LENGTHS = (8, 32, 2048)
"""The longest query of each round, as far as `max_length` allows."""

NOT_ONE_HEAD = (
    "the function is not one head, to the precision that its oracle declares: are there several "
    "heads, a bias or a skip connection, or does distance matter?"
)


def verify_head(
    oracle: Oracle,
    head: tuple[Any, Any],
    *,
    eps: Real | None = None,
    max_length: int = 128,
    rng: np.random.Generator | int | None = None,
) -> None:
    """Test that the oracle's function is this head (W, v), on about 36 random queries.

    A mismatch in the last half of the digits passes, as does one within the oracle's tolerance.
    The queries score about 2, so a clip on much larger scores passes too.

    Args:
        eps: The error that the head was learned to: `eps_w` under noise, or `eps` from labels.
        max_length: The most tokens in a query. A window of this length or more does not show.

    Raises:
        NotIdentifiable: the function is not one head, or it is another one.
    """
    max_length = whole_number(max_length, "max_length", 3, LENGTHS[-1])
    with working_precision(oracle, None) as d:
        check, rng = _Check(oracle, head, eps), np.random.default_rng(rng)
        # Unit tokens keep W's error out of the way. The others score about 2, where heads differ.
        for length in (1.0, math.sqrt(2 * d / max(float(norm(check.W)), 1e-12))):
            for tokens in np.minimum(LENGTHS, max_length):
                X = rng.standard_normal((5, d))
                X *= length / np.linalg.norm(X, axis=1, keepdims=True)
                if abs(first := oracle(X[:1])) == 1 and abs(oracle(X[:1] / 3)) == 1:
                    check.labels(X, first, tokens)
                else:
                    check.values(X, first, tokens)


def _stretched(X: Array, tokens: int) -> Array:
    """Copies of the first of three tokens, then of the second, and then the third.

    Unlike random tokens, these do not average out, so any change with the distance shows.
    """
    return np.repeat(X, [tokens // 2, tokens - tokens // 2 - 1, 1], axis=0)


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

    def values(self, X: Array, a: Real, tokens: int) -> None:
        """`a` is the answer to [x_0]. The query that ends in 0 shows a bias whatever W's error."""
        queries = [X[:1], X[[1]], X[[0, 1]], X[[0, 1, 1]], X[2:4] * [[1], [0]]]
        queries.append(_stretched(X[2:], tokens))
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

    def labels(self, X: Array, label: Real, tokens: int) -> None:
        """Most labels are easy to guess, so ask for those just beside the head's own boundary."""
        if self.eps is None:
            raise ValueError("the oracle answers with labels: pass the eps of learn_from_labels")

        def is_clearly_positive(query: Array) -> bool:
            return bool(self._predicted(query) > self._error(query, self.eps + self.eps_v))

        a, b, c = (_stretched(X[start : start + 3], tokens) for start in range(3))
        for inside, outside in ((X[:1], X[1:2]), (X[:2], X[2:4]), (a, c), (b, a)):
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
