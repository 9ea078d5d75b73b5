"""How the queries and the time grow with each parameter, beside what the analysis predicts.

The predicted exponents are those of the leading term, with the oracle's d² work for each query
included. At small sizes fixed costs hide it, so a fitted exponent is usually lower.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from . import baselines, problems


@dataclass(frozen=True)
class Sweep:
    problem: Callable
    parameter: str
    values: tuple[int, ...]
    queries: float | None
    time: float
    baseline: tuple[str, Callable] | None = None
    rounds: int = 3

    @property
    def name(self):
        by = f"-{self.baseline[0].replace(' ', '-')}" if self.baseline else ""
        return f"{self.problem.__name__}{by}-{self.parameter}"


SCS = "cvxpy with SCS", baselines.min_nuclear_norm_scs
MPMATH = "plain mpmath", baselines.learn_multi_head_plain

# Multiplying n digits costs about n^1.6 at these lengths.
SWEEPS = [
    Sweep(problems.single_head, "d", (32, 64, 128, 320), queries=2, time=4),
    Sweep(problems.single_head, "digits", (300, 1000, 3000, 10_000), queries=0, time=1.6),
    # Each iteration costs m·d² + m² + d³, with m = 8rd, and the factorisation m³.
    Sweep(problems.nuclear_norm, "d", (12, 24, 48, 128), queries=None, time=3),
    Sweep(problems.nuclear_norm, "d", (5, 12, 24, 50), queries=None, time=6, baseline=SCS),
    Sweep(problems.low_rank, "d", (12, 24, 48, 128), queries=1, time=3),
    Sweep(problems.low_rank, "r", (1, 2, 4, 10), queries=1, time=3, rounds=1),
    Sweep(problems.noisy, "d", (32, 64, 128, 320), queries=2, time=4),
    Sweep(problems.labels, "d", (4, 8, 16, 48), queries=2, time=4),
    Sweep(problems.labels, "bits", (3, 8, 16, 32), queries=1, time=1),  # bits = log₂(1/ε)
    Sweep(problems.orthogonal, "d", (16, 48, 96, 192), queries=2, time=4),
    Sweep(problems.orthogonal, "H", (1, 2, 6, 12), queries=-1, time=-1),
    # Decoding, 2d² − 1 times, outweighs the oracle until d is in the hundreds.
    Sweep(problems.multi_head, "d", (2, 4, 8, 20), queries=2, time=2),
    Sweep(problems.multi_head, "d", (1, 2, 4, 10), queries=2, time=2, baseline=MPMATH),
    Sweep(problems.multi_head, "H", (1, 2, 4, 10), queries=1, time=3),
    Sweep(problems.multi_head, "digits", (200, 600, 2000, 6000), queries=0, time=1.6),
    Sweep(problems.multi_head_stable, "d", (2, 4, 8, 20), queries=2, time=2),
    Sweep(problems.transformer, "d", (4, 12, 32, 96), queries=2, time=4),
    Sweep(problems.transformer, "m", (2, 4, 8, 24), queries=1, time=1),
    Sweep(problems.optimal_low_rank, "d", (32, 64, 128, 384), queries=1, time=3),
    Sweep(problems.optimal_low_rank, "r", (2, 6, 20, 64), queries=1, time=1),
    Sweep(problems.margin_free, "d", (16, 32, 64, 160), queries=2, time=4),
    Sweep(problems.saturation, "d", (8, 32, 64, 128), queries=2, time=4),
    Sweep(problems.saturation, "H", (1, 2, 4, 12), queries=1, time=2),
    Sweep(problems.multi_head_transformer, "d", (1, 2, 4, 10), queries=2, time=3),
]


@pytest.mark.parametrize(
    ("sweep", "value"),
    [pytest.param(s, value, id=f"{s.name}={value}") for s in SWEEPS for value in s.values],
)
def test_sweep(bench, draw, sweep, value):
    name, fn = sweep.baseline or (None, None)
    if fn:
        bench.reference_only()
    instance, within, parameters = sweep.problem(draw, **{sweep.parameter: value})
    bench.benchmark.group = sweep.name
    bench.record["free_parameters"] = parameters
    bench.record["sweep"] = {
        "parameter": sweep.parameter,
        "value": value,
        "baseline": name,
        "queries_exponent": sweep.queries,
        "time_exponent": sweep.time,
    }
    bench.time(instance, within, fn, rounds=1 if fn else sweep.rounds)
