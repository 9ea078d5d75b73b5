"""Feeding a sequence through a cache must give what the plain call gives. No weights are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import Arguments, FunctionRaised, is_tensor
from attention_claims.layers.inspector.comparison import SHARP, Comparison, compare
from attention_claims.layers.inspector.expected import ExpectedFunction, Function, norms
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, Limit, find_limit
from attention_claims.layers.inspector.progress import Progress
from attention_claims.layers.inspector.shrinking import shrink


def _spans(sizes: Sequence[int], length: int) -> list[tuple[int, int]]:
    """Chunks of these sizes, cut off or continued token by token to `length`."""
    ends = np.cumsum([0, *sizes, *[1] * length])
    return list(pairwise([*map(int, ends[ends < length]), length]))


def in_chunks(sizes: Sequence[int]) -> Arguments:
    def arguments(X: Any) -> tuple[Any, ...]:
        chunks = [X[:, start:end] for start, end in _spans(sizes, X.shape[1])]
        return ([chunk.contiguous() if is_tensor(X) else chunk.copy() for chunk in chunks],)

    return arguments


def _schedules(longest: int) -> list[tuple[int, list[int]]]:
    """Lengths, each with the sizes of its first chunks. Single tokens follow those."""
    schedules = [(8, [8]), (8, []), (8, [5]), (8, [3, 2, 3]), (40, [2, 7, 1, 1, 13, 16])]
    schedules += [(140, []), (140, [63, 1, 1, 64, 11]), (longest, [max(1, longest - 40), 17])]
    return [(min(length, longest), sizes) for length, sizes in schedules]


@dataclass
class CacheCheck:
    chunked: Inspected
    plain: ExpectedFunction
    rng: np.random.Generator
    limit: Limit | None = None

    def run(self, longest: int, progress: Progress) -> tuple[list[Finding], list[Comparison], str]:
        """The findings, the comparisons, and what those cover."""
        comparisons: list[Comparison] = []
        for length, sizes in progress.over(_schedules(longest), "cached sequences compared"):
            comparisons.append(one := self._compare(length, sizes, comparisons))
            if not one.passed:
                return [self._finding(one, sizes)], comparisons, ""
        said = (
            "Single-token decoding and uneven chunks agree with the plain call, up to "
            f"{max(one.length for one in comparisons)} tokens."
        )
        return [], comparisons, f"{said} {self.limit or ''}".strip()

    def _fed(self, sizes: Sequence[int]) -> Function:
        return lambda X: self.chunked(X, in_chunks(sizes))

    def _compare(self, length: int, sizes: list[int], earlier: list[Comparison]) -> Comparison:
        length = min(length, self.limit.length) if self.limit else length
        X, fed = (
            self.plain.tokens(2 if length < 300 else 1, length, SHARP, self.rng),
            self._fed(sizes),
        )
        try:
            output, _ = fed(X), self.plain.fn(X)
        except FunctionRaised as error:
            known = max([FIRST_SHAPE[1], *(one.length for one in earlier)])
            self.limit = find_limit(lambda X: (fed(X), self.plain.fn(X)), X, known, error)
            # A limit holds however the tokens are cut. Otherwise these chunks are at fault.
            if not _raises(self._fed([1]), X) and not _raises(self.plain.fn, X):
                raise
            output = fed(X := X[:, : self.limit.length])
        return compare(self.plain, X, SHARP, output, self.rng)

    def _finding(self, failure: Comparison, sizes: list[int]) -> Finding:
        smallest = shrink(failure, self._fed(sizes))
        shown = [end - start for start, end in _spans(sizes, smallest.length)]
        chunks = f"{shown}" if len(shown) <= 10 else f"{shown[:8]} and so on"
        evidence = f"{smallest.difference()} The chunks have the lengths {chunks}."
        return Finding("cache", next(self._causes(failure, sizes)), evidence, smallest.X)

    def _causes(self, failure: Comparison, sizes: list[int]) -> Iterator[str]:
        """Each is an experiment on the function. The first that comes out is the cause."""
        X, spans = failure.X, _spans(sizes, failure.length)

        def keeps(earlier: int) -> bool:
            """Whether each chunk is the plain call on itself and so many chunks before it."""

            def fn(X: Array) -> Array:
                starts = (spans[max(0, k - earlier)][0] for k in range(len(spans)))
                pieces = zip(starts, spans, strict=True)
                return np.hstack([self.plain.fn(X[:, s:b])[:, a - s :] for s, (a, b) in pieces])

            expected = replace(self.plain, fn=fn)
            return compare(expected, X, failure.size, failure.output, self.rng).passed

        if len(spans) == 1:
            yield "It differs from the plain call even when all tokens come in one chunk."
        if self._sees(self.plain.fn, failure, 0, 1):
            yield "The plain call lets tokens see later ones, so no cache can reproduce it."
        if np.isinf(failure.errors).any():
            yield "With a cache the output is not finite: does the mask hide every key of a token?"
        if len(spans) <= 8 and keeps(0):
            yield "The cache is not used: each chunk sees only itself."
        if len(spans) <= 8 and keeps(1):
            yield "The cache is overwritten, not extended: a chunk sees only the one before it."
        yield from self._wrong_keys(failure, sizes)
        if self.plain.has_positions:
            yield self._wrong_positions(failure)
        yield (
            "Each token sees the right keys, but its output differs: are empty slots of the cache "
            "masked, and are the keys and values stored once, and unchanged?"
        )

    def _sees(self, fn: Function, failure: Comparison, i: int, j: int) -> bool:
        """A key that a token cannot see leaves its output as it is, however large that key gets."""
        X, changed = failure.X, failure.X.copy()
        changed[:, j] *= -8
        moved = norms(fn(changed)[:, i] - fn(X)[:, i])
        return bool((moved > failure.tolerance[:, i] / 4).any())

    def _wrong_keys(self, failure: Comparison, sizes: list[int]) -> Iterator[str]:
        i, fed = failure.first_wrong[1], self._fed(sizes)
        start = max(a for a, _ in _spans(sizes, failure.length) if a <= i)
        keys = [j for j in dict.fromkeys((0, i + 1, i - 1)) if 0 <= j < failure.length and j != i]
        cached, plain = (
            {j for j in keys if self._sees(fn, failure, i, j)} for fn in (fed, self.plain.fn)
        )
        if i + 1 in cached - plain:
            yield f"Token {i} sees a later token of its chunk: the causal mask is lost or shifted."
        if 0 in cached - plain:
            yield f"Token {i} sees token 0, unlike in the plain call: the cache ignores the window."
        if 0 in plain - cached:
            yield f"Token {i} no longer sees token 0: the cache drops keys too early."
        # A token always follows its own query, so we ask whether the next one sees it.
        if start and i + 1 < failure.length and not self._sees(fed, failure, i + 1, i):
            yield (
                "New tokens see the oldest keys, but not the latest: does the causal mask start at "
                "the top left, as with is_causal=True, or is the cache never extended?"
            )

    def _wrong_positions(self, failure: Comparison) -> str:
        X, order = failure.X[:, :8], [6, 5, 4, 3, 2, 1, 0, 7]
        cached, plain = (
            np.linalg.norm(fn(X[:, order])[:, -1] - fn(X)[:, -1])
            for fn in (self._fed([]), self.plain.fn)
        )
        if cached < plain / 5:  # all that is left is the rounding of a sum in another order
            return (
                "Every decoded token is rotated as position 0: its position must start at the "
                "length of the cache."
            )
        return (
            "Each token sees the right keys, so look at the positions: is a new query or key "
            "rotated as position 0 or off by one, or are cached keys rotated again?"
        )


def _raises(fn: Function, X: Array) -> bool:
    try:
        fn(X)
    except FunctionRaised:
        return True
    return False
