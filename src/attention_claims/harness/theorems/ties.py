"""Coincidences between two parts of a model, such as two heads, two rows, or W and v."""

from collections.abc import Sequence

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.picks import along, is_square, one_of, part, place, tiny

TIES = (
    *["nearly equal"] * 5,  # they span many decades, and so need the most tries
    *["equal", "equal in a part"] * 3,
    *["multiple", "negated in a part", "reordered", "offset"] * 2,
    "transposed",
    "turned",
    "disjoint",
)


def tie(rng: Dice, A: Array, other: Array) -> None:
    """Make A like another array of its shape, or else unlike it."""
    own = A.copy()
    A[...] = other
    match one_of(rng, TIES):
        case "nearly equal":
            gap = A * rng.fractions(A.shape) if rng.random() < 0.5 else own if own.any() else 1
            A += tiny(rng, 12) * gap
        case "equal in a part":
            np.copyto(A, own, where=~part(rng, A.shape))
        case "multiple":
            A *= one_of(rng, (-1, -1, 2, -2, 0.5))
        case "negated in a part":
            A[part(rng, A.shape)] *= -1
        case "reordered":
            size = len(B := along(rng, A))
            order = one_of(rng, ([*range(size)][::-1], rng.sample(range(size), size)))
            B[...] = B[order]
            if is_square(A.shape) and len(A.T) == size and rng.random() < 0.6:
                A[...] = other[..., order, :][..., order]
        case "offset":
            diagonal = np.eye(*A.shape[-2:]) if A.ndim > 1 else 1
            A += abs(own).max() * one_of(rng, (1, -1, diagonal))
        case "transposed":
            A[...] = other.mT if is_square(A.shape) else np.flip(other)
        case "turned":  # which keeps the norm, the singular values, and the span on the other side
            size = len(B := along(rng, A).T)
            B[...] = np.tensordot(np.linalg.qr(rng.normals((size, size)))[0], B, 1)
        case "disjoint":
            some = part(rng, A.shape)
            A[...], other[some] = own * some, 0


def tie_rows(rng: Dice, A: Array, count: int) -> None:
    """Tie up to `count` rows, each to one or two of those that were picked before it."""
    rows = A[:, None] if A.ndim == 1 else A
    picked = [rows[k] for k in rng.sample(range(len(A)), min(len(A), count + 1))]
    for k, row in enumerate(picked[1:], 1):
        if k > 1 and rng.random() < 0.25:
            a, b = one_of(rng, ((1, 1), (1, 1), (1, -1), (0.5, 0.5)))
            row[...] = a * picked[k - 1] + b * picked[k - 2]
        else:
            tie(rng, row, one_of(rng, picked[:k]))


def relate(rng: Dice, A: Array, other: Array) -> None:
    """Make a vector of A parallel or orthogonal to one of the other array, or singular for it."""
    if other.ndim > 2 and rng.random() < 0.5:  # two heads may then agree on that vector
        other = other[0] - other[-1]
    size = A.shape[-1]
    if size not in other.shape or not other.any():
        return
    B = other.swapaxes(0, one_of(rng, [k for k, n in enumerate(other.shape) if n == size]))
    columns = B.reshape(size, -1) / abs(B).max()
    if rng.random() < 1 / 3:
        x = columns[:, place(rng, columns.shape[1])]
    else:
        x = np.linalg.svd(columns[:, :size])[0][:, one_of(rng, (0, -1))]
    own = A[tuple(place(rng, length) for length in A.shape[:-1])]
    own[...] = x if rng.random() < 0.6 or not x.any() else own - x * (x @ own) / (x @ x)


def echo(rng: Dice, A: Array, others: Sequence[Array]) -> None:
    """Where two rows of another array are about equal up to sign, perhaps make A's so too."""
    for other in others:
        if len(other) == len(A) > 1 and other.ndim > 1 and rng.random() < 0.4:
            sizes = np.asarray(abs(other), dtype=np.float64).reshape(len(A), -1)
            rows = np.rint(sizes / (sizes.max() or 1) * 100).tolist()
            if pairs := [(i, j) for i, row in enumerate(rows) if (j := rows.index(row)) < i]:
                i, j = one_of(rng, pairs)
                A[i] = A[j] * one_of(rng, (1, -1, -1))
