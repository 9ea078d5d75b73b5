"""One decoding: from g(m) = Σ_h c_h·r_h/(r_h + m) at m = 1..2H, the pairs (r_h, c_h).

This is `textbook.decoding` in python-flint. Each result gets a bound from `decoding_errors`.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
import numpy as np
from flint import acb_poly, arb, arb_mat, arb_poly, ctx

from attention_claims.contract import Array, Real
from attention_claims.contract.precision import ball_precision

from .arithmetic import to_mpf
from .decoding_errors import error_bounds

NOISE_GROWTH = 100
"""Elimination magnifies the noise in a Löwner matrix, by less than this."""


class Inconsistent(Exception):
    """The answers are not those of this many heads, at this level of noise."""


@dataclass(frozen=True)
class Decoding:
    """For a probe (u, q): each head's score uᵀW_h q = log r_h and residue c_h = u·v_h."""

    scores: Array
    residues: Array
    score_errors: Array
    residue_errors: Array
    total_error: Real
    """Bounds the error in Σ_h c_h, which is far smaller than the sum of the errors."""

    def reordered(self, order: Array) -> "Decoding":
        return self.mapped(lambda part: part[order])

    def mapped(self, change: Callable[[Array], Array]) -> "Decoding":
        scores, residues = change(self.scores), change(self.residues)
        errors = change(self.score_errors), change(self.residue_errors)
        return Decoding(scores, residues, *errors, self.total_error)


def pivots_above(g: Array, noise: Real) -> list[Real]:
    """One pivot for each head that stands clear of the noise.

    The Löwner matrix (g(i) − g(j))/(i − j), for odd i and even j, has rank H.
    """
    m, balls, floor = np.arange(1, len(g) + 1), _balls(g), arb(NOISE_GROWTH * noise)
    with ball_precision(mpmath.mp.prec):
        L = np.subtract.outer(balls[::2], balls[1::2]) / np.subtract.outer(m[::2], m[1::2]).astype(
            object
        )
        pivots: list[Real] = []
        while len(pivots) < len(L):
            sizes = np.array([abs(x).mid() for x in L.flat])
            i, j = divmod(int(sizes.argmax()), len(L))
            if not abs(L[i, j]) > floor:
                break
            pivots.append(abs(to_mpf(L[i, j])))
            L = L - np.outer(L[:, j], L[i] / L[i, j])
    return pivots


def decode(g: Array, noise: Real = 0, offset: Real = 0) -> Decoding:
    """`decode_in_flint`, with its results as `mpf`."""
    return decode_in_flint(g, noise, offset).mapped(np.frompyfunc(to_mpf, 1, 1))


def decode_in_flint(g: Array, noise: Real, offset: Real) -> Decoding:
    """Decode 2H values, at mpmath's precision, into arrays of python-flint's faster numbers.

    Each may be off by `noise`, and all of them together by `offset`, which does far less harm.
    """
    with ball_precision(mpmath.mp.prec):
        P, Q = _numerator_and_denominator(_balls(g))
        r = _ratios(Q)
        # The residue at −r_h is c_h·r_h. As a product of gaps, Q′(−r_h) does not cancel.
        gaps = np.subtract.outer(r, r) + np.eye(len(r), dtype=object)
        slopes = gaps.prod(axis=0)
        c = [P(-r_h) for r_h in r] / (slopes * r)

        *errors, total_error = error_bounds(Q, r, c, gaps, slopes, arb(noise), arb(offset))
        parts = [r_h.log() for r_h in r], c, *errors
        if not all(x.is_finite() for part in parts for x in part):
            raise Inconsistent("a head has no residue")
        scores, c, score_errors, c_errors = (np.array([x.mid() for x in p]) for p in parts)
        return Decoding(scores, c, score_errors, c_errors, to_mpf(total_error))


def _numerator_and_denominator(g: Array) -> tuple[Any, Any]:
    """g = P/Q. P = g·Q has degree below H, so its H-th differences vanish: H equations for Q."""
    H = len(g) // 2
    differences, low_powers, top_power = _tables(H)
    diagonal = arb_mat(len(g), len(g))
    for m, g_m in enumerate(g):
        diagonal[m, m] = g_m
    rows = differences * diagonal
    try:
        low = (rows * low_powers).solve(-rows * top_power, algorithm="approx")
    except ZeroDivisionError as error:
        raise Inconsistent("the decoding is singular") from error
    Q, nodes = arb_poly([*low.mid().entries(), 1]), range(1, H + 1)
    return arb_poly.interpolate(nodes, [g[m - 1] * Q(m) for m in nodes], "newton"), Q


def _ratios(Q: Any) -> Array:
    """The r_h, from Q(m) = Π(m + r_h).

    Newton's method is fastest from balls that only just tell the roots apart. Now and then one is
    too wide to show a sign, or to start from, so only a second look may blame the answers.
    """
    with suppress(Inconsistent):
        return _negated_roots(Q, tolerance=None)
    return _negated_roots(Q, tolerance=arb(2) ** -ctx.prec)


def _negated_roots(Q: Any, tolerance: Any) -> Array:
    try:
        roots = acb_poly(Q).roots(tolerance, maxprec=4 * ctx.prec)
    except ValueError as error:
        raise Inconsistent("the decoding is singular") from error
    if not all(root.imag.contains(0) and root.real < 0 for root in roots):
        raise Inconsistent("a decoded score is not real")
    slope = Q.derivative()
    return np.array([-_refined(Q, slope, root.real) for root in roots], dtype=object)


def _refined(Q: Any, slope: Any, ball: Any) -> Any:
    """Q's one root in the ball, by Newton's method, which doubles the digits with each step."""
    x = ball.mid()
    last_step = abs(x) / 2 ** (ctx.prec // 2)  # the next would be below the rounding
    for _ in range(2 * ctx.prec.bit_length()):
        step = Q(x) / slope(x)
        x = (x - step).mid()
        if step.abs_lower() < last_step and abs(x - ball.mid()) < ball.rad() + last_step:
            return x
    raise Inconsistent("two decoded scores are too close to tell apart")


@cache
def _tables(H: int) -> tuple[Any, Any, Any]:
    """The matrix of H-th differences, and the powers of m = 1..2H: those below H, and the H-th."""
    stencil, nodes = [(-1) ** k * math.comb(H, k) for k in range(H + 1)], range(1, 2 * H + 1)
    return (
        arb_mat([[0] * start + stencil + [0] * (H - 1 - start) for start in range(H)]),
        arb_mat([[m**k for k in range(H)] for m in nodes]),
        arb_mat([[m**H] for m in nodes]),
    )


def _balls(values: Iterable[Real]) -> Array:
    return np.array([arb(x) for x in values], dtype=object)
