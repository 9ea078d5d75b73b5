"""A self-attention layer as its weights and options."""

import math
import os
from dataclasses import dataclass
from typing import Any, Literal, Self

from attention_claims.contract import Array
from attention_claims.contract.numbers import positive_number, real_array, whole_number
from attention_claims.layers.callables import is_module, to_numpy
from attention_claims.layers.checkpoints import read_layer
from attention_claims.layers.forward import Recipe

MAX_WIDTH = 16_384


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AttentionLayer:
    """Matrices follow `torch.nn.Linear`, y = x Mᵀ, and are copied as float64.

    Attributes:
        q: (num_heads × head size, d).
        k, v: (num_kv_heads × head size, d).
        o: (d, num_heads × head size).
        num_kv_heads: Consecutive query heads share a key-value head. The default is `num_heads`.
        scale: Multiplies the scores. The default is 1/√(head size).
        rope: Rotary positions pair coordinate i with i + head size/2 ("half", as in Llama), or
            2i with 2i + 1 ("interleaved").
        window: A token sees only those fewer than this many places away, itself included.
        softcap: Scores become softcap·tanh(score/softcap).
    """

    q: Any
    k: Any
    v: Any
    o: Any
    num_heads: int
    causal: bool = False
    q_bias: Any = None
    k_bias: Any = None
    v_bias: Any = None
    o_bias: Any = None
    num_kv_heads: int | None = None
    scale: float | None = None
    rope: Literal["half", "interleaved"] | None = None
    rope_base: float = 10_000.0
    window: int | None = None
    softcap: float | None = None

    def __post_init__(self) -> None:
        for name in ("q", "k", "v", "o", "q_bias", "k_bias", "v_bias", "o_bias"):
            if (value := getattr(self, name)) is not None or len(name) == 1:
                object.__setattr__(self, name, real_array(to_numpy(value), name).astype(float))
        self._check_shapes()
        self._check_options()

    @classmethod
    def from_torch(cls, module: Any, *, causal: bool = False) -> Self:
        """The layer that a `torch.nn.MultiheadAttention` computes as self-attention."""
        if not (is_module(module) and hasattr(module, "in_proj_weight")):
            raise TypeError(f"expected a torch.nn.MultiheadAttention, not {type(module).__name__}")
        if module.in_proj_weight is None or module.bias_k is not None or module.add_zero_attn:
            raise ValueError("kdim, vdim, add_bias_kv and add_zero_attn are not supported")
        q, k, v = module.in_proj_weight.chunk(3)
        weights = {"q": q, "k": k, "v": v, "o": module.out_proj.weight}
        if module.in_proj_bias is not None:
            weights |= zip(
                ("q_bias", "k_bias", "v_bias"), module.in_proj_bias.chunk(3), strict=True
            )
        return cls(
            **weights, o_bias=module.out_proj.bias, num_heads=module.num_heads, causal=causal
        )

    @classmethod
    def from_checkpoint(cls, model: str | os.PathLike[str], layer: int = 0) -> Self:
        """One layer of a GPT-2 or BERT checkpoint, by its Hugging Face name or from a folder."""
        return cls(**read_layer(os.fspath(model), layer))

    @property
    def d(self) -> int:
        return int(self.q.shape[1])

    @property
    def head_size(self) -> int:
        return len(self.q) // self.num_heads

    def __call__(self, X: Any) -> Array:
        """The layer's output in float64, from (B, N, d) to (B, N, d)."""
        X = real_array(to_numpy(X), "X").astype(float)
        if X.ndim != 3 or X.shape[-1] != self.d or X.size == 0:
            raise ValueError(f"X must have shape (B, N, {self.d}), not {X.shape}")
        return recipe_of(self)(X)

    def __repr__(self) -> str:
        return f"AttentionLayer(d={self.d}, num_heads={self.num_heads}, causal={self.causal}, ...)"

    def _check_shapes(self) -> None:
        if self.q.ndim != 2 or not 0 < min(self.q.shape) <= max(self.q.shape) <= MAX_WIDTH:
            raise ValueError(
                f"q must be a matrix of at most {MAX_WIDTH:,} a side, not {self.q.shape}"
            )
        heads = whole_number(self.num_heads, "num_heads", 1, MAX_WIDTH)
        shared = heads if self.num_kv_heads is None else self.num_kv_heads
        if len(self.q) % heads:
            raise ValueError(f"num_heads = {heads} does not divide the width {len(self.q)} of q")
        if heads % whole_number(shared, "num_kv_heads", 1, heads):
            raise ValueError(f"num_kv_heads = {shared} does not divide num_heads = {heads}")
        wide, narrow = len(self.q), shared * self.head_size
        shapes = {"k": (narrow, self.d), "v": (narrow, self.d), "o": (self.d, wide)}
        sizes = {"q_bias": (wide,), "k_bias": (narrow,), "v_bias": (narrow,), "o_bias": (self.d,)}
        for name, shape in (shapes | sizes).items():
            if (value := getattr(self, name)) is not None and value.shape != shape:
                raise ValueError(
                    f"{name} has shape {value.shape}, but must have {shape} to fit q of shape "
                    f"{self.q.shape}, {heads} heads and {shared} key-value heads (y = x Mᵀ)"
                )

    def _check_options(self) -> None:
        for name in ("scale", "rope_base", "softcap"):
            if getattr(self, name) is not None:
                positive_number(getattr(self, name), name)
        if self.window is not None:
            whole_number(self.window, "window", 1, 2**31)
        if self.rope not in (None, "half", "interleaved"):
            raise ValueError(f'rope must be "half", "interleaved" or None, not {self.rope!r}')
        if self.rope and self.head_size % 2:
            raise ValueError(f"rope needs an even head size, not {self.head_size}")


def recipe_of(layer: AttentionLayer) -> Recipe:
    """The layer's forward pass, with every default filled in."""
    options = dict(vars(layer))
    options["num_kv_heads"] = layer.num_kv_heads or layer.num_heads
    options["scale"] = layer.scale or 1 / math.sqrt(layer.head_size)
    return Recipe(**options)
