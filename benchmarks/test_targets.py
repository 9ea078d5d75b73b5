"""The speed targets: the solver and the decoding, against what a user would write."""

import pytest

from attention_claims.benchmarks import baselines, problems
from attention_claims.harness.checking.distance import ten_to

pytestmark = pytest.mark.full_size


def test_nuclear_norm_against_scs(bench, draw):
    work = "min_nuclear_norm, d = 64, r = 4, m = 1,536"
    instance, *_ = problems.nuclear_norm(draw, d=64, r=4, C=3)
    ours = bench.time(instance, 1e-7, rounds=3)
    theirs = bench.measure(instance, 1e-7, baselines.min_nuclear_norm_scs)
    bench.target(
        work,
        "times faster than cvxpy with SCS",
        theirs["own_seconds"] / ours["own_seconds"],
        ">=",
        150,
    )
    bench.record["baseline"] = theirs


def test_multi_head_against_mpmath(bench, draw):
    work = "learn_multi_head, (d, H) = (16, 8), 180 digits"
    instance, *_ = problems.multi_head(draw, d=16, H=8)
    ours = bench.time(instance, ten_to(-100), rounds=3)
    theirs = bench.measure(instance, ten_to(-100), baselines.learn_multi_head_plain)
    bench.target(
        work,
        "times faster than plain mpmath, in own time",
        theirs["own_seconds"] / ours["own_seconds"],
        ">=",
        20,
    )
    bench.record["baseline"] = theirs
