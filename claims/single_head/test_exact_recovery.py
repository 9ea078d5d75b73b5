"""One head can be recovered exactly from d + d² queries.

Statement
    The d queries [e_i] give v. For each column j, d probes (u, e_j) with independent u and
    u·v ≠ 0 give W e_j. No query is longer than two tokens.
Assumptions
    v ≠ 0.
Source
    Paper A, Theorem 4.1.
Checked
    The count and the lengths; "exact" as an error that follows the working precision down; edge
    cases; and that the assumption is needed. Recovery itself is tested, not proved.
"""

from contextlib import nullcontext

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

from attention_claims.authoring import (
    Attention,
    Claim,
    Draw,
    Evidence,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    Setting,
    cases,
    check,
    definition,
    strategies,
    symbols,
    ten_to,
)

CLAIM = Claim(
    id="exact-recovery",
    statement="If v ≠ 0, then d + d² queries of at most two tokens determine (W, v).",
    source="A Thm 4.1",
    origin=Origin.STATED,
    position=20,
    settings={
        "d": Setting(6, 1, 128, "the width of a token"),
        "digits": Setting(1000, 20, 10_000, "the highest precision"),
    },
    findings={
        "reference-scales-its-probes": "In float64 the paper's probes fail once a score passes "
        "about 37 or an entry of v is tiny. Probes that are scaled and aligned with v do not.",
    },
    validate=lambda s: "d² × digits must be at most 2e7" if s.d**2 * s.digits > 2e7 else None,
)

LEARNER = "learn_single_head"

# The paper's Gaussian probes typically lose 1 to 4 of float64's 16 digits. This leaves them 7,
# and still fails float32 arithmetic.
ACCURACY = 1e-9
# At high precision a fault costs tens of digits, so more room costs no power.
DIGITS_LOST = 10
# The reference's probes are well conditioned, so it is held to more.
REFERENCE_ACCURACY = 1e-12


@check(Evidence.PRECISION, judges=LEARNER, precise=True, headline="relative error")
def test_error_follows_precision(impl, expect, draw, settings):
    """The error is rounding alone, so it falls with the precision."""
    d, model = settings.d, draw.head(settings.d)
    for digits in [n for n in (30, 100, 300, 1000) if n < settings.digits] + [settings.digits]:
        instance, bound = draw.instance(LEARNER, model, digits=digits), ten_to(DIGITS_LOST - digits)
        with expect.unrecorded() if digits < settings.digits else nullcontext():
            run = impl.solve(instance, bound, may_retry=True)
        impl.spends(run, d + d**2, longest=2)
        expect.row("error by precision", digits=digits, error=run.error, bound=bound)


@check(Evidence.PROPERTY, judges=LEARNER, headline="relative error")
def test_count_and_length(impl, draw, settings):
    """In float64, d + d² queries of at most two tokens recover the head."""
    d = settings.d
    run = impl.solve(draw.instance(LEARNER, draw.head(d)), ACCURACY, may_retry=True)
    impl.spends(run, d + d**2, longest=2)


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", cases.SINGLE_HEAD)
def test_edge_case(impl, draw, case):
    """The theorem asks only that v ≠ 0."""
    impl.solve(
        draw.instance(LEARNER, cases.SINGLE_HEAD[case](draw), case), ACCURACY, may_retry=True
    )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_every_pattern_in_v(impl, draw):
    """Every pattern of signs and zeros in a v of length 3 is recovered."""
    for model in cases.sign_patterns(draw, 3):
        impl.solve(draw.instance(LEARNER, model, "signs and zeros in v"), ACCURACY, may_retry=True)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_first_tries_succeed(impl, draw, effort):
    """With one try each, nearly all heads are accurate, and none is plainly wrong."""
    instances = [draw.instance(LEARNER, draw.head(3)) for _ in range(effort(20, 60, 600))]
    impl.succeeds(instances, ACCURACY, rate=0.99)
    for instance in instances:
        impl.solve(instance, 1e-3)  # unlucky probes lose 13 digits once in about 1e11 tries


@check(Evidence.PROPERTY, judges=LEARNER)
def test_search_for_a_wrong_head(impl, search):
    """Hypothesis finds no head with v ≠ 0 that is missed."""

    @search(st.tuples(strategies.heads(), strategies.seeds))
    def is_recovered(example):
        model, seed = example
        impl.solve(Draw(seed).instance(LEARNER, model, "found by search"), ACCURACY, may_retry=True)


@check(Evidence.WITNESS)
def test_v_must_not_be_zero(expect):
    """At v = 0 every value x_i·v is 0, so any two W give the same function."""
    X, zero = symbols("x", 3, 2), np.zeros(2, dtype=int)
    for W in (symbols("W", 2, 2), np.zeros((2, 2), dtype=int)):
        expect.identity("difference", definition.attention(X, [(W, zero)], sympy.exp), 0)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
@pytest.mark.parametrize("case", cases.BEYOND_PLAIN_PROBES)
def test_reference_scales_its_probes(impl, draw, case):
    """With a bound on W, the reference keeps its accuracy where the paper's probes lose theirs."""
    model = cases.BEYOND_PLAIN_PROBES[case](draw)
    impl.solve(draw.instance(LEARNER, model, case), REFERENCE_ACCURACY)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
@pytest.mark.parametrize("digits", [None, 30], ids=["float64", "30-digits"])
def test_reference_refuses(impl, draw, digits):
    """The reference refuses by name at v = 0, and when a score has saturated the sigmoid."""
    silent = Attention.of([(draw.matrix(3), np.zeros(3))])
    impl.refuses(draw.instance(LEARNER, silent, "v = 0", digits=digits), NotIdentifiable)
    for score in (-45, 45, 1000):
        steep = Attention.of([([[score]], [1])])
        instance = draw.instance(LEARNER, steep, "no bound", digits=digits, norm_bound=None)
        impl.refuses(instance, PrecisionLost)
