"""The Coq sources: what they state, where each proof is, and what each file requires.

A module goes by its full name, such as `AttentionClaims.Vectors`. So a file beside an outside
claim, which is in the library `Own`, can never stand in for one of ours.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

LIBRARY = "AttentionClaims"
OWN_LIBRARY = "Own"
STANDARD_LIBRARY = ("Coq", "Stdlib")
"""Its names before and since Rocq 9."""

SPECIFICATION = f"{LIBRARY}.Specification"

_REQUIRE = re.compile(r"(?:From\s+(\w+)\s+Require|Require)\s([\w\s.']+?)\.(?!\S)")
_STATEMENT = re.compile(
    r"(?:\(\*\*\s(?P<comment>(?:(?!\*\)).)*)\*\)[ \t]*\n[ \t]*)?"
    r"(?P<text>Definition\s+(?P<name>\w+)\s*:\s*Prop\s*:=.*?\.)(?!\S)",
    re.DOTALL,
)
_THEOREM = re.compile(r"Theorem\s+(\w+)_holds\b")
_FIELD = re.compile(r"\b(Claim|Side result of|Given):")


@dataclass(frozen=True)
class Statement:
    """A definition of type `Prop`. The last three attributes are fields of the comment above it.

    Attributes:
        claim: The id of the claim that it states, alone or with others that name the same id.
        side_result_of: The id of a claim that it concerns, but does not state.
        given: What it assumes beyond that claim's own hypotheses.
    """

    name: str
    module: str
    comment: str
    text: str
    claim: str | None
    side_result_of: str | None
    given: str | None


class Sources:
    """The .v files of the library in `folder`, by default the package's.

    The statements are those of its specification. With a folder `own`, the files there join the
    sources, and the statements are theirs instead.
    """

    def __init__(self, folder: Path | None = None, own: Path | None = None) -> None:
        folder = Path(folder or str(files("attention_claims") / "proofs"))
        self._library = _read(folder, LIBRARY)
        self._proving = _read(own, OWN_LIBRARY) if own else self._library
        self.texts = self._library | self._proving

        self.statements: dict[str, Statement] = {}
        for module in self._proving if own else [SPECIFICATION]:
            for statement in _statements(module, self.texts.get(module, "")):
                if (first := self.statements.setdefault(statement.name, statement)) != statement:
                    places = f"{file_of(first.module)} and {file_of(module)}"
                    raise ValueError(f"{statement.name} is stated twice, in {places}")
        if not (own or self.statements):
            raise ValueError(f"{folder / file_of(SPECIFICATION)} is missing, or states no theorem")

    def module_proving(self, name: str) -> str | None:
        return next((m for m, text in self._proving.items() if name in _proved_in(text)), None)

    def required_by(self, text: str) -> list[str]:
        """The modules among the sources that `text` requires, directly or not."""
        found: set[str] = set()
        unread = [text]
        while unread:
            new = (self.texts.keys() & _required(unread.pop())) - found
            found |= new
            unread += [self.texts[module] for module in new]
        return sorted(found)

    def standard_modules(self) -> list[str]:
        """All that the library requires of Coq's standard library, without the leading name."""
        required = (name.partition(".") for t in self._library.values() for name in _required(t))
        return sorted({module for root, _, module in required if root in STANDARD_LIBRARY})


def file_of(module: str) -> str:
    return f"{module.rpartition('.')[2]}.v"


def _statements(module: str, text: str) -> list[Statement]:
    statements = []
    for found in _STATEMENT.finditer(text):
        if _is_code(found, "text"):
            comment, *rest = (" ".join(s.split()) for s in _FIELD.split(found["comment"] or ""))
            field = dict(zip(rest[::2], rest[1::2], strict=True)).get
            fields = field("Claim"), field("Side result of"), field("Given")
            statements.append(Statement(found["name"], module, comment, found["text"], *fields))
    return statements


def _is_code(found: re.Match[str], group: int | str = 0) -> bool:
    """Whether a match is outside all comments, which may nest."""
    before = found.string[: found.start(group)]
    return before.count("(*") == before.count("*)")


@cache
def _proved_in(text: str) -> frozenset[str]:
    return frozenset(found[1] for found in _THEOREM.finditer(text) if _is_code(found))


@cache
def _required(text: str) -> frozenset[str]:
    """The full names of what `text` requires. A bare name is that of a file beside it."""
    return frozenset(
        f"{found[1]}.{name}" if found[1] else name if "." in name else f"{OWN_LIBRARY}.{name}"
        for found in _REQUIRE.finditer(text)
        for name in found[2].split()
        if name not in ("Import", "Export") and _is_code(found)
    )


def _read(folder: Path, library: str) -> dict[str, str]:
    texts = {}
    for path in sorted(folder.glob("[!.]*.v")):
        if not path.stem.isidentifier():
            raise ValueError(f"Coq cannot load {path}: name it with letters, digits and _ alone")
        try:
            texts[f"{library}.{path.stem}"] = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not UTF-8: {error}") from None
    return texts
