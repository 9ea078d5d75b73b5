"""Reading a matrix of rank ≤ r from r of its columns and r of its rows."""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array, NotIdentifiable, Real

from ..arithmetic import short, solve
from ..textbook.beyond import eliminate

Read = Callable[[Array, int], Array]
"""Measures the given rows of one column."""


def read_skeleton(
    read: Read, shape: tuple[int, int], r: int, spare: int, floor: Callable[[Array], Real]
) -> Array:
    """The whole matrix. Its columns must be in general position, so that any r span the rest.

    `spare` more columns are read in full. They steady the span, and show a rank above r by
    leaving a remainder above `floor`, which is given those columns and says what noise could leave.
    """
    height, width = shape
    r = min(r, height, width)
    full = width if r == height else min(max(r + spare, 1), width)
    known = np.stack([read(np.arange(height), j) for j in range(full)], axis=1)
    if r == width:  # every column was read, and none is spare
        return known
    span, rows, remainder = eliminate(known, r)
    if full > r:
        _require_rank(remainder, floor(known))
    if full == width:
        return known
    if r == 0:
        return np.tile(0 * known[:, :1], width)
    rest = np.stack([read(rows, j) for j in range(full, width)], axis=1)
    return np.hstack([known, span @ solve(span[rows], rest)])


def _require_rank(remainder: Real, allowed: Real) -> None:
    if remainder > allowed:
        raise NotIdentifiable(
            "the rank of W is above max_rank, or the answers are noisier than the oracle's "
            f"tolerance says: a spare column is off by {short(remainder)}, and noise explains "
            f"{short(allowed)}"
        )
