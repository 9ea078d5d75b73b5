"""A self-attention layer that can be loaded and called."""

import os
from dataclasses import dataclass
from typing import Any, Self

from attention_claims.contract import Array
from attention_claims.contract.numbers import real_array
from attention_claims.layers.callables import to_numpy
from attention_claims.layers.checkpoints import read_layer
from attention_claims.layers.checkpoints.modules import read_module
from attention_claims.layers.forward import ForwardPass
from attention_claims.layers.parameters import Parameters


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AttentionLayer(Parameters):
    """Matrices follow `torch.nn.Linear`, y = x Mᵀ, and are copied as float64.

    Attributes:
        q: (num_heads × head size, d).
        k, v: (num_kv_heads × head size, d).
        o: (d, num_heads × head size).
        num_kv_heads: Consecutive query heads share a key-value head. The default is `num_heads`.
        scale: Multiplies the scores. The default is 1/√(head size).
        rope: Rotary positions pair coordinate i with i + head size/2 ("half", as in Llama), or
            2i with 2i + 1 ("interleaved").
        rope_frequencies: The angle for each position of each rotated pair, in place of those of
            `rope_base`. With n of them, only the first 2n channels rotate, paired among
            themselves. `rope` is then "half" by default.
        window: A token sees only those fewer than this many places away, itself included.
        softcap: Scores become softcap·tanh(score/softcap).
        q_norm, k_norm: (head size,). Gains of an RMS norm over each head's query and key, before
            RoPE. `norm_eps` is added to the mean square.
        alibi_slopes: (num_heads,). A score falls by slope × distance, after the scale and the cap.
        sinks: (num_heads,). One more score in each softmax, which has no value.
    """

    @classmethod
    def from_torch(cls, module: Any, *, causal: bool = False) -> Self:
        """The layer that a `torch.nn.MultiheadAttention` computes as self-attention."""
        return cls(**read_module(module), causal=causal)

    @classmethod
    def from_checkpoint(cls, model: str | os.PathLike[str], layer: int = 0) -> Self:
        """One layer of a safetensors checkpoint, by its Hugging Face name or from a folder."""
        return cls(**read_layer(os.fspath(model), layer))

    def __call__(self, X: Any) -> Array:
        """The layer's output in float64, from (B, N, d) to (B, N, d)."""
        X = real_array(to_numpy(X), "X").astype(float)
        if X.ndim != 3 or X.shape[-1] != self.d or X.size == 0:
            raise ValueError(f"X must have shape (B, N, {self.d}), not {X.shape}")
        return ForwardPass(self)(X)

    def __repr__(self) -> str:
        return f"AttentionLayer(d={self.d}, num_heads={self.num_heads}, causal={self.causal}, ...)"
