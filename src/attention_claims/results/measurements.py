"""The records of the benchmarks and of the studies. Their fields are the keys of the JSON."""

from msgspec import Struct

from attention_claims.results.numbers import Stored
from attention_claims.results.records import FORMAT, Observation, Row


class Table(Struct):
    title: str
    caption: str
    rows: list[Row]


class Tables(Struct, kw_only=True):
    """What a study of the audit itself found."""

    format: int = FORMAT
    tables: list[Table]


class Target(Observation, kw_only=True):
    """A figure of some piece of work, beside our aim for it."""

    work: str


class Sweep(Struct):
    """A case's place in a sweep over one parameter, and the exponents that are predicted."""

    parameter: str
    value: int
    baseline: str | None
    queries_exponent: float | None
    time_exponent: float


class Timing(Struct, kw_only=True, omit_defaults=True):
    """What one call cost. A study of many calls has no `function`."""

    function: str | None = None
    size: dict[str, int] = {}
    queries: int = 0
    error: Stored = 0
    peak_megabytes: float = 0
    seconds: float = 0
    oracle_seconds: float = 0
    learner_seconds: float = 0


class Case(Timing, kw_only=True):
    id: str
    outcome: str
    free_parameters: int | None = None
    sweep: Sweep | None = None
    baseline: Timing | None = None
    targets: list[Target]
    tables: list[Table]


class Benchmarks(Struct, kw_only=True):
    format: int = FORMAT
    implementation: str
    seed: int
    command: str
    resumed: bool = False
    timed: bool
    incomplete: bool
    versions: dict[str, str]
    machine: str
    processor: str
    cases: list[Case]
