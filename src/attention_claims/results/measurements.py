"""The records of the benchmarks and of the studies. Their fields are the keys of the JSON."""

import sys
from typing import Annotated, Literal

from msgspec import Meta, Struct

from attention_claims.results.numbers import Stored
from attention_claims.results.records import FORMAT, Observation, Row

UNKNOWN_PROCESSOR = "unknown processor"

Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max)]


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


class Sweep(Struct, omit_defaults=True):
    """A case's place in a sweep over one parameter, and the exponents that are predicted.

    Attributes:
        time_exponent: `None` for the learner of a user's claim, which has no prediction.
        term: The step of the reference that the predicted time comes from. Release 0.1 has none,
            and its prediction includes the oracle's time.
        hidden_by: What outweighs that step at the sizes that can be run.
        adaptive: The number of queries depends on the answers, and so on rounding.
    """

    parameter: str
    value: Annotated[int, Meta(gt=0)]
    baseline: str | None
    queries_exponent: float | None
    time_exponent: float | None
    memory_exponent: float | None = None
    term: str | None = None
    hidden_by: str | None = None
    adaptive: bool = False

    @property
    def direction(self) -> int:
        """-1 if the time is to fall with the parameter, and otherwise 1."""
        return -1 if (self.time_exponent or 0) < 0 else 1


class Timing(Struct, kw_only=True, omit_defaults=True):
    """What one call cost. A study of many calls has no `function`.

    Attributes:
        peak_megabytes: Of the whole process.
        seconds: By the wall clock, as are its parts `oracle_seconds` and `learner_seconds`.
        own_seconds: The time outside the oracle, without any spent waiting for a core.
        own_megabytes: The peak of what Python and NumPy allocated outside the oracle.
        calibration: The CPU seconds of each calibration kernel, beside this call.
    """

    function: str | None = None
    size: dict[str, int] = {}
    queries: int = 0
    error: Stored = 0
    peak_megabytes: Amount = 0
    seconds: Amount = 0
    oracle_seconds: Amount = 0
    learner_seconds: Amount = 0
    own_seconds: Amount = 0
    oracle_cpu_seconds: Amount = 0
    own_megabytes: Amount = 0
    calibration: dict[str, Amount] = {}


class Case(Timing, kw_only=True):
    """`outcome` is pytest's, and `reason` says why it is "failed"."""

    id: str
    outcome: Literal["passed", "failed", "skipped"]
    reason: str | None = None
    free_parameters: int | None = None
    sweep: Sweep | None = None
    baseline: Timing | None = None
    targets: list[Target]
    tables: list[Table]


class Benchmarks(Struct, kw_only=True):
    """A run of the benchmarks.

    Attributes:
        borrowed: The functions that are the reference's own. Releases 0.1 and 0.2 did not say.
    """

    format: int = FORMAT
    implementation: str
    borrowed: list[str] | None = None
    seed: int
    command: str
    resumed: bool = False
    timed: bool
    incomplete: bool
    one_thread: bool = False
    versions: dict[str, str]
    machine: str
    processor: str
    cases: list[Case]
