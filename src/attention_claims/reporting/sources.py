"""The folder of results that the report is made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.measurements import Benchmarks, Table, Tables
from attention_claims.results.records import Results

MAIN_RUN = "benchmarks.json"
HUNTS = "audit-hunts.json"


@dataclass(frozen=True)
class Sources:
    """`runs` are the benchmarks by file name, the main run first. No case is in two of them.

    `hunts` and `audits` are the tables of audit-hunts.json and of every other audit*.json.
    """

    claims: Results
    runs: dict[str, Benchmarks]
    hunts: list[Table]
    audits: list[Table]

    @classmethod
    def read(cls, folder: Path) -> Self:
        claims = _complete_claims(folder / "claims.json")
        names = dict.fromkeys([MAIN_RUN, *sorted(p.name for p in folder.glob("benchmarks*.json"))])
        runs = _each_case_once({name: _complete_benchmarks(folder / name) for name in names})
        audits = {p.name: read_record(p, Tables).tables for p in sorted(folder.glob("audit*.json"))}
        hunts = audits.pop(HUNTS, [])
        return cls(claims, runs, hunts, [table for tables in audits.values() for table in tables])

    @property
    def benchmarks(self) -> Benchmarks:
        """Every case, as if from one run."""
        cases = [case for run in self.runs.values() for case in run.cases]
        return replace(self.runs[MAIN_RUN], cases=cases)


def _complete_claims(path: Path) -> Results:
    results = read_record(path, Results)
    if results.incomplete or results.selection or not results.claims:
        raise ResultsError(f"{path} is incomplete: it is from a run of only some claims")
    return results


def _complete_benchmarks(path: Path) -> Benchmarks:
    results = read_record(path, Benchmarks)
    if results.incomplete or not results.cases:
        raise ResultsError(f"{path} is incomplete: it is from a run of only some benchmarks")
    if not results.timed:
        raise ResultsError(f"{path} is from an untimed run (--benchmark-disable)")
    return results


def _each_case_once(runs: dict[str, Benchmarks]) -> dict[str, Benchmarks]:
    """The runs without their skipped cases, and without those that then have none."""
    home: dict[str, str] = {}
    for name, run in runs.items():
        for case in (case for case in run.cases if case.outcome != "skipped"):
            if (first := home.setdefault(case.id, name)) != name:
                raise ResultsError(f"{first} and {name} both have the case {case.id}: keep one")
    own = {
        name: replace(run, cases=[case for case in run.cases if home.get(case.id) == name])
        for name, run in runs.items()
    }
    return {name: run for name, run in own.items() if run.cases or name == MAIN_RUN}
