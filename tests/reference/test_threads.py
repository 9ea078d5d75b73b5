"""High precision from several threads, though mpmath and python-flint keep theirs in a global."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import mpmath
import numpy as np
import pytest

from attention_claims import Oracle, reference

from .models import error_in_w, function, head

PATIENCE = 20


@pytest.fixture
def pool():
    usual, threads = sys.getswitchinterval(), ThreadPoolExecutor(4)
    sys.setswitchinterval(1e-5)
    yield threads
    sys.setswitchinterval(usual)
    threads.shutdown(wait=False)
    assert mpmath.mp.dps == 15


def third(X):
    return X.sum(axis=(1, 2)) / 3


@pytest.mark.parametrize("precisions", [(90, 90, 90, 90), (40, 200, 70, 120)])
def test_learners_side_by_side_keep_their_digits(pool, precisions):
    heads = [head(2, 0), head(2, 1)]

    def learn(digits):
        one, two = (Oracle(function(heads[:H]), 2, digits=digits) for H in (1, 2))
        several = reference.learn_multi_head(two, max_heads=2, rng=0)
        return [reference.learn_single_head(one)], several

    results = list(pool.map(learn, precisions * 2, timeout=PATIENCE))
    for digits, (one, several) in zip(precisions * 2, results, strict=True):
        assert error_in_w(one, heads[:1]) < 10.0 ** (10 - digits)  # as the contract requires
        assert error_in_w(several, heads) < 10.0 ** (20 - digits)  # two heads cost about 10


@pytest.mark.parametrize("digits", [None, 50])
def test_a_shared_oracle_answers_each_thread_and_counts_them_all(pool, digits):
    oracle = Oracle(third, 1, digits=digits)
    answers = list(pool.map(lambda k: oracle([[k]]), range(400), timeout=PATIENCE))
    assert oracle.queries == 400
    assert all(
        abs(mpmath.fmul(y, 3, exact=True) - k) < 1e-45 for k, y in enumerate(answers) if digits
    )
    assert np.allclose(np.array(answers, dtype=float), np.arange(400) / 3)


@pytest.mark.parametrize("inner_digits", [40, 80])
def test_a_function_may_wait_for_threads_that_call_another_oracle(pool, inner_digits):
    inner = Oracle(function([head(3)]), 3, digits=inner_digits)
    outer = Oracle(lambda X: list(pool.map(inner, X, timeout=PATIENCE)), 3, digits=40)
    assert error_in_w([reference.learn_single_head(outer)], [head(3)]) < 1e-30
    assert inner.queries == outer.queries == 12


def test_float64_calls_run_at_once(pool):
    both = Barrier(2, timeout=PATIENCE)
    oracle = Oracle(lambda X: [both.wait()], 1)
    assert sorted(pool.map(oracle, [[[0]], [[0]]])) == [0, 1]


def test_a_coarse_call_in_one_thread_leaves_the_callers_setting_to_the_others(pool):
    entered, done = Event(), Event()
    coarse = Oracle(lambda X: [entered.set() or done.wait(PATIENCE)], 1, digits=20)
    X, heads = np.array([[mpmath.mpf(1)], [mpmath.mpf(2)]]), [([[0.3]], [1.0])]
    with mpmath.workdps(100):
        alone, call = reference.attention(X, heads), pool.submit(coarse, [[0]])
        entered.wait(PATIENCE)
        meanwhile = reference.attention(X, heads)
        done.set()
        call.result()
    assert meanwhile == alone


def test_an_oracle_can_be_copied_and_pickled():
    oracle = Oracle(third, 1, digits=30)
    for twin in (copy.deepcopy(oracle), pickle.loads(pickle.dumps(oracle))):
        assert (twin([[3]]), twin.queries, oracle.queries) == (1, 1, 0)
