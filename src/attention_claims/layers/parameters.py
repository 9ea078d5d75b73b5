"""A self-attention layer's weights and options, checked to fit each other."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from attention_claims.contract import Array
from attention_claims.contract.numbers import positive_number, real_array, real_number, whole_number
from attention_claims.layers.callables import to_numpy
from attention_claims.layers.rope import plain_frequencies

MAX_WIDTH = 16_384

_MATRICES = ("q", "k", "v", "o")
_VECTORS = (
    *("q_bias", "k_bias", "v_bias", "o_bias"),
    *("rope_frequencies", "q_norm", "k_norm", "alibi_slopes", "sinks"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Parameters:
    """The arguments of `AttentionLayer`, which documents them."""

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
    rope_frequencies: Any = None
    q_norm: Any = None
    k_norm: Any = None
    norm_eps: float = 1e-6
    alibi_slopes: Any = None
    sinks: Any = None

    def __post_init__(self) -> None:
        for name in (*_MATRICES, *_VECTORS):
            if (value := getattr(self, name)) is not None or name in _MATRICES:
                object.__setattr__(self, name, real_array(to_numpy(value), name).astype(float))
        if self.rope is None and self.rope_frequencies is not None:
            object.__setattr__(self, "rope", "half")
        self._check_shapes()
        self._check_options()
        self._check_rope()

    @property
    def d(self) -> int:
        return int(self.q.shape[1])

    @property
    def head_size(self) -> int:
        return len(self.q) // self.num_heads

    @property
    def kv_heads(self) -> int:
        return self.num_kv_heads or self.num_heads

    @property
    def kv_head_of(self) -> Array:
        """The key-value head of each query head."""
        return np.arange(self.num_heads) // (self.num_heads // self.kv_heads)

    @property
    def score_scale(self) -> float:
        return self.scale or 1 / math.sqrt(self.head_size)

    @property
    def frequencies(self) -> Array | None:
        """RoPE's frequencies, whether they were given or follow from the base."""
        if not self.rope:
            return None
        if self.rope_frequencies is not None:
            return np.asarray(self.rope_frequencies)
        return plain_frequencies(self.rope_base, self.head_size // 2)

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
        sizes |= dict.fromkeys(("q_norm", "k_norm"), (self.head_size,))
        sizes |= dict.fromkeys(("alibi_slopes", "sinks"), (heads,))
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
        if real_number(self.norm_eps, "norm_eps") < 0:
            raise ValueError(f"norm_eps must not be negative, but is {self.norm_eps}")
        if self.window is not None:
            whole_number(self.window, "window", 1, 2**31)

    def _check_rope(self) -> None:
        if self.rope not in (None, "half", "interleaved"):
            raise ValueError(f'rope must be "half", "interleaved" or None, not {self.rope!r}')
        if (given := self.rope_frequencies) is not None:
            if given.ndim != 1 or not 1 <= len(given) <= self.head_size // 2:
                raise ValueError(
                    f"rope_frequencies must be a list of 1 to {self.head_size // 2} numbers, one "
                    f"for each rotated pair of a head, but has shape {given.shape}"
                )
        elif self.rope and self.head_size % 2:
            raise ValueError(f"rope needs an even head size, not {self.head_size}")
