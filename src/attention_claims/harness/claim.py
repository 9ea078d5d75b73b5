"""What a claim module declares: one `Claim`, and checks marked with `check`."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from types import SimpleNamespace
from typing import Any, TypeVar

from attention_claims.contract.functions import FUNCTIONS

Test = TypeVar("Test", bound=Callable[..., None])


class Evidence(StrEnum):
    """How a check knows. Only the first three are proof, and only of what the check states."""

    SYMBOLIC = "symbolic"
    INTERVAL = "interval"
    WITNESS = "witness"
    PRECISION = "precision"
    STATISTICAL = "statistical"
    PROPERTY = "property"


class Origin(StrEnum):
    """Whose statement a claim is."""

    STATED = "stated in the paper"
    RECONSTRUCTED = "reconstructed from a summary"
    OURS = "this project's own"


@dataclass(frozen=True)
class Setting:
    """A size or a constant that the reader may change. Its type is that of `default`."""

    default: int | float
    low: float
    high: float
    meaning: str

    def parse(self, text: str) -> int | float:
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
        objection: Says why a combination of settings is outside the hypotheses or the limits.
    """

    id: str
    statement: str
    source: str
    origin: Origin
    position: int
    settings: Mapping[str, Setting] = field(default_factory=dict)
    findings: Mapping[str, str] = field(default_factory=dict)
    objection: Callable[[SimpleNamespace], str | None] = lambda settings: None


@dataclass(frozen=True)
class Check:
    """What `check` records about a test function."""

    name: str
    statement: str
    evidence: Evidence
    function: str | None
    reference_only: bool
    precise: bool
    headline: str | None

    @property
    def subject(self) -> str:
        """What a pass speaks for. In an audit, only "implementation" earns a verdict."""
        if self.reference_only:
            return "reference"
        return "implementation" if self.function else "mathematics"


def check(
    evidence: Evidence,
    *,
    judges: str | None = None,
    reference_only: bool = False,
    precise: bool = False,
    headline: str | None = None,
) -> Callable[[Test], Test]:
    """Mark a test function as a check. The first line of its docstring is what it shows.

    Args:
        judges: The contract function that it calls through the `impl` fixture.
        reference_only: It asks more than the theorem does, so an audit leaves it out.
        precise: It applies only if that function declares arbitrary precision.
        headline: The observation to show in the summary table, by the start of its name.
    """
    if judges is not None and judges not in FUNCTIONS:
        raise ValueError(f"{judges!r} is not a function of the contract")

    def mark(test: Test) -> Test:
        if not test.__doc__:
            raise ValueError(f"{test.__name__} needs a docstring that says what it shows")
        fixtures = inspect.signature(test).parameters
        if ("impl" in fixtures) != (judges is not None):
            raise ValueError(f"{test.__name__} must have both `impl` and `judges=`, or neither")
        test.__dict__["claims_check"] = Check(
            name=test.__name__.removeprefix("test_").replace("_", "-"),
            statement=" ".join(inspect.cleandoc(test.__doc__).split("\n\n")[0].split()),
            evidence=evidence,
            function=judges,
            reference_only=reference_only or "reference" in fixtures,
            precise=precise,
            headline=headline,
        )
        return test

    return mark


def check_of(test: Any) -> Check | None:
    found = getattr(test, "claims_check", None)
    return found if isinstance(found, Check) else None
