"""The `impl` fixture: it calls the implementation for a check, and holds it to the theorem."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from attention_claims.contract import Real
from attention_claims.harness.checking import rates
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.checking.kinds import Bounds, as_bounds
from attention_claims.harness.checking.run import Run
from attention_claims.harness.instances.draw import learner_seed
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Errored, Violated
from attention_claims.harness.running.program import Program

TRIES = 8
"""Tries for a case that the paper's own procedure fails now and then, by its random draws.

If it fails at most one try in ten, a check of 100 such cases raises a false alarm below 1e-6.
"""


def best_run(program: Program, instance: Instance, bounds: Bounds, tries: int) -> Run:
    """The first of up to `tries` runs that meets the bounds, else the first that has a result."""
    runs = [Run.of(program, instance)]
    while not runs[-1].meets(bounds) and len(runs) < tries:
        runs.append(Run.of(program, replace(instance, seed=learner_seed(instance.seed, len(runs)))))
    return runs[-1] if runs[-1].meets(bounds) else min(runs, key=lambda run: bool(run.failure))


class Judge:
    """The implementation, as one check sees it."""

    def __init__(self, program: Program, function: str, expect: Expect) -> None:
        self.program, self.function, self._expect = program, function, expect
        self.calls = 0
        # What the latest call was about, for the report of a failure.
        self.instance: Instance | None = None
        self.latest: Run | None = None
        self.bounds: Bounds = {}
        self.tries = 1

    @property
    def is_reference(self) -> bool:
        return self.program.is_reference

    @property
    def is_precise(self) -> bool:
        """Whether the function under test declares arbitrary precision."""
        return self.function in self.program.arbitrary_precision

    def run(self, instance: Instance, *, keep_transcript: bool = False) -> Run:
        """Call the function once, and compare nothing."""
        self._begin(instance, {}, 1)
        self.latest = Run.of(self.program, instance, keep_transcript)
        return self.latest

    def solve(
        self,
        instance: Instance,
        within: Real | Bounds,
        *,
        may_retry: bool = False,
        lucky: bool = False,
    ) -> Run:
        """Require a result within the bounds.

        With `may_retry` (`lucky` in release 0.1), the paper's procedure needs some luck here, so
        any implementation but the reference has `TRIES` tries, each with another `rng`.
        """
        tries = TRIES if (may_retry or lucky) and not self.is_reference else 1
        self._begin(instance, as_bounds(instance, within), tries)
        self.latest = run = best_run(self.program, instance, self.bounds, tries)
        self.require(run, within)
        return run

    def require(self, run: Run, within: Real | Bounds) -> None:
        """Require that the latest run's result is within the bounds."""
        self.bounds = as_bounds(run.instance, within)
        digits, retried = run.instance.digits or 0, run.instance is not self.instance
        for name, bound in self.bounds.items():
            self._expect.at_most(name, run.errors[name], bound, digits=digits, retried=retried)
        self.bounds = {}

    def spends(self, run: Run, queries: int, longest: int | None = None) -> None:
        """Require a theorem's count: exactly of the reference, at most of anyone else."""
        adaptive = run.instance.row.adaptive
        exact = self.is_reference and not adaptive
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

    def tally(self, instances: Iterable[Instance], within: Real | Bounds) -> Counter[str]:
        """Count how independent trials end: "solved", "wrong", "refused" or "crashed"."""
        endings: Counter[str] = Counter()
        failed = None
        for instance in instances:
            run, bounds = self.run(instance), as_bounds(instance, within)
            if run.meets(bounds):
                endings["solved"] += 1
            else:
                endings["refused" if run.refusal else "crashed" if run.failure else "wrong"] += 1
                failed = failed or run
        if failed:
            self.instance, self.latest = failed.instance, failed
        return endings

    def succeeds(
        self, instances: Iterable[Instance], within: Real | Bounds, *, rate: float
    ) -> Counter[str]:
        """Require as many successes as a learner with this success rate all but surely has."""
        endings, expect = self.tally(instances, within), self._expect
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

    def _begin(self, instance: Instance, bounds: Bounds, tries: int) -> None:
        if instance.function != self.function:
            raise Errored(f"the check judges {self.function}, but calls {instance.function}")
        self.calls += 1
        self.instance, self.latest, self.bounds, self.tries = instance, None, bounds, tries
