"""Layers that others wrote: torch's, and those of transformers. One test downloads GPT-2."""

import copy
import json
import subprocess
import sys
from importlib import import_module
from itertools import cycle

import numpy as np
import pytest

from attention_claims import AttentionLayer, Oracle, inspect_attention, recover, reference
from attention_claims.harness.checking.distance import head_error, relative_error
from attention_claims.layers.callables import BlackBox
from attention_claims.layers.heads import head_errors, last_token_function, true_heads
from tests.conftest import needs_torch

from . import foreign

pytestmark = [needs_torch, pytest.mark.slow]


@pytest.fixture
def torch():
    module = import_module("torch")
    module.manual_seed(0)
    return module


@pytest.mark.parametrize(
    ("name", "dtype"),
    # The benchmarks try each layer in each type, and longer inputs.
    list(zip(foreign.LAYERS, cycle(["float32", "bfloat16", "float16", "bfloat16", "float64"]))),
)
def test_no_false_alarm(torch, name, dtype):
    module, expected = foreign.LAYERS[name](64, 4)
    result = inspect_attention(module.to(getattr(torch, dtype)), 64, expected, max_length=33)
    assert (result.verdict, dtype in result.coverage) == ("matches", True), str(result)


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_our_oracle_is_the_transformers_module(torch, tmp_path, name):
    model = foreign.tiny_model(name, 32, 4)
    module = foreign.attention_of(model)
    model.save_pretrained(tmp_path)
    layer, rng = AttentionLayer.from_checkpoint(tmp_path, 1), np.random.default_rng(0)
    X, readout = rng.standard_normal((3, 6, 32)), rng.standard_normal(32)
    theirs = BlackBox(module.double())(X)
    assert relative_error(layer(X), theirs) < 1e-12
    oracle = last_token_function(layer, readout)
    for batch in (slice(None), slice(1)):  # different last tokens, and a shared one
        assert relative_error(oracle(X[batch]), theirs[batch, -1] @ readout) < 1e-12


def test_one_head_of_gpt2_is_recovered():
    whole = AttentionLayer.from_checkpoint("openai-community/gpt2", 0)
    parts = {name: getattr(whole, name)[:64] for name in "qkv"}
    layer, readout = (
        AttentionLayer(**parts, o=whole.o[:, :64], num_heads=1),
        np.ones(768),
    )
    oracle, ((W, v),) = Oracle(last_token_function(layer, readout), 768), true_heads(layer, readout)
    head = reference.learn_low_rank_optimal(oracle, max_rank=64, norm_bound=50, rng=0)
    assert (oracle.queries, head_error(head, (W[:, :768], v)) < 1e-10) == (94_976, True)


def test_a_torch_layer_is_recovered_with_its_biases(torch):
    module = foreign.randomised(torch.nn.MultiheadAttention(16, 4, dtype=torch.float64))
    found, layer, readout = recover(module, 16), AttentionLayer.from_torch(module), np.arange(16.0)
    heads = [(W, M @ readout) for W, M in found.heads]
    errors = head_errors(layer, readout, heads, found.query_biases)
    assert max(error for _, error in errors) < 1e-6
    X = np.random.default_rng(1).standard_normal((2, 11, 16))
    assert relative_error(found(X), layer(X)[:, -1]) < 1e-6


def test_the_module_is_left_as_it_was(torch):
    module = foreign.randomised(torch.nn.MultiheadAttention(16, 4, dropout=0.1)).train()
    weights, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    result = inspect_attention(module, 16, AttentionLayer.from_torch(module))
    assert [finding.code for finding in result.findings] == ["nondeterministic"]
    assert module.training
    assert torch.equal(generator, torch.get_rng_state())
    for name, weight in module.state_dict().items():
        assert (weight.dtype, torch.equal(weight, weights[name])) == (torch.float32, True)


def test_a_plain_function_of_tensors_that_returns_a_tuple(torch):
    module = foreign.randomised(torch.nn.MultiheadAttention(16, 4))  # the sequence comes first
    result = inspect_attention(
        lambda x: module(x, x, x), 16, AttentionLayer.from_torch(module), max_length=17
    )
    assert [finding.code for finding in result.findings] == ["batch"]
    with pytest.raises(ValueError, match="embedding dimension of 16, but got 8"):
        inspect_attention(lambda x: module(x, x, x), 8)


@pytest.fixture
def checkpoint(torch, tmp_path):
    foreign.tiny_model("gpt2", 32, 4).save_pretrained(tmp_path / "my model")
    return tmp_path / "my model"


def without(package, *words):
    code = f"import sys; sys.modules[{package!r}] = None; import attention_claims.cli.__main__"
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True
    )


def test_the_recover_command_needs_no_torch(checkpoint, tmp_path):
    files = tmp_path / "heads.npz", tmp_path / "heads.png"
    done = without(
        "torch", "recover", checkpoint, "--layer", 1, "--save", files[0], "--plot", files[1]
    )
    assert (done.returncode, "Found 4 heads" in done.stdout) == (0, True), done.stderr
    truth = true_heads(AttentionLayer.from_checkpoint(checkpoint, 1))
    assert relative_error(np.load(files[0])["W"][2], truth[2][0][:, :32]) < 1e-6
    assert files[1].read_bytes().startswith(b"\x89PNG")


def test_each_bad_checkpoint_gets_one_line(cli, checkpoint, monkeypatch):
    def message(*words):
        done = cli("recover", *words)
        assert (done.status, len(done.output.splitlines())) == (2, 1), done.output
        return done.output

    assert "layers 0 to 1, not 2" in message(checkpoint, "--layer", 2)
    assert ".[checkpoints]" in without("safetensors", "recover", checkpoint).stderr
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "truncated" in message(checkpoint)
    (checkpoint / "config.json").write_text(json.dumps({"model_type": "t5"}))
    assert "supported are gpt2, bert" in message(checkpoint)
    assert "neither a folder nor a model" in message("no/such/model")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "cannot be reached" in message("someone/not-in-the-cache")
