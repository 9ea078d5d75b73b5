"""Known mistakes with positions: RoPE and ALiBi."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import rounded
from attention_claims.layers.inspector.mistake import Mistake, having, listed, wrapping
from attention_claims.layers.inspector.variant import Variant, Wrapper
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.rope import plain_frequencies

HALVES = ("bfloat16", "float16")
BASES = [first * 10.0**power for power in range(1, 8) for first in (1, 2, 5)]


def position_mistakes(layer: AttentionLayer) -> Iterator[Mistake]:
    for pairing in (None, "half", "interleaved"):
        if pairing != layer.rope and (layer.rope or layer.head_size % 2 == 0):
            said = f"RoPE's pairing is {pairing}, but should be {layer.rope or 'absent'}."
            yield having("rope", said if pairing else "RoPE is missing.", rope=pairing)
    if (frequencies := layer.frequencies) is not None:
        yield from _frequencies(layer, frequencies)
        yield from _extents(layer, frequencies)
        yield from _rotations()
        yield from _narrow_angles()
    yield from _alibi(layer)


def _base_of(layer: AttentionLayer, frequencies: Array) -> float:
    """Scalings leave the ratio of the two fastest pairs alone, so it gives the base."""
    if layer.rope_frequencies is None or len(frequencies) < 2:
        return layer.rope_base
    ratio = frequencies[0] / frequencies[1] if frequencies[1] else 0
    return float(ratio ** len(frequencies)) if 1 < ratio < 1e9 ** (1 / len(frequencies)) else 1e4


def _frequencies(layer: AttentionLayer, frequencies: Array) -> Iterator[Mistake]:
    base, pairs = _base_of(layer, frequencies), len(frequencies)
    plain = plain_frequencies(base, pairs)
    is_scaled = not np.allclose(plain, frequencies, rtol=1e-4, atol=0)  # above float32's rounding

    def with_base(variant: Variant, found: float) -> Variant:
        if layer.rope_frequencies is None:
            return variant.having(rope_base=found)
        return variant.having(rope_frequencies=plain_frequencies(found, pairs))

    def based(found: float) -> str:
        if not is_scaled:
            return f"RoPE's base is {found:.6g}, but should be {base:.6g}."
        return f"RoPE's scaling is missing: its frequencies are the plain ones of base {found:.6g}."

    yield Mistake("rope", based, with_base, [base, 1e4, 1e5, 5e5, 1e6, 1e3, *BASES])

    def sped(variant: Variant, factor: float) -> Variant:
        return variant.wrapping(angles=lambda f, step, at, speeds: step(at, speeds * factor))

    yield Mistake(
        "rope",
        lambda factor: f"RoPE's angles are {factor:.6g} times what they should be.",
        sped,
        [1.0, *(2.0 ** (sign * power) for power in range(1, 6) for sign in (1, -1))],
    )
    if is_scaled:  # Llama 3's and YaRN's frequencies are linear in 1/factor
        ratios = frequencies / plain
        if 0 < (slowest := ratios.min()) < 0.99:
            yield Mistake(
                "rope",
                lambda found: f"RoPE is scaled by {found:.4g}, but should be by {1 / slowest:.4g}.",
                lambda variant, found: variant.having(
                    rope_frequencies=plain * (1 + (1 - ratios) / (1 - slowest) * (1 / found - 1))
                ),
                [2, 4, 8, 16, 32, 64],
            )
    yield Mistake(
        "rope",
        lambda found: f"RoPE's frequencies are about {listed(found)}, not {listed(frequencies)}.",
        lambda variant, found: variant.having(rope_frequencies=found),
        [frequencies, plain],
    )


def _extents(layer: AttentionLayer, frequencies: Array) -> Iterator[Mistake]:
    """Partial RoPE: how many channels rotate, which ones, and what their exponents divide by."""
    base, pairs, most = _base_of(layer, frequencies), len(frequencies), layer.head_size // 2
    whole = plain_frequencies(base, most)
    for count in sorted({most, most // 2, most // 4, 3 * most // 4, 2 * pairs, pairs // 2}):
        if 0 < count <= most and count != pairs:
            said = f"RoPE rotates {2 * count} channels of each head, but should rotate {2 * pairs}."
            yield having("rope", said, rope_frequencies=plain_frequencies(base, count))
            if count < most:
                yield having("rope", said, rope_frequencies=whole[:count])
    if pairs == most:
        return
    said = "RoPE's exponents are divided by the head size, not by the rotated channels."
    yield having("rope", said, rope_frequencies=whole[:pairs])
    said = "RoPE pairs its channels across the whole head, not among the rotated ones."
    yield having("rope", said, rope_frequencies=np.pad(frequencies, (0, most - pairs)))
    yield wrapping(
        "rope",
        "RoPE rotates the last channels of each head, not the first.",
        rotate=lambda forward, step, Y: step(np.roll(Y, 2 * pairs, axis=-1)),
    )


def _rotations() -> Iterator[Mistake]:
    def unrotated(name: str) -> Wrapper:
        def heads(forward: Any, step: Any, X: Array) -> Any:
            M, bias, gains = (getattr(forward.layer, name + end) for end in ("", "_bias", "_norm"))
            return forward.normalise(forward.split(forward.project(X, M, bias)), gains)

        return heads

    yield wrapping("rope", "RoPE leaves out the queries.", queries=unrotated("q"))
    yield wrapping("rope", "RoPE leaves out the keys.", keys=unrotated("k"))
    yield wrapping("rope", "RoPE rotates the values too.", values=lambda f, v, X: f.rotate(v(X)))
    yield wrapping("rope", "RoPE turns the other way.", angles=lambda f, step, *at: -step(*at))


def narrow_angles(dtype: str, positions: bool, frequencies: bool, products: bool) -> Wrapper:
    """RoPE's angles, with these parts of them rounded to `dtype`."""

    def angles(forward: Any, step: Any, at: Array, speeds: Array) -> Array:
        at = rounded(at.astype(float), dtype) if positions else at
        exact: Array = step(at, rounded(speeds, dtype) if frequencies else speeds)
        return rounded(exact, dtype) if products else exact

    return angles


