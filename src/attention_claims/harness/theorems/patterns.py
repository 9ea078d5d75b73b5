"""Arrays with structure: the one generator, for every theorem.

An array starts Gaussian, or from a few small numbers, where coincidences come for free. Then a few
edits zero, shrink, repeat or fold a part of it, and it may be tied to the model's other arrays. No
start, edit or tie knows of any learner.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.theorems import ties
from attention_claims.harness.theorems.dice import Dice, Pattern, Shape
from attention_claims.harness.theorems.picks import (
    along,
    figure,
    is_square,
    one_of,
    part,
    place,
    tiny,
)

SMALL_NUMBERS = np.array([0, 0, 0, 1, 1, -1, 2, 0.5])


def structured(rng: Dice, shape: Shape, others: Sequence[Array] = ()) -> Array:
    """One array. It may also be related to one of the `others`, which are the same model's."""
    A = rng.from_stock(_edited, shape)
    if others and rng.random() < 0.15:
        ties.relate(rng, A, one_of(rng, others))
    if (twins := [other for other in others if other.shape == shape]) and rng.random() < 0.5:
        ties.tie(rng, A, one_of(rng, twins).copy())
    ties.echo(rng, A, others)
    return A + 0.0  # turns −0.0 into 0.0


def structured_stack(rng: Dice, shape: Shape, others: Sequence[Array] = ()) -> Array:
    """An array whose first axis lists things of one kind, such as heads. Often some are alike."""
    if shape[0] > 8 or rng.random() < 0.4:
        A = structured(rng, shape, others)
    else:
        A = np.array([structured(rng, shape[1:], others) for _ in range(shape[0])])
    ties.tie_rows(rng, A, one_of(rng, (0, 1, 1, 2, 2, 3, 3, 3)))
    if len(A) > 1 and rng.random() < 0.15:  # one is 0, or all add up to 0
        k = place(rng, len(A))
        A[k] = 0
        A[k] = one_of(rng, (0, -A.sum(axis=0)))
    ties.echo(rng, A, others)
    return A + 0.0


def structured_factors(rng: Dice, shape: Shape, others: Sequence[Array] = ()) -> Array:
    """L and R, stacked in shape (2, d, rank), for a matrix L·Rᵀ. Its spectrum is often chosen."""
    factors, rank = structured_stack(rng, shape, others), shape[-1]
    if (form := rng.random()) < 0.35:
        factors = np.linalg.qr(factors)[0]
        factors[0] *= _spectrum(rng, rank)
    elif form < 0.55:  # L·M·Lᵀ is symmetric, antisymmetric or nilpotent where M is
        M = rng.normals((rank, rank))
        _fold(rng, M)
        factors[1] = factors[0] @ M
    if rng.random() < 0.2:
        factors[:, :, 1 + place(rng, rank) :] = 0
    return factors


def _edited(rng: Dice, shape: Shape) -> Array:
    A = one_of(rng, _STARTS)(rng, shape)
    for _ in range(one_of(rng, (0, 0, 1, 1, 1, 1, 2, 3))):
        one_of(rng, _EDITS)(rng, A)
    return A


def _spectrum(rng: Dice, size: int) -> Array:
    """Each value repeats the one before, or nearly does, or falls from it."""
    falls = [one_of(rng, (1, 1, 1 - tiny(rng, 9), rng.random(), tiny(rng, 7))) for _ in range(size)]
    return np.cumprod([1, *falls[1:]])


def _gaussian(rng: Dice, shape: Shape) -> Array:
    return rng.normals(shape)


def _small_numbers(rng: Dice, shape: Shape) -> Array:
    return np.asarray(SMALL_NUMBERS[(rng.fractions(shape) * len(SMALL_NUMBERS)).astype(int)])


def _signs(rng: Dice, shape: Shape) -> Array:
    return np.where(rng.fractions(shape) < one_of(rng, (0, 0.5, 0.5, 1)), 1.0, -1.0)


def _sparse(rng: Dice, shape: Shape) -> Array:
    """A few entries, alone or standing out from a faint background."""
    A = rng.normals(shape) * one_of(rng, (0, 0, tiny(rng, 6)))
    for _ in range(one_of(rng, (1, 1, 2, 3))):
        A[tuple(place(rng, size) for size in shape)] = one_of(rng, (1, -1, rng.gauss()))
    return A


