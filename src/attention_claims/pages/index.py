"""The first page: the introduction, the reading order, and all findings in one place."""

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.book import PARTS, Book, part_of
from attention_claims.pages.lesson import FOLDER
from attention_claims.pages.markup import link
from attention_claims.pages.notation import as_text
from attention_claims.pages.proofs import conditions_of


def index(book: Book, graph: str) -> str:
    """`graph` is the Markdown that stands for the picture of what rests on what."""
    order = []
    for part in PARTS:
        if items := [_item(book, e) for e in book.entries.values() if part_of(e) == part]:
            order += [f"### {part}", "\n".join(items)]
    findings = (
        f"- {link(entry)}: {as_text(finding)}"
        for entry in book.entries.values()
        for finding in entry.claim.findings.values()
    )
    parts = {"order": "\n\n".join(order), "graph": graph, "findings": "\n".join(findings)}
    text = (FOLDER / "README.md").read_text(encoding="utf-8")
    for name, part in parts.items():
        text = text.replace(f"<!-- {name} -->", part)
    return text


def _item(book: Book, entry: Entry) -> str:
    claim, standing = entry.claim, str(book.standing(entry))
    if conditions := conditions_of(entry):
        standing = (
            f"{standing.removesuffix(' given a condition')}, given {' and '.join(conditions)}"
        )
    return f"- {link(entry)} ({as_text(f'{claim.source}; {standing}')}). {as_text(claim.statement)}"
