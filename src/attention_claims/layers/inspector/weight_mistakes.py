"""Known mistakes in reading the weights, and in laying out the heads."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.mistake import Mistake, changed, having, wrapping
from attention_claims.layers.inspector.variant import Variant, Wrapper
from attention_claims.layers.layer import AttentionLayer

TRANSPOSED = "in the other convention: x M, where x Mᵀ is expected"


def weight_mistakes(layer: AttentionLayer) -> Iterator[Mistake]:
    for family in (_fused, _matrices, _heads, _biases):
        yield from family(layer)


def _layouts(layer: AttentionLayer) -> dict[str, Array]:
    """For each way to store fused weights, where its rows stand in the blocks q, k, v."""
    rows = np.arange(len(layer.q) + 2 * len(layer.k))
    parts = dict(zip("qkv", np.split(rows, np.cumsum([len(layer.q), len(layer.k)])), strict=True))

    def in_turn(names: str, turns: int) -> Array:
        return np.hstack([parts[name].reshape(turns, -1) for name in names]).ravel()

    layouts = {
        f"blocks in the order {', '.join(order)}": in_turn("".join(order), 1)
        for order in permutations("qkv")
    }
    del layouts["blocks in the order q, k, v"]
    if len(layer.q) == len(layer.k):
        del layouts["blocks in the order k, q, v"]  # which is qk-swapped
        layouts["one row of q, k and v in turn"] = in_turn("qkv", len(layer.q))
    each = "head" if layer.kv_heads == layer.num_heads else "group of heads"
    layouts[f"one q, k, v for each {each} in turn"] = in_turn("qkv", layer.kv_heads)
    pairs = in_turn("kv", layer.kv_heads)
    layouts["all of q, then one k, v for each head in turn"] = np.append(parts["q"], pairs)
    for shards in (2, 4, 8):
        if shards < layer.kv_heads and layer.kv_heads % shards == 0:
            layouts[f"one q, k, v for each of {shards} shards in turn"] = in_turn("qkv", shards)
    return layouts


def _fused(layer: AttentionLayer) -> Iterator[Mistake]:
    def reading(order: Array, with_biases: bool) -> Wrapper:
        slices = np.split(order, np.cumsum([len(layer.q), len(layer.k)]))

        def project(forward: Any, step: Any, X: Array, M: Array, bias: Array | None) -> Any:
            own = forward.layer
            parts = ((own.q, own.q_bias), (own.k, own.k_bias), (own.v, own.v_bias))
            for (weights, _), rows in zip(parts, slices, strict=True):
                if M is weights:
                    fused = np.dstack([step(X, W, b if with_biases else None) for W, b in parts])
                    return fused[..., rows] + (0 if with_biases or bias is None else bias)
            return step(X, M, bias)

        return project

    has_biases = any(bias is not None for bias in (layer.q_bias, layer.k_bias, layer.v_bias))
    seen = {np.arange(len(layer.q) + 2 * len(layer.k)).tobytes()}
    for layout, stored in _layouts(layer).items():
        readings = {
            f"are read as {layout}, but are the blocks q, k, v": np.argsort(stored),
            f"are read as the blocks q, k, v, but are {layout}": stored,
        }
        for how, order in readings.items():
            if order.tobytes() in seen:
                continue
            seen.add(order.tobytes())
            yield wrapping("qkv-layout", f"The fused weights {how}.", project=reading(order, True))
            if has_biases:
                sentence = f"The fused weights, though not their biases, {how}."
                yield wrapping("qkv-layout", sentence, project=reading(order, False))


def _matrices(layer: AttentionLayer) -> Iterator[Mistake]:
    """Mistakes in several matrices at once. One in a single matrix is found by fitting it."""

    def exchanged(*suffixes: str) -> Any:
        pairs = [(a + suffix, b + suffix) for a, b in ("qk", "kq") for suffix in suffixes]
        return lambda v: v.having(**{a: getattr(v.layer, b) for a, b in pairs})

    for names in ("qkv", "qkvo") if len(layer.q) == len(layer.k) == layer.d else ():
        sentence = f"The {' and '.join(names)} matrices are {TRANSPOSED}."
        yield having("transposed", sentence, **{name: getattr(layer, name).T for name in names})
    if layer.q.shape == layer.k.shape:
        sentence = "Q and K are exchanged, as they are if fused weights are read as k, q, v."
        yield changed("qk-swapped", sentence, exchanged("", "_bias"))
        if layer.q_bias is not None or layer.k_bias is not None:
            sentence = "The matrices of Q and K are exchanged, but not their biases."
            yield changed("qk-swapped", sentence, exchanged(""))


def _heads(layer: AttentionLayer) -> Iterator[Mistake]:
    def split(forward: Any, step: Any, Y: Array) -> Array:
        return Y.reshape(len(Y), -1, Y.shape[1], forward.layer.head_size)

    def merge(forward: Any, step: Any, heads: Array) -> Array:
        return heads.reshape(len(heads), heads.shape[2], -1)

    def strided(forward: Any, step: Any, Y: Array) -> Array:
        return Y.reshape(*Y.shape[:2], forward.layer.head_size, -1).transpose(0, 3, 1, 2)

    def unstrided(forward: Any, step: Any, heads: Array) -> Array:
        return heads.transpose(0, 2, 3, 1).reshape(len(heads), heads.shape[2], -1)

    for how, splits, merges in (
        ("by a bare reshape, without exchanging the head and token axes", split, merge),
        ("as (head size, heads), where (heads, head size) is expected", strided, unstrided),
    ):
        at_once = merges is merge
        yield wrapping("head-layout", f"The heads are split {how}.", split=splits)
        yield wrapping("head-layout", f"The heads are merged {how}.", merge=merges, at_once=at_once)
        sentence = f"The heads are split and merged {how}."
        yield wrapping("head-layout", sentence, split=splits, merge=merges, at_once=at_once)
    yield from _head_counts(layer)
    if 1 < layer.kv_heads < layer.num_heads:
        yield wrapping(
            "kv-groups",
            "Key-value heads are tiled (0, 1, 0, 1), not repeated (0, 0, 1, 1).",
            share=lambda forward, step, Y: Y[:, np.arange(forward.layer.num_heads) % Y.shape[1]],
        )
    yield wrapping(
        "batch",
        "The batch and sequence axes are exchanged.",
        split=lambda forward, step, Y: step(Y.swapaxes(0, 1)),
        merge=lambda forward, step, heads: step(heads).swapaxes(0, 1),
        at_once=True,
    )


def _head_counts(layer: AttentionLayer) -> Iterator[Mistake]:
    by_head = (layer.rope_frequencies, layer.q_norm, layer.k_norm, layer.alibi_slopes, layer.sinks)
    if any(vector is not None for vector in by_head):  # its shape would not fit another count
        return
    H, group, width = layer.num_heads, layer.num_heads // layer.kv_heads, len(layer.q)

    def using(count: int, scale: float, ending: str) -> Mistake:
        def change(variant: Variant) -> Variant:
            return variant.having(num_heads=count, num_kv_heads=count // group, scale=scale)

        return changed("head-layout", f"It uses {count} heads instead of {H}{ending}.", change)

    for count in range(group, min(width, max(64, 4 * H)) + 1, group):
        if count != H and width % (count * (2 if layer.rope else 1)) == 0:
            yield using(count, layer.score_scale * (count / H) ** 0.5, "")
            yield using(count, layer.score_scale, f", with the scale of {H}")


def _biases(layer: AttentionLayer) -> Iterator[Mistake]:
    words = {"q_bias": "query", "k_bias": "key", "v_bias": "value", "o_bias": "output"}
    present = [name for name in words if getattr(layer, name) is not None]
    for name in present:
        yield having("bias", f"The {words[name]} bias ({name}) is dropped.", **{name: None})
    if len(present) > 2:
        yield having("bias", "Every bias is dropped.", **dict.fromkeys(present))
