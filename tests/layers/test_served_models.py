"""`recover_layer` on torch, and `recover --served` on tiny models of `transformers`."""

import json
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from attention_claims import AttentionLayer, NotIdentifiable, PrecisionLost, recover_layer
from attention_claims.cli import main
from attention_claims.harness.checking.distance import relative_error
from attention_claims.layers.recovery.served_models import Sublayer, head_errors, real_text
from tests.conftest import needs_torch

from . import foreign

pytestmark = [needs_torch, pytest.mark.slow]

TOLERANCE = 1e-3
"""The default, which the result promises."""
MIXED = ["sliding_attention", "full_attention"]


@pytest.fixture
def torch():
    module = import_module("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def checkpoint(torch, tmp_path):
    def save(family, has_tokenizer=True, edited=None, **entries):
        entries = {"vocab_size": 64, "max_position_embeddings": 48} | entries
        foreign.tiny_model(family, 32, 4, **entries).save_pretrained(tmp_path / "my model")
        config = tmp_path / "my model" / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | (edited or {})))
        if has_tokenizer:
            tokenizers, transformers = import_module("tokenizers"), import_module("transformers")
            letters = {letter: i for i, letter in enumerate(sorted(set(real_text().lower())))}
            model = tokenizers.Tokenizer(tokenizers.models.BPE(letters, []))
            tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=model)
            tokenizer.save_pretrained(tmp_path / "my model")
        return tmp_path / "my model"

    return save


@pytest.fixture
def command(capsys):
    def run(*words):
        capsys.readouterr()
        return main(["recover", *map(str, words)]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_module(torch, dtype):
    module = foreign.randomised(torch.nn.MultiheadAttention(16, 4, dtype=getattr(torch, dtype)))
    found, X = recover_layer(module, 16, head_size=4, max_length=32), torch.randn(3, 20, 16)
    assert relative_error(found(X), AttentionLayer.from_torch(module)(X)) <= TOLERANCE
    assert (found.layer.num_heads, found.layer.causal) == (4, False)


@pytest.mark.parametrize("outputs", [np.s_[:], np.s_[:, -1]], ids=["every token", "last token"])
def test_a_function_of_tensors_with_fresh_weights(torch, outputs):
    norm, attention = torch.nn.LayerNorm(24), torch.nn.MultiheadAttention(24, 3, batch_first=True)

    def fn(x):
        return (x + attention(*[norm(x)] * 3)[0])[outputs]

    told = {"norm": "layer", "norm_eps": norm.eps, "skip": True, "max_length": 32}
    found, x = recover_layer(fn, 24, head_size=8, **told), torch.randn(3, 20, 24)
    skipped, truth = x[outputs].numpy(), fn(x).detach().numpy()
    assert relative_error(found(x) - skipped, truth - skipped) <= TOLERANCE


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_refused(torch, dtype):
    module = torch.nn.MultiheadAttention(16, 4, batch_first=True)

    def autocast(x):
        with torch.autocast("cpu", getattr(torch, dtype)):
            return x + module(*[x.float()] * 3)[0]

    with pytest.raises(PrecisionLost, match="half precision"):
        recover_layer(autocast, 16, head_size=4, skip=True)
    with pytest.raises(PrecisionLost, match=dtype):
        recover_layer(module.to(getattr(torch, dtype)), 16, head_size=4)


def test_the_qk_norm_of_qwen3_is_refused(torch):
    model = foreign.tiny_model("qwen3", 32, 4)
    told = {"head_size": 8, "rope_frequencies": model.rotary_emb.inv_freq}
    with pytest.raises(NotIdentifiable, match="QK-norm"):
        recover_layer(foreign.attention_of(model), 32, **told)


@pytest.mark.parametrize("family", ["gpt2", "llama", "mistral", "qwen2"])
def test_the_command(checkpoint, command, tmp_path, family):
    saved, plot = tmp_path / "layer.npz", tmp_path / "layer.png"
    words = ("--layer", 1, "--served", "--save", saved, "--plot", plot)
    status, out, err = command(checkpoint(family), *words)
    assert (status, "Found 4 heads" in out, "48 tokens of real text" in out) == (0, True, True), err
    rows = np.array([line.split() for line in out.splitlines() if line.startswith(" ")], float)
    assert rows.shape == (4, 3)
    # W shows only through the scores. This GPT-2's gains are near 0, so it scores about 0.02.
    assert rows[:, 1].max() <= TOLERANCE / (0.02 if family == "gpt2" else 1)
    assert rows[:, 2].max() <= TOLERANCE
    assert np.load(saved)["layer.q"].shape == (32, 32)
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("family", "entries", "words", "cause"),
    [
        ("bert", {}, (), "--served supports"),
        ("qwen3", {}, (), "--served supports"),
        ("mistral", {"sliding_window": 8}, (), "window of 8"),
        ("llama", {"has_tokenizer": False}, (), "tokenizer"),
        ("gpt2", {"has_tokenizer": False}, (), "tokenizer"),
        ("llama", {}, ("--layer", 2), "layers 0 to 1"),
        ("llama", {}, ("--max-queries", 100), "budget of 100"),
    ],
)
def test_the_command_refuses(checkpoint, command, tmp_path, family, entries, words, cause):
    saved = tmp_path / "layer.npz"
    status, _, err = command(checkpoint(family, **entries), "--served", "--save", saved, *words)
    assert (status, cause in err, saved.exists()) == (2, True, False), err


@pytest.mark.parametrize(
    ("family", "edited", "causal"),
    [
        ("llama", {"is_causal": False}, False),
        ("gpt2", {"is_causal": False}, False),
        ("gpt2", {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True}, True),
        (
            "mistral",
            {"sliding_window": 8, "layer_types": MIXED},
            True,
        ),
    ],
    ids=str,
)
def test_the_command_follows_the_config(checkpoint, command, tmp_path, family, edited, causal):
    folder, saved = checkpoint(family, edited=edited), tmp_path / "layer.npz"
    status, _, err = command(folder, "--layer", 1, "--served", "--save", saved)
    assert status == 0, err
    assert np.load(saved)["layer.causal"] == causal


@pytest.mark.parametrize(
    ("method", "how", "change"),
    [
        ("attend", "run by itself", lambda Y: 1.01 * Y),
        ("true_layer", "read from its files", lambda layer: replace(layer, scale=1.0)),
    ],
)
def test_a_sublayer_unlike_the_models_is_refused(
    checkpoint, command, monkeypatch, method, how, change
):
    own = getattr(Sublayer, method)
    monkeypatch.setattr(Sublayer, method, lambda *given: change(own(*given)))
    status, _, err = command(checkpoint("llama"), "--served")
    assert (status, how in err, "own forward pass" in err) == (2, True, True), err


def test_the_command_says_what_it_needs(checkpoint, command, monkeypatch):
    folder = checkpoint("llama")
    assert "--served" in command(folder)[2]
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "needs transformers" in command(folder, "--served")[2]


def test_head_errors_show_a_wrong_head(checkpoint):
    layer = AttentionLayer.from_checkpoint(checkpoint("qwen2"))
    first = np.arange(32) < 8
    wrong = replace(layer, q=layer.q * (1 + 0.1 * first)[:, None], o=layer.o * (1 + 0.2 * first))
    (_, in_scores, in_values), *others = head_errors(layer, wrong)
    assert (in_scores, in_values) == pytest.approx((0.1, 0.2), rel=0.2)
    assert others == [(1, 0, 0), (2, 0, 0), (3, 0, 0)]
    assert min(error for _, error, _ in head_errors(layer, replace(layer, rope_base=9e3))) > 0.01
