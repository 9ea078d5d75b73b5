"""The identity that tells heads apart.

A score is linear in the key. So at three evenly spaced multiples of u, one head's weights a, b, c
have odds in geometric progression, which is to say that

    ac − b² = 2abc − b²(a + c).

A mixture of heads breaks this. So it singles out the H linear forms that each read one head's
weight from an answer.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, permutations

import numpy as np
from numpy.linalg import norm
from scipy.linalg import eig, null_space

from attention_claims.contract import Array

from .algebra import leading_svd

MULTIPLES = np.array([1, 0.3, -0.4])
PENCILS = 4
STEPS = 12


def cubic(a: Array, b: Array, c: Array) -> Array:
    """Zero at one head's three weights."""
    return np.asarray(a * c - b * b - 2 * a * b * c + b * b * (a + c))


def separate(
    gains: Array, total: Array, H: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Factor gains (3, n, d) as weights (3, n, H) times values (H, d) that add up to `total`.

    Returns the values, the weights, and the worst head's root mean square of the cubic.
    """
    _, sizes, axes = leading_svd(np.concatenate(gains), H, rng)
    sizes = sizes / np.sqrt(gains.shape[1])
    Y, ones = gains @ axes.T / sizes, axes @ total / sizes

    starts = [
        _polished(forms / (ones @ forms), Y, ones)
        for quadratics in (_quadratic_parts(*Y), _curvatures(*Y))
        for forms in _shared_forms(quadratics, rng)
    ]
    # A start may lead two forms to one head, which leaves them ill-conditioned.
    forms = min(starts, key=lambda L: _misfit(Y @ L) * np.linalg.cond(L))
    return np.linalg.pinv(forms) @ (axes * sizes[:, None]), Y @ forms, _misfit(Y @ forms)


def _shared_forms(quadratics: Array, rng: np.random.Generator) -> Iterator[Array]:
    """The ℓ_h of matrices Σ_h λ_h·ℓ_h ℓ_hᵀ, from the eigenvectors of a few random pencils."""
    for mix in rng.standard_normal((PENCILS, 2, len(quadratics))):
        duals = eig(*np.tensordot(mix, quadratics, 1))[1]
        yield np.linalg.pinv(duals.real + duals.imag).T


def _quadratic_parts(a: Array, b: Array, c: Array) -> Array:
    """The H symmetric matrices T for which aᵀTc − bᵀTb equals some cubic of the right form."""
    H = a.shape[1]
    i, j = np.triu_indices(H)
    triples = np.array(list(combinations_with_replacement(range(H), 3))).T
    left = a[:, i] * c[:, j] + a[:, j] * c[:, i] - 2 * b[:, i] * b[:, j]
    right = sum(
        b[:, x] * (2 * a[:, y] * c[:, z] - b[:, y] * (a + c)[:, z])
        for x, y, z in permutations(triples)
    )
    triangle = np.asarray(np.linalg.qr(np.hstack([right, left]), mode="r"))
    unexplained = triangle[-len(i) :, -len(i) :]  # of the left side, by the right
    T = np.zeros((H, H, H))
    T[:, i, j] = np.linalg.svd(unexplained).Vh[-H:]
    return np.asarray(T + T.mT)


def _curvatures(a: Array, b: Array, c: Array) -> Array:
    """The same for low scores, which noise hides from the full cubic: a − 2b + c ∝ (a − c)²."""
    H, slope = a.shape[1], a - c
    i, j = np.triu_indices(H)
    T = np.zeros((H, H, H))
    T[:, i, j] = np.linalg.lstsq(slope[:, i] * slope[:, j], a - 2 * b + c)[0].T
    return np.asarray(T + T.mT)


def _polished(forms: Array, Y: Array, ones: Array) -> Array:
    """Gauss–Newton on the cubic, among the forms that give `total` the weight 1."""
    free = null_space(ones[None])
    moves = Y @ free
    for _ in range(STEPS):
        a, b, c = (Y @ forms).mT
        slopes = [c - 2 * b * c + b * b, 2 * (b * (a + c) - b - a * c), a - 2 * a * b + b * b]
        J = np.einsum("thn,tnk->hnk", np.array(slopes), moves)
        step = np.linalg.pinv(J.mT @ J, hermitian=True) @ (J.mT @ cubic(a, b, c)[..., None])
        forms = forms - free @ step[..., 0].T
        if norm(step) < 1e-9 * norm(forms):
            break
    return forms


def _misfit(weights: Array) -> float:
    return float(np.sqrt((cubic(*weights) ** 2).mean(axis=0).max()))
