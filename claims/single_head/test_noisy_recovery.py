"""One head can be recovered approximately, from answers that are only close to the truth.

Assumptions
    - $‖W‖_F ≤ B$, for a known bound $B ≥ 2$.
    - $‖v‖ ≤ 1$, and every $|v_i| ≥ μ$, for a margin $μ > 0$. Together these force $μ ≤ 1/√d$.
    - The learner may use only tokens of norm at most 1.
    - Each answer is within $τ$ of the truth, and the same query always gets the same answer.
Statement
    For any targets $ε_W$ and $ε_v$ between 0 and 1, let the noise be at most
    $$τ = min(μ / 2, ε_v / √d, μ·ε_W / (80·B²·d))$$
    A learner then finds estimates with $‖Ŵ − W‖_F ≤ ε_W$ and $‖v̂ − v‖ ≤ ε_v$, from $d + d²$ queries
    of at most two tokens.
Source
    Paper A, Theorem 6.2 in v1 and Theorem 6.1 in v2. The paper states $τ$ up to a constant, and the
    80 is from the proof in v1. It writes $W$ for our bound $B$.
"""

from itertools import product
from math import inf, log10, sqrt

import numpy as np
import sympy
from numpy.linalg import norm
from scipy.special import expit, logit

from attention_claims.authoring import (
    IN_V,
    IN_W,
    SHAPES,
    Attention,
    Claim,
    Evidence,
    Noise,
    NotApplicable,
    NotIdentifiable,
    Oracle,
    Origin,
    PrecisionLost,
    Setting,
    cases,
    check,
    limits_of,
    symbols,
    theorem,
)

from .noise_rule import MARGIN, SETTINGS, margin_is_possible

CLAIM = Claim(
    id="noisy-recovery",
    statement="With noise up to the theorem's τ, d + d² queries give W to ε_W and v to ε_v.",
    source="A v1 Thm 6.2",
    origin=Origin.STATED,
    position=70,
    settings=SETTINGS
    | {"margin": MARGIN, "constant": Setting(80.0, 0.1, 1e4, "the 80 in τ; less may be false")},
    findings={
        "last-tolerance-omits-eps-v": "v1's proof leaves ε_v/√d out of its last choice of τ. The "
        "statement has it, and needs it.",
        "why-the-hypotheses": "B ≥ 2 is what keeps the probe with i = j in the unit ball.",
        "proof-steps": "At the theorem's τ the bound held without the clip too, wherever we tried.",
        "swapped-probe": "The B² in τ comes from which token is shrunk. With the probe "
        "(e_i/2, e_j/B), the theorem holds with B in its place, at the same constant and count.",
        "slack": "Under the most hostile noise that we built, the error in W stays below ε_W/4.",
    },
    validate=margin_is_possible,
)

LEARNER = "learn_noisy"


def largest_tau(d, B, mu, eps_w, eps_v, constant=80):
    return min(mu / 2, eps_v / sqrt(d), mu * eps_w / (constant * B**2 * d))


@theorem(judges=LEARNER, headline=IN_W)
def test_guarantee(given, learn, expect):
    """At the theorem's τ both bounds hold, within d + d² queries in the unit ball."""
    d, B = given.size("d"), given.real("norm_bound", least=2)
    mu = given.real("margin", most=1 / sqrt(d))
    eps_w, eps_v = given.target("eps_w"), given.target("eps_v")
    W, v = given.matrix(d, norm_at_most=B), given.vector(d, norm_at_most=1, entries_at_least=mu)
    noise = given.noise(largest_tau(d, B, mu, eps_w, eps_v, given.setting("constant")))

    run = learn(Attention.of([(W, v)]), noise, norm_bound=B, margin=mu, eps_w=eps_w, eps_v=eps_v)

    expect.at_most(IN_W, run.error_in_w, eps_w)
    expect.at_most(IN_V, run.error_in_v, eps_v)
    expect.queries(run, d + d**2, tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq, settings):
    """The theorem holds for every d and every oracle within τ, with our τ, count and limits."""
    if settings.constant < 80:
        raise NotApplicable("Coq's theorem has the constant 80, and a smaller one says more")
    coq.proves("noisy_recovery")
    at = {"d": 7, "B": 3.0, "mu": 0.25, "eps_W": 0.5, "eps_v": 0.125}
    limits = limits_of(LEARNER, d=7).in_coq()
    coq.states("noisy_recovery", at, constant=80, tolerance=largest_tau(*at.values()), **limits)
    coq.proves("noisy_recovery_swapped")
    swapped = at["B"] * largest_tau(*at.values())
    coq.states("noisy_recovery_swapped", at, constant=80, tolerance=swapped, **limits)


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
    entry = 5 * 2 * B * (3 * B + 2) / (sympy.Rational(80) * B**2)
    expect.equal("half of ε_W suffices", sympy.factor(1 - 2 * entry).is_nonnegative is True, True)


