"""Transformers: the attention from the odd part of the function, then the ReLU layer."""

from collections.abc import Callable
from typing import Any

import mpmath as mp
import numpy as np

from .interface import NotIdentifiable, Oracle, Transformer
from .multi_head import find_heads
from .one_head import learn_single_head
from .relu_layer import find_relu_layer


def learn_transformer(
    oracle: Oracle, *, d: int, rng: np.random.Generator, norm_bound: float, max_units: int
) -> Transformer:
    W, _ = learn_single_head(_odd_part(oracle), d=d, rng=rng, norm_bound=norm_bound)
    A, w = find_relu_layer(oracle, W[None], np.finfo(float).eps, rng, max_units)
    return W, A, w


def learn_multi_head_transformer(
    oracle: Oracle,
    *,
    d: int,
    rng: np.random.Generator,
    norm_bound: float,
    max_heads: int,
    max_units: int,
) -> Transformer:
    noise = 2 * oracle.tolerance
    heads = find_heads(_odd_part(oracle), noise, d, rng, norm_bound, max_heads, stable=False)
    if not heads:
        raise NotIdentifiable("the function is even, so its odd part shows no head")
    Ws = np.array([W for W, _ in heads])
    A, w = find_relu_layer(oracle, Ws, mp.mpf(10) ** -mp.mp.dps, rng, max_units)
    return Ws, A.reshape(len(heads), d, -1), w


def _odd_part(oracle: Oracle) -> Callable[[np.ndarray], Any]:
    """ReLU(t) - ReLU(-t) = t and the scores are even in X, so this is plain attention."""
    return lambda tokens: oracle(tokens) - oracle(-tokens)
