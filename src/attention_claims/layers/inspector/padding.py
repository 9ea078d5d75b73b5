"""A padded batch must give each real token what the plain call gives it. No weights are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import Arguments, FunctionRaised, is_tensor, rounded
from attention_claims.layers.inspector.comparison import SHARP, Comparison, compare
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedFunction
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, Limit, find_limit
from attention_claims.layers.inspector.progress import Progress

LENGTHS = (4, 16, 70, 300)

LOUD = {"float16": 32.0}
LOUDEST = 2.0**15
"""Padding this many times larger overcomes a mask filled with −1e4. float16 cannot hold it."""


def with_mask(keep: Array) -> Arguments:
    def arguments(X: Any) -> tuple[Any, ...]:
        return X, X.new_tensor(keep).bool() if is_tensor(X) else keep.copy()

    return arguments


def _masks(length: int) -> dict[str, Array]:
    """One row is whole, and the others have lost from one token to all but one."""
    counts = np.array([length // 2 + 1, length, 1, length - 1] if length > 4 else [2, 4, 3])
    right = np.arange(length) < counts[:, None]
    return {"right": right, "left": right[:, ::-1].copy()}


@dataclass
class PaddingCheck:
    padded: Inspected
    plain: ExpectedFunction
    rng: np.random.Generator
    limit: Limit | None = None

    def run(self, longest: int, progress: Progress) -> tuple[list[Finding], list[Comparison], str]:
        """The findings, the comparisons, and what those cover."""
        comparisons: list[Comparison] = []
        lengths = sorted({min(length, longest) for length in LENGTHS})
        loud = LOUD.get(self.plain.dtype, LOUDEST)
        cases = [(length, 1.0) for length in lengths] + [(lengths[1], loud)]
        for length, volume in progress.over(cases, "padded batches compared"):
            for side, keep in _masks(self._within_limit(length)).items():
                size = ORDINARY if length < 100 else SHARP
                X = self.plain.tokens(len(keep), keep.shape[1], size, self.rng)
                X = np.where(keep[..., None], X, X * volume)
                comparisons.append(one := self._compare(X, keep, size))
                if not one.passed:
                    return [self._finding(one, keep, side, volume > 1)], comparisons, ""
        most = max(one.length for one in comparisons)
        said = (
            f"Left and right padding agree with the plain call, in batches of up to {most} tokens."
        )
        return [], comparisons, f"{said} {self.limit or ''}".strip()

    def _within_limit(self, length: int) -> int:
        def call(X: Array) -> None:
            self.padded(X, with_mask(np.ones(X.shape[:2], dtype=bool)))
            self.plain.fn(X)

        if not self.limit:
            try:
                call(X := self.plain.tokens(2, length, ORDINARY, self.rng))
            except FunctionRaised as error:
                self.limit = find_limit(call, X, FIRST_SHAPE[1], error)
        return min(length, self.limit.length) if self.limit else length

    def _compare(
        self, X: Array, keep: Array, size: float, given: Array | None = None
    ) -> Comparison:
        """`given` is the mask that the function gets, if that is not `keep`."""

        def row_by_row(X: Array) -> Array:
            Y = np.full(X.shape, np.nan)  # no output is expected for padding
            for row, real in enumerate(keep):
                Y[row, real] = self.plain.fn(X[row : row + 1, real])[0]
            return Y

        output = self.padded(X, with_mask(keep if given is None else given))
        return compare(replace(self.plain, fn=row_by_row), X, size, output, self.rng)

    def _finding(self, failure: Comparison, keep: Array, side: str, is_loud: bool) -> Finding:
        evidence = (
            f"{failure.difference()} The padding is on the {side}, and the rows have "
            f"{keep.sum(axis=1).tolist()} real tokens."
        )
        cause = next(self._causes(failure, keep, side, is_loud), None)
        message = cause or f"With padding on the {side}, real tokens differ from the plain call."
        return Finding("padding", message, evidence, failure.X)

    def _causes(self, failure: Comparison, keep: Array, side: str, is_loud: bool) -> Iterator[str]:
        """Each is an experiment on the function. The first that comes out is the cause."""
        X, size, real = failure.X, failure.size, keep[..., None]

        def is_plain_on(tokens: Array) -> bool:
            plain = replace(self.plain, fn=lambda X: np.where(real, self.plain.fn(X), np.nan))
            return compare(plain, tokens, size, failure.output, self.rng).passed

        if is_loud:
            yield "Large padding gets through: the mask's fill is finite, such as −1e4."
        if self._compare(X, keep, size, given=~keep).passed:
            yield "The mask is inverted: keep is true at real tokens."
        if np.isinf(failure.errors).any():
            yield (
                "Real tokens are not finite: a padded query sees no key, or 0 multiplies −∞, and "
                "that NaN spreads."
            )
        if not self._compare(X, np.ones_like(keep), size).passed:
            yield (
                "It differs from the plain call even with nothing padded: does the padding mask "
                "replace the causal one, instead of joining it?"
            )
        if all(self._compare(X[[r]], keep[[r]], size).passed for r in range(len(X))):
            yield "Each row is right alone, so one row gets the mask of another."
        if is_plain_on(X):
            yield "Real tokens see the padding: the mask is ignored, or hides queries, not keys."
        if is_plain_on(X * real):
            yield "The padding is set to zero but not masked, so it still takes weight."
        if side == "left" and self._compare(X, keep[:, ::-1], size, given=keep).passed:
            yield "It takes the padding to be on the right: only the count of real tokens is used."
        yield from self._leaks(side)

    def _leaks(self, side: str) -> Iterator[str]:
        """How strongly the real tokens follow a change of the padding, beside no mask at all."""
        length = 16 if self.limit is None else min(16, self.limit.length)
        keep = np.tile(np.arange(length) >= 2, (8, 1))[:, :: 1 if side == "left" else -1].copy()
        X = self.plain.tokens(len(keep), length, ORDINARY / 8, self.rng)
        other = rounded(np.where(keep[..., None], X, -X), self.plain.dtype)
        moved, unmasked = (
            (fn(other) - fn(X))[:, length // 2 : length - 2].ravel()
            for fn in (lambda X: self.padded(X, with_mask(keep)), self.plain.fn)
        )
        if not unmasked.any():
            return
        # With a score of c added, an eighth of the keys keep about eᶜ of their weight.
        share = moved @ unmasked / (unmasked @ unmasked)
        added = "A boolean mask is added to the scores as 0 and 1, with 1 at"
        if 0.25 < share < 0.65:
            yield f"{added} real tokens, so the padding keeps about 1/e of its weight."
        elif 1.4 < share < 3:
            yield f"{added} the padding, which so gains weight."
        elif share > 0.1:
            yield "The padding keeps its weight: are the scores multiplied by the mask?"
        elif not moved.any() and side == "left" and self.plain.has_positions:
            yield "The padding is hidden, but shifts or takes something: look at the positions."
        else:
            yield (
                "The padding gives no values, but may take weight: is the mask applied after the "
                "softmax, or only to the values?"
            )
