"""One head can be recovered from the signs of its answers, up to the scale of $v$.

Assumptions
    The oracle returns only a label, the sign of $f(X)$, with $+1$ at 0. Also $‖v‖ = 1$, every
    $|v_i| ≥ μ$, and $‖W‖_F ≤ B$ for a known $B ≥ 0.01$.
Statement
    $O(d²·log(2 + Bd/(με)))$ labels give $W$ and $v$ within $ε$. Without $‖v‖ = 1$, the labels
    determine $v$ up to a positive factor, and no better.
Source
    Paper A, appendix B in v2. We know it from summaries only, so the procedure is ours too. So are
    the constants in the cap, $2(d + d²)(⌈log_2(2 + Bd/(με))⌉ + 10)$.
"""

from itertools import pairwise
from math import ceil, log2, sqrt

import numpy as np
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
    check,
    definition,
    limits_of,
    sigmoid,
    symbols,
    theorem,
)

from .noise_rule import MARGIN, margin_is_possible

CLAIM = Claim(
    id="label-recovery",
    statement="O(d² log(1/ε)) signs of f give W, and the direction of v, within ε.",
    source="A v2 App B",
    origin=Origin.RECONSTRUCTED,
    position=80,
    settings={
        "d": Setting(4, 1, 32, "the width of a token"),
        "norm_bound": Setting(4.0, 0.01, 1e4, "B"),
        "margin": MARGIN,
        "eps": Setting(1e-6, 1e-12, 0.999999, "ε"),
    },
    findings={
        "count-needs-a-least-bound": "The count, as we reconstruct it, is false for tiny B. At "
        "B = με it stays fixed as ε shrinks, and no fixed number of labels finds v.",
    },
    validate=margin_is_possible,
)

LEARNER = "learn_from_labels"


@theorem(judges=LEARNER, headline=IN_W)
def test_guarantee(given, learn, expect):
    """From signs alone, W and the unit vector v come out within ε, under the cap."""
    d, B, eps = given.size("d"), given.real("norm_bound", least=0.01), given.target("eps")
    mu = given.real("margin", most=1 / sqrt(d))
    W, v = given.matrix(d, norm_at_most=B), given.vector(d, norm_at_most=1, entries_at_least=mu)

    run = learn(Attention.of([(W, v / np.linalg.norm(v))]), norm_bound=B, margin=mu, eps=eps)

    expect.at_most(IN_W, run.error_in_w, eps)
    expect.at_most(IN_V, run.error_in_v, eps)
    expect.queries(run, 2 * (d + d**2) * (ceil(log2(2 + B * d / (mu * eps))) + 10), tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Labels give W and the direction of v, within our cap if B ≥ 0.01, and not v's length."""
    for name in ("label_recovery", "label_recovery_within_cap", "labels_hide_scale"):
        coq.proves(name)
    limits = limits_of(LEARNER, d=7, norm_bound=3, margin=0.25, eps=0.125).in_coq()
    coq.states("label_recovery_within_cap", {"d": 7, "n": ceil(log2(2 + 3 * 7 * 4 * 8))}, **limits)


@check(Evidence.FORMAL)
def test_count_needs_a_least_bound(coq):
    """No fixed number of labels finds v to every ε."""
    coq.proves("no_fixed_count_of_labels")


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_count_grows_as_log(impl, expect, draw):
    """Each halving of ε costs one label for each of the d² + d − 1 unknowns."""
    d, counts = 3, []
    for bits in (4, 12, 20, 28, 36):
        head, eps = Attention.of([(draw.matrix(d, 1.9), np.full(d, d**-0.5))]), 2.0**-bits
        instance = draw.instance(LEARNER, head, norm_bound=2.0, margin=0.2, eps=eps)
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


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_refuses(impl, draw):
    """The reference refuses an ε that it cannot reach, and labels that break the hypotheses."""
    E, v = np.eye(2), [sqrt(0.5)] * 2
    for label, head, eps, refusal in (
        ("ε = 1e-16", (E, v), 1e-16, PrecisionLost),
        ("v = 0", (E, [0, 0]), 1e-3, NotIdentifiable),
        ("v below the margin", (E, [1, 1e-3]), 1e-3, NotIdentifiable),
        ("W above the bound", (9 * E, v), 1e-3, NotIdentifiable),
    ):
        given = {"norm_bound": 2.0, "margin": 0.5, "eps": eps}
        impl.refuses(draw.instance(LEARNER, Attention.of([head]), label, **given), refusal)
