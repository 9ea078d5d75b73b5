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
from attention_claims.results.records import LOOKS_LIKE_FLOAT32, CheckResult, ClaimResult, Results
from attention_claims.results.verdicts import FAILING, Evidence, Proof, Verdict

CHANGES_SHOWN = 3

Parts = Iterator[RenderableType]

_UNJUDGED = (Verdict.NOT_APPLICABLE, Verdict.NOT_IMPLEMENTED)
_PROOF = {
    Proof.PROVED: "proved",
    Proof.CONDITIONAL: "proved given",
    Proof.NONE: "tested only",
    Proof.NOT_CHECKED: "not checked",
}
_ON_PROOF = (
    "`proved` means that Coq accepted the claim's statement. `holds` means that its checks passed, "
    "which is no proof."
)
_ON_AUDITS = "The code was tested on sampled instances, so `holds` is no proof."


def summary(results: Results, verbose: bool) -> Parts:
    shown = [claim for claim in results.claims if verbose or not is_idle(claim)]
    columns = ["claim, source", "proof", "verdict", "observed against promised, evidence"]
    rows = [_row(claim, results.audit) for claim in shown]
    if results.audit:  # a theorem earns an implementation nothing
        del columns[1]
        rows = [[row[0], *row[2:]] for row in rows]
    if rows:
        yield table(columns, rows, fixed=len(columns) - 1)
    for claim in shown:
        yield from (text(f"{claim.id}: {note}", "yellow") for note in notes(claim))
    for claim in shown if verbose else ():
        yield from _checks(claim)
    yield ""
    if idle := len(results.claims) - len(shown):
        yield text(f"{idle} of the claims had nothing to judge; -v lists them.")
    yield from map(text, _apart(results, verbose))
    yield text(_ON_AUDITS if results.audit else _ON_PROOF)
    yield from (text(warning, "yellow") for warning in warnings(results))
    yield text(totals(results))


def is_idle(claim: ClaimResult) -> bool:
    """It had nothing to judge. One that had, and still does not apply, has a reason to show."""
    declined = any(
        c.subject == "implementation" and c.verdict == Verdict.NOT_APPLICABLE for c in claim.checks
    )
    return claim.verdict in _UNJUDGED and not (declined or claim.headline)


def shown_proof(claim: ClaimResult) -> str:
    return _PROOF[claim.proof]


def warnings(results: Results) -> Iterator[str]:
    """What concerns the whole run, and is said once."""
    checks = [check for claim in results.claims for check in claim.checks]
    if not results.audit:
        unchecked = (c for c in checks if c.needs_coq and c.verdict == Verdict.NOT_APPLICABLE)
        yield from dict.fromkeys(f"Proofs not checked: {check.reason}" for check in unchecked)
    if narrow := dict.fromkeys(c.function for c in checks if c.diagnosis == LOOKS_LIKE_FLOAT32):
        yield (
            f"The results of {', '.join(map(str, narrow))} look like float32. If that is meant, "
            'set FLOAT32 = True (in the protocol, "float32" in hello) to be held to its bounds.'
        )
    if results.borrowed:
        yield (
            "These functions are the reference's own, so their verdicts say nothing about your "
            f"code: {', '.join(results.borrowed)}."
        )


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
    """Why it does not apply, the commonest diagnosis of its failures, and harmless unruliness."""
    diagnoses = Counter(check.diagnosis for check in claim.checks if check.diagnosis)
    del diagnoses[LOOKS_LIKE_FLOAT32]
    outside = [str(claim.reason)] * bool(claim.verdict == Verdict.NOT_APPLICABLE and claim.headline)
    remarks = {remark for check in claim.checks for remark in check.remarks}
    harmless = [f"{remark}; this did not affect the verdict" for remark in sorted(remarks)]
    return outside + [diagnosis for diagnosis, _ in diagnoses.most_common(1)] + harmless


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
    given = [f"given {claim.given}"] * (claim.proof == Proof.CONDITIONAL and not audit)
    style = "yellow" if shown_verdict(claim) == "incomplete" else _colour(claim)

    def cell_of(first: str, *others: str) -> Text:
        return Text("\n").join(
            [text(first, style), *(text(line, "dim") for line in others if line)]
        )

    return [
        cell_of(claim.id, f"  {claim.source}"),
        text(shown_proof(claim), "bold" * (claim.proof in (Proof.PROVED, Proof.CONDITIONAL))),
        text(shown_verdict(claim), style),
        cell_of(textwrap.shorten(headline(claim), 200), evidence, *given),
    ]


def _checks(claim: ClaimResult) -> Parts:
    yield from ("", text(f"{claim.id}: {claim.statement} ({claim.origin})", "bold"))
    for check in claim.checks:
        title = f"- {check.name}: {check.verdict} ({check.evidence}, {check.subject})"
        yield Padding.indent(text(title, _colour(check)), 2)
        details = [*check.theorems, *filter(None, [check.reason]), *map(str, check.observations)]
        details += [
            f"{name}: {', '.join(f'{key} {cell(value)}' for key, value in row.items())}"
            for name, rows in check.series.items()
            for row in rows
        ]
        yield from (Padding.indent(text(line), 6) for line in details)


def _apart(results: Results, verbose: bool) -> Iterator[str]:
    """In an audit, why a claim may have checks that passed, and still no verdict."""
    passed = Counter(
        claim.id
        for claim in results.claims
        if verbose or claim.verdict in _UNJUDGED
        for check in claim.checks
        if not check.counts(results.audit) and check.verdict == Verdict.HOLDS
    )
    if passed:
        listed = ", ".join(f"{key} ({count})" for key, count in passed.items())
        yield f"Checks of the mathematics alone, which earn the implementation nothing: {listed}."


def _colour(judged: CheckResult | ClaimResult) -> str:
    return "red" if judged.verdict in FAILING else "green" * (judged.verdict == Verdict.HOLDS)
