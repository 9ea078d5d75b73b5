"""Paper A's recovery under noise does not need its margin.

Statement
    With τ = min(ε_v/√d, ν·ε_W/(160·B²·d^1.5)), 2d + d² queries in the unit ball give
    ‖Ŵ − W‖_F ≤ ε_W and ‖v̂ − v‖ ≤ ε_v. Estimate v, reflect the basis so that every basis vector
    makes the same angle with v̂, and run noisy-recovery there with μ = ν/(2√d).
Assumptions
    ‖W‖_F ≤ B with B ≥ 2; ν ≤ ‖v‖ ≤ 1, so v may be sparse; ε_W and ε_v in (0, 1).
Source
    This project's own, built on paper A's Theorem 6.2 (v1).
Checked
    Proved in Coq for every d and every oracle within τ. A learner is tested on both bounds at
    exactly this τ, under hostile noise.
"""

from itertools import product
from math import sqrt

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
    Origin,
    Setting,
    cases,
    check,
    limits_of,
)

from ..single_head import noise_rule
from ..single_head.noise_rule import noise_of, require_resolution, rounding
from ..single_head.test_noisy_recovery import CONSTANT as CONSTANT_OF_A

CONSTANT = 160
"""The algebra below and Coq's statement are both held to this one."""


def largest_tau(d, B, nu, eps_w, eps_v):
    return min(eps_v / sqrt(d), nu * eps_w / (CONSTANT * B**2 * d**1.5))


def outside(s):
    return noise_rule.outside(s, largest_tau(s.d, s.norm_bound, s.min_norm, s.eps_w, s.eps_v))


CLAIM = Claim(
    id="margin-free-noise",
    statement="A's error bounds hold for any v with ‖v‖ ≥ ν, in 2d + d² queries.",
    source="ours",
    origin=Origin.OURS,
    position=220,
    settings={
        "d": Setting(4, 1, 48, "the width of a token"),
        "norm_bound": Setting(10.0, 0.1, 1e4, "B; the theorem assumes B ≥ 2"),
        "min_norm": Setting(0.3, 1e-6, 1, "ν, the least ‖v‖"),
        "eps_w": Setting(0.1, 1e-9, 100, "ε_W; the theorem assumes 0 < ε_W < 1"),
        "eps_v": Setting(0.1, 1e-9, 100, "ε_v; the theorem assumes 0 < ε_v < 1"),
        "noise": noise_rule.NOISE,
    },
    outside=outside,
    float32=True,
)

LEARNER = "learn_noisy_margin_free"

DIRECTIONS = {
    "one entry": lambda draw, d: np.eye(d)[-1],
    "half zeros": lambda draw, d: draw.vector(d) * (np.arange(d) % 2 == 0),
    # One of the two Householder reflections cancels at each of these.
    "all ones": lambda draw, d: np.ones(d),
    "all minus ones": lambda draw, d: -np.ones(d),
}


def problem(draw, d, B, nu, eps_w, eps_v, noise, direction, layout, digits=None):
    v = DIRECTIONS[direction](draw, d)
    # At high precision the weights are scaled by 1000/1001 to fill the digits.
    v *= min(1, nu * (1.01 if digits else 1)) / np.linalg.norm(v)
    head = Attention.of([(cases.bounded_matrix(draw, d, B, layout), v)])
    given = {"norm_bound": B, "min_norm": nu, "eps_w": eps_w, "eps_v": eps_v}
    label = f"v is {direction}, W is {layout}"
    return draw.instance(LEARNER, head, label, noise=noise, digits=digits, **given)


@check(Evidence.FORMAL, proves_claim=True)
def test_theorem(coq):
    """The theorem holds for every d and every oracle within τ, with our τ, count and limits."""
    coq.proves("margin_free_noise")
    d, B, nu, eps_w, eps_v = 7, 3.0, 0.25, 0.5, 0.125
    limits = limits_of(LEARNER, d=d)
    coq.states(
        "margin_free_noise",
        {"d": d, "B": B, "nu": nu, "eps_W": eps_w, "eps_v": eps_v},
        constant=CONSTANT,
        tolerance=largest_tau(d, B, nu, eps_w, eps_v),
        queries=limits.queries,
        tokens=limits.length,
        radius=limits.token_norm,
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_bounds_hold(impl, draw, settings, shape):
    """For sparse v of the least norm, both bounds hold within 2d + d² queries in the unit ball."""
    d, B, nu = settings.d, settings.norm_bound, settings.min_norm
    eps_w, eps_v = settings.eps_w, settings.eps_v
    tau = min(eps_v / sqrt(d), nu * eps_w / (CONSTANT * B**2 * d**1.5))
    require_resolution(impl, tau)
    noise = noise_of(shape, tau, settings.noise)
    for direction, layout in product(DIRECTIONS, ("spread", "one-entry")):
        instance = problem(draw, d, B, nu, eps_w, eps_v, noise, direction, layout)
        run = impl.solve(instance, {IN_W: eps_w, IN_V: eps_v + rounding(impl)})
        impl.spends(run, 2 * d + d**2, longest=2)


EDGE_CASES = {  # d, B, ν, ε_W, ε_v
    "d-is-1": (1, 10.0, 0.3, 0.1, 0.1),
    "least-B": (4, 2.0, 0.3, 0.1, 0.1),
    "large-B": (4, 100.0, 0.3, 0.1, 0.1),
    "small-v": (4, 10.0, 1e-4, 0.1, 0.1),
    "bound-on-v-is-tight": (4, 10.0, 0.3, 0.1, 1e-7),
    "d-is-32": (32, 2.0, 0.9, 0.5, 0.5),
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds hold at the corners of the hypotheses, and at a large d."""
    d, B, nu, eps_w, eps_v = EDGE_CASES[case]
    require_resolution(impl, tau := largest_tau(d, B, nu, eps_w, eps_v))
    for shape, direction in product(("all-high", "push-up"), DIRECTIONS):
        instance = problem(draw, d, B, nu, eps_w, eps_v, Noise(shape, tau), direction, "one-entry")
        run = impl.solve(instance, {IN_W: eps_w, IN_V: eps_v + rounding(impl)})
        impl.spends(run, 2 * d + d**2, longest=2)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_bounds_far_below_float64(impl, draw):
    """With 80 digits, the bounds hold for ε = 1e-50."""
    d, B, nu, eps = 3, 4.0, 0.5, 1e-50
    noise = Noise("push-up", largest_tau(d, B, nu, eps, eps))
    instance = problem(draw, d, B, nu, eps, eps, noise, "one entry", "spread", digits=80)
    impl.spends(impl.solve(instance, {IN_W: eps, IN_V: eps}), 2 * d + d**2, longest=2)


@check(Evidence.SYMBOLIC)
def test_the_new_basis_has_the_margin(expect):
    """For B ≥ 2 and ε_W ≤ 1, (ν − √d·τ)/√d − √d·τ ≥ ν/(2√d), and at that margin τ is A's."""
    nu, (x, y, z) = sympy.Symbol("nu", positive=True), sympy.symbols("x y z", nonnegative=True)
    root_d, B, eps = 1 + x, 2 + y, 1 / (1 + z)
    tau, mu = nu * eps / (CONSTANT * B**2 * root_d**3), nu / (2 * root_d)
    room = sympy.factor((nu - root_d * tau) / root_d - root_d * tau - mu)
    expect.equal("the margin holds", room.is_nonnegative is True, True)
    expect.identity("difference against A's τ", tau, mu * eps / (CONSTANT_OF_A * B**2 * root_d**2))
