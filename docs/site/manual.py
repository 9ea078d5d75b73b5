"""What Sphinx needs beyond the Markdown that GitHub shows: a table of contents and a front page."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.book import PARTS, part_of


def add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """The theorems in their reading order, then the other pages in the README's order."""
    if name != app.config.root_doc:
        return
    contents = {"Start here": ["docs/theorems/README"], **{part: [] for part in PARTS}}
    for key, entry in load_catalogue().items():
        contents[part_of(entry)].append(f"docs/theorems/{key}")
    others = sorted(doc for doc in app.env.found_docs if doc != name and "theorems/" not in doc)
    last_link = {doc: source[0].rfind(f"({doc}.md") for doc in others}
    contents["The manual"] = sorted(others, key=lambda doc: (last_link[doc] < 0, last_link[doc]))
    for caption, pages in contents.items():
        if pages:
            lines = ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
            source[0] += "\n\n" + "\n".join(lines)


def unlink_folders(app: Sphinx, name: str, source: list[str]) -> None:
    """Sphinx copies a linked file into the site. It cannot copy a folder, or other Markdown."""

    def replace(link: re.Match[str]) -> str:
        target = ((app.srcdir / name).parent / link[2]).resolve()
        is_stray = target.suffix == ".md" and app.env.path2doc(target) not in app.env.found_docs
        return link[1] if target.is_dir() or (is_stray and target.exists()) else link[0]

    source[0] = re.sub(r"\[([^\[\]]+)\]\(([\w./-]+)\)", replace, source[0])


def bars_are_text(
    app: Sphinx, what: str, name: str, obj: object, options: object, lines: list[str]
) -> None:
    """In a docstring |x| is an absolute value, where reStructuredText would see a substitution."""
    lines[:] = [re.sub(r"`[^`]*`|\|", lambda m: m[0] if m[0] != "|" else r"\|", s) for s in lines]


def add_front_page(app: Sphinx, error: Exception | None) -> None:
    if not error:
        shutil.copyfile(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("source-read", unlink_folders)
    app.connect("autodoc-process-docstring", bars_are_text)
    app.connect("build-finished", add_front_page)
