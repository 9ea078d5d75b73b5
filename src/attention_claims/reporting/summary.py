"""The table that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from attention_claims.reporting.terminal import table, text
from attention_claims.results.gate import Change
from attention_claims.results.numbers import cell
from attention_claims.results.records import CheckResult, ClaimResult, Results
from attention_claims.results.verdicts import FAILING, Evidence, Verdict

CHANGES_SHOWN = 3

Parts = Iterator[RenderableType]

_UNJUDGED = (Verdict.NOT_APPLICABLE, Verdict.NOT_IMPLEMENTED)
_HEADER = ("claim, source", "verdict", "observed against promised, evidence")
_LEGEND = (
    "Symbolic, interval and witness evidence proves its own check's statement, and no more.",
    "Precision, statistical and property evidence is a test.",
)


def summary(results: Results, verbose: bool) -> Parts:
    idle = [claim for claim in results.claims if claim.verdict in _UNJUDGED and not verbose]
    judged = [claim for claim in results.claims if claim not in idle]
    yield table(_HEADER, [_row(claim, results.audit) for claim in judged], fixed=2)
    for claim in judged:
        yield from (text(f"{claim.id}: {note}", "yellow") for note in notes(claim))
    for claim in judged if verbose else ():
        yield from _checks(claim)
    if idle:
        yield ""
        rows = [(claim.id, shown_verdict(claim), str(claim.reason)) for claim in idle]
        yield table(("", "", ""), rows, fixed=2)
    yield ""
    yield from map(text, (*_LEGEND, *_apart(results), totals(results)))


def headline(claim: ClaimResult) -> str:
    """A claim's main figure against its bound, or the reason that it has none."""
    return str(claim.headline or claim.reason)


def shown_verdict(claim: ClaimResult) -> str:
    """A claim that ran in part may have failed, but cannot be said to hold."""
    return "incomplete" if claim.incomplete and claim.verdict not in FAILING else claim.verdict


def changes_summary(changes: list[Change]) -> Parts:
    """What differs from the baseline, at most a few lines for each claim."""
    yield from ("", text(tally(changes), "bold"))
    seen: Counter[tuple[str, str]] = Counter()
    rows = []
    for change in (change for change in changes if change.kind != "left out"):
        seen[change.kind, change.claim] += 1
        if (count := seen[change.kind, change.claim]) <= CHANGES_SHOWN + 1:
            cells = change.kind, change.claim, str(change) if count <= CHANGES_SHOWN else "and more"
            rows.append([text(words, "red" * change.is_worse) for words in cells])
    if rows:
        yield Padding.indent(table(("", "", ""), rows, fixed=2), 2)


def tally(changes: list[Change]) -> str:
    kinds = Counter(change.kind for change in changes)
    unselected = f" {kinds['left out']} of its claims were not selected." * bool(kinds["left out"])
    return (
        f"Against the baseline: {kinds['WORSE']} worse, {kinds['better']} better, "
        f"{kinds['known']} known failures.{unselected}"
    )


def notes(claim: ClaimResult) -> list[str]:
    """The commonest diagnosis of its failures, and any harmless unruliness."""
    diagnoses = Counter(check.diagnosis for check in claim.checks if check.diagnosis)
    remarks = {remark for check in claim.checks for remark in check.remarks}
    harmless = [f"{remark}; this did not affect the verdict" for remark in sorted(remarks)]
    return [diagnosis for diagnosis, _ in diagnoses.most_common(1)] + harmless


def totals(results: Results) -> str:
    counts = Counter(claim.verdict for claim in results.claims if not claim.incomplete)
    parts = [f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]]
    if partial := sum(claim.incomplete for claim in results.claims):
        parts.append(f"{partial} incomplete (only some of the checks ran)")
    if results.not_run:
        parts.append(f"{len(results.not_run)} not run")
    return f"Claims: {', '.join(parts)}. Seed {results.seed}, profile {results.profile}."


def _row(claim: ClaimResult, audit: bool) -> list[Text]:
    held = {c.evidence for c in claim.checks if c.counts(audit) and c.verdict == Verdict.HOLDS}
    evidence = ", ".join(kind for kind in Evidence if kind in held)
    style = "yellow" if shown_verdict(claim) == "incomplete" else _colour(claim)

    def two_lines(first: str, second: str) -> Text:
        return Text("\n").join([text(first, style), text(f"  {second}", "dim")])

    return [
        two_lines(claim.id, claim.source),
        text(shown_verdict(claim), style),
        two_lines(textwrap.shorten(headline(claim), 200), evidence),
    ]


def _checks(claim: ClaimResult) -> Parts:
    yield from ("", text(f"{claim.id}: {claim.statement} ({claim.origin})", "bold"))
    for check in claim.checks:
        title = f"- {check.name}: {check.verdict} ({check.evidence}, {check.subject})"
        yield Padding.indent(text(title, _colour(check)), 2)
        details = [*filter(None, [check.reason]), *map(str, check.observations)]
        details += [
            f"{name}: {', '.join(f'{key} {cell(value)}' for key, value in row.items())}"
            for name, rows in check.series.items()
            for row in rows
        ]
        yield from (Padding.indent(text(line), 6) for line in details)


def _apart(results: Results) -> Iterator[str]:
    """In an audit, what passed without saying anything about the implementation."""
    passed = Counter(
        claim.id
        for claim in results.claims
        for check in claim.checks
        if not check.counts(results.audit) and check.verdict == Verdict.HOLDS
    )
    if passed:
        listed = ", ".join(f"{key} ({count})" for key, count in passed.items())
        yield f"Checks of the mathematics alone, which earn the implementation nothing: {listed}."


def _colour(judged: CheckResult | ClaimResult) -> str:
    return "red" if judged.verdict in FAILING else "green" * (judged.verdict == Verdict.HOLDS)
