"""One decoding, as the proof states it. The learners use `decoding`; this is its cross-check."""

from collections.abc import Sequence

import mpmath

from attention_claims.contract import Real


def decode_plainly(g: Sequence[Real]) -> list[tuple[Real, Real]]:
    """The pairs (r_h, c_h), by rising r, from g(m) = Σ_h c_h·r_h/(r_h + m) at m = 1..2H.

    It works at mpmath's current precision, and checks nothing.
    """
    H = len(g) // 2

    # g = P/Q with deg P < H and Q(m) = Π(m + r_h). P(m) − g(m)·Q(m) = 0 is linear in both.
    system = [
        [m**k for k in range(H)] + [-g_m * m**k for k in range(H)] for m, g_m in enumerate(g, 1)
    ]
    unknowns = list(mpmath.lu_solve(system, [g_m * m**H for m, g_m in enumerate(g, 1)]))
    P, Q = unknowns[:H][::-1], [1, *unknowns[H:][::-1]]

    # The poles are at −r_h, with residues c_h·r_h.
    pairs = []
    for pole in mpmath.polyroots(Q, maxsteps=500, extraprec=100):
        _, slope = mpmath.polyval(Q, pole, derivative=True)
        pairs.append((-pole, mpmath.polyval(P, pole) / slope / -pole))
    return sorted(pairs, key=lambda pair: pair[0].real)
