"""Correct attention layers that others wrote, each beside its `AttentionLayer`."""

import tempfile

from attention_claims import AttentionLayer

ROTARY = ("llama", "mistral", "qwen2", "qwen3")
FAMILIES = ("gpt2", "bert", "roberta", "distilbert", "vit", *ROTARY)


def randomised(module):
    """Fresh modules have zero biases, gains of 1 and tiny weights, which would hide faults."""
    for name, parameter in module.named_parameters():
        std = parameter.shape[-1] ** -0.5 if parameter.ndim > 1 else 0.3
        parameter.data.normal_(mean=float(name.endswith("norm.weight")), std=std)
    return module.eval()


def wrapped(inner, forward):
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = inner

        def forward(self, x):
            return forward(x)

    return Wrapper().eval()


def multihead(d, heads):
    import torch

    module = randomised(torch.nn.MultiheadAttention(d, heads, batch_first=True))
    return module, AttentionLayer.from_torch(module)


def sdpa(d, heads):
    from torch.nn.functional import linear, scaled_dot_product_attention

    module, _ = multihead(d, heads)

    def forward(x):
        parts = linear(x, module.in_proj_weight, module.in_proj_bias).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        return module.out_proj(
            scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        )

    return wrapped(module, forward), AttentionLayer.from_torch(module, causal=True)


def tiny_model(family, d, heads, kernel="eager", **entries):
    """A model of two layers, with random weights."""
    import transformers

    sizes = {"hidden_size": d, "num_attention_heads": heads, "num_hidden_layers": 2}
    sizes |= {"vocab_size": 8, "intermediate_size": 8, "bos_token_id": 0, "eos_token_id": 0}
    if family in ROTARY:
        sizes |= {"num_key_value_heads": max(1, heads // 2), "head_dim": d // heads}
    config = transformers.AutoConfig.for_model(family, **sizes | entries)
    kind = (
        transformers.AutoModelForCausalLM if family in ("gpt2", "llama") else transformers.AutoModel
    )
    return randomised(kind.from_config(config, attn_implementation=kernel))


def attention_of(model, index=1):
    """One layer's attention as a module of X alone, with the mask that the model would give it."""
    import torch
    from transformers import masking_utils as masks

    base, config = model.base_model, model.config
    if config.model_type in ("bert", "roberta"):
        layer = base.encoder.layer[index].attention
        return wrapped(layer, lambda x: layer.output.dense(layer.self(x)[0]))
    if config.model_type in ("distilbert", "vit"):
        blocks = base.layers if config.model_type == "vit" else base.transformer.layer
        return wrapped(blocks[index].attention, blocks[index].attention)

    layer = base.h[index].attn if config.model_type == "gpt2" else base.layers[index].self_attn
    slides = getattr(layer, "sliding_window", getattr(config, "sliding_window", None))
    mask = masks.create_sliding_window_causal_mask if slides else masks.create_causal_mask
    if config.model_type == "gpt2":
        return wrapped(layer, lambda x: layer(x, attention_mask=mask(config, x, None, None)))

    def forward(x):
        angles = base.rotary_emb(x, torch.arange(x.shape[1])[None])
        return layer(x, position_embeddings=angles, attention_mask=mask(config, x, None, None))

    return wrapped(torch.nn.ModuleList([layer, base.rotary_emb]), forward)


def saved_and_loaded(family, kernel):
    def build(d, heads):
        model = tiny_model(family, d, heads, kernel)
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            return attention_of(model), AttentionLayer.from_checkpoint(folder, 1)

    return build


LAYERS = {"MultiheadAttention": multihead, "scaled_dot_product_attention": sdpa} | {
    f"{family}, {kernel}": saved_and_loaded(family, kernel)
    for family in ("gpt2", "bert", "vit", "llama", "qwen3")
    for kernel in ("eager", "sdpa")
}
