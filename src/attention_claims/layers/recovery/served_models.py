"""A trained model's sublayer as `transformers` runs it, and the truth to hold a recovery to."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from typing import Any

import numpy as np

from attention_claims.contract import Array, NotIdentifiable
from attention_claims.harness.checking.distance import assignment, relative_error
from attention_claims.layers.callables import to_numpy
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery.served import LENGTHS, WIDTHS, ServedLayer, recover_layer
from attention_claims.layers.recovery.served_method import MAX_HEADS

FAMILIES = ("gpt2", "llama", "mistral", "qwen2")
TEXT_TOKENS = 512
DISTANCES = (0, 1, 100)
"""With RoPE a head has a W for each distance. These are compared."""


def real_text() -> str:
    """The start of a public-domain book. The file's first paragraph is its credit."""
    text = files(__package__).joinpath("served_text.txt").read_text(encoding="utf-8")
    return "\n\n".join(" ".join(part.split()) for part in text.split("\n\n")[1:])


def require_within_limits(layer: AttentionLayer) -> None:
    """Before a large model is loaded, not after."""
    if layer.d > WIDTHS[1] or layer.num_heads > MAX_HEADS:
        raise ValueError(
            f"the layer has d = {layer.d:,} and {layer.num_heads} heads; --served takes up to "
            f"d = {WIDTHS[1]:,} and {MAX_HEADS} heads"
        )


class TrainedModel:
    """A language model in float32, by its Hugging Face name or from a folder."""

    def __init__(self, name: str) -> None:
        try:
            self.torch, transformers = import_module("torch"), import_module("transformers")
        except ImportError as error:
            raise ValueError(
                f'--served needs {error.name}: run `pip install ".[served]"` in the checkout'
            ) from None
        transformers.utils.logging.disable_progress_bar()
        self.name, self.config = name, transformers.AutoConfig.from_pretrained(name)
        if self.config.model_type not in FAMILIES:
            raise ValueError(
                f"{name} is of type {self.config.model_type!r}; --served supports those with a "
                f"norm before the attention and none inside it: {', '.join(FAMILIES)}"
            )
        self.module = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=self.torch.float32, attn_implementation="sdpa"
        ).eval()
        self.module.requires_grad_(False)
        try:
            tokens = transformers.AutoTokenizer.from_pretrained(name)(real_text(), verbose=False)
        except (OSError, ValueError, TypeError) as error:
            raise ValueError(f"{name} has no usable tokenizer, which the text needs") from error
        if len(set(tokens.input_ids)) < 8 or max(tokens.input_ids) >= self.config.vocab_size:
            raise ValueError(f"{name} has no usable tokenizer, which the text needs")
        self.text = self.torch.tensor(tokens.input_ids)
        self.length = min(TEXT_TOKENS, len(self.text), self.config.max_position_embeddings)

    @cached_property
    def hidden_states(self) -> Any:
        """Each layer's input on the start of the text."""
        body = self.module.base_model
        return body(self.text[None, : self.length], output_hidden_states=True).hidden_states

    def sublayer(self, index: int) -> "Sublayer":
        body, weights = self.module.base_model, AttentionLayer.from_checkpoint(self.name, index)
        if self.config.model_type == "gpt2":
            block = body.h[index]
            return Sublayer(self, index, weights, block.ln_1, block.attn, "layer", block.ln_1.eps)
        if weights.window and weights.window < self.length:
            raise ValueError(f"layer {index} has a window of {weights.window}: not supported")
        block, eps = body.layers[index], self.config.rms_norm_eps
        return Sublayer(self, index, weights, block.input_layernorm, block.self_attn, "rms", eps)


