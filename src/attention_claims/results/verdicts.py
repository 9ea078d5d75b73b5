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

    FORMAL = "formal"
    SYMBOLIC = "symbolic"
    INTERVAL = "interval"
    WITNESS = "witness"
    PRECISION = "precision"
    STATISTICAL = "statistical"
    PROPERTY = "property"


PROOFS = (Evidence.FORMAL, Evidence.SYMBOLIC, Evidence.INTERVAL, Evidence.WITNESS)
TESTS = (Evidence.PRECISION, Evidence.STATISTICAL, Evidence.PROPERTY)


class Proof(StrEnum):
    """How much of a claim's own statement Coq has accepted."""

    PROVED = "proved"
    CONDITIONAL = "conditional"
    NONE = "none"
    NOT_CHECKED = "not-checked"


class Origin(StrEnum):
    """Whose statement a claim is."""

    STATED = "stated in the paper"
    RECONSTRUCTED = "reconstructed from a summary"
    OURS = "this project's own"
