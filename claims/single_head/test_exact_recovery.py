"""One head can be recovered exactly from d + d² queries.

Statement
    The d queries [e_i] give v. For each column j, d probes (u, e_j) with independent u and
    u·v ≠ 0 give W e_j. No query is longer than two tokens.
Assumptions
    v ≠ 0.
Source
    Paper A, Theorem 4.1.
Checked
    Proved in Coq for every d, and so is the need for the assumption. A learner is tested on the
    count and the lengths; on "exact" as an error that follows the working precision down; and on
    edge cases.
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
    head_error,
    limits_of,
    luck,
    strategies,
    symbols,
    ten_to,
)

from .probe_rule import DIGITS_LOST, accuracy, accuracy_when_wide, success_rate


def outside(settings):
    if not 0.1 <= settings.norm <= 4:
        return "our bounds on rounding are for 0.1 ≤ ‖W‖_F ≤ 4, where the paper's probes keep them"
    return None


CLAIM = Claim(
    id="exact-recovery",
    statement="If v ≠ 0, then d + d² queries of at most two tokens determine (W, v).",
    source="A Thm 4.1",
    origin=Origin.STATED,
    position=20,
    settings={
        "d": Setting(6, 1, 128, "the width of a token"),
        "digits": Setting(1000, 20, 10_000, "the highest precision"),
        "norm": Setting(2.0, 1e-6, 1e4, "‖W‖_F"),
    },
    findings={
        "papers-probes-fail-in-float64": "In float64 the paper's probes fail once a score passes "
        "about 37 or an entry of v is tiny. Probes that are scaled and aligned with v do not.",
    },
    validate=lambda s: "d² × digits must be at most 2e7" if s.d**2 * s.digits > 2e7 else None,
    outside=outside,
    float32=True,
)

LEARNER = "learn_single_head"

# The reference's probes are well conditioned, so it is held to more.
REFERENCE_ACCURACY = 1e-12


@check(Evidence.FORMAL, proves_claim=True)
def test_theorem(coq):
    """Theorem 4.1 holds for every d, with the count and the lengths that the oracle enforces."""
    coq.proves("exact_recovery")
    limits = limits_of(LEARNER, d=7)
    coq.states("exact_recovery", {"d": 7}, queries=limits.queries, tokens=limits.length)


@check(Evidence.FORMAL)
def test_any_independent_probes(coq):
    """Any d independent probes with u·v ≠ 0 serve, the paper's Gaussian ones among them."""
    coq.proves("independent_probes_suffice")


@check(Evidence.FORMAL)
def test_no_learner_at_zero_v(coq):
    """At v = 0 no learner finds every W, however many queries it asks."""
    coq.proves("zero_value_hides_W")


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_first_tries_succeed(impl, draw, effort):
    """With one try each, nearly all heads are accurate, and none is plainly wrong."""
    instances = [draw.instance(LEARNER, draw.head(3)) for _ in range(effort(20, 60, 600))]
    impl.succeeds(
        instances, accuracy(impl), rate=impl.by_type(0.99, 0.95), forgive=luck.with_probes
    )
    for instance in instances if not impl.is_float32 else ():
        impl.solve(instance, 1e-3)  # unlucky probes lose 13 digits once in about 1e11 tries


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    impl.is_reliable(
        lambda: draw.instance(LEARNER, draw.head(2)),
        accuracy(impl),
        forgive=luck.with_probes,
        rate=success_rate(impl),
    )


@check(Evidence.PRECISION, judges=LEARNER, precise=True, headline="relative error")
def test_error_follows_precision(impl, expect, draw, settings):
    """The error is rounding alone, so it falls with the precision."""
    d, model = settings.d, draw.head(settings.d, settings.norm)
    for digits in [n for n in (30, 100, 300, 1000) if n < settings.digits] + [settings.digits]:
        instance, bound = draw.instance(LEARNER, model, digits=digits), ten_to(DIGITS_LOST - digits)
        with expect.unrecorded() if digits < settings.digits else nullcontext():
            run = impl.solve(instance, bound, forgive=luck.with_probes)
        impl.spends(run, d + d**2, longest=2)
        expect.row("error by precision", digits=digits, error=run.error, bound=bound)


