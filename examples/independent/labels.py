"""One head from the signs of its answers."""

import math
from collections.abc import Callable

import numpy as np

from .frames import frame_around
from .interface import Head, Oracle, PrecisionLost


def learn_from_labels(
    oracle: Oracle, *, d: int, rng: np.random.Generator, norm_bound: float, eps: float
) -> Head:
    # An error in v's direction shifts every score, and scores are scaled up by the bound.
    ratio_accuracy = eps / (32 * d**2 * max(norm_bound, 1))
    if ratio_accuracy < np.finfo(float).eps:
        raise PrecisionLost(f"float64 cannot reach eps = {eps}")
    v = _value_direction(oracle, d, ratio_accuracy)

    frame = frame_around(v, rng)
    probes = frame / math.sqrt(norm_bound)  # keeps every score within ±1
    score_accuracy = min(eps / (4 * d * norm_bound), 0.25)
    scores = np.array([[_score(oracle, u, -q, score_accuracy) for q in probes] for u in probes])
    return -norm_bound * frame.T @ scores @ frame, v


def _value_direction(oracle: Oracle, d: int, accuracy: float) -> np.ndarray:
    signs = np.asarray(oracle(np.eye(d)[:, None, :]), dtype=float)
    axes = np.diag(signs)  # each has a positive value

    # Ratios to the largest entry lie in [0, 1], whatever the margin is.
    largest = 0
    for i in range(1, d):
        if oracle([axes[i] - axes[largest]]) > 0:
            largest = i

    def ratio(i: int) -> float:
        return _bisect(lambda guess: oracle([axes[i] - guess * axes[largest]]) > 0, 0, 1, accuracy)

    v = signs * [1.0 if i == largest else ratio(i) for i in range(d)]
    return v / np.linalg.norm(v)


def _score(oracle: Oracle, u: np.ndarray, q: np.ndarray, accuracy: float) -> float:
    """uᵀWq, given that u·v = -q·v > 0."""

    def exceeds(guess: float) -> bool:
        # This stretch keeps the score, and makes the answer zero if the guess is right.
        stretch = math.sqrt(1 + math.exp(-guess))
        return oracle([q / stretch + stretch * u, q / stretch]) > 0

    return _bisect(exceeds, -1, 1, accuracy)


def _bisect(exceeds: Callable[[float], bool], low: float, high: float, accuracy: float) -> float:
    while high - low > 2 * accuracy:
        middle = (low + high) / 2
        low, high = (middle, high) if exceeds(middle) else (low, middle)
    return (low + high) / 2
