"""A trained model's sublayer as `transformers` runs it, and the truth to hold a recovery to."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from typing import Any

import numpy as np

from attention_claims.contract import Array, NotIdentifiable
from attention_claims.harness.checking.distance import assignment, relative_error
from attention_claims.layers.callables import to_numpy
from attention_claims.layers.checkpoints.files import read_json
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery.served import LENGTHS, WIDTHS, ServedLayer, recover_layer
from attention_claims.layers.recovery.served_method import MAX_HEADS

FAMILIES = ("gpt2", "llama", "mistral", "qwen2")
TEXT_TOKENS = 512
DISTANCES = (0, 1, 100)
"""With RoPE a head has a W for each distance. These are compared."""
FAITHFUL = 1e-4
"""Far above the rounding of a sublayer in float32, and a tenth of what a recovery promises."""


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
        # `transformers` gives some configs another type, as it does a Mistral with layer_types.
        if (kind := read_json(name, "config.json").get("model_type")) not in FAMILIES:
            raise ValueError(
                f"{name} is of type {kind!r}; --served supports those with a "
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
    def own_pass(self) -> list[tuple[Any, Array]]:
        """Each layer's input and its attention's output, as the whole model reads the text."""
        outputs = []
        with ExitStack() as hooks:
            for _, attention in self._modules():
                hook = attention.register_forward_hook(lambda _, __, Y: outputs.append(Y[0]))
                hooks.enter_context(hook)
            run = self.module.base_model(self.text[None, : self.length], output_hidden_states=True)
        return list(zip(run.hidden_states, map(to_numpy, outputs), strict=False))

    def sublayer(self, index: int) -> "Sublayer":
        weights = AttentionLayer.from_checkpoint(self.name, index)
        if weights.window and weights.window < self.length:
            raise ValueError(f"layer {index} has a window of {weights.window}: not supported")
        norm, attention = self._modules()[index]
        told = ("rms", self.config.rms_norm_eps) if weights.rope else ("layer", norm.eps)
        sublayer = Sublayer(self, index, weights, norm, attention, *told)
        sublayer.require_faithful()
        return sublayer

    def _modules(self) -> list[tuple[Any, Any]]:
        """Each layer's norm and attention."""
        if self.config.model_type == "gpt2":
            return [(block.ln_1, block.attn) for block in self.module.base_model.h]
        return [(block.input_layernorm, block.self_attn) for block in self.module.base_model.layers]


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
        """Without the skip connection. Given no mask, the SDPA kernel follows `is_causal`."""
        given = {"attention_mask": None, "is_causal": self.weights.causal}
        if self.weights.rope:
            positions = self.model.torch.arange(x.shape[1])[None]
            given["position_embeddings"] = self.model.module.base_model.rotary_emb(x, positions)
        return self.attention(self.norm(x), **given)[0]

    def require_faithful(self) -> None:
        """The oracle and the true weights must both give what the whole model's own pass does."""
        x, own = self.model.own_pass[self.index]
        Z = to_numpy(x) - to_numpy(x).mean(axis=-1, keepdims=True) * (self.norm_kind == "layer")
        Z /= np.sqrt((Z**2).mean(axis=-1, keepdims=True) + self.norm_eps)
        outputs = {"run by itself": self.attend(x), "read from its files": self.true_layer()(Z)}
        for how, Y in outputs.items():
            if not (error := relative_error(to_numpy(Y), own)) <= FAITHFUL:
                raise ValueError(
                    f"layer {self.index}, {how}, is off by {error:.1e} from the model's own "
                    "forward pass: --served does not support this config, or this transformers"
                )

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
        x, own = self.model.own_pass[self.index]
        return float(relative_error(found(x) - to_numpy(x), own))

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
