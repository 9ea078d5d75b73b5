"""A query of two tokens turns attention into a sigmoid, and almost every learner rests on that.

Statement
    A head $(W, v)$ computes $f(X) = softmax(X W x_N) · (X v)$. For all vectors $x$, $u$ and $q$,
    $$f([x]) = x·v$$
    $$f([q + u; q]) = q·v + σ(uᵀWq)·(u·v)$$
Source
    Paper A, equation (1) and equation (3).
"""

from dataclasses import replace

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    RELATIVE,
    Attention,
    Claim,
    Evidence,
    Origin,
    Setting,
    attention_call,
    check,
    column,
    definition,
    errors,
    sigmoid,
    symbols,
    theorem,
)

CLAIM = Claim(
    id="two-token-identity",
    statement="The query [q + u; q] returns q·v + σ(uᵀWq)(u·v).",
    source="A eq. 1",
    origin=Origin.STATED,
    position=10,
    settings={
        "d": Setting(5, 1, 64, "the width of a token"),
        "heads": Setting(2, 1, 64, "H, for `attention`"),
        "tokens": Setting(5, 1, 4096, "N, for `attention`"),
    },
    float32=True,
)


@theorem(judges="attention", headline=RELATIVE)
def test_guarantee(given, learn, expect):
    """`attention` computes the definition, of which the identity is a case."""
    d, H, N = given.size("d"), given.size("heads"), given.size("tokens")
    X, W, v = given.vectors(N, d), given.matrices(H, d), given.vectors(H, d)

    expect.exact(learn(attention_call(X, Attention(W, v), digits=given.digits)))


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The identities for one token and for two hold for every d."""
    coq.proves("two_token_identity")


@check(Evidence.PROPERTY)
def test_coq_has_our_model(coq, draw):
    """Coq's sum of heads and the oracles give the same fraction, where W is a multiple of ln 2."""
    coq.has_our_heads(draw.rng)


@check(Evidence.SYMBOLIC)
def test_identity_for_every_width(expect):
    """The two scores differ by uᵀWq, and a softmax over two scores is a sigmoid of that gap."""
    d = sympy.Symbol("d", integer=True, positive=True)
    W, u, q = sympy.MatrixSymbol("W", d, d), column("u", d), column("q", d)
    expect.identity("difference of the score gap", (q + u).T * W * q - q.T * W * q, u.T * W * q)

    base, gap, q_v, u_v = symbols("s", 4)
    two = definition.average([base + gap, base], [q_v + u_v, q_v], sympy.exp)
    expect.identity("difference for two tokens", two, q_v + sigmoid(gap) * u_v)
    expect.identity("difference for one token", definition.average([base], [q_v], sympy.exp), q_v)


@check(Evidence.SYMBOLIC)
def test_identity_on_the_definition(expect):
    """The whole definition, run on symbols at d = 2, gives the same identity."""
    W, u, q, v = symbols("W", 2, 2), symbols("u", 2), symbols("q", 2), symbols("v", 2)
    f = definition.attention(np.array([q + u, q]), [(W, v)], sympy.exp)
    expect.identity("difference", f, q @ v + sigmoid(u @ W @ q) * (u @ v))


@check(Evidence.PROPERTY)
@pytest.mark.parametrize("digits", [None, 60], ids=["float64", "60-digits"])
def test_oracles_run_the_definition(expect, draw, settings, digits):
    """The oracles agree with the definition that the proofs use, repeated tokens included."""
    model = draw.heads(settings.d, 2)
    model = model.at_precision(digits) if digits else model
    oracle = model.function(digits)
    for order in ([0], [0, 1], [0, 1, 1, 1], [1, 0, 2, 0, 3, 1]):
        X = draw.normal(4, settings.d)[order]
        call = attention_call(X, model, "Gaussian tokens", digits)
        error = errors(call, oracle(X[None])[0])[RELATIVE]
        # The precise oracle rounds once. The float64 one gets the allowance of `attention`.
        expect.at_most("relative error", error, 10.0**-digits if digits else 1e-12)


@check(Evidence.PROPERTY, judges="attention")
def test_attention_obeys_the_identity(impl, draw, settings):
    """`attention` has the promised value on [q + u; q]."""
    for _ in range(10):
        model, (u, q) = draw.head(settings.d, norm=1), draw.normal(2, settings.d)
        call = attention_call(np.array([q + u, q]), model, "a probe")
        ((W, v),) = model.heads
        promised = q @ v + (u @ v) / (1 + np.exp(-u @ W @ q))
        impl.solve(replace(call, expected=promised))


@check(Evidence.PROPERTY, judges="attention")
@pytest.mark.parametrize(
    "offsets",
    [(1e4, 1e4, 1e4), (-1e4, -1e4, -1e4), (1e4, -1e4, 1e4), (1e4, 1e4, -1e4)],
    ids=["all-high", "all-low", "mixed", "last-far-below"],
)
def test_attention_at_huge_scores(impl, draw, offsets):
    """Scores near ±1e4 neither overflow nor underflow, and are not clamped."""
    # With x_N[1] = 1, the first head scores x_i[0]. The second is at a scale of its own.
    X = np.column_stack([offsets + draw.normal(3), np.ones(3), draw.normal(3)])
    W = np.outer([1, 0, 0], [0, 1, 0])
    model = Attention.of([(W, [0, 0.3, 1]), (W / 1e4, [0, -0.7, 0.5])])
    impl.solve(attention_call(X, model, "huge scores"))
