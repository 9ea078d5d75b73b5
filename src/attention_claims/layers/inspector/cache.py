"""Feeding a sequence through a cache must give what the plain call gives. No weights are needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import Arguments, is_tensor
from attention_claims.layers.inspector.comparison import Call, Comparison
from attention_claims.layers.inspector.expected import ExpectedFunction, norms
from attention_claims.layers.inspector.inspected import Inspected

ONE, SEVERAL, ANY = "decoding one token", "several tokens follow a cache", "tokens follow a cache"


def in_chunks(starts: Sequence[int]) -> Arguments:
    def arguments(X: Any) -> tuple[Any, ...]:
        chunks = [X[:, start:end] for start, end in pairwise([*starts, X.shape[1]])]
        return ([chunk.contiguous() if is_tensor(X) else chunk.copy() for chunk in chunks],)

    return arguments


@dataclass(frozen=True, eq=False)
class Chunked(Call):
    """`bounds` holds the position at which each chunk starts, and then the length."""

    code = "cache"
    plain: ExpectedFunction
    bounds: tuple[int, ...]

    @classmethod
    def calls(cls, fn: Inspected, plain: ExpectedFunction, batch: int, n: int) -> list[Self]:
        a, b = 3 * n // 8, 5 * n // 8
        starts = [
            ((), []),
            ((SEVERAL, ANY), [a, b, n - 2] if n > 10 else [a, b]),  # as late as single tokens come
            ((ONE, SEVERAL, ANY), [a, a + 1, a + 2]),
            ((ONE, ANY), list(range(max(b, n - 40), n))),
            ((ONE, ANY), list(range(max(1, n - 140), n))),
        ]
        return [cls(fn, traits, plain, (0, *later, n)) for traits, later in starts]

    def __call__(self, X: Array) -> Array:
        return self.fn(X, in_chunks(self.bounds[:-1]))

    def __str__(self) -> str:
        lengths = np.diff(self.bounds).tolist()
        return f" The chunks have the lengths {lengths[:8]}{' and so on' * (len(lengths) > 8)}."

    def cut(self, rows: slice, length: int) -> Self:
        return replace(self, bounds=(*(start for start in self.bounds if start < length), length))

    def causes(self) -> dict[str, Callable[[Comparison], Comparison]]:
        def keeping(chunks: int) -> Callable[[Comparison], Comparison]:
            def fn(X: Array) -> Array:
                firsts = [0] * chunks + list(self.bounds)
                pieces = zip(firsts, pairwise(self.bounds), strict=False)
                return np.hstack([self.plain.fn(X[:, s:b])[:, a - s :] for s, (a, b) in pieces])

            return lambda failure: failure.against(replace(self.plain, fn=fn))

        return {
            "The cache is not used: each chunk sees only itself.": keeping(0),
            "The cache is overwritten: a chunk sees only the one before it.": keeping(1),
        }

    def observations(self, failure: Comparison) -> Iterator[str]:
        i, last = failure.first_wrong[1], failure.length - 1
        if failure.sight(0, last) < 0:
            yield "The plain call lets tokens see later ones, so no cache can reproduce it."
        if not self.traits:
            yield "It differs from the plain call even when all tokens come in one chunk."
        if i < last and failure.sight(i, i + 1) > 0:
            yield f"Token {i} sees a later token of its chunk, unlike in the plain call."
        if i and (first := failure.sight(i, 0)) > 0:
            yield f"Token {i} still sees token 0, as when a cache ignores the window."
        if i and first < 0:
            yield f"Token {i} no longer sees token 0, as when a cache drops keys too early."
        # A token always follows its own query, so we ask whether the next one sees it.
        if i < last and failure.sight(i + 1, i) < 0:
            like = ", as when the causal mask starts at the top left" * (i == self.bounds[1])
            yield f"Token {i + 1} does not see token {i}{like}."
        X, decoded = failure.X[:, :8], replace(self, bounds=tuple(range(9)))
        cached, plain = (
            norms(fn(X[:, [6, 5, 4, 3, 2, 1, 0, 7]])[:, -1] - fn(X)[:, -1]).sum()
            for fn in (decoded, self.plain.fn)
        )
        # All that is left then is the rounding of a sum in another order.
        if self.plain.has_positions and cached < plain / 20:
            yield "Decoding ignores the order of the tokens, as when each is rotated as position 0."
