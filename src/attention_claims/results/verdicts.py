"""The verdicts and their order."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """Worst first."""

    VIOLATED = "violated"
    ERROR = "error"
    UNDECIDED = "undecided"
    HOLDS = "holds"
    NOT_APPLICABLE = "not-applicable"
    NOT_IMPLEMENTED = "not-implemented"


FAILING = frozenset({Verdict.VIOLATED, Verdict.ERROR, Verdict.UNDECIDED})

PROOFS = ("symbolic", "interval", "witness")
TESTS = ("precision", "statistical", "property")


def worst(verdicts: Iterable[str]) -> Verdict:
    return min(map(Verdict, verdicts), key=list(Verdict).index)
