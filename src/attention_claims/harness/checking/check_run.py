"""One check being run: what its fixtures share, and the record that it leaves."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.checking.prover import Prover
from attention_claims.harness.claim import Check, Claim
from attention_claims.harness.outcomes import Errored, NotApplicable, Outcome, Unimplemented
from attention_claims.harness.running.program import Program
from attention_claims.results.records import CheckResult, Settings
from attention_claims.results.text import plain
from attention_claims.results.verdicts import FAILING, Evidence, Verdict

MAX_REASON = 500


class WatchedSettings(Settings):
    """A claim's settings. It notes which are read, since only those can move a figure."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> int | float:
        self.read.add(name)
        return super().__getitem__(name)


@dataclass(frozen=True)
class Selection:
    """What a run is to check. `settings` holds every setting of every claim in `claims`."""

    claims: dict[str, Entry]
    asked_by_id: bool
    settings: dict[str, Settings]
    seed: int
    profile: str
    require_proofs: bool

    def outside(self, claim: Claim) -> str | None:
        """Why the claim promises nothing at its settings, if it does not."""
        return self.claims[claim.id].outside(self.settings[claim.id])


@dataclass
class CheckRun:
    """`name` is the check's name, with its case in brackets if it has several.

    After a failure, `shrink` looks for a smaller instance, and returns what is wrong there.
    """

    entry: Entry
    check: Check
    name: str
    selection: Selection
    program: Program
    expect: Expect = field(default_factory=Expect)
    judge: Judge | None = None
    prover: Prover | None = None
    outcome: Outcome | None = None
    has_ended: bool = False
    shrink: Callable[[], str] | None = None
    diagnosis: str | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def claim_id(self) -> str:
        return self.entry.claim.id

    @cached_property
    def settings(self) -> WatchedSettings:
        return WatchedSettings(self.selection.settings[self.claim_id])

    @property
    def key(self) -> tuple[int, str, str]:
        """All that its instances depend on: not the order, the selection or the process."""
        return self.selection.seed, self.claim_id, self.name

    def execute(self, body: Callable[[], None]) -> None:
        """Run the check's body if it applies. `outcome` stays `None` only if the check holds."""
        self.program.remarks.clear()
        try:
            self._require_applicable()
            if outside := self.check.uses_settings and self.selection.outside(self.entry.claim):
                self._record_only(body, outside)
            body()
            self._require_substance()
        except Outcome as outcome:
            self.outcome = outcome
        except Exception as error:
            self.outcome = Errored(f"the check itself failed: {error!r}", traceback.format_exc())
        self.remarks, self.has_ended = sorted(self.program.remarks), True

    def _record_only(self, body: Callable[[], None], reason: str) -> NoReturn:
        self.expect.only_records = True
        try:
            body()
        except Outcome as ending:
            reason = f"{reason}; it ended early: {ending.event}"
            if ending.verdict in FAILING:
                self.expect.no_result(ending)
        raise NotApplicable(reason)

    def result(self) -> CheckResult:
        outcome = self.outcome
        return CheckResult(
            name=self.name,
            statement=self.check.statement,
            evidence=self.check.evidence,
            subject=self.check.subject,
            function=self.check.function,
            needs_coq=self.check.uses_coq,
            verdict=outcome.verdict if outcome else Verdict.HOLDS,
            reason=plain(outcome.reason)[:MAX_REASON] if outcome else None,
            settings=sorted(self.settings.read),
            outside=self.expect.only_records,
            diagnosis=self.diagnosis or self.expect.cause,
            remarks=self.remarks,
            theorems=self.prover.statements if self.prover else [],
            observations=list(self.expect.observations.values()),
            series=self.expect.series,
        )

    def _require_applicable(self) -> None:
        check, program, needed = self.check, self.program, self.entry.functions
        if check.reference_only and not program.is_reference:
            raise NotApplicable("asks more than the theorem does, so only of the reference")
        if check.function and check.function not in program.functions:
            raise Unimplemented(f"needs {check.function}")
        if check.precise and check.function not in program.arbitrary_precision:
            raise NotApplicable(f"{check.function} does not declare arbitrary precision")
        has_float32_bounds = check.precise or check.theorem or self.entry.claim.float32
        if check.function in program.float32 and not has_float32_bounds:
            raise NotApplicable("the claim has no bounds for float32")
        if check.uses_coq and self.selection.require_proofs:
            return
        if check.uses_coq and not program.is_reference:
            raise NotApplicable("an audit does not run Coq")
        concerned = program.is_reference or set(needed) & set(program.functions)
        if not (concerned or self.selection.asked_by_id):
            raise NotApplicable("mathematics that does not concern this implementation")

    def _require_substance(self) -> None:
        if not self.expect.comparisons:
            raise Errored("the check compared nothing")
        if self.check.function and not (self.judge and self.judge.calls):
            raise Errored(f"the check never called {self.check.function}")
        if self.check.evidence == Evidence.FORMAL and not (self.prover and self.prover.statements):
            raise Errored("the check is marked formal, but put no theorem to Coq")
