"""The sizes that real models and paper B use."""

import pytest

from attention_claims.benchmarks import problems
from attention_claims.results.numbers import decimal

pytestmark = pytest.mark.full_size


def test_low_rank_at_256(bench, draw):
    work = "learn_low_rank, d = 256, r = 4, m = 6,144"
    instance, *_ = problems.low_rank(draw, d=256, r=4, C=3)
    run = bench.time(instance, 1e-7 if bench.is_reference else problems.ITERATIVE)
    bench.target(work, "own seconds", run["own_seconds"], "<=", 60)
    bench.target(work, "peak MB", run["peak_megabytes"], "<=", 2000)


def test_single_head_at_768(bench, draw):
    work = "learn_single_head, d = 768"
    run = bench.time(*problems.single_head(draw, d=768)[:2])
    ratio = 1 + run["own_seconds"] / run["oracle_cpu_seconds"]
    bench.target(work, "time over the oracle's", ratio, "<=", 1.5)
    bench.target(work, "peak MB", run["peak_megabytes"], "<=", 1000)


def test_largest_case_of_paper_b(bench, draw):
    work = "learn_multi_head, (d, H) = (128, 8), 180 digits"
    run = bench.time(*problems.multi_head(draw, d=128, H=8)[:2])
    bench.target(work, "queries", run["queries"], "==", 524_273)
    bench.target(work, "relative error", float(decimal(run["error"])), "<=", 1e-100)
    bench.target(work, "seconds", run["seconds"], "<=", 600)
    bench.target(work, "peak MB", run["peak_megabytes"], "<=", 4000)
    bench.table(
        "Paper B's largest case",
        "(d, H) = (128, 8) at 180 digits. B's row is its own report, on models that we "
        "do not know.",
        [
            {"source": "paper B", "queries": 524_273, "error": "below 1e-100"},
            {"source": "this project", "queries": run["queries"], "error": run["error"]},
        ],
    )
