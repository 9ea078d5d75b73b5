"""The checks that a theorem's body gives: each tries it on the instances of one source."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count, cycle, islice
from typing import Any

import numpy as np

from attention_claims.harness.checking.check_run import CheckRun
from attention_claims.harness.checking.distance import RELATIVE
from attention_claims.harness.checking.rates import SequentialTest
from attention_claims.harness.instances.draw import derived_seed
from attention_claims.harness.outcomes import Errored, NotApplicable, Violated
from attention_claims.harness.running.program import Raised
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Given, Unmet
from attention_claims.harness.theorems.promises import MISFIT
from attention_claims.harness.theorems.shrink import shrunk
from attention_claims.harness.theorems.sources import (
    LARGE,
    PRECISE,
    RELIABLE,
    TYPICAL,
    Source,
    Stage,
)
from attention_claims.harness.theorems.statement import Theorem
from attention_claims.harness.theorems.trial import Attempt, Trials
from attention_claims.results.records import TIGHTEST

PATIENCE = 300
"""After this many choices in a row that show nothing, a source has no instance to give."""

STRUCTURED_PER_LARGE = 4
"""Large Gaussian instances are at the largest size and next to powers of two. Each after the first
brings up to this many structured ones, at different sizes."""


class DerivedCheck:
    """`effort` multiplies the number of instances, and `miss` is as for `Judge`."""

    def __init__(self, run: CheckRun, effort: float, miss: float) -> None:
        assert isinstance(run.check.theorem, Theorem)
        self._run, self._expect, self._effort, self._miss = run, run.expect, effort, miss
        self._theorem: Theorem = run.check.theorem
        self._rng = Dice(derived_seed("theorem", *run.key))
        self._promised = 0
        self._tightest: dict[str, float] = {}

    def run(self, source: Source) -> None:
        run, theorem = self._run, self._theorem
        self._trials = Trials(theorem.body, theorem.row, run.judge, self._expect.only_records)
        if run.judge:
            run.judge.program.chores = self._rng.chores
        self._is_precise = bool(run.judge and run.judge.is_precise)
        settings, float32 = run.settings, run.judge and run.judge.is_float32
        stage = Stage(run.entry.claim, settings, theorem.allowance, source, None, bool(float32))
        instances = math.ceil(source.share * theorem.allowance.instances * self._effort)
        checks = {TYPICAL: self._typical, PRECISE: self._precise, RELIABLE: self._reliable}
        (checks | {LARGE: self._large}).get(source, self._varied)(stage, instances)
        if not self._promised:
            raise Errored("the theorem's body promised nothing")
        self._expect.comparisons += self._promised
        # On steep instances rounding decides whether there is a figure at all.
        if source.numbers != "settings" and source.weights != "steep":
            for name, ratio in self._tightest.items():
                self._expect.at_most(TIGHTEST + name, ratio, 1)

    def _typical(self, stage: Stage, instances: int) -> None:
        if self._is_precise and stage.allowance.needs_digits and "digits" in stage.settings:
            stage = _at(stage, int(stage.settings["digits"]))
        for _ in range(instances):
            self._record(self._holds(stage))

    def _precise(self, stage: Stage, instances: int) -> None:
        """One model at each precision. Only the last is a figure, and all make a curve."""
        ladder, choices = list(stage.allowance.precisions), dict[str, Any]()
        if "digits" in stage.settings and not stage.allowance.needs_digits:
            top = int(stage.settings["digits"])
            ladder = [digits for digits in ladder if digits < top] + [top]
        # Its targets shrink with the digits, so its figures belong to no other setting.
        stage = replace(stage, settings=dict(stage.settings))
        for digits in reversed(ladder):
            try:
                attempts = self._holds(_at(stage, digits), choices)
            except NotApplicable:
                if not choices:
                    raise
                break  # these settings need more digits
            if not choices:
                self._record(attempts)
            choices, promises = attempts[-1].choices, attempts[-1].promises
            errors = [promise for promise in promises if "digits" in promise.tags]
            for main in [promise for promise in errors if promise.name == RELATIVE] or errors[:1]:
                row = {"digits": digits, "error": main.value, "bound": main.bound}
                self._expect.row("error by precision", **row)

    def _varied(self, stage: Stage, instances: int) -> None:
        allowance = stage.allowance
        mixes = self._is_precise and allowance.digits_lost and not allowance.needs_digits
        small = replace(stage, source=replace(stage.source, numbers="small"))
        precisions = cycle(allowance.precisions)
        for k in range(1, instances + 1):
            is_precise = mixes and k % allowance.precise_every == 0
            try:
                self._holds(_at(small, next(precisions)) if is_precise else stage)
            except NotApplicable:
                if k == 1:
                    raise

    def _reliable(self, stage: Stage, instances: int) -> None:
        """Make first tries until they tell the function's success rate from one failure in four."""
        sizes = stage.allowance.reliable_at
        first = self._decided(stage, sizes)[0]
        assert first.terms
        test, failed = SequentialTest(1 - first.terms.success_rate, self._miss), first
        while not test.is_decided:
            attempts = self._decided(stage, sizes)
            if not attempts[-1].holds:
                self._fail(stage, attempts[-1])
            self._count(attempts)
            test.add(failed=not attempts[0].holds)
            failed = failed if attempts[0].holds else attempts[0]
        if test.is_unreliable:
            told = f"{test.failures} of {test.trials} first tries failed, too many to be luck"
            self._fail(stage, failed, told)

    def _large(self, stage: Stage, instances: int) -> None:
        """Each size in turn is large, while the others stay small."""
        reach = self._reach(stage)
        structured = replace(stage, source=replace(stage.source, weights="structured"))
        for name, (usual, largest) in reach.items():
            near_powers = {2**k + step for k in range(2, 20) for step in (-1, 0, 1)}
            sizes = [n for n in sorted(near_powers) if usual < n < largest]
            self._rng.shuffle(sizes)
            plan = [(n, stage) for n in islice(cycle([largest, *sizes]), instances)]
            spread = np.geomspace(usual, largest, 2 + STRUCTURED_PER_LARGE * (instances - 1))[1:-1]
            plan += [(n, structured) for n in {*map(math.ceil, spread)}]
            for size, weights in sorted(plan, key=lambda step: step[0]):
                # The hypotheses may ask for more of the other sizes, and float64 for less.
                for others in (2, 2 * size + 1, 1):
                    pins = {key: min(others, most) for key, (_, most) in reach.items()}
                    try:
                        first = self._holds(weights, pins | {name: size})[0]
                    except NotApplicable as reason:
                        unmet = reason
                        continue
                    if first.failure and not first.holds and weights is stage:
                        self._require_results(stage, first)
                    break
        if not self._promised:
            raise unmet if reach else NotApplicable("the theorem has no sizes")

    def _reach(self, stage: Stage) -> dict[str, tuple[int, int]]:
        """For each size that the body asks for, its usual limit and its largest value."""
        given = self._theorem.rehearse(
            replace(stage, source=TYPICAL, settings=dict(stage.settings))
        )
        settings = stage.claim.settings
        return {name: stage.allowance.reach(name, settings[name]) for name in given.sizes}

    def _require_results(self, stage: Stage, failed: Attempt) -> None:
        """Large instances are too few for a rate, so take it on the one that gave no result."""
        assert failed.terms
        test = SequentialTest(max(0.01, 1 - failed.terms.success_rate), self._miss)
        for tried in count(1):
            test.add(failed=bool(self._trials.again(stage, failed, tried).failure))
            if test.is_decided:
                break
        if test.is_unreliable:
            told = f"{test.failures} of {test.trials} tries gave no result, too many to be luck"
            self._fail(stage, failed, told)

    def _holds(self, stage: Stage, replay: Mapping[str, Any] | None = None) -> list[Attempt]:
        """Try one instance, and end the check if the promise is broken."""
        attempts = self._decided(stage, replay or {})
        if not (attempts[-1].holds or self._expect.only_records):
            self._fail(stage, attempts[-1])
        self._count(attempts)
        return attempts

    def _decided(self, stage: Stage, replay: Mapping[str, Any]) -> list[Attempt]:
        kept = replay
        for k in range(1, PATIENCE + 1):
            try:
                return self._trials.decide(given := Given(stage, self._rng, kept))
            except Unmet as unmet:
                reason = str(unmet)
            # The sizes stay for a while. Otherwise the smallest, which miss least, would prevail.
            sizes = {name: size for name, size in given.choices.items() if name in given.sizes}
            kept = {**sizes, **replay} if k % 10 else replay
        raise NotApplicable(reason)

    def _count(self, attempts: list[Attempt]) -> None:
        first, last = attempts[0], attempts[-1]
        self._promised += len(last.promises) or bool(last.failure)
        if first.terms and not first.terms.is_due:
            self._expect.rate("instances with no result", bool(first.failure), 1)
            if first.run and isinstance(first.failure, Raised):
                name, kind = first.run.instance.function, first.failure.reason.partition(":")[0]
                self._run.program.remarks.add(
                    f"{name} raised {kind} on an instance so hard that no result is required"
                )
        elif not self._expect.only_records:
            self._expect.rate("first tries that failed", not first.holds, 1)
        for promise in last.promises:
            if (ratio := promise.ratio) is not None:
                self._tightest[promise.name] = max(
                    ratio, self._tightest.get(promise.name, -math.inf)
                )

    def _record(self, attempts: list[Attempt]) -> None:
        last = attempts[-1]
        if last.failure and self._expect.only_records:
            self._expect.no_result(last.failure)
        for promise in last.promises:
            retried = {"retried": len(attempts) > 1} if "digits" in promise.tags else {}
            name, value, bound = promise.name, promise.value, promise.bound
            self._expect.compare(name, value, promise.relation, bound, promise.tags | retried)

    def _fail(self, stage: Stage, failed: Attempt, situation: str | None = None) -> None:
        """End the check, and leave the instance and a way to shrink it for the report."""
        self._blame(failed)
        if situation is None:
            self._run.shrink = lambda: self._blame(shrunk(self._trials, stage, failed))
        if why := failed.broken and failed.beyond_luck:
            situation = f"this is no bad luck: {why}"
        self._expect.situation = situation or self._expect.situation
        if not (promise := failed.broken):
            assert failed.failure
            raise failed.failure
        if promise.name == MISFIT:  # the gate watches the error of a known failure
            for error in (other for other in failed.promises if "digits" in other.tags):
                with suppress(Violated):
                    self._expect.at_most(error.name, error.value, error.bound, **error.tags)
        self._expect.compare(
            promise.name, promise.value, promise.relation, promise.bound, promise.tags
        )

    def _blame(self, failed: Attempt) -> str:
        """Point the report at this attempt. Returns what went wrong in it."""
        if (judge := self._run.judge) and failed.run:
            judge.instance, judge.latest, judge.bounds = (
                failed.run.instance,
                failed.run,
                failed.bounds,
            )
        else:
            self._expect.situation = failed.variables
        return failed.complaint


def _at(stage: Stage, digits: int) -> Stage:
    return replace(stage, digits=digits, float32=False)
