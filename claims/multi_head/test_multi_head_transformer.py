"""A one-layer Transformer with several heads can be learned from queries alone.

Statement
    TF(X) − TF(−X) is the multi-head model with v_h = A_h·w, so 2(4Hd² − 2H + 1) queries give the
    W_h. Then z = (z_1, …, z_H) is known for any X, TF is piecewise linear in z, and a walk across
    its kinks gives a Transformer that computes the same function.
Assumptions
    The W_h are distinct, every A_h·w ≠ 0, no two hidden units are parallel, and no biases.
Source
    Paper B, Theorem 5.3 in v3. The conditions and the procedure are our reconstruction, and the
    cap on the walk's queries is ours.
Checked
    The count for the W_h. The whole Transformer, by its canonical form and on fresh inputs of 1, 2,
    3 and 8 tokens. No learner for the feed-forward net is handed over.
"""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest

from attention_claims.authoring import (
    RELATIVE,
    Attention,
    Claim,
    Evidence,
    NotApplicable,
    NotConverged,
    NotIdentifiable,
    Origin,
    Setting,
    cases,
    check,
    errors,
    luck,
    ten_to,
)

from .precision_rule import FLOAT64_ACCURACY, digits_lost, reference_digits_lost, validate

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
    float32=True,
)

LEARNER = "learn_multi_head_transformer"


def problem(draw, model, label="Gaussian weights", digits=160, **changes):
    given = {"max_heads": len(model.W), "max_units": len(model.w)} | changes
    return draw.instance(LEARNER, model, label, digits=digits, **given)


def accuracy(impl, heads, max_heads, digits):
    if impl.is_precise:
        left = digits - digits_lost(impl, heads)
        # A gradient from nearby queries may cost half of the digits that decoding leaves.
        return ten_to(-left if impl.is_reference else -left // 2)
    impl.require_float64("a decoding and a gradient each cost it most of its digits")
    if max_heads > 1:
        raise NotApplicable("decoding several heads leaves float64 too few digits for the walk")
    return FLOAT64_ACCURACY


def learn(impl, instance):
    within = accuracy(impl, len(instance.model.W), instance.arguments["max_heads"], instance.digits)
    instance = instance if impl.is_precise else replace(instance, digits=None)
    impl.spends(impl.solve(instance, within, forgive=luck.with_rounding), instance.limits.queries)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """On the smallest Transformers, first tries fail no more often than luck explains."""
    digits = 100 if impl.is_precise else None
    impl.is_reliable(
        lambda: problem(draw, draw.transformer(2, 1, 1), digits=digits),
        accuracy(impl, 1, 1, digits),
        forgive=luck.with_rounding,
        rate=0.99,
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline=RELATIVE)
def test_whole_transformer(impl, draw, effort, settings):
    """From queries alone, the result has the same canonical form and agrees on fresh inputs."""
    for _ in range(effort(1, 2, 10)):
        model = draw.transformer(settings.d, settings.heads, settings.units)
        learn(impl, problem(draw, model, digits=settings.digits))


@check(Evidence.PROPERTY, judges=LEARNER, headline=RELATIVE)
def test_one_head(impl, draw):
    """The same with one head, which float64 can do too."""
    digits = 160 if impl.is_precise else None
    learn(impl, problem(draw, draw.transformer(3, 1, 4), digits=digits))


@check(Evidence.PROPERTY)
def test_count_for_the_heads(expect, draw, reference, settings):
    """The multi-head learner, run on the odd part, gets each (W_h, A_h·w) at twice its count."""
    d, H, digits = settings.d, settings.heads, settings.digits
    model = draw.transformer(d, H, settings.units)
    model = replace(
        model, A=cases.on_grid(model.A), w=cases.on_grid(model.w)
    )  # so that A·w is exact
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


def equal_values(draw):
    model = draw.transformer(2, 1, 3)
    return problem(draw, replace(model, W=draw.heads(2, 2).W, A=np.repeat(model.A, 2, axis=0)))


EDGE_CASES = {
    "three-heads": lambda draw: problem(draw, draw.transformer(2, 3, 2)),
    "one-unit": lambda draw: problem(draw, draw.transformer(2, 2, 1)),
    "more-units-than-Hd": lambda draw: problem(draw, draw.transformer(2, 2, 5)),
    "loose-bounds": lambda draw: problem(draw, draw.transformer(2, 2, 2), max_heads=3, max_units=5),
    "equal-A": equal_values,
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds may be loose, and the heads may share their values."""
    learn(impl, replace(EDGE_CASES[case](draw), label=case))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_transformer(impl, draw):
    """The result holds at d = 8 too."""
    heads, digits = (2, 100) if impl.is_precise else (1, None)
    learn(impl, problem(draw, draw.transformer(8, heads, 2), "d = 8", digits))


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_outside_the_hypotheses(impl, draw):
    """Parallel units are merged. Too many heads, and a head with A_h·w = 0, are refused."""
    model = draw.transformer(2, 2, 2)
    A = cases.on_grid(model.A)
    parallel = replace(model, A=np.dstack([A, 2 * A[:, :, :1]]), w=np.r_[model.w, model.w[0]])
    learn(impl, problem(draw, parallel, "parallel units"))
    impl.refuses(problem(draw, model, "too many heads", max_heads=1), NotIdentifiable)

    A[1, :, 1] = A[1, :, 0]
    hidden = replace(model, A=A.copy(), w=np.array([1.0, -1.0]))
    impl.refuses(problem(draw, hidden, "A_2·w = 0", digits=60), NotConverged)
    A[0, :, 1] = A[0, :, 0]
    impl.refuses(problem(draw, replace(hidden, A=A), "every A_h·w = 0"), NotIdentifiable)
