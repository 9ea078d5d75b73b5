"""From the results of single checks to the verdict of each claim, and the results of the run."""

from collections import defaultdict

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.check_run import Selection
from attention_claims.harness.running.program import Program
from attention_claims.results.environment import machine, versions
from attention_claims.results.records import CheckResult, ClaimResult, Observation, Results
from attention_claims.results.verdicts import Verdict, worst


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
        return ClaimResult(
            id=claim.id,
            verdict=verdict,
            reason=deciding[0].reason if deciding else "no check judged the implementation",
            incomplete=len(checks) < len(planned),
            statement=claim.statement,
            source=claim.source,
            origin=claim.origin,
            findings=dict(claim.findings),
            settings=self._selection.settings[claim.id],
            headline=_headline(entry, deciding),
            checks=checks,
        )


def _headline(entry: Entry, checks: list[CheckResult]) -> Observation | None:
    """The comparison that failed, else the worst case of the first headline that was observed."""
    compared = [(c.check, o) for c in checks for o in c.observations if o.was_compared]
    if not checks or checks[0].verdict != Verdict.HOLDS:
        return next((o for _, o in compared if not o.passed), None)
    for check in entry.checks:
        own = [o for name, o in compared if name == check.name]
        if wanted := [o for o in own if check.headline and o.name.startswith(check.headline)]:
            return max(wanted, key=lambda observation: observation.severity)
    return compared[0][1] if compared else None
