"""The small random choices from which structured arrays are made."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from attention_claims.contract import Array

Option = TypeVar("Option")
Shape = tuple[int, ...]


def one_of(rng: Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.random() * len(options))]


def place(rng: Generator, size: int) -> int:
    """An index, which is often the first or the last."""
    anywhere = int(rng.random() * size)
    return one_of(rng, (0, 0, size - 1, anywhere, anywhere))


def tiny(rng: Generator, decades: int) -> float:
    """A small factor. Mild ones are the likelier, since a threshold shows only just past it."""
    return float(one_of(rng, (1, 1, 3)) * 10.0 ** -(1 + int(decades * rng.random() ** 1.3)))


def along(rng: Generator, A: Array) -> Array:
    """A view with a random axis first."""
    return A.swapaxes(0, int(rng.random() * A.ndim))


def is_square(shape: Shape) -> bool:
    return len(shape) > 1 and shape[-1] == shape[-2]


def part(rng: Generator, shape: Shape) -> Array:
    """A mask for some entries, or for all but them: a block, a figure or a random scatter."""
    mask, form = np.zeros(shape, dtype=bool), rng.random()
    if form < 0.1:
        mask[...] = rng.random(shape) < 0.5
    elif form < 0.2 and is_square(shape):
        mask[...] = figure(rng, shape[-1])
    else:  # one axis at least is cut
        cut = int(rng.random() * len(shape))
        is_cut = (axis == cut or rng.random() < 0.3 for axis in range(len(shape)))
        mask[*(_some(rng, n) if c else slice(n) for n, c in zip(shape, is_cut, strict=True))] = True
    return ~mask if rng.random() < 0.3 else mask


def figure(rng: Generator, size: int) -> Array:
    """A square mask: a triangle, the diagonal or all but it, a band, or blocks on the diagonal."""
    j = np.arange(size)
    i, width = j[:, None], one_of(rng, (2, size // 2 + size % 2))
    triangles = i < j, i <= j, i > j, i >= j
    return one_of(
        rng, (*triangles, i == j, i == j, i != j, abs(i - j) < 2, i // width == j // width)
    )


def _some(rng: Generator, size: int) -> slice:
    """One index, a run of them, or every other one."""
    if size > 8 and rng.random() < 0.5:  # one index says little about a long axis
        return slice(*sorted(rng.choice(size + 1, 2, replace=False)))
    k = place(rng, size)
    return one_of(
        rng, (*[slice(k, k + 1)] * 4, slice(k, None), slice(k + 1), slice(k % 2, None, 2))
    )
