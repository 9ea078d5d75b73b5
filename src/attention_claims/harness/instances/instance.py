"""One call of a contract function, with the truth that its result is judged against."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.contract.functions import Function
from attention_claims.harness.instances.limits import LimitedOracle, Limits, limits_of
from attention_claims.harness.truth.models import BatchFunction, Model
from attention_claims.harness.truth.noise import Channel

Transcript = list[tuple[Array, Array]]
"""Each batch of a call, with its answers."""


@dataclass(frozen=True, eq=False)
class Instance:
    """A problem for one function.

    Attributes:
        arguments: What the function is given, by name, apart from the oracle and `rng`.
        model: What a learner's oracle hides.
        expected: The right result of a direct function.
        noise: What the oracle does to the true answers.
        seed: Seeds the learner's `rng` and, apart from it, random noise. It is unrelated to the
            model.
        float32: The function works in float32, so its tokens are rounded more coarsely.
    """

    row: Function
    label: str
    arguments: Mapping[str, Any]
    model: Model | None = None
    expected: Any = None
    digits: int | None = None
    noise: Channel | None = None
    seed: int = 0
    float32: bool = False

    @property
    def function(self) -> str:
        return self.row.name

    @property
    def limits(self) -> Limits:
        return limits_of(self.row, self.float32, **self.arguments)

    @property
    def tolerance(self) -> Real:
        """The noise that the learner is told of."""
        return getattr(self.noise, "tolerance", 0)

    def answers(self) -> BatchFunction:
        """The oracle's function, with no limits. Random noise starts afresh."""
        if self.model is None:
            raise ValueError(f"{self.function} is called directly: it has no oracle")
        fn = self.model.function(self.digits)
        if self.noise:
            apart = np.random.SeedSequence(self.seed, spawn_key=[2**31])
            fn = self.noise.around(fn, np.random.default_rng(apart))
        return _signs(fn) if self.row.labels else fn

    def oracle(self, transcript: Transcript | None = None) -> LimitedOracle:
        """A fresh oracle with the theorem's limits. It appends each batch to `transcript`."""
        fn = self.answers() if transcript is None else _recorded(self.answers(), transcript)
        d, limits = self.arguments["d"], self.limits
        return LimitedOracle(fn, d, limits, digits=self.digits, tolerance=self.tolerance)


def _signs(fn: BatchFunction) -> BatchFunction:
    return lambda X: np.where(fn(X) >= 0, 1.0, -1.0)


def _recorded(fn: BatchFunction, transcript: Transcript) -> BatchFunction:
    def recording(X: Array) -> Array:
        transcript.append((X, fn(X)))
        return transcript[-1][1]

    return recording
