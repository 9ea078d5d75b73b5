"""A one-layer Transformer with one head can be learned from queries.

Assumptions
    An oracle returns $TF(X) = w · ReLU(Aᵀz)$, where $z = Xᵀ softmax(X W x_N)$ is the average of the
    tokens under the head's attention weights. There are no biases, and $Aw ≠ 0$.
Statement
    $2(d + d²)$ queries give $W$. With a learner for the feed-forward net, which needs only queries
    of one token, the result is a Transformer that computes the same function.
Source
    Paper A, section 4.1. The paper takes the learner for the net as given. The one here is ours,
    and so is the cap on its queries.
"""

import mpmath
import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    RELATIVE,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    Transformer,
    cases,
    check,
    definition,
    head_error,
    symbols,
    ten_to,
    theorem,
)

CLAIM = Claim(
    id="transformer-recovery",
    statement="If Aw ≠ 0, then 2(d + d²) queries give a one-head Transformer's W.",
    source="A §4.1",
    origin=Origin.STATED,
    position=30,
    settings={
        "d": Setting(4, 2, 24, "the width of a token"),
        "units": Setting(6, 1, 24, "the hidden units"),
    },
)

LEARNER = "learn_transformer"


@theorem(judges=LEARNER, headline=RELATIVE)
def test_guarantee(given, learn, expect):
    """From queries alone, the result has the same canonical form and agrees on fresh inputs."""
    d, m = given.size("d"), given.size("units")
    W, A, w = given.matrix(d), given.vectors(m, d).T, given.vector(m)
    given.assume((A @ w).any(), "Aw must not be 0")

    run = learn(Transformer(W[None], A[None], w), max_units=given.bound_on(m))

    expect.exact(run)
    expect.queries(run)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The odd part is one head, 2(d + d²) queries give W, and the net's learner does the rest."""
    for name in ("transformer_identities", "transformer_recovers_W", "transformer_recovery"):
        coq.proves(name)
    coq.states("transformer_recovers_W", {"d": 7}, queries=2 * (7 + 7**2), tokens=2)


@check(Evidence.PROPERTY)
def test_coq_has_our_model(coq, draw):
    """Coq's Transformer and the oracles give the same fraction, where W is a multiple of ln 2."""
    coq.has_our_transformer(draw.rng)


@check(Evidence.SYMBOLIC)
def test_odd_part_is_one_head(expect):
    """The scores do not change under X → −X, and ReLU(t) − ReLU(−t) = t."""
    N, d = sympy.symbols("N d", integer=True, positive=True)
    X, W, last = (sympy.MatrixSymbol(*shape) for shape in (("X", N, d), ("W", d, d), ("x", d, 1)))
    expect.identity("difference of the scores", (-X) * W * (-last), X * W * last)
    for t in (sympy.Symbol("t", nonnegative=True), sympy.Symbol("t", nonpositive=True)):
        expect.identity("difference of ReLU", sympy.Max(t, 0) - sympy.Max(-t, 0), t)


@check(Evidence.SYMBOLIC)
def test_odd_part_on_the_definition(expect):
    """The whole definition, run on symbols at N = 2, d = 1 and m = 2, gives the same identity."""
    X, W, A, w = symbols("x", 2, 1), symbols("W", 1, 1), symbols("A", 1, 2), symbols("w", 2)
    even = sympy.Function("even")  # ReLU(t) = (t + |t|)/2, and all that matters is that |t| is even

    def relu(t):
        return (t + even(sympy.factor(t**2))) / 2

    plus, minus = (definition.transformer(Y, [(W, A)], w, sympy.exp, relu) for Y in (X, -X))
    expect.identity("difference", plus - minus, definition.attention(X, [(W, A @ w)], sympy.exp))


@check(Evidence.PROPERTY)
@pytest.mark.parametrize("digits", [None, 40], ids=["float64", "40-digits"])
def test_oracles_run_the_definition(expect, draw, digits):
    """The Transformer's oracles agree with the definition that the proof uses."""
    model = draw.transformer(3, 2, 4)
    with mpmath.workdps(60):
        for length in (1, 2, 5):
            X = draw.normal(4, length, 3)
            gap = abs(model.function(digits)(X) - [model.by_definition(query) for query in X]).max()
            expect.at_most("error", gap, ten_to(3 - (digits or 16)))  # the terms are of order 10


@check(Evidence.PROPERTY)
def test_count_for_w(expect, draw, reference, settings):
    """The one-head learner, run on the odd part, gets (W, Aw) from exactly 2(d + d²) queries."""
    d, model = settings.d, draw.transformer(settings.d, 1, settings.units)
    oracle = draw.instance(LEARNER, model, max_units=settings.units).oracle()
    head = reference.learn_single_head(reference.transformer.OddPart(oracle))
    expect.equal("queries", oracle.queries, 2 * (d + d**2), count="formula")
    truth = model.W[0], model.A[0] @ model.w
    expect.at_most("relative error", head_error(head, truth), 1e-10)  # W may be small at d = 2


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_outside_the_hypotheses(impl, draw):
    """Parallel units are merged. Aw = 0, and too many units, are refused by name."""
    model = draw.transformer(3, 1, 3)
    a, b, c = cases.on_grid(model.A[0].T)
    A, w = np.array([[a, 2 * a, -a, b, c]]).mT, np.array([1, 1, -0.5, 1, -1])
    impl.solve(draw.instance(LEARNER, Transformer(model.W, A, w), "parallel units", max_units=5))
    even = Transformer(model.W, np.array([[a, b, a + b]]).mT, np.array([1.0, 1, -1]))
    for digits in (None, 40):
        instance = draw.instance(LEARNER, even, "Aw = 0", digits=digits, max_units=3)
        impl.refuses(instance, NotIdentifiable)
    impl.refuses(draw.instance(LEARNER, model, "too many units", max_units=2), NotIdentifiable)
