"""Write the pages that are made from the claims. `make docs` runs this."""

from pathlib import Path

from attention_claims.harness.catalogue import Entry, load_catalogue
from attention_claims.results.files import write_atomically
from attention_claims.results.verdicts import TESTS

NOTICE = "<!-- Generated from claims/ by `make docs`. Edit the claims, not this page. -->"

INTRODUCTION = """\
A is [*Provably Learning Attention with Queries*](https://arxiv.org/abs/2601.16873), numbered as in
v1 unless marked. B is
[*Provably Learning Multi-Head Attention with Queries*](https://arxiv.org/abs/2608.03294), numbered
as in v3. [proofs.md](proofs.md) says what Coq proves. Any other proof covers one check's statement.
[REPORT.md](../REPORT.md) has the verdicts."""

NOT_COVERED = """\
## Not covered

| Result | Reason |
|---|---|
| B's appendix: a low-rank variant with O(Hrd) queries | We know it only by its order |
| Anything else that is new in A's v2, or in B beyond the results above | We have not read it |"""


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def evidence(entry: Entry, kinds: tuple[str, ...]) -> str:
    return ", ".join(kind for kind in kinds if any(c.evidence == kind for c in entry.checks))


def theorem(entry: Entry) -> str:
    parts = [check for check in entry.checks if check.proves_claim]
    given = "; ".join(check.given for check in parts if check.given)
    return f"given {given}" if given else "yes" * bool(parts)


def claims_page(entries: list[Entry]) -> str:
    lines = [NOTICE, "", "# The claims", "", INTRODUCTION, ""]
    lines += ["| Result | Claim | Statement is | Reference function | Theorem in Coq | Tested by |"]
    lines += ["|---|---|---|---|---|---|"]
    for entry in entries:
        claim, functions = entry.claim, ", ".join(f"`{name}`" for name in entry.functions)
        lines.append(
            f"| {claim.source} | [{claim.id}](#{claim.id}) | {claim.origin} | {functions} "
            f"| {theorem(entry)} | {evidence(entry, TESTS)} |"
        )
    lines += ["", NOT_COVERED]
    for entry in entries:
        claim = entry.claim
        lines += ["", f"## {claim.id}", "", f"{claim.statement} [Code](../claims/{entry.path})", ""]
        lines += ["| Check | Evidence | About the | Shows |", "|---|---|---|---|"]
        lines += [
            f"| {c.name} | {c.evidence} | {c.subject} | {cell(c.statement)} |" for c in entry.checks
        ]
        if claim.settings:
            lines += ["", "| `--claims-set` | Default | Range | Meaning |", "|---|---|---|---|"]
        for name, s in claim.settings.items():
            lines.append(
                f"| `{name}` | {s.default:g} | {s.low:g} to {s.high:g} | {cell(s.meaning)} |"
            )
    return "\n".join(lines) + "\n"


def findings_page(entries: list[Entry]) -> str:
    lines = [NOTICE, "", "# Findings", ""]
    lines += ["What the checks show that the papers, as far as we have read them, do not say."]
    lines += ["Those about paper A are about its v1; v2 may have mended them."]
    for claim in (entry.claim for entry in entries if entry.claim.findings):
        lines += ["", f"## {claim.id} ({claim.source})"]
        for name, finding in claim.findings.items():
            command = f"pytest claims -v --claims-id {claim.id} -k {name.replace('-', '_')}"
            lines += ["", finding, "", "```sh", command, "```"]
    return "\n".join(lines) + "\n"


def pages() -> dict[Path, str]:
    entries, folder = list(load_catalogue().values()), Path(__file__).parent
    return {
        folder / "claims.md": claims_page(entries),
        folder / "findings.md": findings_page(entries),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        write_atomically(path, text)
