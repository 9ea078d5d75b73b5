"""Part of step 6: split one head's scores into the planes that RoPE turns.

Moving the keys back by a gap g gives the table A·R(−g)·Bᵀ, where the rows of A and B are the keys
and queries as the head sees them. One table fixes A and B up to an r × r matrix. The eigenvectors
of R fix that, as far as any answer can depend on it.
"""

from collections.abc import Iterable

import numpy as np
from numpy.linalg import norm
from scipy.optimize import linear_sum_assignment

from attention_claims.contract import Array

from .algebra import leading_svd, least_squares
from .model import rotated

SWEEPS = 200


def choose_gaps(frequencies: Array, longest: int, shortest: int, every_token: bool) -> list[int]:
    """Multiples of the step, of at least `shortest`, that best tells the planes apart."""
    if not len(frequencies):
        return [0, shortest]  # only to notice if positions matter after all
    # With every token's output one sequence serves all gaps. Otherwise each has its price.
    count, longest = (16, longest) if every_token else (4, max(longest // 2, 9))
    widest = max(longest // (count - 1), shortest + 2)
    steps = np.arange(max(shortest, 3 * widest // 4), widest + 1)
    angles = np.unique(np.concatenate([frequencies, -frequencies, [0]]))
    apart = abs(angles - angles[:, None])[np.triu_indices(len(angles), 1)]
    clarity = abs(np.sin(np.outer(steps, apart) / 2)) / np.minimum(1, widest * apart)
    step = int(steps[clarity.min(axis=1).argmax()])
    return list(range(0, longest + 1, step))[:count]


def at_gaps(Y: Array, gaps: Iterable[int], frequencies: Array) -> Array:
    """The rows of Y moved on by each gap in turn."""
    return np.concatenate([rotated(Y, gap, frequencies) for gap in gaps], axis=-2)


def factor(
    tables: Array, gaps: list[int], frequencies: Array, r: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """A and B, and the root mean square of what they leave unexplained."""
    # Block (i, j) is at gap i + j, so one more step on turns the whole matrix by R.
    half, k = len(gaps) // 2, tables.shape[1]
    hankel, shifted = (
        np.block([[tables[i + j + shift] for j in range(half)] for i in range(half)])
        for shift in (0, 1)
    )
    U, sizes, Vt = leading_svd(hankel, r, rng)
    roots = np.sqrt(sizes + 1e-30)
    A = U[:k] * roots
    if len(frequencies):
        A = A @ _planes((U / roots).T @ shifted @ (Vt.T / roots), gaps[1] * frequencies)

    # Alternating least squares mends what the eigenvectors got wrong.
    rows, columns, misfit = np.concatenate(tables), np.concatenate(tables.mT), np.inf
    for _ in range(SWEEPS):
        moved = at_gaps(A, np.negative(gaps), frequencies)
        B = least_squares(moved, rows).T
        before, misfit = misfit, float(norm(moved @ B.T - rows))
        if not misfit < 0.998 * before:
            break
        A = least_squares(at_gaps(B, gaps, frequencies), columns).T
    return A, B, misfit / np.sqrt(tables.size)


def _planes(turn: Array, angles: Array) -> Array:
    """A real basis in which `turn` rotates each pair of channels back by its angle."""
    roots, vectors = np.linalg.eig(turn)
    # Noise can split a pair of roots near ±1 into two real ones, which then share a plane.
    real = np.flatnonzero(roots.imag == 0)
    real = real[np.argsort(roots[real].real)]
    pairs, odd = real[: len(real) // 2 * 2].reshape(-1, 2), real[len(real) // 2 * 2 :]
    upper = roots.imag > 0
    found = np.concatenate([roots[upper], roots[pairs].mean(axis=1)])
    axes = np.hstack([vectors[:, upper], vectors[:, pairs[:, 0]] + 1j * vectors[:, pairs[:, 1]]])

    angles = np.pad(angles, (0, len(found) - len(angles)))
    wanted = np.cos(angles) + 1j * abs(np.sin(angles))
    axes = axes[:, linear_sum_assignment(abs(wanted[:, None] - found) ** 0.5)[1]]
    axes = np.where(np.sin(angles) > 0, axes.conj(), axes)
    return np.hstack([np.ascontiguousarray(axes).view(float), vectors[:, odd].real])
