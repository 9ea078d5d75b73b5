"""The black box that a learner queries."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from attention_claims.contract.errors import PrecisionLost
from attention_claims.contract.numbers import (
    as_mpf,
    real_array,
    real_number,
    whole_number,
)
from attention_claims.contract.precision import precision
from attention_claims.contract.types import Array, Real

MAX_WIDTH = 16_384
MAX_DIGITS = 10_000

_counting = threading.Lock()


class _CopyableLock:
    """A lock that leaves its owner fit to be copied and pickled. The copy gets a new one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


class Oracle:
    """Wraps a batch function, (B, N, d) → (B,), checking and counting every query.

    Threads may share it. If `digits` is set, they take turns in `fn`.

    Args:
        fn: Gets float64 arrays or, if `digits` is set, object arrays of `mpmath.mpf` with
            mpmath's precision set for the call.
        d: The width of a token.
        digits: The decimal digits that `fn` works to. `None` means float64.
        tolerance: How far `fn`'s answers may be from the truth, beyond rounding. This describes
            `fn` to the learner; it adds no noise.
        vector_answers: `fn` may answer each query with an array, as some claims' models do.
    """

    _takes_float64 = False
    """Set by a subclass whose `fn` treats float64 tokens as exact, which saves converting them."""

    def __init__(
        self,
        fn: Callable[[Array], Any],
        d: int,
        *,
        digits: int | None = None,
        tolerance: Real = 0,
        vector_answers: bool = False,
    ) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be a function of a batch, not {type(fn).__name__}")
        self._fn = fn
        self._d = whole_number(d, "d", 1, MAX_WIDTH)
        self._digits = None if digits is None else whole_number(digits, "digits", 1, MAX_DIGITS)
        self._tolerance = real_number(tolerance, "tolerance")
        if self._tolerance < 0:
            raise ValueError(f"tolerance must not be negative, but is {tolerance}")
        self._vector_answers = vector_answers
        self._queries = 0
        self._turn = _CopyableLock()

    @property
    def d(self) -> int:
        """The width of a token."""
        return self._d

    @property
    def digits(self) -> int | None:
        """The decimal digits of the answers, or `None` for float64."""
        return self._digits

    @property
    def tolerance(self) -> Real:
        """The deliberate noise τ; 0 if the answers are only rounded."""
        return self._tolerance

    @property
    def queries(self) -> int:
        """The sequences answered so far. A batch of B counts as B."""
        return self._queries

    def __call__(self, X: Any) -> Any:
        """Answer an (N, d) query with a number, or a (B, N, d) batch with B numbers."""
        if self._digits is None:
            return self._answer(X)
        # Parts of mpmath change its precision for a moment, which would harm a second call.
        with self._turn.lock, precision(self._digits):
            return self._answer(X)

    def __repr__(self) -> str:
        return (
            f"Oracle(d={self._d}, digits={self._digits}, tolerance={self._tolerance}, "
            f"queries={self._queries})"
        )

    def _answer(self, X: Any) -> Any:
        tokens = self._checked_query(X)
        batch = tokens if tokens.ndim == 3 else tokens[None]
        answers = self._checked_answers(self._fn(self._admit(batch)), len(batch))
        with _counting:
            self._queries += len(batch)
        if tokens.ndim == 3:
            return answers
        return answers.item() if answers.ndim == 1 else answers[0]

    def _checked_query(self, X: Any) -> Array:
        tokens = real_array(X, "the query")
        if tokens.size == 0:
            raise ValueError(f"the query is empty: its shape is {tokens.shape}")
        if tokens.ndim not in (2, 3) or tokens.shape[-1] != self._d:
            raise ValueError(
                f"the query has shape {tokens.shape}; expected (N, {self._d}) or (B, N, {self._d})"
            )
        if self._digits is None and tokens.dtype == object:
            return real_array(tokens.astype(np.float64), "the query, rounded to float64,")
        return tokens

    def _admit(self, batch: Array) -> Array:
        """The batch as `fn` is to see it. Subclasses enforce their limits here."""
        return batch if self._digits is None or self._takes_float64 else as_mpf(batch)

    def _checked_answers(self, raw: Any, count: int) -> Array:
        answers = real_array(raw, "the oracle function's answer")
        if (answers.shape[:1] if self._vector_answers else answers.shape) != (count,):
            raise ValueError(
                f"the oracle function returned shape {answers.shape} for a batch of {count}; "
                f"expected ({count},)"
            )
        self._require_promised_digits(np.asarray(raw))
        return answers.astype(np.float64, copy=False) if self._digits is None else as_mpf(answers)

    def _require_promised_digits(self, answers: Array) -> None:
        is_as_promised = self._digits is None and answers.dtype == np.float64
        if is_as_promised or answers.dtype.kind != "f" or self._tolerance > 0:
            return
        promised = self._digits or sys.float_info.dig
        # Whole numbers, such as labels, are exact in any type.
        if np.finfo(answers.dtype).precision < promised and (answers % 1).any():
            raise PrecisionLost(
                f"the oracle function returned {answers.dtype}, which has fewer than {promised} "
                "digits: compute in a finer type, or give the Oracle a tolerance"
            )
