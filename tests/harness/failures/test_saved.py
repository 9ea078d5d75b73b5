"""Failing instances as files."""

import json
import re
import sys

import numpy as np
import pytest

from attention_claims import load_instance, reference
from attention_claims.authoring import Channel, Function, Model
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


class Window(Model):
    v: np.ndarray
    places: np.ndarray
    shape: tuple
    name: str

    def answer(self, X):
        return (X @ self.v)[:, self.places].sum(axis=1) * np.ones(self.shape).size * len(self.name)


class Stateful(Channel):
    def transmit(self, y, rng):
        return y + np.random.default_rng().random()


class Ordinary(Channel):
    def __init__(self, shift=0):
        self.shift = shift

    def transmit(self, y, rng):
        return y + self.shift


OWN = Function("learn_own", ("word", "sizes"), "parameters", lambda k: 9)


def own_instance(noise=None):
    model = Window(np.ones(2), np.array([0, -1]), (2, 3), "1e3")
    return Draw().instance(OWN, model, noise=noise, word="nan", sizes=(1, 2))


def test_words_and_whole_numbers_of_a_users_keep_their_types(tmp_path):
    save_instance(tmp_path / "i.json", own_instance(), {})
    loaded = load_instance(tmp_path / "i.json")
    assert loaded.arguments == {"d": 2, "word": "nan", "sizes": (1, 2)}
    assert loaded.oracle()(np.eye(2)) == 2 * 6 * 3


@pytest.mark.parametrize("noise", [Stateful(), Ordinary(1)])
def test_an_oracle_that_would_not_replay_is_not_saved(tmp_path, noise):
    with pytest.raises(ValueError, match="cannot be replayed"):
        save_instance(tmp_path / "i.json", own_instance(noise), {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("test_saved.Window", "beside.Window", "needs the class beside.Window"),
        ("(2, 3)", "__import__('beside')", "is not a saved instance"),
        ("(2, 3)", "(2, 4)", "has changed since"),
    ],
)
def test_loading_imports_nothing_and_trusts_nothing(tmp_path, monkeypatch, old, new, message):
    (tmp_path / "beside.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    save_instance(path := tmp_path / "i.json", own_instance(), {})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_instance(path)
    assert "beside" not in sys.modules
