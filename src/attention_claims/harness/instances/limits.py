"""The oracle that the harness hands out: it enforces a theorem's limits itself."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from attention_claims.contract import Array, Oracle, Real
from attention_claims.contract.functions import Function, row_of
from attention_claims.harness.truth.models import BatchFunction
from attention_claims.results.records import LOOKS_LIKE_FLOAT32

NORM_TOLERANCE = 1e-12
"""A token of norm exactly 1 is allowed, and computing it in float64 may overshoot by rounding."""

FLOAT32_NORM_TOLERANCE = 2e-6
"""The same in float32: 32 roundings, for a token that went through a change of basis."""


class LimitExceeded(Exception):
    """A query that the theorem does not allow. It is not answered."""


@dataclass(frozen=True)
class Limits:
    queries: float = math.inf
    length: float = math.inf
    token_norm: float = math.inf
    norm_tolerance: float = NORM_TOLERANCE

    def in_coq(self) -> dict[str, float]:
        """The limits that there are, under the names that `coq.states` knows them by."""
        named = {"queries": self.queries, "tokens": self.length, "radius": self.token_norm}
        return {name: limit for name, limit in named.items() if limit < math.inf}


def limits_of(function: str | Function, float32: bool = False, /, **arguments: Any) -> Limits:
    """What the oracle allows a call with these arguments."""
    row, given = row_of(function), SimpleNamespace(**arguments)
    return Limits(
        queries=row.queries(given) if row.queries else 0,
        length=row.longest(given) if row.longest else math.inf,
        token_norm=row.token_norm,
        norm_tolerance=FLOAT32_NORM_TOLERANCE if float32 else NORM_TOLERANCE,
    )


class LimitedOracle(Oracle):
    """Refuses queries past its limits, and remembers that even if the learner does not say so."""

    def __init__(
        self,
        fn: BatchFunction,
        d: int,
        limits: Limits,
        *,
        digits: int | None = None,
        tolerance: Real = 0,
    ) -> None:
        super().__init__(fn, d, digits=digits, tolerance=tolerance, vector_answers=True)
        self.limits = limits
        self.longest = 0
        self.breach: str | None = None

    def _admit(self, batch: Array) -> Array:
        if breach := self._breach_in(batch):
            self.breach = self.breach or breach
            raise LimitExceeded(breach)
        self.longest = max(self.longest, batch.shape[1])
        return batch  # the true models take float64 tokens as exact, at any precision

    def _breach_in(self, batch: Array) -> str | None:
        count, length, limits = self.queries + len(batch), batch.shape[1], self.limits
        if count > limits.queries:
            return f"queries: asked for {count:,}, but at most {limits.queries:,} are allowed"
        if length > limits.length:
            return (
                f"query length: asked for {length} tokens, but at most {limits.length} are allowed"
            )
        if (most := limits.token_norm) < math.inf:
            norm = _largest_norm(batch)
            if not norm <= most * (1 + limits.norm_tolerance):
                told = f"token norm: asked for {norm:.13g}, but at most {most} is allowed"
                is_near = norm <= most * (1 + FLOAT32_NORM_TOLERANCE)
                return f"{told}; {LOOKS_LIKE_FLOAT32}" if is_near else told
        return None


def _largest_norm(batch: Array) -> float:
    """Of any token. hypot cannot overflow, but is too slow for more than the longest one."""
    tokens = batch.astype(np.float64, copy=False).reshape(-1, batch.shape[-1])
    with np.errstate(over="ignore", under="ignore"):
        return math.hypot(*tokens[np.vecdot(tokens, tokens).argmax()])
