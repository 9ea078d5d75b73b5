"""The convex program of A's Theorem 5.1 (v1): minimise ‖W‖_* subject to a_kᵀ W b_k = t_k."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import scipy  # loads scipy.linalg at its first use, which halves the start of an audit

from attention_claims.contract import Array, NotConverged, NotIdentifiable
from attention_claims.contract.numbers import real_array

from .nuclear_finish import finish

MAX_MEASUREMENTS = 16_384
"""The m × m Gram matrix then takes 2 GiB."""

MAX_WIDTH = 2048
MAX_ITERATIONS = 6000
TOLERANCE = 1e-10
"""The relative step, or misfit and duality gap, at which the solver stops."""

ROUNDING = 1e-13
"""A shorter relative step may be rounding error alone."""

ROUND = 30
"""The iterations between two changes of the threshold. A Gaussian W of low rank needs about 10."""

CONSISTENCY = 1e-7
"""A larger relative misfit of the least-norm solution is no rounding error."""

WELL_CONDITIONED = 1e-4
"""With 1/‖G⁻¹‖₁ above this, a float32 solve with the Gram matrix G gains 3 digits or more."""

MEMORY = 16
"""How many past steps Anderson's extrapolation combines."""


def min_nuclear_norm(a: Any, b: Any, t: Any) -> Array:
    """The W of least nuclear norm with `a[k] @ W @ b[k] == t[k]`, in float64.

    Douglas–Rachford splitting: alternate the projection onto the constraints with the shrinking
    of singular values. The m × d² matrix of the constraints is never built.

    Raises:
        NotIdentifiable: no matrix meets the constraints.
        NotConverged: the iteration did not settle.
    """
    return solve_to(a, b, t, noise=0)


def solve_to(a: Any, b: Any, t: Any, noise: float) -> Array:
    """The same, for a t with this relative error. Iterating further would only fit the error."""
    a, b, t = _unit_constraints(a, b, t)
    size = abs(t).max()
    if size == 0:
        return np.zeros((a.shape[1], b.shape[1]))
    if t[~(a.any(axis=1) & b.any(axis=1))].any():
        raise NotIdentifiable("a measurement is not 0, but its a_k or b_k is: no matrix fits it")
    t = t / size
    project, independent = _projection(a, b, t)

    # Projecting again wins back the digits that the Gram matrix costs.
    for _ in range(3):
        least_norm = project(np.zeros((a.shape[1], b.shape[1])))
    if abs(_measure(a, b, least_norm) - t).max() > max(CONSISTENCY, 100 * noise):
        raise NotIdentifiable("the measurements contradict each other: no matrix fits them all")
    if independent == least_norm.size:
        return np.asarray(size * least_norm)
    return np.asarray(size * _split(a, b, t, project, least_norm, max(TOLERANCE, noise)))


