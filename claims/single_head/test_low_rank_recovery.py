"""A head of low rank can be recovered from d + m queries, with m = C·r·2d.

Statement
    The d queries [e_i] give v. Each Gaussian probe (a_k, b_k) gives a_kᵀ W b_k, and the program
    of rop-recovery then returns W, with probability 1 − exp(−Ω(m)).
Assumptions
    v ≠ 0 and rank W ≤ r. We add m < d².
Source
    Paper A, Theorem 5.2 in v1 and Theorem 5.1 in v2.
Checked
    Proved in Coq, given the conclusion of v1's Theorem 5.1. A learner is tested on the count and
    the success rate, end to end, at two ranks, by our pass rule (see rop-recovery), and on edge
    cases. We also show where the paper's probes fail in float64.
"""

import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    Setting,
    cases,
    check,
    clopper_pearson,
    limits_of,
    luck,
)

from . import low_rank_rule
from .low_rank_rule import RATE, SETTINGS, accuracy, measurements, validate

# Up to this norm the paper's unscaled probes work in float64.
PLAIN_NORM = 1.0
# The norm of GPT-2's first head.
LARGE_NORM = 46.0


def outside(settings):
    if not 0.1 <= settings.norm <= PLAIN_NORM:
        return "our bounds on rounding are for 0.1 ≤ ‖W‖_F ≤ 1, where the paper's probes keep them"
    return low_rank_rule.outside(settings)


