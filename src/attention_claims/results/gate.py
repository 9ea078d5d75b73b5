"""Comparing a run with an earlier one, so that a build fails only on what got worse."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from attention_claims.results.drift import is_weaker_relation, loosened_bound, value_drift
from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.numbers import figure, side_by_side
from attention_claims.results.rates import fails_more_often, with_trials
from attention_claims.results.records import (
    CheckResult,
    ClaimResult,
    Results,
    Settings,
)
from attention_claims.results.renames import Inherited, current_name, with_current_checks
from attention_claims.results.verdicts import FAILING, Verdict

JUDGED = FAILING | {Verdict.HOLDS}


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
    return with_current_checks(baseline)


def check_changes(
    baseline: Results, claim_id: str, check: CheckResult, audit: bool
) -> list[Change]:
    """What changed in one check."""
    claim = baseline.claim(claim_id)
    then = next((c for c in claim.checks if c.name == check.name), None) if claim else None
    if then and check.outside and then.verdict in JUDGED:
        # The baseline's release gave a verdict at these settings, so hold the figures to that.
        has_missed = any(observation.passed is False for observation in check.observations)
        if then.verdict in FAILING:
            return []
        check = replace(check, verdict=Verdict.VIOLATED if has_missed else Verdict.HOLDS)
    if not _is_gated(check, audit) or not (then or check.verdict in FAILING):
        return []
    if isinstance(then, Inherited):
        if check.verdict in FAILING and then.may_fail:
            return [Change("known", claim_id, check.name, check.verdict, check.verdict)]
        is_excused = then.may_skip and check.verdict == Verdict.NOT_APPLICABLE
        if is_excused or (then.verdict not in JUDGED and check.verdict not in FAILING):
            return []
    changes = list(_verdicts(claim_id, check.name, then.verdict if then else None, check.verdict))
    if claim and then and then.verdict == check.verdict:
        # The reference is held to other bounds than an audit is, and so is a check's successor.
        same_rules = baseline.audit == audit and not isinstance(then, Inherited)
        changes += _figures(claim, then, check, same_rules)
    return changes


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
            changes += _claim(baseline, old, now[key], results.audit)
            changes += _newly_borrowed(baseline, old, results)
    return sorted(
        changes, key=lambda change: ("WORSE", "better", "known", "left out").index(change.kind)
    )


def _newly_borrowed(baseline: Results, old: ClaimResult, results: Results) -> list[Change]:
    """Beside `import *`, the reference would pass in the place of a function that is gone."""
    if not baseline.audit or baseline.borrowed is None:
        return []
    judged = {check.function for check in old.checks if check.verdict in JUDGED}
    newly = {*(results.borrowed or ())} - {*baseline.borrowed}
    lost = [name for name in sorted(newly) if name in judged]
    return [Change("WORSE", old.id, name, "your own", "the reference's") for name in lost]


def _is_gated(check: CheckResult, audit: bool) -> bool:
    """Whether Coq is installed says nothing about the code."""
    return check.counts(audit) and not (check.needs_coq and check.verdict == Verdict.NOT_APPLICABLE)


def _claim(baseline: Results, old: ClaimResult, new: ClaimResult, audit: bool) -> list[Change]:
    changes = [change for c in new.checks for change in check_changes(baseline, new.id, c, audit)]
    present = {check.name for check in new.checks}
    changes += [
        Change("WORSE", new.id, check.name, check.verdict, "deleted")
        for check in old.checks
        if check.name not in present and check.counts(audit) and check.verdict in JUDGED
    ]
    if old.verdict == new.verdict or not any(check.counts(audit) for check in new.checks):
        return changes
    # Mending one check may uncover a milder failure, so here the checks alone decide.
    if {old.verdict, new.verdict} <= FAILING or any(check.outside for check in new.checks):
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
    claim: ClaimResult, then: CheckResult, check: CheckResult, same_rules: bool
) -> Iterator[Change]:
    now = {observation.name: observation for observation in with_trials(claim.id, check)}
    for old in with_trials(claim.id, then):
        new = now.get(old.name) or now.get(current_name(old.name))
        what = f"{check.name}: {old.name}"
        if new is None or (old.was_compared and not new.was_compared):
            if same_rules and check.verdict == Verdict.HOLDS:  # a failure may end a check early
                yield Change(
                    "WORSE", claim.id, what, figure(old.value), "unchecked" if new else "missing"
                )
            continue
        if same_rules and old.was_compared and is_weaker_relation(old, new):
            yield Change(
                "WORSE", claim.id, f"{what}: relation", str(old.relation), str(new.relation)
            )
        elif same_rules and old.was_compared and (bounds := loosened_bound(old, new)):
            yield Change("WORSE", claim.id, f"{what}: bound loosened", *side_by_side(*bounds))
        elif new.trials and same_rules and fails_more_often(old, new):
            yield Change("WORSE", claim.id, what, old.amount, new.amount)
        elif new.trials and same_rules and fails_more_often(new, old):
            yield Change("better", claim.id, what, old.amount, new.amount)
        elif (same_rules or old.bound == new.bound) and (kind := value_drift(old, new, claim)):
            yield Change(kind, claim.id, what, *side_by_side(old.value, new.value))
