"""The end of a run: whether it fails, the files that it writes, and what it prints."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from attention_claims.harness.plugin.options import Options
from attention_claims.reporting import terminal
from attention_claims.reporting.job_summary import job_summary
from attention_claims.reporting.summary import changes_summary, summary
from attention_claims.results.files import record_text, write_atomically
from attention_claims.results.gate import Change, compare
from attention_claims.results.records import Results
from attention_claims.results.verdicts import FAILING, Verdict


@dataclass
class Ending:
    """`changes` is `None` without a baseline."""

    results: Results
    changes: list[Change] | None
    complaints: list[str]

    @classmethod
    def of(cls, results: Results, options: Options, known_claims: Collection[str]) -> Self:
        """Judge the run as a whole, and write what the options ask for."""
        baseline, selection = options.baseline, options.selection
        changes = None
        if baseline:
            changes = compare(baseline, results, set(known_claims) - set(selection.claims))
        verdicts, before = (
            {claim.id: claim.verdict for claim in run.claims} if run else {}
            for run in (results, baseline)
        )
        complaints = [
            f"{key} was asked for by id, but is {verdicts.get(key, 'not run')}"
            for key in (selection.claims if selection.asked_by_id else ())
            if verdicts.get(key, Verdict.NOT_IMPLEMENTED) == Verdict.NOT_IMPLEMENTED
            and before.get(key) != Verdict.NOT_IMPLEMENTED
        ]
        files = (
            (options.json, record_text(results)),
            (options.markdown, job_summary(results, changes)),
        )
        for path, text in files:
            try:
                if path:
                    write_atomically(path, text)
            except OSError as error:
                complaints.append(f"cannot write {path}: {error.strerror}")
        return cls(results, changes, complaints)

    @property
    def fails(self) -> bool:
        if self.complaints:
            return True
        if self.changes is not None:
            return any(change.is_worse for change in self.changes)
        return any(claim.verdict in FAILING for claim in self.results.claims)

    def lines(self, warnings: list[str], verbose: bool, colour: bool) -> list[str]:
        parts = [
            *summary(self.results, verbose),
            *(changes_summary(self.changes) if self.changes is not None else ()),
            *(terminal.text(warning, "yellow") for warning in warnings),
            *(terminal.text(complaint, "red") for complaint in self.complaints),
        ]
        return terminal.lines(parts, colour)
