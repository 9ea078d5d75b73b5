"""What an inspection returns."""

import textwrap
from dataclasses import dataclass, field
from typing import Literal

from attention_claims.contract import Array


@dataclass(frozen=True, eq=False)
class Finding:
    """One thing that is wrong or, with no expected layer, one thing that was observed.

    Attributes:
        code: The kind of finding, such as "scale" or "mask".
        message: What the function does.
        evidence: Why we say so.
        input: A (B, N, d) array that shows it.
        certain: It names a cause that reproduced the outputs on fresh inputs, and had no rival.
    """

    code: str
    message: str
    evidence: str
    input: Array = field(repr=False)
    certain: bool = False

    def __str__(self) -> str:
        lines = (
            (f"{self.code}: {self.message}{' This is certain.' * self.certain}", "- "),
            (f"{self.evidence} Its input has shape {self.input.shape}.", "  "),
        )
        return "\n".join(
            textwrap.fill(text, 100, initial_indent=start, subsequent_indent="  ")
            for text, start in lines
        )


@dataclass(frozen=True, eq=False)
class Inspection:
    """`coverage` says which lengths, sizes of scores and tolerance the verdict rests on."""

    verdict: Literal["matches", "differs", "undecided"]
    findings: list[Finding]
    coverage: str

    def __str__(self) -> str:
        return "\n".join(
            [self.verdict, *map(str, self.findings), textwrap.fill(self.coverage, 100)]
        )
