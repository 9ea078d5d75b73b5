"""Symbols for the proofs, in arrays that the model's definition accepts."""

import random
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from attention_claims.contract import Array

POINTS = 20
VALUES = [*map(sympy.Integer, range(-3, 5)), *(sympy.Rational(k, 7) for k in range(-12, 13, 3))]
"""Where a counterexample is looked for. The sizes of matrices come from here too."""


def symbols(name: str, *shape: int) -> Array:
    """An array of distinct real symbols."""
    return np.asarray(sympy.symarray(name, shape, real=True))


def column(name: str, size: Any) -> Any:
    """A column vector whose size may itself be a symbol."""
    return sympy.MatrixSymbol(name, size, 1)


def sigmoid(t: Any) -> Any:
    """σ, for a SymPy expression."""
    return 1 / (1 + sympy.exp(-t))


def reduced(expression: Any) -> Any:
    """The expression in a normal form, in which an identity in exponentials becomes 0."""
    if isinstance(expression, sympy.MatrixExpr):
        expanded = expression.expand().doit()
        return sympy.S.Zero if expanded.is_ZeroMatrix else expanded
    numerator, _ = sympy.together(sympy.expand(expression)).as_numer_denom()
    return sympy.expand(numerator)


def counterexample(difference: Any) -> dict[Any, Any] | None:
    """Exact values for the symbols, within their assumptions, at which this is surely not 0."""
    rng = random.Random(0)
    for _ in range(POINTS):
        point = {s: _value_for(s, rng) for s in _sorted(difference.atoms(sympy.Symbol))}
        if None in point.values():
            continue
        value = difference.subs(point)
        for matrix in _sorted(value.atoms(sympy.MatrixSymbol)):
            point[matrix] = sympy.ImmutableMatrix(*matrix.shape, lambda i, j: rng.randint(-5, 5))
        value = value.xreplace(point).replace(
            lambda part: isinstance(part, AppliedUndef), lambda call: sympy.exp(sum(call.args))
        )
        entries = value.doit().as_explicit() if value.is_Matrix else [value.doit()]
        if any(map(_is_surely_nonzero, entries)):
            return point
    return None


def _sorted(atoms: set[Any]) -> list[Any]:
    return sorted(atoms, key=str)


def _value_for(symbol: Any, rng: random.Random) -> Any:
    allowed = [value for value in VALUES if sympy.check_assumptions(value, symbol)]
    return rng.choice(allowed) if allowed else None


def _is_surely_nonzero(number: Any) -> bool:
    try:
        value = number.evalf(15, strict=True)
    except sympy.PrecisionExhausted:  # as happens to 0 in disguise
        return False
    return bool(value.is_number and value.is_finite and value.is_zero is False)
