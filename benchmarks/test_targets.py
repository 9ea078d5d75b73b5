"""The speed targets: the solver and the decoding, against what a user would write."""

from statistics import fmean, median

import pytest

from attention_claims.benchmarks import problems
from attention_claims.harness.checking.distance import ten_to
from attention_claims.reference import textbook

pytestmark = pytest.mark.full_size

TURNS = 3


def times_faster(bench, instance, within, baseline, rounds):
    """Load on the machine comes and goes, so each call of the baseline lies between ours."""

    def ours():
        return median(bench.measure(instance, within)["own_seconds"] for _ in range(rounds))

    around, ratios = [bench.time(instance, within, rounds=rounds)["own_seconds"]], []
    for _ in range(TURNS):
        bench.record["baseline"] = theirs = bench.measure(instance, within, baseline)
        around.append(ours())
        ratios.append(theirs["own_seconds"] / fmean(around[-2:]))
    return median(ratios)


def test_nuclear_norm_against_scs(bench, draw):
    work = "min_nuclear_norm, d = 64, r = 4, m = 1,536"
    instance, *_ = problems.nuclear_norm(draw, d=64, r=4, C=3)
    ratio = times_faster(bench, instance, 1e-7, textbook.min_nuclear_norm, rounds=15)
    bench.target(work, "times faster than cvxpy with SCS", ratio, ">=", 150)


def test_multi_head_against_mpmath(bench, draw):
    work = "learn_multi_head, (d, H) = (16, 8), 180 digits"
    instance, *_ = problems.multi_head(draw, d=16, H=8)
    ratio = times_faster(bench, instance, ten_to(-100), textbook.learn_multi_head, rounds=5)
    bench.target(work, "times faster than plain mpmath, in own time", ratio, ">=", 20)
