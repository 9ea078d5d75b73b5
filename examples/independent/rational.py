"""Split samples g(1), g(2), … of g(m) = Σ c·r/(r + m) into one term for each head."""

from typing import NamedTuple

import mpmath as mp
import numpy as np

from .arithmetic import solve, to_mpf
from .interface import PrecisionLost


class Term(NamedTuple):
    score: mp.mpf  # log r
    value: mp.mpf  # c


def count_terms(samples: np.ndarray, tolerance: mp.mpf) -> int:
    """The fewest terms that, fitted to the first samples, predict the others."""
    most = len(samples) // 2
    for count in range(most):
        numerator, denominator = _interpolate(samples[: 2 * count])
        if all(
            abs(_evaluate(numerator, m) / _evaluate(denominator, m) - sample) <= tolerance
            for m, sample in enumerate(samples, start=1)
        ):
            return count
    return most


def split_terms(samples: np.ndarray) -> list[Term]:
    """The H terms behind 2H samples."""
    numerator, denominator = _interpolate(samples)
    slope = [power * coefficient for power, coefficient in enumerate(denominator)][1:]
    terms = []
    for pole in _roots(denominator):
        if abs(pole.imag) > mp.sqrt(mp.eps) or pole.real >= 0:
            raise PrecisionLost("a pole is off the negative axis, where no head can put it")
        residue = _evaluate(numerator, pole.real) / _evaluate(slope, pole.real)
        terms.append(Term(mp.log(-pole.real), residue / -pole.real))
    return terms


def _interpolate(samples: np.ndarray) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """P and monic Q, lowest power first, with P(m) = g(m)·Q(m) at every sample."""
    degree = len(samples) // 2
    if degree == 0:
        return [], [mp.mpf(1)]
    powers = np.vander(to_mpf(range(1, len(samples) + 1)), degree + 1, increasing=True)
    weighted = samples[:, None] * powers
    solution = solve(np.hstack([powers[:, :-1], -weighted[:, :-1]]), weighted[:, -1])
    return list(solution[:degree]), [*solution[degree:], mp.mpf(1)]


def _evaluate(coefficients: list[mp.mpf], x: mp.mpf | int) -> mp.mpf:
    return mp.fsum(coefficient * x**power for power, coefficient in enumerate(coefficients))


def _roots(monic: list[mp.mpf]) -> list[mp.mpc]:
    """The companion matrix's eigenvalues, which converge even where roots nearly coincide."""
    degree = len(monic) - 1
    if degree == 1:
        return [-monic[0]]
    companion = mp.zeros(degree)
    for row in range(degree):
        companion[row, degree - 1] = -monic[row]
        if row:
            companion[row, row - 1] = 1
    return mp.eig(companion, left=False, right=False)
