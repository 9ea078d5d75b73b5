"""One decoding: from g(m) = Σ_h c_h·r_h/(r_h + m) at m = 1..2H, the pairs (r_h, c_h).

g is a rational function P/Q, with deg P < H and Q(m) = Π(m + r_h). Everything here works at
mpmath's current precision.
"""

from contextlib import suppress

import mpmath

from attention_claims.contract import Array, Real

NO_SOLUTION = (ZeroDivisionError, TypeError, mpmath.mp.NoConvergence)
"""What mpmath raises where floats give NaN. The TypeError is for a column with no pivot."""

Polynomial = list[Real]
"""Coefficients, from the highest power down."""


def decode(g: Array) -> list[tuple[Real, Real]]:
    """The pairs (r_h, c_h), by rising r. The poles of g are at −r_h, with residues c_h·r_h."""
    with suppress(*NO_SOLUTION):
        P, Q = fit_rational(g)
        # polyroots wants a small absolute error, which takes more bits for a huge root.
        poles = mpmath.polyroots(Q, maxsteps=500, extraprec=100 + mpmath.mp.prec)
        slopes = [mpmath.polyval(Q, pole, derivative=True)[1] for pole in poles]
        c = [mpmath.polyval(P, p) / slope / -p for p, slope in zip(poles, slopes, strict=True)]
        # Too much noise moves the poles off the negative real axis.
        return sorted((abs(pole), c_h.real) for pole, c_h in zip(poles, c, strict=True))
    return [(mpmath.nan, mpmath.nan)] * (len(g) // 2)


def fit_rational(g: Array) -> tuple[Polynomial, Polynomial]:
    """(P, Q). The 2H equations P(m) − g(m)·Q(m) = 0 are linear in their coefficients."""
    H, size = len(g) // 2, mpmath.norm(g)
    values = list(enumerate(g / size, 1))  # mpmath takes a system of tiny numbers for singular
    system = [[m**k for k in range(H)] + [-g_m * m**k for k in range(H)] for m, g_m in values]
    unknowns = list(mpmath.lu_solve(system, [g_m * m**H for m, g_m in values])) if H else []
    return [size * p for p in unknowns[:H][::-1]], [1, *unknowns[H:][::-1]]


def degree(g: Array, zero: Real) -> int:
    """The least H whose fit to 2H values of g predicts the others to within `zero`."""
    for H in range(len(g) // 2):
        with suppress(*NO_SOLUTION):
            P, Q = fit_rational(g[: 2 * H])
            fit = [mpmath.polyval(P, m) / mpmath.polyval(Q, m) for m in range(1, len(g) + 1)]
            if abs(g - fit).max() <= zero:
                return H
    return len(g) // 2
