"""The two closed formulas of the contract."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, softmax

from .interface import Head


def attention(X: np.ndarray, heads: Sequence[Head]) -> float:
    tokens = np.asarray(X, dtype=float)
    total = 0.0
    for W, v in heads:
        scores = tokens @ (np.asarray(W, dtype=float) @ tokens[-1])
        total += softmax(scores) @ (tokens @ np.asarray(v, dtype=float))
    return float(total)


def clipped_logit(alpha: float) -> float:
    return float(logit(min(max(float(alpha), expit(-0.5)), expit(0.5))))
