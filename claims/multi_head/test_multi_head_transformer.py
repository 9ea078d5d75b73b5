"""A one-layer Transformer with several heads can be learned from queries alone.

Assumptions
    An oracle returns $TF(X) = w · ReLU(Σ_h A_hᵀ z_h)$, where $z_h = Xᵀ softmax(X W_h x_N)$. The
    $W_h$ are distinct, every $A_h w ≠ 0$, and no two hidden units are parallel.
Statement
    $2(4Hd² − 2H + 1)$ queries give every $W_h$. Further queries give a Transformer that computes
    the same function.
Source
    Paper B, Theorem 5.3 in v3. We reconstructed the conditions and the procedure, and the cap on
    the further queries is ours.
"""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from attention_claims.authoring import (
    RELATIVE,
    Attention,
    Claim,
    Evidence,
    NotConverged,
    NotIdentifiable,
    Origin,
    Setting,
    Transformer,
    cases,
    check,
    errors,
    limits_of,
    ten_to,
    theorem,
)

from .precision_rule import are_parallel, reference_digits_lost, validate

CLAIM = Claim(
    id="multi-head-transformer",
    statement="Queries alone give a Transformer that computes the same function, for H heads.",
    source="B Thm 5.3",
    origin=Origin.RECONSTRUCTED,
    position=150,
    settings={
        "d": Setting(3, 2, 8, "the width of a token"),
        "heads": Setting(2, 1, 4, "H"),
        "units": Setting(4, 1, 16, "the hidden units"),
        "digits": Setting(160, 100, 1000, "the working precision"),
    },
    validate=validate,
)

LEARNER = "learn_multi_head_transformer"


@theorem(judges=LEARNER, headline=RELATIVE)
def test_guarantee(given, learn, expect):
    """From queries alone, the result has the same canonical form and agrees on fresh inputs."""
    d, H, m = given.size("d"), given.size("heads"), given.size("units")
    W, A, w = given.matrices(H, d), given.vectors(H, d, m), given.vector(m)
    given.assume(len(np.unique(W, axis=0)) == H, "the W_h must be distinct")
    given.assume((A @ w).any(axis=1).all(), "no A_h·w may be 0")
    given.assume(not are_parallel(A.T), "no two hidden units may be parallel")

    run = learn(Transformer(W, A, w), max_heads=given.bound_on(H), max_units=given.bound_on(m))

    expect.exact(run)
    expect.queries(run)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Twice B's count finds each (W_h, A_h·w), and a learner for the net does the rest."""
    coq.proves("multi_head_transformer_finds_heads")
    coq.proves("multi_head_transformer_recovery")
    twice = 2 * limits_of("learn_multi_head", d=7, max_heads=5).queries
    coq.states("multi_head_transformer_finds_heads", {"d": 7, "H": 5}, queries=twice, tokens=11)


def problem(draw, model, label="Gaussian weights", digits=160, **changes):
    given = {"max_heads": len(model.W), "max_units": len(model.w)} | changes
    return draw.instance(LEARNER, model, label, digits=digits, **given)


@check(Evidence.PROPERTY)
def test_count_for_the_heads(expect, draw, reference, settings):
    """The multi-head learner, run on the odd part, gets each (W_h, A_h·w) at twice its count."""
    d, H, digits = settings.d, settings.heads, settings.digits
    model = draw.transformer(d, H, settings.units)
    model = Transformer(model.W, *map(cases.on_grid, (model.A, model.w)))  # so that A·w is exact
    oracle = problem(draw, model, digits=digits).oracle()
    heads = reference.learn_multi_head(
        reference.transformer.OddPart(oracle), max_heads=H, rng=draw.rng
    )
    expect.equal("queries", oracle.queries, 2 * (4 * H * d**2 - 2 * H + 1), count="formula")
    odd = draw.instance("learn_multi_head", Attention(model.W, model.A @ model.w), digits=digits)
    bound = ten_to(reference_digits_lost(H) - digits)
    expect.at_most("relative error", errors(odd, heads)[RELATIVE], bound)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_keeps_that_count(impl, expect, draw):
    """The whole learner opens with just that many queries in pairs X and −X, for a large W too."""
    model = draw.transformer(2, 2, 2)
    run = impl.run(problem(draw, replace(model, W=1e4 * model.W)), keep_transcript=True)
    impl.require(run, ten_to(reference_digits_lost(2) - 160))
    batches = [X for X, _ in run.transcript]
    pairs = zip(batches[::2], batches[1::2], strict=False)
    opening = takewhile(lambda pair: np.array_equal(pair[0], -pair[1]), pairs)
    expect.equal(
        "paired queries", sum(2 * len(X) for X, _ in opening), 2 * (4 * 2 * 2**2 - 2 * 2 + 1)
    )


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_outside_the_hypotheses(impl, draw):
    """Parallel units are merged. A strong head with A_h·w = 0 is refused, as are too many heads."""
    model = draw.transformer(2, 2, 2)
    A = cases.on_grid(model.A)
    parallel = replace(model, A=np.dstack([A, 2 * A[:, :, :1]]), w=np.r_[model.w, model.w[0]])
    instance = problem(draw, parallel, "parallel units")
    impl.spends(
        impl.solve(instance, ten_to(reference_digits_lost(2) - 160)), instance.limits.queries
    )
    impl.refuses(problem(draw, model, "too many heads", max_heads=1), NotIdentifiable)

    # Units at a right angle. Near parallel ones would show the second head only in a thin wedge.
    a, b = A[0, :, 0], A[0, ::-1, 0] * [1, -1]
    A = np.array([np.column_stack([a, -a]), np.column_stack([b, b])])
    hidden = replace(model, A=A.copy(), w=np.array([1.0, -1.0]))
    impl.refuses(problem(draw, hidden, "A_2·w = 0", digits=60), NotConverged)
    A[0, :, 1] = A[0, :, 0]
    impl.refuses(problem(draw, replace(hidden, A=A), "every A_h·w = 0"), NotIdentifiable)
