"""A run in Markdown, for the summary page of a CI job."""

from dataclasses import asdict

from attention_claims.reporting.markdown import markdown, markdown_table
from attention_claims.reporting.summary import headline, notes, shown_verdict, tally, totals
from attention_claims.results.gate import Change
from attention_claims.results.records import Results


def job_summary(results: Results, changes: list[Change] | None) -> str:
    lines = [f"## attention-claims: {markdown(results.implementation)}", "", totals(results), ""]
    if changes is not None:
        lines += [f"**{tally(changes)}**", ""]
        lines += [*markdown_table([asdict(c) for c in changes if c.kind != "left out"]), ""]
    rows = [
        {
            "claim": claim.id,
            "source": claim.source,
            "verdict": shown_verdict(claim),
            "observed against promised": ". ".join([headline(claim), *notes(claim)]),
        }
        for claim in results.claims
    ]
    return "\n".join([*lines, *markdown_table(rows), ""])
