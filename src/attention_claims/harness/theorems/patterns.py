"""Arrays with structure: the one generator, for every theorem.

An array starts Gaussian, or from a few small numbers, where coincidences come for free. Then a few
edits zero, shrink, tie or fold a part of it. No start and no edit knows of any learner or mistake.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from attention_claims.contract import Array

Option = TypeVar("Option")
Shape = tuple[int, ...]

SMALL_NUMBERS = np.array([0, 0, 0, 1, 1, -1, 2, 0.5])


def one_of(rng: Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.random() * len(options))]


def structured(rng: Generator, shape: Shape, others: Sequence[Array] = ()) -> Array:
    """One array. It may also be related to one of the `others`, which are the same model's."""
    A = np.array(one_of(rng, _STARTS)(rng, shape), dtype=np.float64)
    for _ in range(one_of(rng, (0, 0, 1, 1, 1, 2, 3))):
        one_of(rng, _EDITS)(rng, A)
    if others and rng.random() < 0.15:
        _relate(rng, A, one_of(rng, others))
    if (twins := [other for other in others if other.shape == shape]) and rng.random() < 0.3:
        _tie_to(rng, A, one_of(rng, twins).copy(), _TIES)
    _echo(rng, A, others)
    return A + 0.0  # turns −0.0 into 0.0


def structured_stack(rng: Generator, shape: Shape, others: Sequence[Array] = ()) -> Array:
    """An array whose first axis lists things of one kind, such as heads. Often two are alike."""
    if rng.random() < 0.5:
        A = structured(rng, shape, others)
    else:
        A = np.array([structured(rng, shape[1:], others) for _ in range(shape[0])])
    for _ in range(one_of(rng, (0, 1, 1, 2))):
        _tie_rows(rng, A, _TIES)
    if rng.random() < 0.25:  # near ties span many decades, and so need more tries than the others
        _tie_rows(rng, A, ["nearly equal"])
    elif len(A) > 1 and rng.random() < 0.25:  # one is 0, or all add up to 0
        A[-1] = one_of(rng, (0, -A[:-1].sum(axis=0)))
        rng.shuffle(A)
    _echo(rng, A, others)
    return A + 0.0


def structured_factors(rng: Generator, d: int, rank: int, others: Sequence[Array] = ()) -> Array:
    """L and R, of shape (d, rank), for a matrix L·Rᵀ. Its spectrum is often chosen."""
    factors = structured_stack(rng, (2, d, rank), others)
    if (form := rng.random()) < 0.35:
        factors = np.linalg.qr(factors)[0]
        factors[0] *= structured(rng, (rank,)) if rng.random() < 0.6 else 1
    elif form < 0.5:  # L·M·Lᵀ is symmetric, antisymmetric or nilpotent where M is
        M = rng.standard_normal((rank, rank))
        _fold(rng, M)
        factors[1] = factors[0] @ M
    if rng.random() < 0.2:
        factors[:, :, 1 + _place(rng, rank) :] = 0
    return factors


def _gaussian(rng: Generator, shape: Shape) -> Array:
    return rng.standard_normal(shape)


def _small_numbers(rng: Generator, shape: Shape) -> Array:
    return np.asarray(SMALL_NUMBERS[rng.integers(len(SMALL_NUMBERS), size=shape)])


def _signs(rng: Generator, shape: Shape) -> Array:
    return np.where(rng.random(shape) < one_of(rng, (0, 0.5, 0.5, 1)), 1, -1)


def _sparse(rng: Generator, shape: Shape) -> Array:
    A = np.zeros(shape)
    for _ in range(one_of(rng, (1, 1, 2, 3))):
        A[tuple(_place(rng, size) for size in shape)] = one_of(rng, (1, -1, rng.normal()))
    return A


def _counting(rng: Generator, shape: Shape) -> Array:
    return np.arange(np.prod(shape)).reshape(shape) + one_of(rng, (0, 1, -1))


def _permutation(rng: Generator, shape: Shape) -> Array:
    """Along the last two axes, the identity or its rows in another order."""
    if len(shape) < 2:
        return _sparse(rng, shape)
    E = np.eye(shape[-2], shape[-1])
    return np.broadcast_to(one_of(rng, (E, E, -E, E[::-1], rng.permutation(E))), shape)


def _product(rng: Generator, shape: Shape) -> Array:
    """Along the last two axes, a matrix of any rank and spectrum."""
    if len(shape) < 2:
        return _gaussian(rng, shape)
    rank = one_of(rng, (1, min(shape[-2:]), 1 + _place(rng, min(shape[-2:]))))
    L, R = structured_factors(rng, max(shape[-2:]), rank)
    return np.broadcast_to(L[: shape[-2]] @ R[: shape[-1]].T, shape)


_STARTS: Sequence[Callable[[Generator, Shape], Array]] = (
    *[_gaussian] * 7,
    *[_small_numbers] * 3,
    _signs,
    _sparse,
    _counting,
    _permutation,
    _product,
)


def _place(rng: Generator, size: int) -> int:
    """An index, which is often the first or the last."""
    return one_of(rng, (0, 0, size - 1, int(rng.random() * size), int(rng.random() * size)))


def _part(rng: Generator, shape: Shape) -> tuple[Any, ...]:
    """An entry, a row, a column or a block. One axis at least is cut."""
    cut = int(rng.random() * len(shape))

    def along(axis: int, size: int) -> Any:
        if axis != cut and rng.random() < 0.7:
            return slice(None)
        k = _place(rng, size)
        return one_of(rng, (k, k, k, slice(k, None), slice(k + 1)))

    return tuple(along(axis, size) for axis, size in enumerate(shape))


