"""Reading one attention layer from a safetensors checkpoint. It needs no torch."""

import json
import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from attention_claims.contract import Array

Json = dict[str, Any]
Tensor = Callable[[str], Array]


class CheckpointError(ValueError):
    """A checkpoint cannot be used. The message is one line, and names the cause."""


def read_layer(model: str, layer: int) -> Json:
    """The arguments of `AttentionLayer`."""
    safetensors, config = _extra("safetensors"), _config(_file(model, "config.json"))
    kind = config.get("model_type")
    if not isinstance(kind, str) or kind not in _LAYOUTS:
        raise CheckpointError(f"{model} is of type {kind!r}; supported are {', '.join(_LAYOUTS)}")
    count_key, arguments = _LAYOUTS[kind]
    try:
        if not 0 <= layer < config[count_key]:
            raise CheckpointError(f"{model} has layers 0 to {config[count_key] - 1}, not {layer}")
        path = _file(model, "model.safetensors")
        with safetensors.safe_open(path, framework="numpy") as weights:
            return arguments(config, layer, lambda name: _tensor(weights, name, path))
    except (KeyError, TypeError) as error:
        raise CheckpointError(f"{model}'s config.json lacks a usable entry: {error}") from None
    except (safetensors.SafetensorError, OSError) as error:
        raise CheckpointError(f"{path} is truncated or damaged: {error}") from None


def _gpt2(config: Json, layer: int, tensor: Tensor) -> Json:
    def part(name: str) -> Array:
        return tensor(f"h.{layer}.attn.{name}").T  # its Conv1D computes y = x M

    q, k, v = np.array_split(part("c_attn.weight"), 3)
    q_bias, k_bias, v_bias = np.array_split(part("c_attn.bias"), 3)
    heads = config["n_head"]
    scale = math.sqrt(heads / len(q)) if config.get("scale_attn_weights", True) else 1.0
    if config.get("scale_attn_by_inverse_layer_idx"):
        scale /= layer + 1
    return {
        **{"q": q, "k": k, "v": v, "o": part("c_proj.weight")},
        **{"q_bias": q_bias, "k_bias": k_bias, "v_bias": v_bias, "o_bias": part("c_proj.bias")},
        **{"num_heads": heads, "causal": True, "scale": scale},
    }


def _bert(config: Json, layer: int, tensor: Tensor) -> Json:
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise CheckpointError("relative position embeddings are not supported")
    arguments = {
        "num_heads": config["num_attention_heads"],
        "causal": bool(config.get("is_decoder")),
    }
    places = {"q": "self.query", "k": "self.key", "v": "self.value", "o": "output.dense"}
    for name, place in places.items():
        arguments[name] = tensor(f"encoder.layer.{layer}.attention.{place}.weight")
        arguments[f"{name}_bias"] = tensor(f"encoder.layer.{layer}.attention.{place}.bias")
    return arguments


_LAYOUTS = {
    "gpt2": ("n_layer", _gpt2),
    "bert": ("num_hidden_layers", _bert),
    "roberta": ("num_hidden_layers", _bert),
}


def _tensor(weights: Any, name: str, path: Path) -> Array:
    """A task's head puts a prefix before each name, such as "transformer." or "bert."."""
    keys = weights.keys()
    found = [key for key in keys if f".{key}".endswith(f".{name}")]
    if len(found) != 1:
        raise CheckpointError(f"{path} has {len(found)} tensors named {name}, where one is needed")
    if (dtype := weights.get_slice(found[0]).get_dtype()) not in ("F16", "F32", "F64"):
        raise CheckpointError(f"{name} is stored as {dtype}; supported are F16, F32 and F64")
    return np.asarray(weights.get_tensor(found[0]))


def _config(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, OSError) as error:
        raise CheckpointError(f"{path} is not a readable JSON object: {error}") from None


def _file(model: str, name: str) -> Path:
    folder = Path(model).expanduser()
    if folder.exists() or folder.is_absolute() or model.startswith("."):
        if not (folder / name).is_file():
            raise CheckpointError(f"{model} is not a folder with a {name} in it")
        return folder / name
    hub = _extra("huggingface_hub")
    try:
        return Path(hub.hf_hub_download(model, name))
    except hub.errors.LocalEntryNotFoundError:
        problem = "Hugging Face cannot be reached or does not serve it, and it is not in the cache"
    except hub.errors.EntryNotFoundError:
        problem = f"it has no {name}"
    except (hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError):
        problem = "it is neither a folder nor a model on Hugging Face that you may read"
    except Exception as error:  # the client's network errors have no common base
        problem = f"the download failed: {str(error).partition(chr(10))[0]}"
    raise CheckpointError(f"cannot load {model}: {problem}")


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise CheckpointError(
            f'checkpoints need {name}: run `pip install ".[checkpoints]"` in the checkout'
        ) from None
