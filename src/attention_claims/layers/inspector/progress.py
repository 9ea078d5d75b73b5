"""Telling the caller how far an inspection has come."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")

RECOVERING = "queries"
"""What the recovery of the heads counts."""


@dataclass(frozen=True)
class Progress:
    """`report` gets what is being counted, how many are done, and how many there may be."""

    report: Callable[[str, int, int], object]

    def over(self, items: Sequence[Item], what: str) -> Iterator[Item]:
        for done, item in enumerate(items):
            self.report(what, done, len(items))
            yield item

    def __call__(self, queries: int) -> None:
        """So that the command can pass one as `progress`, and be told more than the queries."""
        self.report(RECOVERING, queries, queries)
