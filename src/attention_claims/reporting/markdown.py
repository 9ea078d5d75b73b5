"""Markdown in which other people's text stays text."""

import re
from collections.abc import Mapping, Sequence

from attention_claims.results.text import plain


def markdown(text: str) -> str:
    """The text on one line, with nothing that Markdown or HTML would act on."""
    line = plain(" ".join(text.split()))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is harmless. The last cases would become links or mentions.
    return re.sub(r"[\\`*\[\]|~$#]|\b_|_\b|:(?=//)|(?<=www)\.|@", r"\\\g<0>", line)


def markdown_table(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """A table of text, headed by the rows' keys."""
    if not rows:
        return []
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [header, ["---"] * len(header), *([row.get(key, "") for key in header] for row in rows)]
    return [f"| {' | '.join(map(markdown, line))} |" for line in lines]