@dataclass(frozen=True)
class Sublayer:
    """x ↦ x + attention(norm(x)), through the model's own modules."""

    model: TrainedModel
    index: int
    weights: AttentionLayer
    norm: Any
    attention: Any
    norm_kind: Any
    norm_eps: float

    def attend(self, x: Any) -> Any:
        """Without the skip connection. Given no mask, the SDPA kernel applies the causal one."""
        if not self.weights.rope:
            return self.attention(self.norm(x))[0]
        positions = self.model.torch.arange(x.shape[1])[None]
        angles = self.model.module.base_model.rotary_emb(x, positions)
        return self.attention(self.norm(x), position_embeddings=angles, attention_mask=None)[0]

    def __call__(self, X: Array) -> Any:
        x = self.model.torch.from_numpy(X).float()
        return x + self.attend(x)

    def recover(self, **options: Any) -> ServedLayer:
        """The learner gets this function, and only what the config file says of it."""
        return recover_layer(
            self.__call__,
            self.weights.d,
            head_size=self.weights.head_size,
            norm=self.norm_kind,
            norm_eps=self.norm_eps,
            skip=True,
            rope_frequencies=self.weights.frequencies,
            max_length=max(self.model.length, LENGTHS[0]),
            **options,
        )

    def error_on_text(self, found: ServedLayer) -> float:
        """Of the attention's output, without the skip connection, which would dwarf it."""
        x = self.model.hidden_states[self.index]
        return float(relative_error(found(x) - to_numpy(x), to_numpy(self.attend(x))))

    def true_layer(self) -> AttentionLayer:
        """On normalised tokens: the norm's gain and shift are folded into the weights."""
        gain, shift = to_numpy(self.norm.weight), getattr(self.norm, "bias", None)
        shift = np.zeros_like(gain) if shift is None else to_numpy(shift)
        folded = {}
        for name in "qkv":
            M, bias = getattr(self.weights, name), getattr(self.weights, f"{name}_bias")
            mean = (M * gain).mean(axis=1, keepdims=True) if self.norm_kind == "layer" else 0
            folded[name] = M * gain - mean
            folded[f"{name}_bias"] = M @ shift + (0 if bias is None else bias)
        return replace(self.weights, **folded)


def head_matrices(layer: AttentionLayer, h: int) -> tuple[Array, Array]:
    """What queries can show of a head: [W c] at each of DISTANCES, and its value-output matrix."""
    own, shared = (
        slice(i * layer.head_size, (i + 1) * layer.head_size) for i in (h, layer.kv_head_of[h])
    )
    Q = layer.score_scale * np.column_stack([layer.q, layer.q_bias])[own].astype(complex)
    K, angles = layer.k[shared].astype(complex), np.zeros(layer.head_size)
    if layer.frequencies is not None:
        n = len(layer.frequencies)
        first = np.arange(n) * (1 if layer.rope == "half" else 2)
        second = first + (n if layer.rope == "half" else 1)
        for M in (Q, K):  # each rotated pair as one complex row
            M[first], M[second] = M[first] + 1j * M[second], 0
        angles[first] = layer.frequencies
    W = [((K.conj().T * np.exp(1j * angles * distance)) @ Q).real for distance in DISTANCES]
    return np.array(W), layer.v[shared].T @ layer.o[:, own].T


def head_errors(truth: AttentionLayer, found: AttentionLayer) -> list[tuple[int, float, float]]:
    """For each true head: the found one that goes with it, and its errors in scores and values."""
    if found.num_heads != truth.num_heads:
        raise NotIdentifiable(
            f"{found.num_heads} heads were found, but the layer has {truth.num_heads}"
        )
    heads = range(truth.num_heads)
    corners = [[head_matrices(layer, h)[1][:8].copy() for h in heads] for layer in (truth, found)]
    order = assignment([[relative_error(M, true) for M in corners[1]] for true in corners[0]])
    errors = []
    for h, match in enumerate(order):
        pairs = zip(head_matrices(found, match), head_matrices(truth, h), strict=True)
        in_scores, in_values = (float(relative_error(*pair)) for pair in pairs)
        errors.append((match, in_scores, in_values))
    return errors
