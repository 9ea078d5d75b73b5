"""Heads that live in known orthogonal subspaces can be learned one at a time.

Assumptions
    Head $h$ lives in a known subspace of dimension $d_h$, and these subspaces are orthogonal. That
    is, $W_h = P_h W_h P_h$ and $v_h = P_h v_h$ for the projector $P_h$ onto it. No $v_h$ is 0.
Statement
    $Σ_h (d_h + d_h²)$ queries of at most two tokens give every head exactly.
Source
    Paper A, section 7 in v1. It remarks without proof that orthogonal heads are identifiable. That
    the subspaces are known is our addition, as are the procedure and the count.
"""

import numpy as np
import sympy

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    cases,
    check,
    column,
    definition,
    limits_of,
    symbols,
    theorem,
)

CLAIM = Claim(
    id="orthogonal-heads",
    statement="Heads in known orthogonal subspaces take Σ (d_h + d_h²) queries.",
    source="A v1 §7",
    origin=Origin.RECONSTRUCTED,
    position=100,
    settings={
        "d": Setting(7, 1, 64, "the width of a token"),
        "heads": Setting(3, 1, 64, "H"),
    },
    findings={
        "orthogonality-is-not-enough": "v1 remarks that orthogonal heads are identifiable. With "
        "the subspaces unknown they are not, if some v_h = 0 or if two heads have W = 0.",
    },
    validate=lambda s: "heads must be at most d" if s.heads > s.d else None,
)

LEARNER = "learn_orthogonal_heads"


@theorem(judges=LEARNER, headline="queries")
def test_guarantee(given, learn, expect):
    """Σ (d_h + d_h²) queries of at most two tokens recover every head."""
    d = given.size("d")
    bases = given.subspaces(given.size("heads", most=d), d)
    sizes = [P.shape[1] for P in bases]
    W = [P @ given.matrix(d_h) @ P.T for P, d_h in zip(bases, sizes, strict=True)]
    v = [P @ given.vector(d_h, nonzero=True) for P, d_h in zip(bases, sizes, strict=True)]

    run = learn(Attention(np.array(W), np.array(v)), bases=bases)

    expect.exact(run)
    expect.queries(run, sum(d_h + d_h**2 for d_h in sizes), tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Σ (d_h + d_h²) queries recover heads in known orthogonal subspaces of any dimensions."""
    coq.proves("orthogonal_heads")
    sizes = [5, 3, 2]
    limits = limits_of(LEARNER, bases=[np.zeros((10, size)) for size in sizes])
    coq.states("orthogonal_heads", {"dimensions": sizes}, **limits.in_coq())


@check(Evidence.WITNESS)
def test_orthogonality_is_not_enough(expect):
    """Two pairs of different models, each with orthogonal heads, that compute the same function."""
    X, zero, E = symbols("x", 3, 2), np.zeros((2, 2), dtype=int), np.eye(2, dtype=int)

    def F(heads):
        return definition.attention(X, heads, sympy.exp)

    first, second = np.outer(E[0], E[0]), np.outer(E[1], E[1])
    silent = [F([(first, E[0]), (scale * second, 0 * E[1])]) for scale in (1, 2)]
    expect.identity("difference where v_2 = 0", *silent)

    turned = np.array([[6, 2], [-1, 3]]) * sympy.Rational(1, 5)  # (1.2, 0.4) and (−0.2, 0.6)
    expect.identity("inner product of the turned v", turned[0] @ turned[1], 0)
    expect.identity("difference where W = 0", *(F([(zero, v) for v in vs]) for vs in (E, turned)))

    # At any length: heads with W = 0 share their weights p, and a head with v = 0 adds nothing.
    N = sympy.Symbol("N", integer=True, positive=True)
    mean = column("p", N).T * sympy.MatrixSymbol("X", N, 2)
    total, turned_total = (sympy.ImmutableMatrix(vs.sum(axis=0)) for vs in (E, turned))
    expect.identity("difference at every length", mean * total, mean * turned_total)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses bases that overlap or are not normalised, and a head with v = 0."""
    model, (P, Q) = cases.orthogonal_heads(draw, 4, [2, 2])
    for bases in ([P, P], [P, 2 * Q], [P, Q + 1e-6 * P]):
        impl.refuses(draw.instance(LEARNER, model, bases=bases), NotIdentifiable)
    silent = Attention(model.W, model.v * [[1], [0]])
    impl.refuses(draw.instance(LEARNER, silent, bases=[P, Q]), NotIdentifiable)
