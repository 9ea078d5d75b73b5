"""What a correct layer loses to rounding, found by running it with random errors of that size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector.inspected import is_half
from attention_claims.layers.inspector.variant import Variant, Wrapper

MARGIN = 4
"""The errors are this many times a real rounding's.

They are enlarged before the run, not after it, so that they also overturn a near tie of scores.
"""

SPREAD = 0.74
"""Uniform errors within ±0.74 units have the same mean square as rounding to nearest."""


@dataclass(frozen=True)
class Rounding:
    """Random errors for a function that works in `dtype`, on sums of up to `terms` products."""

    dtype: str
    terms: int
    rng: np.random.Generator

    @property
    def unit(self) -> float:
        # Half precisions add up their products in float32. The wider types also round each sum.
        return UNITS[self.dtype] * (1 if is_half(self.dtype) else max(4, self.terms**0.5 / 2))

    def noise(self, shape: tuple[int, ...]) -> Array:
        """In units. Batch rows and heads share it, which saves time, as their numbers differ."""
        return self.rng.uniform(-MARGIN * SPREAD, MARGIN * SPREAD, shape[-2:])

    def __call__(self, Y: Array, roundings: float = 1, at_least: float = 0) -> Array:
        """Y after so many roundings, whose unit is no finer than `at_least`."""
        errors = self.noise(Y.shape) * (max(self.unit, at_least) * roundings**0.5)
        if self.dtype == "float16":  # the only type whose subnormal numbers are within reach
            return np.asarray(Y + errors * (abs(Y) + np.finfo("float16").smallest_normal))
        return np.asarray(Y * (1 + errors))


def with_rounding(variant: Variant, rounding: Rounding, angle_type: str, upcasts: bool) -> Variant:
    """Each step errs as often as plain, unfused code rounds in it.

    Args:
        angle_type: RoPE's angles are worked in this type, whatever the layer's own is.
        upcasts: The norms and the softmax are worked in float32, even in a float64 layer.
    """
    layer, single = variant.layer, UNITS["float32"]
    upcast = single if upcasts else 0

    def after(roundings: float, at_least: float = 0) -> Wrapper:
        return lambda forward, step, *given: rounding(step(*given), roundings, at_least)

    def project(forward: Any, step: Any, X: Array, M: Array, bias: Array | None) -> Array:
        # An error in each input has the effect of an error in each weight.
        return rounding(step(rounding(X), M, bias), 1 if bias is None else 2)

    def normalise(forward: Any, step: Any, Y: Array, gains: Array | None) -> Array:
        return Y if gains is None else rounding(step(Y, gains), 3, 2 * upcast)

    def angles(forward: Any, step: Any, *given: Array) -> Array:
        exact = step(*given)  # a power, a quotient and a product make each angle
        unit = 2 * UNITS[angle_type]
        return np.asarray(exact + rounding.noise(exact.shape) * unit * (abs(exact) + 1))

    def alibi(forward: Any, step: Any, scores: Array, i: Array, j: Array) -> Array:
        # Some code adds slope × position, in float32, and leaves the rest to the softmax.
        reach = forward.layer.alibi_slopes[:, None, None] * j * (2 * single)
        return np.asarray(rounding(step(scores, i, j), 2) + rounding.noise(scores.shape) * reach)

    steps: dict[str, Wrapper] = {"project": project, "normalise": normalise, "angles": angles}
    steps |= dict.fromkeys(("scores", "softmax"), after(2, 2 * upcast))
    steps["merge"] = after(1, 2 * upcast)
    optional: dict[str, tuple[object, Wrapper]] = {
        "rotate": (layer.rope, after(3)),
        "cap": (layer.softcap, after(3)),
        "alibi": (layer.alibi_slopes is not None, alibi),
    }
    steps |= {name: wrapper for name, (is_there, wrapper) in optional.items() if is_there}
    if layer.sinks is not None:
        variant = variant.having(sinks=rounding(layer.sinks))
    return variant.wrapping(at_once=False, **steps)
