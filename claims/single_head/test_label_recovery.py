"""One head can be recovered from the signs of its answers, up to the scale of v.

Statement
    The oracle returns only the sign of f, with +1 at 0. Then v is determined up to a positive
    factor and no better, and O(d²·log(2 + Bd/(με))) labels give W and v within ε.
Assumptions
    ‖v‖ = 1, every |v_i| ≥ μ, and ‖W‖_F ≤ B.
Source
    Paper A, v2 appendix B, which we know from summaries only. Both the statement and the procedure
    are reconstructed. The constants in the cap, 2(d + d²)(⌈log₂(2 + Bd/(με))⌉ + 10), are ours.
Checked
    Both errors and the cap; the count's growth with log(1/ε); that v's scale is lost.
"""

import math
from itertools import pairwise

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    IN_V,
    IN_W,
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
    sigmoid,
    symbols,
)


def validate(s):
    if s.margin**2 * s.d > 1:
        return f"margin must be at most 1/√d = {s.d**-0.5:.4g}, because ‖v‖ = 1"
    if s.eps < 1e-13 * s.norm_bound * s.d**1.5:
        return "eps is too small for float64 at this norm_bound and d"
    return None


CLAIM = Claim(
    id="label-recovery",
    statement="O(d² log(1/ε)) signs of f give W, and the direction of v, within ε.",
    source="A v2 App B",
    origin=Origin.RECONSTRUCTED,
    position=80,
    settings={
        "d": Setting(4, 1, 32, "the width of a token"),
        "norm_bound": Setting(4.0, 0.01, 1e4, "B"),
        "margin": Setting(0.1, 1e-6, 1, "μ, the least |v_i|"),
        "eps": Setting(1e-6, 1e-12, 0.999999, "ε"),
    },
    validate=validate,
)

LEARNER = "learn_from_labels"


def problem(draw, d=3, norm_bound=2.0, margin=0.2, eps=1e-4, layout="spread", digits=None):
    W = cases.bounded_matrix(draw, d, norm_bound, layout)
    model = Attention.of([(W, draw.vector_with_margin(d, margin))])
    arguments = {"norm_bound": norm_bound, "margin": margin, "eps": eps}
    return draw.instance(LEARNER, model, layout, digits=digits, **arguments)


def learn(impl, instance):
    eps = instance.arguments["eps"]
    run = impl.solve(instance, {IN_W: eps, IN_V: eps}, may_retry=True)
    impl.spends(run, instance.limits.queries, longest=2)
    return run


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
def test_both_within_eps(impl, draw, effort, settings):
    """From signs alone, W and the unit vector v come out within ε, under the cap."""
    for _ in range(effort(1, 3, 20)):
        learn(impl, problem(draw, **vars(settings)))


EDGE_CASES = {
    "d-is-1": {"d": 1},
    "largest-margin": {"d": 4, "margin": 0.5},
    "small-margin": {"margin": 1e-3},
    "large-W": {"norm_bound": 100.0, "layout": "one-entry"},
    "small-W": {"norm_bound": 0.01},
    "loose-eps": {"eps": 0.5},
    "tight-eps": {"eps": 1e-8},
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds and the cap hold at the corners of the hypotheses."""
    for _ in range(2):
        learn(impl, problem(draw, **EDGE_CASES[case]))


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_eps_far_below_float64(impl, draw):
    """With 50 digits, ε = 1e-30 is reached."""
    learn(impl, problem(draw, d=2, eps=1e-30, digits=50))


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_count_grows_as_log(impl, expect, draw):
    """Each halving of ε costs one label for each of the d² + d − 1 unknowns."""
    d, counts = 3, []
    for bits in (4, 12, 20, 28, 36):
        instance = problem(draw, d, eps=2.0**-bits)
        counts.append(learn(impl, instance).queries)
        expect.row("count by eps", eps=2.0**-bits, queries=counts[-1], cap=instance.limits.queries)
    for fewer, more in pairwise(counts):
        expect.equal("labels for each bit", (more - fewer) / 8, d**2 + d - 1)


@check(Evidence.SYMBOLIC)
def test_label_flips_at_the_score(expect):
    """The probe (s·u, q/s) scores uᵀWq for every s, and is 0 where σ(uᵀWq) = −q·v/(s²·u·v)."""
    W, u, q, v, s = symbols("W", 2, 2), *symbols("x", 3, 2), sympy.Symbol("s", positive=True)
    f = definition.attention(np.array([q / s + u * s, q / s]), [(W, v)], sympy.exp)
    expect.identity(
        "difference", f, s * (u @ v) * (sigmoid(u @ W @ q) + (q @ v) / (s**2 * (u @ v)))
    )


@check(Evidence.WITNESS)
def test_scale_of_v_is_lost(expect):
    """(W, λv) computes λ·f, so for λ > 0 it gives the same label to every query."""
    X, W, v = symbols("x", 2, 2), symbols("W", 2, 2), symbols("v", 2)
    scale = sympy.Symbol("lambda", positive=True)
    scaled, f = (definition.attention(X, [(W, u)], sympy.exp) for u in (v * scale, v))
    expect.identity("difference", scaled, scale * f)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses an ε that it cannot reach, and labels that break the hypotheses."""
    impl.refuses(problem(draw, eps=1e-16), PrecisionLost)
    for label, W, v in (
        ("v = 0", np.eye(2), [0, 0]),
        ("v below the margin", np.eye(2), [1, 1e-3]),
        ("W above the bound", 9 * np.eye(2), [math.sqrt(0.5)] * 2),
    ):
        given = {"norm_bound": 2.0, "margin": 0.5, "eps": 1e-3}
        impl.refuses(
            draw.instance(LEARNER, Attention.of([(W, v)]), label, **given), NotIdentifiable
        )
