"""The Coq sources: what they state, where each proof is, and what each file requires."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

LIBRARY = "AttentionClaims"
SPECIFICATION = "Specification"

_REQUIRE = re.compile(r"^\s*(?:From\s+(\w+)\s+)?Require\s([\w\s.]+?)\.(?!\S)", re.MULTILINE)
_STATEMENT = re.compile(
    r"(?:\(\*\*\s(?P<comment>(?:(?!\*\)).)*)\*\)\n)?"
    r"(?P<text>Definition\s+(?P<name>\w+)\s*:\s*Prop\s*:=.*?\.)(?!\S)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Statement:
    name: str
    comment: str
    text: str


class Sources:
    """The .v files of one folder, by module name. By default, those that ship with the package."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = Path(folder or str(files("attention_claims") / "proofs"))
        self.texts = {path.stem: _read(path) for path in sorted(folder.glob("[!.]*.v"))}
        self.statements = [
            Statement(found["name"], " ".join((found["comment"] or "").split()), found["text"])
            for found in _STATEMENT.finditer(self.texts.get(SPECIFICATION, ""))
            if _is_code(found, "text")
        ]
        if not self.statements:
            raise ValueError(f"{folder / SPECIFICATION}.v is missing, or states no theorem")

    def module_proving(self, name: str) -> str | None:
        heading = re.compile(rf"^Theorem\s+{name}_holds\b", re.MULTILINE)
        for module, text in self.texts.items():
            if any(map(_is_code, heading.finditer(text))):
                return module
        return None

    def required_by(self, text: str) -> list[str]:
        """Our modules that `text` requires, directly or not."""
        found: set[str] = set()
        unread = [text]
        while unread:
            new = (_required(unread.pop(), ("", LIBRARY)) & self.texts.keys()) - found
            found |= new
            unread += [self.texts[module] for module in new]
        return sorted(found)

    def standard_modules(self) -> list[str]:
        """All that the sources require of Coq's standard library."""
        return sorted(set().union(*(_required(text, ("Coq",)) for text in self.texts.values())))


def _is_code(found: re.Match[str], group: int | str = 0) -> bool:
    """Whether a match is outside all comments, which may nest."""
    before = found.string[: found.start(group)]
    return before.count("(*") == before.count("*)")


def _required(text: str, roots: tuple[str, ...]) -> set[str]:
    words = (
        word for root, names in _REQUIRE.findall(text) if root in roots for word in names.split()
    )
    return {word.removeprefix(f"{LIBRARY}.") for word in words} - {"Import", "Export"}


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8: {error}") from None
