"""`attention-claims explain`: what a claim says, why it is true, and how far it is checked."""

import argparse
import posixpath
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from rich.console import Console
from rich.markdown import CodeBlock, Heading, Markdown
from rich.segment import Segment
from rich.syntax import Syntax
from rich.text import Text

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.book import RECORDED, Book
from attention_claims.pages.index import index
from attention_claims.pages.lesson import Lesson
from attention_claims.pages.lookup import find
from attention_claims.pages.notation import as_text, for_a_terminal
from attention_claims.pages.page import page
from attention_claims.reporting.terminal import WIDTH
from attention_claims.results.files import read_record
from attention_claims.results.output import require_writable, write_atomically
from attention_claims.results.records import Results
from attention_claims.results.text import plain


def main(words: list[str]) -> int:
    options = _parser().parse_intermixed_args(words)
    require_writable(options.picture, inputs=[options.results])
    values = dict(options.set) | ({} if options.seed is None else {"seed": options.seed})
    if not options.claim and (values or options.picture or options.code):
        raise ValueError("--set, --seed, --code and --picture need a claim")
    if options.picture and options.picture.suffix.lower() != ".png":
        raise ValueError(f"--picture writes a PNG, so its name must end in .png: {options.picture}")
    if options.picture and not find_spec("matplotlib"):
        raise ValueError('--picture needs matplotlib: pip install ".[report]"')

    book = Book(load_catalogue(folders=options.claims_dir), read_record(options.results, Results))
    if not options.claim:
        _show(index(book, graph=""))
        return 0
    entry, notes = find(book.entries, " ".join(options.claim).strip())
    lesson = Lesson.of(entry).with_values(values)
    if options.code:
        if not lesson.script:
            raise ValueError(f"{entry.claim.id} has no worked example: write one in {lesson.file}")
        print(plain(lesson.script), end="")
        return 0
    text = page(book, entry, lesson, picture="**A picture,** which `--picture FILE.png` draws:")
    if options.picture:
        from attention_claims.pages.pictures import picture

        write_atomically(options.picture, picture(lesson))
    # The page is longer than a screen, so a note on other results of that number ends it too.
    _show("\n\n".join([*map(as_text, notes), text, *map(as_text, notes[1:])]))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="attention-claims explain", description=__doc__)
    add = parser.add_argument
    add(
        "claim",
        metavar="CLAIM",
        nargs="*",
        help="an id, or a paper's number such as 6.2 or B 5.1; without one, the introduction",
    )
    add(
        "--set",
        metavar="NAME=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="run the worked example with another value, such as d=3; repeatable",
    )
    add("--seed", metavar="N", help="run the worked example on another model")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--code", action="store_true", help="print only the worked example, as a Python script")
    form("--picture", metavar="FILE.png", type=Path, help="draw the page's picture into this file")
    add(
        "--claims-dir",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="also know the claims in this folder; repeatable",
    )
    add(
        "--results",
        metavar="FILE",
        type=Path,
        default=RECORDED,
        help="take the verdicts from this file of --claims-json, not from the project's own run",
    )
    return parser


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    return name, value


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: Any) -> Iterator[Text]:
        yield self.text
        if rule := {"h1": "=", "h2": "-"}.get(self.tag):
            yield Text(rule * len(self.text))


class _Code(CodeBlock):
    """Never indented or wrapped if it can be run, so that it can be pasted."""

    def __rich_console__(self, console: Console, options: Any) -> Iterator[Segment]:
        code = str(self.text).rstrip()
        if self.lexer_name == "text":
            code = "\n".join(f"    {line}" for line in code.split("\n"))
        yield from Syntax(code, self.lexer_name, theme="ansi_dark").highlight(code).render(console)


class _Page(Markdown):
    elements: ClassVar = Markdown.elements | {"heading_open": _Heading, "fence": _Code}


def _show(text: str) -> None:
    console = Console()
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    with console.capture() as captured:
        console.print(
            _Page(plain(_without_links(for_a_terminal(text))), hyperlinks=False), crop=False
        )
    print("\n".join(line.rstrip() for line in captured.get().split("\n")).strip("\n"))


def _without_links(text: str) -> str:
    """A link to a page becomes the command that shows it, and any other its path in the project."""

    def replace(found: re.Match[str]) -> str:
        words, target = found["words"], found["target"]
        if not words:
            return found[0]
        if target.startswith("../"):
            where = posixpath.normpath(f"docs/theorems/{target}")
        else:
            name = target.removesuffix(".md")
            where = {words: words, "README": "`explain`"}.get(name, f"`explain {name}`")
        return words if where == words else f"{words} ({where})"

    code = r"^```.*?^```$"
    link = r"(?<![\\!])\[(?P<words>[^\[\]]+)\]\((?P<target>\.\./[\w./-]+|[\w-]+\.md)(?:#[\w-]+)?\)"
    return re.sub(f"{code}|{link}", replace, text, flags=re.DOTALL | re.MULTILINE)
