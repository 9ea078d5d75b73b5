"""Reading the weights of a live `torch.nn.MultiheadAttention`."""

from typing import Any

from attention_claims.layers.callables import is_module, is_tensor

SEPARATE = ("linear_Q", "linear_K", "linear_V")
"""The quantizable subclass projects with these, and leaves its in_proj_weight unused."""


def read_module(module: Any) -> dict[str, Any]:
    """The arguments of `AttentionLayer`."""
    if not (is_module(module) and hasattr(module, "in_proj_weight")):
        raise TypeError(f"expected a torch.nn.MultiheadAttention, not {type(module).__name__}")
    if module.in_proj_weight is None or module.bias_k is not None or module.add_zero_attn:
        raise ValueError("kdim, vdim, add_bias_kv and add_zero_attn are not supported")
    for name, child in module.named_children():
        if name not in ("out_proj", "parametrizations", *SEPARATE) and list(child.parameters()):
            raise ValueError(f"{type(module).__name__} has weights in {name}: not supported")

    if hasattr(module, SEPARATE[0]):
        linears = [getattr(module, name) for name in SEPARATE]
        weights, biases = [one.weight for one in linears], [one.bias for one in linears]
    else:
        weights = module.in_proj_weight.chunk(3)
        biases = [None] * 3 if module.in_proj_bias is None else module.in_proj_bias.chunk(3)
    weights, biases = [*weights, module.out_proj.weight], [*biases, module.out_proj.bias]
    if not all(map(is_tensor, weights)):
        raise ValueError("a quantized MultiheadAttention is not supported: give the float one")
    arguments = dict(zip("qkvo", weights, strict=True))
    arguments |= zip(("q_bias", "k_bias", "v_bias", "o_bias"), biases, strict=True)
    return arguments | {"num_heads": module.num_heads}
