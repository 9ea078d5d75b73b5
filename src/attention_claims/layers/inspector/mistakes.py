"""The table of known mistakes. To add one, yield one more entry.

An entry changes fields of a `Variant` of the layer. One that changes nothing in a given layer,
such as a dropped key bias without RoPE, can never explain a difference, so it does no harm.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.variant import Variant

Change = Callable[[Variant, float], dict[str, Any]]


@dataclass(frozen=True)
class Mistake:
    """`change` and `sentence` take the value that was fitted, if there are `guesses` for one."""

    code: str
    sentence: Callable[[float], str]
    change: Change
    guesses: Sequence[float] = ()

    def apply(self, variant: Variant, value: float = 0) -> Variant:
        return replace(variant, **self.change(variant, value))


def _set(code: str, sentence: str, **fields: Any) -> Mistake:
    return Mistake(code, lambda value: sentence, lambda variant, value: fields)


def _derived(code: str, sentence: str, change: Callable[[Variant], dict[str, Any]]) -> Mistake:
    return Mistake(code, lambda value: sentence, lambda variant, value: change(variant))


def known_mistakes(layer: Variant) -> list[Mistake]:
    """Those that make sense for this layer. In a pair, the earlier one is applied first."""
    families = _fused, _matrices, _heads, _biases, _masks, _scores
    return [mistake for family in families for mistake in family(layer)]


def _fused(layer: Variant) -> Iterator[Mistake]:
    H, width = layer.num_heads, len(layer.q)
    if layer.num_kv_heads != H:
        return
    rows = np.arange(3 * width)
    by_head = rows.reshape(3, H, -1).swapaxes(0, 1).ravel()
    readings = {
        f"in the order {', '.join('qkv'[k] for k in order)}": rows.reshape(3, -1)[list(order)]
        for order in permutations(range(3))
        if order[2] != 2  # the other two are the right order, and qk-swapped
    } | {
        "as one q, k, v for each head in turn, but they are three blocks": rows.reshape(
            H, 3, -1
        ).swapaxes(0, 1),
        "as three blocks, but they hold one q, k, v for each head in turn": by_head,
        "as one row of q, k and v in turn, but they are three blocks": rows.reshape(-1, 3).T,
    }
    biases = (layer.q_bias, layer.k_bias, layer.v_bias)
    weights = np.vstack([layer.q, layer.k, layer.v])
    bias = np.concatenate([np.zeros(width) if b is None else b for b in biases])
    for how, order in readings.items():
        parts = dict(zip("qkv", order.reshape(3, -1), strict=True))
        fields = {k: weights[own] for k, own in parts.items()} | {
            f"{k}_bias": bias[own] for k, own in parts.items()
        }
        yield _set("qkv-layout", f"The fused weights are read {how}.", **fields)


def _matrices(layer: Variant) -> Iterator[Mistake]:
    def transposed(names: str) -> Mistake:
        which = f"The {' and '.join(names)} {'matrices are' if names[1:] else 'matrix is'}"
        sentence = f"{which} in the other convention: x M, where x Mᵀ is expected."
        return _derived("transposed", sentence, lambda r: {n: getattr(r, n).T for n in names})

    square: dict[str, Array] = {n: M for n in "qkvo" if (M := getattr(layer, n)).shape == M.T.shape}
    yield from (
        transposed(names) for names in (*"qkvo", "qkv", "qkvo") if set(names) <= set(square)
    )
    if layer.q.shape == layer.k.shape:
        yield _derived(
            "qk-swapped",
            "Q and K are exchanged, as they are if fused weights are read as k, q, v.",
            lambda r: {"q": r.k, "k": r.q, "q_bias": r.k_bias, "k_bias": r.q_bias},
        )
        if layer.q_bias is not None or layer.k_bias is not None:
            sentence = "The matrices of Q and K are exchanged, but not their biases."
            yield _derived("qk-swapped", sentence, lambda r: {"q": r.k, "k": r.q})


def _heads(layer: Variant) -> Iterator[Mistake]:
    bare = "by a bare reshape, without exchanging the head and token axes."
    yield _set("head-layout", f"The heads are split {bare}", bare_split=True)
    yield _set("head-layout", f"The heads are merged {bare}", bare_merge=True)
    yield _set(
        "head-layout", f"The heads are split and merged {bare}", bare_split=True, bare_merge=True
    )
    H, group, width = layer.num_heads, layer.num_heads // layer.num_kv_heads, len(layer.q)
    for count in range(group, min(width, max(64, 4 * H)) + 1, group):
        if count != H and width % (count * (2 if layer.rope else 1)) == 0:
            counts = {"num_heads": count, "num_kv_heads": count // group}
            sentence = f"It uses {count} heads instead of {H}"
            yield _set(
                "head-layout", f"{sentence}.", **counts, scale=layer.scale * (count / H) ** 0.5
            )
            yield _set("head-layout", f"{sentence}, with the scale of {H}.", **counts)
    yield _set(
        "kv-groups",
        "Key-value heads are tiled (0, 1, 0, 1), not repeated (0, 0, 1, 1).",
        tiled_groups=True,
    )
    yield _set("batch", "The batch and sequence axes are exchanged.", across_batch=True)


def _biases(layer: Variant) -> Iterator[Mistake]:
    words = {"q_bias": "query", "k_bias": "key", "v_bias": "value", "o_bias": "output"}
    present = [name for name in words if getattr(layer, name) is not None]
    yield from (
        _set("bias", f"The {words[n]} bias ({n}) is dropped.", **{n: None}) for n in present
    )
    if len(present) > 2:
        yield _set("bias", "Every bias is dropped.", **dict.fromkeys(present))


def _masks(layer: Variant) -> Iterator[Mistake]:
    if layer.causal:
        yield _set("mask", "The causal mask is absent.", causal=False)
        yield _set("mask", "The mask is off by one: a token sees the next one.", lookahead=1)
        yield _set("mask", "The mask is off by one: a token does not see itself.", lookahead=-1)
    else:
        yield _set("mask", "There is a causal mask, where none is expected.", causal=True)
    if layer.window:
        yield _set("mask", "The window is absent.", window=None)
        yield _set("mask", "The window is one too wide.", window=layer.window + 1)
        yield _set("mask", "The window is one too narrow.", window=max(1, layer.window - 1))
    if not (layer.causal or layer.window):
        return
    yield _set("mask", "The mask is inverted.", inverted_mask=True)
    sentence = "The scores are multiplied by the mask, so a masked score is 0."
    yield _set("mask", sentence, mask_fill=0, fill_replaces=True)
    added = "The mask is added to the scores as 0 and 1, with 1 where a token"
    yield _set("mask", f"{added} may look.", mask_bonus=1, mask_fill=0)
    yield _set("mask", f"{added} may not look.", mask_fill=1)

    def finite_fill(replaces: bool) -> Mistake:
        verb = "sets masked scores to" if replaces else "adds to masked scores"
        return Mistake(
            "mask",
            lambda fill: (
                f"The mask {verb} a finite fill, about {-fill:.3g}, which large scores overcome."
            ),
            lambda variant, fill: {"mask_fill": -fill, "fill_replaces": replaces},
            [1e9, 1e4, 65504, *(first * 10.0**power for power in range(1, 12) for first in (1, 3))],
        )

    yield from map(finite_fill, (False, True))


def _scores(layer: Variant) -> Iterator[Mistake]:
    yield _set(
        "softmax-axis", "The softmax is taken over the queries, not the keys.", softmax_axis=-2
    )

    named = {
        "missing": 1 / layer.scale,
        "applied twice": layer.scale,
        "taken from the model's width": layer.q.shape[1] ** -0.5 / layer.scale,
        "inverted": layer.scale**-2,
    }

    def scaled(factor: float) -> str:
        causes = " or ".join(
            name for name, value in named.items() if abs(factor / value - 1) < 0.02
        )
        cause = f": the scale is {causes}" if causes else ""
        return f"The scores are {factor:.7g} times what they should be{cause}."

    factors = [*named.values(), *2.0 ** np.arange(-8, 9)]
    yield Mistake(
        "scale", scaled, lambda variant, factor: {"scale": variant.scale * factor}, factors
    )

    for pairing in (None, "half", "interleaved"):
        if pairing != layer.rope and len(layer.q) // layer.num_heads % 2 == 0:
            sentence = (
                f"RoPE's pairing is {pairing or 'absent'}, but should be {layer.rope or 'absent'}."
            )
            yield _set("rope", sentence, rope=pairing)
    if layer.rope:
        yield Mistake(
            "rope",
            lambda base: f"RoPE's base is {base:.6g}, but should be {layer.rope_base:g}.",
            lambda variant, base: {"rope_base": base},
            [first * 10.0**power for power in range(1, 8) for first in (1, 2, 5)],
        )
    if layer.softcap:
        yield _set("softcap", "The soft cap is missing.", softcap=None)
    yield Mistake(
        "softcap",
        lambda cap: f"The soft cap is {cap:.6g}, but should be {layer.softcap or 'absent'}.",
        lambda variant, cap: {"softcap": cap},
        [50, 30, 20, 10, 5, 2, 1, 100, 1000],
    )
