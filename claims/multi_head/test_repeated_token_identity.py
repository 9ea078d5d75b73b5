"""Repeating the last token turns the heads into the poles of a rational function.

Statement
    For vectors $u$ and $q$, let $r_h = exp(uᵀW_h q)$ and $c_h = u·v_h$. With $m$ copies of $q$,
    $$F([q + u; q; …; q]) − q·V = Σ_h c_h·r_h / (r_h + m)$$
    If the $r_h$ are distinct and no $c_h$ is 0, the values at $m = 1, …, 2H$ determine the pairs
    $(r_h, c_h)$, up to their order. We call finding those pairs one decoding.
Source
    Paper B, which we know from its abstract and a reader's notes.
"""

import mpmath
import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    Claim,
    Evidence,
    Origin,
    Setting,
    as_mpf,
    check,
    definition,
    limits_of,
    symbols,
    ten_to,
)

from .precision_rule import reference_digits_lost, validate

CLAIM = Claim(
    id="repeated-token-identity",
    statement="With m copies of q, the answer is rational in m, with one pole for each head.",
    source="B",
    origin=Origin.RECONSTRUCTED,
    position=120,
    settings={
        "heads": Setting(8, 1, 16, "H"),
        "digits": Setting(180, 30, 2000, "the working precision"),
    },
    validate=validate,
)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The identity holds for every d, m and H, and 2H values determine a decoding."""
    coq.proves("repeated_token_identity")
    coq.proves("samples_determine_decoding")
    copies = limits_of("learn_multi_head", d=1, max_heads=5).length - 1
    coq.states("samples_determine_decoding", {"H": 5}, samples=copies)


@check(Evidence.SYMBOLIC)
def test_identity_for_every_m(expect):
    """One head adds q·v + c·r/(r + m). The copies share a score; the first is uᵀWq above it."""
    base, score, q_v, c = symbols("s", 4)
    m, r = sympy.Symbol("m", integer=True, positive=True), sympy.exp(score)
    first, copy = sympy.exp(base + score), sympy.exp(base)
    head = (first * (q_v + c) + m * copy * q_v) / (first + m * copy)
    expect.identity("difference", head, q_v + c * r / (r + m))
    for copies in (1, 2, 5):
        scores, values = [base + score, *[base] * copies], [q_v + c, *[q_v] * copies]
        defined = definition.average(scores, values, sympy.exp)
        expect.identity("difference against the definition", defined, head.subs(m, copies))


@check(Evidence.SYMBOLIC)
def test_degree_and_residues(expect):
    """At H = 3 the sum has degree (H − 1, H), and the residue c_h·r_h at each pole −r_h."""
    (r, c), m = symbols("x", 2, 3), sympy.Symbol("m")
    P, Q = sympy.together(sum(c * r / (r + m))).as_numer_denom()
    expect.equal("degree of the numerator", int(sympy.degree(P, m)), 2)
    expect.equal("degree of the denominator", int(sympy.degree(Q, m)), 3)
    for r_h, c_h in zip(r, c, strict=True):
        expect.identity("difference", (P / Q.diff(m)).subs(m, -r_h), c_h * r_h)


@check(Evidence.PRECISION, headline="relative error")
@pytest.mark.parametrize("decoder", ["python-flint", "mpmath"])
def test_one_decoding(expect, draw, reference, settings, decoder):
    """2H answers of the oracle return every (r_h, c_h), with either decoder."""
    H, digits = settings.heads, settings.digits
    model = draw.heads(3, H).at_precision(digits)
    with mpmath.workdps(digits + 60):
        u, q = as_mpf(draw.normal(2, 3))
        oracle = model.function(digits)
        answers = [oracle(np.array([[q + u, *[q] * m]]))[0] for m in range(1, 2 * H + 1)]
        g = np.array(answers) - q @ model.v.sum(axis=0)
        if decoder == "mpmath":
            found = reference.textbook.decoding.decode(g)
        else:
            decoded = reference.decoding.decode(g)
            found = sorted(zip(map(mpmath.exp, decoded.scores), decoded.residues, strict=True))
        true = sorted((mpmath.exp(u @ W @ q), u @ v) for W, v in model.heads)
        expect.equal("pairs", len(found), H)
        error = abs(np.array(found) / np.array(true) - 1).max()
    expect.at_most("relative error", error, ten_to(reference_digits_lost(H) - digits))
