"""The entries of config.json that bear on attention, with the defaults of `transformers` 5."""

import re
import sys
from typing import Annotated, ClassVar, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from attention_claims.layers.checkpoints.files import CheckpointError, Json

Count = Annotated[int, Meta(ge=1, le=2**31)]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]
Base = Annotated[float, Meta(gt=1, le=sys.float_info.max)]

ABOUT_ATTENTION = re.compile(
    r"att(n|ention)|rope|rotary|alibi|window|qk|kv|query|sink|softcap|causal|bidirectional"
    r"|(^|_)heads?(_|$)|position_emb|relative|layer_types|per_layer|quantization|auto_map"
    r"|transformers_weights"
)
"""An entry with such a name is refused, unless its family reads it, it is off, or it is below."""

HARMLESS = re.compile(
    r".*(drop(out)?(_prob)?|attn_implementation.*)|(use_|_)?flash_attn.*|output_attentions"
    r"|max_position_embeddings|reorder_and_upcast_attn"
    r"|(.*_)?(cross_attention|pooler|classifier|summary|lm_head)(_.*)?"
)
"""For training, a kernel or another module: self-attention computes the same with them."""


class Config(Struct, kw_only=True):
    """What all families have. `names` gives a family's own names for some entries."""

    names: ClassVar[dict[str, str]] = {}

    num_hidden_layers: Count
    num_attention_heads: Count
    hidden_size: Count | None = None
    pruned_heads: dict[str, list[int]] | None = None
    is_causal: bool = True

    @property
    def causal(self) -> bool:
        return self.is_causal

    def head_size(self, d: int) -> int:
        return getattr(self, "head_dim", None) or d // self.num_attention_heads

    def check_shapes(self, q: tuple[int, ...], k: tuple[int, ...]) -> None:
        """A head count or size that the tensors do not have would split them silently wrong."""
        d = self.hidden_size or q[-1]
        shared = getattr(self, "num_key_value_heads", None) or self.num_attention_heads
        wanted = [(count * self.head_size(d), d) for count in (self.num_attention_heads, shared)]
        if [q, k] != wanted:
            keys = ("hidden_size", "num_attention_heads", "num_key_value_heads", "head_dim")
            stated = [
                f"{self.names.get(k, k)} = {v}" for k in keys if (v := getattr(self, k, None))
            ]
            raise CheckpointError(
                f"config.json has {', '.join(stated)}, which does not fit the query and key "
                f"weights of shapes {q} and {k}"
            )


class Gpt2(Config, kw_only=True):
    names = {
        "num_hidden_layers": "n_layer",
        "num_attention_heads": "n_head",
        "hidden_size": "n_embd",
    }
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False


class Encoder(Config, kw_only=True):
    # With is_causal, some kernels of `transformers` mask an encoder, and others do not.
    is_causal: bool = False

    def __post_init__(self) -> None:
        if self.is_causal:
            raise ValueError("is_causal is true, which an encoder does not support")


class DistilBert(Encoder, kw_only=True):
    names = {
        "num_hidden_layers": "n_layers",
        "num_attention_heads": "n_heads",
        "hidden_size": "dim",
    }


class Vit(Encoder, kw_only=True):
    head_dim: Count | None = None
    qkv_bias: bool = True


class Bert(Config, kw_only=True):
    is_causal: bool | msgspec.UnsetType = msgspec.UNSET  # type: ignore[assignment]
    is_decoder: bool = False
    position_embedding_type: Literal["absolute"] = "absolute"

    def __post_init__(self) -> None:
        if self.is_causal is True and not self.is_decoder:
            raise ValueError("is_causal is true, but is_decoder is not")

    @property
    def causal(self) -> bool:
        return self.is_decoder and self.is_causal is not False


