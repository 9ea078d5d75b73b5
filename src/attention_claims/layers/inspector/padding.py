"""A padded batch must give each real token what the plain call gives it. No weights are needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import Arguments, is_tensor
from attention_claims.layers.inspector.comparison import Call, Comparison
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedFunction, Function
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import Inspected

ADDED = {"real tokens": (0.34, 0.46), "the padding": (1.9, 2.6)}
"""By where an added mask has its 1: the share of its weight, near 1/e or e, that padding keeps."""


def with_mask(keep: Array) -> Arguments:
    return lambda X: (X, X.new_tensor(keep).bool() if is_tensor(X) else keep.copy())


@dataclass(frozen=True, eq=False)
class Padded(Call):
    code = "padding"
    plain: ExpectedFunction
    keep: Array

    @classmethod
    def calls(cls, fn: Inspected, plain: ExpectedFunction, batch: int, n: int) -> list[Self]:
        """One row is whole, and the others have lost from one token to all but one."""
        right = np.arange(n) < np.resize([n // 2 + 1, n, 1, n - 1], (batch, 1))
        return [cls(fn, (), plain, np.ones_like(right))] + [
            cls(fn, (f"the padding is on the {side}", "there is padding"), plain, keep)
            for side, keep in {"right": right, "left": right[:, ::-1].copy()}.items()
        ]

    def __call__(self, X: Array) -> Array:
        return self.fn(X, with_mask(self.keep))

    def __str__(self) -> str:
        side = f", and {self.traits[0]}" if self.traits else ""
        return f" The rows have {self.keep.sum(axis=1).tolist()} real tokens{side}."

    def compare(self, expected: object, *others: Any) -> Comparison:
        return super().compare(replace(self.plain, fn=self._row_by_row(self.keep)), *others)

    def cut(self, rows: slice, length: int) -> Self:
        return replace(self, keep=self.keep[rows, :length].copy())

    def causes(self) -> dict[str, Callable[[Comparison], Comparison]]:
        keep, real, plain = self.keep, self.keep[..., None], self.plain

        def like(fn: Function) -> Callable[[Comparison], Comparison]:
            expected = replace(plain, fn=lambda X: np.where(real, fn(X), np.nan))
            return lambda failure: failure.against(expected)

        def inverted(failure: Comparison) -> Comparison:
            return replace(failure, output=self.fn(failure.X, with_mask(~keep)))

        first, counted = np.broadcast_to(keep[0], keep.shape), np.sort(keep)[:, ::-1]
        return {
            "The mask is inverted: keep is true at real tokens.": inverted,
            "The mask is ignored, or hides queries and not keys.": like(plain.fn),
            "The padding is set to zero, but not masked.": like(lambda X: plain.fn(X * real)),
            "It takes the padding to be on the right.": like(self._row_by_row(counted)),
            "Each row gets the mask of another, the first.": like(self._row_by_row(first)),
        }

    def observations(self, failure: Comparison) -> Iterator[str]:
        if not self.traits and failure.sight(0, failure.length - 1) > 0:
            yield "Tokens see later ones, as when a padding mask is made to replace the causal one."
        if not self.traits:
            yield "It differs from the plain call even with nothing padded."
        # With scores near 0, how strongly do real tokens follow one padded token, beside no mask?
        keep = np.tile(np.arange(8) != (0 if "left" in self.traits[0] else 7), (4, 1))
        X = self.plain.tokens(4, 8, ORDINARY / 32, failure.rng)
        moved, unmasked = (
            (fn(np.where(keep[..., None], X, -X)) - fn(X))[:, 4:7].ravel()
            for fn in (replace(self, keep=keep), self.plain.fn)
        )
        if unmasked.any() and (share := moved @ unmasked / (unmasked @ unmasked)) > 0.1:
            added = ", as when a boolean mask is added to the scores with 1 at "
            like = "".join(added + at for at, (low, high) in ADDED.items() if low < share < high)
            yield f"A padded token next to real ones has {share:.1f} of its unmasked weight{like}."

    def _row_by_row(self, keep: Array) -> Function:
        def fn(X: Array) -> Array:
            Y = np.full(X.shape, np.nan)  # no output is expected for padding
            for row in np.flatnonzero(keep.any(axis=1)):
                Y[row, keep[row]] = self.plain.fn(X[row : row + 1, keep[row]])[0]
            return Y

        return fn


def nan_at_padding(comparisons: list[Comparison]) -> Iterator[Finding]:
    message = "Padded tokens come out as NaN or infinity, which the next layer may spread to all."
    for one in comparisons:
        padding = one.output[~one.call.keep] if isinstance(one.call, Padded) else 0
        if one.is_ordinary and not np.isfinite(padding).all():
            yield Finding("padding-nan", message, f"Real tokens are right.{one.call}", one.X)
