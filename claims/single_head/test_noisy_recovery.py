"""One head can be recovered from answers that are only within τ of the truth.

Statement
    With τ = min(μ/2, ε_v/√d, μ·ε_W/(80·B²·d)), d + d² queries give ‖Ŵ − W‖_F ≤ ε_W and
    ‖v̂ − v‖ ≤ ε_v. With a = ½ and b = 1/B, the probe (b·e_i, a·e_j) gives
    α̂ = (y − a·v̂_j)/(b·v̂_i) and Ŵ_ij = logit(clip(α̂))/(ab).
Assumptions
    ‖W‖_F ≤ B with B ≥ 2; ‖v‖ ≤ 1; every |v_i| ≥ μ; tokens of norm ≤ 1; ε_W and ε_v in (0, 1).
    The same query always gets the same answer.
Source
    Paper A, Theorem 6.2 in v1 and Theorem 6.1 in v2. The constant 80 is from v1's proof. The
    findings are about v1; v2 may have mended them.
Checked
    Proved in Coq for every d, every oracle within τ and the estimates above. A learner is tested on
    both bounds at exactly this τ, under random and hostile noise. We also check the proof's steps
    and its slack.
"""

from itertools import product
from math import inf, log10, sqrt

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    IN_V,
    IN_W,
    SHAPES,
    Attention,
    Claim,
    Evidence,
    Noise,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    Setting,
    cases,
    check,
    limits_of,
    symbols,
)

from . import noise_rule
from .noise_rule import noise_of, require_resolution, resolves, rounding

CONSTANT = 80
"""From v1's proof. The algebra below and Coq's statement are both held to this one."""


def largest_tau(d, B, mu, eps_w, eps_v):
    return min(mu / 2, eps_v / sqrt(d), mu * eps_w / (CONSTANT * B**2 * d))


def validate(s):
    if s.margin**2 * s.d > 1:
        return f"margin must be at most 1/√d = {s.d**-0.5:.4g}, because ‖v‖ ≤ 1"
    return None


def outside(s):
    return noise_rule.outside(
        s, largest_tau(s.d, max(s.norm_bound, 100), s.margin, s.eps_w, s.eps_v)
    )


