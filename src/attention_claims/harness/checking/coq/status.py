"""What can become of a theorem."""

from enum import StrEnum


class Status(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    """The proof or its instance is missing, does not compile, or has another type."""
    ASSUMED = "assumed"
    """It rests on an admitted lemma, a new axiom or a kernel check that was switched off."""
    COQ_MISSING = "coq-missing"
    COQ_TOO_OLD = "coq-too-old"
    COQ_FAILED = "coq-failed"
    """Coq crashed, was killed, ran out of time or cannot load its standard library."""

    @property
    def was_checked(self) -> bool:
        """Whether Coq gave a verdict. If it did not, nothing is known against the theorem."""
        return self in (Status.ACCEPTED, Status.REJECTED, Status.ASSUMED)


class ProofError(Exception):
    """Why Coq did not accept something: one line, and Coq's own words."""

    def __init__(self, status: Status, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.detail = detail
