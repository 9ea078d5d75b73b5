"""One input: the function's output beside the expected one, and whether rounding can part them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.expected import ORDINARY, Expected, norms
from attention_claims.layers.inspector.inspected import Inspected

SHARP = 3
"""Up to this size of the scores, rounding moves the weights smoothly and overturns nothing."""

WIDEST = 0.25
"""A token whose tolerance is above this share of its output is no evidence, either way."""

MOST_RUNS = 32
"""A token fails only if it is off by more than in each of so many runs with enlarged errors."""

TYPICAL, QUORUM = 0.5, 48
"""Among 48 tokens chance evens out, so their median may use only half of its tolerance."""

GROSS = 4
"""So many times the tolerance, which a small fault does not reach by chance."""


@dataclass(frozen=True, eq=False)
class Call:
    """The plain call. A subclass adds padding or a cache, and its `traits` say how, in words."""

    code: ClassVar[str] = ""
    fn: Inspected
    traits: tuple[str, ...]

    def __call__(self, X: Array) -> Array:
        return self.fn(X)

    def __str__(self) -> str:
        return ""

    def compare(
        self, expected: Expected, X: Array, size: float, rng: np.random.Generator
    ) -> "Comparison":
        return Comparison(self, expected, X, size, self(X), np.arange(X.shape[1]), rng)

    def cut(self, rows: slice, length: int) -> Self:
        """The same call, for `X[rows, :length]`."""
        return self

    def causes(self) -> "dict[str, Callable[[Comparison], Comparison]]":
        """Each turns a failed comparison into one that passes, if it is the cause."""
        return {}

    def observations(self, failure: "Comparison") -> Iterator[str]:
        """What experiments show of a failure whose cause is unknown, the most telling first."""
        return iter(())


@dataclass(frozen=True, eq=False)
class Comparison:
    """X has scores of about `size`. Only the tokens at `rows` are compared."""

    call: "Call"
    expected: Expected
    X: Array
    size: float
    output: Array
    rows: Array
    rng: np.random.Generator

    @property
    def length(self) -> int:
        return int(self.X.shape[1])

    @property
    def is_ordinary(self) -> bool:
        return ORDINARY <= self.size <= SHARP

    @cached_property
    def predicted(self) -> Array:
        return self.expected(self.X, self.rows)

    @property
    def observed(self) -> Array:
        return self.output[:, self.rows]

    @cached_property
    def errors(self) -> Array:
        """0 where nothing is predicted, and infinite where only the function is not finite."""
        with np.errstate(all="ignore"):
            errors = np.nan_to_num(norms(self.observed - self.predicted), nan=np.inf, posinf=np.inf)
        return np.where(np.isfinite(self.predicted).all(axis=-1), errors, 0)

    @cached_property
    def signal(self) -> Array:
        return norms(self.predicted - self.expected.offset)

    @cached_property
    def tolerance(self) -> Array:
        """For each token. A run can only raise it, so more are made only for tokens that fail."""
        tolerance, again = np.zeros(self.errors.shape), np.ones(len(self.rows), dtype=bool)
        for run in range(1, MOST_RUNS + 1):
            with np.errstate(all="ignore"):
                loss = self.expected.loss(
                    self.X, self.rows[again], self.predicted[:, again], self.rng
                )
            tolerance[:, again] = np.maximum(tolerance[:, again], np.nan_to_num(loss, nan=np.inf))
            excess = self._excess(tolerance)
            if run == 1 and _typical(excess) > TYPICAL:  # a second opinion on every token
                continue
            again = np.asarray((excess > 1).any(axis=0))
            if not again.any() or (run >= 4 and self._is_beyond_chance(excess)):
                break
        return tolerance

    @cached_property
    def excess(self) -> Array:
        """Each token's error over its tolerance, or NaN if the token is no evidence."""
        return self._excess(self.tolerance)

    @cached_property
    def passed(self) -> bool:
        return not ((self.excess > 1).any() or _typical(self.excess) > TYPICAL)

    @property
    def is_gross(self) -> bool:
        return bool((self.excess > GROSS).any())

    @property
    def is_evidence(self) -> bool:
        """Whether a wrong output would have failed, at half of the tokens or more."""
        return bool(2 * (~np.isnan(self.excess)).sum() >= np.isfinite(self.signal).sum() > 0)

    @property
    def first_wrong(self) -> tuple[int, int]:
        """The batch row and the index in `rows` of the earliest token that fails, or the worst."""
        excess = np.nan_to_num(self.excess.T, nan=0)
        index, row = np.argwhere((excess > 1) | (excess == excess.max()))[0]
        return int(row), int(index)

    def against(self, expected: Expected, most_rows: int | None = None) -> "Comparison":
        return replace(self.on_few_rows(most_rows) if most_rows else self, expected=expected)

    def on_few_rows(self, count: int) -> "Comparison":
        """Evenly spread ones and the worst ones, which saves most of a long input's cost."""
        if len(self.rows) <= count:
            return self
        spread = np.linspace(0, len(self.rows) - 1, count // 2).astype(int)
        worst = np.argsort(np.nan_to_num(self.excess, nan=0).max(axis=0))[-count // 2 :]
        return replace(self, rows=self.rows[np.union1d(spread, worst)])

    def sight(self, i: int, j: int) -> int:
        """1 if token i sees token j only in this call, −1 if only as expected, and otherwise 0."""
        changed = self.X.copy()
        changed[:, j] *= -8  # A key that a token cannot see leaves its output exactly as it is.
        moved = self.call(changed) - self.output, self.expected(changed, self.rows) - self.predicted
        judged = np.isfinite(self.signal[:, i])
        ours, theirs = (np.nan_to_num(norms(Y[:, i]))[judged] for Y in moved)
        is_clear = (np.maximum(ours, theirs) > self.tolerance[judged, i]).any()
        return int(is_clear) * (int(ours.any()) - int(theirs.any()))

    def difference(self) -> str:
        """The first wrong token, in words."""
        token = row, index = self.first_wrong
        where = f"At length {self.length}, with {self.expected.sized(self.size)}, "
        which = f"token {self.rows[index]}" + f" of batch row {row}" * (len(self.X) > 1)
        if not np.isfinite(self.observed[token]).all():
            return f"{where}{which} is not finite."
        if not self.excess[token] > 1:
            share, explained = (
                np.nanmedian(part / self.signal) for part in (self.errors, self.tolerance * TYPICAL)
            )
            return (
                f"{where}the typical token is off by {share:.2g} of its output; rounding explains "
                f"{explained:.2g}."
            )
        return (
            f"{where}{which} is off by {self.errors[token]:.2g} in a norm of "
            f"{norms(self.predicted[token]):.2g}; rounding explains {self.tolerance[token]:.1g}."
        )

    def _excess(self, tolerance: Array) -> Array:
        with np.errstate(all="ignore"):
            excess = np.where(tolerance < WIDEST * self.signal, self.errors / tolerance, np.nan)
        # Even a wide tolerance rules out a token that is not finite, or many times too big.
        beyond = np.isinf(self.errors) | (self.errors > GROSS * (tolerance + self.signal))
        return np.where(beyond, np.inf, excess)

    def _is_beyond_chance(self, excess: Array) -> bool:
        many = (excess > 1).sum() >= max(4, excess.size / 3)
        return bool(many or (self.size <= SHARP and (excess > 2 * GROSS).any()))


def _typical(excess: Array) -> float:
    judged = excess[~np.isnan(excess)]
    return float(np.median(judged)) if len(judged) >= QUORUM else 0.0


def failures(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Those with ordinary scores first, and among them the shortest."""

    def order(one: Comparison) -> tuple[float, int, int]:
        unusual = 0 if one.is_ordinary else abs(np.log(one.size / ORDINARY))
        return unusual, one.length, len(one.X)

    return sorted((one for one in comparisons if not one.passed), key=order)
