"""One decoding: from g(m) = Σ_h c_h·r_h/(r_h + m) at m = 1..2H, the pairs (r_h, c_h).

This is `decoding_plain` in python-flint, with a first-order bound on each result's error. The
bounds decide when to refuse; they are estimates, and certify nothing.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
import numpy as np
from flint import acb_poly, arb, arb_mat, ctx

from attention_claims.contract import Array, Real
from attention_claims.contract.precision import ball_precision

from .arithmetic import to_mpf

SAFETY_FACTOR = 2
"""The error bounds are of first order, so a comparison allows this multiple of them."""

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
        parts = self.scores, self.residues, self.score_errors, self.residue_errors
        scores, residues, score_errors, residue_errors = (part[order] for part in parts)
        return Decoding(scores, residues, score_errors, residue_errors, self.total_error)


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
    """Decode 2H values, at mpmath's precision.

    Each may be off by `noise`, and all of them together by `offset`, which does far less harm.
    """
    with ball_precision(mpmath.mp.prec):
        balls, m = _balls(g), np.arange(1, len(g) + 1, dtype=object)
        r = _ratios(balls)
        sums, gaps = np.add.outer(r, m), np.subtract.outer(r, r) + np.eye(len(r), dtype=object)
        Q, slopes = sums.prod(axis=0), gaps.prod(axis=0)  # Q(m) and Q′(−r_h)

        # P = g·Q is a polynomial, so Lagrange's weights carry it from the m to the poles.
        products = sums.prod(axis=1)
        weights = products[:, None] / sums / _lagrange_divisors(len(g))
        c = weights @ (balls * Q) / slopes / r

        # Noise δg is N/Q² for the N that interpolates δg·Q². Its double poles move the r_h.
        spread = Q * Q * arb(noise)
        score_errors = (abs(weights) @ spread + products * arb(offset)) / abs(c * (r * slopes) ** 2)
        crowding = 1 + r * ((1 / sums).sum(axis=1) + 2 * (1 / abs(gaps)).sum(axis=0))
        at_zero = np.array([math.comb(len(g), k) for k in m], dtype=object)
        total_error = (at_zero @ spread + m.prod() * arb(offset)) / r.prod() ** 2 + arb(offset)

        parts = [x.log() for x in r], c, score_errors, abs(c) * score_errors * crowding
        if not all(x.is_finite() for part in parts for x in part):
            raise Inconsistent("a head has no residue")
        scores, c, score_errors, c_errors = (np.array([to_mpf(x) for x in p]) for p in parts)
        return Decoding(scores, c, score_errors, c_errors, to_mpf(total_error))


def _ratios(g: Array) -> Array:
    """The r_h. g·Q has degree below H, so its H-th differences vanish: H equations for Q."""
    H = len(g) // 2
    differences, powers = _tables(H)
    rows = (arb_mat((differences * g).tolist()) * powers).tolist()
    try:
        low = arb_mat([row[:H] for row in rows]).solve(
            arb_mat([[-row[H]] for row in rows]), algorithm="approx"
        )
        Q = acb_poly([*low.mid().entries(), 1])
        roots = Q.roots(tol=arb(2) ** (32 - ctx.prec), maxprec=4 * ctx.prec)
    except (ZeroDivisionError, ValueError) as error:
        raise Inconsistent("the decoding is singular") from error
    if not all(root.imag.contains(0) and root.real < 0 for root in roots):
        raise Inconsistent("a decoded score is not real")
    return np.array([-root.real.mid() for root in roots], dtype=object)


@cache
def _tables(H: int) -> tuple[Array, Any]:
    stencil = [(-1) ** k * math.comb(H, k) for k in range(H + 1)]
    differences = [[0] * start + stencil + [0] * (H - 1 - start) for start in range(H)]
    powers = arb_mat([[m**k for k in range(H + 1)] for m in range(1, 2 * H + 1)])
    return np.array(differences, dtype=object), powers


@cache
def _lagrange_divisors(n: int) -> Array:
    nodes = range(1, n + 1)
    return np.array([math.prod(k - m for k in nodes if k != m) for m in nodes], dtype=object)


def _balls(values: Array) -> Array:
    return np.array([arb(x) for x in values], dtype=object)
