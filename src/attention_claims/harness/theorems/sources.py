"""The ways in which a theorem's variables are chosen. Each is one check."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from attention_claims.harness.checking.terms import Allowance
from attention_claims.harness.claim import Claim
from attention_claims.results.records import Settings
from attention_claims.results.verdicts import Evidence


@dataclass(frozen=True)
class Source:
    """How to choose.

    Attributes:
        numbers: The sizes and the bounds are the claim's "settings", are at the "ends" of their
            ranges, or are "any". With "small", the sizes are 2 and the bounds are any.
        weights: The arrays are "Gaussian", are "structured", or are "steep": Gaussian, with
            scores that saturate the softmax.
        share: Its number of instances, as a share of the function's `Allowance.instances`.
    """

    name: str
    statement: str
    numbers: Literal["settings", "small", "ends", "any"]
    weights: Literal["Gaussian", "structured", "steep"]
    share: float
    evidence: Evidence = Evidence.PROPERTY

    @property
    def is_structured(self) -> bool:
        return self.weights == "structured"

    @property
    def label(self) -> str:
        return self.statement if self is SHRUNK else f"{self.weights} weights"


TYPICAL = Source("typical", "Gaussian weights, at the settings", "settings", "Gaussian", 0.03)
CORNERS = Source(
    "corners", "Every size and bound at an end of its range", "ends", "structured", 0.2
)
STRUCTURED = Source(
    "structured", "Zeros, ties, symmetry and any scale, at many sizes", "any", "structured", 1
)
STEEP = Source("steep", "Entries of W up to 20", "ends", "steep", 0.1)
"""Its instances are few, so they go to the ends, where each regime of a theorem is found."""

LARGE = Source("large", "One size at a time is large", "small", "Gaussian", 0.025)
"""Its check adds structured weights, at sizes below the largest."""

RELIABLE = Source(
    "reliable",
    "First tries fail no more often than luck explains",
    "small",
    "Gaussian",
    0,
    Evidence.STATISTICAL,
)
PRECISE = Source(
    "precise",
    "The promise at ever more digits, at the settings",
    "settings",
    "Gaussian",
    0,
    Evidence.PRECISION,
)

SHRUNK = Source("shrunk", "made smaller than the one that failed first", "any", "structured", 0)
"""It is no check. A failure is tried again with this source, which allows any simpler choice."""

SOURCES = (TYPICAL, CORNERS, STRUCTURED, STEEP, RELIABLE, LARGE, PRECISE)
"""In the order in which they run. Small ones come first, since a time-out ends the claim."""


@dataclass(frozen=True)
class Stage:
    """All that a choice may depend on.

    `settings` are the claim's, as the user set them. Those named in `pinned` are never varied.
    """

    claim: Claim
    settings: Settings
    allowance: Allowance
    source: Source
    digits: int | None = None
    float32: bool = False
    pinned: Collection[str] = ()

    def dial(self, name: str, otherwise: float) -> float:
        """A setting that shapes the instances at the settings, if the claim has it."""
        is_set = self.source.numbers == "settings" and name in self.settings
        return self.settings[name] if is_set else otherwise
