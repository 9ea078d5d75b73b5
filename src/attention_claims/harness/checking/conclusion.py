"""From the results of single checks to the verdict of each claim, and the results of the run."""

from collections import defaultdict

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.check_run import Selection
from attention_claims.harness.checking.coq import Statement
from attention_claims.harness.checking.prover import statements_of
from attention_claims.harness.running.program import Program
from attention_claims.results.environment import machine, versions
from attention_claims.results.records import CheckResult, ClaimResult, Observation, Results
from attention_claims.results.verdicts import FAILING, Evidence, Proof, Verdict, worst


class Ledger:
    """The names of each claim's checks, and the results of those that have run."""

    def __init__(self, selection: Selection, program: Program) -> None:
        self._selection, self._program = selection, program
        self.planned: defaultdict[str, list[str]] = defaultdict(list)
        self.ran: defaultdict[str, dict[str, CheckResult]] = defaultdict(dict)

    def results(self) -> Results:
        selection = self._selection
        claims = [self._claim(entry) for key, entry in selection.claims.items() if key in self.ran]
        not_run = [key for key in selection.claims if key not in self.ran]
        return Results(
            implementation=self._program.name,
            audit=not self._program.is_reference,
            borrowed=self._program.borrowed,
            misspelt=self._program.misspelt,
            seed=selection.seed,
            profile=selection.profile,
            selection=list(selection.claims) if selection.asked_by_id else None,
            incomplete=bool(not_run) or any(claim.incomplete for claim in claims),
            not_run=not_run,
            versions=versions(),
            machine=machine(),
            claims=claims,
        )

    def _claim(self, entry: Entry) -> ClaimResult:
        claim = entry.claim
        planned, ran = self.planned[claim.id], self.ran[claim.id]
        checks = [ran[name] for name in planned if name in ran]
        counted = [check for check in checks if check.counts(not self._program.is_reference)]
        verdict = worst(check.verdict for check in counted) if counted else Verdict.NOT_APPLICABLE
        deciding = [check for check in counted if check.verdict == verdict]
        reason = deciding[0].reason if deciding else "no check judged the implementation"
        headline = _headline(entry, deciding)
        has_run = verdict in (Verdict.HOLDS, Verdict.NOT_APPLICABLE) and counted
        if has_run and (outside := self._selection.outside(claim)):
            varied = [check for check in entry.checks if check.uses_settings]
            verdict, reason = Verdict.NOT_APPLICABLE, outside
            headline = _headline(entry, [c for c in counted if any(v.gave(c) for v in varied)])
        judges_own = any(entry.own_reference(check.function) for check in checks)
        parts = _parts(entry)
        given = _given(entry, parts)
        return ClaimResult(
            id=claim.id,
            verdict=verdict,
            reason=reason,
            proof=_proof(parts, given, checks),
            given=given,
            incomplete=len(checks) < len(planned),
            statement=claim.statement,
            source=claim.source,
            origin=claim.origin,
            findings=dict(claim.findings),
            settings=self._selection.settings[claim.id],
            reference=claim.reference if self._program.is_reference and judges_own else None,
            headline=headline,
            checks=checks,
        )


def _parts(entry: Entry) -> list[Statement]:
    """What Coq must accept for the claim to be proved. It is empty for a claim that is tested."""
    try:
        return statements_of(entry) if any(check.uses_coq for check in entry.checks) else []
    except (OSError, ValueError):  # any check that puts a theorem to Coq reports this
        return []


def _given(entry: Entry, parts: list[Statement]) -> str | None:
    """A check may add to what the statements say that they assume, and never take from it."""
    conditions = [part.given for part in parts] + [check.given for check in entry.checks]
    return "; ".join(dict.fromkeys(filter(None, conditions))) or None


def _proof(parts: list[Statement], given: str | None, ran: list[CheckResult]) -> Proof:
    """Proved only if Coq accepted every part, and no tie to the Python side has broken."""
    if not parts or any(_rests_on_coq(c) and c.verdict in FAILING for c in ran):
        return Proof.NONE
    accepted = {text for check in ran if check.verdict == Verdict.HOLDS for text in check.theorems}
    if not {part.text for part in parts} <= accepted:
        return Proof.NOT_CHECKED
    return Proof.CONDITIONAL if given else Proof.PROVED


def _rests_on_coq(check: CheckResult) -> bool:
    return check.needs_coq or check.evidence == Evidence.FORMAL


def _headline(entry: Entry, checks: list[CheckResult]) -> Observation | None:
    """The worst case of the first headline that was observed, unless another comparison failed."""
    compared = [(c, o) for c in checks for o in c.observations if o.was_compared]
    failed = [o for _, o in compared if not o.passed]
    if checks and checks[0].verdict in FAILING:
        return next(iter(failed), None)
    for check in entry.checks:
        own = [o for result, o in compared if check.gave(result) and check.headline is not None]
        if wanted := [o for o in own if o.name.startswith(check.headline or "")]:
            worst_case = max(wanted, key=lambda observation: observation.severity)
            return failed[0] if failed and worst_case.passed else worst_case
    return next(iter(failed or [o for _, o in compared]), None)
