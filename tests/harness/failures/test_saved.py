"""Failing instances as files."""

import json
import re

import numpy as np
import pytest

from attention_claims import load_instance, reference
from attention_claims.harness.failures.saved import SavedInstance, save_instance
from attention_claims.harness.instances.cases import orthogonal_heads
from attention_claims.harness.instances.direct import (
    attention_call,
    clipped_logit_call,
    sensing_call,
)
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.truth.noise import Noise


def orthogonal(draw):
    model, bases = orthogonal_heads(draw, 3, [1, 2], 40)
    return draw.instance("learn_orthogonal_heads", model, digits=40, bases=bases)


INSTANCES = {
    "attention": lambda draw: attention_call(draw.normal(3, 2), draw.heads(2, 2), "", 50),
    "clipped_logit": lambda draw: clipped_logit_call(0.4, ""),
    "program": lambda draw: sensing_call(draw, draw.matrix(3), 12),
    "noise": lambda draw: draw.instance(
        "learn_single_head", draw.head(2), noise=Noise("random", 1e-9)
    ),
    "bases": orthogonal,
    "heads": lambda draw: draw.instance(
        "learn_multi_head", draw.heads(2, 2), digits=2000, max_heads=2
    ),
    "transformer": lambda draw: draw.instance(
        "learn_transformer", draw.transformer(2, 1, 2), max_units=2
    ),
}


@pytest.mark.parametrize("kind", INSTANCES)
def test_a_loaded_instance_behaves_exactly_as_the_saved_one(tmp_path, kind):
    instance = INSTANCES[kind](Draw(kind))
    save_instance(tmp_path / "i.json", instance, {"error": 1e-9})
    original, loaded = SavedInstance(instance, {}), load_instance(tmp_path / "i.json")
    fn = getattr(reference, instance.function)
    assert loaded.errors(loaded.call(fn)) == original.errors(original.call(fn))
    assert loaded.required == {"error": 1e-9}


def test_the_smallest_failing_instance_is_saved(audit):
    source = """
        from attention_claims import reference
        def learn_single_head(oracle):
            W, v = reference.learn_single_head(oracle)
            return W.T, v
    """
    done = audit("--claims-id=exact-recovery", "-x", "--claims-save=my failures", source=source)
    saved = load_instance(re.search(r"load_instance\('(.*)'\)", done.output)[1])
    ((W, v),) = saved.truth
    assert W.shape == (2, 2)
    assert saved.errors((W.T, v))["relative error"] > saved.required["relative error"]
    assert np.allclose(reference.learn_single_head(saved.oracle())[0], W)


@pytest.mark.parametrize("content", [{"format": 1}, {"format": 9}, []])
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "i.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"i\.json"):
        load_instance(tmp_path / "i.json")
