"""The model at high precision, in python-flint's ball arithmetic.

It answers any query. It is fast when tokens repeat, within a query or between queries, because
each pair of a token and a last token is worked out once.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

import mpmath
import numpy as np
from flint import arb, arb_mat

from attention_claims.contract import Array, Real
from attention_claims.contract.precision import ball_precision

GUARD_BITS = 64
CACHED_PAIRS = 4096

Pair = tuple[Hashable, Hashable]
Terms = Any
"""A matrix of balls. A head's row has a token's weight exp(score), then its weighted values."""


class PreciseHeads:
    """X ↦ Σ_h A_hᵀ Xᵀ softmax(X W_h x_N), from (B, N, d) to (B, m), good to `digits`.

    Tokens are float64, taken as exact, or `mpf`.
    """

    def __init__(self, W: Array, A: Array, digits: int) -> None:
        self._heads, self._d, self._m = A.shape
        self._bits = mpmath.libmp.dps_to_prec(digits)
        self._W = _balls(W.reshape(-1, self._d))
        self._A = _balls(A.transpose(1, 0, 2).reshape(self._d, -1))
        self._score_bits = _bits_before_point(W) + 2 * self._d.bit_length()
        self._known: dict[Pair, Terms] = {}

    def __call__(self, X: Array) -> Array:
        if len(self._known) > CACHED_PAIRS:
            self._known.clear()
        tokens: dict[Hashable, Array] = {}
        queries = [_pairs(query, tokens) for query in X]
        new: defaultdict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        for query in queries:
            for token, last in query:
                if (token, last) not in self._known:
                    new[last][token] = None
        for last, others in new.items():
            terms = self._terms(np.array([tokens[token] for token in others]), tokens[last])
            self._known.update(zip(((token, last) for token in others), terms, strict=True))
        with ball_precision(self._bits + GUARD_BITS):
            return np.array([self._output(query) for query in queries], dtype=object)

    def _terms(self, tokens: Array, last: Array) -> list[Terms]:
        # exp turns a score's absolute error into a relative one, so large scores need more bits.
        extra = self._score_bits + _bits_before_point(tokens) + _bits_before_point(last)
        with ball_precision(self._bits + GUARD_BITS + extra):
            keys = arb_mat(self._heads, self._d, (self._W * _balls(last[:, None])).entries())
            rows, m = _balls(tokens), self._m
            scores, values = (rows * keys.transpose()).tolist(), (rows * self._A).tolist()
            return [
                arb_mat(
                    [
                        [weight, *(weight * value for value in row[h * m : (h + 1) * m])]
                        for h, weight in enumerate(score.exp() for score in token_scores)
                    ]
                )
                for token_scores, row in zip(scores, values, strict=True)
            ]

    def _output(self, query: Counter[Pair]) -> list[Real]:
        first, *rest = (self._known[pair] * count for pair, count in query.items())
        sums = sum(rest, first).tolist()
        outputs = [[part / weight for part in parts] for weight, *parts in sums]
        return [self._rounded(sum(balls)) for balls in zip(*outputs, strict=True)]

    def _rounded(self, ball: Any) -> Real:
        if ball.is_finite() and ball.contains(0):  # heads that cancel leave only rounding
            return mpmath.mpf(0)
        mantissa, exponent = ball.mid().man_exp()
        parts = mpmath.libmp.from_man_exp(int(mantissa), int(exponent), self._bits, "n")
        return mpmath.mp.make_mpf(parts)


def _pairs(query: Array, tokens: dict[Hashable, Array]) -> Counter[Pair]:
    """How often each token occurs in a query, keyed by itself and the last token."""
    keys: list[Hashable]
    if query.dtype == object:
        keys = [tuple([x._mpf_ for x in token]) for token in query]
    else:
        keys = [token.tobytes() for token in query]
    tokens.update(zip(keys, query, strict=True))
    return Counter([(key, keys[-1]) for key in keys])


def _balls(matrix: Array) -> Any:
    return arb_mat(*matrix.shape, [arb(x) for x in matrix.ravel().tolist()])


def _bits_before_point(values: Array) -> int:
    return int(max(0, mpmath.mag(abs(values).max(initial=1))))
