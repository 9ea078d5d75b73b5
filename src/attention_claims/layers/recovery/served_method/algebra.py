"""Linear algebra that several steps share."""

import numpy as np

from attention_claims.contract import Array


def leading_svd(M: Array, rank: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The first `rank` singular triples, from a sketch. It is accurate if the rest are small."""
    rows = np.linalg.qr(M.T @ rng.standard_normal((len(M), rank + 8)))[0]
    columns = np.linalg.qr(M @ rows)[0]
    U, sizes, Vt = np.linalg.svd(columns.T @ M, full_matrices=False)
    return columns @ U[:, :rank], sizes[:rank], Vt[:rank]


def solved(gram: Array, right: Array) -> Array:
    """Normal equations, with a ridge at the level of rounding for unknowns that nothing shows."""
    ridge = 1e-15 * np.trace(gram, axis1=-2, axis2=-1)[..., None, None] + np.finfo(float).tiny
    return np.linalg.solve(gram + ridge * np.eye(gram.shape[-1]), right)


def least_squares(A: Array, B: Array) -> Array:
    """X with A X ≈ B, for stacks of matrices."""
    return solved(A.mT @ A, A.mT @ B)


def typical(vectors: Array) -> float:
    """The root mean square of their lengths."""
    return float(np.sqrt(np.vecdot(vectors, vectors).mean()))
