"""The code that a page shows, read from the sources: a procedure, and a claim's theorem."""

import ast
import tokenize
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from attention_claims.harness.catalogue import Entry

TEXTBOOK = Path(str(files("attention_claims.reference") / "textbook"))


@dataclass(frozen=True)
class Definition:
    """A function at the top level of a file, with the outside names that it uses."""

    name: str
    file: Path
    text: str
    decorators: str
    uses: tuple[str, ...]


@cache
def definitions(file: Path) -> dict[str, Definition]:
    with tokenize.open(file) as source:
        text = source.read()
    lines, found = text.split("\n"), {}
    for node in ast.parse(text, file).body:
        if isinstance(node, ast.FunctionDef):
            names = [n for n in ast.walk(node) if isinstance(n, ast.Name)]
            names.sort(key=lambda name: (name.lineno, name.col_offset))
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found[node.name] = Definition(
                node.name,
                file,
                text="\n".join(lines[node.lineno - 1 : node.end_lineno]),
                decorators="".join(f"{line}\n" for line in lines[first - 1 : node.lineno - 1]),
                uses=tuple(dict.fromkeys(name.id for name in names)),
            )
    return found


def procedure_of(entry: Entry) -> list[Definition]:
    """The functions that the claim judges, and then all that they call, as the textbook has them.

    A claim that names a `reference` of its own is read from that file too.
    """
    own = [entry.file.parent / entry.claim.reference] if entry.claim.reference else []
    known = {
        name: definition
        for file in [*sorted(TEXTBOOK.glob("*.py")), *own]
        for name, definition in definitions(file).items()
    }
    names = [name for name in entry.functions if name in known]
    for name in names:  # the list grows as it is read
        names += [used for used in known[name].uses if used in known and used not in names]
    return [known[name] for name in names]


def theorems_of(entry: Entry) -> list[str]:
    """The bodies marked `@theorem`, which state the hypotheses and the promise for the harness."""
    marked = (d for d in definitions(entry.file).values() if "@theorem" in d.decorators)
    return [definition.decorators + definition.text for definition in marked]