def _tiny(rng: Generator, decades: int) -> float:
    """A small factor. Mild ones are the likelier, since a threshold shows only just past it."""
    return float(one_of(rng, (1, 1, 3)) * 10.0 ** -(1 + int(decades * rng.random() ** 1.3)))


def _zero(rng: Generator, A: Array) -> None:
    A[_part(rng, A.shape)] = 0


def _shrink(rng: Generator, A: Array) -> None:
    if (part := _part(rng, A.shape)) and A[part].size < A.size:
        A[part] *= _tiny(rng, 9)


def _grade(rng: Generator, A: Array) -> None:
    """Sizes that fall steadily along one axis."""
    B = _along(rng, A).T
    B *= _tiny(rng, 8) ** np.linspace(0, 1, B.shape[-1])[:: one_of(rng, (1, -1))]


def _nudge(rng: Generator, A: Array) -> None:
    """Ties become near ties, and perhaps zeros become tiny."""
    sizes = one_of(rng, (abs(A), abs(A).max()))
    A += sizes * _tiny(rng, 10) * rng.standard_normal(A.shape)


def _one_sign(rng: Generator, A: Array) -> None:
    A[...] = abs(A) * one_of(rng, (1, -1))


def _cancel(rng: Generator, A: Array) -> None:
    """The sum along one axis is 0."""
    if len(B := _along(rng, A)) > 1:
        B[-1] = -B[:-1].sum(axis=0)


def _level(rng: Generator, A: Array) -> None:
    """Equal lengths along one axis."""
    B = _along(rng, A)
    lengths = np.linalg.norm(B, axis=0)
    B /= np.where(lengths > 0, lengths, 1)


def _fold(rng: Generator, A: Array) -> None:
    """Symmetric, antisymmetric, triangular, diagonal, hollow, definite or without a trace."""
    if A.ndim < 2 or A.shape[-1] != A.shape[-2]:
        A += one_of(rng, (1, -1)) * A[..., ::-1]
        return
    E, trace = np.eye(A.shape[-1]), np.trace(A, axis1=-2, axis2=-1)[..., None, None]
    triangles = np.triu(A), np.triu(A, 1), np.tril(A), np.tril(A, -1)
    others = A + A.mT, A - A.mT, A * E, A * (1 - E), A @ A.mT, A - E * trace / len(E)
    A[...] = one_of(rng, (*triangles, *others, *others[:3]))


def _tie(rng: Generator, A: Array) -> None:
    _tie_rows(rng, _along(rng, A), _TIES)


def _tie_rows(rng: Generator, A: Array, ties: Sequence[str]) -> None:
    if len(A) > 1:
        i, j = rng.permutation(len(A))[:2]
        rows = A[:, None] if A.ndim == 1 else A
        _tie_to(rng, rows[i], rows[j], ties)


def _tie_to(rng: Generator, A: Array, other: Array, ties: Sequence[str]) -> None:
    """Make A like another array of its shape, or else unlike it."""
    own, part = A.copy(), _part(rng, A.shape)
    A[...] = other
    match one_of(rng, ties):
        case "multiple":
            A *= one_of(rng, (-1, -1, 2, -2, 0.5))
        case "rearranged":
            is_square = A.ndim > 1 and A.shape[-1] == A.shape[-2]
            A[...] = other.mT if is_square and rng.random() < 0.6 else np.flip(other)
        case "nearly equal":
            A += _tiny(rng, 12) * one_of(rng, (own if own.any() else 1, A * rng.random(A.shape)))
        case "equal in a part":
            own[part] = other[part]
            A[...] = own
        case "equal but for a part":
            A[part] = own[part]
        case "disjoint":
            A[...], other[part] = 0, 0
            A[part] = own[part]


_TIES = (
    *["equal", "multiple", "nearly equal", "nearly equal", "equal in a part"] * 2,
    "equal in a part",
    "equal but for a part",
    "rearranged",
    "rearranged",
    "disjoint",
    "disjoint",
)


def _along(rng: Generator, A: Array) -> Array:
    """A view with a random axis first."""
    return A.swapaxes(0, int(rng.random() * A.ndim))


def _relate(rng: Generator, A: Array, other: Array) -> None:
    """Make a vector of A parallel or orthogonal to one of the other array, or singular for it."""
    B, size = _along(rng, other), A.shape[-1]
    if len(B) != size or not B.any():
        return
    columns = B.reshape(size, -1) / abs(B).max()
    singular = np.linalg.svd(columns[:, :size])[0].T
    x = one_of(rng, (columns[:, _place(rng, columns.shape[1])], singular[0], singular[-1]))
    own = A[tuple(_place(rng, length) for length in A.shape[:-1])]
    own[...] = x if rng.random() < 0.6 or not x.any() else own - x * (x @ own) / (x @ x)


def _echo(rng: Generator, A: Array, others: Sequence[Array]) -> None:
    """Where two rows of another array are equal up to sign, perhaps make A's so too."""
    for other in others:
        if len(other) == len(A) > 1 and other.ndim > 1 and rng.random() < 0.4:
            rows = abs(other).reshape(len(A), -1)
            if pairs := np.argwhere(np.triu((rows[:, None] == rows).all(axis=2), 1)).tolist():
                i, j = one_of(rng, pairs)
                A[i] = A[j] * one_of(rng, (1, -1, -1))


_EDITS: Sequence[Callable[[Generator, Array], None]] = (
    *[_zero, _shrink, _tie, _fold] * 2,
    _grade,
    _nudge,
    _one_sign,
    _cancel,
    _level,
)
