"""`recover_layer`: a whole sublayer, as it is served."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from attention_claims.contract import Array, NotConverged, NotIdentifiable, PrecisionLost
from attention_claims.contract.numbers import positive_number, real_array, whole_number
from attention_claims.layers.callables import BlackBox, to_numpy
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery.served_method import (
    Architecture,
    Attention,
    learn_served_layer,
)
from attention_claims.results.files import FORMAT, write_atomically

DEFAULT_BUDGET = 150_000
WIDTHS = (4, 2048)
"""Memory grows as H·d², and time as H·d³."""
LENGTHS = (16, 2048)


@dataclass(frozen=True, eq=False)
class ServedLayer:
    """A model of a sublayer. Call it on a (B, N, d) batch to predict what the function returns.

    Attributes:
        layer: The attention, on tokens that are normalised with no gain or shift.
        architecture: What the caller said of the function.
        every_token: Whether the function returns every token's output, or only the last one's.
        queries, tokens: The sequences that the function was given, and their total length.
        residual: The relative error of the attention's output, on the worst kind of fresh sequence.
    """

    layer: AttentionLayer
    architecture: Architecture
    every_token: bool
    queries: int
    tokens: int
    residual: float

    def __call__(self, X: Any) -> Array:
        X = real_array(to_numpy(X), "X").astype(float)
        if X.ndim != 3 or X.shape[-1] != self.layer.d:
            raise ValueError(f"X must have shape (B, N, {self.layer.d}), not {X.shape}")
        Y = self.layer(self.architecture.normalised(X)) + self.architecture.skip * X
        return np.asarray(Y if self.every_token else Y[:, -1])

    def __repr__(self) -> str:
        heads = self.layer.num_heads
        return f"ServedLayer({heads} heads, queries={self.queries}, residual={self.residual:.1e})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file: the arguments of `layer` as "layer.q" and so on, and the rest."""
        names = ("q", "k", "v", "o", "q_bias", "k_bias", "o_bias", "num_heads", "scale", "causal")
        entries = {
            f"layer.{name}": getattr(self.layer, name)
            for name in (*names, "rope", "rope_frequencies")
        }
        entries |= {name: getattr(self.architecture, name) for name in ("norm", "norm_eps", "skip")}
        entries["format"], file = FORMAT, io.BytesIO()
        np.savez(file, **{name: value for name, value in entries.items() if value is not None})
        write_atomically(Path(path), file.getvalue())


def recover_layer(
    fn: Callable[..., Any],
    d: int,
    *,
    head_size: int,
    norm: Literal["rms", "layer"] | None = None,
    norm_eps: float | None = None,
    skip: bool = False,
    rope_frequencies: Any = None,
    max_length: int = 512,
    tolerance: float = 1e-3,
    max_queries: int = DEFAULT_BUDGET,
    progress: Callable[[int], object] | None = None,
    rng: np.random.Generator | int | None = 0,
) -> ServedLayer:
    """Find the weights of x ↦ [x +] attention(norm(x)), from its outputs on inputs of our choice.

    Args:
        fn: A NumPy function, a torch function or a module, in float32 or float64. It takes a
            (B, N, d) batch, and returns every token's output or the last one's.
        norm, norm_eps: The norm before the attention, and the ε under its square root.
        skip: Whether `fn` adds its input to its output.
        rope_frequencies: RoPE's angle for each position, of each rotated pair of channels. How
            `fn` pairs its channels does not matter.
        max_length: The longest sequence that `fn` is given. The result is verified up to it.
        tolerance: A result with a larger `residual` is refused.
        max_queries: `fn` is never given more sequences than this.
        progress: Called after each batch with the number of queries so far.

    Raises:
        NotIdentifiable: it is not attention of the kind described. The message names the suspects.
        PrecisionLost: its answers are coarser than float32.
        NotConverged: the budget ran out, or the model failed its verification.
    """
    d = whole_number(d, "d", *WIDTHS)
    head_size = whole_number(head_size, "head_size", 2, min(d, 256))
    if not isinstance(skip, bool | np.bool_):
        raise ValueError(f"skip must be True or False, not {skip!r}")
    architecture = Architecture(
        d=d,
        head_size=head_size,
        norm=norm,
        norm_eps=_checked_eps(norm, norm_eps),
        skip=bool(skip),
        frequencies=_checked_frequencies(rope_frequencies, head_size),
        max_length=whole_number(max_length, "max_length", *LENGTHS),
    )
    tolerance = float(positive_number(tolerance, "tolerance"))
    oracle = _Metered(BlackBox(fn), whole_number(max_queries, "max_queries", 1, 2**62), progress)
    found, residual = learn_served_layer(
        oracle, architecture, np.random.default_rng(rng), tolerance
    )
    return ServedLayer(
        _as_layer(found), architecture, oracle.ndim == 3, oracle.queries, oracle.tokens, residual
    )


