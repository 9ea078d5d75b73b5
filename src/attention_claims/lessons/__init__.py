"""The lessons, one Markdown file for each claim, and the few helpers that their examples use."""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.reference import textbook
from attention_claims.reference.textbook.model import pooled

__all__ = ["Watched", "attention_of", "show", "small_numbers", "table", "transformer_of"]

Model = Callable[[Array], Real]


def small_numbers(rng: np.random.Generator, *shape: int) -> Array:
    """An array of multiples of ½ from −2 to 2, none of them 0."""
    return rng.choice([-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2], shape)


def attention_of(*heads: Head) -> Model:
    """The function X ↦ F(X) of these heads."""
    return lambda X: textbook.attention(np.asarray(X), heads)


def transformer_of(Ws: Sequence[Array], As: Sequence[Array], w: Array) -> Model:
    """The function X ↦ TF(X), with one W and one A for each head."""
    return lambda X: np.maximum(sum(pooled(X, W) @ A for W, A in zip(Ws, As, strict=True)), 0) @ w


class Watched(Oracle):
    """An oracle for a function of one query. `transcript` lists each query with its answer."""

    def __init__(self, model: Model, d: int, *, digits: int | None = None) -> None:
        self.transcript: list[tuple[Array, Real]] = []

        def answer(batch: Array) -> list[Real]:
            answers = [model(X) for X in batch]
            self.transcript += zip(batch, answers, strict=True)
            return answers

        super().__init__(answer, d, digits=digits)


def show(**values: Any) -> None:
    """Print numbers, vectors and matrices side by side, each after its name."""
    columns = [[f"{name} =", *_rows(value)] for name, value in values.items()]
    _print_columns([part for name, *rows in columns for part in ([name], rows)], (1, 4))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table. A matrix in a cell is written as a query is, with ; between its rows."""
    _print_columns(list(zip(header, *([*map(_cell, row)] for row in rows), strict=True)), (3,))


def _number(x: Real) -> str:
    """Five digits. What is only rounding shows as 0, so that every machine prints the same."""
    return f"{round(float(x), 11) + 0.0:.5g}"


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if np.ndim(value) == 0:
        return _number(value)
    return f"[{'; '.join(' '.join(map(_number, row)) for row in np.atleast_2d(value))}]"


def _rows(value: Any) -> list[str]:
    if np.ndim(value) < 2:
        return [_cell(value)]
    cells = [[*map(_number, row)] for row in value]
    width = max(len(cell) for row in cells for cell in row)
    return [f"[{' '.join(cell.rjust(width) for cell in row)}]" for row in cells]


def _print_columns(columns: Sequence[Sequence[str]], gaps: tuple[int, ...]) -> None:
    widths = [max(map(len, column)) + gaps[k % len(gaps)] for k, column in enumerate(columns)]
    for line in zip_longest(*columns, fillvalue=""):
        print("".join(map(str.ljust, line, widths)).rstrip())
    if max(map(len, columns)) > 1:
        print()
