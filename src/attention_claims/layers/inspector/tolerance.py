"""How far rounding may move a correct layer's output, for each token."""

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector.variant import Variant

MARGIN = 5
"""Allowed errors, in units of the largest single rounding. A typical one is a third of that."""


def prediction(variant: Variant, X: Array, dtype: str, d: int) -> tuple[Array, Array]:
    """The output, and the distance from it that each token's may have when worked in `dtype`."""
    # Half precisions add up their products in float32. The wider types also round each sum.
    unit = MARGIN * UNITS[dtype] * (1 if dtype.endswith("16") else max(2, np.sqrt(d) / 3))
    Q, K, V = variant.projections(X)
    scores = variant.scores(Q, K)
    log_weights = variant.log_weights(variant.capped(scores))
    weights = np.exp(log_weights)
    heads = weights @ V
    output = variant.output(heads)

    blur = unit * (abs(scores) + np.sqrt(_squares(Q) @ _squares(K).mT) * abs(variant.scale))
    if variant.rope:  # a frequency's rounding is multiplied by the position
        blur *= 1 + np.arange(blur.shape[-1])[:, None] / 8
    if variant.softcap:
        reach = variant.capped(abs(scores) + blur) - variant.capped(abs(scores) - blur)
        blur = reach / 2 + unit * np.minimum(abs(scores), variant.softcap)
    if np.isfinite(variant.mask_fill):
        blur += unit * abs(variant.mask_fill) * ~variant.allowed(blur.shape[-1])

    shifts = _weight_shifts(log_weights, blur, variant.softmax_axis)
    errors = shifts**2 @ _squares(V) + unit**2 * (weights @ np.sqrt(_squares(V))) ** 2
    through_o = variant.merged(errors) @ (variant.o**2).sum(axis=0)
    biased = (output**2).sum(axis=-1) + (
        0 if variant.o_bias is None else variant.o_bias @ variant.o_bias
    )
    smallest = np.finfo("float32" if dtype == "bfloat16" else dtype).smallest_subnormal
    return output, np.sqrt(through_o + unit**2 * biased) + MARGIN * float(smallest) * np.sqrt(d)


def _squares(Y: Array) -> Array:
    """An entry that cancelled to nearly 0 still has the rounding of a typical one."""
    return np.asarray(Y**2 + (Y**2).mean(axis=-1, keepdims=True))


def _weight_shifts(log_weights: Array, blur: Array, axis: int) -> Array:
    """How far each weight moves if scores move by `blur`. Only gaps to the top score matter."""
    top = np.nan_to_num(log_weights, nan=0).argmax(axis=axis, keepdims=True)
    highest = np.exp(np.minimum(0, log_weights + blur + np.take_along_axis(blur, top, axis)))
    shifts = highest - np.exp(log_weights)
    np.put_along_axis(shifts, top, 0, axis)
    np.put_along_axis(
        shifts, top, np.minimum(1, np.linalg.norm(shifts, axis=axis, keepdims=True)), axis
    )
    return np.asarray(shifts)


def excess(observed: Array, predicted: Array, allowed: Array) -> Array:
    """Each token's error over what is allowed, so that above 1 is a difference.

    Where a mask leaves a token nothing to see, there is no prediction and any output passes.
    That excuses one token of a sequence at most, or a mask that hid everything would fit anything.
    """
    unpredicted = np.isnan(predicted).any(axis=-1)
    excused = unpredicted & (unpredicted.sum(axis=1, keepdims=True) == 1)
    with np.errstate(all="ignore"):
        ratios = np.hypot.reduce(abs(observed - predicted), axis=-1) / allowed
    return np.where(excused, 0, np.nan_to_num(ratios, nan=np.inf, posinf=np.inf))
