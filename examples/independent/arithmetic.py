"""The few array operations that differ between float64 and object arrays of mpf."""

import mpmath as mp
import numpy as np

from .interface import PrecisionLost

to_mpf = np.frompyfunc(mp.mpf, 1, 1)
_exp_mpf = np.frompyfunc(mp.exp, 1, 1)


def exp(x: np.ndarray) -> np.ndarray:
    return _exp_mpf(x) if x.dtype == object else np.exp(x)


def max_abs(x: np.ndarray) -> float | mp.mpf:
    return np.abs(x).max()


def solve(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares solution for one right-hand side."""
    if matrix.dtype != object:
        return np.linalg.lstsq(matrix, target, rcond=None)[0]
    # mpmath solves a tall system by its normal equations, which cost twice the digits.
    with mp.workdps(2 * mp.mp.dps):
        try:
            solution = mp.lu_solve(mp.matrix(matrix.tolist()), mp.matrix(target.tolist()))
        except (ZeroDivisionError, ValueError) as error:
            raise PrecisionLost("a linear system is singular at this precision") from error
    return np.array(list(solution), dtype=object)
