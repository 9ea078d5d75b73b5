"""Reading one attention layer from a safetensors checkpoint. It needs no torch."""

from numbers import Integral

from attention_claims.layers.checkpoints.configs import parse_config
from attention_claims.layers.checkpoints.families import FAMILIES
from attention_claims.layers.checkpoints.files import CheckpointError, Json, Tensors, read_json

__all__ = ["CheckpointError", "read_layer"]


def read_layer(model: str, layer: int) -> Json:
    """The arguments of `AttentionLayer`."""
    entries = read_json(model, "config.json")
    kind = entries.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise CheckpointError(
            f"{model} has the model_type {kind!r}; supported are {', '.join(FAMILIES)}"
        )
    schema, read = FAMILIES[kind]
    config = parse_config(entries, schema)
    if not isinstance(layer, Integral) or not 0 <= layer < config.num_hidden_layers:
        last = config.num_hidden_layers - 1
        raise CheckpointError(f"{model} has layers 0 to {last}, not {layer!r}")
    if config.pruned_heads and config.pruned_heads.get(str(layer)):
        raise CheckpointError(f"config.json has pruned_heads in layer {layer}: not supported")

    tensors = Tensors(model)
    arguments = read(config, layer, tensors)
    tensors.refuse_unread()
    config.check_shapes(arguments["q"].shape, arguments["k"].shape)
    return arguments | {"num_heads": config.num_attention_heads, "causal": config.causal}
