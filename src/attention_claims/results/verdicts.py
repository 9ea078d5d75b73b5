"""The words in which results are given: verdicts, kinds of evidence, and whose statement it is."""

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


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index)


class Evidence(StrEnum):
    """How a check knows. Those in `PROOFS` are proof, and only of what the check states."""

    SYMBOLIC = "symbolic"
    INTERVAL = "interval"
    WITNESS = "witness"
    PRECISION = "precision"
    STATISTICAL = "statistical"
    PROPERTY = "property"


PROOFS = (Evidence.SYMBOLIC, Evidence.INTERVAL, Evidence.WITNESS)
TESTS = (Evidence.PRECISION, Evidence.STATISTICAL, Evidence.PROPERTY)


class Origin(StrEnum):
    """Whose statement a claim is."""

    STATED = "stated in the paper"
    RECONSTRUCTED = "reconstructed from a summary"
    OURS = "this project's own"
