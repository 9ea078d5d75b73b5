"""Known mistakes between the projections and the weights: norms, scale, masks, softmax, sinks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.mistake import Mistake, having, listed, wrapping
from attention_claims.layers.inspector.variant import Variant
from attention_claims.layers.layer import AttentionLayer


def score_mistakes(layer: AttentionLayer) -> Iterator[Mistake]:
    for family in (_masks, _scale, _softmax, _norms, _sinks):
        yield from family(layer)


def _all_keys(forward: Any, step: Any, i: Array, length: int) -> slice:
    return slice(None)


def _masks(layer: AttentionLayer) -> Iterator[Mistake]:
    def mask(sentence: str, **wrappers: Any) -> Mistake:
        return wrapping("mask", sentence, span=_all_keys, **wrappers)

    if layer.causal:
        yield having("mask", "The causal mask is absent.", causal=False)
        yield mask(
            "The mask is off by one: a token sees the next one.",
            visible=lambda forward, step, i, j: step(i, j) | (j == i[:, None] + 1),
        )
        yield mask(
            "The mask is off by one: a token does not see itself.",
            visible=lambda forward, step, i, j: step(i, j) & (j != i[:, None]),
        )
    else:
        yield having("mask", "There is a causal mask, where none is expected.", causal=True)
    if layer.window:
        yield having("mask", "The window is absent.", window=None)
        yield having("mask", "The window is one too wide.", window=layer.window + 1)
        yield having("mask", "The window is one too narrow.", window=max(1, layer.window - 1))
    if not (layer.causal or layer.window):
        return
    yield mask("The mask is inverted.", visible=lambda forward, step, i, j: ~step(i, j))
    yield mask(
        "The scores are multiplied by the mask, so a masked score is 0.",
        mask=lambda forward, step, scores, visible: scores * visible,
    )
    added = "The mask is added to the scores as 0 and 1, with 1 where a token"
    yield mask(f"{added} may look.", mask=lambda forward, step, scores, seen: scores + seen)
    yield mask(f"{added} may not look.", mask=lambda forward, step, scores, seen: scores + ~seen)

    def finite_fill(replaces: bool) -> Mistake:
        def apply(variant: Variant, fill: float) -> Variant:
            def filled(forward: Any, step: Any, scores: Array, visible: Array) -> Array:
                return np.where(visible, scores, -fill if replaces else scores - fill)

            return variant.wrapping(span=_all_keys, mask=filled)

        verb = "sets masked scores to" if replaces else "adds to masked scores"
        said = f"The mask {verb} a finite fill, about {{:.3g}}, which large scores overcome."
        others = [first * 10.0**power for power in range(1, 12) for first in (1, 3)]
        return Mistake("mask", lambda fill: said.format(-fill), apply, [1e9, 1e4, 65504, *others])

    yield from map(finite_fill, (False, True))


def _scale(layer: AttentionLayer) -> Iterator[Mistake]:
    scale = layer.score_scale
    named = {
        "missing": 1 / scale,
        "applied twice": scale,
        "taken from the model's width": layer.d**-0.5 / scale,
        "inverted": scale**-2,
        "the default, 1/√(head size)": layer.head_size**-0.5 / scale,
    }

    def scaled(factor: float) -> str:
        # A half precision gives the factor to about 1%.
        near = [name for name, value in named.items() if abs(factor / value - 1) < 0.02]
        causes = " or ".join(name for name in near if abs(named[name] - 1) > 1e-9)
        cause = f": the scale is {causes}" if causes else ""
        gains = "" if layer.q_norm is None else " A QK-norm gain that is off as much does the same."
        return f"The scores are {factor:.7g} times what they should be{cause}.{gains}"

    yield Mistake(
        "scale",
        scaled,
        lambda variant, factor: variant.having(scale=variant.layer.score_scale * factor),
        [1.0, *named.values(), *2.0 ** np.arange(-8, 9)],
    )


def _softmax(layer: AttentionLayer) -> Iterator[Mistake]:
    yield wrapping(
        "softmax-axis",
        "The softmax is taken over the queries, not the keys.",
        softmax=lambda forward, step, scores: step(scores.mT).mT,
        at_once=True,
    )
    if layer.softcap:
        yield having("softcap", "The soft cap is missing.", softcap=None)
    yield Mistake(
        "softcap",
        lambda cap: f"The soft cap is {cap:.6g}, but should be {layer.softcap or 'absent'}.",
        lambda variant, cap: variant.having(softcap=cap),
        [50, 30, 20, 10, 5, 2, 1, 100, 1000],
    )


def _norms(layer: AttentionLayer) -> Iterator[Mistake]:
    gains = {n: g for n in ("q_norm", "k_norm") if (g := getattr(layer, n)) is not None}
    ones = np.ones(layer.head_size)
    if not gains:
        if layer.head_size > 1:
            sentence = "Queries and keys are normalised, where no QK-norm is expected."
            yield wrapping("qk-norm", sentence, normalise=_with_unit_gains)
        return
    yield having("qk-norm", "The QK-norm is missing.", q_norm=None, k_norm=None)
    yield having("qk-norm", "The QK-norm's gains are dropped.", **dict.fromkeys(gains, ones))
    raised = {name: 1 + gain for name, gain in gains.items()}
    yield having("qk-norm", "The QK-norm multiplies by 1 + gain, not by the gain.", **raised)
    if len(gains) == 2:
        for name, other in (("q_norm", "k_norm"), ("k_norm", "q_norm")):
            yield having("qk-norm", f"{name} is missing.", **{name: None})
            yield having("qk-norm", f"{name} has the gains of {other}.", **{name: gains[other]})
        sentence = "The gains of q_norm and k_norm are exchanged."
        yield having("qk-norm", sentence, q_norm=layer.k_norm, k_norm=layer.q_norm)
    for words, normalise in {
        "subtracts the mean, as a layer norm": _centred,
        "is taken over all heads at once": _across_heads,
        "has its gains, but does not divide": _undivided,
    }.items():
        yield wrapping("qk-norm", f"The QK-norm {words}.", normalise=normalise)
    if layer.rope:
        yield wrapping(
            "qk-norm",
            "The QK-norm comes after RoPE, not before it.",
            normalise=lambda forward, step, Y, gains: Y,
            queries=lambda f, step, X: type(f).normalise(f, step(X), f.layer.q_norm),
            keys=lambda f, step, X: type(f).normalise(f, step(X), f.layer.k_norm),
        )
    yield Mistake(
        "qk-norm",
        lambda eps: f"The QK-norm's ε is about {eps:.2g}, but should be {layer.norm_eps:g}.",
        lambda variant, eps: variant.having(norm_eps=eps),
        [1e-5, 1e-6, 1e-8, 1e-12, 1e-3, 1e-30, 0.1],
    )

    def with_gains(variant: Variant, values: Array) -> Variant:
        return variant.having(**dict(zip(gains, np.split(values, len(gains)), strict=True)))

    sentence = "The QK-norm has other gains than the expected ones."
    starts = [np.concatenate(list(gains.values())), np.tile(ones, len(gains))]
    yield Mistake("qk-norm", lambda values: sentence, with_gains, starts)


def _with_unit_gains(forward: Any, step: Any, Y: Array, gains: None) -> Any:
    return step(Y, np.ones(Y.shape[-1]))


def _centred(forward: Any, step: Any, Y: Array, gains: Array | None) -> Any:
    return Y if gains is None else step(Y - Y.mean(axis=-1, keepdims=True), gains)


def _undivided(forward: Any, step: Any, Y: Array, gains: Array | None) -> Any:
    return Y if gains is None else Y * gains


def _across_heads(forward: Any, step: Any, Y: Array, gains: Array | None) -> Any:
    mean_square = (Y**2).mean(axis=(1, 3), keepdims=True)
    return Y if gains is None else Y / np.sqrt(mean_square + forward.layer.norm_eps) * gains


def _sinks(layer: AttentionLayer) -> Iterator[Mistake]:
    if (sinks := layer.sinks) is None:
        yield wrapping(
            "sinks",
            "The softmax has a sink of 0, or a 1 in its denominator, where none is expected.",
            softmax=lambda f, step, S: step(np.pad(S, [(0, 0)] * 3 + [(0, 1)]))[..., :-1],
        )
        return
    yield having("sinks", "The sinks are missing.", sinks=None)
    sentence = "The sinks are multiplied by the scale, as the other scores are."
    yield having("sinks", sentence, sinks=sinks * layer.score_scale)
    yield having("sinks", "The sinks are in the reverse order of the heads.", sinks=sinks[::-1])

    def unshifted(forward: Any, step: Any, scores: Array) -> Any:
        return step(scores - scores.max(axis=-1, keepdims=True))

    sentence = "The highest score is subtracted from the scores, but not from the sinks."
    yield wrapping("sinks", sentence, softmax=unshifted)
    yield Mistake(
        "sinks",
        lambda found: f"The sinks are about {listed(found)}, but should be {listed(sinks)}.",
        lambda variant, found: variant.having(sinks=found),
        [sinks, 0 * sinks, -sinks],
        is_relative=False,
    )
