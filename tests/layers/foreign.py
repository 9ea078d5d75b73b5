"""Correct attention layers that others wrote, each beside its `AttentionLayer`."""

import tempfile

from attention_claims import AttentionLayer


def randomised(module):
    """Fresh modules have zero biases and tiny weights, which would hide faults."""
    for parameter in module.parameters():
        parameter.data.normal_(std=parameter.shape[-1] ** -0.5 if parameter.ndim > 1 else 0.3)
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


def causal_mask(x):
    import torch

    return x.new_full((x.shape[1],) * 2, torch.finfo(x.dtype).min).triu(1)[None, None]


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


def tiny_model(name, d, heads, kernel="eager"):
    """A model of two layers, and the attention of its second."""
    import transformers

    sizes = {
        "hidden_size": d,
        "num_attention_heads": heads,
        "num_hidden_layers": 2,
        "vocab_size": 8,
    }
    if name == "GPT-2":
        config = transformers.GPT2Config(
            **sizes, bos_token_id=0, eos_token_id=0, attn_implementation=kernel
        )
        model = randomised(transformers.GPT2LMHeadModel(config))
        layer = model.transformer.h[1].attn
        return model, wrapped(layer, lambda x: layer(x, attention_mask=causal_mask(x))[0])
    config = transformers.BertConfig(**sizes, intermediate_size=8, attn_implementation=kernel)
    model = randomised(transformers.BertModel(config))
    layer = model.encoder.layer[1].attention
    return model, wrapped(layer, lambda x: layer.output.dense(layer.self(x)[0]))


def saved_and_loaded(name, kernel):
    def build(d, heads):
        model, module = tiny_model(name, d, heads, kernel)
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            return module, AttentionLayer.from_checkpoint(folder, 1)

    return build


def llama(kernel):
    def build(d, heads):
        import torch
        from transformers.models.llama import modeling_llama as theirs

        sizes = {"hidden_size": d, "num_attention_heads": heads, "num_key_value_heads": heads // 2}
        config = theirs.LlamaConfig(**sizes, attn_implementation=kernel)
        layer, rotary = (
            randomised(theirs.LlamaAttention(config, 0)),
            theirs.LlamaRotaryEmbedding(config),
        )

        def forward(x):
            angles = rotary(x, torch.arange(x.shape[1])[None])
            return layer(x, position_embeddings=angles, attention_mask=causal_mask(x))

        weights = {name: getattr(layer, f"{name}_proj").weight for name in "qkvo"}
        expected = AttentionLayer(
            **weights, num_heads=heads, num_kv_heads=heads // 2, causal=True, rope="half"
        )
        return wrapped(torch.nn.ModuleList([layer, rotary]), forward), expected

    return build


LAYERS = {"MultiheadAttention": multihead, "scaled_dot_product_attention": sdpa}
for kernel in ("eager", "sdpa"):
    LAYERS |= {f"{name}, {kernel}": saved_and_loaded(name, kernel) for name in ("GPT-2", "BERT")}
    LAYERS[f"Llama, {kernel}"] = llama(kernel)
