"""H heads from 4Hd² − 2H + 1 queries (B, v3 Theorems 5.1 and 5.2).

With m copies of q, F([q + u; q; …; q]) − q·V = Σ_h c_h·r_h/(r_h + m), where r_h = exp(uᵀW_h q) and
c_h = u·v_h. Decoding that gives every head's score at the probe (u, q), but in no known order.
The schedule of probes is our reconstruction. It has the paper's count exactly.
"""

from collections.abc import Callable
from itertools import product

import mpmath
import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.contract.numbers import as_mpf

from ..arithmetic import cast, from_bases, log, procedure, solve
from .decoding import decode, degree

Pairs = list[tuple[Real, Real]]
"""One pair of numbers for each head."""


@procedure
def learn_multi_head(
    oracle: Oracle,
    *,
    max_heads: int,
    rng: np.random.Generator | None = None,
    stable: bool = False,
    decoder: Callable[[Array], Pairs] = decode,
) -> list[Head]:
    """Return the canonical heads, with probability 1. Each head costs about 6 digits."""
    d = oracle.d
    U, Q = cast(oracle, np.random.default_rng(rng).standard_normal((2, d, d)))

    def decodings(y: Array, q_dot_V: Real) -> list[Pairs]:
        """Each head's (score, c_h), for each row of answers."""
        return [[(log(r), c) for r, c in decoder(g[: 2 * H])] for g in y - q_dot_V]

    # Step 1: query [q_1], the probes (u_i, q_1) and their bridges (u_1 + u_i, q_1).
    base = oracle(Q[:1])
    y = ask_repeated(oracle, np.vstack([U, U[0] + U[1:]]), Q[0], max_heads)
    H = degree(y[0] - base, zero=abs(y).max() * mpmath.sqrt(mpmath.eps))
    if H == 0:
        return []

    # Step 2: decode and label them. The c_h = u_i·v_h give every v_h, and so V.
    found = decodings(y, base)
    first = [found[0], *(label(found[0], found[i], found[d + i - 1]) for i in range(1, d))]
    v = solve(U, np.array(first)[:, :, 1])

    def column(q: Array) -> list[Pairs]:
        q_dot_V = oracle(q[None]) if stable else q @ v.sum(axis=1)
        return decodings(ask_repeated(oracle, U, q, max_heads), q_dot_V)

    # Step 3: for each other q_j, the bridges (u_i, q_1 + q_j) carry the labels over.
    columns = [first, *(list(map(label, first, column(q), column(Q[0] + q))) for q in Q[1:])]
    S = np.array(columns)[..., 0].T  # S_h = U·W_h·Qᵀ
    return [(cast(oracle, from_bases(U, S[h], Q)), cast(oracle, v[:, h])) for h in range(H)]


def learn_multi_head_stable(
    oracle: Oracle, *, max_heads: int, rng: np.random.Generator | None = None
) -> list[Head]:
    """Theorem 5.2: 2d − 2 more queries measure each q·V. Under noise, H must be `max_heads`."""
    return learn_multi_head(oracle, max_heads=max_heads, rng=rng, stable=True)


def ask_repeated(oracle: Oracle, U: Array, q: Array, H: int) -> Array:
    """F([q + u; q × m]) for m = 1..2H, as `mpf`, with a row for each row u of U."""
    answers = []
    for m in range(1, 2 * H + 1):
        X = np.tile(q, (len(U), m + 1, 1))
        X[:, 0] += U
        answers.append(oracle(X))
    return as_mpf(np.stack(answers, axis=1))


def label(known: Pairs, new: Pairs, bridge: Pairs) -> Pairs:
    """`new`, with its heads in the order of `known`. `bridge` decodes the sum of their probes.

    A score is linear in u and in q, so each head's scores add across the bridge.
    """
    choices = list(product(new, bridge))
    return [min(choices, key=lambda c: abs(s + c[0][0] - c[1][0]))[0] for s, _ in known]
