"""The end of a run: whether it fails, the files that it writes, and what it prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from attention_claims.harness.plugin.options import Options
from attention_claims.reporting.job_summary import job_summary
from attention_claims.reporting.summary import Line, change_lines, summary
from attention_claims.results.files import Json, json_text, write_atomically
from attention_claims.results.gate import Change, compare
from attention_claims.results.verdicts import FAILING, Verdict


@dataclass
class Ending:
    """`changes` is `None` without a baseline."""

    results: Json
    changes: list[Change] | None
    complaints: list[str]

    @classmethod
    def of(cls, results: Json, options: Options, known_claims: list[str]) -> Self:
        """Judge the run as a whole, and write what the options ask for."""
        baseline = options.baseline
        changes = None
        if baseline:
            left_out = set(known_claims) - set(options.claims)
            changes = compare(baseline, results, left_out)
        verdicts, before = (
            {claim["id"]: claim["verdict"] for claim in run["claims"]} if run else {}
            for run in (results, baseline)
        )
        complaints = [
            f"{key} was asked for by id, but is {verdicts.get(key, 'not run')}"
            for key in (options.claims if options.asked_by_id else ())
            if verdicts.get(key, Verdict.NOT_IMPLEMENTED) == Verdict.NOT_IMPLEMENTED
            and before.get(key) != Verdict.NOT_IMPLEMENTED
        ]
        files = (
            (options.json, json_text(results)),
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
        return any(claim["verdict"] in FAILING for claim in self.results["claims"])

    def lines(self, verbose: bool) -> Iterator[Line]:
        yield from summary(self.results, verbose)
        if self.changes is not None:
            yield from change_lines(self.changes)
        yield from ((complaint, {"red": True}) for complaint in self.complaints)
