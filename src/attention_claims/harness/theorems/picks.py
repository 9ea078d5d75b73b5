"""The small random choices from which structured arrays are made."""

from collections.abc import Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import TypeVar

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.theorems.dice import Dice, Shape

Option = TypeVar("Option")


def one_of(rng: Dice, options: Sequence[Option]) -> Option:
    return options[int(rng.random() * len(options))]


def place(rng: Dice, size: int) -> int:
    """An index, which is often the first or the last."""
    form = rng.random()
    return 0 if form < 0.4 else size - 1 if form < 0.6 else int(rng.random() * size)


def tiny(rng: Dice, decades: int) -> float:
    """A small factor. Mild ones are the likelier, since a threshold shows only just past it."""
    return float(one_of(rng, (1, 1, 3)) * 10.0 ** -(1 + int(decades * rng.random() ** 1.3)))


def along(rng: Dice, A: Array) -> Array:
    """A view with a random axis first."""
    return A.swapaxes(0, int(rng.random() * A.ndim))


def is_square(shape: Shape) -> bool:
    return len(shape) > 1 and shape[-1] == shape[-2]


def part(rng: Dice, shape: Shape) -> Array:
    """A mask for some entries, or for all but them: a block, a figure or a random scatter."""
    mask, form = np.zeros(shape, dtype=bool), rng.random()
    if form < 0.1:
        mask[...] = rng.fractions(shape) < 0.5
    elif form < 0.2 and is_square(shape):
        mask[...] = figure(rng, shape[-1])
    else:  # one axis at least is cut
        cut, block = int(rng.random() * len(shape)), []
        for axis, size in enumerate(shape):
            block.append(_some(rng, size) if axis == cut or rng.random() < 0.3 else slice(size))
        mask[*block] = True
    return ~mask if rng.random() < 0.3 else mask


def figure(rng: Dice, size: int) -> Array:
    """A square mask: a triangle, the diagonal or all but it, a band, or blocks on the diagonal."""
    j = np.arange(size)
    i, width, form = j[:, None], one_of(rng, (2, size // 2 + size % 2)), rng.random()
    if form < 7 / 9:
        return np.asarray(one_of(rng, (lt, le, gt, ge, eq, eq, ne))(i, j))
    return np.asarray(abs(i - j) < 2 if form < 8 / 9 else i // width == j // width)


def _some(rng: Dice, size: int) -> slice:
    """One index, a run of them, or every other one."""
    if size > 8 and rng.random() < 0.5:  # one index says little about a long axis
        return slice(*sorted(rng.sample(range(size + 1), 2)))
    k = place(rng, size)
    if rng.random() < 4 / 7:
        return slice(k, k + 1)
    return one_of(rng, (slice(k, None), slice(k + 1), slice(k % 2, None, 2)))
