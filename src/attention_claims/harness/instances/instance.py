"""One call of a contract function, with the truth that its result is judged against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.contract.functions import Function
from attention_claims.harness.instances.limits import LimitedOracle, Limits, limits_of
from attention_claims.harness.truth.models import BatchFunction, Model
from attention_claims.harness.truth.noise import Noise


@dataclass(frozen=True, eq=False)
class Instance:
    """A problem for one function.

    Attributes:
        arguments: What the function is given, by name, apart from the oracle and `rng`.
        model: What a learner's oracle hides.
        expected: The right result of a direct function.
        seed: Seeds the learner's `rng`. It is unrelated to the model.
        float32: The function works in float32, so its tokens are rounded more coarsely.
    """

    row: Function
    label: str
    arguments: Mapping[str, Any]
    model: Model | None = None
    expected: Any = None
    digits: int | None = None
    noise: Noise | None = None
    seed: int = 0
    float32: bool = False

    @property
    def function(self) -> str:
        return self.row.name

    @property
    def limits(self) -> Limits:
        return limits_of(self.row, self.float32, **self.arguments)

    def oracle(self, transcript: list[tuple[Array, Array]] | None = None) -> LimitedOracle:
        """A fresh oracle with the theorem's limits. It appends each batch to `transcript`."""
        if self.model is None:
            raise ValueError(f"{self.function} is called directly: it has no oracle")
        fn = self.model.function(self.digits)
        if self.noise:
            fn = self.noise.added_to(fn)
        if self.row.labels:
            fn = _signs(fn)
        if transcript is not None:
            fn = _recorded(fn, transcript)
        tolerance = self.noise.tolerance if self.noise else 0
        return LimitedOracle(fn, self.model.d, self.limits, digits=self.digits, tolerance=tolerance)


def _signs(fn: BatchFunction) -> BatchFunction:
    return lambda X: np.where(fn(X) >= 0, 1.0, -1.0)


def _recorded(fn: BatchFunction, transcript: list[tuple[Array, Array]]) -> BatchFunction:
    def recording(X: Array) -> Array:
        transcript.append((X, fn(X)))
        return transcript[-1][1]

    return recording
