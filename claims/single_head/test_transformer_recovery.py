"""A one-layer Transformer with one head can be learned from queries.

Statement
    Let TF(X) = w · ReLU(Aᵀz) with z = Xᵀ softmax(X W x_N). Then TF(X) − TF(−X) is the head
    (W, Aw), so 2(d + d²) queries give W. One-token queries are queries to the feed-forward net.
Assumptions
    Aw ≠ 0, and no biases.
Source
    Paper A, §4.1. The paper takes a learner for the feed-forward net as given. Ours walks across
    the net's kinks, and the cap on its queries is ours too.
Checked
    Proved in Coq: the identities, the count for W, and the whole function given a learner for the
    net. A learner is tested on the whole Transformer from queries alone, by its canonical form and
    on fresh inputs of 1, 2, 3 and 8 tokens.
"""

from dataclasses import replace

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
    cases,
    check,
    definition,
    head_error,
    luck,
    symbols,
    ten_to,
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

# A gradient from nearby queries may cost half of float64's digits, and its fit a few more.
ACCURACY = 1e-5


def queries_for_w(d):
    return 2 * (d + d**2)


def problem(draw, model, label="Gaussian weights", **changes):
    return draw.instance(LEARNER, model, label, **{"max_units": len(model.w)} | changes)


@check(Evidence.FORMAL, proves_claim=True, given="a learner for the feed-forward net")
def test_theorem(coq):
    """The odd part is one head, 2(d + d²) queries give W, and the net's learner does the rest."""
    for name in ("transformer_identities", "transformer_recovers_W", "transformer_recovery"):
        coq.proves(name)
    coq.states("transformer_recovers_W", {"d": 7}, queries=queries_for_w(7), tokens=2)


@check(Evidence.PROPERTY)
def test_coq_has_our_model(coq, draw):
    """Coq's Transformer and the oracles give the same fraction, where W is a multiple of ln 2."""
    coq.has_our_transformer(draw.rng)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    impl.is_reliable(
        lambda: problem(draw, draw.transformer(2, 1, 2)),
        ACCURACY,
        forgive=luck.with_rounding,
        rate=0.99,
    )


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
    oracle = problem(draw, model).oracle()
    head = reference.learn_single_head(reference.transformer.OddPart(oracle))
    expect.equal("queries", oracle.queries, queries_for_w(d), count="formula")
    truth = model.W[0], model.A[0] @ model.w
    expect.at_most("relative error", head_error(head, truth), 1e-10)  # W may be small at d = 2


@check(Evidence.PROPERTY, judges=LEARNER, headline=RELATIVE)
def test_whole_transformer(impl, draw, effort, settings):
    """From queries alone, the result has the same canonical form and agrees on fresh inputs."""
    for _ in range(effort(1, 3, 30)):
        instance = problem(draw, draw.transformer(settings.d, 1, settings.units))
        impl.spends(
            impl.solve(instance, ACCURACY, forgive=luck.with_rounding), instance.limits.queries
        )


def changed(**changes):
    def case(draw):
        model = draw.transformer(3, 1, 4)
        parts = {name: change(getattr(model, name)) for name, change in changes.items()}
        return problem(draw, replace(model, **parts))

    return case


EDGE_CASES = {
    "d-is-1": lambda draw: problem(draw, draw.transformer(1, 1, 1)),
    "one-unit": lambda draw: problem(draw, draw.transformer(3, 1, 1)),
    "more-units-than-d": lambda draw: problem(draw, draw.transformer(2, 1, 5)),
    "loose-max-units": lambda draw: problem(draw, draw.transformer(3, 1, 2), max_units=7),
    "negative-w": changed(w=lambda w: -abs(w)),
    "zero-W": changed(W=lambda W: 0 * W),
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The result asks only that Aw ≠ 0."""
    impl.solve(replace(EDGE_CASES[case](draw), label=case), ACCURACY, forgive=luck.with_rounding)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_steep_heads(impl, draw):
    """With entries of W up to 20, a result is still right, or there is none."""
    for _ in range(2):
        model = replace(draw.transformer(3, 1, 2), W=cases.steep_matrix(draw, 3)[None])
        # A score of 30 leaves float64 three digits of its own, and W's norm is as large.
        impl.solves_or_fails(problem(draw, model, "entries up to 20"), 1e-3)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_transformer(impl, draw):
    """The result holds at d = 16 with 12 units too."""
    instance = problem(draw, draw.transformer(16, 1, 12), "d = 16")
    impl.spends(impl.solve(instance, ACCURACY, forgive=luck.with_rounding), instance.limits.queries)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_error_follows_precision(impl, draw):
    """With 100 digits the error is below 1e-40, which leaves a gradient half of the digits."""
    impl.solve(
        problem(draw, draw.transformer(2, 1, 3), digits=100),
        ten_to(-40),
        forgive=luck.with_rounding,
    )


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_outside_the_hypotheses(impl, draw):
    """Parallel units are merged. Aw = 0, and too many units, are refused by name."""
    model = draw.transformer(3, 1, 3)
    a, b, c = cases.on_grid(model.A[0].T)

    def with_units(units, w):
        return replace(model, A=np.stack(units, axis=1)[None], w=np.array(w, dtype=float))

    parallel = with_units([a, 2 * a, -a, b, c], [1, 1, -0.5, 1, -1])
    impl.solve(problem(draw, parallel, "parallel units"), ACCURACY)
    for digits in (None, 40):
        even = with_units([a, b, a + b], [1, 1, -1])
        impl.refuses(problem(draw, even, "Aw = 0", digits=digits), NotIdentifiable)
    impl.refuses(problem(draw, model, "too many units", max_units=2), NotIdentifiable)
