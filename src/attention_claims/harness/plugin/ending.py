"""The end of a run: whether it fails, the files that it writes, and what it prints."""

from collections.abc import Iterator

from attention_claims.harness.plugin.options import Options
from attention_claims.reporting import terminal
from attention_claims.reporting.job_summary import job_summary
from attention_claims.reporting.summary import changes_summary, summary
from attention_claims.results.files import record_text
from attention_claims.results.gate import Change, compare
from attention_claims.results.output import is_shared, write_atomically
from attention_claims.results.records import CheckResult, Results
from attention_claims.results.verdicts import FAILING, Evidence, Verdict


class Ending:
    """Judges the run as a whole. `changes` is `None` without a baseline."""

    def __init__(self, results: Results, options: Options, warnings: list[str]) -> None:
        self.results, self._options, self._warnings = results, options, list(warnings)
        self.changes: list[Change] | None = None
        if options.baseline:
            left_out = set(options.catalogue) - set(options.selection.claims)
            self.changes = compare(options.baseline, results, left_out)
        self.complaints = list(self._unjudged()) + list(self._unproved())

    @property
    def failures(self) -> list[str]:
        """Why the run fails. It passes if there are none."""
        if self.changes is not None:
            found = [f"{change.claim}: {change}" for change in self.changes if change.is_worse]
        else:
            found = [f"{c.id} is {c.verdict}" for c in self.results.claims if c.verdict in FAILING]
        return self.complaints + found

    def write_files(self, was_interrupted: bool) -> None:
        results, options = self.results, self._options
        for path, text in (
            (options.json, record_text(results)),
            (
                options.markdown,
                job_summary(results, self.changes, self.complaints + self._warnings),
            ),
        ):
            try:
                if path and was_interrupted and path.exists() and not is_shared(path):
                    self._warnings.append(f"the run was cut short, so {path} is left as it was")
                elif path:
                    write_atomically(path, text)
            except OSError as error:
                self.complaints.append(f"cannot write {path}: {error.strerror}")

    def lines(self, verbose: bool, colour: bool) -> list[str]:
        parts = [
            *summary(self.results, verbose),
            *(changes_summary(self.changes) if self.changes is not None else ()),
            *(terminal.text(warning, "yellow") for warning in self._warnings),
            *(terminal.text(complaint, "red") for complaint in self.complaints),
        ]
        return terminal.lines(parts, colour)

    def _unjudged(self) -> Iterator[str]:
        """What the run was asked to judge, and did not."""
        results, selection, baseline = self.results, self._options.selection, self._options.baseline
        asked = []
        for key, entry in selection.claims.items() if selection.asked_by_id else ():
            claim, before = results.claim(key), baseline and baseline.claim(key)
            if before and before.verdict == Verdict.NOT_IMPLEMENTED:
                continue
            if not claim or claim.verdict == Verdict.NOT_IMPLEMENTED:
                asked.append(
                    f"{key} was asked for by id, but is {claim.verdict if claim else 'not run'}"
                )
            elif (
                results.audit
                and entry.functions
                and claim.incomplete
                and not any(map(_judged, claim.checks))
            ):
                asked.append(
                    f"{key} was asked for by id, but no check that ran judged {entry.functions[0]}"
                )
        yield from asked
        checks = [check for claim in results.claims for check in claim.checks]
        if results.audit and not asked and not any(map(_judged, checks)):
            yield f"the audit judged nothing of {results.implementation}: {_why(results, checks)}"

    def _unproved(self) -> Iterator[str]:
        if not self._options.selection.require_proofs:
            return
        reasons: dict[str, list[str]] = {}
        for key, entry in self._options.selection.claims.items():
            claim = self.results.claim(key)
            ran = {check.check: check for check in claim.checks} if claim else {}
            for name in (check.name for check in entry.checks if check.evidence == Evidence.FORMAL):
                if name not in ran or ran[name].verdict != Verdict.HOLDS:
                    reason = ran[name].reason if name in ran else "they were not run"
                    reasons.setdefault(str(reason), []).append(key)
        for reason, keys in reasons.items():
            yield f"--claims-require-proofs: no proof of {', '.join(dict.fromkeys(keys))}: {reason}"


def _judged(check: CheckResult) -> bool:
    """Outside a theorem's hypotheses a check is not applicable, and still has figures."""
    return check.subject == "implementation" and bool(
        check.observations or check.verdict in FAILING
    )


def _why(results: Results, checks: list[CheckResult]) -> str:
    own = [
        c for c in checks if c.subject == "implementation" and c.verdict == Verdict.NOT_APPLICABLE
    ]
    if own:
        return str(own[0].reason)
    if results.incomplete:
        return "every check of its functions was deselected, or was not reached"
    return "no selected claim judges any of its functions"