def hard_heads(draw, d, mu, bounds):
    """‖W‖_F = B, spread out or in one entry; one entry of v at the margin, or all of them."""
    for B, layout, is_flat in product(sorted(set(bounds)), ("spread", "one-entry"), (False, True)):
        v = np.full(d, mu) if is_flat else draw.vector_with_margin(d, mu)
        yield B, cases.bounded_matrix(draw, d, B, layout), v


def noisy_oracle(W, v, shape, tau):
    return Oracle(Noise(shape, tau).added_to(Attention.of([(W, v)]).answer), len(v))


@check(Evidence.PROPERTY)
def test_proof_steps(expect, draw, reference, settings):
    """|α̂ − α| ≤ (3B + 2)τ/μ, α is in the lemma's interval, and the clip is not needed."""
    d, mu, eps_w, textbook = settings.d, settings.margin, settings.eps_w, reference.textbook
    for shape, (B, W, v) in product(SHAPES, hard_heads(draw, d, mu, [settings.norm_bound])):
        oracle = noisy_oracle(W, v, shape, tau := largest_tau(d, B, mu, eps_w, settings.eps_v))
        a, b = 0.5, 1 / B
        alpha = textbook.noisy.read_small_weights(oracle, textbook.probes.read_v(oracle), a, b)
        expect.at_most("|α̂ − α|", abs(alpha - expit(a * b * W)).max(), (3 * B + 2) * tau / mu)
        expect.at_most("largest score", abs(a * b * W).max(), 0.5 + 1e-14)  # a·b·B, rounded
        expect.at_most("error in W without the clip", norm(logit(alpha) / (a * b) - W), eps_w)


@check(Evidence.PROPERTY)
def test_swapped_probe(expect, draw, reference):
    """With the probe (e_i/2, e_j/B), the bound on W holds at B times the theorem's τ."""
    d, mu, eps = 4, 0.1, 0.1
    for shape, (B, W, v) in product(SHAPES, hard_heads(draw, d, mu, (2, 30, 1000))):
        oracle = noisy_oracle(W, v, shape, B * largest_tau(d, B, mu, eps, eps))
        found, _ = reference.textbook.learn_noisy(oracle, norm_bound=B, a=1 / B, b=0.5)
        expect.at_most(IN_W, norm(found - W), eps)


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
    """The probe with i = j has norm ½ + 1/B, which is ≤ 1 just if B ≥ 2."""
    B = sympy.Symbol("B", positive=True)
    room = 1 - (sympy.Rational(1, 2) + 1 / B)
    expect.identity("difference of the room", room, (B - 2) / (2 * B))


@check(Evidence.PROPERTY)
def test_slack(expect, draw, reference, settings):
    """The error is linear in τ, and at the theorem's τ it is under a quarter of ε_W."""
    d, B, mu, eps_w, errors = settings.d, 2.0, settings.margin, 0.5, []
    W, v = cases.bounded_matrix(draw, d, B, "spread"), np.full(d, mu)
    for share in (1, 1e-1, 1e-2, 1e-3):
        oracle = noisy_oracle(W, v, "push-up", tau := share * largest_tau(d, B, mu, eps_w, 1))
        errors.append(norm(reference.textbook.learn_noisy(oracle, norm_bound=B)[0] - W))
        expect.row("error by noise", tau=tau, error=errors[-1], bound=share * eps_w)
    if d > 1:  # a lone entry sits at the end of the interval, where the clip hides the noise
        # The second-order term is a few percent of the error, which is 0.01 of three decades.
        expect.at_most("|slope − 1|", abs(log10(errors[0] / errors[-1]) / 3 - 1), 0.01)
    # To first order the error is at most 4.26·2B·(1.5·B + 0.63)/(80·B²) = 0.193 of ε_W at B = 2.
    expect.at_most("error in W over ε_W", errors[0] / eps_w, 0.25)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses where the answers show that a hypothesis fails."""
    E, v, tau = np.eye(3), np.full(3, 0.5), largest_tau(3, 2, 0.2, 0.1, 0.1)
    given = {"norm_bound": 2.0, "margin": 0.2, "eps_w": 0.1, "eps_v": 0.1}
    for label, head, noise, refusal in (
        ("τ too large", (E, v), 2 * tau, PrecisionLost),
        ("v = 0", (E, 0 * v), tau, NotIdentifiable),
        ("v below the margin", (E, [0.5, 0.1, 0.5]), tau, NotIdentifiable),
        ("W above the bound", (np.diag([3, 0, 0]), v), tau, NotIdentifiable),
    ):
        model, noise = Attention.of([head]), Noise("grid", noise)
        impl.refuses(draw.instance(LEARNER, model, label, noise=noise, **given), refusal)
