"""Where each family of models keeps an attention layer's weights, and how it uses them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from attention_claims.layers.checkpoints import configs
from attention_claims.layers.checkpoints.files import CheckpointError, Json, Tensors
from attention_claims.layers.rope import llama3_share, plain_frequencies, slowed, yarn_share

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj")


def _linears(tensors: Tensors, places: tuple[str, ...], biased: str = "qkvo") -> Json:
    place = dict(zip("qkvo", places, strict=True))
    weights = {name: tensors[f"{place[name]}.weight"] for name in "qkvo"}
    return weights | {f"{name}_bias": tensors[f"{place[name]}.bias"] for name in biased}


def _gpt2(config: configs.Gpt2, layer: int, tensors: Tensors) -> Json:
    tensors.select(f"h.{layer}.attn")
    q, k, v = np.array_split(tensors["c_attn.weight"].T, 3)  # its Conv1D computes y = x M
    q_bias, k_bias, v_bias = np.array_split(tensors["c_attn.bias"], 3)
    scale = math.sqrt(config.num_attention_heads / len(q)) if config.scale_attn_weights else 1.0
    return {
        **{"q": q, "k": k, "v": v, "o": tensors["c_proj.weight"].T},
        **{"q_bias": q_bias, "k_bias": k_bias, "v_bias": v_bias, "o_bias": tensors["c_proj.bias"]},
        "scale": scale / (layer + 1) if config.scale_attn_by_inverse_layer_idx else scale,
    }


def _bert(config: configs.Bert, layer: int, tensors: Tensors) -> Json:
    tensors.select(f"encoder.layer.{layer}.attention")
    return _linears(tensors, ("self.query", "self.key", "self.value", "output.dense"))


def _distilbert(config: configs.DistilBert, layer: int, tensors: Tensors) -> Json:
    tensors.select(f"transformer.layer.{layer}.attention")
    return _linears(tensors, ("q_lin", "k_lin", "v_lin", "out_lin"))


def _vit(config: configs.Vit, layer: int, tensors: Tensors) -> Json:
    published = ("attention.query", "attention.key", "attention.value", "output.dense")
    places = {
        f"encoder.layer.{layer}.attention": published,
        f"layers.{layer}.attention": PROJECTIONS,
    }
    return _linears(tensors, places[tensors.select(*places)], "qkvo" if config.qkv_bias else "o")


def _llama(config: configs.Rotary, layer: int, tensors: Tensors) -> Json:
    arguments = _rope(config) | {"rope": "half", "num_kv_heads": config.num_key_value_heads}
    if window := config.window(layer):
        # Without the causal mask, `transformers` counts the window's far end in.
        arguments["window"] = window if config.causal else window + 1
    tensors.select(f"layers.{layer}.self_attn")
    return arguments | _linears(tensors, PROJECTIONS, config.biased())


def _qwen3(config: configs.Qwen3, layer: int, tensors: Tensors) -> Json:
    arguments = _llama(config, layer, tensors) | {"norm_eps": config.rms_norm_eps}
    return arguments | {name: tensors[f"{name}.weight"] for name in ("q_norm", "k_norm")}


def _rope(config: configs.Rotary) -> Json:
    key = "rope_parameters" if config.rope_scaling is None else "rope_scaling"
    rope: configs.Rope = getattr(config, key) or configs.Rope()
    kind, base = rope.rope_type or rope.type, rope.rope_theta or config.rope_theta
    if kind == "default":
        return {"rope_base": base}

    def needed(name: str) -> float:
        if getattr(rope, name) is None:
            raise CheckpointError(f"config.json's {key} is of type {kind}, but has no {name}")
        return float(getattr(rope, name))

    size = config.head_size(config.hidden_size)
    if size % 2 or not 0 < size <= 2**14:
        raise CheckpointError(f"config.json gives a head_dim of {size}, which RoPE cannot have")
    plain, factor, scale = plain_frequencies(base, size // 2), needed("factor"), None
    context = (
        config.original_max_position_embeddings
        or rope.original_max_position_embeddings
        or config.max_position_embeddings
    )
    if kind == "linear":
        share = np.ones(len(plain))
    elif kind == "llama3":
        low, high = needed("low_freq_factor"), needed("high_freq_factor")
        if not low < high:
            raise CheckpointError(f"config.json's {key} needs low_freq_factor < high_freq_factor")
        share = llama3_share(plain, context, low, high)
    else:
        slow, fast = rope.beta_slow or 1, rope.beta_fast or 32
        share = yarn_share(base, len(plain), context, slow, fast, rope.truncate)
        scale = _yarn_gain(rope, factor) ** 2 / math.sqrt(size)
    return {"rope_base": base, "rope_frequencies": slowed(plain, factor, share), "scale": scale}


def _yarn_gain(rope: configs.Rope, factor: float) -> float:
    """YaRN multiplies both queries and keys by this."""
    growth = 0.1 * math.log(max(factor, 1))
    if rope.attention_factor:
        return rope.attention_factor
    if rope.mscale and rope.mscale_all_dim:
        return (1 + growth * rope.mscale) / (1 + growth * rope.mscale_all_dim)
    return 1 + growth


FAMILIES: dict[str, tuple[type[configs.Config], Callable[[Any, int, Tensors], Json]]] = {
    "gpt2": (configs.Gpt2, _gpt2),
    "bert": (configs.Bert, _bert),
    "roberta": (configs.Bert, _bert),
    "distilbert": (configs.DistilBert, _distilbert),
    "vit": (configs.Vit, _vit),
    "llama": (configs.Llama, _llama),
    "mistral": (configs.Mistral, _llama),
    "qwen2": (configs.Qwen2, _llama),
    "qwen3": (configs.Qwen3, _qwen3),
}
"""By model_type: the entries of its config, and the reader of its weights."""
