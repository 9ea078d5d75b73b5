"""A claim's docstring: a summary, then headings such as Statement, each with indented text."""

import inspect
import re
import textwrap

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.notation import as_text


def parts_of(entry: Entry) -> dict[str, str]:
    """The text under each heading. All that is under none has the key ""."""
    text = inspect.cleandoc(entry.module.__doc__ or "")
    heading = re.compile(r"^(\w[\w ]*):?\n((?: +.*(?:\n+|$))+)", re.MULTILINE)
    parts = {found[1]: textwrap.dedent(found[2]).strip() for found in heading.finditer(text)}
    return {"": heading.sub("", text).strip(), **parts}


def as_markdown(text: str) -> str:
    """Paragraphs, lists and displayed formulas keep their form. All else is only text."""
    blocks = []
    for block in _blocks(text):
        lead, *items = re.split(r"(?m)^- ", block)
        blocks += [as_text(lead), "\n".join(f"- {as_text(item)}" for item in items)]
    return "\n\n".join(filter(None, blocks))


def _blocks(text: str) -> list[str]:
    return re.split(r"\n\s*\n", re.sub(r"\$\$[^$]+\$\$", r"\n\n\g<0>\n\n", text))
