"""A retry forgives bad luck and never a wrong answer; and correct code raises no alarm."""

import numpy as np
import pytest

from attention_claims.harness.checking import rates
from tests.conftest import CHECKOUT
from tests.faults.sometimes import FEW_CHECKS


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "claims"),
    [
        ("wrong", 16),
        ("wrong_and_precise", 16),
        ("silent", 13),
        ("refusing", 13),
    ],
)
def test_one_bad_call_in_four_is_violated_for_every_function(audit, fault, claims):
    done = audit(f"tests.faults.sometimes:{fault}", *FEW_CHECKS, "--tb=no")
    assert [v for v in done.verdicts.values() if v != "not-implemented"] == ["violated"] * claims


def test_a_result_that_misfits_its_own_answers_is_not_retried(audit):
    source = """
        from attention_claims import reference
        calls = []
        def learn_single_head(oracle):
            calls.append(1)
            W, v = reference.learn_single_head(oracle)
            return (W.T if len(calls) == 1 else W), v
    """
    done = audit("--claims-id=exact-recovery", "-k", "typical", source=source)
    assert (done.status, "no bad luck: rounding may hide" in done.output) == (1, True)


def test_a_refusal_is_retried_only_where_the_procedure_needs_luck(audit):
    source = """
        from attention_claims import NotConverged, reference
        def refusing_first(learn, calls):
            def wrapped(oracle, **given):
                calls.append(1)
                if len(calls) == 1:
                    raise NotConverged("no luck")
                return learn(oracle, **given)
            return wrapped
        learn_single_head = refusing_first(reference.learn_single_head, [])
        learn_from_labels = refusing_first(reference.learn_from_labels, [])
    """
    done = audit("-k", "typical", "--tb=no", source=source)
    assert (done.verdicts["exact-recovery"], done.verdicts["label-recovery"]) == (
        "holds",
        "violated",
    )


@pytest.mark.parametrize(("true_rate", "least", "most"), [(0.05, 0, 0), (0.25, 1985, 2000)])
def test_the_sequential_test_has_its_error_rates(true_rate, least, most):
    rng, failed = np.random.default_rng(0), 0
    for _ in range(2000):
        test = rates.SequentialTest(0.05, miss=2e-3)
        while not test.is_decided:
            test.add(failed=rng.random() < true_rate)
        failed += test.is_unreliable
    assert least <= failed <= most


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gaussian", "float32"])
def test_the_papers_own_procedures_pass(audit, name):
    done = audit(f"tests.correct:{name}")
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 7)


@pytest.mark.parametrize("pool", ["threaded", "forked"])
def test_a_learner_may_query_from_a_pool(audit, pool):
    done = audit(
        f"tests.correct:{pool}", "-k", "typical", "--claims-set=d=17", "--claims-id=exact-recovery"
    )
    assert (done.status, done.verdicts["exact-recovery"]) == (0, "holds")


FLOAT32 = """
from tests.correct import float32 as own
attention, learn_single_head, learn_noisy = own.attention, own.learn_single_head, own.learn_noisy
"""


@pytest.mark.slow
def test_undeclared_float32_is_said_once(audit):
    done = audit("--claims-profile=quick", "-q", "-k", "not large", source=FLOAT32)
    assert (done.status, done.output.count("FLOAT32 = True"), done.output.count("reproduce")) == (
        1,
        1,
        1,
    )


@pytest.mark.slow
def test_float32_is_held_to_its_own_bounds_or_to_none(audit):
    source = f"{FLOAT32}FLOAT32 = True\nlearn_multi_head = learn_transformer = len\n"
    wrong = "def attention(X, heads): return 1.001 * own.attention(X, heads)\n"
    done = audit("--claims-profile=quick", "--tb=no", source=source + wrong)
    expected = {
        "two-token-identity": "violated",
        "exact-recovery": "holds",
        "noisy-recovery": "holds",
        "multi-head-recovery": "not-applicable",
        "transformer-recovery": "not-applicable",
    }
    assert {key: done.verdicts[key] for key in expected} == expected
    assert "float32" in done.claim("multi-head-recovery")["reason"]
