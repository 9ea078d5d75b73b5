"""The speed targets, at the sizes that the papers and real models use."""

import pytest

from attention_claims.harness.checking.distance import ten_to
from attention_claims.results.numbers import decimal

from . import baselines, problems

pytestmark = pytest.mark.full_size


def test_nuclear_norm_against_scs(bench, draw):
    work = "min_nuclear_norm, d = 64, r = 4, m = 1,536"
    instance, *_ = problems.nuclear_norm(draw, d=64, r=4, C=3)
    ours = bench.time(instance, 1e-7, rounds=3)
    theirs = bench.measure(instance, 1e-7, baselines.min_nuclear_norm_scs)
    bench.target(
        work, "times faster than cvxpy with SCS", theirs["seconds"] / ours["seconds"], ">=", 30
    )
    bench.record["baseline"] = theirs


def test_low_rank_at_256(bench, draw):
    work = "learn_low_rank, d = 256, r = 4, m = 6,144"
    instance, *_ = problems.low_rank(draw, d=256, r=4, C=3)
    run = bench.time(instance, 1e-7 if bench.is_reference else problems.ITERATIVE)
    bench.target(work, "seconds", run["seconds"], "<=", 60)
    bench.target(work, "peak MB", run["peak_megabytes"], "<=", 2000)


def test_single_head_at_768(bench, draw):
    work = "learn_single_head, d = 768"
    run = bench.time(*problems.single_head(draw, d=768)[:2])
    bench.target(work, "time over the oracle's", run["seconds"] / run["oracle_seconds"], "<=", 1.5)
    bench.target(work, "peak MB", run["peak_megabytes"], "<=", 1000)


def test_multi_head_against_mpmath(bench, draw):
    work = "learn_multi_head, (d, H) = (16, 8), 180 digits"
    instance, *_ = problems.multi_head(draw, d=16, H=8)
    ours = bench.time(instance, ten_to(-100), rounds=2)
    theirs = bench.measure(instance, ten_to(-100), baselines.learn_multi_head_plain)
    bench.target(
        work, "times faster than plain mpmath", theirs["seconds"] / ours["seconds"], ">=", 5
    )
    bench.record["baseline"] = theirs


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
