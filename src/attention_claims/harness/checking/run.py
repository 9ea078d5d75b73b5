"""One finished call: its result, or the reason that there is none."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from attention_claims.contract import Real
from attention_claims.contract.numbers import precision
from attention_claims.harness.checking.distance import ABSOLUTE, IN_V, IN_W, RELATIVE
from attention_claims.harness.checking.kinds import Bounds, Malformed, errors, kind_of, parse
from attention_claims.harness.instances.instance import Instance, Transcript
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.program import Program, Raised, Refused


@dataclass
class Run:
    """One call of the function. If it gave no result, asking for one ends the check.

    Attributes:
        failure: Why there is no result: a refusal, a crash or a malformed result.
        queries: The number of queries that it asked.
        longest: The most tokens in one of them.
    """

    instance: Instance
    failure: Outcome | None = None
    queries: int = 0
    longest: int = 0
    retried: bool = False
    transcript: Transcript = field(default_factory=list)
    _result: Any = None

    @classmethod
    def of(cls, program: Program, instance: Instance, keep_transcript: bool = False) -> "Run":
        """Make the call. A breach of the limits, a time-out or a dead process is raised at once."""
        run = cls(instance)
        try:
            raw = program.call(instance, run.transcript if keep_transcript else None)
            run._result = parse(instance, raw)
        except (Refused, Raised, Malformed) as failure:
            run.failure = failure
        if oracle := program.oracle:
            run.queries, run.longest = oracle.queries, oracle.longest
        return run

    @property
    def result(self) -> Any:
        """What the function returned, as arrays."""
        if self.failure:
            raise self.failure
        return self._result

    @cached_property
    def errors(self) -> dict[str, Real]:
        """Every measure of the result's error, by name."""
        return errors(self.instance, self.result)

    @property
    def main_error(self) -> str:
        """The name of `error`, which is relative, but for a lone number."""
        return RELATIVE if RELATIVE in self.errors else ABSOLUTE

    @property
    def error(self) -> Real:
        """The relative error, or the absolute error if the result is a lone number."""
        return self.errors[self.main_error]

    @property
    def error_in_w(self) -> Real:
        """‖Ŵ − W‖_F."""
        return self.errors[IN_W]

    @property
    def error_in_v(self) -> Real:
        """‖v̂ − v‖."""
        return self.errors[IN_V]

    @cached_property
    def misfit(self) -> Real:
        """The worst gap between the result's answers and the oracle's, relative to their terms."""
        instance, truth = self.instance, self.instance.model
        assert truth
        found = kind_of(instance.row).model(instance, self.result).function(instance.digits)
        gaps = [0.0]
        with precision(instance.digits), np.errstate(all="ignore"):
            for X, y in self.transcript:
                sizes, misses = truth.size_of_terms(X), abs(found(X) - y).reshape(len(X), -1)
                gaps += list(misses.max(axis=1) / np.where(sizes > 0, sizes, 1))
        return max(gap if gap == gap else math.inf for gap in gaps)

    @property
    def refusal(self) -> str | None:
        """The name of the exception with which the function refused, if it did."""
        return self.failure.name if isinstance(self.failure, Refused) else None

    def meets(self, bounds: Bounds) -> bool:
        """Whether there is a result, and each of the named errors is within its bound."""
        return not self.failure and all(self.errors[name] <= bounds[name] for name in bounds)