CLAIM = Claim(
    id="noisy-recovery",
    statement="With noise up to the theorem's τ, d + d² queries give W to ε_W and v to ε_v.",
    source="A v1 Thm 6.2",
    origin=Origin.STATED,
    position=70,
    settings={
        "d": Setting(4, 1, 48, "the width of a token"),
        "norm_bound": Setting(10.0, 0.1, 1e4, "B; the theorem assumes B ≥ 2"),
        "margin": Setting(0.1, 1e-6, 1, "μ, the least |v_i|"),
        "eps_w": Setting(0.1, 1e-9, 100, "ε_W; the theorem assumes 0 < ε_W < 1"),
        "eps_v": Setting(0.1, 1e-9, 100, "ε_v; the theorem assumes 0 < ε_v < 1"),
        "noise": noise_rule.NOISE,
    },
    findings={
        "last-tolerance-omits-eps-v": "v1's proof leaves ε_v/√d out of its last choice of τ. The "
        "statement has it, and needs it.",
        "why-the-hypotheses": "B ≥ 2 is what keeps the probe with i = j in the unit ball, and the "
        "margin forces μ ≤ 1/√d.",
        "proof-steps": "At the theorem's τ the bound held without the clip too, wherever we tried.",
        "slack": "Under the most hostile noise that we built, the error in W stays below ε_W/4.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

LEARNER = "learn_noisy"
LAYOUTS = ("spread", "one-entry")


def bounded_head(draw, d, B, mu, layout="spread", v=None):
    """‖W‖_F = B, and unless v is given, it is a unit vector with one entry at the margin."""
    v = draw.vector_with_margin(d, mu) if v is None else v
    return Attention.of([(cases.bounded_matrix(draw, d, B, layout), v)])


def hard_heads(draw, d, bounds, mu):
    """W's norm spread out or in one entry; one entry of v at the margin, or all of them."""
    for B, layout, flat in product(sorted(set(bounds)), LAYOUTS, (False, True)):
        yield B, bounded_head(draw, d, B, mu, layout, np.full(d, mu) if flat else None)


def problem(draw, head, noise, B, mu, eps_w, eps_v, label=None, digits=None):
    given = {"norm_bound": B, "margin": mu, "eps_w": eps_w, "eps_v": eps_v}
    return draw.instance(LEARNER, head, label or f"B = {B:g}", noise=noise, digits=digits, **given)


@check(Evidence.FORMAL, proves_claim=True)
def test_theorem(coq):
    """The theorem holds for every d and every oracle within τ, with our τ, count and limits."""
    coq.proves("noisy_recovery")
    d, B, mu, eps_w, eps_v = 7, 3.0, 0.25, 0.5, 0.125
    limits = limits_of(LEARNER, d=d)
    coq.states(
        "noisy_recovery",
        {"d": d, "B": B, "mu": mu, "eps_W": eps_w, "eps_v": eps_v},
        constant=CONSTANT,
        tolerance=largest_tau(d, B, mu, eps_w, eps_v),
        queries=limits.queries,
        tokens=limits.length,
        radius=limits.token_norm,
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_bounds_hold(impl, draw, settings, shape):
    """At the theorem's τ both bounds hold, within d + d² queries in the unit ball."""
    d, mu, eps_w, eps_v = settings.d, settings.margin, settings.eps_w, settings.eps_v
    require_resolution(impl, largest_tau(d, 2, mu, eps_w, eps_v))
    for B, head in hard_heads(draw, d, (2.0, settings.norm_bound, 100.0), mu):
        tau = min(mu / 2, eps_v / sqrt(d), mu * eps_w / (CONSTANT * B**2 * d))
        if resolves(impl, tau):
            instance = problem(
                draw, head, noise_of(shape, tau, settings.noise), B, mu, eps_w, eps_v
            )
            run = impl.solve(instance, {IN_W: eps_w, IN_V: eps_v + rounding(impl)})
            impl.spends(run, d + d**2, longest=2)


EDGE_CASES = {  # d, B, μ, ε_W, ε_v
    "bound-on-v-is-tight": (4, 10.0, 0.1, 0.1, 1e-7),
    "d-is-1": (1, 10.0, 0.1, 0.1, 0.1),
    "largest-margin": (4, 10.0, 0.5, 0.1, 0.1),
    "small-margin": (4, 10.0, 1e-5, 0.1, 0.1),
    "small-eps-w": (4, 10.0, 0.1, 1e-6, 0.1),
    "loosest-targets": (2, 2.0, 0.7, 0.99, 0.99),
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds hold at the corners of the hypotheses."""
    d, B, mu, eps_w, eps_v = EDGE_CASES[case]
    require_resolution(impl, tau := largest_tau(d, B, mu, eps_w, eps_v))
    for shape in ("all-high", "push-up", "push-down"):
        head = bounded_head(draw, d, B, mu)
        instance = problem(draw, head, Noise(shape, tau), B, mu, eps_w, eps_v, case)
        impl.solve(instance, {IN_W: eps_w, IN_V: eps_v + rounding(impl)})


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_head(impl, draw):
    """Both bounds hold at d = 32, where a needless factor of d in the error would show."""
    d, mu, eps = 32, 0.17, 0.5
    for shape in ("push-up", "push-down"):
        for B, head in hard_heads(draw, d, (2.0, 10.0), mu):
            if resolves(impl, tau := largest_tau(d, B, mu, eps, eps)):
                instance = problem(draw, head, Noise(shape, tau), B, mu, eps, eps)
                impl.spends(impl.solve(instance, {IN_W: eps, IN_V: eps}), d + d**2, longest=2)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_bounds_far_below_float64(impl, draw):
    """With 80 digits, the bounds hold for ε = 1e-50."""
    d, B, mu, eps = 3, 4.0, 0.2, 1e-50
    for shape, layout in (("push-up", "spread"), ("random", "one-entry")):
        # The weights are scaled by 1000/1001 to fill the digits, so v starts above the margin.
        head = bounded_head(draw, d, B, 0.21, layout)
        noise = Noise(shape, largest_tau(d, B, mu, eps, eps))
        impl.solve(problem(draw, head, noise, B, mu, eps, eps, digits=80), {IN_W: eps, IN_V: eps})


@check(Evidence.SYMBOLIC)
def test_proof_algebra(expect):
    """The error in α̂ splits as in the proof's (4), and τ's constant covers 2·5·2B·(3B + 2)/B²."""
    a, b, alpha, v_i, v_j, eta_i, eta_j, eta_f = symbols("s", 8)
    y = a * v_j + alpha * b * v_i + eta_f
    estimate = (y - a * (v_j + eta_j)) / (b * (v_i + eta_i))
    split = (eta_f - a * eta_j - alpha * b * eta_i) / (b * (v_i + eta_i))
    expect.identity("difference of the split", estimate - alpha, split)

    # An entry's error is at most 5/(ab) · (3B + 2)τ/μ. In units of ε_W/d, that is at most ½.
    B = 2 + sympy.Symbol("excess", nonnegative=True)
    entry = 5 * 2 * B * (3 * B + 2) / (sympy.Rational(CONSTANT) * B**2)
    expect.equal("half of ε_W suffices", sympy.factor(1 - 2 * entry).is_nonnegative is True, True)


@check(Evidence.PROPERTY)
def test_proof_steps(expect, draw, settings):
    """|α̂ − α| ≤ (3B + 2)τ/μ, α is in the lemma's interval, and the clip is not needed."""
    d, mu, eps_w, eps_v = settings.d, settings.margin, settings.eps_w, settings.eps_v
    E = np.eye(d)
    for shape in SHAPES:
        for B, head in hard_heads(draw, d, (2.0, settings.norm_bound, 100.0), mu):
            tau = largest_tau(d, B, mu, eps_w, eps_v)
            instance = problem(draw, head, Noise(shape, tau), B, mu, eps_w, eps_v)
            oracle = instance.noise.added_to(head.function())  # B < 2 would leave the unit ball
            a, b, W, v = 0.5, 1 / B, head.W[0], oracle(E[:, None])
            y = oracle(
                np.array([[b * E[i] + a * E[j], a * E[j]] for i in range(d) for j in range(d)])
            )
            estimate = (y.reshape(d, d) - a * v) / (b * v[:, None])
            error = abs(estimate - 1 / (1 + np.exp(-a * b * W))).max()
            expect.at_most("|α̂ − α|", error, (3 * B + 2) * tau / mu)
            expect.at_most("largest score", abs(a * b * W).max(), 0.5 + 1e-14)  # a·b·B, rounded
            unclipped = np.log(estimate / (1 - estimate)) / (a * b)
            expect.at_most("error in W without the clip", np.linalg.norm(unclipped - W), eps_w)


@check(Evidence.WITNESS)
def test_last_tolerance_omits_eps_v(expect):
    """At the proof's last τ, min(μ/2, μ·ε_W/(80·B²·d)), the estimate of v can miss ε_v.

    All is in exact fractions. The answers to the queries [e_i] are each τ too high.
    """
    d, B, (mu, eps_w, eps_v) = 4, 2, map(sympy.Rational, ("0.4", "0.5", "1e-5"))
    v, tau = sympy.ones(d, 1) / 2, largest_tau(d, B, mu, eps_w, inf)
    estimate = v + tau * sympy.ones(d, 1)
    expect.at_least("error in v over ε_v", (estimate - v).norm() / eps_v, 2)


@check(Evidence.SYMBOLIC)
def test_why_the_hypotheses(expect):
    """The probe with i = j has norm ½ + 1/B, which is ≤ 1 just if B ≥ 2; and each v_i² ≥ μ²."""
    B, mu = sympy.symbols("B mu", positive=True)
    room = 1 - (sympy.Rational(1, 2) + 1 / B)
    expect.identity("difference of the room", room, (B - 2) / (2 * B))
    above = sympy.Symbol("above", nonnegative=True)  # |v_i| = μ + above, for each of the d entries
    expect.equal("v_i² ≥ μ²", sympy.expand((mu + above) ** 2 - mu**2).is_nonnegative is True, True)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_slack(impl, expect, draw, settings):
    """The error is linear in τ, and at the theorem's τ it is under a quarter of ε_W."""
    d, B, mu, eps_w, eps_v = settings.d, 2.0, settings.margin, 0.5, 0.999
    head, errors = bounded_head(draw, d, B, mu, v=np.full(d, mu)), []
    for share in (1, 1e-1, 1e-2, 1e-3):
        tau = share * largest_tau(d, B, mu, eps_w, eps_v)
        run = impl.run(problem(draw, head, Noise("push-up", tau), B, mu, eps_w, eps_v))
        errors.append(run.errors[IN_W])
        expect.row("error by noise", tau=tau, error=errors[-1], bound=share * eps_w)
    if d > 1:  # a lone entry sits at the end of the interval, where the clip hides the noise
        # The second-order term is a few percent of the error, which is 0.01 of three decades.
        expect.at_most("|slope − 1|", abs(log10(errors[0] / errors[-1]) / 3 - 1), 0.01)
    # To first order the error is at most 4.26·2B·(1.5·B + 0.63)/(80·B²) = 0.193 of ε_W at B = 2.
    expect.at_most("error in W over ε_W", errors[0] / eps_w, 0.25)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses where the answers show that a hypothesis fails."""
    d, B, mu, eps = 3, 2.0, 0.2, 0.1
    tau, head = largest_tau(d, B, mu, eps, eps), bounded_head(draw, d, B, mu)
    loud = problem(draw, head, Noise("random", 2 * tau), B, mu, eps, eps, "τ too large")
    impl.refuses(loud, PrecisionLost)
    for label, broken in (
        ("v = 0", bounded_head(draw, d, B, mu, v=np.zeros(3))),
        ("v below the margin", bounded_head(draw, d, B, mu, v=[0.5, 0.1, 0.5])),
        ("W above the bound", bounded_head(draw, d, 3.0, mu, "one-entry")),
    ):
        instance = problem(draw, broken, Noise("grid", tau), B, mu, eps, eps, label)
        impl.refuses(instance, NotIdentifiable)
