"""Finding a claim by its id, or by its number in a paper."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.docstring import parts_of

_KINDS = {
    "theorem": "Theorem", "thm": "Theorem", "lemma": "Lemma", "proposition": "Proposition",
    "prop": "Proposition", "equation": "equation", "eq": "equation", "appendix": "appendix",
    "app": "appendix", "section": "section", "§": "section",
}  # fmt: skip
_KIND = rf"(?P<kind>{'|'.join(_KINDS)})\.? ?"
_NUMBER = r"\(?(?P<number>(?:[A-Z]\.)?\d+(?:\.\d+)*|[A-Z]\b)\)?"
_IN_SOURCE = re.compile(rf"{_KIND}{_NUMBER}(?: in (?P<version>v\d))?", re.IGNORECASE)
_TYPED = re.compile(
    rf"(?:(?:paper )?(?P<paper>[AB]) )?(?:(?P<version>v\d) )?(?:{_KIND})?{_NUMBER}", re.IGNORECASE
)


@dataclass(frozen=True)
class Place:
    """Where a paper has a claim. `version` is `None` if the claim's docstring names none."""

    claim: str
    paper: str
    version: str | None
    kind: str
    number: str

    def __str__(self) -> str:
        version = f" in {self.version}" if self.version else ""
        return f"{self.paper}'s {self.kind} {self.number}{version}"


def find(entries: Mapping[str, Entry], typed: str) -> tuple[Entry, list[str]]:
    """The claim that was meant, and notes on what else its number means."""
    if entry := entries.get(typed) or entries.get(re.sub(r"[\s_]+", "-", typed.lower())):
        return entry, []
    places = [place for entry in entries.values() for place in _places(entry)]
    # Readers most often mean a theorem of paper A, in the numbering that these pages use.
    matches = sorted(
        (place for place in places if _matches(place, typed)),
        key=lambda p: (p.kind == "section", p.paper, p.version or ""),
    )
    if not matches:
        raise ValueError(f"there is no claim {typed!r}. {_suggestion(entries, places, typed)}")
    best = matches[0].claim
    names = [str(place) for place in places if place.claim == best]
    notes = [f"{best} is {', and '.join(names)}."]
    notes += [f"{p} is another result: explain {p.claim}" for p in matches if p.claim != best]
    return entries[best], notes


def _places(entry: Entry) -> Iterator[Place]:
    """From the first sentence of its Source, such as "Paper A, Theorem 6.2 in v1 and …"."""
    source = " ".join(parts_of(entry).get("Source", "").split())
    if sentence := re.match(r"Paper (\w+)(.*?)(?:\. |\.?$)", source):
        for found in _IN_SOURCE.finditer(sentence[2]):
            kind = _KINDS[found["kind"].lower()]
            yield Place(entry.claim.id, sentence[1], found["version"], kind, found["number"])


def _matches(place: Place, typed: str) -> bool:
    if not (wanted := _TYPED.fullmatch(typed)):
        return False
    return (
        wanted["number"].upper() == place.number
        and (wanted["paper"] or place.paper).upper() == place.paper
        and (not wanted["kind"] or _KINDS[wanted["kind"].lower()] == place.kind)
        and (not wanted["version"] or place.version in (None, wanted["version"].lower()))
    )


def _suggestion(entries: Mapping[str, Entry], places: list[Place], typed: str) -> str:
    word, numbers = typed.lower(), re.findall(r"\d+\.\d+", typed)
    near = [name for name, e in entries.items() if word in f"{name} {e.claim.statement}".lower()]
    near += [f"{place.claim} ({place})" for place in places if place.number in numbers]
    near += difflib.get_close_matches(word, entries)
    guess = f"Did you mean {' or '.join(list(dict.fromkeys(near))[:5])}? " if near else ""
    return f"{guess}`attention-claims explain` lists them all. One of your own needs --claims-dir."
