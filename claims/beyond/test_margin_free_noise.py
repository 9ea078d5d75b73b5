"""Paper A's recovery under noise does not need its margin.

Statement
    With τ = min(ε_v/√d, ν·ε_W/(160·B²·d^1.5)), 2d + d² queries in the unit ball give
    ‖Ŵ − W‖_F ≤ ε_W and ‖v̂ − v‖ ≤ ε_v. Estimate v, reflect the basis so that every basis vector
    makes the same angle with v̂, and run noisy-recovery there with μ = ν/(2√d).
Assumptions
    ‖W‖_F ≤ B with B ≥ 2; ν ≤ ‖v‖ ≤ 1, so v may be sparse; ε_W and ε_v in (0, 1).
Source
    This project's own, built on paper A's Theorem 6.2.
Checked
    Both bounds at exactly this τ, under hostile noise. That the new basis has the margin is proved.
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
    Origin,
    Setting,
    cases,
    check,
)


def tolerance(s):
    return min(s.eps_v / math.sqrt(s.d), s.min_norm * s.eps_w / (160 * s.norm_bound**2 * s.d**1.5))


CLAIM = Claim(
    id="margin-free-noise",
    statement="A's error bounds hold for any v with ‖v‖ ≥ ν, in 2d + d² queries.",
    source="ours",
    origin=Origin.OURS,
    position=220,
    settings={
        "d": Setting(4, 1, 48, "the width of a token"),
        "norm_bound": Setting(10.0, 2, 1e4, "B, at least 2"),
        "min_norm": Setting(0.3, 1e-6, 1, "ν, the least ‖v‖"),
        "eps_w": Setting(0.1, 1e-9, 0.999999, "ε_W, between 0 and 1"),
        "eps_v": Setting(0.1, 1e-9, 0.999999, "ε_v, between 0 and 1"),
    },
    validate=lambda s: (
        "float64 cannot resolve the τ of these settings" if tolerance(s) < 1e-14 else None
    ),
)

LEARNER = "learn_noisy_margin_free"

# The bound on v is attained exactly, and each answer is rounded after the noise is added.
ROUNDING = 1e-14

DIRECTIONS = {
    "one entry": lambda draw, d: np.eye(d)[-1],
    "half zeros": lambda draw, d: draw.vector(d) * (np.arange(d) % 2 == 0),
    # One of the two Householder reflections cancels at each of these.
    "all ones": lambda draw, d: np.ones(d),
    "all minus ones": lambda draw, d: -np.ones(d),
}


def learn(impl, draw, s, shape, direction, layout, digits=None):
    v = DIRECTIONS[direction](draw, s.d)
    v *= min(1, s.min_norm * (1.01 if digits else 1)) / np.linalg.norm(v)
    model = Attention.of([(cases.bounded_matrix(draw, s.d, s.norm_bound, layout), v)])
    noise, label = Noise(shape, tolerance(s)), f"v is {direction}, W is {layout}"
    instance = draw.instance(LEARNER, model, label, noise=noise, digits=digits, **vars(s))
    run = impl.solve(instance, {IN_W: s.eps_w, IN_V: s.eps_v + (0 if digits else ROUNDING)})
    impl.spends(run, 2 * s.d + s.d**2, longest=2)


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_bounds_hold(impl, draw, settings, shape):
    """For sparse v of the least norm, both bounds hold within 2d + d² queries in the unit ball."""
    for direction, layout in product(DIRECTIONS, ("spread", "one-entry")):
        learn(impl, draw, settings, shape, direction, layout)


EDGE_CASES = {
    "d-is-1": {"d": 1},
    "least-B": {"norm_bound": 2.0},
    "large-B": {"norm_bound": 100.0},
    "small-v": {"min_norm": 1e-4},
    "bound-on-v-is-tight": {"eps_v": 1e-7},
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds hold at the corners of the hypotheses."""
    s = SimpleNamespace(
        **{name: own.default for name, own in CLAIM.settings.items()} | EDGE_CASES[case]
    )
    for shape, direction in product(("all-high", "push-up"), DIRECTIONS):
        learn(impl, draw, s, shape, direction, "one-entry")


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_bounds_far_below_float64(impl, draw):
    """With 80 digits, the bounds hold for ε = 1e-50."""
    s = SimpleNamespace(d=3, norm_bound=4.0, min_norm=0.5, eps_w=1e-50, eps_v=1e-50)
    learn(impl, draw, s, "push-up", "one entry", "spread", digits=80)


@check(Evidence.SYMBOLIC)
def test_the_new_basis_has_the_margin(expect):
    """Each b_i·v is at least (ν − √d·τ)/√d − √d·τ, and for B ≥ 2 and ε_W ≤ 1 that is ≥ ν/(2√d)."""
    nu, (x, y, z) = sympy.Symbol("nu", positive=True), sympy.symbols("x y z", nonnegative=True)
    root_d, B, eps = 1 + x, 2 + y, 1 / (1 + z)
    tau, mu = nu * eps / (160 * B**2 * root_d**3), nu / (2 * root_d)
    room = sympy.factor((nu - root_d * tau) / root_d - root_d * tau - mu)
    expect.equal("the margin holds", room.is_nonnegative is True, True)
    expect.identity("difference against A's τ", tau, mu * eps / (80 * B**2 * root_d**2))
