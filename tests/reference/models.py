"""Small true models, and oracles for them that share no code with the harness's."""

import mpmath
import numpy as np

from attention_claims import Oracle, reference
from attention_claims.contract.numbers import as_mpf


def head(d, seed=0, rank=None, norm=1.0):
    rng = np.random.default_rng([d, seed])
    W = rng.integers(-99, 100, (d, rank or d)) @ rng.integers(-99, 100, (rank or d, d))
    v = rng.choice([-1, 1], d) * rng.uniform(0.5, 1, d)
    scale = float(np.float32(0.999 * norm / np.linalg.norm(W)))  # short, so the rank stays exact
    return W * scale, v / np.linalg.norm(v)


def function(heads):
    def fn(X):
        if X.dtype == object:
            return np.array([reference.attention(x, heads) for x in X])
        total = 0
        for W, v in heads:
            scores = np.einsum("bnd,bd->bn", X, X[:, -1] @ W.T)
            weights = np.exp(scores - scores.max(axis=1, keepdims=True))
            total = total + (weights * (X @ v)).sum(axis=1) / weights.sum(axis=1)
        return total

    return fn


def oracle_of(fn, d, digits=None, noise=0.0):
    rng = np.random.default_rng(0)
    noisy = (lambda X: fn(X) + noise * rng.uniform(-1, 1, len(X))) if noise else fn
    return Oracle(noisy, d, digits=digits, tolerance=noise)


def labels_of(fn, d, digits=None):
    return Oracle(lambda X: np.where(fn(X) >= 0, 1, -1), d, digits=digits)


def error_in_w(found, heads):
    """The worst relative error of a true W, against the nearest one that was found."""
    assert len(found) == len(heads)
    return max(
        min(mpmath.norm(list((as_mpf(ours[0]) - W).flat)) for ours in found)
        / (np.linalg.norm(W) or 1)
        for W, _ in heads
    )
