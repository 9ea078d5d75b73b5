"""Pieces of Markdown that several parts of a page use."""

import re
from collections.abc import Iterable, Sequence

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.notation import as_text


def link(entry: Entry) -> str:
    return f"[{as_text(entry.claim.id)}]({entry.claim.id}.md)"


def fenced(language: str, code: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}{language}\n{code}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
