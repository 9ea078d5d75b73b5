"""The claims in their reading order, with what each page needs to know of the others."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from attention_claims.harness.catalogue import Entry
from attention_claims.pages.code import procedure_of
from attention_claims.pages.proofs import Standing, main_results, reached_by_proof, standing
from attention_claims.results.files import read_record
from attention_claims.results.measurements import Tables
from attention_claims.results.records import ClaimResult, Results, Row

RECORDED = Path(str(files("attention_claims.pages") / "claims.json"))
"""A link to docs/results/claims.json, so that an installed package has the verdicts too."""

HUNTED = RECORDED.with_name("audit-hunts.json")
"""Likewise a link. Its first table has the tightest case of each inequality."""

PARTS = ("Paper A", "Paper B", "Beyond the papers", "Your claims")


@dataclass
class Book:
    entries: dict[str, Entry]
    results: Results

    def result(self, entry: Entry) -> ClaimResult | None:
        return self.results.claim(entry.claim.id)

    def standing(self, entry: Entry) -> Standing:
        return standing(entry, self.result(entry))

    @cached_property
    def hunted(self) -> list[Row]:
        return read_record(HUNTED, Tables).tables[0].rows if HUNTED.exists() else []

    @cached_property
    def home_of_code(self) -> dict[str, Entry]:
        """The page that shows each function: the first that judges it, or else that calls it."""
        entries = self.entries.values()
        judged = [(name, entry) for entry in entries for name in entry.functions]
        called = [(d.name, entry) for entry in entries for d in procedure_of(entry)]
        return dict(reversed(judged + called))

    @cached_property
    def rests_on(self) -> dict[str, list[str]]:
        """For each claim, those that its Coq proof uses, or whose procedure its own calls."""
        place = {key: k for k, key in enumerate(self.entries)}
        pairs = [(key, other) for key, entry in self.entries.items() for other in self._used(entry)]
        graph: dict[str, list[str]] = {key: [] for key in self.entries}
        # Two proofs may share their main lemmas. The later claim then rests on the earlier one.
        for key, other in sorted(pairs, key=lambda pair: place[pair[0]] < place[pair[1]]):
            if key != other and key not in below(graph, other):
                graph[key].append(other)
        return graph

    @cached_property
    def _main_results(self) -> dict[str, set[str]]:
        return {key: main_results(entry) for key, entry in self.entries.items()}

    def _used(self, entry: Entry) -> list[str]:
        called = {definition.name for definition in procedure_of(entry)} - set(entry.functions)
        main, own = self._main_results, self._main_results[entry.claim.id]
        reached = reached_by_proof(entry, own, stops=set[str]().union(*main.values()) - own)
        return [
            key
            for key, other in self.entries.items()
            if reached & main[key] or called & set(other.functions)
            # Coq gets some of paper A as a special case of paper B, which its reader does not need.
            if PARTS.index(part_of(other)) <= PARTS.index(part_of(entry))
        ]


def below(graph: dict[str, list[str]], key: str) -> set[str]:
    """All that a claim rests on, directly or not."""
    return set(graph[key]).union(*(below(graph, other) for other in graph[key]))


def part_of(entry: Entry) -> str:
    if entry.folder:
        return "Your claims"
    paper = f"Paper {entry.claim.source.partition(' ')[0]}"
    return paper if paper in PARTS else "Beyond the papers"
