"""Running a theorem's body on one choice of its variables, and judging what it promised."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct, structs

from attention_claims.contract.functions import Function
from attention_claims.contract.numbers import precision
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.checking.kinds import GUARD_DIGITS, Bounds
from attention_claims.harness.checking.luck import TRIES
from attention_claims.harness.checking.run import Run
from attention_claims.harness.checking.terms import Terms
from attention_claims.harness.instances.draw import LOOSENESS, learner_seed, offered
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Choices, Given, Unmet
from attention_claims.harness.theorems.promises import MISFIT, Promise, Promises
from attention_claims.harness.theorems.sources import Stage
from attention_claims.harness.truth.models import Model
from attention_claims.harness.truth.noise import Channel

Body = Callable[..., None]


class Attempt(Struct, frozen=True, dict=True):
    """One run of the body.

    Attributes:
        failure: Why the call gave no result, where the body needed one.
        broken: The first promise that is not kept.
    """

    choices: Choices
    promises: list[Promise]
    run: Run | None
    terms: Terms | None
    failure: Outcome | None
    broken: Promise | None = None

    @property
    def holds(self) -> bool:
        return not self.broken and not (self.failure and self.terms and self.terms.is_due)

    @property
    def bounds(self) -> Bounds:
        """Those of the promises that are about the result's errors."""
        bounds = {p.name: p.bound for p in self.promises if "digits" in p.tags}
        if self.run and self.terms and self.broken and self.broken.name == MISFIT:
            return bounds | {self.run.main_error: self.terms.accuracy}
        return bounds

    @property
    def complaint(self) -> str:
        """What went wrong, in words."""
        return str(self.broken or (self.failure and self.failure.reason))

    @property
    def variables(self) -> str:
        """The choices, one to a line."""
        shown = {name: np.asarray(x).tolist() for name, x in self.choices.items() if name != "seed"}
        return "\n".join(f"{name} = {value}" for name, value in shown.items())

    @cached_property
    def beyond_luck(self) -> str | None:
        """Why another try could not excuse this one. It is empty if that needs no words."""
        if not (self.run and self.terms and self.terms.luck):
            return ""
        if not self.broken:
            return None
        if self.broken.name == MISFIT:
            return "rounding may hide the truth, but cannot make a result miss its own answers"
        return self.terms.luck(self.run, self.bounds) if "digits" in self.broken.tags else ""


class _Stopped(Exception):
    """Ends a dry run at the call."""


@dataclass(frozen=True)
class Trials:
    """A theorem's body, tried on an implementation. Without a judge, no call is made.

    With `is_lenient` the settings are outside the hypotheses. Every call is then made, and its
    figures are set against the bounds of a typical instance.
    """

    body: Body
    row: Function | None
    judge: Judge | None
    is_lenient: bool = False

    def decide(self, given: Given) -> list[Attempt]:
        """Try until the promise holds or luck cannot excuse it. The last attempt decides."""
        attempts = [self.attempt(given)]
        while not (self.is_lenient or (last := attempts[-1]).holds) and last.beyond_luck is None:
            if len(attempts) == TRIES:  # a wrong result says more than a missing one
                return [*attempts, min(attempts, key=lambda attempt: bool(attempt.failure))]
            attempts.append(self.again(given.stage, last, len(attempts)))
        return attempts

    def again(self, stage: Stage, earlier: Attempt, tried: int) -> Attempt:
        """The same choices, with other luck."""
        return self.attempt(Given(stage, Dice(tried), earlier.choices, tried))

    def attempt(self, given: Given) -> Attempt:
        """Raises `Unmet` if the choices show nothing."""
        expect, failure = Promises(bool(self.judge and self.judge.is_reference)), None

        def learn(model: Model | Instance, noise: Channel | None = None, **arguments: Any) -> Run:
            instance = self._instance(given, model, noise, arguments)
            expect.call = self._call(given, instance)
            return expect.call[0]

        try:
            with precision(given.digits and given.digits + GUARD_DIGITS):
                self.body(given, *[learn] * bool(self.row), expect)
        except _Stopped:
            pass
        except Outcome as outcome:
            if not (expect.call and outcome is expect.call[0].failure):
                raise
            failure = outcome
        run, terms = expect.call or (None, None)
        broken = next((promise for promise in expect.made if not promise.is_kept), None)
        return Attempt(given.choices, expect.made, run, terms, failure, broken)

    def _instance(
        self, given: Given, model: Model | Instance, noise: Channel | None, arguments: Choices
    ) -> Instance:
        assert self.row
        label, first = given.stage.source.label, given.learner_seed
        seed = learner_seed(first, given.tried) if given.tried else first
        if isinstance(model, Instance):
            return replace(model, label=label, float32=given.stage.float32)
        is_loose = "norm_bound" in self.row.arguments and "norm_bound" not in arguments
        looseness = given.pick((2.0, 1.5, 1.25, LOOSENESS[0])) if is_loose else 1
        arguments = offered(self.row, model, looseness, arguments)
        if missing := set(self.row.arguments) - set(arguments):
            raise TypeError(f"learn must be given {', '.join(sorted(missing))}")
        digits, float32 = given.digits, given.stage.float32
        return Instance(self.row, label, arguments, model, None, digits, noise, seed, float32)

    def _call(self, given: Given, instance: Instance) -> tuple[Run, Terms]:
        judge, allowance = self.judge, given.stage.allowance
        is_precise = not judge or judge.is_precise
        with np.errstate(all="ignore"):
            terms = allowance.terms(instance, is_precise, given.is_steep)
        if self.is_lenient and not terms.is_impossible:
            terms = structs.replace(terms, bound=terms.accuracy, is_due=True, must_fit=False)
        elif terms.obstacle:
            raise Unmet(terms.obstacle)
        if judge is None:
            raise _Stopped
        return judge.run(terms.applied_to(instance), keep_transcript=True), terms
