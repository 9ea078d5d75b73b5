"""Paper A's recovery under noise does not need every entry of $v$ to be large.

Assumptions
    - $‖W‖_F ≤ B$, for a known bound $B ≥ 2$.
    - $0 < ν ≤ ‖v‖ ≤ 1$. Entries of $v$ may be 0.
    - The tokens have norm at most 1, and each answer is within $τ$ of the truth.
Statement
    For any targets $ε_W$ and $ε_v$ between 0 and 1, let the noise be at most
    $$τ = min(ε_v / √d, ν·ε_W / (160·B²·d^1.5))$$
    Then $2d + d²$ queries give $‖Ŵ − W‖_F ≤ ε_W$ and $‖v̂ − v‖ ≤ ε_v$.
Source
    This project's own, built on paper A's Theorem 6.2.
"""

from math import sqrt

import sympy

from attention_claims.authoring import (
    IN_V,
    IN_W,
    Attention,
    Claim,
    Evidence,
    Origin,
    check,
    limits_of,
    theorem,
)

from ..single_head.noise_rule import MIN_NORM, SETTINGS

CLAIM = Claim(
    id="margin-free-noise",
    statement="A's error bounds hold for any v with ‖v‖ ≥ ν, in 2d + d² queries.",
    source="ours",
    origin=Origin.OURS,
    position=220,
    settings=SETTINGS | {"min_norm": MIN_NORM},
)

LEARNER = "learn_noisy_margin_free"


def largest_tau(d, B, nu, eps_w, eps_v):
    return min(eps_v / sqrt(d), nu * eps_w / (160 * B**2 * d**1.5))


@theorem(judges=LEARNER, headline=IN_W)
def test_guarantee(given, learn, expect):
    """At this τ both bounds hold for any v, within 2d + d² queries in the unit ball."""
    d, B, nu = given.size("d"), given.real("norm_bound", least=2), given.real("min_norm", most=1)
    eps_w, eps_v = given.target("eps_w"), given.target("eps_v")
    W, v = given.matrix(d, norm_at_most=B), given.vector(d, norm_at_least=nu, norm_at_most=1)
    noise = given.noise(largest_tau(d, B, nu, eps_w, eps_v))

    run = learn(Attention.of([(W, v)]), noise, norm_bound=B, min_norm=nu, eps_w=eps_w, eps_v=eps_v)

    expect.at_most(IN_W, run.error_in_w, eps_w)
    expect.at_most(IN_V, run.error_in_v, eps_v)
    expect.queries(run, 2 * d + d**2, tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The theorem holds for every d and every oracle within τ, with our τ, count and limits."""
    coq.proves("margin_free_noise")
    at = {"d": 7, "B": 3.0, "nu": 0.25, "eps_W": 0.5, "eps_v": 0.125}
    limits = limits_of(LEARNER, d=7).in_coq()
    coq.states("margin_free_noise", at, constant=160, tolerance=largest_tau(*at.values()), **limits)


@check(Evidence.SYMBOLIC)
def test_the_new_basis_has_the_margin(expect):
    """For B ≥ 2 and ε_W ≤ 1, (ν − √d·τ)/√d − √d·τ ≥ ν/(2√d), and at that margin τ is A's."""
    nu, (x, y, z) = sympy.Symbol("nu", positive=True), sympy.symbols("x y z", nonnegative=True)
    root_d, B, eps = 1 + x, 2 + y, 1 / (1 + z)
    tau, mu = nu * eps / (160 * B**2 * root_d**3), nu / (2 * root_d)
    room = sympy.factor((nu - root_d * tau) / root_d - root_d * tau - mu)
    expect.equal("the margin holds", room.is_nonnegative is True, True)
    expect.identity("difference against A's τ", tau, mu * eps / (80 * B**2 * root_d**2))