def _counting(rng: Dice, shape: Shape) -> Array:
    return np.arange(math.prod(shape)).reshape(shape) + one_of(rng, (0.0, 1.0, -1.0))


def _permutation(rng: Dice, shape: Shape) -> Array:
    """Along the last two axes, the identity or its rows in another order."""
    if len(shape) < 2:
        return _sparse(rng, shape)
    E = np.eye(shape[-2], shape[-1])
    shuffled = E[rng.sample(range(len(E)), len(E))]
    return np.full(shape, one_of(rng, (E, E, -E, E[::-1], shuffled)))


def _product(rng: Dice, shape: Shape) -> Array:
    """Along the last two axes, a matrix of any rank and spectrum."""
    if len(shape) < 2:
        return _gaussian(rng, shape)
    rank = one_of(rng, (1, min(shape[-2:]), 1 + place(rng, min(shape[-2:]))))
    L, R = structured_factors(rng, (2, max(shape[-2:]), rank))
    return np.full(shape, L[: shape[-2]] @ R[: shape[-1]].T)


_STARTS: Sequence[Pattern] = (
    *[_gaussian] * 6,
    *[_small_numbers] * 3,
    *[_sparse] * 2,
    _signs,
    _counting,
    _permutation,
    _product,
)


def _zero(rng: Dice, A: Array) -> None:
    A[part(rng, A.shape)] = 0


def _shrink(rng: Dice, A: Array) -> None:
    if not (some := part(rng, A.shape)).all():
        A[some] *= tiny(rng, one_of(rng, (9, 9, 9, 24)))


def _grade(rng: Dice, A: Array) -> None:
    """Sizes that fall steadily along one axis."""
    B = along(rng, A).T
    steps = np.arange(size := B.shape[-1]) / max(1, size - 1)
    B *= tiny(rng, 8) ** steps[:: one_of(rng, (1, -1))]


def _nudge(rng: Dice, A: Array) -> None:
    """Ties become near ties, and perhaps zeros become tiny."""
    sizes = abs(A) if rng.random() < 0.5 else abs(A).max()
    A += sizes * tiny(rng, 10) * rng.normals(A.shape)


def _one_sign(rng: Dice, A: Array) -> None:
    A[...] = abs(A) * one_of(rng, (1, -1))


def _cancel(rng: Dice, A: Array) -> None:
    """The sum along one axis is 0."""
    if len(B := along(rng, A)) > 1:
        B[-1] = -B[:-1].sum(axis=0)


def _level(rng: Dice, A: Array) -> None:
    """Equal lengths along one axis."""
    B = along(rng, A)
    lengths = np.sqrt((B * B).sum(axis=0))
    B /= np.where(lengths > 0, lengths, 1)


def _repeat(rng: Dice, A: Array) -> None:
    """Along one axis, the first few entries come again and again, in turns or in runs."""
    k = np.arange(len(B := along(rng, A)))
    length = one_of(rng, (2, len(B), 1 + int(rng.random() * len(B))))
    B[...] = B[one_of(rng, (k % length, k // length))]


def _fold(rng: Dice, A: Array) -> None:
    """Symmetric, antisymmetric, definite, traceless, circulant, or 0 outside a figure."""
    if not is_square(A.shape):
        A += one_of(rng, (1, -1)) * A[..., ::-1]
        return
    k = np.arange(size := A.shape[-1])
    match one_of(
        rng, (*["mirrored", "figure"] * 4, "figure", "definite", "traceless", "circulant")
    ):
        case "mirrored":
            A += one_of(rng, (1, -1)) * A.mT
        case "figure":
            A *= figure(rng, size)
        case "definite":
            A[...] = A @ A.mT
        case "traceless":
            A[..., k, k] -= A[..., k, k].mean(axis=-1, keepdims=True)
        case "circulant":
            A[...] = A[..., 0, k - k[:, None]]


def _tie(rng: Dice, A: Array) -> None:
    ties.tie_rows(rng, along(rng, A), one_of(rng, (1, 1, 2)))


_EDITS: Sequence[Callable[[Dice, Array], None]] = (
    *[_zero, _fold] * 3,
    *[_shrink, _tie] * 2,
    _grade,
    _nudge,
    _one_sign,
    _cancel,
    _level,
    _repeat,
)
