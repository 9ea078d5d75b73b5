"""Learners that read one head's scores from the values of two-token probes."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logit

from .formulas import clipped_logit
from .frames import frame_around, random_frame
from .interface import Head, NotIdentifiable, Oracle, PrecisionLost
from .nuclear_norm import min_nuclear_norm

BatchFunction = Callable[[np.ndarray], np.ndarray]


def learn_single_head(
    oracle: BatchFunction, *, d: int, rng: np.random.Generator, norm_bound: float
) -> Head:
    v = _read_values(oracle, d)
    left, right = frame_around(v, rng), random_frame(d, rng)
    scores = _read_scores(oracle, v, *_all_pairs(left, right), norm_bound)
    return left.T @ scores.reshape(d, d) @ right, v


def learn_low_rank(
    oracle: Oracle, *, d: int, rng: np.random.Generator, norm_bound: float, measurements: int
) -> Head:
    v = _read_values(oracle, d)
    # Scaling a measurement leaves its constraint unchanged, so unit Gaussians serve.
    probes = rng.standard_normal((2, measurements, d))
    u, q = probes / np.linalg.norm(probes, axis=2, keepdims=True)
    return min_nuclear_norm(u, q, _read_scores(oracle, v, u, q, norm_bound)), v


def learn_noisy(oracle: Oracle, *, d: int, norm_bound: float) -> Head:
    # The guarantee is proved for these probes, so there is no freedom here.
    v = _read_values(oracle, d)
    u_length, q_length = 1 / max(norm_bound, 2), 0.5
    u, q = _all_pairs(u_length * np.eye(d), q_length * np.eye(d))
    scores = [clipped_logit(weight) for weight in _first_token_weights(oracle, v, u, q)]
    return np.reshape(scores, (d, d)) / (u_length * q_length), v


def learn_orthogonal_heads(
    oracle: Oracle, *, rng: np.random.Generator, norm_bound: float, bases: Sequence[np.ndarray]
) -> list[Head]:
    def learn_inside(basis: np.ndarray) -> Head:
        W, v = learn_single_head(
            lambda batch: oracle(batch @ basis.T), d=basis.shape[1], rng=rng, norm_bound=norm_bound
        )
        return basis @ W @ basis.T, basis @ v

    return [learn_inside(np.asarray(basis, dtype=float)) for basis in bases]


def _read_values(oracle: BatchFunction, d: int) -> np.ndarray:
    v = np.asarray(oracle(np.eye(d)[:, None, :]), dtype=float)
    if not v.any():
        raise NotIdentifiable("every value is zero, which hides the scores")
    return v


def _all_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))


def _first_token_weights(
    oracle: BatchFunction, v: np.ndarray, u: np.ndarray, q: np.ndarray
) -> np.ndarray:
    """The sigmoid of uᵀWq, for each row of u and q."""
    answers = np.asarray(oracle(np.stack([q + u, q], axis=1)), dtype=float)
    return (answers - q @ v) / (u @ v)


def _read_scores(
    oracle: BatchFunction, v: np.ndarray, u: np.ndarray, q: np.ndarray, norm_bound: float
) -> np.ndarray:
    """uᵀWq for unit rows u and q, which are shrunk to keep the sigmoid on its slope."""
    shrink = norm_bound**-0.5
    weights = _first_token_weights(oracle, v, shrink * u, shrink * q)
    if not np.all(np.abs(weights - 0.5) < 0.5 - 1e-8):
        raise PrecisionLost("a probe saturated the softmax; is the norm bound too small?")
    return logit(weights) * norm_bound
