"""What a competent user would write without this project."""

from collections.abc import Callable
from itertools import product
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Array, Head, Oracle, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.reference.decoding_plain import decode_plainly

Pairs = list[tuple[Real, Real]]
"""Each head's score and residue at one probe."""


def min_nuclear_norm_scs(a: Array, b: Array, t: Array) -> Any:
    """The paper's program in cvxpy. These tolerances give an error just under 1e-7."""
    import cvxpy  # slow to import, and only the reference is compared with it

    W = cvxpy.Variable((a.shape[1], b.shape[1]))
    measured = cvxpy.sum(cvxpy.multiply(a @ W, b), axis=1)
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.normNuc(W)), [measured == t])
    problem.solve(solver="SCS", eps_abs=1e-7, eps_rel=1e-7)
    return W.value


def decode_in_mpmath(g: Array) -> Pairs:
    return [(mpmath.log(r), c) for r, c in decode_plainly(list(g))]


def learn_multi_head_plain(
    oracle: Oracle,
    d: int,
    max_heads: int,
    rng: np.random.Generator,
    decode: Callable[[Array], Pairs] = decode_in_mpmath,
    stable: bool = False,
) -> list[Head]:
    """Paper B's schedule in plain mpmath, with Gaussian probes and H known. It never refuses."""
    H = max_heads
    U, Q = np.round(rng.standard_normal((2, d, d)) * 2**30) / 2**30  # so that their sums are exact

    def decodings(rows: Any, q: Array, base: Real) -> list[Pairs]:
        batches = (np.array([[q + u, *[q] * m] for u in rows]) for m in range(1, 2 * H + 1))
        answers = as_mpf(np.stack([oracle(X) for X in batches], axis=1))
        return [decode(row - base) for row in answers]

    def labelled(known: Pairs, new: Pairs, bridge: Pairs) -> Pairs:
        pairs = list(product(new, bridge))
        return [min(pairs, key=lambda p: abs(s + p[0][0] - p[1][0]))[0] for s, _ in known]

    U_inverse, Q_inverse = (np.array((mpmath.matrix(B) ** -1).tolist()) for B in (U, Q))
    found = decodings([*U, *(U[0] + U[1:])], Q[0], oracle(Q[:1]))
    first = [found[0], *(labelled(found[0], found[i], found[d + i - 1]) for i in range(1, d))]
    v = U_inverse @ np.array(first)[:, :, 1]

    def column(q: Array) -> list[Pairs]:
        return decodings(U, q, oracle(q[None]) if stable else q @ v.sum(axis=1))

    columns = [first, *(list(map(labelled, first, column(q), column(Q[0] + q))) for q in Q[1:])]
    scores = np.array(columns)[:, :, :, 0].T
    return [(U_inverse @ scores[h] @ Q_inverse.T, v[:, h]) for h in range(H)]
