"""The expected layer, changed on purpose: with other arguments, or with some steps wrapped."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.forward import ForwardPass
from attention_claims.layers.layer import AttentionLayer

Wrapper = Callable[..., Any]
"""Stands in for a method of `ForwardPass`. It gets the pass, that method, and its arguments."""


@dataclass(frozen=True, eq=False)
class Variant:
    """`at_once` is for a change that ties the queries together, which rules out blocks."""

    layer: AttentionLayer
    wrappers: tuple[tuple[str, Wrapper], ...] = ()
    at_once: bool = False

    def having(self, **arguments: Any) -> Self:
        """The weights are shared and nothing is checked, since thousands of these are made."""
        layer = copy.copy(self.layer)
        vars(layer).update(arguments)
        return replace(self, layer=layer)

    def wrapping(self, *, at_once: bool = False, **wrappers: Wrapper) -> Self:
        if at_once:
            wrappers["blocks"] = lambda forward, blocks, rows, K: [rows]
        joined = (*self.wrappers, *wrappers.items())
        return replace(self, wrappers=joined, at_once=self.at_once or at_once)

    def __call__(self, X: Array, rows: Array | None = None) -> Array:
        forward = ForwardPass(self.layer)
        for step, wrapper in self.wrappers:
            setattr(forward, step, partial(wrapper, forward, getattr(forward, step)))
        with np.errstate(all="ignore"):  # a wrong mask may leave a token nothing to see
            Y = forward(X)[:, rows] if self.at_once and rows is not None else forward(X, rows)
        vars(forward).clear()  # or the cycle through its wrappers would keep their arrays alive
        return Y
