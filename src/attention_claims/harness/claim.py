"""What a claim module declares: one `Claim`, and checks marked with `check`."""

import inspect
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass, field
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

from attention_claims.contract.functions import Function, row_of
from attention_claims.results.records import CheckResult, Settings, Subject
from attention_claims.results.verdicts import Evidence, Origin

__all__ = ["Check", "Claim", "Evidence", "Origin", "Setting", "check", "checks_of"]

Test = TypeVar("Test", bound=Callable[..., None])

Rule = Callable[[SimpleNamespace], str | None]
"""Says what is wrong with a combination of settings, or returns `None`."""


@dataclass(frozen=True)
class Setting:
    """A size or a constant that the reader may change. Its type is that of `default`.

    `symbol` is what the paper calls it, where that is not its name.
    """

    default: int | float
    low: float
    high: float
    meaning: str
    symbol: str | None = None

    def parse(self, text: str) -> int | float:
        """The value that a user typed. Raises `ValueError` if it is not in the range."""
        try:
            value = type(self.default)(text)
        except ValueError:
            value = math.nan
        if not self.low <= value <= self.high:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            raise ValueError(f"must be {kind} from {self.low:g} to {self.high:g} ({self.meaning})")
        return value


@dataclass(frozen=True)
class Claim:
    """One theorem or lemma.

    Attributes:
        source: Its place in a paper, short enough for the summary table.
        position: Where it is listed, lowest first.
        findings: What the checks show that the paper does not say, by the name of the check.
        validate: Says why a combination of settings cannot be run. That is a usage error.
        outside: Says why they are outside our pass rule, or outside a hypothesis that no `theorem`
            states. The checks at the settings then give figures, and the claim is not applicable.
        float32: Each `check` has bounds for an implementation that declares FLOAT32, or else says
            why not. Without this, only a `theorem` applies to one.
        reference: A Python file beside the claim, with the learners that the claim declares.
            It is judged when no implementation is named.
        objection: The name of `validate` in release 0.1.
    """

    id: str
    statement: str
    source: str
    origin: Origin
    position: int
    settings: Mapping[str, Setting] = field(default_factory=dict)
    findings: Mapping[str, str] = field(default_factory=dict)
    validate: Rule = lambda settings: None
    outside: Rule = lambda settings: None
    float32: bool = False
    reference: str | None = None
    objection: InitVar[Rule | None] = None

    def __post_init__(self, objection: Rule | None) -> None:
        if objection:
            object.__setattr__(self, "validate", objection)


class Stated(Protocol):
    """A theorem that a body states."""

    def outside(self, claim: Claim, settings: Settings) -> str | None: ...


@dataclass(frozen=True)
class Check:
    """What `check` records about a test function, or `theorem` about each of its sources."""

    name: str
    statement: str
    evidence: Evidence
    row: Function | None
    reference_only: bool = False
    precise: bool = False
    headline: str | None = None
    uses_settings: bool = False
    uses_coq: bool = False
    given: str | None = None
    theorem: "Stated | None" = None

    def gave(self, result: CheckResult) -> bool:
        return self.name in (result.name, result.check)

    @property
    def function(self) -> str | None:
        return self.row.name if self.row else None

    @property
    def subject(self) -> Subject:
        """What a pass speaks for. In an audit, only "implementation" earns a verdict."""
        if self.reference_only:
            return "reference"
        return "implementation" if self.function else "mathematics"


def check(
    evidence: Evidence,
    *,
    judges: str | Function | None = None,
    reference_only: bool = False,
    precise: bool = False,
    headline: str | None = None,
    proves_claim: bool = False,
    given: str | None = None,
) -> Callable[[Test], Test]:
    """Mark a test function as a check. The first line of its docstring is what it shows.

    Args:
        judges: What it calls through the `impl` fixture: a function of the contract by name, or a
            `Function` of the claim's own.
        reference_only: It asks more than the theorem does, so an audit leaves it out.
        precise: It applies only if that function declares arbitrary precision.
        headline: The observation to show in the summary table, by the start of its name.
        proves_claim: Accepted for claims of release 0.2, and unused. A Coq statement now says
            itself which claim it proves.
        given: What a formal check assumes, beyond what its Coq statement says that it does.
    """
    if (proves_claim or given) and evidence != Evidence.FORMAL:
        raise ValueError("only a formal check can prove a claim")
    row = None if judges is None else row_of(judges)

    def mark(test: Test) -> Test:
        fixtures = inspect.signature(test).parameters
        if ("impl" in fixtures) != (judges is not None):
            raise ValueError(f"{test.__name__} must have both `impl` and `judges=`, or neither")
        marked = Check(
            name=name_of(test),
            statement=first_paragraph(test),
            evidence=Evidence(evidence),
            row=row,
            reference_only=reference_only or "reference" in fixtures,
            precise=precise,
            headline=headline,
            uses_settings="settings" in fixtures,
            uses_coq="coq" in fixtures,
            given=given,
        )
        test.__dict__["claims_checks"] = [marked]
        return test

    return mark


def name_of(test: Callable[..., None]) -> str:
    return test.__name__.removeprefix("test_").replace("_", "-")


def first_paragraph(test: Callable[..., None]) -> str:
    if not test.__doc__ and sys.flags.optimize < 2:  # python -OO drops docstrings
        raise ValueError(f"{test.__name__} needs a docstring that says what it shows")
    return " ".join(inspect.cleandoc(test.__doc__ or name_of(test)).split("\n\n")[0].split())


def checks_of(test: Any) -> list[Check]:
    found = getattr(test, "claims_checks", None)
    return found if isinstance(found, list) else []
