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
    Both bounds at exactly this τ, under random and hostile noise; the proof's steps; the slack.
"""

import math
from itertools import product
from types import SimpleNamespace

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
    symbols,
)


def tolerance(s):
    """The theorem's τ."""
    in_w = s.margin * s.eps_w / (80 * s.norm_bound**2 * s.d)
    return min(s.margin / 2, s.eps_v / math.sqrt(s.d), in_w)


def validate(s):
    if s.margin**2 * s.d > 1:
        return f"margin must be at most 1/√d = {s.d**-0.5:.4g}, because ‖v‖ ≤ 1"
    if tolerance(but(s, norm_bound=max(s.norm_bound, 100))) < 1e-14:
        return "these settings need a τ that float64 cannot resolve: raise margin or eps_w"
    return None


def but(s, **changes):
    return SimpleNamespace(**vars(s) | changes)


CLAIM = Claim(
    id="noisy-recovery",
    statement="With noise up to the theorem's τ, d + d² queries give W to ε_W and v to ε_v.",
    source="A Thm 6.2",
    origin=Origin.STATED,
    position=70,
    settings={
        "d": Setting(4, 1, 48, "the width of a token"),
        "norm_bound": Setting(10.0, 2, 1e4, "B; the theorem assumes B ≥ 2"),
        "margin": Setting(0.1, 1e-6, 1, "μ, the least |v_i|"),
        "eps_w": Setting(0.1, 1e-9, 0.999999, "ε_W; the theorem assumes 0 < ε_W < 1"),
        "eps_v": Setting(0.1, 1e-9, 0.999999, "ε_v; the theorem assumes 0 < ε_v < 1"),
    },
    findings={
        "last-tolerance-omits-eps-v": "v1's proof leaves ε_v/√d out of its last choice of τ. The "
        "statement has it, and needs it.",
        "why-the-hypotheses": "B ≥ 2 is what keeps the probe with i = j in the unit ball, and the "
        "margin forces μ ≤ 1/√d.",
        "proof-steps": "At the theorem's τ the bound holds without the clip too.",
        "slack": "Under the most hostile noise that we built, the error in W stays below ε_W/4.",
    },
    validate=validate,
)

LEARNER = "learn_noisy"

# The bound on v is attained exactly, and each answer is rounded after the noise is added.
ROUNDING = 1e-14


def bounded_head(draw, s, layout, v=None):
    v = draw.vector_with_margin(s.d, s.margin) if v is None else v
    return Attention.of([(cases.bounded_matrix(draw, s.d, s.norm_bound, layout), v)])


def problem(draw, s, model, shape, label, tau=None, digits=None):
    noise = Noise(shape, tau or tolerance(s))
    return draw.instance(LEARNER, model, label, noise=noise, digits=digits, **vars(s))


def promised(s):
    return {IN_W: s.eps_w, IN_V: s.eps_v + ROUNDING}


def hard_instances(draw, s, shapes):
    """W's norm spread out or in one entry; one entry of v at the margin, or all of them."""
    for shape, B, layout, flat in product(
        shapes, sorted({2.0, s.norm_bound, 100.0}), ("spread", "one-entry"), (False, True)
    ):
        case = but(s, norm_bound=B)
        model = bounded_head(draw, case, layout, np.full(s.d, s.margin) if flat else None)
        yield problem(draw, case, model, shape, f"B = {B:g}, {layout}")


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_bounds_hold(impl, draw, settings, shape):
    """At the theorem's τ both bounds hold, within d + d² queries in the unit ball."""
    for instance in hard_instances(draw, settings, [shape]):
        run = impl.solve(instance, promised(settings))
        impl.spends(run, settings.d + settings.d**2, longest=2)