def expected_queries(d: int, heads: int) -> int:
    """Roughly, for a causal layer that returns every token's output."""
    return round((heads + 10) * max(d, 48) + 2000, -3)


def _checked_eps(norm: object, eps: object) -> float:
    if norm not in (None, "rms", "layer"):
        raise ValueError(f'norm must be "rms", "layer" or None, not {norm!r}')
    if (norm is None) != (eps is None):
        raise ValueError("norm and norm_eps go together: give both or neither")
    # Without an ε the norm maps onto a sphere, and no token of another length can be asked for.
    return 0.0 if norm is None else float(positive_number(eps, "norm_eps"))


def _checked_frequencies(given: Any, head_size: int) -> Array:
    if given is None:
        return np.zeros(0)
    frequencies = real_array(to_numpy(given), "rope_frequencies").astype(float)
    if frequencies.ndim != 1 or not 1 <= len(frequencies) <= head_size // 2:
        raise ValueError(
            f"rope_frequencies must hold 1 to {head_size // 2} numbers, one for each rotated pair "
            f"of a head, but has shape {frequencies.shape}"
        )
    return frequencies


def _as_layer(found: Attention) -> AttentionLayer:
    Q, K, V = (np.concatenate(M.mT) for M in (found.Q, found.K, found.V))
    rotates = len(found.frequencies) > 0
    return AttentionLayer(
        q=Q[:, :-1],
        k=K[:, :-1],
        v=V,
        o=np.concatenate(found.out).T,
        q_bias=Q[:, -1],
        k_bias=K[:, -1],
        o_bias=found.offset,
        num_heads=len(found.Q),
        scale=1.0,
        causal=found.causal,
        rope="interleaved" if rotates else None,
        rope_frequencies=found.frequencies if rotates else None,
    )


@dataclass
class _Metered:
    """The function's checked answers, within a budget."""

    box: BlackBox
    budget: int
    progress: Callable[[int], object] | None
    queries: int = 0
    tokens: int = 0
    ndim: int = 0
    """Of its answers. The first decides."""

    def __call__(self, X: Array) -> Array:
        if self.queries + len(X) > self.budget:
            raise NotConverged(f"the budget of {self.budget:,} queries ran out: raise max_queries")
        Y, (B, N, d) = self.box(X), X.shape
        self.queries, self.tokens = self.queries + B, self.tokens + B * N
        self.ndim = self.ndim or Y.ndim
        if Y.shape != ((B, N, d) if self.ndim == 3 else (B, d)):
            raise ValueError(
                f"fn returned shape {Y.shape} for a batch of shape {X.shape}; expected (B, N, d) "
                "every time, or (B, d) every time"
            )
        if self.box.dtype not in ("float32", "float64"):
            raise PrecisionLost(
                f"fn works in {self.box.dtype}, and half precision has too few digits: use float32"
            )
        if not np.isfinite(Y).all():
            raise NotIdentifiable(
                f"fn returned NaN or infinity for tokens with entries up to {abs(X).max():.0e}"
            )
        if self.progress:
            self.progress(self.queries)
        return Y
