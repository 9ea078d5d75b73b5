"""How far each claim is proved, and which claims its proof uses. Coq itself is not needed."""

import re
from enum import StrEnum
from functools import cache
from pathlib import Path

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.coq.sources import Sources, Statement
from attention_claims.harness.checking.prover import statements_of
from attention_claims.results.records import ClaimResult
from attention_claims.results.verdicts import Proof

_DECLARATION = re.compile(
    r"^\s*(?:Local\s+)?(?:Theorem|Lemma|Corollary|Fact|Example|Definition|Fixpoint|Ltac)\s+([\w']+)",
    re.MULTILINE,
)


class Standing(StrEnum):
    PROVED = "proved"
    CONDITIONAL = "proved given a condition"
    UNCHECKED = "stated in Coq"
    TESTED = "tested only"


@cache
def _read(own: Path | None) -> Sources:
    return Sources(own=own)


def _sources(entry: Entry) -> Sources:
    return _read(entry.file.parent if entry.folder else None)


def side_results_of(entry: Entry) -> list[Statement]:
    return [s for s in _sources(entry).statements.values() if s.side_result_of == entry.claim.id]


def conditions_of(entry: Entry) -> list[str]:
    """What its proof assumes beyond the claim's own hypotheses."""
    given = [*(s.given for s in statements_of(entry)), *(check.given for check in entry.checks)]
    return list(dict.fromkeys(filter(None, given)))


def standing(entry: Entry, result: ClaimResult | None) -> Standing:
    """Proved only if Coq accepted these very statements in the run that `result` is from."""
    if not (statements := statements_of(entry)):
        return Standing.TESTED
    if not result or result.proof not in (Proof.PROVED, Proof.CONDITIONAL):
        return Standing.UNCHECKED
    accepted = {text for check in result.checks for text in check.theorems}
    if any(statement.text not in accepted for statement in statements):
        return Standing.UNCHECKED
    return Standing.CONDITIONAL if conditions_of(entry) else Standing.PROVED


def reached_by_proof(entry: Entry, start: set[str], stops: set[str]) -> set[str]:
    """All that the results in `start` mention, directly or not. It does not look inside `stops`."""
    declared = _declarations(_sources(entry))
    reached, unread = set(start), list(start)
    while unread:
        new = declared[unread.pop()][1] - reached
        reached |= new
        unread += new - stops
    return reached


def main_results(entry: Entry) -> set[str]:
    """The claim's theorems, and the lemmas of its own file that the first one cites directly."""
    declared = _declarations(_sources(entry))
    names = (f"{statement.name}_holds" for statement in statements_of(entry))
    if not (theorems := [name for name in names if name in declared]):
        return set()
    module, cited = declared[theorems[0]]
    return {*theorems, *(name for name in cited if declared[name][0] == module)}


@cache
def _declarations(sources: Sources) -> dict[str, tuple[str, set[str]]]:
    """Each name's module, and the declared names that its text mentions."""
    texts: dict[str, tuple[str, str]] = {}
    for module, text in sources.texts.items():
        _, *pieces = _DECLARATION.split(re.sub(r"\(\*.*?\*\)", "", text, flags=re.DOTALL))
        texts |= {
            name: (module, body) for name, body in zip(pieces[::2], pieces[1::2], strict=True)
        }
    visible = {m: {m, *sources.required_by(text)} for m, text in sources.texts.items()}
    return {
        name: (
            module,
            {
                w
                for w in texts.keys() & re.findall(r"[\w']+", body)
                if texts[w][0] in visible[module]
            },
        )
        for name, (module, body) in texts.items()
    }