EDGE_CASES = {
    "bound-on-v-is-tight": {"eps_v": 1e-7},
    "d-is-1": {"d": 1},
    "largest-margin": {"margin": 0.5},
    "small-margin": {"margin": 1e-5},
    "small-eps-w": {"eps_w": 1e-6},
    "loosest-targets": {"eps_w": 0.99, "eps_v": 0.99, "norm_bound": 2.0, "d": 2, "margin": 0.7},
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds hold at the corners of the hypotheses."""
    usual = {name: setting.default for name, setting in CLAIM.settings.items()}
    s = SimpleNamespace(**usual | EDGE_CASES[case])
    for shape in ("all-high", "push-up", "push-down"):
        impl.solve(problem(draw, s, bounded_head(draw, s, "spread"), shape, case), promised(s))


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_bounds_far_below_float64(impl, draw):
    """With 80 digits, the bounds hold for ε = 1e-50."""
    s = SimpleNamespace(d=3, norm_bound=4.0, margin=0.2, eps_w=1e-50, eps_v=1e-50)
    for shape, layout in (("push-up", "spread"), ("random", "one-entry")):
        model = bounded_head(draw, s, layout, draw.vector_with_margin(s.d, 0.21))
        instance = problem(draw, s, model, shape, layout, digits=80)
        impl.solve(instance, {IN_W: s.eps_w, IN_V: s.eps_v})


@check(Evidence.SYMBOLIC)
def test_proof_algebra(expect):
    """The error in α̂ splits as in the proof's (4), and the constant 80 covers it for all B ≥ 2."""
    a, b, alpha, v_i, v_j, eta_i, eta_j, eta_f = symbols("s", 8)
    y = a * v_j + alpha * b * v_i + eta_f
    estimate = (y - a * (v_j + eta_j)) / (b * (v_i + eta_i))
    split = (eta_f - a * eta_j - alpha * b * eta_i) / (b * (v_i + eta_i))
    expect.identity("difference of the split", estimate - alpha, split)

    # An entry's error is at most 5/(ab) · (3B + 2)τ/μ. In units of ε_W/d, that is at most ½.
    B = 2 + sympy.Symbol("excess", nonnegative=True)
    entry = 5 * 2 * B * (3 * B + 2) / (80 * B**2)
    expect.equal("half of ε_W suffices", sympy.factor(1 - 2 * entry).is_nonnegative is True, True)


@check(Evidence.PROPERTY)
def test_proof_steps(expect, draw, settings):
    """|α̂ − α| ≤ (3B + 2)τ/μ, α is in the lemma's interval, and the clip is not needed."""
    d, E = settings.d, np.eye(settings.d)
    for instance in hard_instances(draw, settings, SHAPES):
        oracle, ((W, _),), B = (
            instance.oracle(),
            instance.model.heads,
            instance.arguments["norm_bound"],
        )
        a, b, v = 0.5, 1 / B, oracle(E[:, None])
        y = oracle([[b * E[i] + a * E[j], a * E[j]] for i in range(d) for j in range(d)])
        estimate = (y.reshape(d, d) - a * v) / (b * v[:, None])
        error = abs(estimate - 1 / (1 + np.exp(-a * b * W))).max()
        expect.at_most("|α̂ − α|", error, (3 * B + 2) * oracle.tolerance / settings.margin)
        expect.at_most("largest score", abs(a * b * W).max(), 0.5 + ROUNDING)
        unclipped = np.log(estimate / (1 - estimate)) / (a * b)
        expect.at_most("error in W without the clip", np.linalg.norm(unclipped - W), settings.eps_w)


@check(Evidence.WITNESS)
def test_last_tolerance_omits_eps_v(expect, draw):
    """At the proof's last τ, min(μ/2, μ·ε_W/(80·B²·d)), the estimate of v can miss ε_v."""
    s = SimpleNamespace(d=4, norm_bound=2.0, margin=0.4, eps_w=0.5, eps_v=1e-5)
    model, tau = bounded_head(draw, s, "spread"), tolerance(but(s, eps_v=math.inf))
    estimate = problem(draw, s, model, "all-high", "", tau).oracle()(np.eye(s.d)[:, None])
    expect.at_least("error in v over ε_v", np.linalg.norm(estimate - model.v[0]) / s.eps_v, 2)


@check(Evidence.SYMBOLIC)
def test_why_the_hypotheses(expect):
    """The probe with i = j has norm ½ + 1/B, which is ≤ 1 just if B ≥ 2; and d·μ² ≤ ‖v‖²."""
    B, mu = sympy.symbols("B mu", positive=True)
    expect.identity("difference of the room", 1 - (sympy.Rational(1, 2) + 1 / B), (B - 2) / (2 * B))
    above = sympy.Symbol("above", nonnegative=True)  # |v_i| = μ + above, for each of the d entries
    expect.equal("v_i² ≥ μ²", sympy.expand((mu + above) ** 2 - mu**2).is_nonnegative is True, True)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_slack(impl, expect, draw, settings):
    """The error is linear in τ, and at the theorem's τ it is under a quarter of ε_W."""
    s = but(settings, norm_bound=2.0, eps_v=0.999, eps_w=0.5)
    model, errors = bounded_head(draw, s, "spread", np.full(s.d, s.margin)), []
    for share in (1, 1e-1, 1e-2, 1e-3):
        tau = share * tolerance(s)
        errors.append(impl.run(problem(draw, s, model, "push-up", "hostile", tau)).errors[IN_W])
        expect.row("error by noise", tau=tau, error=errors[-1], bound=share * s.eps_w)
    if s.d > 1:  # a lone entry sits at the end of the interval, where the clip hides the noise
        expect.at_most("|slope − 1|", abs(math.log10(errors[0] / errors[-1]) / 3 - 1), 0.01)
    # To first order the error is at most 4.26·2B·(1.5·B + 0.63)/(80·B²) = 0.193 of ε_W at B = 2.
    expect.at_most("error in W over ε_W", errors[0] / s.eps_w, 0.25)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses where the answers show that a hypothesis fails."""
    s = SimpleNamespace(d=3, norm_bound=2.0, margin=0.2, eps_w=0.1, eps_v=0.1)
    model = bounded_head(draw, s, "spread")
    impl.refuses(problem(draw, s, model, "random", "τ too large", 2 * tolerance(s)), PrecisionLost)
    for label, broken in (
        ("v = 0", bounded_head(draw, s, "spread", np.zeros(3))),
        ("v below the margin", bounded_head(draw, s, "spread", [0.5, 0.1, 0.5])),
        ("W above the bound", bounded_head(draw, but(s, norm_bound=3.0), "one-entry")),
    ):
        impl.refuses(problem(draw, s, broken, "grid", label), NotIdentifiable)