CLAIM = Claim(
    id="low-rank-recovery",
    statement="If v ≠ 0 and rank W ≤ r, then d + C·r·2d queries recover (W, v), almost always.",
    source="A v1 Thm 5.2",
    origin=Origin.STATED,
    position=50,
    settings=SETTINGS | {"norm": Setting(PLAIN_NORM, 1e-6, 1e4, "‖W‖_F")},
    findings={
        "unscaled-probes-saturate": "v1's Gaussian probes score about ‖W‖_F, so in float64 many "
        "measurements of a head with ‖W‖_F = 46 are infinite or NaN. Scaling the probes cures it.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

LEARNER = "learn_low_rank"


def problem(draw, settings, model, rank, label="Gaussian factors", **changes):
    arguments = {"max_rank": rank, "measurements": measurements(settings, rank)} | changes
    return draw.instance(LEARNER, model, label, **arguments)


@check(Evidence.FORMAL, proves_claim=True, given="v1 Theorem 5.1's conclusion, and a_k·v ≠ 0")
def test_theorem(coq):
    """If the program returns every W of rank ≤ r, then d + m queries recover the head."""
    coq.proves("low_rank_recovery")
    limits = limits_of(LEARNER, d=7, measurements=40)
    coq.states("low_rank_recovery", {"d": 7, "m": 40}, queries=limits.queries, tokens=limits.length)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """At d = 12 and C = 5, first tries fail no more often than luck explains."""

    def instance():
        return draw.instance(LEARNER, draw.head(12, PLAIN_NORM, 1), max_rank=1, measurements=120)

    impl.is_reliable(
        instance, accuracy(impl), forgive=luck.with_probes, rate=impl.by_type(RATE, 0.95)
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_count_and_length(impl, draw, settings):
    """d + m queries of at most two tokens recover the head."""
    d, r = settings.d, settings.rank
    instance = problem(draw, settings, draw.head(d, settings.norm, r), r)
    run = impl.solve(instance, accuracy(impl), forgive=luck.with_probes)
    impl.spends(run, d + measurements(settings, r), longest=2)


@check(Evidence.STATISTICAL, judges=LEARNER, headline="successes")
@pytest.mark.parametrize("rank", ["rank-1", "full-rank-bound"])
def test_success_rate(impl, draw, effort, settings, rank):
    """With one try each, nearly all heads are recovered (our pass rule)."""
    r = 1 if rank == "rank-1" else settings.rank
    models = (draw.head(settings.d, settings.norm, r) for _ in range(effort(8, 16, 100)))
    impl.succeeds(
        (problem(draw, settings, m, r) for m in models),
        accuracy(impl),
        rate=RATE,
        forgive=luck.with_probes,
    )


def unequal_singular_values(draw, d):
    return draw.matrix(d, 0.98, rank=1) + draw.matrix(d, 0.02, rank=1), draw.vector(d)


EDGE_CASES = {
    "rank-below-the-bound": lambda draw, d: (draw.matrix(d, PLAIN_NORM, rank=1), draw.vector(d)),
    "zero-W": lambda draw, d: (np.zeros((d, d)), draw.vector(d)),
    "one-entry-in-v": lambda draw, d: (draw.matrix(d, PLAIN_NORM, rank=2), -np.eye(d)[3]),
    "one-entry-in-W": lambda draw, d: (np.outer(np.eye(d)[5], np.eye(d)[7]), draw.vector(d)),
    "unequal-singular-values": unequal_singular_values,
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The theorem asks only that v ≠ 0 and rank W ≤ r."""
    model = Attention.of([EDGE_CASES[case](draw, 20)])
    instance = draw.instance(LEARNER, model, case, max_rank=2, measurements=371)
    impl.spends(impl.solve(instance, accuracy(impl), forgive=luck.with_probes), 20 + 371)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_steep_heads(impl, draw):
    """With entries of W up to 20, a result is still right, or there is none."""
    for _ in range(2):
        head = Attention.of([(cases.steep_matrix(draw, 12, rank=1), draw.vector(12))])
        instance = draw.instance(LEARNER, head, "entries up to 20", max_rank=1, measurements=130)
        impl.solves_or_fails(instance, accuracy(impl))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_head(impl, draw):
    """The theorem holds at d = 40 too."""
    d, m, head = 40, 400, draw.head(40, PLAIN_NORM, rank=1)
    instance = draw.instance(LEARNER, head, "d = 40", max_rank=1, measurements=m)
    impl.spends(impl.solve(instance, accuracy(impl), forgive=luck.with_probes), d + m, longest=2)


@check(Evidence.STATISTICAL)
def test_unscaled_probes_saturate(expect, draw):
    """Of 1,000 probes at ‖W‖_F = 46, many give infinities and NaN. Scaled ones give none."""
    model = draw.head(32, LARGE_NORM, rank=4)
    ((W, v),), (a, b) = model.heads, draw.normal(2, 1000, 32)

    def measured(scale):
        y = model.function()(np.stack([a + scale * b, scale * b], axis=1))
        alpha = (y - scale * b @ v) / (a @ v)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(alpha / (1 - alpha)) / scale

    # About 0.35 of the scores pass 37, and rounding sends roughly half of those out of (0, 1).
    is_lost = ~np.isfinite(measured(1))
    expect.at_least("share lost, unscaled", is_lost.mean(), 0.1)
    expect.note("its 95% lower limit", clopper_pearson(int(is_lost.sum()), len(is_lost))[0])
    errors = abs(measured(1 / 64) - ((a @ W) * b).sum(axis=1))
    expect.equal("measurements lost, scaled", int((~np.isfinite(errors)).sum()), 0)
    expect.at_most("median error, scaled", np.median(errors), 1e-11)  # 64 × a few roundings


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_scales_or_refuses(impl, draw):
    """The reference recovers a large or small W given a bound, and refuses where it is unsure."""

    def instance(model, label, **changes):
        return draw.instance(
            LEARNER, model, label, **{"max_rank": 1, "measurements": 200} | changes
        )

    large = draw.head(16, LARGE_NORM, rank=1)
    impl.solve(instance(large, "large W"), accuracy(impl))
    impl.solve(instance(draw.head(16, 1e-9, rank=1), "small W"), accuracy(impl))
    impl.refuses(instance(large, "large W, no bound", norm_bound=None), PrecisionLost)
    impl.refuses(instance(draw.head(16, rank=2), "rank above the bound"), NotIdentifiable)
    silent = Attention.of([(draw.matrix(16, rank=1), np.zeros(16))])
    impl.refuses(instance(silent, "v = 0"), NotIdentifiable)
