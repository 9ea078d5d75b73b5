"""How a check ends early. Each exception carries its verdict and its reason."""

from attention_claims.results.verdicts import Verdict


class Outcome(Exception):
    verdict: Verdict

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.event = reason
        """What happened, with no word on whether the theorem forbids it."""


class Violated(Outcome):
    """A promise was broken."""

    verdict = Verdict.VIOLATED


class Errored(Outcome):
    """A crash, a time-out or a malformed result left nothing to judge."""

    verdict = Verdict.ERROR


class Undecided(Outcome):
    """The check's own tools could not settle the question."""

    verdict = Verdict.UNDECIDED


class NotApplicable(Outcome):
    """The theorem promises nothing here."""

    verdict = Verdict.NOT_APPLICABLE


class Unimplemented(Outcome):
    """The implementation lacks the function."""

    verdict = Verdict.NOT_IMPLEMENTED
