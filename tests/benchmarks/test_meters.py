"""What the benchmarks measure with."""

import sys
import time

import numpy as np
import pytest

from attention_claims import Oracle
from attention_claims.benchmarks.meters import GaugedOracle, MemoryGauge, Stopwatch
from attention_claims.benchmarks.predictions import SWEEPS
from attention_claims.harness.instances.draw import Draw


def test_the_gauge_counts_the_learners_memory_and_not_the_oracles():
    kept = []

    def hoarding(X):
        kept.append(np.ones(10**6))
        return np.ones(3 * 10**6)[: len(X)].copy()

    with MemoryGauge() as gauge:
        oracle = GaugedOracle(Oracle(hoarding, 2), gauge)
        oracle(np.eye(2))
        own = np.ones(250_000)
        oracle(np.eye(2))
    assert gauge.megabytes == pytest.approx(own.nbytes / 1e6, rel=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="needs the scheduler's statistics")
def test_a_sleeping_learner_is_charged():
    stopwatch = Stopwatch()
    time.sleep(0.05)
    assert stopwatch.read()[1] > 0.04


@pytest.mark.parametrize("shares_last", [True, False])
@pytest.mark.parametrize("function", ["learn_multi_head", "learn_multi_head_transformer"])
def test_a_batch_that_shares_its_last_token_gets_the_same_answers(function, shares_last):
    draw = Draw("quick")
    model = draw.heads(4, 3) if function == "learn_multi_head" else draw.transformer(4, 2, 3)
    X = draw.normal(6, 3, 4)
    if shares_last:
        X[:, -1] = X[0, -1]
    defined = [float(model.by_definition(query)) for query in X]
    np.testing.assert_allclose(model.answer(X), defined, atol=1e-13)


@pytest.mark.parametrize("sweep", SWEEPS, ids=lambda sweep: sweep.name)
def test_each_sweep_times_what_it_declares(sweep):
    instance = sweep.instance(Draw("declared"), min(sweep.sizes))[0]
    assert (instance.function, bool(instance.digits)) == (sweep.function, sweep.precise)