class Rope(Struct, kw_only=True, forbid_unknown_fields=True):
    """The types "dynamic" and "longrope" change with the length, so no fixed layer has them."""

    rope_type: Literal["default", "linear", "llama3", "yarn"] | None = None
    type: Literal["default", "linear", "llama3", "yarn"] = "default"
    rope_theta: Base | None = None
    partial_rotary_factor: Annotated[float, Meta(ge=1, le=1)] | None = None
    factor: Positive | None = None
    original_max_position_embeddings: Count | None = None
    low_freq_factor: Positive | None = None
    high_freq_factor: Positive | None = None
    attention_factor: Positive | None = None
    beta_fast: Positive | None = None
    beta_slow: Positive | None = None
    mscale: float | None = None
    mscale_all_dim: float | None = None
    truncate: bool = True


class Rotary(Config, kw_only=True):
    """The Llama family. Before `transformers` 5, rope_parameters was called rope_scaling."""

    hidden_size: Count
    num_key_value_heads: Count | None = None
    head_dim: Count | None = None
    max_position_embeddings: Count = 2048
    original_max_position_embeddings: Count | None = None
    rope_theta: Base = 10_000.0
    rope_parameters: Rope | None = None
    rope_scaling: Rope | None = None
    partial_rotary_factor: Annotated[float, Meta(ge=1, le=1)] | None = None

    def biased(self) -> str:
        """The projections that have a bias."""
        return ""

    def window(self, layer: int) -> int | None:
        return None


class Llama(Rotary, kw_only=True):
    attention_bias: bool = False

    def biased(self) -> str:
        return "qkvo" if self.attention_bias else ""


class Sliding(Rotary, kw_only=True):
    sliding_window: Count | None = 4096
    layer_types: list[Literal["full_attention", "sliding_attention"]] | None = None

    def __post_init__(self) -> None:
        if self.layer_types is not None and len(self.layer_types) != self.num_hidden_layers:
            raise ValueError("layer_types must have num_hidden_layers entries")

    def window(self, layer: int) -> int | None:
        is_full = self.layer_types and self.layer_types[layer] == "full_attention"
        return None if is_full else self.sliding_window


class Mistral(Sliding, kw_only=True):
    num_key_value_heads: Count | None = 8
    max_position_embeddings: Count = 131_072


class Qwen2(Sliding, kw_only=True):
    num_key_value_heads: Count | None = 32
    max_position_embeddings: Count = 32_768
    use_sliding_window: bool = False
    max_window_layers: Annotated[int, Meta(ge=0)] = 28

    def biased(self) -> str:
        return "qkv"

    def window(self, layer: int) -> int | None:
        slides = self.use_sliding_window and (self.layer_types or layer >= self.max_window_layers)
        return super().window(layer) if slides else None


class Qwen3(Qwen2, kw_only=True):
    head_dim: Count = 128
    attention_bias: bool = False
    rms_norm_eps: Annotated[float, Meta(ge=0, le=1)] = 1e-6

    def biased(self) -> str:
        return "qkvo" if self.attention_bias else ""


Family = TypeVar("Family", bound=Config)


def parse_config(entries: Json, schema: type[Family]) -> Family:
    """Where an entry stands under both its names, the common one wins, as in `transformers`."""
    own = {common: name for common, name in schema.names.items() if common not in entries}
    renamed = {common: entries[name] for common, name in own.items() if name in entries}
    known = {*schema.__struct_fields__, *schema.names.values()}
    for key, value in entries.items():
        is_off = value is None or value is False or value in ({}, [])
        if ABOUT_ATTENTION.search(key) and not (key in known or is_off or HARMLESS.fullmatch(key)):
            raise CheckpointError(
                f"config.json has {key} = {value!r:.60}, which may change the attention and is "
                f"not supported for the model_type {entries['model_type']}"
            )
    if entries.get("rope_scaling") == {}:  # Any other value replaces rope_parameters whole.
        renamed["rope_scaling"] = None
    try:
        return msgspec.convert(entries | renamed, schema)
    except msgspec.ValidationError as error:
        problem = re.sub(r"\w+", lambda word: own.get(word[0], word[0]), str(error))
        raise CheckpointError(
            f"config.json has an entry that is not supported: {problem}"
        ) from None
