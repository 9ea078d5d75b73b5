"""One call of a Python implementation, in a process of its own."""

from dataclasses import replace

import numpy as np
import pytest

from attention_claims.authoring import Attention
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.running.loading import next_seed
from attention_claims.harness.running.program import Program

LEARNER = "learn_single_head"
INSTANCE = Draw().instance(LEARNER, Draw().head(2))


@pytest.fixture
def program(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text(f"def {LEARNER}(oracle, rng): return oracle([[1, 0]]), rng.random()")
    program = Program.for_python(str(source), [LEARNER], timeout=60)
    yield program
    program.stop()


def test_rng_depends_on_the_seed_alone_whether_or_not_the_worker_expected_it(program):
    for seed in (7, next_seed(7), next_seed(7), 7, 8):
        _, drawn = program.call(replace(INSTANCE, seed=seed), None)
        assert drawn == np.random.default_rng(seed).random()


@pytest.mark.parametrize("method", ["function", "answer"])
@pytest.mark.parametrize("fault", [OSError, EOFError])
def test_a_fault_of_the_model_is_not_blamed_on_the_learner(program, monkeypatch, method, fault):
    def fail(*arguments):
        raise fault("the model's own")

    with monkeypatch.context() as patch:
        patch.setattr(Attention, method, fail)
        with pytest.raises(fault, match="the model's own"):
            program.call(INSTANCE, None)
    assert program.call(INSTANCE, None)[0] == INSTANCE.model.v[0, 0]
