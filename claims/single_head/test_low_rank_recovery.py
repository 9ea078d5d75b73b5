"""A head of low rank can be recovered from d + m queries, with m = C·r·2d.

Statement
    The d queries [e_i] give v. Each Gaussian probe (a_k, b_k) gives a_kᵀ W b_k, and the program
    of rop-recovery then returns W, with probability 1 − exp(−Ω(m)).
Assumptions
    v ≠ 0 and rank W ≤ r. We add m < d².
Source
    Paper A, Theorem 5.2 in v1 and Theorem 5.1 in v2.
Checked
    The count and the success rate, end to end, at two ranks, by our pass rule (see rop-recovery);
    edge cases; and where the paper's probes fail in float64.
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
    check,
)

from .low_rank_rule import RATE, SETTINGS, accuracy, measurements, validate

CLAIM = Claim(
    id="low-rank-recovery",
    statement="If v ≠ 0 and rank W ≤ r, then d + C·r·2d queries recover (W, v), almost always.",
    source="A Thm 5.2",
    origin=Origin.STATED,
    position=50,
    settings=SETTINGS,
    findings={
        "unscaled-probes-saturate": "v1's Gaussian probes score about ‖W‖_F, so in float64 many "
        "measurements of a head with ‖W‖_F = 46 are infinite or NaN. Scaling the probes cures it.",
    },
    validate=validate,
)

LEARNER = "learn_low_rank"

# Up to this norm the paper's unscaled probes work in float64.
PLAIN_NORM = 1.0
# The norm of GPT-2's first head.
LARGE_NORM = 46.0


def problem(draw, settings, model, rank, label="Gaussian factors", **changes):
    arguments = {"max_rank": rank, "measurements": measurements(settings, rank)} | changes
    return draw.instance(LEARNER, model, label, **arguments)


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_count_and_length(impl, draw, settings):
    """d + m queries of at most two tokens recover the head."""
    d, r = settings.d, settings.rank
    instance = problem(draw, settings, draw.head(d, PLAIN_NORM, r), r)
    run = impl.solve(instance, accuracy(impl), may_retry=True)
    impl.spends(run, d + measurements(settings, r), longest=2)


@check(Evidence.STATISTICAL, judges=LEARNER)
@pytest.mark.parametrize("rank", ["rank-1", "full-rank-bound"])
def test_success_rate(impl, draw, effort, settings, rank):
    """With one try each, nearly all heads are recovered (our pass rule)."""
    r = 1 if rank == "rank-1" else settings.rank
    models = (draw.head(settings.d, PLAIN_NORM, r) for _ in range(effort(8, 16, 100)))
    impl.succeeds((problem(draw, settings, m, r) for m in models), accuracy(impl), rate=RATE)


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
    impl.spends(impl.solve(instance, accuracy(impl), may_retry=True), 20 + 371)


@check(Evidence.WITNESS)
def test_unscaled_probes_saturate(expect, draw):
    """At ‖W‖_F = 46 the paper's formula gives infinities and NaN. Scaled probes give none."""
    model = draw.head(32, LARGE_NORM, rank=4)
    ((W, v),), (a, b) = model.heads, draw.normal(2, 1000, 32)

    def measured(scale):
        y = model.function()(np.stack([a + scale * b, scale * b], axis=1))
        alpha = (y - scale * b @ v) / (a @ v)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(alpha / (1 - alpha)) / scale

    # About 0.35 of the scores pass 37, and rounding sends roughly half of those out of (0, 1).
    expect.at_least("share lost, unscaled", 1 - np.isfinite(measured(1)).mean(), 0.1)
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
