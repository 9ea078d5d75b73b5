"""The `impl` fixture: it calls the implementation for a check, and holds it to the theorem."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from attention_claims.contract import Real
from attention_claims.harness.checking import rates
from attention_claims.harness.checking.allowances import ALLOWANCES
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.checking.kinds import Bounds, as_bounds
from attention_claims.harness.checking.luck import (
    Luck,
    beyond_luck,
    deciding_run,
    with_decoding,
)
from attention_claims.harness.checking.run import Run
from attention_claims.harness.checking.terms import Allowance
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Errored, NotApplicable, Violated
from attention_claims.harness.running.program import Program

Value = TypeVar("Value")


class Judge:
    """The implementation, as one check sees it.

    `miss` is the chance that `is_reliable` may have of passing a learner that is not.
    """

    def __init__(self, program: Program, function: str, expect: Expect, miss: float) -> None:
        self.program, self.function, self._expect, self._miss = program, function, expect, miss
        self.calls = self._no_results = 0
        # What the latest call was about, for the report of a failure.
        self.instance: Instance | None = None
        self.latest: Run | None = None
        self.bounds: Bounds = {}

    @property
    def is_reference(self) -> bool:
        """Whether the code under test is the reference, of which a check may ask more."""
        return self.program.is_reference

    @property
    def is_precise(self) -> bool:
        """Whether the function under test declares arbitrary precision."""
        return self.function in self.program.arbitrary_precision

    @property
    def is_float32(self) -> bool:
        """Whether it declares that it works in float32, where it is not given more digits."""
        return self.function in self.program.float32

    @property
    def rounding(self) -> float:
        """The error that the function's `Allowance` excuses on a typical instance."""
        allowance = ALLOWANCES.get(self.function, Allowance())
        return self.by_type(allowance.float64, allowance.float32 or allowance.float64)

    def by_type(self, float64: Value, float32: Value) -> Value:
        """The second value if the function declares float32, and otherwise the first."""
        return float32 if self.is_float32 else float64

    def require_float64(self, reason: str) -> None:
        """End the check as not applicable, for this reason, if the function declares float32."""
        if self.is_float32:
            raise NotApplicable(f"float32 cannot meet the theorem here: {reason}")

    def run(self, instance: Instance, *, keep_transcript: bool = False) -> Run:
        """Call the function once, and compare nothing."""
        self.latest = Run.of(self.program, self._begin(instance), keep_transcript)
        return self.latest

    def solve(
        self,
        instance: Instance,
        within: Real | Bounds | None = None,
        *,
        forgive: Luck | None = None,
        lucky: bool = False,
    ) -> Run:
        """Require a result within the bounds.

        Without `within`, the bounds and the rule for luck are the function's `Allowance`.
        `forgive` is a rule from `luck`, for cases where the paper's own procedure needs some.
        A try that it forgives is made again with another `rng`, unless it was the reference's.
        `lucky`, from release 0.1, forgives everything.
        """
        if within is None:
            instance, within, forgive = self._allowed(instance)
        instance, bounds = self._begin(instance), as_bounds(instance, within)
        luck = None if self.is_reference else with_decoding if lucky else forgive
        self.latest = run = deciding_run(self.program, instance, bounds, luck)
        self._require_unless_unlucky(run, bounds, luck)
        self.require(run, bounds)
        return run

    def require(self, run: Run, within: Real | Bounds) -> None:
        """Require that the latest run's result is within the bounds."""
        if run.failure and self._expect.only_records:
            self._expect.no_result(run.failure)
            return
        self.bounds, digits = as_bounds(run.instance, within), run.instance.digits or 0
        for name, bound in self.bounds.items():
            self._expect.at_most(name, run.errors[name], bound, digits=digits, retried=run.retried)
        self.bounds = {}

    def fits_or_fails(self, instance: Instance, within: Real) -> None:
        """Where rounding may hide the truth, a result must still explain the answers it got."""
        run = self.run(instance, keep_transcript=True)
        misfit = run.misfit if self._has_result(run) else 0
        with self._expect.about("it may refuse such an instance, but it returned a result"):
            self._expect.at_most("misfit to its own answers, if it gave a result", misfit, within)

    def solves_or_fails(self, instance: Instance, within: Real) -> None:
        """Where a result is too coarse for a misfit to show, it may not be wrong at every try."""
        instance, bounds = self._begin(instance), as_bounds(instance, within)
        luck = None if self.is_reference else with_decoding
        self.latest = run = deciding_run(self.program, instance, bounds, luck, may_fail=True)
        error = run.error if self._has_result(run) else 0
        with self._expect.about("it may refuse such an instance, but it returned a result"):
            self._expect.at_most("relative error, if it gave a result", error, within)

    def _has_result(self, run: Run) -> bool:
        """The reference must have one. Of others, the tries that gave none are counted."""
        if run.failure and self.is_reference:
            raise run.failure
        self._no_results += bool(run.failure)
        self._expect.note("instances with no result", self._no_results)
        return not run.failure

    def spends(self, run: Run, queries: int, longest: int | None = None) -> None:
        """Require a theorem's count: exactly of the reference, at most of anyone else."""
        adaptive = run.instance.row.adaptive
        exact = self.is_reference and not adaptive and not run.failure
        compare = self._expect.equal if exact else self._expect.at_most
        compare("queries", run.queries, queries, count="adaptive" if adaptive else "formula")
        if longest is not None:
            self._expect.at_most("longest query", run.longest, longest)

    def refuses(self, instance: Instance, refusal: type[Exception]) -> None:
        """Require this refusal. No theorem promises one, so the check must be reference-only."""
        run = self.run(instance)
        if run.failure and not run.refusal:
            raise run.failure
        if run.refusal != refusal.__name__:
            raise Violated(f"expected {refusal.__name__}, but got {run.refusal or 'a result'}")
        self._expect.equal(f"refused with {run.refusal}", True, True)

    def tally(
        self,
        instances: Iterable[Instance],
        within: Real | Bounds | None = None,
        forgive: Luck | None = None,
    ) -> Counter[str]:
        """Count how independent trials end: "solved", "wrong", "refused" or "crashed".

        With `forgive`, a result that is beyond luck fails the check at once. Without `within`,
        both are the function's `Allowance`.
        """
        endings: Counter[str] = Counter()
        failed: tuple[Run, Bounds] | None = None
        for instance in instances:
            if within is None:
                instance, accuracy, forgive = self._allowed(instance)
            bounds = as_bounds(instance, accuracy if within is None else within)
            run = self.run(instance, keep_transcript=forgive is not None)
            if run.meets(bounds):
                endings["solved"] += 1
                for name, bound in bounds.items():  # so that the gate knows what a success is
                    self._expect.at_most(f"{name} of a success", run.errors[name], bound)
            else:
                self._require_unless_unlucky(run, bounds, forgive)
                endings["refused" if run.refusal else "crashed" if run.failure else "wrong"] += 1
                failed = failed or (run, bounds)
        if failed:
            self.latest, self.bounds = failed
            self.instance = self.latest.instance
        return endings

    def succeeds(
        self,
        instances: Iterable[Instance],
        within: Real | Bounds | None = None,
        *,
        rate: float,
        forgive: Luck | None = None,
    ) -> Counter[str]:
        """Require as many successes as a learner with this success rate all but surely has."""
        endings, expect = self.tally(instances, within, forgive), self._expect
        trials, solved = endings.total(), endings["solved"]
        allowed = rates.allowed_failures(trials, 1 - rate)
        low, high = rates.clopper_pearson(solved, trials)
        for ending in ("wrong", "refused", "crashed"):
            expect.note(ending, endings[ending])
        expect.note("success rate, 95% lower limit", low)
        expect.note("success rate, 95% upper limit", high)
        expect.note("false-alarm rate of our rule", rates.chance_of_more(allowed, trials, 1 - rate))
        expect.note("its power at a 50% success rate", rates.chance_of_more(allowed, trials, 0.5))
        if endings["crashed"] > allowed and self.latest and self.latest.failure:
            raise self.latest.failure
        expect.at_least(f"successes (of {trials})", solved, trials - allowed)
        return endings

    def is_reliable(
        self,
        draw_instance: Callable[[], Instance],
        within: Real | Bounds,
        *,
        forgive: Luck | None,
        rate: float = 0.999,
    ) -> None:
        """Make first tries until they tell this success rate from one failure in four.

        With no `forgive`, the procedure needs no luck, and any failure fails the check.
        """
        test = rates.SequentialTest(1 - rate, self._miss)
        while not test.is_decided:
            instance = draw_instance()
            if not (solved := self.tally([instance], within, forgive)["solved"]) and not forgive:
                assert self.latest
                self.require(self.latest, within)
            test.add(failed=not solved)
        self._expect.note("first tries", test.trials)
        self._expect.note("first tries that failed", test.failures)
        if test.is_unreliable and (run := self.latest):
            told = f"{test.failures} of {test.trials} first tries failed, too many to be luck"
            with self._expect.about(told):
                self.require(run, within)
        self._expect.equal("first tries are reliable", not test.is_unreliable, True)

    def _allowed(self, instance: Instance) -> tuple[Instance, Real, Luck | None]:
        """The call at the precision that its allowance gives it, its accuracy, and its luck."""
        instance = replace(instance, float32=self.is_float32 and not instance.digits)
        terms = ALLOWANCES.get(self.function, Allowance()).terms(instance, self.is_precise)
        if self._expect.only_records and not terms.is_impossible:
            return terms.applied_to(instance), terms.accuracy, terms.luck
        if terms.obstacle or terms.bound == math.inf:
            raise NotApplicable(terms.obstacle or "rounding could hide the truth here")
        return terms.applied_to(instance), terms.bound, terms.luck

    def _require_unless_unlucky(self, run: Run, bounds: Bounds, luck: Luck | None) -> None:
        if luck and (reason := beyond_luck(run, bounds, luck)):
            with self._expect.about(f"this is no bad luck: {reason}"):
                self.require(run, bounds)

    def _begin(self, instance: Instance) -> Instance:
        if instance.function != self.function:
            raise Errored(f"the check judges {self.function}, but calls {instance.function}")
        self.calls += 1
        if (float32 := self.is_float32 and not instance.digits) != instance.float32:
            instance = replace(instance, float32=float32)
        self.instance, self.latest, self.bounds = instance, None, {}
        return instance