def _narrow_angles() -> Iterator[Mistake]:
    rounds = {
        "angles are worked in": (True, True, True),
        "positions are held in": (True, False, False),
        "frequencies are held in": (False, True, False),
        "positions and frequencies are held in": (True, True, False),
        "angles are rounded to": (False, False, True),
    }
    for dtype in HALVES:
        for what, parts in rounds.items():
            angles = narrow_angles(dtype, *parts)
            yield wrapping("rope", f"RoPE's {what} {dtype}. They need float32.", angles=angles)


def _alibi(layer: AttentionLayer) -> Iterator[Mistake]:
    H = layer.num_heads
    geometric = 2.0 ** (-8 * np.arange(1, H + 1) / H)
    if (slopes := layer.alibi_slopes) is None:

        def biased(forward: Any, step: Any, scores: Array, i: Array, j: Array) -> Any:
            return scores - np.resize(geometric, (scores.shape[1], 1, 1)) * abs(i[:, None] - j)

        yield wrapping("alibi", "There is ALiBi, where none is expected.", alibi=biased)
        return
    yield having("alibi", "ALiBi is missing.", alibi_slopes=None)
    yield having("alibi", "ALiBi's bias is added, not subtracted.", alibi_slopes=-slopes)
    yield having("alibi", "ALiBi's slopes are in reverse order.", alibi_slopes=slopes[::-1])
    said = "ALiBi's slopes are 2^(−8h/H), which is the usual rule only if H is a power of two."
    yield having("alibi", said, alibi_slopes=geometric)

    def by_position(dtype: str) -> Wrapper:
        def alibi(forward: Any, step: Any, scores: Array, i: Array, j: Array) -> Any:
            return scores + rounded(slopes[:, None, None] * j, dtype)

        return alibi

    if not layer.causal:
        said = "ALiBi's distance has a sign, so it favours later tokens."
        yield wrapping("alibi", said, alibi=by_position("float64"))

    def scaled(factor: float) -> str:
        is_scale = abs(factor / layer.score_scale - 1) < 0.02  # as close as half precision gets
        cause = ": the bias is added before the scale" * is_scale
        return f"ALiBi's slopes are {factor:.4g} times what they should be{cause}."

    yield Mistake(
        "alibi",
        scaled,
        lambda variant, factor: variant.having(alibi_slopes=slopes * factor),
        [1.0, layer.score_scale, 2, 0.5, 1 / layer.score_scale],
    )
    yield Mistake(
        "alibi",
        lambda found: f"ALiBi's slopes are about {listed(found)}, but should be {listed(slopes)}.",
        lambda variant, found: variant.having(alibi_slopes=found),
        [slopes, geometric],
        is_relative=False,
    )
