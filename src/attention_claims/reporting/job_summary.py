"""A run in Markdown, for the summary page of a CI job."""

from dataclasses import asdict

from attention_claims.reporting import summary
from attention_claims.reporting.markdown import markdown, markdown_table
from attention_claims.results.gate import Change
from attention_claims.results.records import ClaimResult, Results
from attention_claims.results.verdicts import Proof


def job_summary(results: Results, changes: list[Change] | None, remarks: list[str]) -> str:
    lines = [
        f"## attention-claims: {markdown(results.implementation)}",
        "",
        summary.totals(results),
        "",
    ]
    for remark in (*remarks, *summary.warnings(results)):
        lines += [f"**{markdown(remark)}**", ""]
    if changes is not None:
        lines += [f"**{summary.tally(changes)}**", ""]
        lines += [*markdown_table([asdict(c) for c in changes if c.kind != "left out"]), ""]
    rows = [_row(claim, results.audit) for claim in results.claims if not summary.is_idle(claim)]
    return "\n".join([*lines, *markdown_table(rows), ""])


def _row(claim: ClaimResult, audit: bool) -> dict[str, str]:
    given = f" {claim.given}" * (claim.proof == Proof.CONDITIONAL)
    return {
        "claim": claim.id,
        "source": claim.source,
        **({} if audit else {"proof": summary.shown_proof(claim) + given}),
        "verdict": summary.shown_verdict(claim),
        "observed against promised": ". ".join([summary.headline(claim), *summary.notes(claim)]),
    }
