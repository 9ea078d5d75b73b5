"""Symbols for the proofs, in arrays that the model's definition accepts."""

from typing import Any

import numpy as np
import sympy

from attention_claims.contract import Array


def symbols(name: str, *shape: int) -> Array:
    """An array of distinct real symbols."""
    return np.asarray(sympy.symarray(name, shape, real=True))


def column(name: str, size: Any) -> Any:
    """A column vector whose size may itself be a symbol."""
    return sympy.MatrixSymbol(name, size, 1)


def sigmoid(t: Any) -> Any:
    return 1 / (1 + sympy.exp(-t))


def reduced(expression: Any) -> Any:
    """The expression in a normal form, in which an identity in exponentials becomes 0."""
    if isinstance(expression, sympy.MatrixExpr):
        expanded = expression.expand().doit()
        return sympy.S.Zero if expanded.is_ZeroMatrix else expanded
    numerator, _ = sympy.together(sympy.expand(expression)).as_numer_denom()
    return sympy.expand(numerator)
