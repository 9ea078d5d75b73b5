"""One check being run: what its fixtures share, and the record that it leaves."""

from dataclasses import dataclass, field
from typing import Any

import pytest

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.claim import Check
from attention_claims.harness.outcomes import Errored, NotApplicable, Outcome, Unimplemented
from attention_claims.harness.plugin.options import Options
from attention_claims.harness.running.program import Program
from attention_claims.results.text import plain
from attention_claims.results.verdicts import Verdict

MAX_REASON = 500


@dataclass
class Trial:
    """`name` is the check's name, with its case in brackets if it has several."""

    entry: Entry
    check: Check
    name: str
    options: Options
    program: Program
    expect: Expect = field(default_factory=Expect)
    judge: Judge | None = None
    outcome: Outcome | None = None
    diagnosis: str | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def key(self) -> tuple[int, str, str]:
        """All that its instances depend on: not the order, the selection or the process."""
        return self.options.seed, self.entry.claim.id, self.name

    def require_applicable(self) -> None:
        check, program, needed = self.check, self.program, self.entry.functions
        if check.function and check.function not in program.functions and not check.reference_only:
            raise Unimplemented(f"needs {check.function}")
        if check.reference_only and not program.is_reference:
            raise NotApplicable("asks more than the theorem does, so only of the reference")
        if check.precise and check.function not in program.arbitrary_precision:
            raise NotApplicable(f"{check.function} does not declare arbitrary precision")
        concerned = program.is_reference or set(needed) & set(program.functions)
        if not (concerned or self.options.asked_by_id):
            raise NotApplicable("mathematics that does not concern this implementation")

    def require_substance(self) -> None:
        if not self.expect.comparisons:
            raise Errored("the check compared nothing")
        if self.check.function and not (self.judge and self.judge.calls):
            raise Errored(f"the check never called {self.check.function}")

    def record(self) -> dict[str, Any]:
        """The check as the JSON results hold it."""
        outcome = self.outcome
        return {
            "name": self.name,
            "statement": self.check.statement,
            "evidence": self.check.evidence.value,
            "subject": self.check.subject,
            "function": self.check.function,
            "verdict": (outcome.verdict if outcome else Verdict.HOLDS).value,
            "reason": plain(outcome.reason)[:MAX_REASON] if outcome else None,
            "diagnosis": self.diagnosis,
            "remarks": self.remarks,
            "observations": list(self.expect.observations.values()),
            "series": self.expect.series,
        }


TRIAL = pytest.StashKey[Trial]()