def _split(
    a: Array, b: Array, t: Array, project: Callable[[Array], Array], X: Array, tolerance: float
) -> Array:
    """The splitting, from an X that fits. It iterates on Z = X − threshold·Y, where Y is the dual.

    Any threshold converges, but a singular value σ far below it takes threshold/σ steps to appear.
    Meanwhile Y drifts and X stands still. So each round moves the threshold towards the ratio of
    the distances that X and Y have just gone, which brings it down to σ.
    """
    highest = threshold = 0.8 * float(np.linalg.norm(X, 2))
    Y, next_try = np.zeros_like(X), 0.01

    def step(Z: Array) -> Array:
        X = project(Z)
        return np.asarray(_shrunk(2 * X - Z, threshold) - X)

    for _ in range(MAX_ITERATIONS // ROUND):
        # Y's error is the step over the threshold, so a lower threshold needs a shorter last step.
        last_step = max(tolerance * threshold / highest, ROUNDING)
        for Z, relative_step in islice(_iterates(step, X - threshold * Y), ROUND):
            if relative_step <= last_step:
                return project(Z)
            if relative_step <= next_try:
                fit, next_try = project(Z), relative_step / 100
                guess, dual = _shrunk(2 * fit - Z, threshold), (fit - Z) / threshold
                if (W := finish(a, b, t, guess, dual, tolerance)) is not None:
                    return project(W - (fit - Z))  # `project` starts from its last correction
        old_X, old_Y, X = X, Y, project(Z)
        Y = (X - Z) / threshold
        balanced = np.linalg.norm(X - old_X) / np.maximum(np.linalg.norm(Y - old_Y), ROUNDING)
        threshold = np.clip(np.sqrt(threshold * balanced), tolerance * highest, highest)
    raise NotConverged(f"the nuclear-norm solver did not settle in {MAX_ITERATIONS} iterations")


def _shrunk(Z: Array, threshold: float) -> Array:
    """Z with each singular value lowered by `threshold`, or to 0."""
    U, singular, Vt = np.linalg.svd(Z, full_matrices=False)
    kept = singular > threshold
    return np.asarray(U[:, kept] * (singular[kept] - threshold) @ Vt[kept])


def _measure(a: Array, b: Array, W: Array) -> Array:
    return np.asarray(np.vecdot(a @ W, b))


def _projection(a: Array, b: Array, t: Array) -> tuple[Callable[[Array], Array], int]:
    """The projection onto the constraints, and how many of them are independent.

    Each call refines the correction of the call before, so the error of a solve shrinks with the
    iteration's steps. That is why a float32 factor costs the result no digits.
    """
    L, keep = _cholesky(a, b)
    a, b, t, correction = a[keep], b[keep], t[keep], np.zeros((a.shape[1], b.shape[1]))
    solve = scipy.linalg.blas.get_blas_funcs("trsv", [L])

    def project(Z: Array) -> Array:
        misfit = t - _measure(a, b, Z + correction)
        weights = solve(L, solve(L, misfit, lower=True), lower=True, trans=1)
        correction[:] += a.T @ (weights[:, None] * b)
        return np.asarray(Z + correction)

    return project, len(keep)


def _cholesky(a: Array, b: Array) -> tuple[Array, Array]:
    """The factor of the Gram matrix of some independent constraints, and which those are."""
    L, failed = scipy.linalg.lapack.spotrf(
        _gram(a, b, np.float32), lower=True, overwrite_a=True, clean=False
    )
    if not failed and scipy.linalg.lapack.spocon(L, anorm=1, uplo="L")[0] > WELL_CONDITIONED:
        return L, np.arange(len(a))
    del L
    # Pivoting drops dependent constraints, of which there are some once m > d².
    L, order, rank, _ = scipy.linalg.lapack.dpstrf(
        _gram(a, b, float), tol=1e-12, lower=True, overwrite_a=True
    )
    rank = min(rank, a.shape[1] * b.shape[1])
    return np.asfortranarray(L[:rank, :rank]), order[:rank] - 1


def _gram(a: Array, b: Array, dtype: type) -> Array:
    """The lower triangle of ⟨a_k b_kᵀ, a_l b_lᵀ⟩ = (a_k·a_l)(b_k·b_l), in Fortran's order."""
    a, b = a.astype(dtype), b.astype(dtype)
    upper: Array = np.zeros((len(a), len(a)), dtype)
    for k in range(0, len(a), 128):
        rows = slice(k, k + 128)
        upper[rows, k:] = (a[rows] @ a[k:].T) * (b[rows] @ b[k:].T)
    return upper.T


def _iterates(step: Callable[[Array], Array], Z: Array) -> Iterator[tuple[Array, float]]:
    """Each Z ← Z + step(Z), with Anderson's extrapolation, and its next step's relative size."""
    (moves, changes), products = np.zeros((2, MEMORY, Z.size)), np.zeros((MEMORY, MEMORY))
    g = step(Z)
    for iteration in count():
        length = np.linalg.norm(g)
        yield Z, float(length / np.linalg.norm(Z))
        damping = 1e-10 * np.trace(products) + 1e-8 * length**2
        mix = np.linalg.solve(products + damping * np.eye(MEMORY), changes @ g.ravel())
        new_Z = Z + g - (mix @ moves).reshape(Z.shape)
        new_g = step(new_Z)
        if np.linalg.norm(new_g) > length:  # the plain step never lengthens, so fall back on it
            new_Z = Z + g
            new_g = step(new_Z)
        oldest = iteration % MEMORY
        moves[oldest], changes[oldest] = (new_Z + new_g - Z - g).ravel(), (new_g - g).ravel()
        products[oldest] = products[:, oldest] = changes @ changes[oldest]
        Z, g = new_Z, new_g


def _unit_constraints(a: Any, b: Any, t: Any) -> tuple[Array, Array, Array]:
    """The same constraints, checked, with every row of a and b scaled to length 1."""
    a, b, t = (real_array(x, name).astype(float) for x, name in ((a, "a"), (b, "b"), (t, "t")))
    if (a.ndim, b.ndim, t.ndim) != (2, 2, 1) or not len(a) == len(b) == len(t):
        raise ValueError(
            f"a, b and t must have shapes (m, d), (m, d) and (m,), not {a.shape}, {b.shape} and "
            f"{t.shape}"
        )
    if a.size == 0 or b.size == 0:
        raise ValueError("a and b are empty: there must be at least one measurement")
    if len(t) > MAX_MEASUREMENTS or max(a.shape[1], b.shape[1]) > MAX_WIDTH:
        raise ValueError(
            f"a has shape {a.shape} and b {b.shape}; the limits are {MAX_MEASUREMENTS:,} "
            f"measurements and width {MAX_WIDTH:,}"
        )
    length_a, length_b = _lengths(a), _lengths(b)
    return a / length_a[:, None], b / length_b[:, None], t / length_a / length_b


def _lengths(rows: Array) -> Array:
    """Each row's length, safe from overflow and underflow. A row of zeros gets 1."""
    top = np.where(rows.any(axis=1), abs(rows).max(axis=1), 1)
    return np.asarray(top * np.maximum(np.linalg.norm(rows / top[:, None], axis=1), 1))