@check(Evidence.PROPERTY, judges=LEARNER, headline="relative error")
def test_count_and_length(impl, draw, settings):
    """In float64, d + d² queries of at most two tokens recover the head."""
    d = settings.d
    run = impl.solve(
        draw.instance(LEARNER, draw.head(d, settings.norm)),
        accuracy(impl),
        forgive=luck.with_probes,
    )
    impl.spends(run, d + d**2, longest=2)


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", cases.SINGLE_HEAD)
def test_edge_case(impl, draw, case):
    """The theorem asks only that v ≠ 0."""
    impl.solve(
        draw.instance(LEARNER, cases.SINGLE_HEAD[case](draw), case),
        accuracy(impl),
        forgive=luck.with_probes,
    )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_every_pattern_in_v(impl, draw):
    """Every pattern of signs and zeros in a v of length 3 is recovered."""
    for model in cases.sign_patterns(draw, 3):
        impl.solve(
            draw.instance(LEARNER, model, "signs and zeros in v"),
            accuracy(impl),
            forgive=luck.with_probes,
        )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_search_for_a_wrong_head(impl, search):
    """Hypothesis finds no head with v ≠ 0 that is missed."""

    @search(st.tuples(strategies.heads(), strategies.seeds))
    def is_recovered(example):
        model, seed = example
        impl.solve(
            Draw(seed).instance(LEARNER, model, "found by search"),
            accuracy(impl),
            forgive=luck.with_probes,
        )


@check(Evidence.PROPERTY, judges=LEARNER)
def test_steep_heads(impl, draw):
    """With entries of W up to 20, a result still fits the answers that it got, or there is none."""
    for d in (1, 1, 1, 1, 2, 2, 3, 3, 6, 6):
        head = Attention.of([(cases.steep_matrix(draw, d), draw.vector(d))])
        impl.fits_or_fails(draw.instance(LEARNER, head, "entries up to 20"), accuracy(impl))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_head(impl, draw):
    """The theorem holds at d = 48 too."""
    d, instance = 48, draw.instance(LEARNER, draw.head(48), "d = 48")
    run = impl.solve(instance, accuracy_when_wide(impl), forgive=luck.with_probes)
    impl.spends(run, d + d**2, longest=2)


@check(Evidence.SYMBOLIC)
def test_v_must_not_be_zero(expect):
    """At v = 0 the definition gives 0 whatever W is, at N = 3 and d = 2."""
    X, zero = symbols("x", 3, 2), np.zeros(2, dtype=int)
    for W in (symbols("W", 2, 2), np.zeros((2, 2), dtype=int)):
        expect.identity("difference", definition.attention(X, [(W, zero)], sympy.exp), 0)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_papers_probes_fail_in_float64(impl, expect, draw):
    """The probes (e_i, e_j) miss a head with a score of 40 or a tiny v_i. Ours do not."""
    E = np.eye(3)
    for label, W, v in (
        ("a score of 40", draw.matrix(3) + 40 * E, np.ones(3)),
        ("an entry of v at 1e-14", draw.matrix(3), np.array([1, 1e-14, -0.5])),
    ):
        instance = draw.instance(LEARNER, Attention.of([(W, v)]), label)
        y = instance.oracle()([[E[j] + E[i], E[j]] for i in range(3) for j in range(3)])
        with np.errstate(divide="ignore", invalid="ignore"):
            alpha = (y.reshape(3, 3) - v) / v[:, None]
            error = head_error((np.log(alpha / (1 - alpha)), v), (W, v))
        expect.equal(f"the paper's probes fail at {label}", not error <= accuracy(impl), True)
        impl.solve(instance, REFERENCE_ACCURACY)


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
