"""The page of one claim."""

from collections.abc import Iterable, Iterator

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.book import Book
from attention_claims.pages.code import TEXTBOOK, procedure_of
from attention_claims.pages.docstring import as_markdown, parts_of
from attention_claims.pages.evidence import command, how_far, tightness
from attention_claims.pages.lesson import Lesson
from attention_claims.pages.markup import fenced, link
from attention_claims.pages.notation import as_text
from attention_claims.results.verdicts import Origin

ORDER = (
    "Statement",
    "Why it is true",
    "Worked example",
    "The procedure",
    "Without the hypotheses",
    "How tight it is",
    "Findings",
    "How far it is checked",
)
"""A lesson's text goes first under each heading. Headings of its own come before the last."""

_ORIGIN = {
    Origin.STATED: "The statement is the paper's.",
    Origin.RECONSTRUCTED: "The statement is reconstructed from a summary.",
    Origin.OURS: "The statement is in neither paper.",
}


def page(book: Book, entry: Entry, lesson: Lesson, picture: str) -> str:
    """`picture` is the Markdown that stands for the lesson's picture."""
    parts, written = parts_of(entry), _sections(lesson.worked(picture))
    computed = {
        "Statement": _statement(book, entry, parts),
        "Worked example": _how_to_rerun(entry, lesson),
        "The procedure": _procedure(book, entry),
        "How tight it is": tightness(book, entry),
        "Findings": _findings(entry),
        "How far it is checked": how_far(book, entry),
    }
    title = lesson.title or as_text(entry.claim.id)
    blocks = [f"# {title}", as_markdown(parts[""]), written.pop("")]
    for heading in [*ORDER[:-1], *(h for h in written if h not in ORDER), ORDER[-1]]:
        if body := list(filter(None, [written.get(heading), *computed.get(heading, ())])):
            blocks += [f"## {heading}", *body]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _sections(text: str) -> dict[str, str]:
    """The text under each heading of the second level. A comment in a code block is no heading."""
    sections, heading, in_code = {"": ""}, "", False
    for line in text.splitlines():
        in_code ^= line.startswith("```")
        if line.startswith("## ") and not in_code:
            heading = line[3:].strip()
        else:
            sections[heading] = f"{sections.get(heading, '')}{line}\n"
    return {heading: body.strip() for heading, body in sections.items()}


def _statement(book: Book, entry: Entry, parts: dict[str, str]) -> Iterator[str]:
    claim = entry.claim
    assumes = parts.get("Assumptions", "None.") != "None."
    if assumes:
        yield _labelled("Assume", parts["Assumptions"])
    yield _labelled("Then" if assumes else "", parts.get("Statement", claim.statement))
    for heading, text in parts.items():
        if heading not in ("", "Assumptions", "Statement", "Source"):
            yield _labelled(heading, text)
    yield _labelled("Source", parts.get("Source", claim.source))
    origin = _ORIGIN[claim.origin]
    others = [link(book.entries[key]) for key in book.rests_on[claim.id]]
    basis = f" It rests on {_listed(others)}." if others else ""
    yield f"{origin}{basis} The [introduction](README.md) has the model and the notation."


def _labelled(label: str, text: str) -> str:
    body = as_markdown(text)
    space = "\n\n" if body.startswith(("- ", "$$")) else " "
    return f"**{label}:**{space}{body}" if label else body


def _how_to_rerun(entry: Entry, lesson: Lesson) -> Iterator[str]:
    if settings := lesson.settings:
        options = ("--seed N" if name == "seed" else f"--set {name}=N" for name in settings)
        listed = _listed(f"`{option}`" for option in options)
        yield (
            f"To run this anew, `attention-claims explain {entry.claim.id}` takes {listed}. "
            "With `--code` it prints the example as a script."
        )


def _procedure(book: Book, entry: Entry) -> Iterator[str]:
    code = procedure_of(entry)
    own = [d for d in code if book.home_of_code[d.name] is entry]
    for file in dict.fromkeys(definition.file for definition in own):
        place = f"reference/textbook/{file.name}"
        named = f"[{place}](../../{place})" if file.parent == TEXTBOOK else as_text(file.name)
        yield f"From {named}:"
        yield fenced("python", "\n\n\n".join(d.text for d in own if d.file == file))
    used = {name for d in own for name in d.uses} | set(entry.functions)
    elsewhere = [d.name for d in code if d not in own and d.name in used]
    homes = {book.home_of_code[name].claim.id: book.home_of_code[name] for name in elsewhere}
    for home in homes.values():
        names = _listed(f"`{name}`" for name in elsewhere if book.home_of_code[name] is home)
        yield f"For {names}, see {link(home)}."


def _findings(entry: Entry) -> Iterator[str]:
    for check, finding in entry.claim.findings.items():
        yield as_text(finding)
        yield fenced("sh", command(entry, "-v", "-k", check.replace("-", "_")))


def _listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
