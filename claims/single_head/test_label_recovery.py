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
    Both errors and the cap, with no retries, since bisection needs no luck; the count's growth with
    log(1/ε); that v's scale is lost. Recovery is tested, not proved.
"""

from itertools import pairwise
from math import ceil, log, log2, sqrt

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
    column,
    definition,
    sigmoid,
    symbols,
)


def validate(s):
    if s.margin**2 * s.d > 1:
        return f"margin must be at most 1/√d = {s.d**-0.5:.4g}, because ‖v‖ = 1"
    return None


def least_eps(d, B, mu, rounding):
    """Each log|v_i/v_1| is known to 3 + ln(1/μ) roundings, and that enters all d² scores.

    W is B times the scores. This allows 8 times as much, and v itself needs that at any B.
    """
    return 8 * rounding * (3 + log(1 / mu)) * max(1, B * d)


def outside(s):
    if s.eps < (least := least_eps(s.d, s.norm_bound, s.margin, 2.0**-53)):
        return f"float64 cannot resolve an ε below {least:.2g} at this d, norm_bound and margin"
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
    outside=outside,
    float32=True,
)

LEARNER = "learn_from_labels"


def problem(draw, d=3, B=2.0, mu=0.2, eps=1e-4, layout="spread", digits=None):
    head = Attention.of(
        [(cases.bounded_matrix(draw, d, B, layout), draw.vector_with_margin(d, mu))]
    )
    return draw.instance(LEARNER, head, layout, digits=digits, norm_bound=B, margin=mu, eps=eps)


def require_resolution(impl, d, B, mu, eps):
    if eps < (least := least_eps(d, B, mu, 2.0**-24)):
        impl.require_float64(f"it cannot resolve an ε below {least:.2g}")


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """Small heads come out within ε every time."""
    eps = 0.01
    impl.is_reliable(lambda: problem(draw, d=2, eps=eps), {IN_W: eps, IN_V: eps}, forgive=None)


@check(Evidence.PROPERTY, judges=LEARNER, headline=IN_W)
def test_both_within_eps(impl, draw, effort, settings):
    """From signs alone, W and the unit vector v come out within ε, under the cap."""
    d, B, mu, eps = settings.d, settings.norm_bound, settings.margin, settings.eps
    require_resolution(impl, d, B, mu, eps)
    for _ in range(effort(1, 3, 20)):
        run = impl.solve(problem(draw, d, B, mu, eps), {IN_W: eps, IN_V: eps})
        impl.spends(run, 2 * (d + d**2) * (ceil(log2(2 + B * d / (mu * eps))) + 10), longest=2)


EDGE_CASES = {  # d, B, μ, ε
    "d-is-1": (1, 2.0, 0.2, 1e-4),
    "largest-margin": (4, 2.0, 0.5, 1e-4),
    "small-margin": (3, 2.0, 1e-3, 1e-4),
    "large-W": (3, 100.0, 0.2, 1e-4),
    "small-W": (3, 0.01, 0.2, 1e-4),
    "loose-eps": (3, 2.0, 0.2, 0.5),
    "tight-eps": (3, 2.0, 0.2, 1e-8),
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The bounds and the cap hold at the corners of the hypotheses."""
    d, B, mu, eps = EDGE_CASES[case]
    require_resolution(impl, d, B, mu, eps)
    for _ in range(2):
        instance = problem(draw, d, B, mu, eps, "one-entry" if case == "large-W" else "spread")
        run = impl.solve(instance, {IN_W: eps, IN_V: eps})
        impl.spends(run, instance.limits.queries, longest=2)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_head(impl, draw):
    """The bounds and the cap hold at d = 16 too."""
    eps = 0.01
    instance = problem(draw, d=16, eps=eps)
    impl.spends(impl.solve(instance, {IN_W: eps, IN_V: eps}), instance.limits.queries, longest=2)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_eps_far_below_float64(impl, draw):
    """With 50 digits, ε = 1e-30 is reached."""
    eps = 1e-30
    instance = problem(draw, d=2, eps=eps, digits=50)
    impl.spends(impl.solve(instance, {IN_W: eps, IN_V: eps}), instance.limits.queries, longest=2)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_count_grows_as_log(impl, expect, draw):
    """Each halving of ε costs one label for each of the d² + d − 1 unknowns."""
    d, counts = 3, []
    for bits in (4, 12, 20, 28, 36):
        instance = problem(draw, d, eps=(eps := 2.0**-bits))
        run = impl.solve(instance, {IN_W: eps, IN_V: eps})
        impl.spends(run, instance.limits.queries, longest=2)
        counts.append(run.queries)
        expect.row("count by eps", eps=eps, queries=counts[-1], cap=instance.limits.queries)
    for fewer, more in pairwise(counts):
        expect.equal("labels for each bit", (more - fewer) / 8, d**2 + d - 1)


@check(Evidence.SYMBOLIC)
def test_label_flips_at_the_score(expect):
    """At d = 2, the probe (s·u, q/s) answers 0 just where σ(uᵀWq) = −q·v/(s²·u·v)."""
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

    N, d = sympy.symbols("N d", integer=True, positive=True)  # the weights p depend on W alone
    X, p, v = sympy.MatrixSymbol("X", N, d), column("p", N), column("v", d)
    expect.identity("difference at every size", p.T * X * (scale * v), scale * (p.T * X * v))


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses an ε that it cannot reach, and labels that break the hypotheses."""
    impl.refuses(problem(draw, eps=1e-16), PrecisionLost)
    for label, W, v in (
        ("v = 0", np.eye(2), [0, 0]),
        ("v below the margin", np.eye(2), [1, 1e-3]),
        ("W above the bound", 9 * np.eye(2), [sqrt(0.5)] * 2),
    ):
        given = {"norm_bound": 2.0, "margin": 0.5, "eps": 1e-3}
        impl.refuses(
            draw.instance(LEARNER, Attention.of([(W, v)]), label, **given), NotIdentifiable
        )
