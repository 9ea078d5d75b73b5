"""Least nuclear norm under rank-one measurements, by Douglas-Rachford splitting."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from .interface import NotConverged

MAX_STEPS = 20_000
TOLERANCE = 1e-7


def min_nuclear_norm(a: np.ndarray, b: np.ndarray, t: np.ndarray) -> np.ndarray:
    a, b, t = (np.asarray(x, dtype=float) for x in (a, b, t))
    shape = (a.shape[1], b.shape[1])
    if not t.any():
        return np.zeros(shape)
    measured, shortest = _feasible_set(a, b, t)

    # The problem is homogeneous, so solve it at unit size with one fixed threshold.
    size = np.linalg.norm(shortest)
    shortest = shortest / size
    state = shortest.copy()
    for _ in range(MAX_STEPS):
        feasible = state - measured @ (state @ measured) + shortest
        reflected = (2 * feasible - state).reshape(shape)
        move = _shrink_singular_values(reflected, 0.1).ravel() - feasible
        if np.linalg.norm(move) < TOLERANCE:
            return size * feasible.reshape(shape)
        state += 1.5 * move  # over-relaxation; anything below 2 converges
    raise NotConverged(f"the splitting was still moving after {MAX_STEPS} steps")


def _feasible_set(a: np.ndarray, b: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal columns that span the measurements, and the shortest solution, flattened."""
    design = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1)
    # Pivoting sets aside the measurements that others imply.
    span, triangle, order = qr(design.T, mode="economic", pivoting=True)
    pivots = np.abs(np.diag(triangle))
    rank = int(np.sum(pivots > 1e-12 * pivots[0]))
    span = span[:, :rank]
    shortest = span @ solve_triangular(triangle[:rank, :rank], t[order[:rank]], trans="T")
    if np.linalg.norm(design @ shortest - t) > 1e-6 * np.linalg.norm(t):
        raise NotConverged("the measurements contradict each other")
    return span, shortest


def _shrink_singular_values(matrix: np.ndarray, amount: float) -> np.ndarray:
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    return (left * np.maximum(singular_values - amount, 0)) @ right
