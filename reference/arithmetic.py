"""One vocabulary for float64 and mpmath, so that each algorithm is written once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import mpmath
import numpy as np
from flint import arb, arb_mat
from mpmath.libmp import from_man_exp

from attention_claims.contract import Array, Oracle, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.contract.precision import ball_precision, precision

MAX_WIDTH = 4096
MAX_PRECISE_WIDTH = 512

BATCH_NUMBERS = 2**18
"""The most numbers in one batch of tokens: 2 MiB of float64, which stays in the cache."""

Keywords = ParamSpec("Keywords")
Result = TypeVar("Result")


def procedure(
    learner: Callable[Concatenate[Oracle, Keywords], Result],
) -> Callable[Concatenate[Oracle, Keywords], Result]:
    """Run a textbook learner at its oracle's precision, and let NaN arise without a warning."""

    @wraps(learner)
    def run(oracle: Oracle, /, *args: Keywords.args, **keywords: Keywords.kwargs) -> Result:
        with precision(oracle.digits), np.errstate(all="ignore"):
            return learner(oracle, *args, **keywords)

    return run


@contextmanager
def working_precision(oracle: Oracle, d: int | None) -> Iterator[int]:
    """Check a learner's first arguments, work at the oracle's precision, and yield the width."""
    if not all(hasattr(oracle, name) for name in ("d", "digits", "tolerance")):
        raise TypeError("a learner needs an oracle: wrap your function in attention_claims.Oracle")
    if d is not None and d != oracle.d:
        raise ValueError(f"d is {d}, but the oracle's tokens have width {oracle.d}")
    limit = MAX_WIDTH if oracle.digits is None else MAX_PRECISE_WIDTH
    if oracle.d > limit:
        raise ValueError(f"d is {oracle.d:,}; at this precision the limit is {limit:,}")
    with precision(oracle.digits):
        yield oracle.d


def cast(oracle: Oracle, values: Any) -> Any:
    """An array or a number, in the oracle's number type."""
    array = np.asarray(values, dtype=np.float64) if oracle.digits is None else as_mpf(values)
    return array[()]


def like(example: Any, values: Any) -> Array:
    """`values`, in the number type of `example`."""
    dtype = np.result_type(np.asarray(example), 1.0)
    return as_mpf(values) if dtype.kind == "O" else np.asarray(values, dtype)


def batches(array: Array) -> list[Array]:
    """The array, cut along its first axis into parts of a bounded size."""
    step = max(1, BATCH_NUMBERS // array[0].size)
    return [array[start : start + step] for start in range(0, len(array), step)]


def paired_batches(a: Array, b: Array) -> Iterable[tuple[Array, Array]]:
    """Two arrays of vectors that broadcast against each other, cut alike into such parts."""
    if np.broadcast(a, b).size <= BATCH_NUMBERS:
        return [(a, b)]
    A, B = np.broadcast_arrays(np.atleast_2d(a), b)
    return zip(batches(A), batches(B), strict=True)


def rounding_unit(oracle: Oracle) -> Real:
    """The relative size of one rounding error in the oracle's answers."""
    return 2.0**-52 if oracle.digits is None else mpmath.mpf(10) ** -oracle.digits


def _elementwise(machine: np.ufunc, precise: Callable[..., Real]) -> Callable[..., Any]:
    each = np.frompyfunc(precise, machine.nin, 1)
    return lambda *x: each(*x) if np.asarray(x[0]).dtype == object else machine(*x)


# Where floats give NaN, mpmath would raise or turn complex.
divide = _elementwise(np.divide, lambda x, y: x / y if y else x * mpmath.inf)
log = _elementwise(np.log, lambda x: mpmath.log(x) if x >= 0 else mpmath.nan)
exp = _elementwise(np.exp, mpmath.exp)
sqrt = _elementwise(np.sqrt, mpmath.sqrt)


def sigmoid(t: Any) -> Any:
    return 1 / (1 + exp(-t))


def logit(p: Any) -> Any:
    return log(divide(p, 1 - p))


def norm(x: Array) -> Real:
    """The Euclidean or Frobenius norm, safe from overflow and underflow."""
    top = abs(x).max()
    return top * sqrt(((x / top) ** 2).sum()) if top else top


def unit(x: Array) -> Array:
    """x/‖x‖, or 0 if x is 0."""
    return np.asarray(x / (norm(x) or 1))


def random_rotation(d: int, rng: np.random.Generator) -> Array:
    """A random orthogonal matrix, in float64."""
    return np.asarray(np.linalg.qr(rng.standard_normal((d, d)))[0])


def to_balls(matrix: Array) -> Any:
    """A python-flint matrix, with the same entries exactly."""
    return arb_mat(*matrix.shape, [arb(x) for x in matrix.ravel().tolist()])


def to_mpf(ball: Any) -> Real:
    """The midpoint of a python-flint ball."""
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mp.make_mpf(from_man_exp(int(mantissa), int(exponent), mpmath.mp.prec, "n"))


def solve(A: Array, B: Array) -> Array:
    """A⁻¹B for a matrix B, in its number type."""
    if B.dtype != object:
        return np.linalg.solve(A, B)
    if not all(map(mpmath.isfinite, [*A.flat, *B.flat])):
        return np.full(B.shape, mpmath.nan)
    with ball_precision(mpmath.mp.prec):
        X = to_balls(A).solve(to_balls(B), algorithm="approx")
    return np.array([to_mpf(x) for x in X.entries()], dtype=object).reshape(B.shape)


def from_bases(U: Array, T: Array, Q: Array) -> Array:
    """The W with U·W·Qᵀ = T."""
    return solve(Q, solve(U, T).T).T


def short(x: Real) -> str:
    """Two digits of a number of any size, for a message."""
    return str(mpmath.nstr(mpmath.mpf(x), 2))
