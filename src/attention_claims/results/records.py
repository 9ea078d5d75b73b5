"""The records of a run of the claims. Their fields are the keys of the JSON, format 1."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from attention_claims.results.numbers import Stored, decimal, figure, side_by_side
from attention_claims.results.verdicts import FAILING, Evidence, Proof, Verdict

FORMAT = 1

LOOKS_LIKE_FLOAT32 = "the accuracy is about that of float32"
"""A diagnosis that many checks share, so that a summary gives it once."""

TIGHTEST = "tightest ratio for "
"""Starts the name of a figure that is the largest ratio of observed to promised in a check."""

Relation = Literal["<=", "<", ">=", "=="]
Count = Literal["formula", "adaptive"]
Subject = Literal["implementation", "reference", "mathematics"]
Row = dict[str, Stored]
Settings = dict[str, int | float]


class Observation(Struct, omit_defaults=True):
    """A figure. If it was compared, it has `relation`, `bound` and `passed`.

    Attributes:
        bounds: Every bound that an inequality of this name was held to, lowest first. `value` and
            `bound` are of the worst case alone. For a search, the bounds that it searched against.
        digits: Marks the error of a result, and gives the call's precision; 0 is float64.
        retried: That result is not from the first try.
        count: Marks a number of queries, and says whether a formula fixes it.
        trials: Marks a number of failures, and gives the number of trials that they are out of.
    """

    name: str
    value: Stored
    relation: Relation | None = None
    bound: Stored | None = None
    passed: bool | None = None
    bounds: list[Stored] = []
    digits: int | None = None
    retried: bool | None = None
    count: Count | None = None
    trials: int | None = None

    def __post_init__(self) -> None:
        if len({part is None for part in (self.relation, self.bound, self.passed)}) > 1:
            raise ValueError("relation, bound and passed must be given together")
        for number in (self.value, self.bound or 0, *self.bounds):
            if isinstance(number, str):
                decimal(number)  # raises for text that is no number

    @property
    def was_compared(self) -> bool:
        return self.bound is not None

    @property
    def severity(self) -> tuple[bool, Decimal]:
        """Orders observations of one name: the highest failed, or came nearest to failing."""
        value = decimal(self.value)
        if self.bound is None or value.is_nan():
            return self.passed is False, Decimal(0)
        bound = decimal(self.bound)
        share = abs(value) if self.relation == "==" else value / (abs(bound) or 1)
        return not self.passed, -share if self.relation == ">=" else share

    @property
    def amount(self) -> str:
        """The value alone, such as "0.25", or "3 of 10"."""
        return figure(self.value) + ("" if self.trials is None else f" of {self.trials:,}")

    @property
    def figures(self) -> tuple[str, str]:
        """The value and the bound, with enough digits to see how the comparison came out."""
        may_tie = bool(self.passed) and self.relation != "<"
        return side_by_side(self.value, 0 if self.bound is None else self.bound, may_tie)

    def __str__(self) -> str:
        """In words: "queries 42 == 42", or what was required if it failed."""
        if self.bound is None:
            return f"{self.name} {self.amount}"
        if self.bound is True:
            return self.name if self.passed else f"not so: {self.name}"
        value, bound = self.figures
        if not self.passed:
            return f"{self.name} is {value}, but must be {self.relation} {bound}"
        return f"{self.name} {value} {self.relation} {bound}"


class CheckResult(Struct, kw_only=True):
    """One case of one check. `name` has the case in brackets, if the check has several.

    Attributes:
        outside: It ran at settings outside the hypotheses, so it has figures and no verdict.
        settings: The names of the claim's settings that it read.
        theorems: The statements that a formal check put to Coq.
    """

    name: str
    statement: str
    evidence: Evidence
    subject: Subject
    function: str | None = None
    needs_coq: bool = False
    verdict: Verdict
    reason: str | None = None
    outside: bool = False
    settings: list[str] = []
    diagnosis: str | None = None
    remarks: list[str] = []
    theorems: list[str] = []
    observations: list[Observation]
    series: dict[str, list[Row]]

    @property
    def check(self) -> str:
        return self.name.partition("[")[0]

    def counts(self, audit: bool) -> bool:
        """In an audit, anything may fail a claim, but only a judged result can make it hold."""
        return not audit or self.subject == "implementation" or self.verdict in FAILING


class ClaimResult(Struct, kw_only=True):
    """The verdict of an `incomplete` claim covers only the checks that ran.

    Attributes:
        given: What a conditional proof assumes.
        reference: The claim's own file that was judged in place of the package's reference.
    """

    id: str
    verdict: Verdict
    reason: str | None = None
    proof: Proof = Proof.NONE
    given: str | None = None
    incomplete: bool
    statement: str
    source: str
    origin: str
    findings: dict[str, str]
    settings: Settings
    reference: str | None = None
    headline: Observation | None = None
    checks: list[CheckResult]


class Results(Struct, kw_only=True):
    """A whole run.

    Attributes:
        selection: The claims that were asked for by id.
        borrowed: The audited functions that are the reference's own. Release 0.1 did not say.
        misspelt: The functions that the audited code seems to have under a slightly wrong name.
    """

    format: int = FORMAT
    implementation: str
    audit: bool
    borrowed: list[str] | None = None
    misspelt: list[str] = []
    seed: int
    profile: str
    selection: list[str] | None = None
    incomplete: bool
    not_run: list[str] = []
    versions: dict[str, str]
    machine: str
    claims: list[ClaimResult]

    def claim(self, claim_id: str) -> ClaimResult | None:
        return next((claim for claim in self.claims if claim.id == claim_id), None)
