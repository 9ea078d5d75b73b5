"""What we read from a checkpoint is what `transformers` computes from it. One test downloads."""

import json

import numpy as np
import pytest

from attention_claims import AttentionLayer
from attention_claims.harness.checking.distance import relative_error
from tests.conftest import needs_torch

from . import foreign

pytestmark = [needs_torch, pytest.mark.slow]

FLOAT32_STEPS = 1e-5
"""In a float64 model, `transformers` still works RoPE's angles and some softmaxes in float32."""

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
SLIDING = {"use_sliding_window": True, "sliding_window": 5, "layer_types": None}


def gap_to_transformers(model, index):
    """The whole model runs, so that its own code makes the mask and the positions."""
    import torch
    import transformers

    theirs = transformers.AutoModel.from_pretrained(
        model, dtype=torch.float64, attn_implementation="eager"
    )
    seen, names = {}, ("attn", "attention", "self_attn")
    module = [m for name, m in theirs.named_modules() if name.split(".")[-1] in names][index]
    last = module.output.dense if hasattr(module, "output") else module
    module.register_forward_pre_hook(
        lambda _, args, named: seen.update(X=args[0] if args else named["hidden_states"]),
        with_kwargs=True,
    )
    last.register_forward_hook(lambda _, args, Y: seen.update(Y=Y[0] if type(Y) is tuple else Y))
    torch.manual_seed(0)
    with torch.no_grad():
        if theirs.config.model_type == "vit":
            theirs(torch.randn(2, 3, 224, 224, dtype=torch.float64))
        else:
            theirs(torch.randint(2, 8, (2, 24)))
    return relative_error(
        AttentionLayer.from_checkpoint(model, index)(seen["X"]), seen["Y"].numpy()
    )


@pytest.mark.parametrize("family", foreign.FAMILIES)
def test_each_family_in_bfloat16_shards(tmp_path, family):
    foreign.tiny_model(family, 32, 4).bfloat16().save_pretrained(tmp_path, max_shard_size="6KB")
    assert not (tmp_path / "model.safetensors").exists()
    assert gap_to_transformers(tmp_path, 1) < FLOAT32_STEPS


@pytest.mark.parametrize(
    ("family", "built", "edited"),
    [
        ("gpt2", {}, {"num_attention_heads": 2}),
        ("gpt2", {}, {"is_causal": False}),
        ("gpt2", {}, {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True}),
        ("gpt2", {"add_cross_attention": True}, {"reorder_and_upcast_attn": False}),
        ("bert", {}, {"is_decoder": True}),
        ("bert", {}, {"is_decoder": True, "is_causal": False}),
        ("bert", {}, {"pooler_num_attention_heads": 12, "pooler_size_per_head": 128}),
        ("distilbert", {}, {"num_attention_heads": 2}),
        ("vit", {"qkv_bias": False, "head_dim": 4}, {}),
        ("llama", {"attention_bias": True, "head_dim": 16}, {"is_causal": False}),
        ("llama", {}, {"rope_parameters": None, "rope_theta": 500}),
        ("llama", {}, {"rope_theta": 500}),
        ("llama", {}, {"rope_theta": 500, "rope_scaling": {"type": "linear", "factor": 2.0}}),
        ("llama", {}, {"rope_scaling": LLAMA3}),
        ("llama", {}, {"rope_parameters": LLAMA3, "rope_scaling": {}}),
        ("llama", {}, {"rope_parameters": LLAMA3, "rope_scaling": {"type": "default"}}),
        ("qwen2", {}, {"rope_parameters": {"rope_theta": 50}, "rope_scaling": {"type": "default"}}),
        ("llama", {}, {"rope_scaling": LLAMA3, "original_max_position_embeddings": 200}),
        ("qwen2", {}, {"rope_parameters": YARN}),
        ("qwen2", {}, {"rope_scaling": YARN | {"truncate": False, "beta_fast": 4.0}}),
        ("qwen2", {}, {"rope_scaling": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}}),
        ("qwen3", {}, {"rope_scaling": YARN | {"attention_factor": 1.5}, "rms_norm_eps": 0.1}),
        ("mistral", {}, {"sliding_window": 5}),
        ("mistral", {}, {"sliding_window": 5, "is_causal": False}),
        (
            "mistral",
            {},
            {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]},
        ),
        ("qwen2", {}, SLIDING | {"max_window_layers": 1}),
        ("qwen2", {}, SLIDING | {"max_window_layers": 2}),
        ("qwen2", {}, SLIDING | {"max_window_layers": 0, "use_sliding_window": False}),
        ("qwen3", {"attention_bias": True}, SLIDING | {"layer_types": ["sliding_attention"] * 2}),
    ],
    ids=str,
)
def test_entries_of_the_config(tmp_path, family, built, edited):
    foreign.tiny_model(family, 32, 4, **built).save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | edited))
    assert gap_to_transformers(tmp_path, 1) < FLOAT32_STEPS


def test_a_vit_under_the_names_of_its_module(tmp_path):
    foreign.tiny_model("vit", 32, 4).save_pretrained(tmp_path, save_original_format=False)
    assert gap_to_transformers(tmp_path, 1) < FLOAT32_STEPS


def test_smollm2():
    assert gap_to_transformers("HuggingFaceTB/SmolLM2-135M-Instruct", 7) < FLOAT32_STEPS


def test_the_quantizable_multihead_attention():
    import torch
    from torch.ao.nn.quantizable import MultiheadAttention

    module = foreign.randomised(MultiheadAttention(16, 4, dtype=torch.float64))
    x = torch.randn(5, 2, 16, dtype=torch.float64)
    theirs = module(x, x, x)[0].detach().numpy().swapaxes(0, 1)
    # Both are float64, so only rounding parts them.
    np.testing.assert_allclose(AttentionLayer.from_torch(module)(x.transpose(0, 1)), theirs, 1e-9)
    module.gate = torch.nn.Linear(16, 16)
    with pytest.raises(ValueError, match="has weights in gate"):
        AttentionLayer.from_torch(module)
