"""The weights of one head can be read off exactly, from $d + d²$ short queries.

Assumptions
    An oracle returns $f(X) = softmax(X W x_N) · (X v)$ exactly, for any sequence $X$ of tokens of
    width $d$. The matrix $W$ and the vector $v$ are unknown, and $v ≠ 0$.
Statement
    A learner finds $W$ and $v$ exactly, from $d + d²$ queries of at most two tokens each.
Source
    Paper A, Theorem 4.1. The paper states the count as $O(d²)$, and its proof has $d + d²$.
"""

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    RELATIVE,
    Attention,
    Claim,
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
    symbols,
    theorem,
)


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
)

LEARNER = "learn_single_head"

# The reference's probes are well conditioned, so it is held to more.
REFERENCE_ACCURACY = 1e-12


@theorem(judges=LEARNER, headline=RELATIVE)
def test_guarantee(given, learn, expect):
    """d + d² queries of at most two tokens recover the head exactly."""
    d = given.size("d")
    W, v = given.matrix(d), given.vector(d, nonzero=True)

    run = learn(Attention.of([(W, v)]))

    expect.exact(run)
    expect.queries(run, d + d**2, tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Theorem 4.1 holds for every d, with the count and the lengths that the oracle enforces."""
    coq.proves("exact_recovery")
    coq.states("exact_recovery", {"d": 7}, **limits_of(LEARNER, d=7).in_coq())


@check(Evidence.FORMAL)
def test_any_independent_probes(coq):
    """Any d independent probes with u·v ≠ 0 serve, the paper's Gaussian ones among them."""
    coq.proves("independent_probes_suffice")


@check(Evidence.FORMAL)
def test_no_learner_at_zero_v(coq):
    """At v = 0 no learner finds every W, however many queries it asks."""
    coq.proves("zero_value_hides_W")


@check(Evidence.SYMBOLIC)
def test_v_must_not_be_zero(expect):
    """At v = 0 the definition gives 0 whatever W is, at N = 3 and d = 2."""
    X, zero = symbols("x", 3, 2), np.zeros(2, dtype=int)
    for W in (symbols("W", 2, 2), np.zeros((2, 2), dtype=int)):
        expect.identity("difference", definition.attention(X, [(W, zero)], sympy.exp), 0)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_papers_probes_fail_in_float64(impl, expect, draw, reference):
    """The probes (e_i, e_j) miss a head with a score of 40 or a tiny v_i. Ours do not."""
    for label, W, v in (
        ("a score of 40", draw.matrix(3) + 40 * np.eye(3), np.ones(3)),
        ("an entry of v at 1e-14", draw.matrix(3), np.array([1, 1e-14, -0.5])),
    ):
        instance = draw.instance(LEARNER, Attention.of([(W, v)]), label)
        error = head_error(reference.textbook.learn_single_head(instance.oracle()), (W, v))
        expect.equal(
            f"the paper's probes fail at {label}", not error <= 1e-9, True
        )  # the allowance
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
