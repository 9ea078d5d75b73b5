"""A user's function from (B, N, d) to (B, N, d): its number type, and the lengths that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS, Arguments, BlackBox, FunctionRaised, rounded

FIRST_SHAPE = (4, 5)
SHORTEST_LIMIT = 8
"""A function that raises on fewer tokens than this is broken, not limited."""


class Inspected:
    """The first call finds out the type. `first` keeps it, since no state can have built up."""

    def __init__(
        self, box: BlackBox, d: int, rng: np.random.Generator, arguments: Arguments | None = None
    ) -> None:
        self.box, self.d, self.rng, self._simplest = box, d, rng, arguments
        X = rounded(rng.standard_normal((*FIRST_SHAPE, d)), "bfloat16")
        self.first = X, (Y := self(X))
        values = np.unique(abs(Y[np.isfinite(Y)]))
        # A wrapper may have widened the type, but the digits that it lacked stay 0.
        with np.errstate(over="ignore"):
            narrow = [t for t in UNITS if len(values) > 8 and (rounded(values, t) == values).all()]
        self.dtype = box.dtype if is_half(box.dtype) else narrowest(box.dtype, *narrow)

    def __call__(self, X: Array, arguments: Arguments | None = None) -> Array:
        Y = self.box(X, arguments or self._simplest)
        if Y.shape != X.shape:
            raise ValueError(
                f"{self.box.name} returned shape {Y.shape} for an input of shape {X.shape}; it "
                "must map (B, N, d) to (B, N, d)"
            )
        return Y.copy()  # it may reuse its buffer


def is_half(dtype: str) -> bool:
    return dtype.endswith("16")


def narrowest(*dtypes: str) -> str:
    return max(dtypes, key=UNITS.__getitem__)


def first_true(holds: Callable[[int], bool], low: int, high: int) -> int:
    """By bisection, an n above `low` that holds while n − 1 does not. `high` is known to hold."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@dataclass(frozen=True)
class Limit:
    """The most tokens that a function takes, and what it said to more."""

    length: int
    refusal: FunctionRaised

    def __str__(self) -> str:
        said = " ".join(str(self.refusal).split())
        return f"There is a limit of {self.length} tokens, past which {said:.200}."


def find_limit(call: Callable[[Array], Any], X: Array, known: int, error: FunctionRaised) -> Limit:
    """`call` took `known` tokens, and raised `error` on X. If that is no limit, it is raised."""

    def refuses(length: int) -> bool:
        try:
            call(X[:, np.arange(length) % X.shape[1]])
        except FunctionRaised:
            return True
        return False

    # Code that takes only whole tiles has a fault, and would take the next power of two.
    if X.shape[1] <= known or not refuses(1 << X.shape[1].bit_length()):
        raise error
    if (length := first_true(refuses, known, X.shape[1]) - 1) < SHORTEST_LIMIT:
        raise error
    return Limit(length, error)
