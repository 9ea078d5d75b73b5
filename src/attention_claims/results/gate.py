"""Comparing a run with an earlier one, so that a build fails only on what got worse."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.numbers import decimal, figure
from attention_claims.results.records import (
    CheckResult,
    ClaimResult,
    Observation,
    Results,
    Settings,
)
from attention_claims.results.verdicts import FAILING, Verdict

ADAPTIVE_FACTOR = Decimal("1.5")
"""An adaptive learner's count moves with rounding, which differs between machines."""

ERROR_FACTOR = 100
PRECISE_ERROR_FACTOR = 10_000
"""At high precision one decoding sets the error, and its rounding can be 100 times lucky."""


@dataclass(frozen=True)
class Change:
    kind: Literal["WORSE", "better", "known", "left out"]
    claim: str
    what: str
    before: str
    now: str

    @property
    def is_worse(self) -> bool:
        return self.kind == "WORSE"

    def __str__(self) -> str:
        return f"{self.what}: {self.before} -> {self.now}"


def read_baseline(
    path: Path, seed: int, profile: str, settings: Mapping[str, Settings], audit: bool = False
) -> Results:
    """Results that a run with this seed, profile and settings can be compared with."""
    baseline = read_record(path, Results)
    if baseline.incomplete or not baseline.claims:
        raise ResultsError(f"{path} is from an incomplete run, so it cannot serve as a baseline")
    if baseline.audit and not audit:
        raise ResultsError(
            f"{path} is a baseline of {baseline.implementation}, but this run would judge the "
            "reference: name your implementation"
        )
    pairs: list[tuple[str, object, object]] = [
        ("seed", baseline.seed, seed),
        ("profile", baseline.profile, profile),
    ]
    for claim in baseline.claims:
        own = settings.get(claim.id, {})
        pairs += [(f"{claim.id}'s {k}", v, own[k]) for k, v in claim.settings.items() if k in own]
    for name, then, now in pairs:
        if then != now:
            raise ResultsError(
                f"{path} was made with {name} {then}, but this run has {now}. They draw other "
                "instances, so they cannot be compared"
            )
    return baseline


def is_known_failure(
    baseline: Results | None, claim_id: str, check_name: str, verdict: Verdict
) -> bool:
    """Whether the baseline has this check failing with the same verdict."""
    return any(
        (claim.id, check.name, check.verdict) == (claim_id, check_name, verdict)
        for claim in (baseline.claims if baseline else ())
        for check in claim.checks
    )


def compare(baseline: Results, results: Results, left_out: Collection[str]) -> list[Change]:
    """What changed, worst first. `left_out` are the claims that `--claims-id` excluded."""
    before, now = ({claim.id: claim for claim in run.claims} for run in (baseline, results))
    changes = []
    for key in before | now:
        old = before.get(key) or replace(now[key], verdict=Verdict.NOT_IMPLEMENTED, checks=[])
        if key in left_out:
            changes.append(Change("left out", key, "verdict", old.verdict, "not selected"))
        elif key not in now or now[key].incomplete:
            state = "incomplete" if key in now else "missing"
            changes.append(Change("WORSE", key, "verdict", old.verdict, state))
        else:
            changes += _claim(old, now[key], results.audit)
    return sorted(
        changes, key=lambda change: ("WORSE", "better", "known", "left out").index(change.kind)
    )


def _claim(old: ClaimResult, new: ClaimResult, audit: bool) -> list[Change]:
    counted = [check for check in new.checks if check.counts(audit)]
    earlier = {check.name: check for check in old.checks}
    changes: list[Change] = []
    for check in counted:
        then = earlier.get(check.name)
        if then or check.verdict in FAILING:
            changes += _verdicts(new.id, check.name, then.verdict if then else None, check.verdict)
        if then and then.verdict == check.verdict:
            changes += _figures(new.id, old, then, check)
    if old.verdict == new.verdict or not counted:
        return changes
    # Mending one check may uncover a milder failure, so here the checks alone decide.
    if old.verdict in FAILING and new.verdict in FAILING:
        return changes
    (whole,) = _verdicts(new.id, "verdict", old.verdict, new.verdict)
    return [whole, *(change for change in changes if change.is_worse and not whole.is_worse)]


def _verdicts(claim: str, what: str, before: str | None, now: str) -> Iterator[Change]:
    if before == now:
        if now in FAILING:
            yield Change("known", claim, what, before, now)
        return
    # Trading one failure for another is no gain, and nor is switching a check off.
    newly_offered = (before, now) == (Verdict.NOT_IMPLEMENTED, Verdict.NOT_APPLICABLE)
    worse = not (now == Verdict.HOLDS or newly_offered)
    yield Change("WORSE" if worse else "better", claim, what, before or "new", now)


def _figures(
    claim: str, old_claim: ClaimResult, then: CheckResult, check: CheckResult
) -> Iterator[Change]:
    earlier = {observation.name: observation for observation in then.observations}
    for new in check.observations:
        old = earlier.get(new.name)
        if not old or old.bound != new.bound:
            continue
        before, now = decimal(old.value), decimal(new.value)
        if old.passed and not new.passed:  # a known failure now fails sooner
            worse, better = True, False
        elif before.is_nan() or now.is_nan():
            continue
        elif new.count:
            factor = ADAPTIVE_FACTOR if new.count == "adaptive" else 1
            worse, better = now > factor * before, factor * now < before
        elif new.digits is not None and not old.retried:  # a retry may go either way elsewhere
            factor = PRECISE_ERROR_FACTOR if new.digits else ERROR_FACTOR
            floor = Decimal(10) ** (1 - (new.digits or 16))
            worse = now > factor * max(floor, before, *_errors_like(old, old_claim))
            better = factor * max(floor, now) < before
        else:
            continue
        if worse or better:
            what = f"{check.name}: {new.name}"
            yield Change(
                "WORSE" if worse else "better",
                claim,
                what,
                figure(old.value),
                figure(new.value),
            )


def _errors_like(observation: Observation, claim: ClaimResult) -> Iterator[Decimal]:
    """The claim's errors under the same bound. One of them alone could be small by luck."""
    for check in claim.checks:
        for other in check.observations:
            if other.passed and (other.name, other.bound) == (observation.name, observation.bound):
                yield decimal(other.value)
