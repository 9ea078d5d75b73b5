"""Checkpoints that cannot be read faithfully are refused by name. These tests need no torch."""

import json

import numpy as np
import pytest

from attention_claims import AttentionLayer
from attention_claims.cli import main

save_file = pytest.importorskip("safetensors.numpy").save_file

LLAMA = {"model_type": "llama", "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
GPT2 = {"model_type": "gpt2", "n_embd": 8, "n_head": 2, "n_layer": 2}
WEIGHTS = {f"model.layers.0.self_attn.{name}_proj.weight": np.eye(8) for name in "qkvo"}
WEIGHTS |= {"h.0.attn.c_attn.weight": np.ones((8, 24)), "h.0.attn.c_attn.bias": np.ones(24)}
WEIGHTS |= {"h.0.attn.c_proj.weight": np.eye(8), "h.0.attn.c_proj.bias": np.ones(8)}


def saved(folder, config, weights=WEIGHTS):
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (GPT2 | {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        (GPT2 | {"n_head": "2"}, "n_head"),
        (GPT2 | {"n_head": True}, "n_head"),
        (GPT2 | {"n_head": 3}, "n_head = 3"),
        (GPT2 | {"scale_attn_weights": "false"}, "scale_attn_weights"),
        (GPT2 | {"is_causal": 0}, "is_causal"),
        (LLAMA | {"model_type": "bert", "is_causal": True}, "is_causal"),
        (LLAMA | {"model_type": "vit", "is_causal": True}, "is_causal"),
        (LLAMA | {"model_type": "bert", "position_embedding_type": "alibi"}, "position_embedding"),
        (LLAMA | {"rope_scaling": {"type": "dynamic", "factor": 2}}, "rope_scaling"),
        (LLAMA | {"rope_parameters": {"rope_type": "llama3", "factor": 8}}, "low_freq_factor"),
        (LLAMA | {"rope_parameters": {"mrope_section": [1, 1]}}, "mrope_section"),
        (LLAMA | {"rope_theta": float("nan")}, "rope_theta"),
        (LLAMA | {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        (LLAMA | {"rope_interleaved": True}, "rope_interleaved"),
        (LLAMA | {"sliding_window": 4}, "sliding_window"),
        (LLAMA | {"attn_logit_softcapping": 50}, "attn_logit_softcapping"),
        (LLAMA | {"quantization_config": {"bits": 4}}, "quantization_config"),
        (LLAMA | {"num_key_value_heads": 1}, "num_key_value_heads = 1"),
        (LLAMA | {"attention_bias": True}, "q_proj.bias"),
        (LLAMA | {"model_type": "mistral", "layer_types": ["chunked"] * 2}, "layer_types"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_entry_is_refused_by_its_name(tmp_path, config, named):
    with pytest.raises(ValueError, match=named):
        AttentionLayer.from_checkpoint(saved(tmp_path, config))


def test_entries_that_change_nothing_are_accepted(tmp_path):
    idle = {"rope_interleaved": False, "attention_dropout": 0.1, "pruned_heads": {"1": [0]}}
    idle |= {"pooler_num_attention_heads": 12, "tie_lm_head": True}
    layer = AttentionLayer.from_checkpoint(saved(tmp_path, LLAMA | idle | {"rope_theta": 100}))
    assert (layer.causal, layer.frequencies.tolist()) == (True, [1, 0.1])


def test_a_tensor_that_the_config_does_not_account_for(tmp_path):
    saved(tmp_path, LLAMA, WEIGHTS | {"model.layers.0.self_attn.q_norm.weight": np.ones(4)})
    with pytest.raises(ValueError, match=r"q_norm\.weight"):
        AttentionLayer.from_checkpoint(tmp_path)


def test_only_the_layers_own_shard_is_needed(tmp_path):
    (saved(tmp_path, LLAMA) / "model.safetensors").rename(tmp_path / "first")
    index, shards = tmp_path / "model.safetensors.index.json", dict.fromkeys(WEIGHTS, "first")
    shards["model.layers.1.self_attn.q_proj.weight"] = "absent"
    index.write_text(json.dumps({"weight_map": shards}))
    assert AttentionLayer.from_checkpoint(tmp_path).d == 8
    with pytest.raises(ValueError, match="absent"):
        AttentionLayer.from_checkpoint(tmp_path, 1)
    index.write_text(json.dumps({"weight_map": dict.fromkeys(WEIGHTS, "../first")}))
    with pytest.raises(ValueError, match="a file beside it"):
        AttentionLayer.from_checkpoint(tmp_path)


def test_recover_refuses_rope_by_name(tmp_path, capsys):
    assert main(["recover", str(saved(tmp_path, LLAMA))]) == 2
    assert "RoPE" in capsys.readouterr().err
